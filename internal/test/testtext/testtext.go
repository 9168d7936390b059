// Package testtext makes up texts for the benchmarks of search.
package testtext

import (
	"math/rand/v2"
	"strings"
)

// Sentences draws words by Zipf's law, so that queries hold the common words that cost the most.
func Sentences(seed uint64, n, words int) (texts []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	zipf := rand.NewZipf(random, 1.05, 2, 30_000)
	for range n {
		var text strings.Builder
		for range words/2 + random.IntN(words) {
			for id := zipf.Uint64() + 26*26; id > 0; id /= 26 {
				text.WriteByte(byte('a' + id%26))
			}
			text.WriteByte(' ')
		}
		texts = append(texts, text.String())
	}
	return texts
}
