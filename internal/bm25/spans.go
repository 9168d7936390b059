package bm25

import (
	"cmp"
	"slices"
	"strings"
)

// A Span is the bytes of a text from Start up to End.
type Span struct{ Start, End int }

// A piece is a word, or one character of an unspaced script.
type piece struct {
	Span
	folded   string
	unspaced bool
}

func pieces(text string) (all []piece) {
	eachRun(text, func(r run) {
		parts, at := []string{text[r.start:r.end]}, r.start
		if r.unspaced {
			parts = characters(parts[0])
		}
		for _, part := range parts {
			all, at = append(all, piece{Span{at, at + len(part)}, fold(part), r.unspaced}), at+len(part)
		}
	})
	return all
}

// Spans returns the places where text has a term or a phrase of q, in order and without overlap.
func (q Query) Spans(a *Analyzer, text string) []Span {
	if len(q.Terms)+len(q.Phrases) == 0 {
		return nil
	}
	var found []Span
	all := pieces(text)
	for i, p := range all {
		if slices.Contains(q.Terms, a.stem(p.folded)) || !isASCII(p.folded) && slices.Contains(q.Terms, a.stem(withoutAccents(p.folded))) {
			found = append(found, p.Span)
		}
		// A pair of unspaced characters is one term, and so are the parts of an identifier.
		for _, last := range all[i+1 : min(i+longestIdentifier, len(all))] {
			if whole := text[p.Start:last.End]; (p.unspaced || text[p.End] == '-') && slices.Contains(q.Terms, fold(whole)) {
				found = append(found, Span{p.Start, last.End})
			}
		}
	}
	for _, phrase := range q.Phrases {
		words := strings.Fields(phrase.spelled)
		for i := 0; i+len(words) <= len(all); i++ {
			if slices.EqualFunc(all[i:i+len(words)], words, func(p piece, word string) bool { return p.folded == word }) {
				found = append(found, Span{all[i].Start, all[i+len(words)-1].End})
			}
		}
	}
	slices.SortFunc(found, func(s, t Span) int { return cmp.Compare(s.Start, t.Start) })
	var merged []Span
	for _, s := range found {
		if n := len(merged); n > 0 && s.Start <= merged[n-1].End {
			merged[n-1].End = max(merged[n-1].End, s.End)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}
