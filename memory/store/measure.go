package store

import (
	"slices"
	"strconv"
	"time"

	"github.com/agentrt-go/agentrt/internal/sequential"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// wholeMemory stands in place of a lesson's number for the comparison of the two arms.
const wholeMemory = 0

// measure adds an outcome to the comparisons. Only a subject's first outcome counts for the arms, since
// the arm was drawn once for them. Lessons are left out afresh for each conversation, so each counts.
// What is kept names no conversation or subject, and an erasure does not change it.
func (s *Store) measure(ed *editor, r *row, judged, success bool) {
	if r.share == 0 {
		return
	}
	first := func(what, unit string) bool {
		return ed.Exec(`INSERT INTO counted (hash) VALUES ($1) ON CONFLICT DO NOTHING`, s.hash(what, strconv.FormatBool(judged), unit)) == 1
	}
	add := func(lesson int, treated bool, share float64) *sequential.Comparison {
		c := comparisonOf(ed.Tx, ed.tenant, lesson, judged)
		c.Add(treated, share, success)
		ed.Exec(`INSERT INTO comparisons (tenant, lesson, judged, state) VALUES ($1, $2, $3, $4)
			ON CONFLICT (tenant, lesson, judged) DO UPDATE SET state = $4`, ed.tenant, lesson, db.Flag(judged), db.JSON(c))
		return c
	}
	if first("arms", s.unit(r)) {
		c := add(wholeMemory, r.arm == ArmMemory, r.share)
		// A look is kept each time that the outcomes have grown by about a fiftieth.
		if n := c.Treated.Outcomes + c.Control.Outcomes; n%(n/50+1) == 0 {
			ed.Exec(`INSERT INTO looks (tenant, judged, outcomes, look) VALUES ($1, $2, $3, $4)`, ed.tenant, db.Flag(judged), n, db.JSON(&Look{time.Now().UTC(), effectOf(c)}))
		}
	}
	chosen := slices.Concat(r.advice.Shown, r.advice.LeftOut)
	if len(chosen) == 0 || !first("lessons", r.root) {
		return
	}
	for i, lesson := range chosen {
		// A judge may favour what the lessons say, so only reported outcomes retire one.
		if c := add(lesson, i < len(r.advice.Shown), leaveOut); judged || !c.Harmful(lesson, ed.harmful) {
			continue
		}
		if ed.Query(`SELECT 1 FROM lessons WHERE tenant = $1 AND number = $2 AND state = 'active' AND restored = 0`, ed.tenant, lesson).Scan(new(int)) {
			ed.harmful++
			ed.setState(lesson, StateRetired, "retired, because it was shown to do harm", 0)
		}
	}
}

func comparisonOf(tx *db.Tx, tenant string, lesson int, judged bool) *sequential.Comparison {
	var c sequential.Comparison
	tx.Query(`SELECT state FROM comparisons WHERE tenant = $1 AND lesson = $2 AND judged = $3`, tenant, lesson, db.Flag(judged)).Scan(db.JSON(&c))
	return &c
}
