package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// An Aggregate is one arm of one model over several suites.
type Aggregate struct {
	Env   string `json:"env,omitempty"` // empty for an average over every suite
	Model string `json:"model"`
	Arm   string `json:"arm"`
	// Online says that its suites were run online. No aggregate has suites of both kinds.
	Online bool `json:"online,omitempty"`
	// Suites lists them as ENV/SUITE.
	Suites []string `json:"suites"`
	// Baseline says that this arm is the baseline of all of them, so Gain and Regression are the floor.
	Baseline bool `json:"is_baseline"`
	Flips
	// These are means over the suites, and are nil unless every suite has the figure.
	MSR       *float64 `json:"msr"`
	Diff      *float64 `json:"diff"`
	DiffLo    *float64 `json:"diff_lo"`
	DiffHi    *float64 `json:"diff_hi"`
	CostRatio *float64 `json:"cost_ratio"`
	Descent   *float64 `json:"descent"`
	// AgentCostRatio is CostRatio for the agent and its advisor alone.
	AgentCostRatio *float64 `json:"agent_cost_ratio"`
}

// A pool collects the rows that make up one Aggregate.
type pool struct {
	key     Key
	rows    []Row
	samples []resampled
}

type pools struct {
	order []*pool
	byKey map[Key]*pool
}

func newPools() *pools { return &pools{byKey: map[Key]*pool{}} }

func (ps *pools) add(r Row, s resampled) {
	for _, key := range slices.Compact([]Key{{Env: r.Env, Model: r.Model, Arm: r.Arm}, {Model: r.Model, Arm: r.Arm}}) {
		if r.Online {
			key.Suite = onlineSuffix
		}
		p := ps.byKey[key]
		if p == nil {
			p = &pool{key: key}
			ps.byKey[key], ps.order = p, append(ps.order, p)
		}
		p.rows, p.samples = append(p.rows, r), append(p.samples, s)
	}
}

func (ps *pools) aggregates() (benchmarks, averages []Aggregate) {
	benchmarks, averages = []Aggregate{}, []Aggregate{}
	for _, p := range ps.order {
		a := p.means()
		switch {
		case len(p.rows) == 1:
			a.Flips = p.rows[0].Flips
		case a.Env == "":
			a.Flips = p.averaged()
		default:
			a.Flips = p.pooled()
		}
		if a.Online {
			a.Flips = a.withoutIntervals()
		}
		if a.Env == "" {
			averages = append(averages, a)
		} else {
			benchmarks = append(benchmarks, a)
		}
	}
	return benchmarks, averages
}

// meanOf returns the mean of a figure over rows, or nil if any lacks it.
func meanOf(rows []Row, figure func(Row) *float64) *float64 {
	sum := 0.0
	for _, r := range rows {
		x := figure(r)
		if x == nil {
			return nil
		}
		sum += *x
	}
	return ratio(sum, float64(len(rows)))
}

func (p *pool) means() Aggregate {
	a := Aggregate{
		Env: p.key.Env, Model: p.key.Model, Arm: p.key.Arm, Baseline: true, Online: p.key.online(),
		MSR:       meanOf(p.rows, func(r Row) *float64 { return r.MSR }),
		Diff:      meanOf(p.rows, func(r Row) *float64 { return r.Diff }),
		CostRatio: meanOf(p.rows, func(r Row) *float64 { return r.CostRatio }),
		Descent:   meanOf(p.rows, func(r Row) *float64 { return r.Descent }),
	}
	a.AgentCostRatio = meanOf(p.rows, func(r Row) *float64 { return r.AgentCostRatio })
	below, above := 0.0, 0.0 // the suites are independent, so their margins add in quadrature
	for _, r := range p.rows {
		a.Suites, a.Baseline = append(a.Suites, r.suiteName()), a.Baseline && r.Baseline == r.Arm
		if r.DiffLo == nil {
			below = math.NaN()
		} else {
			below, above = math.Hypot(below, *r.Diff-*r.DiffLo), math.Hypot(above, *r.DiffHi-*r.Diff)
		}
	}
	if n := float64(len(p.rows)); !math.IsNaN(below) {
		a.DiffLo, a.DiffHi = new(*a.Diff-below/n), new(*a.Diff+above/n)
	}
	return a
}

func (k Key) suiteName() string { return k.Env + "/" + k.Suite }

// pooled treats the suites' tasks as one set.
func (p *pool) pooled() Flips {
	var all resampled
	for _, s := range p.samples {
		for m, q := range s.of {
			if all.of[m].sum == nil {
				all.of[m] = quotient{slices.Clone(q.sum), slices.Clone(q.tasks)}
			} else if q.sum != nil {
				floats.Add(all.of[m].sum, q.sum)
				floats.Add(all.of[m].tasks, q.tasks)
			}
		}
	}
	return all.flips()
}

// averaged weighs the suites equally. A metric that one suite lacks has no average.
func (p *pool) averaged() Flips {
	var values [metrics][]float64
	var eligible [metrics]int
	for m := range metrics {
		values[m] = make([]float64, 1+draws)
		for _, s := range p.samples {
			if eligible[m] += s.of[m].eligible(); s.of[m].sum == nil {
				values[m] = nil
			} else if values[m] != nil {
				floats.AddScaled(values[m], 1/float64(len(p.samples)), s.of[m].values())
			}
		}
	}
	return newFlips(values, eligible[gain], eligible[regression])
}
