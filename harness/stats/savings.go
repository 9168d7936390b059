package stats

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"
)

// The verdicts on effort, beside [Indistinguishable].
const (
	Less Verdict = "less"
	More Verdict = "more"
)

// An EffortChange is how one measure of effort differs from the baseline's.
type EffortChange struct {
	// Measure is "steps", "turns", "agent_tokens" or "agent_cost_usd".
	Measure string `json:"measure"`
	// All is over the tasks that both arms finished. BothPassed is over those that both passed in
	// some trial, and counts only the episodes that passed.
	All        Change `json:"all"`
	BothPassed Change `json:"both_passed"`
	// Saving says that All is less, and not merely because the arm stops early where it fails.
	Saving bool `json:"saving"`
}

// A Change is the mean over some tasks of the arm's figure minus the baseline's.
type Change struct {
	Tasks int      `json:"tasks"`
	Diff  *float64 `json:"diff"`
	// Lo and Hi bound a 95% interval. They are nil with fewer than two independent tasks, and where
	// every task changed by the same amount.
	Lo *float64 `json:"diff_lo"`
	Hi *float64 `json:"diff_hi"`
	// PHolm and Verdict are set where there are two independent tasks.
	PHolm   *float64 `json:"p_holm,omitempty"`
	Verdict Verdict  `json:"verdict,omitempty"`
}

// change returns the mean of per-task differences with Student's cluster-robust interval. Until
// [judgeChanges] corrects it, PHolm is the p-value of the same t statistic. It is never below the smallest
// p-value that a sign-flip test could give, so that a handful of tasks that agree does not count as a
// finding.
func change(differences []float64, clusters []string) Change {
	s := cluster(differences, clusters)
	c := Change{Tasks: len(differences)}
	if c.Tasks == 0 || math.IsNaN(s.mean) {
		return c
	}
	if c.Diff = &s.mean; len(s.sums) < 2 {
		return c
	}
	p := 2.0
	for _, sum := range s.sums {
		if tidy(sum) != 0 {
			p /= 2
		}
	}
	if se := s.standardError(); tidy(se) > 0 {
		half := student(1-alpha/2, len(s.sums)) * se
		c.Lo, c.Hi = new(s.mean-half), new(s.mean+half)
		p = max(p, 2*distuv.StudentsT{Sigma: 1, Nu: float64(len(s.sums) - 1)}.CDF(-math.Abs(s.mean)/se))
	}
	c.PHolm = new(min(p, 1))
	return c
}

// judgeChanges gives verdicts on one figure of all the arms that share a baseline.
func judgeChanges(changes []*Change) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return c.PHolm == nil })
	var p []float64
	for _, c := range changes {
		p = append(p, *c.PHolm)
	}
	for i, adjusted := range Holm(p) {
		c := changes[i]
		switch c.PHolm = &adjusted; {
		case adjusted >= alpha:
			c.Verdict = Indistinguishable
		case *c.Diff < 0:
			c.Verdict = Less
		default:
			c.Verdict = More
		}
	}
}

// A match is an arm, its baseline and the tasks that both finished.
type match struct {
	row           *Row
	arm, baseline *arm
	ids           []string
	pairs         []Pair
}

// change compares the tasks for which difference gives a figure.
func (m match) change(difference func(ours, theirs []episode) (float64, bool)) Change {
	var differences []float64
	var clusters []string
	for i, id := range m.ids {
		if d, ok := difference(m.arm.tasks[id], m.baseline.tasks[id]); ok {
			differences, clusters = append(differences, d), append(clusters, m.pairs[i].Cluster)
		}
	}
	return change(differences, clusters)
}

func passed(episodes []episode) []episode {
	return slices.DeleteFunc(slices.Clone(episodes), func(e episode) bool { return !e.success })
}

