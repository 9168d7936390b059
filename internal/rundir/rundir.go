// Package rundir tells readers of trials about the run folder around them: its name, its date, and
// whether a process is working in it.
package rundir

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// LockFile is the file in a run folder that a process locks for as long as it works there.
const LockFile = ".lock"

// Of returns the absolute path of the run folder that holds a trial. A trial that was copied out of its
// run folder stands for itself.
func Of(trial string) string {
	trial, _ = filepath.Abs(trial) // it fails only with no working folder
	if resolved, err := filepath.EvalSymlinks(trial); err == nil {
		trial = resolved
	}
	trials := filepath.Join(trial, "..", "..", "..", "..")
	if name := filepath.Base(trials); name != "trials" && name != "superseded" {
		return trial
	}
	return filepath.Dir(trials)
}

// InUse reports whether a process holds the folder's lock, which the system releases even after a kill.
// Asking holds a shared lock for an instant, so whoever takes the lock must try more than once.
func InUse(dir string) bool {
	f, err := os.OpenFile(filepath.Join(dir, LockFile), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// Describe returns the names of the run folders that hold some trials, and the time at which the latest
// of their results was written. With no trials or no results, these are zero.
func Describe(trials []string) (name string, written time.Time) {
	var names []string
	for _, trial := range trials {
		if name := filepath.Base(Of(trial)); !slices.Contains(names, name) {
			names = append(names, name)
		}
		if info, err := os.Stat(filepath.Join(trial, "results.jsonl")); err == nil && info.Size() > 0 && info.ModTime().After(written) {
			written = info.ModTime()
		}
	}
	return strings.Join(names, ", "), written
}
