package memory

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/bm25"
)

// Similar returns the positions of the k texts most like query, best first, with ties to the earlier
// one. It compares embeddings by cosine or, if embedder is nil, words by BM25.
func Similar(ctx context.Context, embedder agent.Embedder, texts []string, query string, k int) ([]int, error) {
	if len(texts) == 0 || k <= 0 {
		return nil, nil
	}
	var scores []float64
	if embedder == nil {
		scores = bm25.New(texts, bm25.Positive).Scores(query)
	} else {
		var err error
		if scores, err = cosines(ctx, embedder, texts, query); err != nil {
			return nil, err
		}
	}
	order := make([]int, len(texts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return order[:min(k, len(order))], nil
}

// cosines embeds the texts apart from the query, so that an embedder with a cache pays for them once.
func cosines(ctx context.Context, embedder agent.Embedder, texts []string, query string) ([]float64, error) {
	all, err := embedder.Embed(ctx, texts)
	if err != nil {
		return nil, err
	}
	one, err := embedder.Embed(ctx, []string{query})
	if err != nil {
		return nil, err
	}
	if len(all.Vectors) != len(texts) || len(one.Vectors) != 1 {
		return nil, fmt.Errorf("the embedder gave %d vectors for %d texts", len(all.Vectors)+len(one.Vectors), len(texts)+1)
	}
	q, scores := one.Vectors[0], make([]float64, len(texts))
	for i, v := range all.Vectors {
		if len(v) != len(q) {
			return nil, fmt.Errorf("the embedder gave vectors of %d and of %d dimensions", len(v), len(q))
		}
		var dot, vv, qq float64
		for j := range v {
			a, b := float64(v[j]), float64(q[j])
			dot, vv, qq = dot+a*b, vv+a*a, qq+b*b
		}
		if vv > 0 && qq > 0 {
			scores[i] = math.Round(dot/math.Sqrt(vv*qq)*1e6) / 1e6 // so that noise does not break ties
		}
	}
	return scores, nil
}
