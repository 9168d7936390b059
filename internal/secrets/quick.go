package secrets

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// Two shortcuts make a scan several times faster, and change none of its results.

// trigrams is a set of the three-byte runs in a text. It may claim some that are not there.
type trigrams [512]uint64

func slot(run string) uint32 {
	return (uint32(run[0])<<16 | uint32(run[1])<<8 | uint32(run[2])) * 2654435761 >> 17
}

func (t *trigrams) add(text string) {
	for i := range len(text) - 2 {
		n := slot(text[i:])
		t[n/64] |= 1 << (n % 64)
	}
}

// mayHold is false only if the text lacks word.
func (t *trigrams) mayHold(word string) bool {
	for i := range len(word) - 2 {
		if n := slot(word[i:]); t[n/64]&(1<<(n%64)) == 0 {
			return false
		}
	}
	return true
}

// namePrefix opens the rules that know a secret by the name before it. It keeps fifty attempts alive at
// every letter of a text. So the rest of such a rule is tried only where one of its names stands, and the
// prefix is matched by hand, backwards from there.
const (
	namePrefix    = `(?i)[\w.-]{0,50}?`
	longestPrefix = 50
)

// A rest is a rule without namePrefix. Every match of it opens with one of names, in some case.
type rest struct {
	anchored *regexp.Regexp
	names    []string
}

// restOf returns nil if a rule has no such form.
func restOf(rule *regexp.Regexp) *rest {
	pattern, ok := strings.CutPrefix(rule.String(), namePrefix+"(?:")
	parsed, err := syntax.Parse("(?i)(?:"+pattern, syntax.Perl)
	if !ok || err != nil || parsed.Op != syntax.OpConcat {
		return nil
	}
	if names := openings(parsed); !slices.Contains(names, "") {
		return &rest{regexp.MustCompile(`\A(?i)(?:` + pattern), names}
	}
	return nil
}

// openings returns texts in lower case, one of which opens every match. "" stands for any.
func openings(re *syntax.Regexp) (texts []string) {
	switch re.Op {
	case syntax.OpLiteral:
		return []string{strings.ToLower(string(re.Rune))}
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune) && re.Rune[i] == re.Rune[i+1]; i += 2 {
			texts = append(texts, strings.ToLower(string(re.Rune[i])))
		}
		if 2*len(texts) == len(re.Rune) {
			return slices.Compact(texts)
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			texts = append(texts, openings(sub)...)
		}
		return texts
	case syntax.OpConcat:
		if op := re.Sub[0].Op; op != syntax.OpLiteral && op != syntax.OpCharClass {
			return openings(re.Sub[0])
		}
		for _, first := range openings(re.Sub[0]) {
			for _, second := range openings(re.Sub[1]) {
				if first == "" {
					second = ""
				}
				texts = append(texts, first+second)
			}
		}
		return texts
	}
	return []string{""}
}

// findAll returns what rule's FindAllStringSubmatch does. r is restOf it.
func findAll(rule *regexp.Regexp, r *rest, text string) (matches [][]string) {
	// Regardless of case, the Kelvin sign is a k and the long s an s.
	if r == nil || strings.Contains(text, "\u212a") || strings.Contains(text, "\u017f") {
		return rule.FindAllStringSubmatch(text, -1)
	}
	lower := []byte(text) // of the same length, which strings.ToLower does not promise
	for i, c := range lower {
		if c >= 'A' && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	var starts []int
	for _, name := range r.names {
		for from := 0; ; from++ {
			n := bytes.Index(lower[from:], []byte(name))
			if n < 0 {
				break
			}
			from += n
			starts = append(starts, from)
		}
	}
	slices.Sort(starts)
	isName := func(c byte) bool {
		return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '.' || c == '-'
	}
	end := 0
	for _, start := range slices.Compact(starts) {
		if start < end {
			continue
		}
		if groups := r.anchored.FindStringSubmatch(text[start:]); groups != nil {
			first := max(end, start-longestPrefix)
			for end = start + len(groups[0]); start > first && isName(lower[start-1]); {
				start--
			}
			groups[0] = text[start:end]
			matches = append(matches, groups)
		}
	}
	return matches
}
