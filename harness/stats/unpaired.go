package stats

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// splitFrom reports whether two arms of a CSV were given different tasks, as in a split of live traffic.
// Run folders are not compared so, because their tasks differ by choice and not by chance.
func (a *arm) splitFrom(baseline *arm) bool {
	theirs := baseline.planned()
	for id := range a.planned() {
		if theirs[id] {
			return false
		}
	}
	return !slices.ContainsFunc([]*arm{a, baseline}, func(a *arm) bool { return len(a.trials) > 0 || len(a.clusterRates()) < 2 })
}

// clusterRates returns the success rate of each of the arm's independent units.
func (a *arm) clusterRates() (rates []float64) {
	var values []float64
	var names []string
	for _, id := range a.ids() {
		values, names = append(values, rate(a.tasks[id])), append(names, a.cluster[id])
	}
	s := cluster(values, names)
	for i, sum := range s.sums {
		rates = append(rates, sum/s.sizes[i])
	}
	return rates
}

// unpaired compares two independent samples of rates. The interval is Newcombe's, from two Wilson
// intervals (Statistics in Medicine 17, 1998, method 10), and the test is the pooled z-test with a
// correction for continuity. Rates between 0 and 1 vary less than outcomes, so for them both are cautious.
func unpaired(arm, baseline []float64) Difference {
	z := distuv.UnitNormal.Quantile(1 - alpha/2)
	wilson := func(rates []float64) (n, p, below, above float64) {
		for _, r := range rates {
			n, p = n+1, p+r
		}
		p /= n
		centre, half := (p+z*z/(2*n))/(1+z*z/n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))/(1+z*z/n)
		return n, p, p - (centre - half), centre + half - p
	}
	n1, p1, below1, above1 := wilson(arm)
	n0, p0, below0, above0 := wilson(baseline)
	d := Difference{Mean: tidy(p1 - p0), P: 1, Clusters: len(arm) + len(baseline)}
	d.Lo, d.Hi = tidy(d.Mean-math.Hypot(below1, above0)), tidy(d.Mean+math.Hypot(above1, below0))
	pooled, inverse := (n1*p1+n0*p0)/(n1+n0), 1/n1+1/n0
	if gap := math.Abs(d.Mean) - inverse/2; gap > 0 {
		d.P = 2 * distuv.UnitNormal.CDF(-gap/math.Sqrt(pooled*(1-pooled)*inverse))
	}
	return d
}

func (r *Row) judgeUnpaired(d Difference, adjusted float64) {
	r.Undefined["detectable"] = "the arms share no task"
	r.Verdict = Indistinguishable
	claim := fmt.Sprintf("is not distinguishable from %s at this size: %+.1f points", r.Baseline, 100*d.Mean)
	if (d.Lo > 0 || d.Hi < 0) && adjusted < alpha {
		if r.Verdict = Better; d.Mean < 0 {
			r.Verdict = Worse
		}
		claim = fmt.Sprintf("is %s than %s, by %.1f points", r.Verdict, r.Baseline, 100*math.Abs(d.Mean))
	}
	r.Sentence = fmt.Sprintf("%s %s (95%% interval %+.1f to %+.1f). They share no task, so this holds only if tasks were split between them at random, "+
		"and if you did not stop because of the result.", r.Arm, claim, 100*d.Lo, 100*d.Hi)
}
