package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/jsonl"
)

// SuiteDir returns the name of the folder that holds all frozen, or all online, trials on one suite.
func SuiteDir(env, suite string, online bool) string {
	dir := path.Join("trials", FileName(env), FileName(suite))
	if online {
		dir += ".online"
	}
	return dir
}

// TrialDir returns the name of one trial's folder.
func TrialDir(suiteDir, arm string, trial int) string {
	return path.Join(suiteDir, FileName(arm), fmt.Sprintf("trial-%02d", trial))
}

// Trials reads the trials that are stored for one suite.
func (f Folder) Trials(suiteDir string) ([]results.Trial, error) {
	if dir := f.Path(suiteDir); Exists(dir) {
		return results.Find(dir)
	}
	return nil, nil
}

// WriteTrial replaces a trial's run.json.
func WriteTrial(t results.Trial) error { return WriteJSON(filepath.Join(t.Dir, "run.json"), t, "  ") }

// AppendResults opens a trial's results.jsonl for new rows.
func AppendResults(t results.Trial) (*jsonl.Writer, error) {
	return jsonl.Append(filepath.Join(t.Dir, "results.jsonl"))
}

// Graded maps each task that has a row in a trial to whether it was graded. With an error, it still
// returns the rows that could be read.
func Graded(t results.Trial) (map[string]bool, error) {
	rows, err := t.Rows()
	graded := map[string]bool{}
	for _, row := range rows {
		graded[row.Task] = row.Status == results.StatusOK
	}
	return graded, err
}

// StoreTrial writes run.json, keeping the tasks and the memory that it already names.
func (f Folder) StoreTrial(t results.Trial) (results.Trial, error) {
	old, err := results.ReadTrial(t.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return t, err
	}
	if t.Memory == nil {
		t.Memory, t.Twins = old.Memory, old.Twins
	} else if old.Memory != nil && old.Memory.Digest != t.Memory.Digest {
		return t, f.Mismatch(t.Arm, Differences(map[string]string{"memory": old.Memory.Digest}, map[string]string{"memory": t.Memory.Digest}))
	}
	planned := slices.Sorted(slices.Values(t.Tasks))
	for _, id := range old.Tasks {
		if _, found := slices.BinarySearch(planned, id); !found {
			t.Tasks = append(t.Tasks, id)
		}
	}
	if old.Version != "" {
		t.Version = old.Version
	}
	return t, WriteTrial(t)
}

// Supersede takes a trial out of the comparison by moving it to superseded/, so that its episodes are kept.
func (f Folder) Supersede(old results.Trial, warn func(format string, args ...any)) error {
	if !Exists(filepath.Join(old.Dir, "episodes")) {
		return os.RemoveAll(old.Dir) // it holds only its settings
	}
	// The new folder is at the same depth, so that the relative path to the trial's memory stays correct.
	to := filepath.Join(string(f), "superseded", FileName(old.Env), FileName(old.Suite), FileName(old.Arm)+"-"+Digest(old.Treatment)[:8], filepath.Base(old.Dir))
	for n := 2; Exists(to); n++ {
		to = filepath.Join(filepath.Dir(to), fmt.Sprintf("%s.%d", filepath.Base(old.Dir), n))
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	warn("%s has another memory or model now, so its earlier episodes move to %s", old.Arm, to)
	return os.Rename(old.Dir, to)
}
