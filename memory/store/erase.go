package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory/giveup"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// A Receipt says what an erasure did, and what it could not do.
type Receipt struct {
	Tenant        string `json:"tenant"`
	Conversations int    `json:"conversations"`
	// Queued counts those of the conversations that were still to be learnt.
	Queued int `json:"queued"`
	// Removed holds the ids of the lessons that rested only on the subject, or were no longer in use.
	Removed []string `json:"lessons_removed"`
	// Withheld holds the ids of those that rest on others too, and will be written again from them.
	Withheld   []string `json:"lessons_withheld"`
	OutOfReach []string `json:"out_of_reach"`
}

// Erase removes a subject's conversations, and the text of every lesson that drew on them. Neither work
// in flight nor a repeated import brings them back. The subject may begin new conversations, in the same
// arm: a keyed hash of their name remains, as do the comparison's anonymous totals.
//
// With SQLite it writes the whole file anew, so that nothing is left in it, and other writers wait
// meanwhile. Repeating it is harmless, and completes an erasure that was interrupted.
func (s *Store) Erase(ctx context.Context, tenant, subject string) (Receipt, error) {
	if err := errors.Join(checkTenant(&tenant), checkName("subject", subject)); err != nil {
		return Receipt{}, err
	} else if subject == "" {
		return Receipt{}, input.Errorf("name the subject to erase")
	}
	receipt := Receipt{Tenant: tenant, Removed: []string{}, Withheld: []string{}}
	var erasures, scrubbed int64
	err := s.db.Write(ctx, db.Writing{Tenant: tenant, Durable: true}, func(tx *db.Tx) error {
		tx.Exec(`INSERT INTO subjects (hash, erased) VALUES ($1, $2) ON CONFLICT (hash) DO UPDATE SET erased = $2`, s.hash("subject", tenant, subject), now())
		if s.erase(tx, subject, &receipt); receipt.Conversations > 0 {
			tx.Exec(`UPDATE store SET erasures = erasures + 1`)
		}
		tx.Query(`SELECT erasures, scrubbed FROM store`).Scan(&erasures, &scrubbed)
		receipt.OutOfReach = s.outOfReach(tx, tenant)
		return nil
	})
	if err != nil {
		return Receipt{}, err
	}
	s.wakeWorker()
	if scrubbed == erasures {
		return receipt, nil
	}
	if err := s.db.Scrub(ctx); err != nil {
		return receipt, fmt.Errorf("the subject is deleted, but traces may remain in the store's files until you erase them again: %w", err)
	}
	return receipt, s.db.Write(ctx, db.Writing{}, func(tx *db.Tx) error {
		tx.Exec(`UPDATE store SET scrubbed = $1 WHERE scrubbed < $1`, erasures)
		return nil
	})
}

// Erasures counts the erasures in all tenants. A copy of a conversation's advice is good until it rises.
func (s *Store) Erasures(ctx context.Context) (count int64, err error) {
	err = s.db.Read(ctx, func(tx *db.Tx) error { tx.Query(`SELECT erasures FROM store`).Scan(&count); return nil })
	return count, err
}

