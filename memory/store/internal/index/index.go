// Package index searches a set of lessons that keeps changing. It lives in the process, so no term is
// stored and the tokenizer is free to change. Results depend only on the set, not on how it came about.
package index

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/internal/bm25"
)

// An Entry is one lesson. Numbers start at 1 and are dense.
type Entry struct {
	Number int
	// Text is what is searched. An entry with none is never found.
	Text string
	// Active entries are given as advice. The others are found only as neighbours.
	Active   bool
	Evidence int
	Vector   Vector // nil if it has none

	copyKey uint64 // the same for entries that are copies
}

var copySeed = maphash.MakeSeed()

// mostSupported is how many of the entries with the most evidence are kept at hand.
const mostSupported = 32

// An Index may be searched concurrently, but not while it is changed. The zero value is empty.
type Index struct {
	entries      []Entry // by number
	postings     map[string][]posting
	analyzer     bm25.Analyzer
	texts, words int
	sketches     []sketch // by number
	unembedded   map[int]bool
	supported    []int
	scores       sync.Pool
}

// Put adds or replaces entries.
func (x *Index) Put(entries ...Entry) {
	if x.postings == nil {
		x.postings, x.unembedded = map[string][]posting{}, map[int]bool{}
	}
	weakened := false
	for _, e := range entries {
		for len(x.entries) <= e.Number {
			x.entries, x.sketches = append(x.entries, Entry{}), append(x.sketches, sketch{})
		}
		old := x.entries[e.Number]
		e.copyKey = maphash.String(copySeed, bm25.CopyKey(e.Text))
		x.entries[e.Number], x.sketches[e.Number] = e, e.Vector.sketch()
		if old.Text != e.Text {
			x.unlist(e.Number, old.Text)
			x.list(e.Number, e.Text)
		}
		if delete(x.unembedded, e.Number); e.Text != "" && e.Vector == nil {
			x.unembedded[e.Number] = true
		}
		if at := slices.Index(x.supported, e.Number); at >= 0 {
			weakened = weakened || !e.Active || e.Evidence < old.Evidence
			x.supported = slices.Delete(x.supported, at, at+1)
		}
		x.support(e)
	}
	if weakened { // any entry may now deserve the place
		x.supported = nil
		for _, e := range x.entries {
			x.support(e)
		}
	}
}

func (x *Index) support(e Entry) {
	if !e.Active {
		return
	}
	at, _ := slices.BinarySearchFunc(x.supported, e, func(n int, e Entry) int {
		return cmp.Or(e.Evidence-x.entries[n].Evidence, n-e.Number)
	})
	if at < mostSupported {
		x.supported = slices.Insert(x.supported, at, e.Number)
		x.supported = x.supported[:min(len(x.supported), mostSupported)]
	}
}

// Supported returns the active entries that have the most evidence, best first.
func (x *Index) Supported() []int { return slices.Clone(x.supported) }

// Unembedded returns up to n entries that have text and no vector.
func (x *Index) Unembedded(n int) []int {
	numbers := slices.Sorted(maps.Keys(x.unembedded))
	return numbers[:min(len(numbers), n)]
}

// A Query asks for the best K entries.
type Query struct {
	Text   string
	Vector Vector // nil searches by words alone
	K      int
	// Typed says that Text was written as a search, so that quotes make a phrase.
	Typed bool
	// Inactive includes entries that are not given as advice, and copies of better entries.
	Inactive bool
}

func (q Query) admits(e *Entry) bool { return e.Active || q.Inactive && e.Text != "" }

// Search returns the numbers of the best entries, best first.
func (x *Index) Search(q Query) []int {
	parse := bm25.Prose
	if q.Typed {
		parse = bm25.Parse
	}
	parsed := parse(q.Text)
	ranking := x.byWords(q, parsed.Terms)
	if q.Vector != nil && (!q.Typed || !parsed.Exact) {
		fused := map[int]float32{}
		for _, list := range [][]int{ranking, x.byMeaning(q)} {
			for rank, n := range list {
				fused[n] += float32(bm25.Fused(rank))
			}
		}
		top := best{k: max(q.K, shortlist)}
		for n, score := range fused {
			top.offer(n, score)
		}
		ranking = top.numbers()
	}
	if len(parsed.Phrases) > 0 {
		ranking = append(x.byPhrases(q, parsed.Phrases), ranking...)
	}
	if q.Inactive {
		return ranking[:min(len(ranking), q.K)]
	}
	seen := make(map[uint64]bool, min(q.K, len(ranking)))
	return slices.DeleteFunc(ranking, func(n int) bool {
		key := x.entries[n].copyKey
		drop := len(seen) == q.K || seen[key]
		if !drop {
			seen[key] = true
		}
		return drop
	})
}

// best keeps the k highest scores, with ties to the lower number.
type best struct {
	k    int
	hits []hit
}

type hit struct {
	number int
	score  float32
}

func (b *best) wants(score float32) bool { return len(b.hits) < b.k || score >= b.hits[b.k-1].score }

func (b *best) offer(number int, score float32) {
	at, _ := slices.BinarySearchFunc(b.hits, hit{number, score}, func(a, b hit) int {
		return cmp.Or(cmp.Compare(b.score, a.score), a.number-b.number)
	})
	if at < b.k {
		b.hits = slices.Insert(b.hits[:min(len(b.hits), b.k-1)], at, hit{number, score})
	}
}

func (b *best) numbers() []int {
	numbers := make([]int, len(b.hits))
	for i, h := range b.hits {
		numbers[i] = h.number
	}
	return numbers
}
