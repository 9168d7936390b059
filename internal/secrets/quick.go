package secrets

import (
	"regexp"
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
// every letter of a text, so it is matched by hand, backwards from where the rest of a rule matches.
const (
	namePrefix    = `(?i)[\w.-]{0,50}?`
	longestPrefix = 50
)

// withoutPrefix returns nil if a rule does not open with namePrefix.
func withoutPrefix(rule *regexp.Regexp) *regexp.Regexp {
	if rest, ok := strings.CutPrefix(rule.String(), namePrefix+"(?:"); ok {
		return regexp.MustCompile("(?i)(?:" + rest)
	}
	return nil
}

// findAll returns what rule's FindAllStringSubmatch does. rest is withoutPrefix of it.
func findAll(rule, rest *regexp.Regexp, text string) (matches [][]string) {
	// Regardless of case, \w also matches the Kelvin sign and the long s.
	if rest == nil || strings.Contains(text, "\u212a") || strings.Contains(text, "\u017f") {
		return rule.FindAllStringSubmatch(text, -1)
	}
	isName := func(c byte) bool {
		return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '.' || c == '-'
	}
	end := 0
	for _, at := range rest.FindAllStringSubmatchIndex(text, -1) {
		for first := max(end, at[0]-longestPrefix); at[0] > first && isName(text[at[0]-1]); {
			at[0]--
		}
		groups := make([]string, len(at)/2)
		for i := range groups {
			if at[2*i] >= 0 {
				groups[i] = text[at[2*i]:at[2*i+1]]
			}
		}
		matches, end = append(matches, groups), at[1]
	}
	return matches
}
