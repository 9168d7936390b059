package bm25

import (
	"strings"
	"unicode"
)

// CopyKey returns a key that two texts share only if one is a copy of the other. Copies may differ in letter
// case, spacing, punctuation and a few English words that carry no meaning. Any other word, any sign such as
// < or !=, and the order of the words tell texts apart, so no list of negations is needed for any language.
func CopyKey(text string) string {
	var key strings.Builder
	text = normalise(text)
	key.Grow(len(text) + 1)
	end := 0
	signs := func(upTo int) {
		gap := text[end:upTo]
		if gap == " " {
			return
		}
		for i, r := range gap {
			// A full stop, a comma or an exclamation mark is punctuation only at the end of a word.
			closes := strings.ContainsRune(".,;:!", r) && (i > 0 || end > 0) && strings.TrimLeft(firstField(text[end+i:]), ".,;:!\"')*`") == ""
			if !closes && !unicode.IsSpace(r) && !strings.ContainsRune("\"'`‘’“”。、", r) {
				key.WriteRune(r)
			}
		}
	}
	eachRun(text, func(r run) {
		signs(r.start)
		word, option := text[r.start:r.end], strings.HasSuffix(text[end:r.start], " -")
		if end = r.end; !option { // -r and -R are different options
			word = fold(word)
		}
		switch word {
		case "a", "an", "the", "you", "your", "please", "should":
			if !option {
				return
			}
		}
		if key.WriteString(word); !r.unspaced {
			key.WriteByte(' ')
		}
	})
	signs(len(text))
	return key.String()
}

// firstField returns text up to its first space, but no more than a few bytes of it.
func firstField(text string) string {
	text = text[:min(len(text), 8)]
	if i := strings.IndexFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unspaced(r) }); i >= 0 {
		return text[:i]
	}
	return text
}
