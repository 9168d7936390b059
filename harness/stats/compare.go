package stats

import (
	"fmt"
	"math"
)

// compare fills in each row's difference from the baseline, and its verdict.
func (c *comparison) compare(rows []Row, seed uint64) {
	var tested []int
	var p []float64
	differences := make([]Difference, len(rows))
	for i, a := range c.arms {
		r := &rows[i]
		if c.baseline == nil {
			r.noVerdict("diff", c.noBaseline)
			continue
		}
		if r.Baseline = c.baseline.Arm; a == c.baseline {
			r.Undefined["diff"], r.Sentence = "this arm is the baseline", r.Arm+" is the baseline."
			continue
		}
		ids, pairs := a.pairs(c.baseline)
		if r.Pairs = len(pairs); r.Pairs == 0 {
			r.noVerdict("diff", "it and "+r.Baseline+" have finished no task in common")
			continue
		}
		a.payback(r, c.baseline, ids, pairs)
		d, err := Paired(pairs, seed)
		if r.Diff = &d.Mean; err != nil {
			r.noVerdict("diff_lo", err.Error())
			continue
		}
		r.DiffLo, r.DiffHi, r.P = &d.Lo, &d.Hi, &d.P
		differences[i], tested, p = d, append(tested, i), append(p, d.P)
	}
	for j, adjusted := range Holm(p) {
		rows[tested[j]].judge(differences[tested[j]], adjusted, len(p))
	}
}

// pairs returns the tasks that both arms finished.
func (a *arm) pairs(baseline *arm) (ids []string, pairs []Pair) {
	for _, id := range a.ids() {
		theirs := baseline.tasks[id]
		if theirs == nil {
			continue
		}
		cluster := a.cluster[id]
		if cluster == "" {
			cluster = baseline.cluster[id]
		}
		ids, pairs = append(ids, id), append(pairs, Pair{rate(a.tasks[id]), rate(theirs), cluster})
	}
	return ids, pairs
}

func (r *Row) noVerdict(figure, why string) {
	r.Undefined[figure], r.Sentence = why, fmt.Sprintf("%s has no verdict: %s.", r.Arm, why)
}

// judge calls an arm better or worse only if both the interval and the corrected test say so.
func (r *Row) judge(d Difference, adjusted float64, comparisons int) {
	r.PHolm = &adjusted
	if least := d.detectable(comparisons); least <= 1 {
		r.Detectable = &least
	} else {
		r.Undefined["detectable"] = "no difference could be detected with so few tasks"
	}
	interval := fmt.Sprintf("95%% interval %+.1f to %+.1f", 100*d.Lo, 100*d.Hi)
	clear := d.Lo > 0 || d.Hi < 0
	if clear && adjusted < alpha {
		if r.Verdict = Better; d.Mean < 0 {
			r.Verdict = Worse
		}
		r.Sentence = fmt.Sprintf("%s is %s than %s, by %.1f points on %d tasks (%s).", r.Arm, r.Verdict, r.Baseline, 100*math.Abs(d.Mean), r.Pairs, interval)
		return
	}
	var why string
	switch {
	case clear && d.P < alpha:
		why = fmt.Sprintf("with %d arms compared, that could be chance (corrected p = %.3f)", comparisons, adjusted)
	case clear:
		why = fmt.Sprintf("too few tasks differ to rule out chance (p = %.3f)", d.P)
	case r.Detectable == nil:
		why = r.Undefined["detectable"]
	default:
		why = fmt.Sprintf("a run like this detects about %.0f points or more", math.Ceil(100**r.Detectable))
	}
	r.Verdict = Indistinguishable
	r.Sentence = fmt.Sprintf("%s is not distinguishable from %s at this size: %+.1f points on %d tasks (%s); %s.", r.Arm, r.Baseline, 100*d.Mean, r.Pairs, interval, why)
}

// costOn returns the mean cost of an episode over these tasks, or nil if any is unknown.
func (a *arm) costOn(ids []string) *float64 {
	sum := 0.0
	for _, id := range ids {
		m := a.measure[id]
		if m == nil || m.unpriced {
			return nil
		}
		sum += m.cost / float64(len(a.tasks[id]))
	}
	return ratio(sum, float64(len(ids)))
}

func (a *arm) payback(r *Row, baseline *arm, ids []string, pairs []Pair) {
	ours, theirs := a.costOn(ids), baseline.costOn(ids)
	if ours == nil || theirs == nil {
		r.Undefined["cost_ratio"] = "the cost of one of the two arms is unknown"
		return
	}
	if r.CostRatio = ratio(*ours, *theirs); r.CostRatio == nil {
		r.Undefined["cost_ratio"] = "the baseline cost nothing"
		return
	} else if r.BuildCost == nil {
		return
	}
	after := func(figure string, saving float64, never string) *float64 {
		if tidy(saving) <= 0 {
			r.Undefined[figure] = "never: " + never
			return nil
		}
		return ratio(math.Ceil(*r.BuildCost/saving-1e-9)+0, 1)
	}
	r.Payback = after("payback_tasks", *theirs-*ours, "a task costs no less than the baseline's")
	solved, solvedByBaseline := 0.0, 0.0
	for _, p := range pairs {
		solved, solvedByBaseline = solved+p.Arm, solvedByBaseline+p.Baseline
	}
	if solvedByBaseline == 0 {
		r.Undefined["payback_tasks_per_success"] = "the baseline solved no task"
		return
	}
	r.PaybackPerSuccess = after("payback_tasks_per_success", *theirs*solved/solvedByBaseline-*ours, "a success costs no less than the baseline's")
}
