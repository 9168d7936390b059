package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// A Start is what is known when a conversation begins. Every field is optional.
type Start struct {
	Tenant, Subject string
	// Goal is the task, for which advice is chosen.
	Goal string
	// Key is the caller's own name for the conversation, within the tenant. Beginning it again, in any
	// process, returns the same conversation. Only a hash of it is stored.
	Key string
	// Task and Labels are kept with the episode. A snapshot refuses to be tested on its tasks.
	Task   string
	Labels map[string]string
	// Quote is for an agent that cannot be given tools. In their place, the best lessons quote the turns
	// that they rest on.
	Quote bool
	// Continues names an earlier conversation of the same subject, of which this is a further task. It
	// gets the same arm and advice, and the two count once in the comparison.
	Continues string
	// Degraded records afterwards that the agent went on without advice, because the store failed or
	// was slow. The conversation stays in its arm. Key may then be any name that [Store.Find] takes.
	Degraded bool
}

// lateWork is how long after an erasure a degraded conversation may have begun before it.
const lateWork = 24 * time.Hour

// Begin draws a conversation's arm and chooses its advice. It calls no chat model. If the database
// fails, the Conversation still has its Arm and, given a Key, the ID that it will have.
func (s *Store) Begin(ctx context.Context, start Start) (Conversation, error) {
	drawn, err := s.draft(&start, true)
	if err != nil {
		return Conversation{}, err
	}
	for {
		r := *drawn
		c, err := s.begin(ctx, start, &r)
		if err == nil {
			return c, nil
		} else if !errors.Is(err, errStale) {
			return r.public(), err
		}
	}
}

// draft checks start, and returns its conversation with an arm drawn.
func (s *Store) draft(start *Start, masked bool) (*row, error) {
	if err := errors.Join(checkTenant(&start.Tenant), checkName("subject", start.Subject), checkName("key", start.Key)); err != nil {
		return nil, err
	}
	if len(start.Goal) > largest {
		return nil, tooLarge()
	}
	e := memory.Episode{Task: start.Task, Labels: maps.Clone(start.Labels), Goal: withoutAdvice(start.Goal)}
	if masked {
		if err := maskEpisode(&e, nil); err != nil {
			return nil, err
		}
	}
	r := s.newRow(start.Tenant, start.Subject, start.Key, e)
	r.arm, r.share, r.degraded = ArmMemory, s.opts.Compare, start.Degraded
	if s.draw("arm", s.unit(r)) < r.share {
		r.arm = ArmNoMemory
	}
	return r, nil
}

func (s *Store) newRow(tenant, subject, key string, e memory.Episode) *row {
	if key == "" {
		key = rand.Text()
	}
	id := s.idOf(tenant, key)
	return &row{id: id, root: id, tenant: tenant, subject: subject, began: now(), reported: unknown, judged: unknown, learnt: unknown, details: details{Episode: e}}
}

// unit names what an arm is drawn for.
func (s *Store) unit(r *row) string {
	if r.subject == "" {
		return r.root
	}
	return s.hash("subject", r.tenant, r.subject)
}

// A plan is what can be settled about a conversation by reading alone.
type plan struct {
	known    *row // if the store already holds it, in which case the rest is empty
	lessons  *catalog
	erasures int64
	advice   memory.Advice
	cost     float64
}

func (s *Store) plan(ctx context.Context, start Start, r *row) (p plan, err error) {
	err = s.db.Read(ctx, func(tx *db.Tx) (err error) {
		p.known, err = s.inherit(tx, start, r)
		return err
	})
	if err != nil || p.known != nil || r.arm != ArmMemory || start.Degraded {
		return p, err
	}
	if p.lessons, err = s.catalog(ctx, r.tenant); err != nil {
		return p, err
	}
	p.erasures = p.lessons.counters().erasures
	if start.Continues == "" {
		if r.advice, p.cost, err = s.choose(ctx, p.lessons, r, start.Quote); err != nil {
			return p, err
		}
	}
	p.advice, err = s.advice(ctx, p.lessons, r.subject, r.advice)
	r.tokens = search.Tokens(p.advice)
	return p, err
}

