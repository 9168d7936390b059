package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/report"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/harness/temporal"
	"github.com/agentrt-go/agentrt/memory"
)

func (a *app) runCommand() *cli.Command {
	return &cli.Command{
		Name:  "run",
		Usage: "build what memory is missing, run the methods side by side, and print the comparison",
		Description: "Repeating a command resumes it, and a later one may add methods, tasks or trials.\n\n" +
			"Example:\n  agentrt run --env alfworld --limit 20 --train-limit 12 --method no-memory,wikitrace --model openai/gpt-5.4-mini",
		Flags:  append(experimentFlags(), temporalFlags()...),
		Action: func(c *cli.Context) error { return a.experiment(c, false) },
	}
}

func (a *app) buildCommand() *cli.Command {
	return &cli.Command{
		Name:        "build",
		Usage:       "build memory only",
		Description: "A later run with the same settings uses it.\n\nExample:\n  agentrt build --method daedalus --practice-tasks 10 --model openai/gpt-5.4-mini",
		Flags:       append(experimentFlags(), temporalFlags()...),
		Action:      func(c *cli.Context) error { return a.experiment(c, true) },
	}
}

func (a *app) experiment(c *cli.Context, buildOnly bool) error {
	s, err := a.setUp(c)
	if err != nil {
		return err
	}
	defer s.close()
	if s.dryRun {
		if err := checkWorkerFlags(c, s); err != nil {
			s.obstacles = append(s.obstacles, err)
		} else if c.IsSet("temporal") {
			s.rt.Workers = new(temporal.Cluster) // an estimate never calls it
		}
		estimate, err := s.estimate(c.Context, s.experiment, buildOnly)
		if err != nil {
			return err
		} else if estimate.Conflict != nil {
			estimate.Missing = append(estimate.Missing, estimate.Conflict.Error())
		}
		return a.printEstimate(estimate, c.Bool("json"))
	}
	done, err := a.distribute(c, s)
	if err != nil {
		return err
	}
	defer done()
	// The first progress shows that the folder has accepted these settings.
	accepted := sync.OnceFunc(func() {
		if err := s.storeCommand(); err != nil {
			a.log.say("warning: --replay will need this command's flags: %v", err)
		}
	})
	s.rt.Progress = func(p harness.Progress) {
		accepted()
		a.log.progress(p)
	}
	start := s.rt.Run
	if buildOnly {
		start = s.rt.Build
	}
	summary, err := start(c.Context, s.experiment)
	a.log.clear()
	if dir := c.String("replay"); dir != "" && err == nil && !buildOnly {
		a.warnOfUnreplayed(dir, summary.Trials)
	}
	// A failure to print must not hide the run's own.
	return cmp.Or(s.explain(err, summary.Bill), a.printSummary(summary, c.Bool("json")))
}

// warnOfUnreplayed names what earlier commands added to a recorded folder, and a replay left out.
func (a *app) warnOfUnreplayed(dir string, replayed []results.Trial) {
	recorded, _ := results.Find(dir) // the replay itself went well
	left := map[string]bool{}
	for _, t := range recorded {
		if !slices.ContainsFunc(replayed, func(r results.Trial) bool { return r.Key == t.Key }) {
			left[t.Env+"/"+t.Suite+"/"+t.Arm] = true
		}
	}
	if len(left) > 0 {
		a.log.say("warning: %s also has trials of %.500s, which were not replayed; to replay an earlier command, add --replay to it",
			dir, strings.Join(slices.Sorted(maps.Keys(left)), ", "))
	}
}

// explain adds to a budget error the advice on how to continue.
func (s *setup) explain(err error, bill harness.Bill) error {
	if !errors.Is(err, memory.ErrBudget) {
		return err
	}
	return fmt.Errorf("%w\n%s of $%g is spent, and the rest is too little for another call, after allowing for any calls whose cost is unknown. Nothing is lost: repeat the command with a larger --budget to go on",
		err, dollars(&bill.Spent), *cmp.Or(s.experiment.Budget, new(10.0)))
}

