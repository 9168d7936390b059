package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/agreement"
	"github.com/agentrt-go/agentrt/cmd/internal/runlogs"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/judge"
)

func (a *app) agreementCommand() *cli.Command {
	return &cli.Command{
		Name: "agreement", Usage: "have the judge regrade a run, and compare it with the env's verifier", ArgsUsage: "DIR",
		Description: "DIR is a run folder or a part of one, such as a single arm. The judge is --judge-model, or else --model.\n\n" +
			"Example:\n  agentrt daedalus agreement runs/trials/ops/test/no-memory --model openai/gpt-5.4",
		Flags: slices.Concat(category("Judge",
			text("conditions", "a YAML or JSON `FILE` that maps task ids to lists of success conditions; only those tasks are judged "+
				"(default: every task, on whether it was done as asked)"),
			&cli.IntFlag{Name: "readings", Usage: "judge each episode `N` times", Value: 5},
		), modelFlags(), spendFlags()),
		Action: a.agreement,
	}
}

// A regrading holds one arm's episodes that a verifier graded, and how well a judge agrees with those grades.
type regrading struct {
	Env      string `json:"env"`
	Suite    string `json:"suite"`
	Model    string `json:"model"`
	Arm      string `json:"arm"`
	Episodes int    `json:"episodes"`
	agreement.Agreement

	rows []results.Row // with the whole path of each transcript
}

func (a *app) agreement(c *cli.Context) error {
	args, err := arguments(c, 1, 1)
	if err != nil {
		return err
	}
	readings := c.Int("readings")
	if readings < 1 || readings > 100 {
		return input.Errorf("--readings must be from 1 to 100")
	}
	arms, err := verified(args[0])
	if err != nil {
		return err
	}
	var conditions map[string][]string
	if path := c.String("conditions"); path != "" {
		if conditions, arms, err = withConditions(path, arms); err != nil {
			return err
		}
	}
	s, err := a.setUp(c)
	if err != nil {
		return err
	}
	defer s.close()
	given := s.experiment.Comparisons[0]
	s.experiment.Comparisons = []harness.Comparison{{Models: given.Models, Prompts: given.Prompts}}
	done, err := s.rt.Study(c.Context, s.experiment, func(ctx context.Context, lab *memory.Lab, _ []envs.Task) error {
		for _, arm := range arms {
			if err := arm.regrade(ctx, lab, conditions, readings); err != nil {
				return err
			}
		}
		return nil
	})
	if a.log.clear(); err != nil {
		return s.explain(err, done.Bill)
	}
	if c.Bool("json") {
		return a.printJSON(map[string]any{"rows": arms, "readings": readings, "bill": done.Bill})
	}
	rows := []string{"Env\tSuite\tModel\tArm\tEpisodes\tPrecision\tRecall\tKappa\tKappa between readings"}
	for _, r := range arms {
		cells := []string{display.Plain(r.Env), display.Plain(r.Suite), display.Plain(r.Model), display.Plain(r.Arm), fmt.Sprint(r.Episodes)}
		for _, figure := range []*float64{r.Precision, r.Recall, r.Kappa, r.KappaRepeats} {
			if cells = append(cells, display.None); figure != nil {
				cells[len(cells)-1] = fmt.Sprintf("%.3f", *figure)
			}
		}
		rows = append(rows, strings.Join(cells, "\t"))
	}
	return a.printf("%s\nOver %s of each episode. Precision is the share of the judge's passes that the verifier also passes, and recall the reverse.\n%s",
		aligned(rows...), display.Count(readings, "reading"), describeBill(done.Bill))
}

// verified returns, by arm, the episodes under dir that an env's verifier graded.
func verified(dir string) (arms []*regrading, _ error) {
	trials, err := results.Find(dir)
	if err != nil {
		return nil, err
	}
	byKey := map[results.Key]*regrading{}
	for _, trial := range trials {
		rows, err := trial.Rows()
		if err != nil {
			return nil, err
		}
		key := trial.Key
		key.Trial = 0
		for _, row := range rows {
			if row.Status != results.StatusOK || row.GradedBy != "" {
				continue
			}
			if !filepath.IsLocal(row.Episode) {
				return nil, input.Errorf("%s: the transcript of task %q lies outside the trial's folder", trial.Dir, row.Task)
			}
			if byKey[key] == nil {
				byKey[key] = &regrading{Env: key.Env, Suite: key.Suite, Model: key.Model, Arm: key.Arm}
				arms = append(arms, byKey[key])
			}
			row.Episode = filepath.Join(trial.Dir, filepath.FromSlash(row.Episode))
			byKey[key].rows = append(byKey[key].rows, row)
		}
	}
	if len(arms) == 0 {
		return nil, input.Errorf("%s holds no episode that an env's verifier graded: make some with `agentrt run --method no-memory`", dir)
	}
	return arms, nil
}

// withConditions reads conditions by task id, and keeps the episodes of those tasks.
func withConditions(path string, arms []*regrading) (conditions map[string][]string, kept []*regrading, _ error) {
	if err := input.ReadSettings(path, &conditions); err != nil {
		return nil, nil, fmt.Errorf("%w; each entry is a task's id and a list of conditions", err)
	}
	for _, arm := range arms {
		if arm.rows = slices.DeleteFunc(arm.rows, func(r results.Row) bool { return len(conditions[r.Task]) == 0 }); len(arm.rows) > 0 {
			kept = append(kept, arm)
		}
	}
	if len(kept) == 0 {
		return nil, nil, input.Errorf("%s has conditions for none of the run's tasks: its keys must be ids as results.jsonl has them", path)
	}
	return conditions, kept, nil
}

func (r *regrading) regrade(ctx context.Context, lab *memory.Lab, conditions map[string][]string, readings int) error {
	general, err := lab.Prompts.Render("judge/condition", nil)
	if err != nil {
		return err
	}
	cases, verifier := make([]judge.Case, len(r.rows)), make([]bool, len(r.rows))
	for i, row := range r.rows {
		transcript, err := results.ReadTranscript(row.Episode)
		if err != nil {
			return input.Errorf("the transcript of task %q: %w", row.Task, err)
		}
		cases[i], verifier[i] = judge.Case{Instruction: transcript.Start.Goal, Conditions: conditions[row.Task], Turns: memory.TurnsOf(runlogs.Plain(transcript))}, row.Success
		if conditions == nil {
			cases[i].Conditions = []string{general}
		}
	}
	verdicts, err := memory.Wave(len(cases), func(i int) ([]bool, error) {
		return memory.Wave(readings, func(n int) (bool, error) {
			key := fmt.Sprintf("agreement/%s/reading-%d", r.rows[i].Task, n+1)
			asked := memory.RoleInput{Input: []any{cases[i], lab.Prompts.Digest("judge")}, Roles: []string{memory.RoleJudge}}
			return memory.Do(ctx, lab, key, asked, func(ctx context.Context, kit memory.Kit) (bool, error) {
				if kit.Models.For(memory.RoleJudge) == nil {
					return false, input.Errorf("judging takes a model: give --judge-model")
				}
				passed, _, err := judge.Vote(ctx, kit.Models, lab.Prompts, cases[i], 1)
				return passed, err
			})
		})
	})
	if err == nil {
		r.Episodes, r.Agreement = len(cases), agreement.Agree(verifier, verdicts)
	}
	return err
}
