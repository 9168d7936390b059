// Package bm25 ranks texts by the words that they share with a query, over an inverted index. [Search] is
// what people and agents search with, in any language. [Index] is the plain ranking that methods use.
package bm25

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

const k1, b = 1.5, 0.75

// IDF chooses how words are weighted by their rarity.
type IDF int

const (
	// Positive is ln(1 + (N-n+0.5)/(n+0.5)), which also works for a handful of texts.
	Positive IDF = iota
	// Okapi is ln((N-n+0.5)/(n+0.5)), with a quarter of the mean in place of a negative value, as
	// in the Python package rank_bm25.
	Okapi
)

type posting struct {
	text   int32
	weight float32
}

// An Index is safe for concurrent use.
type Index struct {
	size     int
	words    map[string]int
	postings [][]posting
}

// New indexes texts by their [Words]. It does not stem, so that methods choose for ASCII text what they
// always have: their choice is part of a prompt, and recorded runs must replay.
func New(texts []string, kind IDF) *Index {
	return build(texts, kind, Words, func(word string) string { return word })
}

// build indexes each word under its stem, which it asks for once.
func build(texts []string, kind IDF, split func(string) []string, stem func(string) string) *Index {
	x := &Index{size: len(texts), words: map[string]int{}}
	lengths, total := make([]float64, len(texts)), 0.0
	met := map[string]int{}
	for i, text := range texts {
		for _, word := range split(text) {
			w, ok := met[word]
			if !ok {
				word = strings.Clone(word)
				term := stem(word)
				if w, ok = x.words[term]; !ok {
					w = len(x.postings)
					x.words[term], x.postings = w, append(x.postings, nil)
				}
				met[word] = w
			}
			if list := x.postings[w]; len(list) > 0 && list[len(list)-1].text == int32(i) {
				list[len(list)-1].weight++
			} else {
				x.postings[w] = append(list, posting{int32(i), 1})
			}
			lengths[i]++
		}
		total += lengths[i]
	}
	for w, idf := range x.idfs(kind) {
		for i, p := range x.postings[w] {
			count, length := float64(p.weight), lengths[p.text]*float64(x.size)/total
			x.postings[w][i].weight = float32(idf * Saturation(count, length))
		}
	}
	return x
}

func (x *Index) idfs(kind IDF) []float64 {
	idfs, sum := make([]float64, len(x.postings)), 0.0
	for w, list := range x.postings {
		odds := (float64(x.size-len(list)) + 0.5) / (float64(len(list)) + 0.5)
		if kind == Positive {
			odds++
		}
		idfs[w] = math.Log(odds)
		sum += idfs[w]
	}
	for w := range idfs {
		if idfs[w] < 0 {
			idfs[w] = 0.25 * sum / float64(len(idfs))
		}
	}
	return idfs
}

// Rarity is the [Positive] weight of a word that n of so many texts hold.
func Rarity(texts, n int) float64 { return math.Log((float64(texts-n)+0.5)/(float64(n)+0.5) + 1) }

// Saturation weighs a word's count in a text whose length is given as a multiple of the mean.
func Saturation(count, length float64) float64 { return count * (k1 + 1) / (count + k1*(1-b+b*length)) }

// Fused is what a place in one ranking, counted from 0, adds to a score by reciprocal rank fusion
// (Cormack, Clarke and Büttcher, 2009).
func Fused(rank int) float64 { return 1 / float64(60+rank+1) }

// Scores returns every text's score for query.
func (x *Index) Scores(query string) []float64 { return x.scores(Words(query)) }

func (x *Index) scores(words []string) []float64 {
	scores := make([]float64, x.size)
	for _, word := range words {
		for _, p := range x.list(word) {
			scores[p.text] += float64(p.weight)
		}
	}
	return scores
}

func (x *Index) list(word string) []posting {
	if w, ok := x.words[word]; ok {
		return x.postings[w]
	}
	return nil
}

// Best returns the positions of the n highest positive scores, best first, with ties to the earlier.
func Best(scores []float64, n int) []int {
	if n <= 0 {
		return nil
	}
	var best []int
	floor := 0.0
	cut := func() {
		slices.SortFunc(best, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
		if len(best) >= n {
			best, floor = best[:n], scores[best[n-1]]
		}
	}
	for i, score := range scores {
		if score > floor {
			if best = append(best, i); len(best)/2 >= n {
				cut()
			}
		}
	}
	cut()
	return best
}
