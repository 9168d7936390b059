// Package runfolder stores a run. It decides where each file of a run folder goes, writes files so that
// a crash cannot damage them, and compares stored settings with new ones. Package harness/results
// describes the format and reads it.
package runfolder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/rundir"
)

// TranscriptExtension ends a transcript's file name.
const TranscriptExtension = ".jsonl"

// A Folder is the path of a run folder. Its methods take slash-separated names below that path. An
// episode or journaled call has one name, to which the extensions of its files are added.
type Folder string

// Path returns the path of a name in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// Ledger returns the path of the file that lists every charge.
func (f Folder) Ledger() string { return f.Path("ledger.jsonl") }

// Scratch returns the path of the folder for learners' temporary files. The dot keeps it apart from the journal of an
// env that is named scratch.
func (f Folder) Scratch() string { return f.Path("journal/.scratch") }

// Lock creates the folder if necessary, and keeps other processes out of it until the lock is closed. It removes
// the unfinished files that a killed process left.
func (f Folder) Lock() (io.Closer, error) {
	lock := flock.New(f.Path(rundir.LockFile), flock.SetPermissions(0o644)) // so that another user's viewer can ask
	locked, err := false, os.MkdirAll(string(f), 0o755)
	if err == nil {
		// A viewer that asks whether the folder is in use holds the lock for an instant.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		locked, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, f.errUnwritable(err)
	} else if !locked {
		return nil, f.errInUse()
	}
	f.sweep()
	return lock, nil
}

// CheckLock returns the error that Lock would, and writes nothing.
func (f Folder) CheckLock() error {
	const writeAndEnter = 0o3
	nearest := filepath.Clean(string(f))
	for !Exists(nearest) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
	}
	if err := syscall.Access(nearest+"/.", writeAndEnter); err != nil {
		return f.errUnwritable(fmt.Errorf("%s: %w", nearest, err))
	} else if rundir.InUse(string(f)) {
		return f.errInUse()
	}
	return nil
}

func (f Folder) errUnwritable(cause error) error {
	return input.Errorf("cannot write to the run folder %s; choose another with --out: %w", f, cause)
}

func (f Folder) errInUse() error {
	return input.Errorf("another process is using the run folder %s: wait for it, or choose another with --out", f)
}

// Exists reports whether there is a file, folder or link at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// WriteJSON replaces a file whole, so that a crash leaves the old content or the new.
func WriteJSON(path string, value any, indent string) error {
	data, err := json.Marshal(value)
	if indent != "" {
		data, err = json.MarshalIndent(value, "", indent)
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o644, renameio.WithTempDir(filepath.Dir(path)))
}

// IsDiskFault reports whether err comes from a full or read-only disk, which no retry can fix.
func IsDiskFault(err error) bool {
	_, ours := errors.AsType[*fs.PathError](err)
	return ours && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EFBIG))
}

// RelativeInside returns target as a path from dir if it lies inside root, so that a run folder can
// be moved.
func RelativeInside(root, dir, target string) string {
	root, _ = filepath.Abs(root) // it fails only with no working folder, and target then stays absolute
	dir, _ = filepath.Abs(dir)
	if inside, err := filepath.Rel(root, target); err == nil && filepath.IsLocal(inside) {
		if relative, err := filepath.Rel(dir, target); err == nil {
			return filepath.ToSlash(relative)
		}
	}
	return target
}
