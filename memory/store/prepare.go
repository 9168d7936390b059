package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// longestGoal bounds the goal of a prepared conversation, whose messages hold the whole of it.
const longestGoal = 8000

// Prepare is [Store.Begin] for a caller that cannot wait for the database's writer. It only reads. The
// conversation is in the store once save has succeeded, which may be tried again, or never called.
// If the subject is erased before then, save gives [ErrErased]. The Conversation has no Goal.
func (s *Store) Prepare(ctx context.Context, start Start) (c Conversation, save func(context.Context) error, err error) {
	// Masking takes time, and can wait unless an embedder is to see the goal.
	r, err := s.draft(&start, s.opts.Embedder != nil)
	if err != nil {
		return Conversation{}, nil, err
	}
	p, err := s.plan(ctx, start, r)
	if c = r.public(); err == nil && p.known != nil {
		c, err = s.withAdvice(ctx, p.known)
	} else {
		c.Advice = p.advice
	}
	if c.Goal = ""; err != nil {
		return c, nil, err
	}
	cost := p.cost
	return c, func(ctx context.Context) error { return s.savePrepared(ctx, start, *r, cost) }, nil
}

func (s *Store) savePrepared(ctx context.Context, start Start, r row, cost float64) error {
	if err := maskEpisode(&r.details.Episode, nil); err != nil {
		return err
	}
	r.details.Goal = agent.Clip(r.details.Goal, longestGoal)
	err := s.db.Write(ctx, db.Writing{Tenant: r.tenant, Conversation: r.id}, func(tx *db.Tx) error {
		var erased int64
		if r.subject != "" && tx.Query(`SELECT erased FROM subjects WHERE hash = $1`, s.unit(&r)).Scan(&erased) && erased >= r.began {
			return fmt.Errorf("a conversation that is recorded late: %w", ErrErased)
		}
		return s.insert(tx, &r, cost)
	})
	if errors.Is(err, errStale) { // another process has begun it, or has drawn its subject's arm
		_, err = s.Begin(ctx, start)
	}
	return err
}
