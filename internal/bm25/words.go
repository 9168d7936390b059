package bm25

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/clipperhouse/uax29/v2/graphemes"
	"golang.org/x/text/cases"
	"golang.org/x/text/runes"
	"golang.org/x/text/unicode/norm"
)

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// invisible holds soft hyphens, joiners and variation selectors, which change only how a word is drawn.
var invisible = runes.Remove(runes.Predicate(func(r rune) bool {
	return r == '\u00ad' || r == '\u200c' || r == '\u200d' || unicode.Is(unicode.Variation_Selector, r)
}))

var hyphens = strings.NewReplacer("\u2010", "-", "\u2212", "-")

// normalise gives one spelling to texts that differ only in how Unicode encodes them.
func normalise(text string) string {
	if isASCII(text) {
		return text
	}
	return hyphens.Replace(norm.NFKC.String(invisible.String(text)))
}

// fold normalises text and removes its letter case.
func fold(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Fold().String(normalise(text))
}

// unspaced reports whether r is of a script in which spaces do not mark every word. Korean is one,
// because its particles are joined to the word.
func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// A run is a word or, in an unspaced script, all that stands between two spaces or signs.
type run struct {
	start, end int
	unspaced   bool
}

// eachRun visits the runs of letters, digits and underscores in text, with their combining marks.
func eachRun(text string, visit func(run)) {
	now := run{start: -1}
	for i, r := range text {
		inWord := 'a' <= r && r <= 'z' || r == '_' || r != ' ' && (unicode.IsLetter(r) || unicode.IsDigit(r))
		if !inWord && r >= utf8.RuneSelf && unicode.IsMark(r) {
			continue
		}
		dense := inWord && unspaced(r)
		if now.start >= 0 && (!inWord || dense != now.unspaced) {
			now.end = i
			visit(now)
			now.start = -1
		}
		if inWord && now.start < 0 {
			now = run{start: i, unspaced: dense}
		}
	}
	if now.end = len(text); now.start >= 0 {
		visit(now)
	}
}

func characters(text string) (all []string) {
	for each := graphemes.FromString(text); each.Next(); {
		all = append(all, each.Value())
	}
	return all
}

// appendPairs adds each two neighbouring characters of an unspaced run, or its only one. Pairs find any
// word without a dictionary.
func appendPairs(words, characters []string) []string {
	if len(characters) == 1 {
		return append(words, characters[0])
	}
	for i := 1; i < len(characters); i++ {
		words = append(words, characters[i-1]+characters[i])
	}
	return words
}

// Words splits text into runs of letters, digits and underscores, without letter case and unstemmed. An
// unspaced script, such as Chinese or Thai, gives pairs of characters.
func Words(text string) (words []string) {
	text = fold(text)
	eachRun(text, func(r run) {
		if r.unspaced {
			words = appendPairs(words, characters(text[r.start:r.end]))
		} else {
			words = append(words, text[r.start:r.end])
		}
	})
	return words
}

// An Analyzer turns text into the terms that a search compares. It remembers the stems that it has found,
// so use one for many texts. The zero value is ready, and is not safe for concurrent use.
type Analyzer struct {
	stems map[string]string
	terms []string
}

// Terms returns all by which text can be found: the stems of its [Words], also without their accents, its
// identifiers, and the single characters of unspaced scripts. The next call overwrites the result, but
// its strings may be kept, and share no memory with text.
func (a *Analyzer) Terms(text string) []string {
	terms := a.unstemmed(text)
	for i, term := range terms {
		terms[i] = a.stem(term)
	}
	return terms
}

func (a *Analyzer) unstemmed(text string) []string {
	text, a.terms = fold(text), a.terms[:0]
	plain := isASCII(text)
	eachGroup(text, func(group []run) {
		for _, r := range group {
			word := text[r.start:r.end]
			if r.unspaced {
				each := characters(word)
				if a.terms = appendPairs(a.terms, each); len(each) > 1 {
					a.terms = append(a.terms, each...)
				}
				continue
			}
			if a.terms = append(a.terms, word); !plain && withoutAccents(word) != word {
				a.terms = append(a.terms, withoutAccents(word))
			}
		}
		// An identifier is also found inside a longer one.
		for i := 0; i < len(group)-1; i++ {
			for end := i + 2; end <= min(len(group), i+longestIdentifier); end++ {
				if id := identifier(text, group[i:end]); id != "" {
					a.terms = append(a.terms, id)
				}
			}
		}
	})
	return a.terms
}

// longestIdentifier is the most parts that count, which a UUID has.
const longestIdentifier = 5

// eachGroup visits the runs of text, with those that single hyphens join in one group.
func eachGroup(text string, visit func([]run)) {
	group := make([]run, 0, 8)
	eachRun(text, func(r run) {
		if n := len(group); n > 0 && (r.unspaced || group[n-1].unspaced || text[group[n-1].end:r.start] != "-") {
			visit(group)
			group = group[:0]
		}
		group = append(group, r)
	})
	if len(group) > 0 {
		visit(group)
	}
}

// identifier returns a group's text if it is a code such as H-0000, and "" for words such as "30-day".
func identifier(text string, group []run) string {
	if len(group) < 2 {
		return ""
	}
	whole := text[group[0].start:group[len(group)-1].end]
	if !strings.ContainsFunc(strings.TrimLeftFunc(whole, unicode.IsDigit), unicode.IsDigit) {
		return ""
	}
	return whole
}

func (a *Analyzer) stem(word string) string {
	known, ok := a.stems[word]
	if !ok {
		if a.stems == nil {
			a.stems = map[string]string{}
		}
		word = strings.Clone(word)
		known = stem(word)
		a.stems[word] = known
	}
	return known
}

// stem stems English and Russian, which their letters tell apart. Other words stay as they are.
func stem(word string) string {
	env := snowballstem.NewEnv(word)
	switch {
	case len(word) > 64:
	case !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }):
		english.Stem(env)
	case !strings.ContainsFunc(word, func(r rune) bool { return !unicode.Is(unicode.Cyrillic, r) }):
		russian.Stem(env)
	}
	return env.Current()
}

// withoutAccents removes the accents of Latin and Greek, which people often do not type. The vowel
// signs of other scripts stay, because they tell words apart.
func withoutAccents(word string) string {
	if isASCII(word) {
		return word
	}
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if r >= 0x300 && r <= 0x36f {
			return -1
		}
		return r
	}, norm.NFD.String(word)))
}
