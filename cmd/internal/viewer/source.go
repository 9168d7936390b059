package viewer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/harness/report"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/memory"
)

// A source watches the folders that the viewer was given.
type source struct {
	dirs []string

	mu       sync.Mutex
	last     *snapshot
	memories map[string]*listedMemory // by digest; a memory never changes, so it is opened once
}

// A snapshot is the state of the runs at one moment. It is never changed.
type snapshot struct {
	version     string
	analysis    stats.Analysis
	plots       []report.Plot
	comparisons []*comparison
	memories    []*listedMemory
}

// A comparison is the arms of one env, suite and model.
type comparison struct {
	key      stats.Key
	arms     []*arm
	baseline *arm // or nil
	tasks    []string
	live     bool
}

type arm struct {
	stats.Row
	trials []*trial
}

type trial struct {
	results.Trial
	// rows has the status "running" for an episode that has a transcript and no result.
	rows map[string]results.Row
}

const statusRunning = "running"

// A listedMemory is a memory of which only the manifest has been read. It is opened when a page needs it.
type listedMemory struct {
	memory.Manifest
	Name, URL string
	open      func() (*memory.Memory, error)
}

func newSource(dirs []string) (*source, error) {
	src := &source{memories: map[string]*listedMemory{}}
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

// snapshot reads the runs again if any of their files has changed.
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
				if path, err := inside(dir, name); err == nil {
					src.addMemory(s, filepath.Dir(path), "")
				}
			}
		}
	}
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
		if t.Memory != nil && t.Memory.Digest != "" {
			src.addMemory(s, t.MemoryDir(), t.Memory.Digest)
		}
	}
	for _, m := range s.memories {
		fmt.Fprintln(state, m.Digest)
	}
	if s.version = hex.EncodeToString(state.Sum(nil)[:6]); src.last != nil && src.last.version == s.version {
		return src.last, nil
	}
	if err := s.read(trials); err != nil {
		return nil, err
	}
	src.last = s
	return s, nil
}

// addMemory lists the memory in dir. A memory that a trial names may lie outside the run folder, and is listed
// only if it has the digest that the trial recorded.
func (src *source) addMemory(s *snapshot, dir, digest string) {
	manifest, err := memory.ReadManifest(dir)
	if err != nil || digest != "" && manifest.Digest != digest || strings.HasPrefix(filepath.Base(dir), ".saving-") {
		return
	}
	m := src.memories[manifest.Digest]
	if m == nil {
		id := sha256.Sum256([]byte(manifest.Digest))
		absolute, _ := filepath.Abs(dir) // only to name it
		m = &listedMemory{
			Manifest: manifest, Name: filepath.Base(absolute), URL: "/memory/" + hex.EncodeToString(id[:6]),
			open: sync.OnceValues(func() (*memory.Memory, error) { return memory.Open(dir) }),
		}
		src.memories[manifest.Digest] = m
	}
	if !slices.Contains(s.memories, m) {
		s.memories = append(s.memories, m)
	}
}

// memoryOf returns a trial's memory, or nil.
func (s *snapshot) memoryOf(t *trial) *listedMemory {
	for _, m := range s.memories {
		if t.Memory != nil && t.Memory.Digest == m.Digest {
			return m
		}
	}
	return nil
}

func (s *snapshot) read(trials []results.Trial) error {
	data, err := stats.FromTrials(trials)
	if err != nil {
		return err
	}
	if s.analysis, err = stats.Analyze(data, stats.Options{}); err != nil {
		return err
	}
	s.plots = report.Plots(s.analysis)
	byDir := map[string]results.Trial{}
	for _, t := range trials {
		byDir[t.Dir] = t
	}
	for _, section := range report.Sections(s.analysis) {
		rows := section.Rows
		if len(rows) == 0 { // it spans several comparisons
			continue
		}
		c, listed := &comparison{key: rows[0].Key}, map[string]bool{}
		for _, row := range rows {
			a := &arm{Row: row}
			for _, dir := range row.Dirs {
				t, ids, err := readTrial(byDir[dir])
				if err != nil {
					return err
				}
				a.trials = append(a.trials, t)
				for _, id := range ids {
					if !listed[id] {
						listed[id], c.tasks = true, append(c.tasks, id)
					}
				}
			}
			slices.SortFunc(a.trials, func(t, u *trial) int { return t.Key.Trial - u.Key.Trial })
			if c.arms, c.live = append(c.arms, a), c.live || a.Graded < a.Planned; a.Arm == a.Baseline {
				c.baseline = a
			}
		}
		s.comparisons = append(s.comparisons, c)
	}
	return nil
}

// readTrial also returns the ids of the tasks that were planned or have a row.
func readTrial(from results.Trial) (*trial, []string, error) {
	rows, err := from.Rows()
	if err != nil {
		return nil, nil, err
	}
	t, ids, claimed := &trial{from, make(map[string]results.Row, len(rows))}, slices.Clone(from.Tasks), map[string]bool{}
	for _, r := range rows {
		t.rows[r.Task], claimed[r.Episode], ids = r, true, append(ids, r.Task)
	}
	if len(rows) < len(from.Tasks) {
		_ = fs.WalkDir(os.DirFS(t.Dir), "episodes", func(name string, d fs.DirEntry, err error) error {
			if err == nil && !d.IsDir() && !claimed[name] {
				t.noteRunning(name)
			}
			return nil // a live run's files come and go
		})
	}
	return t, ids, nil
}

func (t *trial) noteRunning(name string) {
	path, err := inside(t.Dir, name)
	if err != nil {
		return
	}
	_ = jsonl.Read(path, func(r results.Record) error {
		if r.Start != nil && t.rows[r.Start.Task].Status == "" {
			t.rows[r.Start.Task] = results.Row{Task: r.Start.Task, Episode: name, Result: results.Result{Status: statusRunning}}
		}
		return fs.SkipAll // the first record is enough
	})
}

// comparison returns the one that a request names, or the first if it names none.
func (s *snapshot) comparison(r *http.Request) (*comparison, error) {
	asked := stats.Key{Env: r.FormValue("env"), Suite: r.FormValue("suite"), Model: r.FormValue("model")}
	for _, c := range s.comparisons {
		if asked == (stats.Key{}) || asked == (stats.Key{Env: c.key.Env, Suite: c.key.Suite, Model: c.key.Model}) {
			return c, nil
		}
	}
	return nil, notFound("these runs have no results for %q", comparisonTitle(asked))
}

func (c *comparison) url(path string, query ...string) string {
	return address(path, append([]string{"env", c.key.Env, "suite", c.key.Suite, "model", c.key.Model}, query...)...)
}

// arm returns the arm with that label, or otherwise if the label is empty.
func (c *comparison) arm(label string, otherwise *arm) (*arm, error) {
	if label == "" {
		return otherwise, nil
	}
	for _, a := range c.arms {
		if a.Arm == label {
			return a, nil
		}
	}
	return nil, notFound("%s has no arm %q", comparisonTitle(c.key), label)
}

func comparisonTitle(k stats.Key) string { return display.Title(k.Env, k.Suite, k.Model) }
