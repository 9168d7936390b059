package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// shared starts the key of work that reads other conversations' lessons. An erasure discards its replies.
const shared = "shared/"

// lab lets a job use the learners that experiments use. Each reply is saved as it arrives, so a job
// that is resumed pays again only for a call that was in flight.
func (j *job) lab() *memory.Lab { return &memory.Lab{Journal: j, Prompts: j.opts.Prompts} }

// Solve implements [memory.Journal].
func (j *job) Solve(context.Context, string, memory.Attempt) (memory.Episode, error) {
	return memory.Episode{}, errors.New("a store cannot attempt tasks")
}

// Do implements [memory.Journal].
func (j *job) Do(ctx context.Context, key string, input any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	text, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	request := fmt.Sprintf("%x", sha256.Sum256(append(text, key...)))
	var saved string
	var held bool
	err = j.db.Read(ctx, func(tx *db.Tx) error {
		held = tx.Query(`SELECT coalesce(r.body, '') FROM jobs j LEFT JOIN replies r ON r.job = j.id AND r.request = $3
			WHERE j.id = $1 AND j.claim = $2`, j.id, j.claim, request).Scan(&saved)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case !held:
		return nil, errLost
	case saved != "":
		return json.RawMessage(saved), nil
	}
	m := &meter{job: j}
	reply, errWork := work(ctx, memory.Kit{Models: memory.Models{Agent: m, Embedder: m}})
	if errWork != nil && len(m.costs) == 0 {
		return nil, errWork
	}
	return reply, j.save(ctx, m.costs, func(tx *db.Tx) error {
		isShared := strings.HasPrefix(key, shared)
		switch {
		case errWork != nil:
			return errWork
		case !j.held(tx):
			return errLost
		case isShared && countersOf(tx, j.tenant).erasures != j.erasures:
			return errStale
		}
		tx.Exec(`INSERT INTO replies (job, request, shared, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, j.id, request, db.Flag(isShared), string(reply))
		return nil
	})
}

// save records costs whatever keep returns. As they are paid, it goes on for a moment after ctx ends,
// and through a short failure of the database.
func (j *job) save(ctx context.Context, costs []*float64, keep func(*db.Tx) error) error {
	saving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(5*time.Second, cancel) })()
	for attempt := 1; ; attempt++ {
		var refusal error
		err := j.db.Write(saving, db.Writing{Tenant: j.tenant}, func(tx *db.Tx) error {
			refusal = keep(tx)
			for _, cost := range costs {
				charge(tx, j.tenant, cost, 1)
			}
			return nil
		})
		if err == nil {
			return refusal
		} else if attempt == 4 || !sleep(saving, time.Duration(attempt)*100*time.Millisecond, nil) {
			return err
		}
	}
}

// charge adds a cost, which is nil if it is unknown.
func charge(tx *db.Tx, tenant string, cost *float64, calls int) {
	if cost == nil {
		tx.Exec(`UPDATE tenants SET calls = calls + $2, unpriced = unpriced + 1 WHERE name = $1`, tenant, calls)
		return
	}
	tx.Exec(`UPDATE tenants SET calls = calls + $2, cost = cost + $3 WHERE name = $1`, tenant, calls, *cost)
	tx.Exec(`UPDATE store SET spent = spent + $1`, *cost)
}

func (s *Store) checkBudget(ctx context.Context) error {
	if s.opts.Budget == 0 {
		return nil
	}
	if s.unpriced.Load() {
		return fmt.Errorf("%w, as far as can be known: the learner's cost is unknown, so give it a price or set no budget", memory.ErrBudget)
	}
	return s.db.Read(ctx, func(tx *db.Tx) error {
		var spent float64
		if tx.Query(`SELECT spent FROM store`).Scan(&spent); spent >= s.opts.Budget {
			return fmt.Errorf("%w: learning has cost $%.4g of $%.4g, so raise the budget to go on", memory.ErrBudget, spent, s.opts.Budget)
		}
		return nil
	})
}

// A meter holds a job's calls to the budget, and notes what they cost.
type meter struct {
	*job
	costs []*float64
}

func (m *meter) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	if err := m.checkBudget(ctx); err != nil {
		return agent.Response{}, err
	}
	reply, err := m.model.Complete(ctx, req)
	if fault, ok := errors.AsType[*agent.Fault](err); ok && fault.Cost != nil {
		m.costs = append(m.costs, fault.Cost)
	} else if err == nil {
		if m.costs = append(m.costs, reply.Cost); reply.Cost == nil {
			m.unpriced.Store(true)
		}
	}
	return reply, err
}

func (m *meter) Embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	if err := m.checkBudget(ctx); err != nil {
		return agent.Embeddings{}, err
	}
	embeddings, err := m.opts.Embedder.Embed(ctx, texts)
	if err == nil {
		m.costs = append(m.costs, embeddings.Cost)
	}
	return embeddings, err
}
