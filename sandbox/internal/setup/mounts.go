package setup

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/sandbox"
)

// A Reader says who opens a mount's source, which decides whether it can be used in place.
type Reader int

const (
	// Owner is this process's own user, who can read whatever it can.
	Owner Reader = iota
	// Guest is another user, for whom a privileged engine does the mounting.
	Guest
	// Stranger is the user "nobody", who must also be able to reach the folder. It is used only when agentrt
	// runs as root.
	Stranger
)

const unusedFor = 7 * 24 * time.Hour

// Source returns a folder on the host that holds the mount's files and that reader can read.
// Where that takes a copy, equal content shares one, which is removed after a week unused, or by the
// next copy once the folder that it was made from is gone.
func Source(m sandbox.Mount, reader Reader) (string, error) {
	source, err := source(m, reader)
	if err != nil {
		return "", input.Errorf("cannot mount a folder at %s: %w", m.Target, err)
	}
	return source, nil
}

func source(m sandbox.Mount, reader Reader) (string, error) {
	if m.FS != nil {
		digest, _, err := survey(m.FS, true)
		if err != nil {
			return "", err
		}
		return keep(m.FS, digest, true, reader)
	}
	dir, err := filepath.Abs(m.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", errors.Join(err, fmt.Errorf("%s is not a folder", m.Dir))
	}
	if reader == Owner {
		return dir, nil
	}
	digest, public, err := survey(os.DirFS(dir), false)
	if err != nil || public && (reader == Guest || reachable(dir)) {
		return dir, err
	}
	kept, err := keep(os.DirFS(dir), fmt.Sprintf("%x", sha256.Sum256([]byte(dir+digest))), false, reader)
	if err == nil {
		_ = os.Symlink(dir, kept+originExtension) // it may be there already
	}
	return kept, err
}

// originExtension ends the name of a link beside a copy, which leads to the folder that the copy was made from.
const originExtension = ".origin"

// survey digests a tree, by its content or else by sizes and times, and reports whether everyone
// can read it.
func survey(files fs.FS, content bool) (digest string, public bool, err error) {
	hash, public := sha256.New(), true
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		mode := info.Mode()
		public = public && mode&0o004 != 0 && (mode&0o100 == 0 || mode&0o001 != 0)
		fmt.Fprintf(hash, "%q %d\n", name, mode.Type())
		switch {
		case mode&fs.ModeSymlink != 0:
			target, err := fs.ReadLink(files, name)
			fmt.Fprintf(hash, "%q\n", target)
			return err
		case !content:
			fmt.Fprintln(hash, mode, info.Size(), info.ModTime().UnixNano())
		case mode.IsRegular():
			data, err := fs.ReadFile(files, name)
			fmt.Fprintf(hash, "%d\n%s", len(data), data)
			return err
		}
		return nil
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), public, err
}

func reachable(dir string) bool {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

// store returns the private folder of copies. It is in the user's cache because engines on macOS
// see the home folder and little else; a Stranger cannot enter root's.
func store(reader Reader) (string, error) {
	if cache, err := os.UserCacheDir(); err == nil && reader != Stranger {
		dir := filepath.Join(cache, "agentrt", "mounts")
		if os.MkdirAll(dir, 0o700) == nil {
			return dir, nil
		}
	}
	temp := os.TempDir()
	if reader == Stranger && !reachable(temp) {
		temp = "/tmp"
	}
	dir := filepath.Join(temp, fmt.Sprintf("agentrt-mounts-%d", os.Geteuid()))
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s is not this user's folder; remove it, or set TMPDIR", dir)
	}
	if reader == Stranger {
		return dir, errors.Join(os.Chown(dir, -1, Nobody), os.Chmod(dir, 0o710))
	}
	return dir, nil
}

// keep returns the copy of files with this digest. A copy appears whole or not at all.
func keep(files fs.FS, digest string, executable bool, reader Reader) (string, error) {
	root, err := store(reader)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, digest[:32])
	if os.Chtimes(dir, time.Now(), time.Now()) == nil {
		return dir, nil
	}
	prune(root)
	temp, err := scratch.Staging(root)
	if err != nil {
		return "", err
	}
	defer temp.Remove()
	if err := copyTree(temp.Path, files, executable); err != nil {
		return "", err
	}
	if err := os.Rename(temp.Path, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return dir, nil
}

// prune is housekeeping, so it gives up quietly.
func prune(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		path := filepath.Join(root, entry.Name())
		if copied, isOrigin := strings.CutSuffix(path, originExtension); isOrigin {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				_ = scratch.Discard(copied)
			}
			if _, err := os.Lstat(copied); err != nil {
				os.Remove(path)
			}
		} else if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unusedFor {
			_ = scratch.Discard(path)
		}
	}
}

// copyTree makes a copy that everyone can read, whatever the umask. Links stay links; sockets,
// pipes and devices are left out.
func copyTree(dir string, files fs.FS, executable bool) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		to := filepath.Join(dir, name)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return errors.Join(os.MkdirAll(to, 0o755), os.Chmod(to, 0o755))
		case entry.Type()&fs.ModeSymlink != 0:
			target, err := fs.ReadLink(files, name)
			if err != nil {
				return err
			}
			return os.Symlink(target, to)
		case !entry.Type().IsRegular():
			return nil
		case executable || info.Mode()&0o100 != 0:
			return copyFile(to, files, name, 0o755)
		}
		return copyFile(to, files, name, 0o644)
	})
}

func copyFile(to string, files fs.FS, name string, mode fs.FileMode) error {
	in, err := files.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	// A child forked while the file is open for writing would make running it fail as "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Chmod(mode), out.Close())
}
