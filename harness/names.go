package harness

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"
)

// digestOf identifies plain data, which always marshals.
func digestOf(values ...any) string {
	data, _ := json.Marshal(values)
	return digestBytes(data)
}

func digestBytes(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9_-]+`)

// fileName turns any text into a file's name. Different texts get different names, also on a file
// system that ignores letter case, and no name has a dot, so none can pass for another's extension.
func fileName(text string) string {
	name := readable(text)
	if name != text || name == "" {
		name += "-" + digestOf(text)[:8]
	}
	return name
}

func readable(text string) string {
	name := strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return name[:min(len(name), 100)]
}
