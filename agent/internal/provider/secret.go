package provider

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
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
	if s.isPlaceholder() {
		return text
	}
	return s.hide(text)
}

func (s secret) isPlaceholder() bool {
	return len(s.key) < 8 || len(s.key) < 16 && !strings.ContainsFunc(s.key, func(r rune) bool { return !unicode.IsLetter(r) })
}

// hideInPieces returns a function that gives pieces to listener with the key removed. The end of a
// piece that may be the start of the key waits for the next piece; whatever still waits when the
// stream ends is for [agent.Stream] to deliver, from the whole reply.
func (s secret) hideInPieces(listener func(agent.Delta)) func(stream.Piece) {
	waiting := map[agent.Delta]string{} // by kind and call
	return func(p stream.Piece) {
		d := agent.Delta{Kind: agent.DeltaKind(p.Kind), Call: p.Call}
		if !s.isPlaceholder() {
			text := s.hide(waiting[d] + p.Text)
			end := max(len(text)-mostEscaped*len(s.key), 0)
			for end < len(text) && !s.beginsWith(text[end:]) {
				end++
			}
			p.Text, p.Name, waiting[d] = text[:end], s.hide(p.Name), text[end:]
		}
		d.Text, d.Name = p.Text, p.Name
		listener(d)
	}
}

// mostEscaped is the most bytes of one character that is escaped for JSON within JSON, and then again.
const mostEscaped = len(`\\\\u0000`)

// beginsWith reports whether the key, with any of its characters escaped, may begin with text.
func (s secret) beginsWith(text string) bool {
	for i := 0; i < len(s.key) && text != ""; i++ {
		rest := strings.TrimLeft(text, `\`)
		if len(rest) < len(text) {
			escape := fmt.Sprintf("u%04x", s.key[i])
			if n := min(len(rest), len(escape)); strings.EqualFold(rest[:n], escape[:n]) {
				text = rest[n:]
				continue
			}
		}
		if s.key[i] == '\\' && len(rest) < len(text) {
			text = rest
		} else if rest[0] == s.key[i] {
			text = rest[1:]
		} else {
			return false
		}
	}
	return text == ""
}
