package index

import (
	"math"
	"slices"

	"github.com/agentrt-go/agentrt/internal/bm25"
)

// These bound a search by words, so that it takes no longer in a large index than in a small one.
const (
	mostPostings = 12_000
	mostWords    = 64
	shortlist    = 48
)

type posting struct {
	number        int32
	count, length uint16
}

// scratch is what one search writes to. Between searches its scores are zero and touched is empty.
type scratch struct {
	scores  []float32 // by number
	touched []int32
}

func find(list []posting, number int) (int, bool) {
	return slices.BinarySearchFunc(list, int32(number), func(p posting, n int32) int { return int(p.number - n) })
}

func (x *Index) list(number int, text string) {
	if text == "" {
		return
	}
	words := x.analyzer.Terms(text)
	x.texts, x.words = x.texts+1, x.words+len(words)
	for _, word := range words {
		list := x.postings[word]
		at, found := len(list), false
		if at > 0 && int(list[at-1].number) >= number {
			at, found = find(list, number)
		}
		if found {
			list[at].count++
		} else {
			x.postings[word] = slices.Insert(list, at, posting{int32(number), 1, uint16(min(len(words), math.MaxUint16))})
		}
	}
}

func (x *Index) unlist(number int, text string) {
	if text == "" {
		return
	}
	words := x.analyzer.Terms(text)
	x.analyzer = bm25.Analyzer{} // so that it keeps no word of a lesson that was erased
	x.texts, x.words = x.texts-1, x.words-len(words)
	for _, word := range words {
		list := x.postings[word]
		if at, found := find(list, number); found && len(list) == 1 {
			delete(x.postings, word)
		} else if found {
			x.postings[word] = slices.Delete(list, at, at+1)
		}
	}
}

// byWords ranks by BM25. The query's rarest words find a shortlist, which is then scored on the common
// words too. While all of the query's words are within the bounds, the ranking is exact.
func (x *Index) byWords(q Query, terms []string) []int {
	var lists [][]posting
	for _, word := range slices.Compact(slices.Sorted(slices.Values(terms))) {
		if list := x.postings[word]; len(list) > 0 {
			lists = append(lists, list)
		}
	}
	slices.SortStableFunc(lists, func(a, b []posting) int { return len(a) - len(b) })
	lists = lists[:min(len(lists), mostWords)]

	buffer, _ := x.scores.Get().(*scratch)
	if buffer == nil || len(buffer.scores) < len(x.entries) {
		buffer = &scratch{make([]float32, len(x.entries)*5/4), make([]int32, 0, min(len(x.entries), mostPostings))}
	}
	defer x.scores.Put(buffer)
	scores, touched, mean := buffer.scores, buffer.touched, float64(x.words)/float64(max(x.texts, 1))
	weight := func(idf float64, p posting) float32 {
		return float32(idf * bm25.Saturation(float64(p.count), float64(p.length)/mean))
	}
	for room := mostPostings; len(lists) > 0 && room > 0; {
		list, idf, whole := lists[0], bm25.Rarity(x.texts, len(lists[0])), len(lists[0]) <= room
		if !whole && len(touched) >= shortlist {
			break
		}
		// Of a word that is too common to read whole, the newest entries are read.
		for _, p := range list[max(len(list)-room, 0):] {
			if scores[p.number] == 0 {
				touched, scores[p.number] = append(touched, p.number), 1e-9
			}
			if whole {
				scores[p.number] += weight(idf, p)
			}
		}
		if room -= len(list); whole {
			lists = lists[1:]
		}
	}
	top := best{k: max(q.K, shortlist)}
	for _, n := range touched {
		if top.wants(scores[n]) && q.admits(&x.entries[n]) {
			top.offer(int(n), scores[n])
		}
		scores[n] = 0
	}
	for _, list := range lists {
		idf := bm25.Rarity(x.texts, len(list))
		for i, h := range top.hits {
			if at, found := find(list, h.number); found {
				top.hits[i].score += weight(idf, list[at])
			}
		}
	}
	final := best{k: top.k}
	for _, h := range top.hits {
		final.offer(h.number, h.score)
	}
	return final.numbers()
}

// byPhrases returns the entries that have one of the phrases, those with the most first.
func (x *Index) byPhrases(q Query, phrases []bm25.Phrase) []int {
	counts := map[int]float32{}
	for _, phrase := range phrases[:min(len(phrases), mostWords)] {
		rarest := slices.MinFunc(phrase.Terms, func(a, b string) int { return len(x.postings[a]) - len(x.postings[b]) })
		for _, p := range x.postings[rarest] {
			if e := &x.entries[p.number]; q.admits(e) && phrase.In(e.Text) {
				counts[e.Number] += 1 + 1/float32(1+int(p.length)) // a shorter text wins a tie
			}
		}
	}
	top := best{k: max(q.K, shortlist)}
	for n, count := range counts {
		top.offer(n, count)
	}
	return top.numbers()
}
