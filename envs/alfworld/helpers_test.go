package alfworld

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testplay"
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

// script splits commands at semicolons.
func script(commands string) []string { return strings.Split(commands, "; ") }

// wander plays at random, then has the oracle win from wherever that led.
func wander(t *testing.T, env envs.Env, tasks []envs.Task) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, task := range tasks {
		p := testplay.Open(t, env, task, envs.Host{Raw: true})
		for range 200 {
			commands := p.Seat.World.(envs.Inspector).Inspect()["admissible"].([]string)
			if command := commands[random.IntN(len(commands))]; p.Command(command).Text == "Nothing happens." {
				t.Fatalf("%s: %q is admissible and did nothing", task.ID, command)
			}
		}
		if err := p.PlayOracle(t.Context()); err != nil || !p.Grade().Success {
			t.Errorf("%s: the oracle did not recover: %v", task.ID, err)
		}
	}
}
