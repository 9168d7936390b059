package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// estimate prices an experiment, and lists all that would keep it from starting. A dry run needs no sandbox and no
// workers, so what cannot be planned with the chosen ones is planned for Docker on this machine.
func (s *setup) estimate(ctx context.Context, e harness.Experiment, buildOnly bool) (harness.Estimate, error) {
	estimate, err := s.rt.Estimate(ctx, e, buildOnly)
	obstacles := s.obstacles
	if input.Is(err) && s.docker != nil && (s.rt.Backend != s.docker || s.rt.Workers != nil) {
		plain := *s.rt
		plain.Backend, plain.Workers, plain.Warn, obstacles = s.docker, nil, nil, append(obstacles, err)
		estimate, err = plain.Estimate(ctx, e, buildOnly)
		estimate.Conflict = nil
	}
	for _, obstacle := range slices.Backward(obstacles) {
		// One may quote another, as the failure to find any sandbox quotes Docker's.
		estimate.Missing = slices.DeleteFunc(estimate.Missing, func(text string) bool { return strings.Contains(obstacle.Error(), text) })
		estimate.Missing = slices.Insert(estimate.Missing, 0, obstacle.Error())
	}
	return estimate, err
}

func (a *app) printEstimate(e harness.Estimate, asJSON bool) error {
	over := e.Budget != nil && e.Spent+e.Cost.High > *e.Budget
	if len(e.Missing) > 0 && asJSON {
		a.log.say("warning: %s", strings.TrimSpace(describeMissing(e.Missing)))
	}
	if asJSON {
		return a.printJSON(struct {
			harness.Estimate
			Over     bool `json:"may_exceed_budget"`
			CanStart bool `json:"can_start"`
		}{e, over, len(e.Missing) == 0})
	}
	rows := [][]string{{"ENV", "SUITE", "WORK", "EPISODES", "CALLS", "COST", "MODELS"}}
	var episodes, calls memory.Range
	unpriced := 0
	for _, line := range e.Lines {
		work, cost := strings.Join(line.Arms, ", "), "unknown"
		if line.Build != "" {
			work = "build " + line.Build
		}
		if line.Cost != nil {
			cost = costRange(*line.Cost)
		} else {
			unpriced++
		}
		models := slices.Compact(slices.Sorted(maps.Values(line.Models)))
		rows = append(rows, []string{line.Env, line.Suite, work, countRange(line.Episodes), countRange(line.Calls), cost, strings.Join(models, ", ")})
		episodes = memory.Range{Low: episodes.Low + line.Episodes.Low, High: episodes.High + line.Episodes.High}
		calls = memory.Range{Low: calls.Low + line.Calls.Low, High: calls.High + line.Calls.High}
	}
	total := costRange(e.Cost)
	if unpriced == len(e.Lines) && unpriced > 0 {
		total = "unknown"
	} else if unpriced > 0 {
		total += " + unknown"
	}
	var out strings.Builder
	out.WriteString(table(append(rows, []string{"total", "", "", countRange(episodes), countRange(calls), total, ""})))
	out.WriteString("\nThis is a dry run: nothing was spent. The range assumes:\n  " + strings.Join(e.Assumptions, "\n  ") + "\n")
	if unpriced > 0 {
		out.WriteString("\nA model with no known price has no estimate; --price gives it one.\n")
	}
	if over {
		verb := "may go"
		if e.Spent+e.Cost.Low > *e.Budget {
			verb = "is"
		}
		fmt.Fprintf(&out, "\nThe plan %s over the budget of $%g, of which %s is spent. The run would stop there: raise --budget, or make the plan smaller.\n", verb, *e.Budget, dollars(&e.Spent))
	}
	if len(e.Missing) > 0 {
		out.WriteString("\n" + describeMissing(e.Missing))
	}
	return a.printf("%s", &out)
}

func describeMissing(missing []string) string {
	text := "This run cannot start. Before it can run:\n"
	for _, item := range missing {
		text += "  " + strings.ReplaceAll(item, "\n", "\n    ") + "\n"
	}
	return text
}

func countRange(r memory.Range) string {
	if r.Low == r.High {
		return fmt.Sprint(r.Low)
	}
	return fmt.Sprintf("%d-%d", r.Low, r.High)
}

func costRange(r harness.CostRange) string { return fmt.Sprintf("$%.2f-$%.2f", r.Low, r.High) }

// table lines cells up in columns, each on one line.
func table(rows [][]string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.Join(strings.Fields(cell), " ")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // to memory
	return out.String()
}

// shortPath returns a path from the working folder, if it lies inside it.
func shortPath(path string) string {
	if wd, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}
