package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory/baselines"
)

func writeJSONFile(t *testing.T, path string, value any) {
	t.Helper()
	data, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(path, data, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachBaselinePassesOnlyByItsOwnAdvice(t *testing.T) {
	t.Parallel()
	names := []string{results.Baseline}
	for _, m := range baselines.Methods() {
		names = append(names, m.Name)
	}
	v, out := lampVenue(t), t.TempDir()
	args := []string{"run", "--task", v.task, "--method", strings.Join(names, ","), "--build", "cycles=2", "--build", "cycle_tasks=1", "--advise", "selected=1"}
	v.run(t, out, args...)
	trials, err := results.Find(out)
	if err != nil || len(trials) != len(names) {
		t.Fatalf("%d trials: %v", len(trials), err)
	}
	for _, trial := range trials {
		row, episode := onlyEpisode(t, trial)
		var signed []string
		for _, record := range episode.Records {
			if record.Message != nil {
				signed = append(signed, regexp.MustCompile(`\(signed \w+\)`).FindAllString(record.Message.Text, -1)...)
			}
		}
		want := []string{signature(trial.Method)}
		if trial.Method == results.Baseline {
			want = nil
		}
		if signed = slices.Compact(signed); !slices.Equal(signed, want) || row.Success != (want != nil) {
			t.Errorf("%s was told %q, and succeeded: %v", trial.Arm, signed, row.Success)
		}
		// Each call costs a tenth of a cent: one a turn for the agent, and the advisor's own.
		calls := row.Turns + map[string]int{"erl": 1, "autoguide": row.Turns}[trial.Method]
		if row.Cost == nil || int(*row.Cost*1000+0.5) != calls {
			t.Errorf("%s should be charged for %d calls: %+v", trial.Arm, calls, row.Result)
		}
	}

	// Six builders began with the two memoryless episodes, and two went on to the same retry.
	for folder, want := range map[string]int{"train": 2, "retry": 1} {
		files, _ := filepath.Glob(filepath.Join(out, "journal", "alfworld", "*", folder, "*.????????????????.jsonl"))
		if len(files) != want {
			t.Errorf("%s holds %d episodes, want %d: %q", folder, len(files), want, files)
		}
	}

	// Building again from the journal alone makes the same memories, and no call.
	calls := len(v.company.heard)
	if err := os.RemoveAll(filepath.Join(out, "memories")); err != nil {
		t.Fatal(err)
	}
	if v.run(t, out, args...); len(v.company.heard) != calls {
		t.Errorf("a resumed run made %d calls", len(v.company.heard)-calls)
	}
}

func TestBaselinesRefuseBadSettingsBeforeSpending(t *testing.T) {
	t.Parallel()
	for _, c := range [][]string{
		{"awm", "--build", "passes=0", "passes is 0"},
		{"expel", "--build", "batch=0", "batch is 0"},
		{"expel", "--advise", "examples=-1", "examples cannot be negative"},
		{"autoguide", "--build", "tries=0", "tries is 0"},
		{"autoguide", "--advise", "guidelines_per_turn=0", "guidelines_per_turn is 0"},
		{"erl", "--advise", "selected=0", "selected is 0"},
		{"reasoningbank", "--build", "wave=-1", "wave is -1"},
		{"ace", "--build", "trace_bytes=10", "trace_bytes is 10"},
		{"ace", "--build", "passes=2", `"passes"`},
		{"preping", "--build", "feasibility=6", "from 1 to 5"},
	} {
		agentrt(t, 2, "run", "--dry-run", "--out", t.TempDir(), "--method", c[0], c[1], c[2]).says(t, c[3])
	}
}
