package bm25

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBestIsTheStartOfAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		scores, n := make([]float64, random.IntN(60)), random.IntN(20)
		var want []int
		for i := range scores {
			if scores[i] = float64(random.IntN(8) - 2); scores[i] > 0 {
				want = append(want, i)
			}
		}
		slices.SortStableFunc(want, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
		if got := Best(scores, n); !slices.Equal(got, want[:min(n, len(want))]) {
			t.Fatalf("the best %d of %v: got %v", n, scores, got)
		}
	}
}
