package stats

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Effort is what an arm took. Each figure is a mean over graded episodes unless it says otherwise.
type Effort struct {
	Steps  *float64 `json:"steps"`
	Turns  *float64 `json:"turns"`
	Tokens *float64 `json:"tokens"`
	// Cached is the share of input tokens that the provider had cached.
	Cached *float64 `json:"cached"`
	// Descent is the share of episodes in which the agent read the memory's files.
	Descent *float64 `json:"descent"`
	// Cost leaves out building the memory, and TrialCost is that of one pass over the tasks.
	Cost      *float64 `json:"cost_per_task_usd"`
	TrialCost *float64 `json:"cost_per_trial_usd"`
	// CostRatio is this arm's cost over the baseline's, on the tasks that both finished.
	CostRatio *float64 `json:"cost_ratio"`
	// Memories counts the different memories that the trials used, and BuildCost is the mean cost of one.
	Memories  int      `json:"memories"`
	BuildCost *float64 `json:"build_cost_usd"`
	// Payback is the number of tasks after which savings have repaid the build. PaybackPerSuccess is
	// the number after which a success, build included, costs no more than one of the baseline's.
	Payback           *float64 `json:"payback_tasks"`
	PaybackPerSuccess *float64 `json:"payback_tasks_per_success"`
}

const (
	whyUngraded = "no episode has been graded"
	whyCSV      = "a CSV holds only outcomes"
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

// describe returns the figures that need no other arm.
func (a *arm) describe() Row {
	r := Row{Key: a.Key, Tasks: len(a.tasks), Trials: len(a.numbers), Undefined: map[string]string{}}
	ids := a.ids()
	a.count(&r)
	a.successRates(&r, ids)
	r.Scenarios = a.scenarios()
	a.effort(&r, ids)
	a.flag(&r)
	switch {
	case r.Graded == 0:
		r.Undefined["msr"] = whyUngraded
	case r.Trials == 1:
		r.Undefined["msr_se"] = "an error over trials needs at least 2 trials"
	case r.PassK[1] == nil:
		r.Undefined["pass_k"] = "no task was graded in every trial"
	}
	return r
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
		if t.Floor > 0 {
			r.Floor = &t.Floor
		}
	}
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

func (a *arm) successRates(r *Row, ids []string) {
	byTrial, byTask := map[int]tally{}, make(map[string]tally, len(ids))
	rates := make([]float64, len(ids))
	for i, id := range ids {
		for _, e := range a.tasks[id] {
			byTrial[e.trial] = byTrial[e.trial].with(e.success)
		}
		byTask[id], rates[i] = tally{successes(a.tasks[id]), len(a.tasks[id])}, rate(a.tasks[id])
	}
	r.MSR, r.MSRSE = meanRate(byTrial)
	if _, se := meanAndError(rates, nil); se != nil && *se > 0 {
		r.TaskSE = se
	}
	r.PassK, r.PassKSE, r.PassAtK = passK(byTask, len(byTrial))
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

// scenarios returns the mean over trials of the share of clusters whose tasks all pass. A cluster
// counts in a trial only if it is whole there, so a sample of AppWorld cannot flatter it.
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

func (a *arm) effort(r *Row, ids []string) {
	if a.trials == nil {
		r.Undefined["steps"], r.Undefined["cost_per_task_usd"] = whyCSV, whyCSV
		return
	}
	var sum taskMeasures
	for _, id := range ids {
		m := a.measure[id]
		sum.steps, sum.turns, sum.descents = sum.steps+m.steps, sum.turns+m.turns, sum.descents+m.descents
		sum.usage, sum.cost, sum.unpriced = sum.usage.Plus(m.usage), sum.cost+m.cost, sum.unpriced || m.unpriced
		if m.seenInBuild {
			r.SeenInBuild++
		}
	}
	n := float64(r.Graded)
	r.Steps, r.Turns, r.Descent = ratio(float64(sum.steps), n), ratio(float64(sum.turns), n), ratio(float64(sum.descents), n)
	if tokens := sum.usage.Input + sum.usage.Output; tokens > 0 {
		r.Tokens, r.Cached = ratio(float64(tokens), n), ratio(float64(sum.usage.Cached), float64(sum.usage.Input))
	} else {
		r.Undefined["tokens"] = "the model reported no usage"
	}
	if sum.unpriced {
		r.Undefined["cost_per_task_usd"] = "the price of some model calls is unknown"
	} else {
		r.Cost, r.TrialCost = ratio(sum.cost, n), ratio(sum.cost*float64(r.Tasks), n)
	}
	total, digests := 0.0, map[string]bool{}
	for _, t := range a.trials {
		if t.Memory == nil || digests[t.Memory.Digest] {
			continue
		}
		if digests[t.Memory.Digest] = true; t.Memory.Cost == nil {
			total, r.Undefined["build_cost_usd"] = math.NaN(), "the memory's build cost is unknown"
		} else {
			total += *t.Memory.Cost
		}
	}
	r.Memories, r.BuildCost = len(digests), ratio(total, float64(len(digests)))
}