func (s *Store) begin(ctx context.Context, start Start, r *row) (Conversation, error) {
	p, err := s.plan(ctx, start, r)
	switch {
	case err != nil:
		return Conversation{}, err
	case p.known != nil && start.Degraded:
		return s.degrade(ctx, p.known)
	case p.known != nil:
		return s.withAdvice(ctx, p.known)
	}
	err = s.db.Write(ctx, db.Writing{Tenant: r.tenant, Conversation: r.id}, func(tx *db.Tx) error {
		if p.lessons != nil && countersOf(tx, r.tenant).erasures != p.erasures {
			return errStale
		}
		return s.insert(tx, r, p.cost)
	})
	c := r.public()
	c.Advice = p.advice
	return c, err
}

// insert adds a new conversation, and the cost of choosing its advice.
func (s *Store) insert(tx *db.Tx, r *row, cost float64) error {
	if _, err := s.byID(tx, r.id); !errors.Is(err, ErrNotFound) || r.subject != "" && !s.enrol(tx, r) {
		return errStale
	}
	if r.insert(tx); cost > 0 {
		charge(tx, r.tenant, &cost, 0)
	}
	return nil
}

// inherit returns r as the store already holds it. Failing that, it gives r what was settled for its
// subject, or for the conversation that it continues.
func (s *Store) inherit(tx *db.Tx, start Start, r *row) (*row, error) {
	otherSubject := func(name string) error {
		return input.Errorf("conversation %.40q has another subject, so %w: give each person's conversations their own names", name, ErrConflict)
	}
	known, err := s.byID(tx, r.id)
	if start.Degraded && start.Key != "" {
		known, err = s.byName(tx, r.tenant, start.Key)
	}
	switch {
	case err == nil && known.subject != r.subject:
		return nil, otherSubject(start.Key)
	case !errors.Is(err, ErrNotFound):
		return known, err
	}
	if r.subject != "" {
		var arm string
		var share float64
		var erased int64
		tx.Query(`SELECT arm, share, erased FROM subjects WHERE hash = $1`, s.unit(r)).Scan(&arm, &share, &erased)
		if start.Degraded && now()-erased < lateWork.Milliseconds() {
			return nil, fmt.Errorf("a conversation that is recorded late: %w", ErrErased)
		}
		if arm != "" && r.share > 0 {
			r.arm, r.share = arm, share
		}
	}
	if start.Continues == "" {
		return nil, nil
	}
	earlier, err := s.byName(tx, r.tenant, start.Continues)
	switch {
	case err != nil:
		return nil, err
	case earlier.subject != r.subject:
		return nil, otherSubject(start.Continues)
	case earlier.arm == "":
		return nil, input.Errorf("conversation %.40q was recorded elsewhere, and cannot be continued: %w", start.Continues, ErrConflict)
	}
	r.root, r.arm, r.share, r.advice = earlier.root, earlier.arm, earlier.share, earlier.advice
	return nil, nil
}

// enrol keeps the first arm that is drawn for a subject. It reports false if r must begin again,
// because another process has drawn one with another share, or has erased the subject.
func (s *Store) enrol(tx *db.Tx, r *row) bool {
	var arm string
	var share float64
	var erased int64
	find := tx.Query(`SELECT arm, share, erased FROM subjects WHERE hash = $1`, s.unit(r))
	if find.Scan(&arm, &share, &erased); arm == "" && r.share > 0 {
		tx.Exec(`INSERT INTO subjects (hash, arm, share) VALUES ($1, $2, $3)
			ON CONFLICT (hash) DO UPDATE SET arm = $2, share = $3 WHERE subjects.arm = ''`, s.unit(r), r.arm, r.share)
		find.Scan(&arm, &share, &erased)
	}
	if r.root != r.id {
		_, err := s.byID(tx, r.root)
		return err == nil
	}
	return (r.share == 0 || arm == r.arm && share == r.share) && (!r.degraded || now()-erased >= lateWork.Milliseconds())
}

// degrade marks a conversation. If none of it is recorded yet, its advice never reached the agent.
func (s *Store) degrade(ctx context.Context, r *row) (Conversation, error) {
	err := s.update(ctx, r.id, false, func(tx *db.Tx, current *row) error {
		if r = current; r.messages == 0 && !r.degraded {
			r.advice, r.tokens = selection{}, 0
		}
		r.degraded = true
		tx.Exec(`UPDATE conversations SET degraded = 1, advice = $2, advice_tokens = $3 WHERE seq = $1`, r.seq, db.JSON(&r.advice), r.tokens)
		return nil
	})
	if err != nil {
		return Conversation{}, err
	}
	return s.withAdvice(ctx, r)
}
