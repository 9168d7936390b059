package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/daedalus"
)

func (a *app) daedalusCommand() *cli.Command {
	return &cli.Command{
		Name: "daedalus", Usage: "check what DAEDALUS rests on: its lessons and its judge",
		Description: "Example:\n  agentrt daedalus agreement runs --model openai/gpt-5.4",
		Subcommands: []*cli.Command{a.counterfactualCommand(), a.agreementCommand()},
	}
}

func (a *app) counterfactualCommand() *cli.Command {
	return &cli.Command{
		Name: "counterfactual", Usage: "attempt each generated task with and without its own lesson", ArgsUsage: "TASKS.json",
		Description: "TASKS.json is the file that a daedalus build writes beside its memory. The env is the file's.\n\n" +
			"Example:\n  agentrt daedalus counterfactual runs/memories/ops/daedalus-*.tasks.json --model openai/gpt-5.4-mini",
		Flags: slices.Concat(envFlags(), category("Tasks",
			number("limit", "use `N` of the tasks", "all"),
			number("trials", "make `N` attempts with the lesson, and as many without", "3"),
			number("judges", "have `N` judges vote", "1"),
		), modelFlags(), sandboxFlags(), limitFlags(), spendFlags()),
		Action: a.counterfactual,
	}
}

// A lift is one figure with and without the lessons. Its interval is nil where there are too few tasks.
type lift struct {
	Without float64  `json:"without"`
	With    float64  `json:"with"`
	Diff    float64  `json:"diff"`
	DiffLo  *float64 `json:"diff_lo"`
	DiffHi  *float64 `json:"diff_hi"`
}

func (a *app) counterfactual(c *cli.Context) error {
	args, err := arguments(c, 1, 1)
	if err != nil {
		return err
	}
	file, err := harness.ReadTaskFile(args[0])
	if err != nil {
		return err
	}
	s, err := a.setUp(c)
	if err != nil {
		return err
	}
	defer s.close()
	comparison := s.experiment.Comparisons[0]
	if !slices.ContainsFunc(s.layers, func(l layer) bool { return l.Env != "" }) {
		comparison.Env = file.Env
	}
	comparison.Suite, comparison.Tasks = args[0], nil
	s.experiment.Comparisons = []harness.Comparison{comparison}

	trials := cmp.Or(comparison.Trials, 3)
	var outcomes []daedalus.Counterfactual
	done, err := s.rt.Study(c.Context, s.experiment, func(ctx context.Context, lab *memory.Lab, chosen []envs.Task) (err error) {
		tasks := slices.DeleteFunc(file.Tasks, func(g memory.Generated) bool {
			return !slices.ContainsFunc(chosen, func(t envs.Task) bool { return t.ID == g.ID })
		})
		if outcomes, err = daedalus.Replay(ctx, lab, tasks, trials); err == nil && len(outcomes) == 0 {
			return input.Errorf(`%s: none of these tasks has a "lesson"; --suite runs tasks that have none`, args[0])
		}
		return err
	})
	if a.log.clear(); err != nil {
		return s.explain(err, done.Bill)
	}

	msr := liftOf(outcomes, func(passes int) float64 { return float64(passes) / float64(trials) })
	all := liftOf(outcomes, func(passes int) float64 { return float64(passes / trials) })
	if c.Bool("json") {
		return a.printJSON(map[string]any{"tasks": len(outcomes), "trials": trials, "msr": msr, "pass_all": all, "outcomes": outcomes, "bill": done.Bill})
	}
	return a.printf("%s, each attempted %s with its own lesson and without, and graded by the judge\n\n%s\n%s",
		display.Count(len(outcomes), "task"), display.Count(trials, "time"),
		aligned("\tWithout\tWith\tDifference\t95% interval", "Success\t"+msr.cells(), fmt.Sprintf("pass^%d\t%s", trials, all.cells())), describeBill(done.Bill))
}

// liftOf averages over the tasks a score that depends on how many of a task's attempts passed.
func liftOf(outcomes []daedalus.Counterfactual, score func(passes int) float64) lift {
	scored := func(attempts []bool) float64 {
		return score(len(slices.DeleteFunc(slices.Clone(attempts), func(passed bool) bool { return !passed })))
	}
	var pairs []stats.Pair
	var with, without float64
	for _, o := range outcomes {
		pairs = append(pairs, stats.Pair{Arm: scored(o.With), Baseline: scored(o.Without)})
		with, without = with+scored(o.With), without+scored(o.Without)
	}
	d, tooFew := stats.Paired(pairs, 0)
	l := lift{Without: without / float64(len(pairs)), With: with / float64(len(pairs)), Diff: d.Mean}
	if tooFew == nil {
		l.DiffLo, l.DiffHi = &d.Lo, &d.Hi
	}
	return l
}

func (l lift) cells() string {
	interval := display.None
	if l.DiffLo != nil {
		interval = fmt.Sprintf("%+.1f to %+.1f", 100**l.DiffLo, 100**l.DiffHi)
	}
	return fmt.Sprintf("%.1f%%\t%.1f%%\t%+.1f\t%s", 100*l.Without, 100*l.With, 100*l.Diff, interval)
}

// aligned lines up rows whose cells are separated by tabs.
func aligned(rows ...string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(rows, "\n"))
	_ = w.Flush() // a Builder takes everything
	return out.String()
}
