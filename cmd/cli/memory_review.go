package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

func (a *app) review(c *cli.Context) error {
	args, err := arguments(c, 1, 1)
	if err != nil {
		return err
	}
	for _, name := range []string{"episodes", "fdr", "train-suite", "train-limit", "method"} {
		if c.IsSet(name) {
			return input.Errorf("--review plays no episodes, so --%s would do nothing", name)
		}
	}
	m, err := openMemory(args[0])
	if err != nil {
		return err
	}
	s, err := a.setUpCalls(c, settings{})
	if err != nil {
		return err
	}
	defer s.close()
	if s.dryRun {
		return a.printEstimate(s.estimateReview(len(m.Lessons)), c.Bool("json"))
	}
	var reading audit.Reading
	done, err := s.rt.Study(c.Context, s.experiment, func(ctx context.Context, lab *memory.Lab, _ []envs.Task) (err error) {
		reading, err = audit.Review(ctx, lab, m)
		return err
	})
	if a.log.clear(); err != nil {
		return s.explain(err, done.Bill)
	}
	reading.Model = s.model("reviewer", memory.RoleAux, memory.RoleAgent)
	findings := audit.Findings{Review: &reading}
	if err = findings.Save(m); c.Bool("json") {
		return cmp.Or(err, a.printJSON(struct {
			audit.Reading
			Bill harness.Bill `json:"bill"`
		}{reading, done.Bill}))
	}
	var out strings.Builder
	counts, remarks := map[string]int{}, findings.Remarks()
	for i, o := range reading.Opinions {
		if counts[o.Label]++; o.Label != audit.Supported && o.Label != audit.NoEvidence || len(o.Conflicts) > 0 {
			out.WriteString(describeLesson(m, m.Lessons[i], false) + describeRemarks(remarks[o.Lesson]) + "\n")
		}
	}
	fmt.Fprintf(&out, "Model-labelled by %s, and tested by no episode: %d supported, %d contradicted, %d unsupported, %d with no evidence, %d unreviewed.\n",
		reading.Model, counts[audit.Supported], counts[audit.Contradicted], counts[audit.Unsupported], counts[audit.NoEvidence], counts[audit.Unreviewed])
	return cmp.Or(err, a.printf("%s%s", &out, describeBill(done.Bill)))
}

func (s *setup) estimateReview(lessons int) harness.Estimate {
	models := s.experiment.Comparisons[0].Models
	model := models[memory.RoleAgent]
	for _, role := range []string{memory.RoleAux, "reviewer"} {
		if models[role].Name != "" {
			model = models[role]
		}
	}
	line := harness.EstimateLine{Arms: []string{"review"}, Models: map[string]string{"reviewer": model.Name}, Calls: memory.Range{Low: lessons, High: lessons + lessons/2}}
	e := harness.Estimate{Missing: []string{}, Assumptions: []string{"3,000 tokens in and 200 out for a lesson; at most 18,000 and 2,000, with half of them asked twice"}}
	if budget := *cmp.Or(s.experiment.Budget, new(10.0)); !math.IsInf(budget, 1) {
		e.Budget = &budget
	}
	connection, err := s.rt.Connect(model)
	if err = cmp.Or(err, connection.Unusable); err != nil {
		e.Missing = append(e.Missing, err.Error())
	} else if e.Budget != nil && connection.Hosted && !connection.Billed && cmp.Or(model.Price, connection.Price) == nil {
		e.Missing = append(e.Missing, fmt.Sprintf("the price of %s is not known, so no budget can be kept: give --price, or --budget none", model.Name))
	}
	if price := cmp.Or(model.Price, connection.Price); price != nil {
		e.Cost.Low = float64(line.Calls.Low) * price.Cost(agent.Usage{Input: 3000, Output: 200})
		e.Cost.High = float64(line.Calls.High) * price.Cost(agent.Usage{Input: 18000, Output: 2000})
		line.Cost = new(e.Cost)
	}
	e.Lines = []harness.EstimateLine{line}
	return e
}

func describeRemarks(remarks []audit.Remark) string {
	var out strings.Builder
	for _, r := range remarks {
		fmt.Fprintln(&out, indent(r.Kind+": "+r.Text))
		for _, c := range r.Citations {
			fmt.Fprintf(&out, "    %s, turn %d: %q\n", c.Episode, c.Turn, c.Quote)
		}
		for _, c := range r.Conflicts {
			fmt.Fprintln(&out, indent(indent("conflicts with "+c.Lesson+": "+c.Reason)))
		}
	}
	return out.String()
}
