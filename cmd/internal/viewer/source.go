package viewer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/agentrt-go/agentrt/harness/report"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/rundir"
)

// A source watches the folders that the viewer was given.
type source struct {
	dirs []string

	mu   sync.Mutex
	last *snapshot
}

// A snapshot is the state of the runs at one moment. It is never changed.
type snapshot struct {
	version     string
	analysis    stats.Analysis
	plots       []report.Plot
	comparisons []*comparison
	memories    []*listedMemory
	progress    []progress
}

func newSource(dirs []string) (*source, error) {
	src := &source{last: &snapshot{}}
	for _, dir := range dirs {
		info, err := os.Stat(dir)
		if err != nil {
			return nil, input.Errorf("%w; name the --out folder of `agentrt run`, or a memory", err)
		} else if !info.IsDir() {
			return nil, input.Errorf("%s is a file, and the viewer shows folders; for a CSV, use `agentrt analyze --html FILE`", dir)
		}
		src.dirs = append(src.dirs, dir)
	}
	_, err := src.snapshot()
	return src, err
}

// inside returns the path of a file in dir, and refuses one that a link or ".." puts elsewhere.
func inside(dir, name string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	info, err := root.Stat(filepath.FromSlash(name))
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a plain file", name)
	}
	return filepath.Join(dir, filepath.FromSlash(name)), err
}

// inMemory reports whether a folder below dir lies inside a memory, where a link is not the user's own.
func inMemory(dir, name string) bool {
	for name != "." {
		name = filepath.Dir(name)
		if _, err := os.Stat(filepath.Join(dir, name, "memory.json")); err == nil {
			return true
		}
	}
	return false
}

// snapshot reads the runs again if any of their files has changed, or a run has started or ended.
func (src *source) snapshot() (*snapshot, error) {
	src.mu.Lock()
	defer src.mu.Unlock()
	var trials []results.Trial
	s, state := &snapshot{}, sha256.New()
	for _, dir := range src.dirs {
		found, err := results.Find(dir)
		if err != nil {
			return nil, err
		}
		trials = append(trials, found...)
		for _, pattern := range []string{"memory.json", "*/memory.json", "*/*/memory.json", "memories/*/*/memory.json", "*/memories/*/*/memory.json"} {
			names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
			for _, name := range names {
				if !inMemory(dir, filepath.Dir(name)) {
					s.addMemory(src.last, filepath.Join(dir, filepath.Dir(name)), "")
				}
			}
		}
	}
	live := map[string]bool{} // by the trial's folder
	for _, t := range trials {
		for _, name := range []string{"run.json", "results.jsonl"} {
			if _, err := inside(t.Dir, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, input.Errorf("%s: %w", t.Dir, err)
			}
		}
		for _, name := range []string{"run.json", "results.jsonl", "episodes"} {
			if info, err := os.Stat(filepath.Join(t.Dir, name)); err == nil {
				fmt.Fprintln(state, t.Dir, name, info.Size(), info.ModTime().UnixNano())
			}
		}
		live[t.Dir] = t.Stopped == "" && rundir.InUse(rundir.Of(t.Dir))
		fmt.Fprintln(state, live[t.Dir], t.Stopped, t.MemoryDir()) // run.json may have changed since it was read
		if t.Memory != nil && t.Memory.Digest != "" {
			s.addMemory(src.last, t.MemoryDir(), t.Memory.Digest)
		}
	}
	for _, m := range s.memories {
		fmt.Fprintln(state, m.Digest, m.dir)
	}
	if s.version = hex.EncodeToString(state.Sum(nil)[:6]); src.last.version == s.version {
		return src.last, nil
	}
	if err := s.read(trials, live); err != nil {
		return nil, err
	}
	src.last = s
	return s, nil
}
