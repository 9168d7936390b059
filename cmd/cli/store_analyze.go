package cli

import (
	"fmt"
	"math"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/storetext"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory/store"
)

func (a *app) analyzeStore(c *cli.Context, format string) error {
	if c.NArg() > 1 {
		return input.Errorf("a store is analysed on its own, because its conversations cannot be pooled with other results")
	}
	for _, flag := range []string{"html", "csv", "plots", "baseline", "rank", "seed"} {
		if c.IsSet(flag) {
			return input.Errorf("--%s is for runs and CSV files; a store's report is a table, or --json", flag)
		}
	}
	if format != "table" && format != "full" && format != "json" {
		return input.Errorf("--format %s is for runs and CSV files; a store's report is a table, or --json", format)
	}
	return a.readTenant(c, c.Args().First(), func(s *store.Store, tenant string) error {
		r, err := s.Report(c.Context, tenant)
		if err != nil {
			return err
		}
		retired, err := s.Lessons(c.Context, tenant, store.StateRetired, store.Page{Limit: math.MaxInt32})
		if err != nil {
			return err
		}
		if format != "json" {
			return a.printf("%s, tenant %s\n\n%s", s, tenant, describeReport(r, retired))
		}
		return a.printJSON(struct {
			store.Report
			RetiredLessons []store.Lesson   `json:"retired_lessons"`
			Rows           []map[string]any `json:"rows"`
		}{r, append([]store.Lesson{}, retired...), reportRows(r)})
	})
}

// reportRows has the keys that `analyze --json` always prints. A subject's first outcome stands for a task.
func reportRows(r store.Report) []map[string]any {
	row := func(arm string, t store.Tally, e store.Effect) map[string]any {
		var rate *float64
		if t.Outcomes > 0 {
			rate = new(float64(t.Successes) / float64(t.Outcomes))
		}
		return map[string]any{
			"env": "store", "suite": r.Tenant, "model": "", "method": arm, "arm": arm, "tasks": t.Outcomes, "trials": 1, "msr": rate, "msr_se": nil,
			"pass_k": map[string]any{"1": rate}, "gain": nil, "regression": nil, "diff": e.Diff, "diff_lo": e.Lo, "diff_hi": e.Hi, "verdict": e.Verdict,
		}
	}
	return []map[string]any{row(store.ArmNoMemory, r.Without, store.Effect{}), row(store.ArmMemory, r.With, r.Effect)}
}

func describeReport(r store.Report, retired []store.Lesson) string {
	share := func(successes, n int) string {
		if n == 0 {
			return "-"
		}
		return fmt.Sprintf("%d of %d (%.1f%%)", successes, n, 100*float64(successes)/float64(n))
	}
	rows := [][]string{{"ARM", "CONVERSATIONS", "REPORTED SUCCESS", "NO OUTCOME", "JUDGED SUCCESS", "DEGRADED", "ADVICE TOKENS"}}
	for _, name := range []string{store.ArmNoMemory, store.ArmMemory} {
		arm := r.Arms[name]
		rows = append(rows, []string{name, fmt.Sprint(arm.Conversations), share(arm.Successes, arm.Outcomes), fmt.Sprint(arm.Missing),
			share(arm.JudgedSuccesses, arm.Judged), fmt.Sprint(arm.Degraded), fmt.Sprint(arm.AdviceTokens)})
	}
	var out strings.Builder
	out.WriteString(table(rows) + "\n")
	if r.Diff == nil {
		out.WriteString(storetext.NoVerdict + "\n")
	} else {
		fmt.Fprintf(&out, "%s: %s.\n", storetext.Verdict(r.Effect), storetext.Effect(r.Effect))
	}
	if r.Judged.Diff != nil {
		fmt.Fprintf(&out, "By judged outcomes (model-labelled), %s: %s.\n", storetext.Verdict(r.Judged), storetext.Effect(r.Judged))
	}
	if r.Diff != nil || r.Judged.Diff != nil {
		out.WriteString("Each subject counts once, by their first outcome. The interval holds however often you look.\n")
	}
	fmt.Fprintf(&out, "\nLessons: %d in use, %d retired, %d withheld. Imported conversations: %d.\n", r.Lessons, r.Retired, r.Withheld, r.Added)
	fmt.Fprintf(&out, "Learning: %s, for %s. Queued: %d. Waiting for an end or an outcome: %d.\n", display.Count(r.Calls, "call"), dollars(r.Cost), r.Queued, r.Waiting)
	if r.Problem != "" {
		fmt.Fprintf(&out, "Learning has stopped: %s\n", r.Problem)
	}
	for _, l := range retired {
		out.WriteString("\n" + describeStoreLesson(l))
	}
	return out.String()
}
