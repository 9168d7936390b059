package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/display"
)

func hasEnvCost(r stats.Row) bool { return r.Steps != nil && (r.EnvCost == nil || *r.EnvCost > 0) }

func effort(rows []stats.Row, arm figure) Table {
	// measured shows a figure that a run should have had as unknown, and nothing for a CSV.
	measured := func(heading string, cell func(stats.Row) string) figure {
		return figure{heading, func(r stats.Row) string {
			if r.Steps == nil {
				return display.None
			}
			return cell(r)
		}}
	}
	return table("Effort per task", rows, arm,
		measured("Steps", func(r stats.Row) string { return number("%.1f", r.Steps, 1) }),
		measured("Turns", func(r stats.Row) string { return number("%.1f", r.Turns, 1) }),
		measured("Tokens", func(r stats.Row) string {
			if r.AgentTokens == nil {
				return "unknown"
			}
			return display.Tokens(*r.AgentTokens)
		}),
		measured("Cached", func(r stats.Row) string { return number("%.0f%%", r.AgentCached, 100) }),
		measured("Descent", func(r stats.Row) string {
			if r.Memories == 0 && *r.Descent == 0 {
				return display.None
			}
			return number("%.0f%%", r.Descent, 100)
		}),
		measured("Cost/task", func(r stats.Row) string { return display.Dollars(r.AgentCost) }),
		measured("Ratio", func(r stats.Row) string { return number("%.2fx", r.AgentCostRatio, 1) }),
		measured("Env cost", func(r stats.Row) string {
			if !slices.ContainsFunc(rows, hasEnvCost) {
				return display.None
			}
			return display.Dollars(r.EnvCost)
		}),
		figure{"Build cost", func(r stats.Row) string {
			if r.Memories == 0 {
				return display.None
			}
			return display.Dollars(r.BuildCost)
		}})
}

// effortChanges returns the paired changes over all tasks, and over those that both arms passed.
func effortChanges(rows []stats.Row) []Table {
	type line struct {
		arm, measure, verdict string
		stats.Change
	}
	var all, passed []line
	for _, r := range rows {
		for _, c := range r.EffortChanges {
			verdict := string(c.All.Verdict)
			if c.All.Verdict == stats.Less && !c.Saving {
				verdict = "less, but no saving"
			}
			all = append(all, line{r.Arm, c.Measure, verdict, c.All})
			if c.BothPassed.Tasks > 0 {
				passed = append(passed, line{r.Arm, c.Measure, string(c.BothPassed.Verdict), c.BothPassed})
			}
		}
	}
	changes := func(caption, heading string, lines []line) Table {
		t := table(caption, lines,
			column[line]{"Arm", func(l line) string { return l.arm }},
			column[line]{"Measure", func(l line) string {
				return cmp.Or(map[string]string{"agent_tokens": "tokens", "agent_cost_usd": "cost ($)"}[l.measure], l.measure)
			}},
			column[line]{"Tasks", func(l line) string { return strconv.Itoa(l.Tasks) }},
			column[line]{heading, func(l line) string { return change(l.measure, l.Change) }},
			column[line]{"Verdict", func(l line) string { return cmp.Or(l.verdict, display.None) }})
		t.Detail = true
		return t
	}
	return []Table{
		changes("Effort against the baseline", "Change on all tasks", all),
		changes("Effort on the tasks that both passed", "Change where both passed", passed),
	}
}

func change(measure string, c stats.Change) string {
	if c.Diff == nil {
		return display.None
	}
	places := 1
	switch size := max(math.Abs(*c.Diff), math.Abs(*cmp.Or(c.Lo, c.Diff)), math.Abs(*cmp.Or(c.Hi, c.Diff))); {
	case measure == "agent_tokens":
		places = 0
	case measure == "agent_cost_usd" && size > 0 && size < 0.001:
		places = 6
	case measure == "agent_cost_usd":
		places = 4
	}
	if c.Lo == nil {
		return fmt.Sprintf("%+.*f", places, *c.Diff)
	}
	return fmt.Sprintf("%+.*f [%+.*f, %+.*f]", places, *c.Diff, places, *c.Lo, places, *c.Hi)
}

// payback words what the analysis has established, and is empty if that is nothing.
func payback(r stats.Row) string {
	if r.BuildCost == nil || *r.BuildCost == 0 {
		return ""
	}
	switch {
	case r.Payback != nil && r.PaybackPerSuccess != nil:
		return fmt.Sprintf("%s repays its build after about %s; by cost per success, after about %s.",
			r.Arm, display.Count(int(*r.Payback), "task"), display.Count(int(*r.PaybackPerSuccess), "task"))
	case r.Payback != nil:
		return fmt.Sprintf("%s repays its build after about %s.", r.Arm, display.Count(int(*r.Payback), "task"))
	case r.PaybackPerSuccess != nil:
		return fmt.Sprintf("By cost per success, %s repays its build after about %s.", r.Arm, display.Count(int(*r.PaybackPerSuccess), "task"))
	}
	return ""
}
