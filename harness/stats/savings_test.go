package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

// taking returns an arm, with a memory that cost $1, whose every measure follows its steps on task i.
func taking(method, outcomes string, steps func(i int, passed bool) int) testruns.Arm {
	a := trials(method, outcomes)
	a.Row = func(r *results.Row) {
		i, _ := strconv.Atoi(strings.TrimPrefix(r.Task, "task-"))
		n := steps(i, r.Success)
		r.Steps, r.Turns, r.Usage, r.Cost = n, n+1, agent.Usage{Input: 1000 * n}, new(float64(n)/1000)
	}
	a.Trial = func(t *results.Trial) { t.Memory = &results.Memory{Cost: new(1.0)} }
	return a
}

func TestVerdictsOnEffort(t *testing.T) {
	usual := func(i int, _ bool) int { return 20 + i%5 }
	by := func(change int) func(int, bool) int {
		return func(i int, _ bool) int { return usual(i, true) + change + i%3 - 1 }
	}
	quitting := func(i int, passed bool) int {
		if passed {
			return by(0)(i, true)
		}
		return 2
	}
	const all = "steps, turns, tokens and money"
	for name, c := range map[string]struct {
		baseline, arm string
		steps         func(int, bool) int
		says          string
		payback       bool
	}{
		"quicker":               {passing(24, 24), passing(24, 24), by(-5), "a saves " + all + ". Change in steps per task: -5.0 [-5.4, -4.6]; both passed every task.", true},
		"slower":                {passing(12, 24), passing(12, 24), by(5), "a spends more " + all, false},
		"alike":                 {passing(12, 24), passing(12, 24), by(0), "no clear change in effort", false},
		"cheaper by chance":     {passing(12, 25), passing(12, 25), by(0), "no clear change in effort", false},
		"fails sooner":          {passing(12, 24), passing(12, 24), quitting, "is no saving. Change in steps per task: -10.0", false},
		"gives up":              {passing(24, 24), passing(12, 24), quitting, "and +0.0 [-0.5, +0.5] on the 12 that both passed", false},
		"quicker, but worse":    {passing(24, 24), passing(12, 24), by(-5), "a saves " + all, false},
		"passes what was stuck": {passing(0, 24), passing(24, 24), by(-5), "no task was passed by both", true},
		"too few tasks":         {"1111", "1111", by(-15), "no clear change in effort. Change in steps per task: -15.2 [-16.8, -13.7] (could be chance, p = 0.12)", false},
	} {
		r := analyze(t, taking("no-memory", c.baseline, usual), taking("a", c.arm, c.steps)).Rows[1]
		if !strings.Contains(r.EffortSentence, c.says) || (r.Payback != nil) != c.payback || !c.payback && r.PaybackPerSuccess != nil {
			t.Errorf("%s: %q, with %q; want %q and a payback: %v", name, r.EffortSentence, r.Undefined, c.says, c.payback)
		}
		if name == "cheaper by chance" && (*r.CostRatio >= 1 || !strings.Contains(r.Undefined["payback_tasks"], "established")) {
			t.Errorf("%s: a ratio of %v, and %q", name, *r.CostRatio, r.Undefined)
		}
	}
}

func TestTheAgentsCostIsApartFromTheCustomersAndGraders(t *testing.T) {
	spending := func(method string, costs map[string]*float64, total *float64) testruns.Arm {
		a := trials(method, "1100")
		a.Row = func(r *results.Row) {
			r.Roles, r.Usage, r.Cost = map[string]results.Spend{}, agent.Usage{Input: 100 * len(costs)}, total
			for role, cost := range costs {
				r.Roles[role] = results.Spend{Usage: agent.Usage{Input: 100}, Cost: cost}
			}
		}
		return a
	}
	rows := analyze(t,
		spending("no-memory", map[string]*float64{"agent": new(1.0), "user": new(8.0), "judge": new(1.0)}, new(10.0)),
		spending("a", map[string]*float64{"agent": new(1.0), "ranker": new(0.5), "embed": new(0.5), "user": new(8.0), "judge-2": new(1.0)}, new(11.0)),
		spending("b", map[string]*float64{"agent": new(3.0), "user": nil}, nil)).Rows
	r := rows[1]
	near(t, "the agent's cost", r.AgentCost, 2)
	near(t, "the env's cost", r.EnvCost, 9)
	near(t, "the agent's tokens", r.AgentTokens, 300)
	near(t, "the agent's ratio", r.AgentCostRatio, 2)
	near(t, "every role's cost", r.Cost, 11)
	near(t, "every role's tokens", r.Tokens, 500)
	near(t, "every role's ratio", r.CostRatio, 1.1)
	near(t, "the agent's ratio beside a customer with no price", rows[2].AgentCostRatio, 3)
	if rows[2].EnvCost != nil || rows[2].Cost != nil {
		t.Errorf("an unknown cost must stay unknown: %+v", rows[2].Effort)
	}
}

// Effort is skewed: tasks differ in length by multiples, and so do two attempts at one task.
func TestEffortIntervalCoversTheTruth(t *testing.T) {
	const runs, spread, noise = 2000, 0.6, 0.4
	for _, factor := range []float64{1, 0.7} {
		truth := 10 * (factor - 1) * math.Exp((spread*spread+noise*noise)/2)
		for _, w := range []world{{24, 1, 1}, {40, 3, 1}, {168, 1, 3}} {
			rng, covered, found := rand.New(rand.NewPCG(5, 5)), 0.0, 0.0
			for range runs {
				differences, clusters, length := make([]float64, w.tasks), make([]string, w.tasks), 0.0
				for i := range w.tasks {
					if clusters[i] = fmt.Sprint(i / w.cluster); i%w.cluster == 0 {
						length = 10 * math.Exp(spread*rng.NormFloat64())
					}
					for range w.trials {
						differences[i] += length * (factor*math.Exp(noise*rng.NormFloat64()) - math.Exp(noise*rng.NormFloat64())) / float64(w.trials)
					}
				}
				c := change(differences, clusters)
				if *c.Lo <= truth && truth <= *c.Hi {
					covered += 100. / runs
				}
				if judgeChanges([]*Change{&c}); c.Verdict != Indistinguishable {
					found += 100. / runs
				}
			}
			t.Logf("%+v, true change %.2f: covered in %.1f%%, with a verdict in %.1f%%", w, truth, covered, found)
			if covered < 92 || covered > 97 || factor == 1 && found > 6 {
				t.Error("coverage must be from 92 to 97%, and false verdicts at most 6%")
			}
		}
	}
}
