package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/memory"
)

// An Attempt is the run folder of one try at a Job. It keeps the outcome, so that changes that the
// user has read can be applied without being made again.
type Attempt struct{ Dir string }

// Latest returns the last attempt whose folder in root is named after key or, with again, the next.
func Latest(root, key string, again bool) Attempt {
	dir := func(n int) string { return filepath.Join(root, fmt.Sprintf("%s-%d", key, n)) }
	n := 1
	for _, err := os.Stat(dir(n)); err == nil; _, err = os.Stat(dir(n)) {
		n++
	}
	if !again && n > 1 {
		n--
	}
	return Attempt{dir(n)}
}

// PatchFile is where the changes are kept as a patch.
func (a Attempt) PatchFile() string { return filepath.Join(a.Dir, "changes.patch") }

// KeepResult is a Job's Keep.
func (a Attempt) KeepResult(r Result) error {
	return errors.Join(a.keep("result.json", r), scratch.WriteFile(a.PatchFile(), []byte(Patch(r.Changes)), 0o644))
}

// Finish keeps the episode, and so marks the attempt finished.
func (a Attempt) Finish(e memory.Episode) error { return a.keep("episode.json", e) }

func (a Attempt) keep(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return scratch.WriteFile(filepath.Join(a.Dir, name), data, 0o600)
}

// Outcome returns what a finished attempt kept.
func (a Attempt) Outcome() (e memory.Episode, r Result, finished bool, err error) {
	read := func(name string, into any) error {
		data, err := os.ReadFile(filepath.Join(a.Dir, name))
		if err != nil {
			return err
		}
		return json.Unmarshal(data, into)
	}
	if err = read("episode.json", &e); errors.Is(err, fs.ErrNotExist) {
		return e, r, false, nil
	} else if err = errors.Join(err, read("result.json", &r)); err != nil {
		err = fmt.Errorf("%s is damaged; --again makes a new attempt: %w", a.Dir, err)
	}
	return e, r, true, err
}

// Transcript returns the path of a finished attempt's transcript, or "".
func (a Attempt) Transcript() string {
	names, _ := fs.Glob(os.DirFS(a.Dir), "journal/*/*/*/episode.????????????????.jsonl") // the pattern is valid
	// The transcript of an attempt that was killed under other settings may be in the same folder.
	for _, name := range names {
		var last results.Record
		if path := filepath.Join(a.Dir, name); jsonl.Last(path, &last) && last.End != nil {
			return path
		}
	}
	return ""
}
