package viewer

import (
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/report"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/jsonl"
)

// A comparison is the arms of one env, suite and model.
type comparison struct {
	key      stats.Key
	arms     []*arm
	baseline *arm // or nil
	tasks    []string
	live     bool
}

type arm struct {
	stats.Row
	trials []*trial
}

type trial struct {
	results.Trial
	live     bool // a process is working on it
	finished int  // how many of its tasks have a result
	// rows also has a row for each episode with a transcript and no result, under one of the statuses below.
	rows map[string]results.Row
}

const (
	statusRunning = "running"
	statusStopped = "stopped" // its run is no longer going
)

func (s *snapshot) read(trials []results.Trial, live map[string]bool) error {
	data, err := stats.FromTrials(trials)
	if err != nil {
		return err
	}
	if s.analysis, err = stats.Analyze(data, stats.Options{}); err != nil {
		return err
	}
	s.plots = report.Plots(s.analysis)
	byDir := map[string]results.Trial{}
	for _, t := range trials {
		byDir[t.Dir] = t
	}
	for _, section := range report.Sections(s.analysis) {
		rows := section.Rows
		if len(rows) == 0 { // it spans several comparisons
			continue
		}
		c, listed := &comparison{key: rows[0].Key}, map[string]bool{}
		for _, row := range rows {
			a := &arm{Row: row}
			for _, dir := range row.Dirs {
				t, ids, err := readTrial(byDir[dir], live[dir])
				if err != nil {
					return err
				}
				a.trials, c.live = append(a.trials, t), c.live || t.live
				for _, id := range ids {
					if !listed[id] {
						listed[id], c.tasks = true, append(c.tasks, id)
					}
				}
			}
			slices.SortFunc(a.trials, func(t, u *trial) int { return t.Key.Trial - u.Key.Trial })
			if c.arms = append(c.arms, a); a.Arm == a.Baseline {
				c.baseline = a
			}
		}
		s.comparisons = append(s.comparisons, c)
	}
	s.progress = progressOf(s.comparisons)
	return nil
}

// readTrial also returns the ids of the tasks that were planned or have a row.
func readTrial(from results.Trial, live bool) (*trial, []string, error) {
	rows, err := from.Rows()
	if err != nil {
		return nil, nil, err
	}
	t := &trial{Trial: from, live: live, finished: len(rows), rows: make(map[string]results.Row, len(rows))}
	ids, claimed := slices.Clone(from.Tasks), map[string]bool{}
	for _, r := range rows {
		t.rows[r.Task], claimed[r.Episode], ids = r, true, append(ids, r.Task)
	}
	if len(rows) < len(from.Tasks) {
		// TASK.failed-N.jsonl, an attempt that was set aside, comes before TASK.jsonl, so the latest attempt wins.
		_ = fs.WalkDir(os.DirFS(t.Dir), "episodes", func(name string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() && !claimed[name] && !strings.HasSuffix(name, ".replies.jsonl") && (!live || !strings.Contains(name, ".failed-")) {
				t.noteUnfinished(name)
			}
			return nil // a live run's files come and go
		})
	}
	return t, ids, nil
}

func (t *trial) noteUnfinished(name string) {
	status := statusStopped
	if t.live {
		status = statusRunning
	}
	path, err := inside(t.Dir, name)
	if err != nil {
		return
	}
	if start := readStart(path); start.Task != "" && (t.rows[start.Task].Status == "" || t.rows[start.Task].Status == status) {
		t.rows[start.Task] = results.Row{Task: start.Task, Episode: name, Result: results.Result{Status: status}}
	}
}

// readStart returns how a transcript starts, without reading the rest. It is zero if that cannot be read.
func readStart(path string) (start results.Start) {
	_ = jsonl.Read(path, func(r results.Record) error {
		if r.Start != nil {
			start = *r.Start
		}
		return fs.SkipAll
	})
	return start
}

// readTranscript reads a transcript that lies inside dir.
func readTranscript(dir, name string) (results.Transcript, error) {
	path, err := inside(dir, name)
	if err != nil {
		return results.Transcript{}, err
	}
	return results.ReadTranscript(path)
}

// comparison returns the one that a request names, or the first if it names none.
func (s *snapshot) comparison(r *http.Request) (*comparison, error) {
	asked := stats.Key{Env: r.FormValue("env"), Suite: r.FormValue("suite"), Model: r.FormValue("model")}
	for _, c := range s.comparisons {
		if asked == (stats.Key{}) || asked == (stats.Key{Env: c.key.Env, Suite: c.key.Suite, Model: c.key.Model}) {
			return c, nil
		}
	}
	return nil, notFound("these runs have no results for %q", comparisonTitle(asked))
}

func (c *comparison) url(path string, query ...string) string {
	return address(path, append([]string{"env", c.key.Env, "suite", c.key.Suite, "model", c.key.Model}, query...)...)
}

// arm returns the arm with that label, or otherwise if the label is empty.
func (c *comparison) arm(label string, otherwise *arm) (*arm, error) {
	if label == "" {
		return otherwise, nil
	}
	for _, a := range c.arms {
		if a.Arm == label {
			return a, nil
		}
	}
	return nil, notFound("%s has no arm %q", comparisonTitle(c.key), label)
}

func comparisonTitle(k stats.Key) string { return display.Title(k.Env, k.Suite, k.Model) }