type builtMemory struct {
	Path      string   `json:"path"`
	Digest    string   `json:"digest"`
	Arms      []string `json:"arms"`
	Lessons   int      `json:"lessons"`
	Episodes  int      `json:"episodes"`
	Cost      *float64 `json:"build_cost_usd"`
	Notes     []string `json:"notes,omitempty"`
	Generated string   `json:"generated_tasks,omitempty"`
}

func (a *app) printSummary(summary harness.Summary, asJSON bool) error {
	if summary.Bill.ByRole == nil { // it never began
		return nil
	}
	analysis := stats.Analysis{Rows: []stats.Row{}}
	if len(summary.Trials) > 0 {
		data, err := stats.FromTrials(summary.Trials)
		if err == nil {
			analysis, err = stats.Analyze(data, stats.Options{})
		}
		if err != nil {
			return err
		}
	}
	memories := []builtMemory{}
	for _, m := range summary.Memories {
		memories = append(memories, builtMemory{m.Dir, m.Digest, m.Arms, len(m.Lessons), len(m.Episodes), m.Cost, m.Notes, m.Generated})
	}
	if asJSON {
		return a.printJSON(struct {
			stats.Analysis
			Memories []builtMemory `json:"memories"`
			Bill     harness.Bill  `json:"bill"`
		}{analysis, memories, summary.Bill})
	}
	if len(analysis.Rows) > 0 {
		if err := errors.Join(report.Table(a.Stdout, analysis), a.printf("\n")); err != nil {
			return err
		}
	}
	var out strings.Builder
	for _, m := range memories {
		fmt.Fprintf(&out, "Memory of %s: %d lessons from %d episodes, built for %s\n  %s\n", strings.Join(m.Arms, ", "), m.Lessons, m.Episodes, dollars(m.Cost), shortPath(m.Path))
		for _, note := range m.Notes[:min(len(m.Notes), 5)] {
			fmt.Fprintf(&out, "  note: %.400s\n", note)
		}
		if len(m.Notes) > 5 {
			fmt.Fprintf(&out, "  `agentrt memory show` has all %d notes\n", len(m.Notes))
		}
		if m.Generated != "" {
			fmt.Fprintf(&out, "  its tasks, as a test set: --suite %s\n", m.Generated)
		}
	}
	return a.printf("%s%s", &out, describeBill(summary.Bill))
}

func describeBill(b harness.Bill) string {
	if b.Calls == 0 && b.CutOff == 0 {
		return ""
	}
	text := fmt.Sprintf("Spent in this folder, failed and interrupted attempts included: %s on %d calls", dollars(&b.Spent), b.Calls-b.Unpriced)
	var parts []string
	for _, role := range slices.Sorted(maps.Keys(b.ByRole)) {
		parts = append(parts, role+" "+dollars(new(b.ByRole[role])))
	}
	if len(parts) > 1 {
		text += " (" + strings.Join(parts, ", ") + ")"
	}
	if b.Unpriced == b.Calls {
		text = fmt.Sprintf("The cost of this folder's %d calls is unknown", b.Calls)
	} else if b.Unpriced > 0 {
		text += fmt.Sprintf(", and an unknown amount on %d more", b.Unpriced)
	}
	if b.CutOff > 0 {
		text += fmt.Sprintf(".\n%d calls were cut off before their answer, and may have been billed for up to %s", b.CutOff, dollars(&b.CutOffMost))
	}
	return text + ".\n"
}

func dollars(amount *float64) string {
	switch {
	case amount == nil:
		return "an unknown cost"
	case *amount > 0 && *amount < 1:
		return fmt.Sprintf("$%.4f", *amount)
	}
	return fmt.Sprintf("$%.2f", *amount)
}

func shortDigest(value any) string {
	data, _ := json.Marshal(value) // plain data
	return fmt.Sprintf("%.6x", sha256.Sum256(data))
}
