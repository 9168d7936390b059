package secrets

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// These shortcuts make a scan several times faster, and change none of its results.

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

// A rest is a rule without namePrefix, or without the word boundary that it opens with. Every match of it
// opens with one of names, in some case.
type rest struct {
	// anchored is nil if a match may be of any length, since trying that at every name could take quadratic time.
	anchored *regexp.Regexp
	names    []string
	boundary bool
}

// restOf returns nil if a rule has no such form.
func restOf(rule *regexp.Regexp) *rest {
	if pattern, ok := strings.CutPrefix(rule.String(), `\b`); ok {
		return afterBoundary(pattern)
	}
	pattern, ok := strings.CutPrefix(rule.String(), namePrefix+"(?:")
	parsed, err := syntax.Parse("(?i)(?:"+pattern, syntax.Perl)
	if !ok || err != nil || parsed.Op != syntax.OpConcat {
		return nil
	}
	if names := openings(parsed); !slices.Contains(names, "") {
		return &rest{anchored: regexp.MustCompile(`\A(?i)(?:` + pattern), names: names}
	}
	return nil
}

var opensWord = regexp.MustCompile(`\A\w[[:ascii:]]*\z`)

func afterBoundary(pattern string) *rest {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || parsed.Op != syntax.OpConcat || parsed.Sub[0].Op != syntax.OpCapture {
		return nil
	}
	r := &rest{names: openings(parsed.Sub[0].Sub[0]), boundary: true}
	if slices.ContainsFunc(r.names, func(name string) bool { return !opensWord.MatchString(name) }) {
		return nil
	}
	if !unbounded(parsed) {
		r.anchored = regexp.MustCompile(`\A` + pattern)
	}
	return r
}

func unbounded(re *syntax.Regexp) bool {
	return re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat && re.Max < 0 || slices.ContainsFunc(re.Sub, unbounded)
}

func isWord(c byte) bool { return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '_' }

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
			if from += n; !r.boundary || from == 0 || !isWord(lower[from-1]) {
				starts = append(starts, from)
			}
		}
	}
	if r.anchored == nil && len(starts) > 0 {
		return rule.FindAllStringSubmatch(text, -1)
	}
	slices.Sort(starts)
	isName := func(c byte) bool { return !r.boundary && (isWord(c) || c == '.' || c == '-') }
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
