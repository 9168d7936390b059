package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// labelSubject is the label that holds an episode's subject in a snapshot.
const labelSubject = "subject"

// A Record is a whole conversation that took place without the store.
type Record struct {
	Tenant, Subject string
	// Key identifies a record from a log, so that adding it again does nothing. A record that has one is
	// refused if its subject has ever been erased, since the log may be older than the erasure.
	Key string
	// Episode needs its Goal and Turns. If GradedBy is set, the outcome is kept as a judge's.
	memory.Episode
	// Graded says that Success is known. Otherwise the learner judges it.
	Graded bool
	// Lessons are used in place of compiling it, if it has an Analysis.
	Lessons []memory.Lesson
}

// Add queues a record to be learnt, and reports whether it was new. It is in neither arm. Once Add
// returns, it survives any crash.
func (s *Store) Add(ctx context.Context, record Record) (c Conversation, added bool, err error) {
	r, bodies, err := s.prepare(record)
	if err != nil {
		return c, false, err
	}
	defer s.wakeWorker()
	err = s.db.Write(ctx, db.Writing{Tenant: r.tenant, Durable: true}, func(tx *db.Tx) error {
		known, err := s.lookUp(tx, r, record.Key != "")
		if err != nil {
			return err
		}
		if known != nil {
			if r = known; record.Graded && record.GradedBy == "" {
				return s.report(tx, r, record.Success)
			}
			return nil
		}
		r.insert(tx)
		added = true
		if err := s.keep(tx, r, 0, bodies); err != nil {
			return err
		}
		tx.Exec(`UPDATE jobs SET due = 0 WHERE tenant = $1 AND conversation = $2`, r.tenant, r.seq) // no outcome is still to come
		return nil
	})
	return r.public(), added && err == nil, err
}

// prepare makes a masked row of a record.
func (s *Store) prepare(record Record) (*row, []string, error) {
	if err := errors.Join(checkTenant(&record.Tenant), checkName("subject", record.Subject), checkName("key", record.Key)); err != nil {
		return nil, nil, err
	} else if len(record.Turns) == 0 {
		return nil, nil, input.Errorf("a record needs at least one turn")
	}
	e := record.Episode
	e.ID, e.Advice, e.Goal, e.Rules = "", "", withoutAdvice(e.Goal), withoutAdvice(e.Rules)
	e.Labels, e.Turns, e.Tools = maps.Clone(e.Labels), slices.Clone(e.Turns), slices.Clone(e.Tools)
	delete(e.Labels, labelSubject)
	size := len(e.Goal) + len(e.Rules)
	for i, t := range e.Turns {
		if size += len(t.Content) + len(t.Reasoning) + len(t.Arguments) + len(t.Result); size > largest {
			return nil, nil, tooLarge()
		} else if t.Role == agent.RoleSystem || t.Role == agent.RoleUser {
			e.Turns[i].Content = withoutAdvice(t.Content)
		}
	}
	hideMemoryResults(e.Turns)
	var given []wording
	if a := e.Analysis; a != nil {
		e.Analysis = &memory.Analysis{Title: a.Title, Description: a.Description, Points: slices.Clone(a.Points)}
		for _, l := range record.Lessons {
			given = append(given, wordingOf(l))
		}
	}
	if err := maskEpisode(&e, given); err != nil {
		return nil, nil, err
	}
	bodies, err := encode(e.Turns)
	e.Turns = nil
	r := s.newRow(record.Tenant, record.Subject, record.Key, e)
	if r.finished, r.details.Given = r.began, given; record.Graded && e.GradedBy == "" {
		r.reported = db.Flag(e.Success)
	} else if record.Graded {
		r.judged = db.Flag(e.Success)
	}
	return r, bodies, err
}

// lookUp returns r as the store already holds it, or nil if it may be inserted.
func (s *Store) lookUp(tx *db.Tx, r *row, fromLog bool) (*row, error) {
	switch known, err := s.byID(tx, r.id); {
	case err == nil && known.subject != r.subject:
		return nil, input.Errorf("the store has the same conversation with another subject, so %w", ErrConflict)
	case !errors.Is(err, ErrNotFound):
		return known, err
	}
	if fromLog && r.subject != "" && tx.Query(`SELECT 1 FROM subjects WHERE hash = $1 AND erased > 0`, s.unit(r)).Scan(new(int)) {
		return nil, ErrErased
	}
	return nil, nil
}