func (s *Store) erase(tx *db.Tx, subject string, receipt *Receipt) {
	const theirs = ` IN (SELECT seq FROM conversations WHERE tenant = $1 AND subject = $2)`
	tenant := receipt.Tenant
	lessons := db.Column[int](tx.Query(`SELECT DISTINCT lesson FROM evidence WHERE conversation`+theirs+` ORDER BY lesson`, tenant, subject))
	tx.Exec(`DELETE FROM evidence WHERE conversation`+theirs, tenant, subject)
	tx.Exec(`DELETE FROM messages WHERE conversation`+theirs, tenant, subject)
	tx.Exec(`DELETE FROM replies WHERE job IN (SELECT id FROM jobs WHERE tenant = $1 AND conversation`+theirs+`)`, tenant, subject)
	receipt.Queued = int(tx.Exec(`DELETE FROM jobs WHERE tenant = $1 AND conversation`+theirs, tenant, subject))
	for _, id := range db.Column[string](tx.Query(`DELETE FROM conversations WHERE tenant = $1 AND subject = $2 RETURNING id`, tenant, subject)) {
		tx.Exec(`INSERT INTO erased (hash) VALUES ($1)`, s.hash("erased", id))
		receipt.Conversations++
	}
	tx.Exec(`UPDATE tenants SET problem = '' WHERE name = $1`, tenant) // a provider's error may quote a request
	if len(lessons) == 0 {
		return
	}
	ed := edit(tx, tenant)
	defer ed.save()
	ed.erasures++
	tx.Exec(`DELETE FROM replies WHERE shared = 1 AND job IN (SELECT id FROM jobs WHERE tenant = $1)`, tenant)
	for _, lesson := range lessons {
		tx.Exec(`DELETE FROM vectors WHERE tenant = $1 AND lesson = $2`, tenant, lesson)
		ed.set(lesson, `, wording = '', fingerprint = '', withheld = 1`)
		if state, _ := ed.state(lesson); ed.recount(lesson) == 0 || state == StateSuperseded {
			ed.remove(lesson)
			receipt.Removed = append(receipt.Removed, lessonID(lesson))
			continue
		}
		ed.note(lesson, "withheld after an erasure", 0)
		tx.Exec(`INSERT INTO jobs (tenant, conversation, lesson, due) VALUES ($1, 0, $2, 0) ON CONFLICT DO NOTHING`, tenant, lesson)
		receipt.Withheld = append(receipt.Withheld, lessonID(lesson))
	}
}

// remove leaves only the number and the history of a lesson whose text is already gone.
func (ed *editor) remove(lesson int) {
	ed.Exec(`DELETE FROM evidence WHERE tenant = $1 AND lesson = $2`, ed.tenant, lesson)
	ed.set(lesson, `, withheld = 0, evidence = 0`)
	ed.setState(lesson, StateErased, "erased", 0)
}

func (s *Store) outOfReach(tx *db.Tx, tenant string) (places []string) {
	var made int64
	var dir string
	tx.Query(`SELECT made, dir FROM snapshots WHERE tenant = $1 ORDER BY made`, tenant).Each(func() {
		places = append(places, fmt.Sprintf("the snapshot %s, made on %s", dir, time.UnixMilli(made).UTC().Format(time.DateOnly)))
	}, &made, &dir)
	if s.db.Postgres() {
		places = append(places, "PostgreSQL's dead rows, write-ahead log and replicas, until the server reuses them")
	}
	return append(places, "backups, exports, and the logs that were imported", "what model providers have kept",
		"mentions of this person in conversations that have another subject, or none")
}

// rewrite gives a withheld lesson new text, from the wordings of the conversations that remain.
func (j *job) rewrite(ctx context.Context) error {
	var wordings []wording
	err := j.db.View(ctx, func(tx *db.Tx) error {
		j.erasures = countersOf(tx, j.tenant).erasures
		var w wording
		tx.Query(`SELECT wording FROM evidence WHERE tenant = $1 AND lesson = $2 AND retracted = 0 GROUP BY wording ORDER BY max(conversation) DESC LIMIT 6`,
			j.tenant, j.lesson).Each(func() {
			if w.Text != "" {
				wordings = append(wordings, w)
			}
		}, db.JSON(&w))
		return nil
	})
	if err != nil {
		return err
	}
	if len(wordings) > 1 {
		if w, err := j.word(ctx, "combine", wordings, nil); err == nil {
			wordings[0] = w
		} else if !giveup.Permanent(err) {
			return err
		}
	}
	return j.commit(ctx, func(ed *editor) error {
		switch _, withheld := ed.state(j.lesson); {
		case !withheld:
		case len(wordings) > 0:
			ed.set(j.lesson, `, withheld = 0, wording = $4, fingerprint = $5`, db.JSON(&wordings[0]), wordings[0].fingerprint(j.tenant))
			ed.note(j.lesson, "written again", 0)
		default:
			// It was seeded, and none of its episodes has a wording of its own, so a few are compiled anew.
			for _, r := range findRows(ed.Tx, `WHERE seq IN (SELECT conversation FROM evidence WHERE tenant = $1 AND lesson = $2) ORDER BY seq DESC LIMIT 3`, j.tenant, j.lesson) {
				j.enqueue(ed.Tx, r)
			}
			ed.remove(j.lesson)
		}
		return nil
	})
}
