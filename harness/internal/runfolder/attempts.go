package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/agentrt-go/agentrt/harness/internal/recording"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/jsonl"
)

// Begun reports whether an attempt has left files under this name.
func (f Folder) Begun(name string) bool {
	return Exists(f.Path(name+recording.Extension)) || Exists(f.Path(name+TranscriptExtension))
}

// Failed returns the name that the files of the nth unfinished attempt are moved to, counting from 1.
func Failed(name string, n int) string { return fmt.Sprintf("%s.failed-%d", name, n) }

// SetAside renames the files of an attempt that did not finish, so that the next attempt does not overwrite
// them, and returns their new name.
func (f Folder) SetAside(name string) (aside string, err error) {
	for n := 1; ; n++ {
		aside = Failed(name, n)
		if !f.Begun(aside) {
			break
		}
	}
	for _, extension := range []string{recording.Extension, TranscriptExtension} {
		if err := os.Rename(f.Path(name+extension), f.Path(aside+extension)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return aside, nil
}

// Ungraded returns the recording of the latest failed attempt in which the agent finished its work, or
// nil if there is none.
func (f Folder) Ungraded(name string) (latest []recording.Entry) {
	for n := 1; Exists(f.Path(Failed(name, n) + recording.Extension)); n++ {
		entries, err := recording.Read(os.DirFS(string(f)), Failed(name, n)+recording.Extension)
		if err == nil && slices.ContainsFunc(entries, func(e recording.Entry) bool { return e.Grading }) {
			latest = entries
		}
	}
	return latest
}

// Finished returns the result of an episode that has already been played to its end.
func (f Folder) Finished(name string) (results.Result, bool) {
	var last results.Record
	if !jsonl.Last(f.Path(name+TranscriptExtension), &last) || last.End == nil || last.End.Status != results.StatusOK {
		return results.Result{}, false
	}
	return *last.End, true
}
