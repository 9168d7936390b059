package results

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/jsonl"
)

// Find reads every trial under dir, which may be a run folder, a part of one or a folder of several.
// Superseded trials are left out, unless dir is among them.
func Find(dir string) ([]Trial, error) {
	var trials []Trial
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return err
		}
		path := filepath.Join(dir, name)
		if _, err := os.Stat(filepath.Join(path, "..", "ledger.jsonl")); err == nil && name != "." && d.Name() != "trials" {
			if d.Name() == "superseded" || d.Name() == "journal" || d.Name() == "memories" {
				return fs.SkipDir
			}
		}
		trial, err := ReadTrial(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		trials = append(trials, trial)
		return fs.SkipDir
	})
	if err != nil {
		return nil, input.Errorf("reading runs in %s: %w", dir, err)
	}
	return trials, nil
}

// ReadTrial reads the run.json in dir.
func ReadTrial(dir string) (Trial, error) {
	path := filepath.Join(dir, "run.json")
	trial := Trial{Dir: dir}
	text, err := input.ReadText(path, 64<<20)
	if err != nil {
		return trial, err
	}
	err = json.Unmarshal([]byte(text), &trial)
	switch {
	case trial.Format > Format:
		return trial, input.Errorf("%s has format %d, and this agentrt reads up to format %d: upgrade agentrt", path, trial.Format, Format)
	case err != nil:
		return trial, input.Errorf("%s is damaged; restore it: %w", path, err)
	case trial.Format < 1:
		return trial, input.Errorf("%s names no format, so agentrt did not write it", path)
	}
	return trial, nil
}

// Rows returns one row for each task that has any, in the order of their first rows: its ok row, or
// else its latest error.
func (t Trial) Rows() ([]Row, error) {
	var rows []Row
	at := map[string]int{}
	path := filepath.Join(t.Dir, "results.jsonl")
	err := jsonl.Read(path, func(row Row) error {
		i, seen := at[row.Task]
		switch {
		case row.Status != StatusOK && row.Status != StatusError:
			return input.Errorf("%s: the row of task %q has status %q, which is neither ok nor error", path, row.Task, row.Status)
		case !seen:
			at[row.Task], rows = len(rows), append(rows, row)
		case rows[i].Status != StatusOK:
			rows[i] = row
		case row.Status == StatusOK:
			return input.Errorf("%s has two ok rows for task %q: delete one", path, row.Task)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return rows, err
}

// MemoryDir returns the folder of the trial's memory, or "".
func (t Trial) MemoryDir() string {
	switch {
	case t.Memory == nil:
		return ""
	case filepath.IsAbs(t.Memory.Path):
		return t.Memory.Path
	}
	return filepath.Join(t.Dir, filepath.FromSlash(t.Memory.Path))
}