// effortChanges compares one measure in every match. A drop over all tasks counts as a saving in two cases:
// if it also shows on the tasks that both arms passed, or if it remains when each failed episode is counted
// as using at least what the baseline used on that task.
func effortChanges(matches []match, name string, x measure) []EffortChange {
	changes, uncredited := make([]EffortChange, len(matches)), make([]Change, len(matches))
	var families [3][]*Change
	for i, m := range matches {
		c := &changes[i]
		c.Measure = name
		c.All = m.change(func(ours, theirs []episode) (float64, bool) { return x.of(ours) - x.of(theirs), true })
		c.BothPassed = m.change(func(ours, theirs []episode) (float64, bool) {
			ours, theirs = passed(ours), passed(theirs)
			return x.of(ours) - x.of(theirs), len(ours) > 0 && len(theirs) > 0
		})
		uncredited[i] = m.change(func(ours, theirs []episode) (sum float64, _ bool) {
			for j, e := range ours {
				d := x.of(ours[j:j+1]) - x.of(theirs)
				if !e.success {
					d = max(d, 0)
				}
				sum += d
			}
			return sum / float64(len(ours)), true
		})
		for f, member := range []*Change{&c.All, &c.BothPassed, &uncredited[i]} {
			families[f] = append(families[f], member)
		}
	}
	for _, family := range families {
		judgeChanges(family)
	}
	for i, c := range changes {
		changes[i].Saving = c.All.Verdict == Less && (c.BothPassed.Verdict == Less || uncredited[i].Verdict == Less)
	}
	return changes
}

// compareEffort fills in each match's changes in effort, its verdict on them and its payback.
func compareEffort(matches []match) {
	for _, x := range []struct {
		name string
		measure
	}{{"steps", steps}, {"turns", turns}, {"agent_tokens", agentTokens}, {"agent_cost_usd", agentCost}} {
		for i, c := range effortChanges(matches, x.name, x.measure) {
			m := matches[i]
			ours, theirs := m.arm.total(x.measure, m.ids), m.baseline.total(x.measure, m.ids)
			// Zero tokens means that none were reported, and not that none were used.
			if ours+theirs > 0 && (x.measure != agentTokens || ours*theirs > 0) {
				m.row.EffortChanges = append(m.row.EffortChanges, c)
			}
		}
	}
	for i, bill := range effortChanges(matches, "", totalCost) {
		matches[i].row.wordEffort()
		matches[i].costRatios()
		matches[i].payback(bill)
	}
}

// wordEffort gives the verdicts on effort as one sentence, followed by the first measure's figures.
func (r *Row) wordEffort() {
	if len(r.EffortChanges) == 0 || r.EffortChanges[0].All.Verdict == "" {
		return
	}
	phrases := []string{
		"saves %s",
		"saves %s only on the tasks that both passed",
		"cuts %s, but perhaps only by stopping early where it fails, which is no saving",
		"spends more %s",
		"spends more %s on the tasks that both passed",
	}
	named := make([][]string, len(phrases))
	for _, c := range r.EffortChanges {
		noun := cmp.Or(map[string]string{"agent_tokens": "tokens", "agent_cost_usd": "money"}[c.Measure], c.Measure)
		if i := slices.Index([]bool{
			c.Saving, c.BothPassed.Verdict == Less && c.All.Verdict != More, c.All.Verdict == Less, c.All.Verdict == More, c.BothPassed.Verdict == More,
		}, true); i >= 0 {
			named[i] = append(named[i], noun)
		}
	}
	var clauses []string
	for i, nouns := range named {
		if n := len(nouns); n > 0 {
			list := strings.TrimPrefix(strings.Join(nouns[:n-1], ", ")+" and "+nouns[n-1], " and ")
			clauses = append(clauses, fmt.Sprintf(phrases[i], list))
		}
	}
	if clauses == nil {
		clauses = []string{"shows no clear change in effort"}
	}
	r.EffortSentence = r.Arm + " " + strings.Join(clauses, "; it ") + "."
	first := r.EffortChanges[0]
	if first.Measure != "steps" && first.Measure != "turns" {
		return
	}
	r.EffortSentence += fmt.Sprintf(" Change in %s per task: %s", first.Measure, first.All.words())
	switch both := first.BothPassed; both.Tasks {
	case 0:
		r.EffortSentence += "; no task was passed by both."
	case first.All.Tasks:
		if both.words() == first.All.words() {
			r.EffortSentence += "; both passed every task."
			break
		}
		fallthrough
	default:
		r.EffortSentence += fmt.Sprintf(", and %s on the %d that both passed.", both.words(), both.Tasks)
	}
}

