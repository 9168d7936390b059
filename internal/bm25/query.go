package bm25

import (
	"regexp"
	"slices"
	"strings"
)

// A Query is what a search looks for.
type Query struct {
	// Terms are matched one by one. An identifier is one term, so its parts alone find nothing.
	Terms []string
	// Phrases count only where they stand whole, and a text that has one ranks above all that have none.
	Phrases []Phrase
	// Exact says that it has only identifiers and phrases, so that a similar meaning is no match.
	Exact bool
}

// A Phrase is words that must stand together and in order.
type Phrase struct {
	// Terms are in every text that has the phrase.
	Terms   []string
	spelled string
}

// In reports whether text has the phrase, in any letter case and with any signs between its words.
func (p Phrase) In(text string) bool { return strings.Contains(spell(text), p.spelled) }

func spell(text string) string {
	var out strings.Builder
	out.WriteByte(' ')
	text = fold(text)
	eachRun(text, func(r run) {
		word := text[r.start:r.end]
		if r.unspaced {
			word = strings.Join(characters(word), " ")
		}
		out.WriteString(word + " ")
	})
	return out.String()
}

var quoted = regexp.MustCompile(`"[^"]*"|[“„][^“”]*[”“]|«[^»]*»|「[^」]*」`)

// Parse reads what someone typed into a search, where quotes make a phrase.
func Parse(text string) Query {
	var phrases []Phrase
	q := Prose(quoted.ReplaceAllStringFunc(text, func(phrase string) string {
		if terms := queryOf(phrase, false).Terms; len(terms) > 0 {
			phrases = append(phrases, Phrase{terms, spell(phrase)})
		}
		return " "
	}))
	q.Phrases = phrases
	return q
}

// Prose makes a query of text that was not written as one, such as a task. Quotes mean nothing in it.
func Prose(text string) Query { return queryOf(text, true) }

func queryOf(text string, identifiers bool) Query {
	q := Query{Exact: true}
	text = fold(text)
	eachGroup(text, func(group []run) {
		if id := identifier(text, group[max(len(group)-longestIdentifier, 0):]); id != "" && identifiers {
			q.Terms = append(q.Terms, id)
			return
		}
		for _, r := range group {
			if q.Exact = false; r.unspaced {
				q.Terms = appendPairs(q.Terms, characters(text[r.start:r.end]))
			} else {
				q.Terms = append(q.Terms, stem(text[r.start:r.end]))
			}
		}
	})
	return q
}

// Matches counts the terms and phrases of q that text has.
func (q Query) Matches(a *Analyzer, text string) (n int) {
	terms := a.Terms(text)
	for _, term := range q.Terms {
		if slices.Contains(terms, term) {
			n++
		}
	}
	for _, p := range q.Phrases {
		if p.In(text) {
			n += len(q.Terms) + 1
		}
	}
	return n
}

// A Search is an index of texts by their terms. It is safe for concurrent use.
type Search struct {
	index *Index
	texts []string
}

// NewSearch indexes texts, and keeps them.
func NewSearch(texts []string) *Search {
	return &Search{build(texts, Positive, new(Analyzer).unstemmed, stem), texts}
}

// Scores returns a score for every text, which is positive for those that match q.
func (s *Search) Scores(q Query) []float64 {
	scores := s.index.scores(q.Terms)
	if len(q.Phrases) == 0 || len(scores) == 0 {
		return scores
	}
	// Topics can at most double a score, so this keeps a phrase ahead of single words even then.
	lead := 2 * slices.Max(scores)
	for _, p := range q.Phrases {
		own := s.index.scores(p.Terms)
		rarest := slices.MinFunc(p.Terms, func(a, b string) int { return len(s.index.list(a)) - len(s.index.list(b)) })
		for _, at := range s.index.list(rarest) {
			if p.In(s.texts[at.text]) {
				scores[at.text] += lead + own[at.text]
			}
		}
	}
	return scores
}
