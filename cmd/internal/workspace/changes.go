package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/agentrt-go/agentrt/internal/scratch"
)

// A Change is one file before and after. Old is nil for a new file, and New for a removed one.
type Change struct {
	Name string `json:"name"`
	Old  *File  `json:"old"`
	New  *File  `json:"new"`
}

// Apply makes the changes in the original folder. If any of their files is no longer as it was when
// the copy was taken, it changes nothing.
func (w *Workspace) Apply(changes []Change) error {
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	removed := map[string]bool{}
	for _, c := range changes {
		removed[c.Name] = c.New == nil
	}
	for _, c := range changes {
		if err := w.applicable(root, c, removed); err != nil {
			return fmt.Errorf("nothing was applied: %w", err)
		}
	}
	// Removals come first, since a file may give way to a folder, or a folder to a file.
	for _, c := range changes {
		if c.New == nil {
			if err := root.Remove(c.Name); err != nil {
				return err
			}
			for dir := path.Dir(c.Name); dir != "." && root.Remove(dir) == nil; { // only if it is empty
				dir = path.Dir(dir)
			}
		}
	}
	for _, c := range changes {
		if c.New != nil {
			if err := w.write(root, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Workspace) applicable(root *os.Root, c Change, removed map[string]bool) error {
	if !filepath.IsLocal(c.Name) || w.excluded(c.Name) {
		return fmt.Errorf("%q is no part of the workspace", c.Name)
	}
	for dir := path.Dir(c.Name); dir != "."; dir = path.Dir(dir) {
		if removed[dir] {
			return nil
		} else if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is not a folder", dir)
		}
	}
	if info, err := root.Lstat(c.Name); err == nil && info.IsDir() && c.Old == nil {
		return fs.WalkDir(root.FS(), c.Name, func(name string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() && !removed[name] {
				err = fmt.Errorf("%s is in the way of the file %s", name, c.Name)
			}
			return err
		})
	}
	now, err := read(root, c.Name)
	if errors.Is(err, syscall.ENOTDIR) || err == nil && !now.equal(c.Old) {
		return fmt.Errorf("%s has changed since the copy was taken", c.Name)
	}
	return err
}

// write keeps a file's permissions, except that it sets or clears the executable bits.
func (w *Workspace) write(root *os.Root, c Change) error {
	if err := root.MkdirAll(path.Dir(c.Name), 0o755); err != nil {
		return err
	}
	target, mode := filepath.Join(w.dir, filepath.FromSlash(c.Name)), c.New.Mode
	// On a file system that ignores letter case, a link just made may stand where a folder was checked.
	for dir := path.Dir(c.Name); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("%s is not a folder", dir)
		}
	}
	staging, err := scratch.Staging(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer staging.Remove()
	if mode == fs.ModeSymlink {
		link := filepath.Join(staging.Path, "link")
		if err := os.Symlink(string(c.New.Data), link); err != nil {
			return err
		}
		return os.Rename(link, target)
	}
	if info, err := root.Lstat(c.Name); err == nil && info.Mode().IsRegular() {
		mode = info.Mode().Perm()
		if c.Old != nil && c.Old.Mode != c.New.Mode {
			mode = mode&^0o111 | mode>>2&c.New.Mode&0o111
		}
	}
	file, err := renameio.NewPendingFile(target, renameio.WithTempDir(staging.Path), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // after a failure, whose own error is the one to report
	if _, err := file.Write(c.New.Data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
