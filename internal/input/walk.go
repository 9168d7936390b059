package input

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The reasons for which [Walk] does not enter a folder that it could.
var (
	ErrWalked = errors.New("it is the same folder as")
	ErrLoop   = errors.New("it is a link to a folder that it lies in")
)

// An Entry is a file or folder that [Walk] has reached.
type Entry struct {
	// Path starts with the root as it was given. Real is absolute and holds no link, so it is the same by every route.
	Path, Real string
	// Type is that of the link's target, if Link is set.
	Type fs.FileMode
	// Link says that the entry is a link, and Linked that it or a folder between it and the root is one.
	Link, Linked bool
	// Err says why it is not entered or cannot be read. It wraps ErrWalked if nothing is lost by that.
	Err error
}

// Walk visits root and all below it, following links. It is for folders that the user gave, not for what a
// sandbox wrote or a download holds: return fs.SkipDir for those, and fs.SkipAll to stop.
//
// Each folder is entered once. Links are followed after all else, so what has a path of its own is found by that
// path. A folder that cannot be listed is visited a second time, with the error.
func Walk(root string, visit func(Entry) error) error {
	w := walker{visit: visit, entered: map[string]string{}}
	top := resolve(Entry{Path: root})
	err := w.walk(top)
	for i := 0; err == nil && i < len(w.links); i++ {
		e := resolve(w.links[i])
		if e.Err == nil && w.entered[e.Real] == "" && (holds(e.Real, top.Real) || holds(e.Real, w.links[i].Real)) {
			e.Err = ErrLoop // following it would take in everything beside the folder that the user named
		}
		err = w.walk(e)
	}
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

type walker struct {
	visit   func(Entry) error
	entered map[string]string // paths, by real path
	links   []Entry
}

func holds(dir, path string) bool {
	inside, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(inside)
}

func resolve(e Entry) Entry {
	info, err := os.Stat(e.Path)
	if err == nil {
		e.Type = info.Mode().Type()
		e.Real, err = RealPath(e.Path)
	}
	if e.Err = err; err != nil && e.Link {
		target, _ := os.Readlink(e.Path) // only to name it
		e.Err = fmt.Errorf("it is a link to %s, which cannot be reached: %w", target, errors.Unwrap(err))
	}
	return e
}

func (w *walker) walk(e Entry) error {
	if earlier, ok := w.entered[e.Real]; ok && e.Err == nil {
		e.Err = fmt.Errorf("%w %s", ErrWalked, earlier)
	}
	if err := w.visit(e); errors.Is(err, fs.SkipDir) {
		return nil
	} else if err != nil || e.Err != nil || !e.Type.IsDir() {
		return err
	}
	w.entered[e.Real] = e.Path
	entries, err := os.ReadDir(e.Path)
	if e.Err = err; err != nil {
		return w.walk(e)
	}
	for _, entry := range entries {
		inner := Entry{Path: filepath.Join(e.Path, entry.Name()), Real: filepath.Join(e.Real, entry.Name()), Type: entry.Type(), Linked: e.Linked}
		if entry.Type() == fs.ModeSymlink {
			inner.Link, inner.Linked = true, true
			w.links = append(w.links, inner)
		} else if err := w.walk(inner); err != nil {
			return err
		}
	}
	return nil
}

// RealPath returns the absolute path, with no link in it, of something that exists.
func RealPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
