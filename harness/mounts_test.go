package harness_test

import (
	"context"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
	"github.com/agentrt-go/agentrt/sandbox"
)

// confined is a back end whose sandboxes can read no mount.
type confined struct{ sandbox.Backend }

func (confined) Check(_ context.Context, spec sandbox.Spec) (sandbox.Info, error) {
	if len(spec.Mounts) > 0 {
		return sandbox.Info{}, input.Errorf("permission denied")
	}
	return sandbox.Info{Backend: "confined"}, nil
}

func TestAMemoryThatCannotBeReadIsRefusedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	m, err := (&memory.Draft{Lessons: []memory.Lesson{{Text: "Go."}}}).Save(filepath.Join(t.TempDir(), "m"))
	if err != nil {
		t.Fatal(err)
	}
	var calls atomic.Int64
	rt := &harness.Runtime{
		Backend: confined{}, Methods: wikitrace.Methods(),
		Envs: []envs.Kind{envs.KindOf(envs.New(envs.Definition{
			Name: "quiz", Train: []envs.Task{{ID: "one"}}, Test: []envs.Task{{ID: "two"}},
			Open: func(context.Context, envs.Task, envs.Host) (envs.Scene, error) {
				return envs.Scene{Brief: envs.Brief{Opening: "Go.", EndsOnText: true}, Success: func(context.Context, agent.Run) (bool, error) { return true, nil }}, nil
			},
		}))},
		Connect: func(harness.Model) (harness.Connection, error) {
			return harness.Connection{Model: agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
				calls.Add(1)
				return agenttest.Say("Done."), nil
			})}, nil
		},
	}
	experiment := func(arms ...harness.Arm) harness.Experiment {
		return harness.Experiment{Out: t.TempDir(), Comparisons: []harness.Comparison{{
			Env: "quiz", Models: map[string]harness.Model{"agent": harness.NewModel("m", "")}, Arms: arms,
		}}}
	}
	baseline := harness.Arm{Method: "no-memory"}
	_, built := rt.Run(t.Context(), experiment(baseline, harness.Arm{Method: "wikitrace"}))
	_, given := rt.Run(t.Context(), experiment(baseline, harness.Arm{Method: "wikitrace", Memory: m.Dir}))
	_, studied := rt.Study(t.Context(), experiment(), func(ctx context.Context, lab *memory.Lab, _ []envs.Task) error {
		_, err := lab.Solve(ctx, "try", memory.Attempt{Task: envs.Task{ID: "one"}, Memory: m, Method: "wikitrace"})
		return err
	})
	for _, err := range []error{built, given, studied} {
		if !input.Is(err) || !strings.Contains(err.Error(), "could not read its memory: permission denied") || calls.Load() > 0 {
			t.Errorf("after %d calls: %v", calls.Load(), err)
		}
	}
	if _, err := rt.Run(t.Context(), experiment(harness.Arm{Method: "insights-only", Memory: m.Dir})); err != nil || calls.Load() == 0 {
		t.Errorf("an arm that mounts nothing made %d calls: %v", calls.Load(), err)
	}
}
