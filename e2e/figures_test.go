package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/sandbox"
)

// unwrapped joins the lines into which the terminal's table breaks its sentences.
func (r ran) unwrapped() ran {
	r.stdout = strings.Join(strings.Fields(r.stdout), " ")
	return r
}

// gates is an env with 12 training tasks and 6 test tasks, two of which have twins.
type gates struct{ understudy }

func (gates) Tasks(_ context.Context, suite string) (tasks []envs.Task, _ error) {
	for i := range map[string]int{"train": 12, "test": 6}[suite] {
		tasks = append(tasks, envs.Task{ID: fmt.Sprint(suite, i)})
	}
	return tasks, nil
}

func (gates) Twins(context.Context) ([][]string, error) {
	return [][]string{{"test0", "train3"}, {"test1", "in-no-memory"}, {"test2", "test3"}}, nil
}

// runGates runs a command on gates, against a billed model that always moves a gate in one way.
func runGates(ctx context.Context, t *testing.T, how string, before func(), args ...string) ran {
	info := envs.Info{Name: "gates", Test: "test", Train: "train", Suites: []envs.Suite{{Name: "train"}, {Name: "test"}}}
	program := cli.Program{Envs: []envs.Kind{{Info: info, Load: func(context.Context, envs.Source, sandbox.Backend) (envs.Env, error) {
		return gates{understudy{info}}, nil
	}}}}
	model := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		before()
		reply := agenttest.Say("Finished.")
		if isCompiler(req) {
			reply = agenttest.Say(plainCompilation)
		} else if repliesSoFar(req) == 0 {
			reply = agenttest.Call("move", map[string]string{"how": how})
		}
		reply.Usage, reply.Cost = agent.Usage{Input: 1000, Output: 10}, new(centACall)
		return reply, nil
	})
	return runProgram(ctx, program, slices.Concat(args, []string{"--env", "gates"}, served(t, model))...).unwrapped()
}

func TestOnlyTwinsOfAMemorysSourcesAreCounted(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	runGates(t.Context(), t, "pull", func() {}, "run", "--out", out).says(t, "wikitrace has twins: 1 of its 6 tasks", "without them, the difference is +0.0")
	if rows := decoded[stats.Analysis](t, agentrt(t, 0, "analyze", "--json", out)).Rows; rows[0].Twins != 0 || rows[1].Twins != 1 || rows[1].WithoutTwins.Tasks != 5 {
		t.Errorf("%+v", rows)
	}
}

func TestTheCeilingAndTheFloorAreNamedWhileTraining(t *testing.T) {
	t.Parallel()
	for how, want := range map[string][2]string{"pull": {"passed 8 of its first 8", "ceiling"}, "push": {"passed 0 of its first 8", "floor"}} {
		out := t.TempDir()
		r := runGates(t.Context(), t, how, func() {}, "build", "--out", out, "--concurrency", "1")
		before, after, _ := strings.Cut(r.stderr, want[0])
		if r.status != 0 || strings.Count(before, ": success in")+strings.Count(before, ": failure in") != 8 || !strings.Contains(after, want[1]) || strings.Contains(after, "of its first") {
			t.Errorf("want one warning of the %s, after the eighth episode: %v", want[1], r)
		}
		runGates(t.Context(), t, how, func() {}, "run", "--out", out).says(t, "no-memory is at the "+want[1])
	}
}

func TestAStoppedRunSaysWhyThenAndLater(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	args := []string{"run", "--out", out, "--trials", "3", "--concurrency", "1", "--train-limit", "2"}
	check := func(r ran, status int, says ...string) {
		t.Helper()
		if r.status != status {
			t.Fatalf("want exit %d: %v", status, r)
		}
		ran{stdout: r.stdout}.says(t, says...)
		agentrt(t, 0, "analyze", out).unwrapped().says(t, says...)
	}
	check(runGates(t.Context(), t, "pull", func() {}, append(args, "--budget", "0.4")...), 3, "unfinished", "3 trials planned", "reached its budget", "larger --budget")

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	check(runGates(ctx, t, "pull", interrupt, args...), 130, "was interrupted")

	check(runGates(t.Context(), t, "pull", func() {}, args...), 0, "(6 tasks, 3 trials)")
	trials, err := results.Find(out)
	if err != nil || slices.ContainsFunc(trials, func(t results.Trial) bool { return t.Stopped != "" }) {
		t.Errorf("a finished trial still says why it stopped: %v", err)
	}
}

// modelsOf runs a command on understudies with no budget, and returns each arm's recorded models.
func modelsOf(t *testing.T, args ...string) map[string]map[string]results.Model {
	t.Helper()
	program, flags := hostedBy(t, gateCompany())
	r := runProgram(t.Context(), program, slices.Concat([]string{"run", "--trials", "1", "--budget", "0"}, args, flags)...)
	trials, err := results.Find(flags[3])
	if err != nil || len(trials) == 0 {
		t.Fatalf("%v: %v", err, r)
	}
	models := map[string]map[string]results.Model{}
	for _, trial := range trials {
		models[trial.Arm] = trial.Conditions.Models
	}
	return models
}

func TestAnAgentsEffortLeavesAPresetsCustomerAndGraderAlone(t *testing.T) {
	t.Parallel()
	for _, preset := range []string{"wikitrace-paper", "wikitrace-equal-budget", "daedalus-paper", "head-to-head"} {
		for _, server := range [][]string{nil, served(t, gateCompany())[:4]} {
			args := append([]string{"--preset", preset, "--env", "tau2", "--method", "no-memory"}, server...)
			plain, low := modelsOf(t, args...)["no-memory"], modelsOf(t, append(args, "--effort", "low")...)["no-memory"]
			for _, role := range []string{"user", "judge"} {
				if plain[role].Name == "" || plain[role].Name != low[role].Name || plain[role].Effort != low[role].Effort || low["agent"].Effort != "low" {
					t.Errorf("%v: the %s is %+v, and with --effort low %+v, beside the agent %+v", args, role, plain[role], low[role], low["agent"])
				}
			}
		}
	}
}

func TestEffortReachesArmsThatNameTheirOwnAgent(t *testing.T) {
	t.Parallel()
	models := modelsOf(t, "--preset", "daedalus-ranking", "--effort", "low")
	for arm, roles := range models {
		if roles["agent"].Effort != "low" || len(models) != 9 {
			t.Errorf("%s, of %d arms, has the agent %+v", arm, len(models), roles["agent"])
		}
	}
	config := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(config, []byte(`
env: alfworld
model: openrouter/a
effort: medium
arms:
  - {method: no-memory, label: unset, models: {agent: openrouter/b}}
  - {method: no-memory, label: set, models: {agent: {name: openrouter/c, effort: high}}}
`), 0o644); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]string{"": "medium high", "--effort low": "low low"} {
		models := modelsOf(t, append([]string{"--config", config}, strings.Fields(flags)...)...)
		if got := models["unset"]["agent"].Effort + " " + models["set"]["agent"].Effort; got != want {
			t.Errorf("with %q the efforts are %q, want %q", flags, got, want)
		}
	}
}
