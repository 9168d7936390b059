// Package scratch makes temporary folders that a later process removes if their owner was killed.
//
// Each folder has a lock file beside it, which its owner holds from before the folder exists until it is gone.
// The system drops the lock when the owner dies, so a folder whose lock can be taken belongs to nobody. That
// holds between containers and across a restart, where a process id would say nothing. Some network file systems
// do not show one machine's locks to another, so the lock file also names its owner's machine.
package scratch

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

// lockExtension is not ".lock", because a user may well have a folder agentrt-run-1 and a lock file agentrt-run-1.lock,
// and a sweep would remove both.
const lockExtension = ".scratch-lock"

var (
	lockName    = regexp.MustCompile(`^(\.saving|agentrt-[a-z0-9]+)-\d+\` + lockExtension + `$`)
	stagingName = regexp.MustCompile(`^\.saving-\d+$`)
)

// A Dir is a temporary folder that only its owner can enter. The owner must call Remove.
type Dir struct {
	Path string
	lock *os.File
}

// New makes a temporary folder in parent, or in the system's if parent is empty. purpose is one lower-case word.
// It first removes what killed processes left there.
func New(parent, purpose string) (*Dir, error) {
	return create(cmp.Or(parent, os.TempDir()), "agentrt-"+purpose)
}

// Staging is [New] for a hidden folder, whose content is renamed to its place in parent once it is whole.
func Staging(parent string) (*Dir, error) { return create(parent, ".saving") }

// IsStaging reports whether name is that of a folder that [Staging] makes, or of its lock file.
func IsStaging(name string) bool {
	return stagingName.MatchString(strings.TrimSuffix(name, lockExtension))
}

func create(parent, prefix string) (*Dir, error) {
	Sweep(parent)
	for {
		lock, err := os.CreateTemp(parent, prefix+"-*"+lockExtension)
		if err != nil {
			return nil, err
		}
		// A sweep may have come between making the file and locking it. On a file system that has no locks, no
		// sweep can take one either, so the folder is safe without.
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if _, gone := os.Lstat(lock.Name()); errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(gone, fs.ErrNotExist) {
			lock.Close()
			continue
		}
		d := &Dir{strings.TrimSuffix(lock.Name(), lockExtension), lock}
		if _, err = lock.WriteString(machine()); err == nil {
			err = os.Mkdir(d.Path, 0o700)
		}
		if err != nil {
			return nil, errors.Join(err, os.Remove(lock.Name()), lock.Close())
		}
		return d, nil
	}
}

func machine() string {
	name, _ := os.Hostname() // machines with no name count as one
	return name + "\n"
}

// Remove removes the folder, unless it was renamed. What cannot be removed now is left to a later sweep. It may be
// called more than once, and on a nil Dir.
func (d *Dir) Remove() {
	if d == nil {
		return
	}
	if os.RemoveAll(d.Path) == nil {
		os.Remove(d.lock.Name())
	}
	d.lock.Close()
}

// Sweep removes the folders in parent whose owners are dead. It is housekeeping, so it gives up quietly.
//
// Where a lock cannot be relied on, a folder is also left until it is an hour old, which is far longer than a staging
// folder takes to write. That goes for other machines' folders, and for the first release's, which have no lock.
func Sweep(parent string) { sweep(parent, time.Hour) }

// SweepOwn is [Sweep] for a folder in which no other machine or release is at work, so nothing has to wait an hour.
func SweepOwn(parent string) { sweep(parent, 0) }

func sweep(parent string, wait time.Duration) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		locked := lockName.MatchString(entry.Name()) && entry.Type().IsRegular()
		if !locked && (!stagingName.MatchString(entry.Name()) || !entry.IsDir()) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		info, err := entry.Info()
		if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			continue
		}
		old := wait == 0 || time.Since(info.ModTime()) > wait
		if locked {
			removeIfDead(path, old)
		} else if _, err := os.Lstat(path + lockExtension); old && errors.Is(err, fs.ErrNotExist) {
			os.RemoveAll(path)
		}
	}
}

func removeIfDead(lockFile string, old bool) {
	lock, err := os.OpenFile(lockFile, os.O_RDWR|syscall.O_NOFOLLOW, 0) // NFS locks only a file that is open for writing
	if err != nil {
		return
	}
	defer lock.Close()
	if owner, _ := io.ReadAll(io.LimitReader(lock, 1024)); !old && string(owner) != machine() {
		return
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		(&Dir{strings.TrimSuffix(lockFile, lockExtension), lock}).Remove()
	}
}

// WriteFile replaces a file whole, as [renameio.WriteFile] does. If the process is killed, the next write in that
// folder removes the unfinished copy.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	staging, err := Staging(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer staging.Remove()
	return renameio.WriteFile(path, data, mode, renameio.WithTempDir(staging.Path))
}

// Discard moves a folder aside and then removes it, so that a kill leaves no half of it under its own name.
func Discard(dir string) error {
	staging, err := Staging(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer staging.Remove()
	old := filepath.Join(staging.Path, "old")
	return errors.Join(os.Rename(dir, old), os.RemoveAll(old))
}
