package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

func (a *app) explainCommand() *cli.Command {
	return &cli.Command{
		Name: "explain", Usage: "find the lessons that make one task fail", ArgsUsage: "MEMORY --task ID",
		Description: "For a task that passes with no memory and fails with this one. If you then forget one of the lessons, the task joins the " +
			"new memory's sources.\n\nExample:\n  agentrt memory explain runs --task 17 --model openai/gpt-5.4-mini",
		Flags: studyFlags(category("Task",
			list("task", "the task's `ID`"),
			text("suite", "the `SUITE` or file of generated tasks that has it (default: any suite)"),
			number("trials", "rest each rate of success on `N` episodes", fmt.Sprint(audit.DefaultTrials)),
		)),
		Action: a.explainRegression,
	}
}

func (a *app) explainRegression(c *cli.Context) error {
	s, err := a.setUpStudy(c)
	if err != nil {
		return err
	}
	defer s.close()
	comparison := s.experiment.Comparisons[0]
	if len(comparison.Tasks) != 1 {
		return input.Errorf("name one task with --task ID")
	}
	trials := cmp.Or(comparison.Trials, audit.DefaultTrials)
	one, err := s.estimateOne(c.Context)
	if err != nil {
		return err
	} else if s.dryRun {
		return a.printEstimate(scaled(one, "explain", audit.ExplainEpisodes(len(s.Memory.Lessons), trials)), c.Bool("json"))
	}
	var e audit.Explanation
	done, err := s.rt.Study(c.Context, s.experiment, func(ctx context.Context, lab *memory.Lab, test []envs.Task) (err error) {
		e, err = audit.Explain(ctx, lab, s.Subject, test[0], trials)
		return err
	})
	if a.log.clear(); err != nil {
		return s.explain(err, done.Bill)
	}
	e.Model = s.model(memory.RoleAgent)
	findings := audit.Findings{Explanations: []audit.Explanation{e}}
	if err = findings.Save(s.Memory); c.Bool("json") {
		return cmp.Or(err, a.printJSON(struct {
			audit.Explanation
			Bill harness.Bill `json:"bill"`
		}{e, done.Bill}))
	}
	return cmp.Or(err, a.printf("%s%s", describeExplanation(s.Memory, e), describeBill(done.Bill)))
}

func describeExplanation(m *memory.Memory, e audit.Explanation) string {
	var out strings.Builder
	rows := [][]string{{"WITH", "PASSED"}, {"no memory", e.NoMemory.String()}, {"the whole memory", e.Whole.String()}}
	names := strings.Join(e.Lessons, " ")
	if len(e.Lessons) > 0 {
		rows = append(rows, []string{"only " + names, e.Only.String()}, []string{"all the other lessons", e.Without.String()})
	}
	fmt.Fprintf(&out, "%s, by %s with %s, in %d episodes\n\n%s\n", e.Task, e.Model, e.Method, e.Episodes, table(rows))
	if len(e.Lessons) == 0 {
		return out.String() + "No lesson is to blame: " + e.Why + ".\n"
	}
	for _, l := range m.Lessons {
		if slices.Contains(e.Lessons, l.ID) {
			out.WriteString(describeLesson(m, l, true) + "\n")
		}
	}
	if !e.Mended() {
		out.WriteString("The task fails with the other lessons too, so there is a further cause: forget these, and explain it again.\n")
	}
	fmt.Fprintf(&out, "`agentrt memory forget MEMORY %s` makes a version without them, which counts this task among its sources.\n", names)
	return out.String()
}
