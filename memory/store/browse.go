package store

import (
	"context"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// A Filter chooses conversations. An empty field allows any.
type Filter struct {
	Subject, Arm string
	// Outcome is "success", "failure" or "missing", as it was reported.
	Outcome string
}

// Conversations lists a tenant's conversations.
func (s *Store) Conversations(ctx context.Context, tenant string, filter Filter, page Page) (list []Conversation, err error) {
	const anyOutcome = 2
	reported, ok := map[string]outcome{"": anyOutcome, "success": 1, "failure": 0, "missing": unknown}[filter.Outcome]
	if !ok {
		return nil, input.Unknown("outcome", filter.Outcome, []string{"success", "failure", "missing"})
	}
	err = s.read(ctx, &tenant, func(tx *db.Tx) error {
		before := int64(math.MaxInt64)
		if page.Before != "" {
			r, err := s.byName(tx, tenant, page.Before)
			if err != nil {
				return err
			}
			before = r.seq
		}
		subject := `$5 = '' ORDER BY seq`
		if filter.Subject != "" {
			subject = `subject = $5 ORDER BY seq + 0` // the sum makes SQLite use the index of subjects
		}
		for _, r := range findRows(tx, `WHERE tenant = $1 AND seq < $2 AND (arm = $3 OR $3 = '') AND (reported = $4 OR $4 = 2) AND `+subject+` DESC LIMIT $6`,
			tenant, before, storable(filter.Arm), reported, storable(filter.Subject), page.limit()) {
			list = append(list, r.public())
		}
		return nil
	})
	return list, err
}

// Episode returns a conversation with its turns and, once it is learnt, its analysis. name is its
// episode's id, or anything that [Store.Find] takes. Until it has an outcome, Success is false.
func (s *Store) Episode(ctx context.Context, tenant, name string) (c Conversation, e memory.Episode, err error) {
	err = s.read(ctx, &tenant, func(tx *db.Tx) (err error) {
		r := findRow(tx, `WHERE tenant = $1 AND episode = $2 AND episode > 0`, tenant, numberOf("step", name))
		if r == nil {
			if r, err = s.byName(tx, tenant, name); err != nil {
				return err
			}
		}
		c, e = r.public(), r.load(tx)
		return nil
	})
	return c, e, err
}

// Snapshot returns a tenant's active lessons and learnt episodes as an ordinary memory, saved in dir
// unless that is empty. It holds the episodes of every subject, each with the label "subject", and shows
// all of them to any agent that is given it. Later receipts name dir, since erasure cannot reach it.
func (s *Store) Snapshot(ctx context.Context, tenant, dir string) (*memory.Memory, error) {
	if err := checkTenant(&tenant); err != nil {
		return nil, err
	}
	draft := &memory.Draft{Origin: memory.Origin{Builder: "store"}}
	err := s.db.View(ctx, func(tx *db.Tx) error {
		for _, r := range findRows(tx, `WHERE tenant = $1 AND episode > 0 ORDER BY episode`, tenant) {
			e := r.load(tx)
			if r.subject != "" {
				e.Labels = map[string]string{}
				maps.Copy(e.Labels, r.details.Labels)
				e.Labels[labelSubject] = r.subject
			}
			draft.Episodes = append(draft.Episodes, e)
		}
		var number, episode int
		evidence := map[int][]string{}
		tx.Query(`SELECT lesson, episode FROM evidence WHERE tenant = $1 AND episode > 0 AND retracted = 0 ORDER BY lesson, conversation`, tenant).
			Each(func() { evidence[number] = append(evidence[number], episodeID(episode)) }, &number, &episode)
		var w wording
		tx.Query(`SELECT number, wording FROM lessons WHERE tenant = $1 AND state = 'active' AND withheld = 0 ORDER BY number`, tenant).Each(func() {
			l := w.lesson(number)
			l.Evidence = slices.Sorted(slices.Values(evidence[number]))
			draft.Lessons = append(draft.Lessons, l)
		}, &number, db.JSON(&w))
		draft.Sources = db.Column[string](tx.Query(`SELECT task FROM source_tasks WHERE tenant = $1`, tenant))
		tx.Query(`SELECT cost FROM tenants WHERE name = $1 AND unpriced = 0`, tenant).Scan(&draft.Cost)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if dir == "" {
		return draft.Memory()
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// It is noted before it is written, so that no crash leaves a snapshot that receipts do not name.
	made := now()
	note := func(query string) error {
		return s.db.Write(ctx, db.Writing{Durable: true}, func(tx *db.Tx) error { tx.Exec(query, tenant, made, storable(absolute)); return nil })
	}
	if err := note(`INSERT INTO snapshots (tenant, made, dir) VALUES ($1, $2, $3)`); err != nil {
		return nil, fmt.Errorf("noting the snapshot: %w", err)
	}
	m, err := draft.Save(dir)
	if err != nil {
		_ = note(`DELETE FROM snapshots WHERE tenant = $1 AND made = $2 AND dir = $3`) // at worst a receipt names one too many
	}
	return m, err
}
