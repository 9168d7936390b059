package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/agentrt-go/agentrt/harness/results"
)

const (
	whyUngraded = "no episode has been graded"
	whyCSV      = "a CSV holds only outcomes"
	whyNoUsage  = "the model reported no usage"
)

// ratio returns a/b, or nil if that is not a number.
func ratio(a, b float64) *float64 {
	x := a / b
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

// meanAndError returns the mean of x with these counts (nil means one each), and its standard error.
func meanAndError(x, counts []float64) (mean, se *float64) {
	n := float64(len(x))
	if counts != nil {
		n = 0
		for _, c := range counts {
			n += c
		}
	}
	switch n {
	case 0:
		return nil, nil
	case 1:
		return new(stat.Mean(x, counts)), nil
	}
	m, variance := stat.MeanVariance(x, counts)
	return &m, new(tidy(math.Sqrt(max(variance, 0) / n)))
}

// describe returns an arm's own figures. The counts of episodes come from whole, which has all of them. The
// rates and means come from a, which has only the tasks that the comparison keeps.
func (a *arm) describe(whole *arm) Row {
	r := Row{Key: a.Key, Tasks: len(a.tasks), Trials: len(a.numbers), Undefined: map[string]string{}}
	ids := a.ids()
	whole.count(&r)
	whole.unmatchedRates(&r)
	r.LeftOut = len(whole.tasks) - len(a.tasks)
	a.successRates(&r, ids)
	if r.Online = a.online(); r.Online {
		r.Curve = whole.curve()
	}
	if len(a.trials) > 0 && a.trials[0].Sweep != nil {
		r.Sweep = a.trials[0].Sweep
		r.MSRLo, r.MSRHi = a.successInterval()
	}
	r.Scenarios = a.scenarios()
	a.effort(&r, ids)
	for _, id := range ids {
		if a.seen[id] {
			r.SeenInBuild++
		}
	}
	switch {
	case r.Graded == 0:
		r.Undefined["msr"] = whyUngraded
	case r.Trials == 1:
		r.Undefined["msr_se"] = "an error over trials needs at least 2 trials"
	case a.uneven():
		r.MSRSE, r.Undefined["msr_se"] = nil, "a trial is unfinished, so the trials' rates are over different tasks"
	}
	if r.Trials > 1 && r.PassK[1] == nil {
		r.Undefined["pass_k"] = "no task was graded in every trial"
	}
	a.flag(&r)
	return r
}

// uneven reports whether some trial that has begun has not yet played a task that another trial has graded.
func (a *arm) uneven() bool {
	return slices.ContainsFunc(a.trials, func(t results.Trial) bool {
		return a.numbers[t.Trial] && slices.ContainsFunc(t.Tasks, func(id string) bool {
			return a.tasks[id] != nil && !slices.Contains(a.errored[id], t.Trial) &&
				!slices.ContainsFunc(a.tasks[id], func(e episode) bool { return e.trial == t.Trial })
		})
	})
}

func (a *arm) count(r *Row) {
	for _, episodes := range a.tasks {
		r.Graded += len(episodes)
	}
	for _, trials := range a.errored {
		r.Errored += len(trials)
	}
	if a.trials == nil {
		r.Planned = r.Tasks * r.Trials
	}
	for _, t := range a.trials {
		r.Planned, r.Dirs = r.Planned+len(t.Tasks), append(r.Dirs, t.Dir)
		r.Replay = r.Replay || t.Conditions.Replay
		r.Stopped = cmp.Or(r.Stopped, t.Stopped)
		if t.Floor > 0 {
			r.Floor = &t.Floor
		}
	}
	r.PlannedTrials = max(len(a.trials), r.Trials)
	r.Planned = max(r.Planned, r.Graded+r.Errored)
}

// A tally counts the successes among some episodes.
type tally struct{ passed, all int }

// meanRate returns the mean of the trials' rates, and its error.
func meanRate(byTrial map[int]tally) (mean, se *float64) {
	var rates []float64
	for _, trial := range slices.Sorted(maps.Keys(byTrial)) {
		rates = append(rates, float64(byTrial[trial].passed)/float64(byTrial[trial].all))
	}
	return meanAndError(rates, nil)
}

func (t tally) with(success bool) tally {
	if success {
		t.passed++
	}
	t.all++
	return t
}

func (a *arm) tallies() (byTrial map[int]tally, byTask map[string]tally) {
	byTrial, byTask = map[int]tally{}, make(map[string]tally, len(a.tasks))
	for id, episodes := range a.tasks {
		for _, e := range episodes {
			byTrial[e.trial] = byTrial[e.trial].with(e.success)
		}
		byTask[id] = tally{successes(episodes), len(episodes)}
	}
	return byTrial, byTask
}

// successRates weighs tasks equally, as the difference and the score do. With every episode graded,
// that is also the mean of the trials' rates.
func (a *arm) successRates(r *Row, ids []string) {
	byTrial, byTask := a.tallies()
	rates := make([]float64, len(ids))
	for i, id := range ids {
		if rates[i] = rate(a.tasks[id]); len(a.tasks[id]) == len(byTrial) {
			r.PassKTasks++
		}
	}
	var se *float64
	if r.MSR, se = meanAndError(rates, nil); se != nil && *se > 0 {
		r.TaskSE = se
	}
	_, r.MSRSE = meanRate(byTrial)
	r.PassK, r.PassKSE, r.PassAtK = passK(byTask, len(byTrial))
}

// unmatchedRates fills in the rates that count every episode of the arm, regardless of which tasks other
// arms finished.
func (a *arm) unmatchedRates(r *Row) {
	byTrial, byTask := a.tallies()
	r.UnmatchedMSR, _ = meanRate(byTrial)
	for id, trials := range a.errored {
		for _, trial := range trials {
			byTrial[trial], byTask[id] = byTrial[trial].with(false), byTask[id].with(false)
		}
	}
	r.StrictMSR, _ = meanRate(byTrial)
	r.StrictPassK, _, _ = passK(byTask, len(byTrial))
}

// passK returns pass^k, its error and pass@k for k up to n, over the tasks that have all n trials.
func passK(byTask map[string]tally, n int) (all, se, some map[int]*float64) {
	tasksWith := map[int]float64{} // by number of successes
	for _, t := range byTask {
		if t.all == n {
			tasksWith[t.passed]++
		}
	}
	passed := slices.Sorted(maps.Keys(tasksWith))
	var counts, allPass, allFail []float64
	for _, c := range passed {
		counts, allPass, allFail = append(counts, tasksWith[c]), append(allPass, 1), append(allFail, 1)
	}
	all, se, some = map[int]*float64{}, map[int]*float64{}, map[int]*float64{}
	for k := 1; k <= n; k++ {
		for i, c := range passed {
			allPass[i] *= float64(max(c-k+1, 0)) / float64(n-k+1)
			allFail[i] *= float64(max(n-c-k+1, 0)) / float64(n-k+1)
		}
		all[k], se[k] = meanAndError(allPass, counts)
		if some[k], _ = meanAndError(allFail, counts); some[k] != nil {
			*some[k] = 1 - *some[k]
		}
	}
	return all, se, some
}

// scenarios returns the mean over trials of the share of clusters whose tasks all pass. A cluster counts in
// a trial only if all its tasks were graded in that trial, so that running a sample of AppWorld cannot
// raise the figure.
func (a *arm) scenarios() *float64 {
	type visit struct {
		cluster string
		trial   int
	}
	sizes, visits := map[string]int{}, map[visit]tally{}
	for id, cluster := range a.cluster {
		sizes[cluster]++
		for _, e := range a.tasks[id] {
			visits[visit{cluster, e.trial}] = visits[visit{cluster, e.trial}].with(e.success)
		}
	}
	byTrial := map[int]tally{}
	for v, t := range visits {
		if t.all == sizes[v.cluster] && (a.Env != "appworld" || t.all >= 3) {
			byTrial[v.trial] = byTrial[v.trial].with(t.passed == t.all)
		}
	}
	mean, _ := meanRate(byTrial)
	return mean
}