func (c Change) words() string {
	words := fmt.Sprintf("%+.1f", *c.Diff)
	if c.Lo != nil {
		words += fmt.Sprintf(" [%+.1f, %+.1f]", *c.Lo, *c.Hi)
	}
	// Here the interval excludes zero but there is no verdict, because there are too few tasks or too many
	// arms.
	if c.Verdict == Indistinguishable && (*cmp.Or(c.Lo, c.Diff) > 0 || *cmp.Or(c.Hi, c.Diff) < 0) {
		words += fmt.Sprintf(" (could be chance, p = %.2f)", *c.PHolm)
	}
	return words
}

func (m match) costRatios() {
	of := func(name string, x measure) *float64 {
		ours, theirs := m.arm.total(x, m.ids), m.baseline.total(x, m.ids)
		if math.IsNaN(ours + theirs) {
			m.row.Undefined[name] = "the cost of one of the two arms is unknown"
		} else if theirs == 0 {
			m.row.Undefined[name] = "the baseline cost nothing"
		}
		return ratio(ours, theirs)
	}
	m.row.CostRatio, m.row.AgentCostRatio = of("cost_ratio", totalCost), of("agent_cost_ratio", agentCost)
}

// payback fills in when the build has paid for itself. It counts the cost of every role, as the build's
// cost does. bill is the change in that cost.
func (m match) payback(bill EffortChange) {
	r := m.row
	if r.CostRatio == nil || r.BuildCost == nil {
		return
	}
	after := func(figure, unit string, saving float64, established bool) *float64 {
		switch {
		case tidy(saving) <= 0:
			r.Undefined[figure] = "never: a " + unit + " costs no less than the baseline's"
		case r.Verdict == Worse:
			r.Undefined[figure] = "the arm is worse than its baseline, so a lower cost is no saving"
		case !established:
			r.Undefined[figure] = "no saving on a " + unit + " is established"
		default:
			return ratio(math.Ceil(*r.BuildCost/saving-1e-9)+0, 1)
		}
		return nil
	}
	cheaper := bill.Saving && slices.ContainsFunc(r.EffortChanges, func(c EffortChange) bool { return c.Measure == "agent_cost_usd" && c.Saving })
	r.Payback = after("payback_tasks", "task", -*bill.All.Diff, cheaper)

	solved, solvedByBaseline := 0.0, 0.0
	for _, p := range m.pairs {
		solved, solvedByBaseline = solved+p.Arm, solvedByBaseline+p.Baseline
	}
	if solvedByBaseline == 0 {
		r.Undefined["payback_tasks_per_success"] = "the baseline solved no task"
		return
	}
	// The arm's cost beyond what its successes would cost at the baseline's price. The last term has
	// a mean of zero, and carries the error of that price (the delta method).
	price := m.baseline.total(totalCost, m.ids) / solvedByBaseline
	excess := m.change(func(ours, theirs []episode) (float64, bool) {
		return totalCost.of(ours) - price*rate(ours) - solved/solvedByBaseline*(totalCost.of(theirs)-price*rate(theirs)), true
	})
	judgeChanges([]*Change{&excess})
	r.PaybackPerSuccess = after("payback_tasks_per_success", "success", -*excess.Diff, excess.Verdict == Less && (cheaper || r.Verdict == Better))
}
