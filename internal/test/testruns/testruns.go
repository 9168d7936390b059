// Package testruns writes made-up run folders, for testing what reads them.
package testruns

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/jsonl"
)

// An Arm describes some trials. Its zero values are env "ops", suite "test", model "m" and, for the
// label, the method.
type Arm struct {
	results.Key
	// Trials has one string for each trial, with one letter for each task: 1 passed, 0 failed,
	// E in error, and a full stop for one that has not run.
	Trials []string
	// Trial and Row, if set, change each before it is written.
	Trial func(*results.Trial)
	Row   func(*results.Row)
	// Transcript, if set, returns the records of a row's episode.
	Transcript func(results.Row) []results.Record
}

// Task returns the id of the i-th task.
func Task(i int) string { return fmt.Sprintf("task-%03d", i) }

// Write writes arms into a run folder, and returns it.
func Write(t testing.TB, dir string, arms ...Arm) string {
	t.Helper()
	for _, a := range arms {
		a.Env, a.Suite, a.Model, a.Arm = cmp.Or(a.Env, "ops"), cmp.Or(a.Suite, "test"), cmp.Or(a.Model, "m"), cmp.Or(a.Arm, a.Method)
		for n, outcomes := range a.Trials {
			trial := results.Trial{Format: results.Format, Key: a.Key}
			trial.Trial += n
			trial.Dir = filepath.Join(dir, "trials", fmt.Sprintf("%x", a.Env), fmt.Sprintf("%x", a.Suite), fmt.Sprintf("%.40x", a.Arm+a.Model), fmt.Sprintf("trial-%02d", trial.Trial))
			a.write(t, trial, outcomes)
		}
	}
	return dir
}

func (a Arm) write(t testing.TB, trial results.Trial, outcomes string) {
	t.Helper()
	var rows []any
	for i, letter := range outcomes {
		trial.Tasks = append(trial.Tasks, Task(i))
		row := results.Row{Key: trial.Key, Task: Task(i), Episode: "episodes/" + Task(i) + ".jsonl"}
		row.Result = results.Result{Status: results.StatusOK, EndedBy: "done", Steps: 4, Turns: 5}
		row.Spend = results.Spend{Usage: agent.Usage{Input: 900, Cached: 450, Output: 100}, Cost: new(0.01)}
		switch letter {
		case '.':
			continue
		case '1':
			row.Success, row.Score = true, 1
		case 'E':
			row.Status, row.Error = results.StatusError, "the provider answered 500"
		}
		if a.Row != nil {
			a.Row(&row)
		}
		if rows = append(rows, row); a.Transcript != nil {
			var records []any
			for _, r := range a.Transcript(row) {
				records = append(records, r)
			}
			Append(t, filepath.Join(trial.Dir, row.Episode), records...)
		}
	}
	if a.Trial != nil {
		a.Trial(&trial)
	}
	Append(t, filepath.Join(trial.Dir, "results.jsonl"), rows...)
	settings, err := json.Marshal(trial)
	if err == nil {
		err = os.WriteFile(filepath.Join(trial.Dir, "run.json"), settings, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Append adds records to a file of JSON lines.
func Append(t testing.TB, path string, records ...any) {
	t.Helper()
	w, err := jsonl.Append(path)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if err := w.Write(records...); err != nil {
		t.Fatal(err)
	}
}
