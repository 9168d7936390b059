package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
	"github.com/agentrt-go/agentrt/memory/judge"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// The arms of the comparison.
const (
	ArmMemory   = "memory"
	ArmNoMemory = "no-memory"
)

// A Conversation is an episode in a store.
type Conversation struct {
	ID      string `json:"id"`
	Tenant  string `json:"tenant"`
	Subject string `json:"subject,omitempty"`
	Goal    string `json:"goal"`
	// Arm is empty if [Store.Add] recorded it, which keeps it out of the comparison.
	Arm string `json:"arm"`
	// Advice has only System, Tools and Shown. Its text is the same whenever it is asked for, unless an
	// erasure has removed part of it. In a list it has only Shown.
	Advice memory.Advice `json:"advice"`
	// LeftOut holds the ids of the lessons that were left out of Advice at random, to measure them.
	LeftOut  []string  `json:"left_out,omitempty"`
	Began    time.Time `json:"began"`
	Messages int       `json:"messages"`
	Finished bool      `json:"finished"`
	Degraded bool      `json:"degraded"`
	// Reported is the outcome that the caller gave, and Judged the one that a model gave.
	Reported *bool `json:"reported"`
	Judged   *bool `json:"judged"`
	// Episode is the id by which lessons cite it, once it is learnt.
	Episode string `json:"episode,omitempty"`
	// Lessons holds the ids of the lessons that rest on it. Only [Store.Episode] fills it in.
	Lessons []string `json:"lessons,omitempty"`
	// Note says why it gave no lesson, or fewer than the learner wrote.
	Note string `json:"note,omitempty"`
}

// An outcome is a success or a failure, as it is stored.
type outcome = int64

const unknown outcome = -1

func optional(o outcome) *bool {
	if o == unknown {
		return nil
	}
	return new(o == 1)
}

// A row is a conversation as it is stored.
type row struct {
	seq                            int64
	id, tenant, subject, root, arm string
	share                          float64
	degraded                       bool
	began, finished                int64
	reported, judged, learnt       outcome
	episode, messages, bytes       int
	tokens                         int
	advice                         selection
	details                        details
}

// details hold the episode without its turns.
type details struct {
	memory.Episode
	// Given are lessons that it came with, in place of being compiled.
	Given []wording `json:"given,omitempty"`
	Note  string    `json:"note,omitempty"`
}

const selectRows = `SELECT seq, id, tenant, subject, root, arm, share, degraded, began, finished, reported, judged, learnt,
	episode, messages, bytes, advice_tokens, advice, details FROM conversations `

func findRows(tx *db.Tx, where string, args ...any) (rows []*row) {
	var r row
	tx.Query(selectRows+where, args...).Each(func() { rows = append(rows, new(r)) },
		&r.seq, &r.id, &r.tenant, &r.subject, &r.root, &r.arm, &r.share, &r.degraded, &r.began, &r.finished, &r.reported, &r.judged, &r.learnt,
		&r.episode, &r.messages, &r.bytes, &r.tokens, db.JSON(&r.advice), db.JSON(&r.details))
	return rows
}

func findRow(tx *db.Tx, where string, args ...any) *row {
	if rows := findRows(tx, where, args...); len(rows) > 0 {
		return rows[0]
	}
	return nil
}

func (r *row) insert(tx *db.Tx) {
	tx.Exec(`INSERT INTO tenants (name) VALUES ($1) ON CONFLICT DO NOTHING`, r.tenant)
	tx.Query(`INSERT INTO conversations (id, tenant, subject, root, arm, share, degraded, began, finished, reported, judged, advice_tokens, advice, details)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) RETURNING seq`,
		r.id, r.tenant, r.subject, r.root, r.arm, r.share, db.Flag(r.degraded), r.began, r.finished, r.reported, r.judged, r.tokens,
		db.JSON(&r.advice), db.JSON(&r.details)).Scan(&r.seq)
}

// byID returns a conversation, or says whether it was erased or never was.
func (s *Store) byID(tx *db.Tx, id string) (*row, error) {
	if r := findRow(tx, `WHERE id = $1`, storable(id)); r != nil {
		return r, nil
	}
	if tx.Query(`SELECT 1 FROM erased WHERE hash = $1`, s.hash("erased", id)).Scan(new(int)) {
		return nil, fmt.Errorf("conversation %.40q: %w", id, ErrErased)
	}
	return nil, fmt.Errorf("conversation %.40q: %w", id, ErrNotFound)
}

