package store

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// largest bounds a conversation, in bytes.
const largest = 64 << 20

func tooLarge() error {
	return input.Errorf("a conversation may hold at most %d MiB: split it by task", largest>>20)
}

// Append records an unfinished conversation's messages from position at, which counts from 0, or from
// [End]. Those that it had from there on are replaced, as after a retry or an edit. Each of keys becomes
// a name for [Store.Find] and [Store.Locate]. A call counts as one request that carried the advice, unless
// its last message is the user's.
//
// A conversation that gets no more for [Options.Idle] is finished. Appending to a finished one is
// [ErrConflict]: begin one that [Start.Continues] it.
func (s *Store) Append(ctx context.Context, id string, at int, messages []agent.Message, keys ...string) error {
	return s.record(ctx, id, at, messages, false, func(tx *db.Tx, r *row, bodies []string) error {
		if r.finished != 0 {
			return input.Errorf("conversation %s is finished, so %w", id, ErrConflict)
		}
		if at == End {
			at = r.messages
		}
		if at < 0 || at > r.messages {
			return input.Errorf("conversation %s has %d messages, so one at position %d leaves a gap: %w", id, r.messages, at, ErrConflict)
		}
		if r.messages > 0 && (len(messages) == 0 || messages[len(messages)-1].Role != agent.RoleUser) {
			tx.Exec(`UPDATE conversations SET requests = requests + 1 WHERE seq = $1`, r.seq)
		}
		err := s.keep(tx, r, at, bodies)
		for _, key := range keys {
			tx.Exec(`INSERT INTO positions (hash, conversation, position) VALUES ($1, $2, $3)
				ON CONFLICT (hash, conversation) DO UPDATE SET position = $3`, s.hash("key", r.tenant, key), r.seq, r.messages)
		}
		return err
	})
}

// Finish ends a conversation. messages are the whole of it, or nil to keep what was appended. Advice
// and secrets are taken out before they are stored. Once Finish returns, the conversation survives any
// crash. Repeating it is harmless, but other messages are then [ErrConflict].
func (s *Store) Finish(ctx context.Context, id string, messages []agent.Message) error {
	defer s.wakeWorker()
	return s.record(ctx, id, 0, messages, true, func(tx *db.Tx, r *row, bodies []string) error {
		if r.finished != 0 {
			if len(bodies) > 0 && !slices.Equal(bodies, db.Column[string](tx.Query(`SELECT body FROM messages WHERE conversation = $1 ORDER BY position`, r.seq))) {
				return input.Errorf("conversation %s was finished with other messages, so %w", id, ErrConflict)
			}
			return nil
		}
		if r.finished = now(); len(bodies) == 0 {
			return s.keep(tx, r, r.messages, nil)
		}
		replies := 0
		for _, m := range messages {
			replies += int(db.Flag(m.Role == agent.RoleAssistant))
		}
		tx.Exec(`UPDATE conversations SET requests = $2 WHERE seq = $1 AND requests < $2`, r.seq, replies)
		return s.keep(tx, r, 0, bodies)
	})
}

