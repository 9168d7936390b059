package store

import (
	"context"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// A Filter chooses conversations. An empty field allows any.
type Filter struct {
	Subject string
	// Arm is [ArmMemory], [ArmNoMemory] or, for those that were recorded elsewhere, "none".
	Arm string
	// Outcome is "success", "failure" or "missing", as it was reported, or else "judged-success" or
	// "judged-failure".
	Outcome string
	// Lesson is the id of a lesson that rests on them.
	Lesson string
}

// query returns the end of a statement that finds a page of conversations. Its arguments are the tenant,
// the seq before which the page starts, the limit, the subject and the lesson's number. Every form reads one
// index in order, or only one subject's rows.
func (f Filter) query() (string, error) {
	arms := map[string]string{"": ``, ArmMemory: ` AND arm = 'memory'`, ArmNoMemory: ` AND arm = 'no-memory'`, "none": ` AND arm = ''`}
	outcomes := map[string]string{
		"": ``, "success": ` AND reported = 1`, "failure": ` AND reported = 0`, "missing": ` AND reported = -1`,
		"judged-success": ` AND judged = 1`, "judged-failure": ` AND judged = 0`,
	}
	arm, ok := arms[f.Arm]
	if !ok {
		return "", input.Unknown("arm", f.Arm, slices.Sorted(maps.Keys(arms))[1:])
	}
	outcome, ok := outcomes[f.Outcome]
	if !ok {
		return "", input.Unknown("outcome", f.Outcome, slices.Sorted(maps.Keys(outcomes))[1:])
	}
	from, order := `conversations c WHERE $5 = 0`, `seq`
	if f.Lesson != "" { // a cross join makes SQLite start from the evidence
		from, order = `evidence e CROSS JOIN conversations c WHERE e.tenant = $1 AND lesson = $5 AND retracted = 0 AND seq = conversation`, `conversation`
	}
	subject := ` AND $4 = ''`
	if f.Subject != "" { // SQLite has no index for these expressions, so it uses the index of subjects
		subject, order, arm = ` AND c.subject = $4`, order+` + 0`, strings.Replace(arm, `arm`, `arm || ''`, 1)
	}
	where := ` AND c.tenant = $1 AND ` + order + ` < $2` + subject + arm + outcome
	return `WHERE seq IN (SELECT seq FROM ` + from + where + ` ORDER BY ` + order + ` DESC LIMIT $3) ORDER BY seq DESC`, nil
}

// Conversations lists a tenant's conversations.
func (s *Store) Conversations(ctx context.Context, tenant string, filter Filter, page Page) (list []Conversation, err error) {
	query, err := filter.query()
	if err != nil {
		return nil, err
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
		for _, r := range findRows(tx, query, tenant, before, page.limit(), storable(filter.Subject), numberOf("insight", filter.Lesson)) {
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
		number, last := numberOf("step", name), countersOf(tx, tenant).episodes
		r := findRow(tx, `WHERE tenant = $1 AND episode = $2 AND episode > 0`, tenant, number)
		if r == nil {
			if r, err = s.byName(tx, tenant, name); err != nil && 0 < number && number <= last {
				return fmt.Errorf("conversation %q: %w", name, ErrErased) // nothing else leaves a gap in the numbers
			} else if err != nil {
				return err
			}
		}
		c, e = r.public(), r.load(tx)
		for _, n := range db.Column[int](tx.Query(`SELECT lesson FROM evidence WHERE conversation = $1 AND retracted = 0 ORDER BY lesson`, r.seq)) {
			c.Lessons = append(c.Lessons, lessonID(n))
		}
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
