package results

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/jsonl"
)

// Find reads every trial under dir, which may be a run folder, a part of one or a folder of several.
// Superseded trials are left out, unless dir is among them. Links are followed, and a trial that several
// paths lead to is read once. A broken link among a run's trials is an error, because it may stand for an arm.
func Find(dir string) ([]Trial, error) {
	trials, _, err := Search(dir)
	return trials, err
}

// Search is [Find], and also names the links elsewhere in dir that it could not follow, each with the reason.
func Search(dir string) (trials []Trial, skipped []error, _ error) {
	read := map[string]bool{}
	err := input.Walk(dir, func(e input.Entry) error {
		switch {
		case errors.Is(e.Err, input.ErrWalked), read[e.Real], e.Path != dir && holdsNoTrials(e):
			return fs.SkipDir
		case errors.Is(e.Err, input.ErrLoop), e.Err != nil && e.Linked && !amongTrials(e.Path):
			skipped = append(skipped, fmt.Errorf("%s: %w", e.Path, e.Err))
			return nil
		case e.Err != nil && e.Link:
			return fmt.Errorf("%s: %w; restore what it points to, or remove the link", e.Path, e.Err)
		case e.Err != nil || !e.Type.IsDir():
			return e.Err
		}
		trial, err := ReadTrial(filepath.Clean(e.Path))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil && e.Linked && !amongTrials(e.Path) { // it may be another program's run.json
			skipped = append(skipped, err)
			return fs.SkipDir
		} else if err != nil {
			return err
		}
		trials, read[e.Real] = append(trials, trial), true
		return fs.SkipDir
	})
	if err != nil {
		return nil, nil, input.Errorf("reading runs in %s: %w", dir, err)
	}
	// An arm keeps its place in the table when its folder becomes a link.
	slices.SortStableFunc(trials, func(a, b Trial) int {
		return slices.Compare(strings.Split(a.Dir, string(filepath.Separator)), strings.Split(b.Dir, string(filepath.Separator)))
	})
	return trials, skipped, nil
}

// holdsNoTrials reports whether a folder is a memory, or one of a run's other parts. Both may hold links that
// the user did not make.
func holdsNoTrials(e input.Entry) bool {
	name := filepath.Base(e.Path)
	return e.Type.IsDir() && exists(filepath.Join(e.Path, "SHA256SUMS")) && exists(filepath.Join(e.Path, "memory.json")) ||
		(name == "superseded" || name == "journal" || name == "memories") && exists(filepath.Join(e.Path, "..", "ledger.jsonl"))
}

// amongTrials reports whether path is a run's trials folder, or lies at most as deep in it as a trial's files do.
func amongTrials(path string) bool {
	path, _ = filepath.Abs(path) // it fails only with no working folder
	for range 6 {
		if filepath.Base(path) == "trials" && exists(filepath.Join(path, "..", "ledger.jsonl")) {
			return true
		}
		path = filepath.Dir(path)
	}
	return false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ReadTrial reads the run.json in dir.
func ReadTrial(dir string) (Trial, error) {
	path := filepath.Join(dir, "run.json")
	trial := Trial{Dir: dir}
	text, err := input.ReadText(path, 64<<20)
	if err != nil {
		return trial, err
	}
	err = input.DecodeJSON([]byte(text), &trial)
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
	if target, notLink := os.Readlink(path); notLink == nil && errors.Is(err, fs.ErrNotExist) {
		err = input.Errorf("%s is a link to %s, which does not exist: restore it, or remove the link", path, target)
	} else if errors.Is(err, fs.ErrNotExist) {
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
	dir := filepath.Join(t.Dir, filepath.FromSlash(t.Memory.Path))
	// If a link elsewhere leads to the trial, the path starts from where the trial really is.
	if place, err := input.RealPath(t.Dir); err == nil && !exists(dir) {
		if beside := filepath.Join(place, filepath.FromSlash(t.Memory.Path)); exists(beside) {
			return beside
		}
	}
	return dir
}
