package agenttest

import (
	"context"
	"hash/crc32"
	"math"
	"strings"
	"unicode"

	"github.com/agentrt-go/agentrt/agent"
)

// Embedder is a deterministic bag of words: the more words two texts share, the closer their
// vectors. A vector has 256 dimensions and length 1, or is zero for a text with no words.
type Embedder struct{}

// Embed returns a vector for each text, and counts each word as a token.
func (Embedder) Embed(_ context.Context, texts []string) (agent.Embeddings, error) {
	var out agent.Embeddings
	for _, text := range texts {
		vector := make([]float32, 256)
		words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		for _, word := range words {
			vector[int(crc32.ChecksumIEEE([]byte(word))%uint32(len(vector)))]++
		}
		var squares float64
		for _, x := range vector {
			squares += float64(x) * float64(x)
		}
		for i := range vector {
			vector[i] /= float32(math.Sqrt(max(squares, 1)))
		}
		out.Vectors = append(out.Vectors, vector)
		out.Usage.Input += len(words)
	}
	return out, nil
}
