package stats

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/agentrt-go/agentrt/harness/results"
)

// keepSharedTasks replaces the arms with copies that cover the same tasks, so that their figures can be
// compared. An arm drops the tasks that the baseline planned and has no grade for. The baseline drops the
// tasks that some arm planned and no arm has a grade for. An arm that has no finished task in common with
// the baseline is ignored here, so that an arm that has barely begun, or that always ends in error, cannot
// empty the comparison.
func (c *comparison) keepSharedTasks() {
	if c.baseline == nil {
		return
	}
	without := func(a *arm, planned, graded map[string]bool) *arm {
		kept := *a
		kept.tasks, kept.numbers = maps.Clone(a.tasks), map[int]bool{}
		maps.DeleteFunc(kept.tasks, func(id string, _ []episode) bool { return planned[id] && !graded[id] })
		for _, episodes := range kept.tasks {
			for _, e := range episodes {
				kept.numbers[e.trial] = true
			}
		}
		return &kept
	}
	arms, planned, graded := slices.Clone(c.arms), map[string]bool{}, map[string]bool{}
	baselinePlanned, baselineGraded := c.baseline.planned(), c.baseline.graded()
	for i, a := range c.arms[1:] {
		if kept := without(a, baselinePlanned, baselineGraded); slices.ContainsFunc(a.ids(), func(id string) bool { return baselineGraded[id] }) {
			arms[1+i] = kept
			maps.Copy(planned, a.planned())
			maps.Copy(graded, a.graded())
		}
	}
	arms[0] = without(c.baseline, planned, graded)
	c.arms, c.baseline = arms, arms[0]
}

// compare fills in each row's difference from the baseline, and its verdict.
func (c *comparison) compare(rows []Row, seed uint64) {
	var tested []int
	var p []float64
	var matches []match
	differences := make([]Difference, len(rows))
	for i, a := range c.arms {
		r := &rows[i]
		a.twins(r, c.baseline)
		if c.baseline == nil {
			r.noVerdict("diff", c.noBaseline)
			continue
		}
		if r.Baseline = c.baseline.Arm; a == c.baseline {
			r.Undefined["diff"], r.Sentence = "this arm is the baseline", r.Arm+" is the baseline."
			r.flagBound()
			continue
		}
		ids, pairs := a.pairs(c.baseline)
		if r.Unpaired = a.splitFrom(c.baseline); r.Unpaired {
			d := unpaired(a.clusterRates(), c.baseline.clusterRates())
			r.Diff, r.DiffLo, r.DiffHi, r.P = &d.Mean, &d.Lo, &d.Hi, &d.P
			differences[i], tested, p = d, append(tested, i), append(p, d.P)
			continue
		}
		if r.Pairs = len(pairs); r.Pairs == 0 {
			r.noVerdict("diff", "it and "+r.Baseline+" have finished no task in common")
			continue
		}
		matches = append(matches, match{r, a, c.baseline, ids, pairs})
		r.PairedMSR, r.BaselineMSR = new(0.0), new(0.0)
		for _, pair := range pairs {
			*r.PairedMSR, *r.BaselineMSR = *r.PairedMSR+pair.Arm, *r.BaselineMSR+pair.Baseline
		}
		*r.PairedMSR, *r.BaselineMSR = *r.PairedMSR/float64(r.Pairs), *r.BaselineMSR/float64(r.Pairs)
		d, err := a.difference(c.baseline, pairs, seed)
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
	compareEffort(matches)
}

func (a *arm) difference(baseline *arm, pairs []Pair, seed uint64) (Difference, error) {
	if a.online() {
		return pairedOnline(pairs, a.byOrder(baseline), seed)
	}
	return Paired(pairs, seed)
}

// hasTwin reports whether the memory of any of the arm's trials holds the task's answer.
func (a *arm) hasTwin(id string) bool {
	return slices.ContainsFunc(a.trials, func(t results.Trial) bool { return t.Twins[id] != "" })
}

// twins counts the tasks whose answer the arm's memory holds. If there is a baseline, it also compares the
// two on the tasks whose answer is in neither memory.
func (a *arm) twins(r *Row, baseline *arm) {
	for id := range a.tasks {
		if a.hasTwin(id) {
			r.Twins++
		}
	}
	if r.Twins == 0 {
		return
	}
	flag := fmt.Sprintf("has twins: %d of its %d tasks have the answer of a task that its memory was built from", r.Twins, r.Tasks)
	if baseline != nil && baseline != a {
		var others []Pair
		ids, pairs := a.pairs(baseline)
		for i, id := range ids {
			if !a.hasTwin(id) && !baseline.hasTwin(id) {
				others = append(others, pairs[i])
			}
		}
		d, _, err := interval(others)
		if r.WithoutTwins = (&Change{Tasks: len(others)}); len(others) > 0 {
			r.WithoutTwins.Diff = &d.Mean
			flag += fmt.Sprintf("; without them, the difference is %+.1f points", 100*d.Mean)
		}
		if err == nil && !a.online() {
			r.WithoutTwins.Lo, r.WithoutTwins.Hi = &d.Lo, &d.Hi
			flag += fmt.Sprintf(" (95%% interval %+.1f to %+.1f)", 100*d.Lo, 100*d.Hi)
		}
	}
	r.Flags = append(r.Flags, flag)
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
	if r.PHolm = &adjusted; r.Unpaired {
		r.judgeUnpaired(d, adjusted)
		return
	}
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
