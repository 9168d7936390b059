package openai

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

const hidden = "[key]"

// A secret is a key, to be removed from what a server sends.
type secret struct {
	key     string
	escaped *regexp.Regexp // the key with any of its characters escaped, as JSON may write them
}

func newSecret(key string) secret {
	var pattern strings.Builder
	for i, r := range key {
		slashes := `\\*`
		if i == 0 {
			slashes = "" // they belong to whatever comes before
		}
		fmt.Fprintf(&pattern, `(?:\\+u(?i:%04x)|%s%s)`, r, slashes, regexp.QuoteMeta(string(r)))
	}
	return secret{key: key, escaped: regexp.MustCompile(pattern.String())}
}

// hide removes the key from an error's text.
func (s secret) hide(text string) string {
	if len(s.key) < 4 {
		return text
	}
	text = strings.ReplaceAll(text, s.key, hidden)
	if strings.Contains(text, `\u00`) || strings.Contains(text, `\/`) || strings.ContainsAny(s.key, `"\`) {
		return s.escaped.ReplaceAllLiteralString(text, hidden)
	}
	return text
}

// hideInReply removes the key from a reply, unless it is a placeholder such as "EMPTY" or
// "password": the model may well use that word itself, and changing it would change results.
func (s secret) hideInReply(text string) string {
	if len(s.key) < 8 || len(s.key) < 16 && !strings.ContainsFunc(s.key, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return text
	}
	return s.hide(text)
}
