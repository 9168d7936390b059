package runfolder

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"
)

// Digest returns the SHA-256 of the values as JSON. They must be plain data, for which encoding cannot
// fail.
func Digest(values ...any) string {
	data, _ := json.Marshal(values)
	return DigestBytes(data)
}

// DigestBytes returns the SHA-256 of data in hexadecimal.
func DigestBytes(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9_-]+`)

// FileName turns any text into a file name. Different texts get different names, even on a file system that
// ignores letter case. No name contains a dot, so no name can be mistaken for another name with an
// extension.
func FileName(text string) string {
	name := ReadableName(text)
	if name != text || name == "" {
		name += "-" + Digest(text)[:8]
	}
	return name
}

// ReadableName is the readable part of [FileName]. Different texts may give the same one.
func ReadableName(text string) string {
	name := strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return name[:min(len(name), 100)]
}
