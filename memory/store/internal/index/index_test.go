package index

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/internal/bm25"
)

func text(random *rand.Rand, words int) string {
	zipf, seen := rand.NewZipf(random, 1.05, 2, 5000), map[uint64]bool{}
	var text strings.Builder
	for len(seen) < words {
		if n := zipf.Uint64(); !seen[n] {
			seen[n] = true
			fmt.Fprintf(&text, "w%d ", n)
		}
	}
	return text.String()
}

func TestAfterAnyChangesItAnswersAsANewIndexDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var changed, fresh Index
	final := make([]Entry, 100)
	for i := range 1000 {
		e := Entry{Number: i%100 + 1, Evidence: random.IntN(9)}
		if i >= 100 {
			e.Number = random.IntN(100) + 1
		}
		if random.IntN(5) > 0 {
			e.Text, e.Active = text(random, 3+random.IntN(20)), random.IntN(5) > 0
		}
		final[e.Number-1] = e
		changed.Put(e)
	}
	fresh.Put(final...)
	if !slices.Equal(changed.Supported(), fresh.Supported()) || len(changed.postings) != len(fresh.postings) {
		t.Errorf("%v, and anew %v", changed.Supported(), fresh.Supported())
	}
	for range 50 {
		q := Query{Text: text(random, 6), K: 10}
		found := changed.Search(q)
		if !slices.Equal(found, fresh.Search(q)) || slices.ContainsFunc(found, func(n int) bool { return !final[n-1].Active }) {
			t.Fatalf("%v, and anew %v", found, fresh.Search(q))
		}
	}
}

func TestABoundedSearchFindsWhatAFullOneDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	var x Index
	texts := make([]string, 12_500)
	for i := range texts {
		texts[i] = "all " + text(random, 5+random.IntN(12))
		x.Put(Entry{Number: i + 1, Text: texts[i], Active: true})
	}
	full, agreed := bm25.NewSearch(texts), 0
	for range 100 {
		query := text(random, 12)
		if slices.Contains(x.Search(Query{Text: query, K: 3}), bm25.Best(full.Scores(bm25.Prose(query)), 1)[0]+1) {
			agreed++
		}
	}
	if common := x.Search(Query{Text: "all", K: 5}); agreed < 95 || len(common) != 5 {
		t.Errorf("the best was found in %d of 100 searches, and a word in every text found %v", agreed, common)
	}
}

func TestANearVectorIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	var x Index
	vectors := make([][]float32, 2000)
	for i := range vectors {
		for range 96 {
			vectors[i] = append(vectors[i], float32(random.NormFloat64()))
		}
		x.Put(Entry{Number: i + 1, Text: "any", Active: true, Vector: NewVector(vectors[i])})
	}
	for i, v := range vectors[:50] {
		for d := range v {
			v[d] += float32(random.NormFloat64()) // a cosine of about 0.7
		}
		if found := x.Search(Query{Vector: NewVector(v), K: 1}); !slices.Equal(found, []int{i + 1}) {
			t.Errorf("near %d it found %v", i+1, found)
		}
	}
}

func TestItSharesTheSearchOfFolders(t *testing.T) {
	var x Index
	for i, text := range []string{"退款之前先核对订单", "Wait 5 milliseconds for H-1234.", "The red valve sticks.", "the red valve STICKS", "The valve is red.", "The red valve never sticks."} {
		x.Put(Entry{Number: i + 1, Text: text, Active: true})
	}
	for query, want := range map[string][]int{"退款": {1}, "millisecond": {2}, "H-0000": {}, "H-1234": {2}, `"red valve"`: {3, 6}, `"is red" sticks`: {5, 3, 6}} {
		if got := x.Search(Query{Text: query, K: 5, Typed: true}); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", query, got, want)
		}
	}
}