// record turns messages into evidence, which takes time, before it starts the transaction that keeps them.
func (s *Store) record(ctx context.Context, id string, at int, messages []agent.Message, durable bool, keep func(*db.Tx, *row, []string) error) error {
	size := 0
	for _, m := range messages {
		size += len(m.Text) + len(m.Reasoning)
		for _, call := range m.Calls {
			size += len(call.Arguments)
		}
	}
	if size > largest {
		return tooLarge()
	}
	var before *row
	fromMemory := map[string]bool{}
	err := s.db.Read(ctx, func(tx *db.Tx) (err error) {
		if before, err = s.byID(tx, id); err != nil || !slices.ContainsFunc(messages, func(m agent.Message) bool { return m.Role == agent.RoleTool }) {
			return err
		}
		// The results may answer calls that were appended earlier.
		var m agent.Message
		tx.Query(`SELECT body FROM messages WHERE conversation = $1 AND position < $2 AND body LIKE '{"role":"assistant"%'
			ORDER BY position DESC LIMIT 1`, before.seq, at).Scan(db.JSON(&m))
		for _, call := range m.Calls {
			fromMemory[call.ID] = memoryTool.MatchString(call.Name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	goal := before.details.Goal
	if messages, err = asEvidence(messages, &goal, fromMemory); err != nil {
		return err
	}
	bodies, err := encode(messages)
	if err != nil {
		return err
	}
	return s.db.Write(ctx, db.Writing{Tenant: before.tenant, Conversation: id, Durable: durable}, func(tx *db.Tx) error {
		r, err := s.byID(tx, id)
		if err != nil {
			return err
		}
		if goal != before.details.Goal {
			r.details.Goal = goal
			tx.Exec(`UPDATE conversations SET details = $2 WHERE seq = $1`, r.seq, db.JSON(&r.details))
		}
		return keep(tx, r, bodies)
	})
}

func encode[T any](values []T) ([]string, error) {
	bodies := make([]string, len(values))
	for i, value := range values {
		body, err := json.Marshal(value)
		if err != nil {
			return nil, input.Errorf("message %d: %w", i, err)
		}
		bodies[i] = string(body)
	}
	return bodies, nil
}

// keep replaces r's messages from a position on, and queues it.
func (s *Store) keep(tx *db.Tx, r *row, at int, bodies []string) error {
	if at < r.messages {
		tx.Exec(`UPDATE positions SET position = -1 WHERE conversation = $1 AND position > $2`, r.seq, at)
		for _, size := range db.Column[int](tx.Query(`DELETE FROM messages WHERE conversation = $1 AND position >= $2 RETURNING bytes`, r.seq, at)) {
			r.bytes -= size
		}
	}
	for i, body := range bodies {
		if r.bytes += len(body); r.bytes > largest {
			return tooLarge()
		}
		tx.Exec(`INSERT INTO messages (conversation, position, bytes, body) VALUES ($1, $2, $3, $4)`, r.seq, at+i, len(body), body)
	}
	r.messages = at + len(bodies)
	tx.Exec(`UPDATE conversations SET messages = $2, bytes = $3, finished = $4 WHERE seq = $1`, r.seq, r.messages, r.bytes, r.finished)
	s.enqueue(tx, r)
	return nil
}

// enqueue makes r due at once if it is finished and has an outcome, and otherwise when it has been idle.
func (s *Store) enqueue(tx *db.Tx, r *row) {
	due := now() + s.opts.Idle.Milliseconds()
	switch {
	case r.messages == 0:
		return
	case r.finished != 0 && r.outcome() != unknown:
		due = 0
	case s.opts.Idle < 0:
		due = math.MaxInt64
	}
	tx.Exec(`INSERT INTO jobs (tenant, conversation, lesson, due) VALUES ($1, $2, 0, $3)
		ON CONFLICT (tenant, conversation, lesson) DO UPDATE SET due = $3`, r.tenant, r.seq, due)
}

// Outcome reports whether a conversation succeeded, before it is finished or at any time after. Once it
// returns, the outcome survives any crash. Repeating it is harmless, but the first outcome stands, and
// its opposite is [ErrConflict]. If a judge had decided otherwise, the conversation is learnt again.
func (s *Store) Outcome(ctx context.Context, id string, success bool) error {
	defer s.wakeWorker()
	return s.update(ctx, id, true, func(tx *db.Tx, r *row) error { return s.report(tx, r, success) })
}

func (s *Store) report(tx *db.Tx, r *row, success bool) error {
	if r.reported == db.Flag(success) {
		return nil
	} else if r.reported != unknown {
		return input.Errorf("conversation %s already has the opposite outcome, so %w", r.id, ErrConflict)
	}
	r.reported = db.Flag(success)
	tx.Exec(`UPDATE conversations SET reported = $2 WHERE seq = $1`, r.seq, r.reported)
	ed := edit(tx, r.tenant)
	defer ed.save()
	s.measure(ed, r, false, success)
	if r.learnt != unknown && r.learnt != r.reported {
		ed.retract(r.seq)
	}
	if r.finished != 0 && r.learnt != r.reported {
		s.enqueue(tx, r)
	}
	return nil
}

// update changes a conversation while its tenant has no other writer.
func (s *Store) update(ctx context.Context, id string, durable bool, change func(*db.Tx, *row) error) error {
	var r *row
	find := func(tx *db.Tx) (err error) { r, err = s.byID(tx, id); return err }
	if err := s.db.Read(ctx, find); err != nil {
		return err
	}
	return s.db.Write(ctx, db.Writing{Tenant: r.tenant, Durable: durable}, func(tx *db.Tx) error {
		if err := find(tx); err != nil {
			return err
		}
		return change(tx, r)
	})
}

func isErased(err error) bool { return errors.Is(err, ErrErased) }