// byName returns the tenant's conversation that has this id, Key or later key.
func (s *Store) byName(tx *db.Tx, tenant, name string) (*row, error) {
	ids := []string{s.idOf(tenant, name)}
	if len(name) == len(ids[0]) {
		ids = []string{name, ids[0]}
	}
	problem := ErrNotFound
	for _, id := range ids {
		if r, err := s.byID(tx, id); err == nil && r.tenant == tenant {
			return r, nil
		} else if isErased(err) {
			problem = ErrErased
		}
	}
	for _, p := range s.places(tx, tenant, name, 1) {
		if problem = ErrErased; p.ID != "" {
			return s.byID(tx, p.ID)
		}
	}
	return nil, fmt.Errorf("conversation %.40q: %w", name, problem)
}

func (s *Store) idOf(tenant, key string) string { return s.hash("id", tenant, key) }

// outcome prefers the caller's word to a judge's.
func (r *row) outcome() outcome {
	if r.reported != unknown {
		return r.reported
	}
	return r.judged
}

func (r *row) public() Conversation {
	c := Conversation{
		ID: r.id, Tenant: r.tenant, Subject: r.subject, Goal: r.details.Goal, Arm: r.arm, Began: time.UnixMilli(r.began), Messages: r.messages,
		Finished: r.finished != 0, Degraded: r.degraded, Reported: optional(r.reported), Judged: optional(r.judged), Note: r.details.Note,
	}
	for _, n := range r.advice.Shown {
		c.Advice.Shown = append(c.Advice.Shown, lessonID(n))
	}
	for _, n := range r.advice.LeftOut {
		c.LeftOut = append(c.LeftOut, lessonID(n))
	}
	if r.episode > 0 {
		c.Episode = episodeID(r.episode)
	}
	return c
}

// load returns the whole episode. The messages of a conversation with no arm are stored as turns.
func (r *row) load(tx *db.Tx) memory.Episode {
	e := r.details.Episode
	if e.Success = r.outcome() == 1; r.episode > 0 {
		e.ID = episodeID(r.episode)
	}
	if r.reported == unknown && r.judged != unknown {
		e.GradedBy = cmp.Or(e.GradedBy, judge.GradedBy)
	}
	query := tx.Query(`SELECT body FROM messages WHERE conversation = $1 ORDER BY position`, r.seq)
	if r.arm == "" {
		var t memory.Turn
		query.Each(func() { e.Turns = append(e.Turns, t) }, db.JSON(&t))
		return e
	}
	var m agent.Message
	var messages []agent.Message
	query.Each(func() { messages = append(messages, m) }, db.JSON(&m))
	// A system message that held only advice is now empty.
	messages = slices.DeleteFunc(messages, func(m agent.Message) bool { return m.Role == agent.RoleSystem && m.Text == "" })
	for _, m := range messages {
		switch e.Steps += len(m.Calls); {
		case m.Role == agent.RoleSystem && e.Rules == "":
			e.Rules = m.Text
		case m.Role == agent.RoleUser && e.Goal == "":
			e.Goal = m.Text
		}
	}
	e.Turns = memory.TurnsOf(messages)
	hideMemoryResults(e.Turns)
	wire.PinUser(e.Turns)
	return e
}

// Find returns a tenant's conversation, with its advice, in any process. name is its id, its
// [Start.Key] or a key that [Store.Append] gave it. The advice may quote the conversation's subject, so
// check that Subject is whom you serve.
func (s *Store) Find(ctx context.Context, tenant, name string) (Conversation, error) {
	var r *row
	err := s.read(ctx, &tenant, func(tx *db.Tx) (err error) {
		r, err = s.byName(tx, tenant, name)
		return err
	})
	if err != nil {
		return Conversation{}, err
	}
	return s.withAdvice(ctx, r)
}

func (s *Store) withAdvice(ctx context.Context, r *row) (c Conversation, err error) {
	c = r.public()
	if len(r.advice.Shown) == 0 {
		return c, nil
	}
	lessons, err := s.catalog(ctx, r.tenant)
	if err == nil {
		c.Advice, err = s.advice(ctx, lessons, r.subject, r.advice)
	}
	return c, err
}
