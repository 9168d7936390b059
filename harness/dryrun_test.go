package harness_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/harbor"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/sandbox"
)

// An idleEngine is a back end with images that must not be asked to do any work.
type idleEngine struct {
	t    *testing.T
	info sandbox.Info
	down error
}

func (e idleEngine) Describe(context.Context) (sandbox.Info, error) { return e.info, e.down }

func (e idleEngine) used() error {
	e.t.Error("the estimate started, fetched or built an image")
	return errors.New("used")
}

func (e idleEngine) Start(context.Context, sandbox.Spec) (sandbox.Process, error) {
	return nil, e.used()
}

func (e idleEngine) Check(context.Context, sandbox.Spec) (sandbox.Info, error) {
	return e.info, e.used()
}

func (e idleEngine) Build(context.Context, sandbox.Build) (string, error) { return "", e.used() }

func TestAnEstimateChecksWhatItCanWithoutAnImage(t *testing.T) {
	t.Parallel()
	tasks, out := t.TempDir(), filepath.Join(t.TempDir(), "runs")
	if err := os.CopyFS(tasks, os.DirFS("../envs/harbor/testdata/tasks")); err != nil {
		t.Fatal(err)
	}
	estimate := func(engine idleEngine) (missing, assumed string) {
		engine.t = t
		rt := harness.Runtime{Envs: []envs.Kind{harbor.Kind()}, Backend: engine}
		e, err := rt.Estimate(t.Context(), harness.Experiment{Out: out, Comparisons: []harness.Comparison{{
			Env: "harbor:" + tasks, Models: map[string]harness.Model{"agent": harness.NewModel(harness.ModelNop, "")}, Arms: []harness.Arm{{Method: "no-memory"}},
		}}}, false)
		if _, absent := os.Stat(out); err != nil || e.Conflict != nil || absent == nil {
			t.Fatalf("%v, %v; its folder: %v", err, e.Conflict, absent)
		}
		return strings.Join(e.Missing, "\n"), strings.Join(e.Assumptions, "\n")
	}
	working := idleEngine{info: sandbox.Info{Backend: "docker", Image: "debian"}}
	if missing, assumed := estimate(working); missing != "" || !strings.Contains(assumed, "debian can be fetched") || !strings.Contains(assumed, "only a run tries them") {
		t.Errorf("it lacks %q, and assumes %q", missing, assumed)
	}
	if missing, _ := estimate(idleEngine{down: errors.New("no engine answers")}); missing != "no engine answers" {
		t.Errorf("with no engine it lacks %q", missing)
	}
	for _, name := range []string{"greet", "loose", "tally"} {
		if err := os.WriteFile(filepath.Join(tasks, name, "task.toml"), []byte("[broken"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if missing, _ := estimate(working); !strings.Contains(missing, "of the tasks cannot be played") {
		t.Errorf("with a broken task it lacks %q", missing)
	}
}
