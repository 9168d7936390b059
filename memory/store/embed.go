package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
	"github.com/agentrt-go/agentrt/memory/store/internal/index"
)

func embed(ctx context.Context, embedder agent.Embedder, texts []string) (vectors []index.Vector, cost *float64, err error) {
	embeddings, err := embedder.Embed(ctx, texts)
	if err != nil {
		return nil, nil, err
	}
	if len(embeddings.Vectors) != len(texts) {
		return nil, nil, fmt.Errorf("the embedder gave %d vectors for %d texts", len(embeddings.Vectors), len(texts))
	}
	for _, v := range embeddings.Vectors {
		vectors = append(vectors, index.NewVector(v))
	}
	return vectors, embeddings.Cost, nil
}

func (w wording) embeddable() string { return agent.Clip(w.searchable(), longestQuery) }

// embedMissing gives vectors to the lessons that were seeded, written again, or learnt without this
// embedder, in the tenants that this process has served.
func (s *Store) embedMissing(ctx context.Context) error {
	if s.opts.Embedder == nil {
		return nil
	}
	s.mu.Lock()
	catalogs := slices.Collect(maps.Values(s.catalogs))
	s.mu.Unlock()
	for _, lessons := range catalogs {
		for {
			if err := s.refresh(ctx, lessons); err != nil {
				return err
			}
			numbers := lessons.unembedded(256)
			if len(numbers) == 0 {
				break
			}
			if err := s.embedLessons(ctx, lessons, numbers); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) embedLessons(ctx context.Context, lessons *catalog, numbers []int) error {
	if err := s.checkBudget(ctx); err != nil {
		return err
	}
	erasures, texts := lessons.counters().erasures, make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = lessons.lesson(n).embeddable()
	}
	vectors, cost, err := embed(ctx, s.opts.Embedder, texts)
	if err != nil {
		return err
	}
	return s.db.Write(ctx, db.Writing{Tenant: lessons.tenant}, func(tx *db.Tx) error {
		if ed := edit(tx, lessons.tenant); ed.erasures == erasures {
			for i, n := range numbers {
				ed.putVector(n, s.opts.EmbedderName, vectors[i])
				ed.set(n, "")
			}
			ed.save()
		}
		charge(tx, lessons.tenant, cost, 1)
		return nil
	})
}
