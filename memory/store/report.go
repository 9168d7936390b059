package store

import (
	"context"
	"time"

	"github.com/agentrt-go/agentrt/internal/sequential"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

// A Report says whether a tenant's memory helps, and at what cost. It may be read as often as you like.
type Report struct {
	Tenant string              `json:"tenant"`
	Arms   map[string]ArmCount `json:"arms"`
	// Effect is from reported outcomes, and Judged from a model's. Each counts a subject's first outcome.
	Effect
	Judged Effect `json:"judged"`

	Lessons  int `json:"lessons"` // the active ones
	Retired  int `json:"retired"`
	Withheld int `json:"withheld"`
	// Added counts the conversations that were recorded elsewhere, and are in neither arm.
	Added int `json:"added"`
	// Queued counts the work that is ready for a learner, and Waiting the conversations that may still
	// get more messages or an outcome.
	Queued  int `json:"queued"`
	Waiting int `json:"waiting"`
	// Problem says why learning last stopped, until it goes on.
	Problem string `json:"problem,omitempty"`
	// Cost is what learning and embedding have cost in US dollars, or nil if a call's cost was unknown.
	Cost  *float64 `json:"learning_cost_usd"`
	Calls int      `json:"learning_calls"`
}

// An ArmCount counts all of an arm's conversations.
type ArmCount struct {
	Conversations int `json:"conversations"`
	Outcomes      int `json:"outcomes"` // reported ones
	Successes     int `json:"successes"`
	// Missing counts those with no reported outcome. If the arms differ much in it, distrust the verdict.
	Missing         int `json:"missing"`
	Judged          int `json:"judged"`
	JudgedSuccesses int `json:"judged_successes"`
	Degraded        int `json:"degraded"`
	// AdviceTokens estimates the input tokens that advice added, over all requests.
	AdviceTokens int `json:"advice_tokens"`
}

// An Effect is how much the memory, or one lesson, changes the rate of success.
type Effect struct {
	With    Tally `json:"with"`
	Without Tally `json:"without"`
	// Diff is the difference of the two rates. Lo and Hi bound the mean effect so far: with a chance of
	// 95% they hold at every look. All are nil until each side has an outcome.
	Diff *float64 `json:"diff"`
	Lo   *float64 `json:"diff_lo"`
	Hi   *float64 `json:"diff_hi"`
	// Verdict is "better", "worse" or, while the interval holds zero, "not distinguishable".
	Verdict string `json:"verdict"`
}

// A Tally counts the outcomes that an Effect rests on.
type Tally struct {
	Outcomes  int `json:"outcomes"`
	Successes int `json:"successes"`
}

func effectOf(c *sequential.Comparison) Effect {
	e := Effect{
		With: Tally{c.Treated.Outcomes, c.Treated.Successes}, Without: Tally{c.Control.Outcomes, c.Control.Successes},
		Verdict: [...]string{"worse", "not distinguishable", "better"}[c.Sign()+1],
	}
	if diff, lo, hi, ok := c.Interval(); ok {
		e.Diff, e.Lo, e.Hi = &diff, &lo, &hi
	}
	return e
}

// Report returns a tenant's report as it stands.
func (s *Store) Report(ctx context.Context, tenant string) (Report, error) {
	if err := checkTenant(&tenant); err != nil {
		return Report{}, err
	}
	r := Report{Tenant: tenant, Arms: map[string]ArmCount{ArmMemory: {}, ArmNoMemory: {}}}
	err := s.db.View(ctx, func(tx *db.Tx) error {
		r.Effect, r.Judged = effectOf(comparisonOf(tx, tenant, wholeMemory, false)), effectOf(comparisonOf(tx, tenant, wholeMemory, true))
		r.countArms(tx)
		var state string
		var withheld bool
		var n int
		tx.Query(`SELECT state, withheld, count(*) FROM lessons WHERE tenant = $1 GROUP BY state, withheld`, tenant).Each(func() {
			switch shownState(state, withheld) {
			case StateActive:
				r.Lessons += n
			case StateRetired:
				r.Retired += n
			case StateWithheld:
				r.Withheld += n
			}
		}, &state, &withheld, &n)
		tx.Query(`SELECT count(CASE WHEN due <= $2 THEN 1 END), count(CASE WHEN due > $2 THEN 1 END) FROM jobs WHERE tenant = $1`, tenant, now()).Scan(&r.Queued, &r.Waiting)
		var cost float64
		var unpriced int
		if tx.Query(`SELECT cost, calls, unpriced, problem FROM tenants WHERE name = $1`, tenant).Scan(&cost, &r.Calls, &unpriced, &r.Problem); unpriced == 0 {
			r.Cost = &cost
		}
		return nil
	})
	return r, err
}

func (r *Report) countArms(tx *db.Tx) {
	var arm string
	var reported, judged outcome
	var degraded, n, tokens int
	tx.Query(`SELECT arm, reported, judged, degraded, count(*), CAST(sum(advice_tokens * requests) AS BIGINT) FROM conversations
		WHERE tenant = $1 GROUP BY arm, reported, judged, degraded`, r.Tenant).Each(func() {
		if arm == "" {
			r.Added += n
			return
		}
		a := r.Arms[arm]
		a.Conversations, a.Degraded, a.AdviceTokens = a.Conversations+n, a.Degraded+n*degraded, a.AdviceTokens+tokens
		if reported == unknown {
			a.Missing += n
		} else {
			a.Outcomes, a.Successes = a.Outcomes+n, a.Successes+n*int(reported)
		}
		if judged != unknown {
			a.Judged, a.JudgedSuccesses = a.Judged+n, a.JudgedSuccesses+n*int(judged)
		}
		r.Arms[arm] = a
	}, &arm, &reported, &judged, &degraded, &n, &tokens)
}

// A Look is a Report's Effect as it was at some time.
type Look struct {
	Time time.Time `json:"time"`
	Effect
}

// Looks returns how the effect has developed, oldest first, from reported outcomes or from judged ones.
// There is a look for each of the first outcomes, and a few hundred for a million.
func (s *Store) Looks(ctx context.Context, tenant string, judged bool) (looks []Look, err error) {
	err = s.read(ctx, &tenant, func(tx *db.Tx) error {
		var look Look
		tx.Query(`SELECT look FROM looks WHERE tenant = $1 AND judged = $2 ORDER BY outcomes`, tenant, db.Flag(judged)).
			Each(func() { looks = append(looks, look) }, db.JSON(&look))
		return nil
	})
	return looks, err
}

// Tenants returns the names of the store's tenants, sorted.
func (s *Store) Tenants(ctx context.Context) (names []string, err error) {
	err = s.db.Read(ctx, func(tx *db.Tx) error {
		names = db.Column[string](tx.Query(`SELECT name FROM tenants ORDER BY name`))
		return nil
	})
	return names, err
}