// Seed gives a tenant a frozen memory's lessons and episodes, without calling a model. Episodes belong
// to the subject in their label "subject", if any. Seeding again adds nothing. notes name what was left
// out: erased subjects' episodes, lessons that rest on those, and lessons that hold an identifier.
func (s *Store) Seed(ctx context.Context, tenant string, m *memory.Memory) (notes []string, err error) {
	if err := checkTenant(&tenant); err != nil {
		return nil, err
	}
	cited := map[string][]int{}
	for i, l := range m.Lessons {
		for _, id := range l.Evidence {
			cited[id] = append(cited[id], i)
		}
	}
	seeds := make([]seed, len(m.Lessons))
	for i, l := range m.Lessons {
		one := []wording{wordingOf(l)}
		if err := maskEpisode(&memory.Episode{}, one); err != nil {
			return nil, err
		}
		seeds[i] = seed{id: l.ID, wording: one[0]}
	}
	tasks := map[string]bool{}
	for _, e := range m.Episodes {
		tasks[e.Task] = true
		if e.Turns, err = m.Turns(e.ID); err != nil {
			return notes, err
		}
		r, stored, err := s.seedEpisode(ctx, tenant, e)
		if isErased(err) {
			notes = append(notes, e.ID+" was left out, because its subject was erased")
		} else if err != nil {
			return notes, fmt.Errorf("%s: %w", e.ID, err)
		}
		private := identifiersOf(e.Labels[labelSubject], e)
		for _, i := range cited[e.ID] {
			if l := &seeds[i]; r == nil {
				l.refusal = "it rests on an erased subject"
			} else if private.in(l.wording.searchable()) {
				l.refusal = "it holds an identifier"
			} else {
				l.rows, l.citations = append(l.rows, r), append(l.citations, citationOf(l.wording, stored))
			}
		}
	}
	for batch := range slices.Chunk(seeds, 1000) {
		err := s.db.Write(ctx, db.Writing{Tenant: tenant}, func(tx *db.Tx) error {
			ed := edit(tx, tenant)
			defer ed.save()
			for _, l := range batch {
				if refusal := l.plant(ed); refusal != "" {
					notes = append(notes, l.id+" was left out, because "+refusal)
				}
			}
			return nil
		})
		if err != nil {
			return notes, err
		}
	}
	err = s.db.Write(ctx, db.Writing{Tenant: tenant, Durable: true}, func(tx *db.Tx) error {
		tx.Exec(`INSERT INTO tenants (name) VALUES ($1) ON CONFLICT (name) DO UPDATE SET name = $1`, tenant)
		for _, task := range m.Sources {
			// An episode's own task goes when the episode does, so only the others are kept here.
			if !tasks[task] {
				tx.Exec(`INSERT INTO source_tasks (tenant, task) VALUES ($1, $2) ON CONFLICT DO NOTHING`, tenant, storable(task))
			}
		}
		return nil
	})
	if err == nil && s.opts.Embedder != nil {
		_, err = s.catalog(ctx, tenant) // so that the learner finds the lessons that need vectors
	}
	return notes, err
}

// seedEpisode stores e as already learnt, and returns it as it was stored.
func (s *Store) seedEpisode(ctx context.Context, tenant string, e memory.Episode) (r *row, stored memory.Episode, err error) {
	content, err := json.Marshal([]any{e.Task, e.Goal, e.Success, e.Turns})
	if err != nil {
		return nil, stored, err
	}
	if len(e.Turns) == 0 {
		e.Turns = memory.TurnsOf([]agent.Message{agent.User(e.Goal)})
	}
	// An imported episode keeps its log's key, so that importing the log into the store adds nothing.
	key := cmp.Or(e.Labels["log"], fmt.Sprintf("%x", sha256.Sum256(content)))
	r, bodies, err := s.prepare(Record{Tenant: tenant, Subject: e.Labels[labelSubject], Key: key, Episode: e, Graded: true})
	if err != nil {
		return nil, stored, err
	}
	err = s.db.Write(ctx, db.Writing{Tenant: tenant}, func(tx *db.Tx) error {
		known, err := s.lookUp(tx, r, true)
		if err != nil {
			return err
		}
		if known != nil {
			r = known
		} else if r.insert(tx); s.keep(tx, r, 0, bodies) != nil {
			return tooLarge()
		}
		if r.episode == 0 {
			ed := edit(tx, tenant)
			ed.episodes++
			r.episode = ed.episodes
			ed.save()
			tx.Exec(`UPDATE conversations SET learnt = $2, episode = $3 WHERE seq = $1`, r.seq, r.outcome(), r.episode)
		}
		if known == nil {
			tx.Exec(`DELETE FROM jobs WHERE tenant = $1 AND conversation = $2`, tenant, r.seq)
		}
		stored = r.load(tx)
		return nil
	})
	if err != nil {
		return nil, stored, err
	}
	return r, stored, nil
}

// A seed is a frozen memory's lesson, with the stored episodes that it cites.
type seed struct {
	id, refusal string
	wording     wording
	rows        []*row
	citations   []citation
}

func (l seed) plant(ed *editor) (refusal string) {
	switch {
	case l.refusal != "":
		return l.refusal
	case l.wording.Text == "":
		return "it has no text"
	case slices.ContainsFunc(l.rows, func(r *row) bool { return findRow(ed.Tx, `WHERE seq = $1`, r.seq) == nil }):
		return "it rests on an erased subject"
	}
	var number int // in any state, so that seeding again does not undo what was learnt since
	if !ed.Query(`SELECT number FROM lessons WHERE fingerprint = $1 ORDER BY number DESC LIMIT 1`, l.wording.fingerprint(ed.tenant)).Scan(&number) {
		number = ed.add(l.wording, "seeded", 0)
	}
	if len(l.rows) == 0 {
		ed.cite(number, &row{}, citation{wording: l.wording, turn: -1})
	}
	mixed := slices.ContainsFunc(l.rows, func(r *row) bool { return r.subject != l.rows[0].subject })
	for i, r := range l.rows {
		c := l.citations[i]
		if mixed { // its text is no one subject's, so it cannot stand in for itself after an erasure
			c.wording = wording{}
		}
		ed.cite(number, r, c)
	}
	return ""
}
