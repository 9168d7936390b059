package stats

import (
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Flips are WikiTrace's figures, over an arm's first three trials, with 95% bootstrap intervals.
//
// The baseline passes a task if most of its first three trials do. Gain is the arm's success rate on
// the tasks that the baseline fails, and Regression its failure rate on those that it passes. In the
// baseline's own row they are those of its later trials: the floor that chance alone gives.
type Flips struct {
	Score           *float64 `json:"score"`
	ScoreLo         *float64 `json:"score_lo"`
	ScoreHi         *float64 `json:"score_hi"`
	Gain            *float64 `json:"gain"`
	GainLo          *float64 `json:"gain_lo"`
	GainHi          *float64 `json:"gain_hi"`
	GainTasks       int      `json:"gain_tasks"`
	Regression      *float64 `json:"regression"`
	RegressionLo    *float64 `json:"regression_lo"`
	RegressionHi    *float64 `json:"regression_hi"`
	RegressionTasks int      `json:"regression_tasks"`
}

// The metrics that are bootstrapped.
const (
	score = iota
	gain
	regression
	metrics
)

// A quotient is a mean over the tasks that are eligible for it. Index 0 is the data's own, and the
// rest are bootstrap draws. Both are nil if no task is eligible.
type quotient struct{ sum, tasks []float64 }

// resampled is one arm's draws on one suite.
type resampled struct {
	of  [metrics]quotient
	why string // if Gain and Regression have no baseline to start from
}

// lastOfFirstThree returns the number of the third trial, or of the last if there are fewer.
func (a *arm) lastOfFirstThree() int {
	if len(a.numbers) == 0 {
		return 0
	}
	return slices.Sorted(maps.Keys(a.numbers))[min(3, len(a.numbers))-1]
}

// means returns the success rate and mean score of the episodes in trials from first to last.
func means(episodes []episode, first, last int) (success, score float64, ok bool) {
	var t tally
	for _, e := range episodes {
		if e.trial >= first && e.trial <= last {
			t, score = t.with(e.success), score+e.score
		}
	}
	return float64(t.passed) / float64(t.all), score / float64(t.all), t.all > 0
}

// columns returns, for each metric, the arm's value on each task and whether the task is eligible.
func (c *comparison) columns(a *arm, ids []string) (values, eligible [metrics][]float64) {
	for m := range metrics {
		values[m], eligible[m] = make([]float64, len(ids)), make([]float64, len(ids))
	}
	third, baselineThird := a.lastOfFirstThree(), 0
	if c.baseline != nil {
		baselineThird = c.baseline.lastOfFirstThree()
	}
	for i, id := range ids {
		p, s, ok := means(a.tasks[id], math.MinInt, third)
		if ok {
			values[score][i], eligible[score][i] = s, 1
		}
		if a == c.baseline {
			p, _, ok = means(a.tasks[id], third+1, math.MaxInt)
		}
		if !ok || c.baseline == nil {
			continue
		}
		switch b, _, known := means(c.baseline.tasks[id], math.MinInt, baselineThird); {
		case known && b < 0.5:
			values[gain][i], eligible[gain][i] = p, 1
		case known && b > 0.5:
			values[regression][i], eligible[regression][i] = 1-p, 1
		}
	}
	return values, eligible
}

// bootstrap resamples the suite's tasks. All arms and metrics share the draws, which depend only on
// the seed, the suite's name and its tasks.
func (c *comparison) bootstrap(seed uint64) []resampled {
	union := map[string][]episode{}
	for _, a := range c.arms {
		maps.Copy(union, a.tasks)
	}
	ids := slices.Sorted(maps.Keys(union))
	var columns, totals [][]float64
	total := func(column []float64) []float64 { // arms mostly share their columns of eligible tasks
		i := slices.IndexFunc(columns, func(other []float64) bool { return slices.Equal(column, other) })
		if i < 0 {
			i, columns, totals = len(columns), append(columns, column), append(totals, make([]float64, 1+draws))
		}
		return totals[i]
	}
	samples := make([]resampled, len(c.arms))
	for i, a := range c.arms {
		values, eligible := c.columns(a, ids)
		for m := range metrics {
			if slices.Contains(eligible[m], 1) {
				samples[i].of[m] = quotient{total(values[m]), total(eligible[m])}
			}
		}
		if samples[i].why = c.noBaseline; a == c.baseline && len(a.numbers) <= 3 {
			samples[i].why = "the floor needs more than 3 trials of the baseline"
		}
	}
	name := fnv.New64a()
	name.Write([]byte(c.arms[0].Env + "/" + c.arms[0].Suite))
	rng, n := rand.NewPCG(seed, name.Sum64()), uint64(len(ids))
	weights := slices.Repeat([]float64{1}, len(ids))
	for draw := 0; draw <= draws && len(columns) > 0; draw++ {
		for i, column := range columns {
			totals[i][draw] = floats.Dot(weights, column)
		}
		clear(weights)
		for left := len(ids); left > 0; left -= 2 { // each half of a random word picks one task
			word := rng.Uint64()
			if weights[(word>>32)*n>>32]++; left > 1 {
				weights[uint64(uint32(word))*n>>32]++
			}
		}
	}
	return samples
}

// values returns the mean of each draw, which is NaN where the draw has no eligible task.
func (q quotient) values() []float64 {
	if q.sum == nil {
		return nil
	}
	return floats.DivTo(make([]float64, len(q.sum)), q.sum, q.tasks)
}

func (q quotient) eligible() int {
	if q.tasks == nil {
		return 0
	}
	return int(q.tasks[0])
}

// estimate returns values[0], and the 95% percentile interval of the other values that are numbers.
// It reorders them.
func estimate(values []float64) (point, lo, hi *float64) {
	if values == nil {
		return nil, nil, nil
	}
	point = new(tidy(values[0]))
	if values = slices.DeleteFunc(values[1:], math.IsNaN); len(values) == 0 {
		return point, nil, nil
	}
	slices.Sort(values)
	percentile := func(p float64) float64 { // NumPy's linear rule, which gonum does not offer
		i, part := math.Modf(p * float64(len(values)-1))
		return tidy(values[int(i)]*(1-part) + values[min(int(i)+1, len(values)-1)]*part)
	}
	if l, h := percentile(alpha/2), percentile(1-alpha/2); l < h {
		return point, &l, &h
	}
	return point, nil, nil
}

func newFlips(values [metrics][]float64, gainTasks, regressionTasks int) Flips {
	f := Flips{GainTasks: gainTasks, RegressionTasks: regressionTasks}
	f.Score, f.ScoreLo, f.ScoreHi = estimate(values[score])
	f.Gain, f.GainLo, f.GainHi = estimate(values[gain])
	f.Regression, f.RegressionLo, f.RegressionHi = estimate(values[regression])
	return f
}

func (s resampled) flips() Flips {
	values := [metrics][]float64{s.of[score].values(), s.of[gain].values(), s.of[regression].values()}
	return newFlips(values, s.of[gain].eligible(), s.of[regression].eligible())
}

func (r *Row) setFlips(s resampled) {
	r.Flips = s.flips()
	explain := func(name string, point, lo *float64, none string) {
		switch {
		case point == nil && s.why != "" && name != "score":
			r.Undefined[name] = s.why
		case point == nil:
			r.Undefined[name] = none
		case lo == nil:
			r.Undefined[name+"_lo"] = "the eligible tasks vary too little for a bootstrap interval"
		}
	}
	explain("score", r.Score, r.ScoreLo, whyUngraded)
	explain("gain", r.Gain, r.GainLo, "the baseline fails none of the tasks that both finished")
	explain("regression", r.Regression, r.RegressionLo, "the baseline passes none of the tasks that both finished")
}
