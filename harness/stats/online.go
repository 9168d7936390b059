package stats

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"
)

// onlineSuffix follows the suite's name in the Key of online rows. Whatever groups rows by suite, here or in
// an exported CSV, therefore keeps them apart from frozen ones.
const onlineSuffix = " (online)"

func (k Key) online() bool { return strings.HasSuffix(k.Suite, onlineSuffix) }

var errOneOrder = errors.New("tasks in one order are not independent, so an online interval needs at least 2 orders; add --trials 5")

// pairedOnline compares two arms that went through the same orders. byOrder holds each order's mean
// difference. What a learner happens to find early changes all its later tasks, which only the spread between
// orders shows. The sample of tasks is the same in every order, so only the spread between tasks shows its
// part. The margins of the two intervals are added in quadrature (Banerjee, 1961), which errs on the wide side.
func pairedOnline(pairs []Pair, byOrder []float64, seed uint64) (Difference, error) {
	d, err := Paired(pairs, seed)
	if err != nil {
		return d, err
	} else if len(byOrder) < 2 {
		return d, errOneOrder
	}
	// P is at least the level at which the interval reaches zero.
	low, high := 1e-9, 1.0
	for range 30 {
		level := math.Sqrt(low * high)
		if lo, hi := d.overOrders(byOrder, level); lo <= 0 && hi >= 0 {
			low = level
		} else {
			high = level
		}
	}
	d.P = max(d.P, high)
	d.Lo, d.Hi = d.overOrders(byOrder, alpha)
	return d, nil
}

// overOrders widens an interval over tasks by the spread of at least two orders, at this level of error.
func (d Difference) overOrders(byOrder []float64, level float64) (lo, hi float64) {
	_, se := meanAndError(byOrder, nil)
	orders, scale := student(1-level/2, len(byOrder))**se, student(1-level/2, d.Clusters)/student(1-alpha/2, d.Clusters)
	return max(d.Mean-math.Hypot(orders, scale*(d.Mean-d.Lo)), -1), min(d.Mean+math.Hypot(orders, scale*(d.Hi-d.Mean)), 1)
}

// byOrder returns each trial's mean difference from the baseline, over the tasks that both finished in it.
func (a *arm) byOrder(baseline *arm) (means []float64) {
	ours, theirs := map[int]tally{}, map[int]tally{}
	for id, episodes := range a.tasks {
		for _, e := range episodes {
			if i := slices.IndexFunc(baseline.tasks[id], func(b episode) bool { return b.trial == e.trial }); i >= 0 {
				ours[e.trial], theirs[e.trial] = ours[e.trial].with(e.success), theirs[e.trial].with(baseline.tasks[id][i].success)
			}
		}
	}
	for _, trial := range slices.Sorted(maps.Keys(ours)) {
		means = append(means, float64(ours[trial].passed-theirs[trial].passed)/float64(ours[trial].all))
	}
	return means
}

// withoutTaskIntervals removes from an online row whatever takes its tasks to be independent.
func (r *Row) withoutTaskIntervals() {
	r.TaskSE, r.EffortChanges, r.EffortSentence, r.Payback, r.PaybackPerSuccess = nil, nil, "", nil, nil
	for k := range r.PassKSE {
		r.PassKSE[k] = nil
	}
	r.Flips = r.withoutIntervals()
	r.Undefined["task_se"] = "tasks in one order are not independent"
}

func (f Flips) withoutIntervals() Flips {
	return Flips{Score: f.Score, Gain: f.Gain, GainTasks: f.GainTasks, Regression: f.Regression, RegressionTasks: f.RegressionTasks}
}

// A CurvePoint is an online arm's success over a stretch of positions.
type CurvePoint struct {
	// First and Last are positions, from 0.
	First int     `json:"first"`
	Last  int     `json:"last"`
	MSR   float64 `json:"msr"`
	// Lo and Hi bound a 95% interval. They are nil unless two orders have reached the stretch.
	Lo *float64 `json:"lo"`
	Hi *float64 `json:"hi"`
}

// curve splits the positions into at most ten stretches. An interval covers both Student's over the orders
// and Wilson's over the episodes, since a few orders often agree by chance.
func (a *arm) curve() (points []CurvePoint) {
	positions := 0
	for _, t := range a.trials {
		positions = max(positions, len(t.Tasks))
	}
	width, stretches := max((positions+9)/10, 1), map[int]map[int]tally{}
	for _, episodes := range a.tasks {
		for _, e := range episodes {
			if e.position == nil {
				continue
			}
			at := *e.position / width
			if stretches[at] == nil {
				stretches[at] = map[int]tally{}
			}
			stretches[at][e.trial] = stretches[at][e.trial].with(e.success)
		}
	}
	for _, at := range slices.Sorted(maps.Keys(stretches)) {
		mean, se := meanRate(stretches[at])
		p := CurvePoint{First: at * width, Last: min((at+1)*width, positions) - 1, MSR: *mean}
		if se != nil {
			n := 0.0
			for _, t := range stretches[at] {
				n += float64(t.all)
			}
			z := distuv.UnitNormal.Quantile(1 - alpha/2)
			centre, wilson := (p.MSR+z*z/(2*n))/(1+z*z/n), z*math.Sqrt(p.MSR*(1-p.MSR)/n+z*z/(4*n*n))/(1+z*z/n)
			half := student(1-alpha/2, len(stretches[at])) * *se
			p.Lo, p.Hi = new(max(min(p.MSR-half, centre-wilson), 0)), new(min(max(p.MSR+half, centre+wilson), 1))
		}
		points = append(points, p)
	}
	return points
}

// successInterval returns a 95% interval on an arm's success over tasks, or nils if it has none. Online, it
// allows for the spread between orders too.
func (a *arm) successInterval() (lo, hi *float64) {
	var pairs []Pair
	for _, id := range a.ids() {
		pairs = append(pairs, Pair{Arm: rate(a.tasks[id]), Cluster: a.cluster[id]})
	}
	d, _, err := interval(pairs)
	byTrial, _ := a.tallies()
	_, se := meanRate(byTrial)
	if err != nil || a.online() && se == nil {
		return nil, nil
	}
	overOrders := 0.0
	if a.online() {
		overOrders = student(1-alpha/2, len(byTrial)) * *se
	}
	return new(max(d.Mean-math.Hypot(d.Mean-d.Lo, overOrders), 0)), new(min(d.Mean+math.Hypot(d.Hi-d.Mean, overOrders), 1))
}
