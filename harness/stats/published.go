package stats

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/harness/results"
)

// Published is a paper's figure beside the same figure from these runs. Over always lists its suites.
type Published struct {
	results.Published
	Model string   `json:"model"`
	Arm   string   `json:"arm"`
	Ours  *float64 `json:"ours"`
	// Sample is empty if every task of every suite was graded, and otherwise says how many were.
	Sample string `json:"sample,omitempty"`
}

// published returns the trials' published figures whose suites are all among the rows.
func published(rows []Row, arms []*arm) (figures []Published) {
	at := map[[3]string]int{}
	for i, r := range rows {
		at[[3]string{r.suiteName(), r.Model, r.Arm}] = i
	}
	seen := map[string]bool{}
	for i, r := range rows {
		for _, t := range arms[i].trials {
			for _, figure := range t.Published {
				p := Published{Published: figure, Model: r.Model, Arm: r.Arm}
				if len(p.Over) == 0 {
					p.Over = []string{r.suiteName()}
				}
				id := fmt.Sprintf("%q", []any{p.Source, p.Metric, p.Model, p.Arm, p.Over})
				if seen[id] {
					continue
				}
				seen[id] = true
				var matched []Row
				graded, size := 0, 0
				for _, suite := range p.Over {
					if j, ok := at[[3]string{suite, r.Model, r.Arm}]; ok {
						matched, graded, size = append(matched, rows[j]), graded+rows[j].Tasks, size+arms[j].suiteSize()
					}
				}
				if len(matched) < len(p.Over) {
					continue
				}
				if p.Ours = meanOf(matched, func(r Row) *float64 { return r.metric(p.Metric) }); graded < size {
					p.Sample = fmt.Sprintf("%d of %d tasks", graded, size)
				}
				figures = append(figures, p)
			}
		}
	}
	return slices.Clip(figures)
}

func (a *arm) suiteSize() int {
	size := len(a.planned())
	for _, t := range a.trials {
		size = max(size, t.SuiteSize)
	}
	return size
}

// metric returns the figure that results.Published calls by this name.
func (r Row) metric(name string) *float64 {
	if k, ok := strings.CutPrefix(name, "pass^"); ok {
		n, _ := strconv.Atoi(k) // there is no pass^0
		return r.PassK[n]
	}
	return map[string]*float64{"msr": r.MSR, "score": r.Score, "gain": r.Gain, "regression": r.Regression, "cost": r.TrialCost}[name]
}
