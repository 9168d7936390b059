package daedalus

import (
	"maps"
	"math"
	"slices"
)

// novelty is 1 minus the highest cosine between a path of operations and the accepted ones, as
// tf-idf vectors of the pairs of operations that follow each other.
func novelty(path []string, accepted [][]string) float64 {
	counts, documents := make([]map[string]float64, len(accepted)), map[string]float64{}
	for i, other := range accepted {
		counts[i] = bigrams(other)
		for pair := range counts[i] {
			documents[pair]++
		}
	}
	// Pairs are summed in a fixed order, as rounding could otherwise differ from run to run.
	dot := func(a, b map[string]float64) (sum float64) {
		for _, pair := range slices.Sorted(maps.Keys(a)) {
			idf := math.Log(float64(1+len(accepted))/(1+documents[pair])) + 1
			sum += a[pair] * b[pair] * idf * idf
		}
		return sum
	}
	own, nearest := bigrams(path), 0.0
	length := dot(own, own)
	for _, other := range counts {
		nearest = max(nearest, dot(own, other)/math.Sqrt(length*dot(other, other)))
	}
	return max(1-nearest, 0)
}

func bigrams(path []string) map[string]float64 {
	counts, previous := map[string]float64{}, "\x00start"
	for _, operation := range append(slices.Clip(path), "\x00end") {
		counts[previous+"\x00"+operation]++
		previous = operation
	}
	return counts
}
