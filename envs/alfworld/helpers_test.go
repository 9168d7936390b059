package alfworld

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustLoad(t testing.TB, root, options string) envs.Env {
	t.Helper()
	env, err := Kind().Load(t.Context(), envs.Source{Data: root, Options: []byte(options)}, nil)
	must(t, err)
	return env
}

func mustTasks(t testing.TB, env envs.Env, suite string) []envs.Task {
	t.Helper()
	tasks, err := env.Tasks(t.Context(), suite)
	must(t, err)
	return tasks
}

func wantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	if !input.Is(err) {
		t.Fatalf("got %v, want an error that blames the input", err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q does not mention %q", err, part)
		}
	}
}

type player struct {
	*envs.Hand
	t testing.TB
}

func open(t testing.TB, env envs.Env, task envs.Task, host envs.Host) player {
	t.Helper()
	seat, err := envs.Stage{Host: host}.Open(t.Context(), env, task)
	must(t, err)
	return player{&envs.Hand{Seat: seat}, t}
}

func (p player) act(command string) agent.Result {
	p.t.Helper()
	result, err := p.Act(p.t.Context(), "act", map[string]string{"command": command})
	must(p.t, err)
	return result
}

// play gives commands that semicolons separate, and returns the last result.
func (p player) play(script string) (last agent.Result) {
	p.t.Helper()
	for command := range strings.SplitSeq(script, "; ") {
		last = p.act(command)
	}
	return last
}

func (p player) grade() envs.Outcome {
	p.t.Helper()
	outcome, err := p.Seat.World.Grade(p.t.Context(), p.Run)
	must(p.t, err)
	return outcome
}

// wander plays at random, then has the oracle win from wherever that led.
func wander(t *testing.T, env envs.Env, tasks []envs.Task) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, task := range tasks {
		p := open(t, env, task, envs.Host{Raw: true})
		for range 200 {
			commands := p.Seat.World.(envs.Inspector).Inspect()["admissible"].([]string)
			if command := commands[random.IntN(len(commands))]; p.act(command).Text == "Nothing happens." {
				t.Fatalf("%s: %q is admissible and did nothing", task.ID, command)
			}
		}
		if err := p.PlayOracle(t.Context()); err != nil || !p.grade().Success {
			t.Errorf("%s: the oracle did not recover: %v", task.ID, err)
		}
	}
}
