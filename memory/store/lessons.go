package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// The states of a lesson. Only an active one is given as advice.
const (
	StateActive     = "active"
	StateRetired    = "retired"    // it was shown to do harm, or a person retired it
	StateSuperseded = "superseded" // a later lesson narrows or contradicts it
	StateWithheld   = "withheld"   // it has no text until it is written again, after an erasure
	StateErased     = "erased"
)

func shownState(state string, withheld bool) string {
	if withheld && state == StateActive {
		return StateWithheld
	}
	return state
}

// A Lesson is a lesson with what a store knows about it.
type Lesson struct {
	memory.Lesson
	State string `json:"state"`
	// Support counts the conversations that it rests on.
	Support int `json:"support"`
	// Effect compares the conversations that were shown it with those that it was left out of, by their
	// reported outcomes, and Judged by a model's. The intervals do not allow for the number of lessons;
	// retiring does.
	Effect Effect `json:"effect"`
	Judged Effect `json:"judged"`

	// Citations, and Evidence too, hold the newest hundred episodes. Only [Store.Lesson] fills in these
	// and History.
	Citations []Citation `json:"citations,omitempty"`
	History   []Event    `json:"history,omitempty"`
}

// A Citation is an episode that a lesson rests on.
type Citation struct {
	Episode string `json:"episode"`
	Turn    int    `json:"turn"` // the one that shows it best, or -1
}

// An Event is a change to a lesson.
type Event struct {
	Time time.Time `json:"time"`
	// What is a phrase for people, such as "superseded by". Lesson, if not empty, completes it.
	What   string `json:"what"`
	Lesson string `json:"lesson,omitempty"`
}

// A Page asks for part of a list, which is in the order of newest first.
type Page struct {
	// Before is the id of the last item of the page before, if any.
	Before string
	// Limit is the most items to return. Zero means 100.
	Limit int
}

func (p Page) limit() int { return cmp.Or(max(p.Limit, 0), 100) }

func findLessons(tx *db.Tx, tenant, where string, args ...any) (lessons []Lesson) {
	var number, support int
	var state string
	var withheld bool
	var w wording
	tx.Query(`SELECT number, state, withheld, evidence, wording FROM lessons WHERE tenant = $1 AND `+where, append([]any{tenant}, args...)...).Each(func() {
		lessons = append(lessons, Lesson{Lesson: w.lesson(number), State: shownState(state, withheld), Support: support})
	}, &number, &state, &withheld, &support, db.JSON(&w))
	for i, l := range lessons {
		n := numberOf("insight", l.ID)
		lessons[i].Effect, lessons[i].Judged = effectOf(comparisonOf(tx, tenant, n, false)), effectOf(comparisonOf(tx, tenant, n, true))
	}
	return lessons
}

// Lessons lists a tenant's lessons in one state or, if state is empty, in any.
func (s *Store) Lessons(ctx context.Context, tenant, state string, page Page) (lessons []Lesson, err error) {
	filter, ok := map[string]string{
		"": ``, StateActive: `state = 'active' AND withheld = 0 AND `, StateWithheld: `state = 'active' AND withheld = 1 AND `,
		StateRetired: `state = 'retired' AND `, StateSuperseded: `state = 'superseded' AND `, StateErased: `state = 'erased' AND `,
	}[state]
	if !ok {
		return nil, input.Unknown("state", state, []string{StateActive, StateRetired, StateSuperseded, StateWithheld, StateErased})
	}
	before := numberOf("insight", page.Before)
	if before == 0 && page.Before != "" {
		return nil, noLesson(page.Before)
	}
	err = s.read(ctx, &tenant, func(tx *db.Tx) error {
		lessons = findLessons(tx, tenant, filter+`number < $2 ORDER BY number DESC LIMIT $3`, cmp.Or(before, math.MaxInt32), page.limit())
		return nil
	})
	return lessons, err
}

func noLesson(id string) error { return input.Errorf("lesson %.40q: %w", id, ErrNotFound) }

// Lesson returns one lesson, with its evidence and its history.
func (s *Store) Lesson(ctx context.Context, tenant, id string) (l Lesson, err error) {
	number := numberOf("insight", id)
	err = s.read(ctx, &tenant, func(tx *db.Tx) error {
		found := findLessons(tx, tenant, `number = $2`, number)
		if len(found) == 0 {
			return noLesson(id)
		}
		l = found[0]
		var episode, turn, other int
		tx.Query(`SELECT episode, turn FROM evidence WHERE tenant = $1 AND lesson = $2 AND conversation > 0 AND retracted = 0
			ORDER BY conversation DESC LIMIT 100`, tenant, number).Each(func() {
			l.Evidence, l.Citations = append(l.Evidence, episodeID(episode)), append(l.Citations, Citation{episodeID(episode), turn})
		}, &episode, &turn)
		var happened int64
		var what string
		tx.Query(`SELECT happened, event, other FROM history WHERE tenant = $1 AND lesson = $2 ORDER BY seq`, tenant, number).Each(func() {
			e := Event{Time: time.UnixMilli(happened), What: what}
			if other != 0 {
				e.Lesson = lessonID(other)
			}
			l.History = append(l.History, e)
		}, &happened, &what, &other)
		return nil
	})
	return l, err
}

// Retire takes a lesson out of all new advice. Learning it again does not bring it back.
func (s *Store) Retire(ctx context.Context, tenant, id string) error {
	return s.decide(ctx, tenant, id, StateRetired, "retired by a person")
}

// Restore makes a retired or superseded lesson active. It is still measured, but from then on only a
// person retires it.
func (s *Store) Restore(ctx context.Context, tenant, id string) error {
	return s.decide(ctx, tenant, id, StateActive, "restored by a person")
}

func (s *Store) decide(ctx context.Context, tenant, id, state, event string) error {
	if err := checkTenant(&tenant); err != nil {
		return err
	}
	number := numberOf("insight", id)
	return s.db.Write(ctx, db.Writing{Tenant: tenant, Durable: true}, func(tx *db.Tx) error {
		ed := edit(tx, tenant)
		defer ed.save()
		switch current, _ := ed.state(number); current {
		case "":
			return noLesson(id)
		case StateErased:
			return input.Errorf("lesson %s: %w", id, ErrErased)
		case state:
		default:
			ed.set(number, `, restored = $4`, db.Flag(state == StateActive))
			ed.setState(number, state, event, 0)
		}
		return nil
	})
}

// Search returns up to k of a tenant's active lessons that match query, best first, without their
// evidence. It compares words and, with an embedder, meanings too.
func (s *Store) Search(ctx context.Context, tenant, query string, k int) (found []memory.Lesson, err error) {
	if err := checkTenant(&tenant); err != nil || k <= 0 {
		return nil, err
	}
	lessons, err := s.catalog(ctx, tenant)
	if err != nil {
		return nil, err
	}
	if s.opts.Embedder != nil {
		if err := mask([]*string{&query}, nil); err != nil {
			return nil, err
		}
	}
	q, cost := s.query(ctx, query, k)
	q.Typed = true
	for _, n := range lessons.search(q) {
		if l := lessons.lesson(n); l.active {
			found = append(found, l.lesson(n))
		}
	}
	if cost > 0 {
		if err := s.db.Write(ctx, db.Writing{}, func(tx *db.Tx) error { charge(tx, tenant, &cost, 0); return nil }); err != nil {
			return nil, fmt.Errorf("recording the cost of a search: %w", err)
		}
	}
	return found, nil
}
