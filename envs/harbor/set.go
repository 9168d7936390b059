package harbor

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/internal/folder"
	"github.com/agentrt-go/agentrt/internal/input"
)

const maxTasks = 100_000

// read finds the tasks of dir, which is one task, a folder of them, or a folder with such folders
// named train and test.
func (e *env) read(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if isTask(dir) {
		return e.add(suiteTest, []string{dir})
	}
	loose, err := taskFolders(dir)
	if err != nil {
		return err
	}
	for _, suite := range []string{suiteTest, suiteTrain} {
		if sub := filepath.Join(dir, suite); isFolder(sub) && !isTask(sub) {
			dirs, err := taskFolders(sub)
			if err = errors.Join(err, e.add(suite, dirs)); err != nil {
				return err
			}
		}
	}
	switch split := len(e.tasks) > 0; {
	case split && len(loose) > 0:
		return input.Errorf("%s is in neither train nor test, as the other tasks are; move it into one", loose[0])
	case split && len(e.suites[suiteTest]) == 0:
		return input.Errorf("%s has training tasks but no folder of tasks named test; add one, or name %s itself", dir, filepath.Join(dir, suiteTrain))
	case split:
		return nil
	case len(loose) == 0:
		return noTasks(dir)
	}
	err = e.add(suiteTest, loose)
	e.split()
	return err
}

func noTasks(dir string) error {
	if deeper, _ := fs.Glob(os.DirFS(dir), "*/*/task.toml"); len(deeper) > 0 { // the pattern is valid
		sub, _, _ := strings.Cut(deeper[0], "/")
		return input.Errorf("%s holds no Harbor task itself; did you mean %s?", dir, filepath.Join(dir, sub))
	}
	return input.Errorf("%s holds no Harbor task; a task is a folder with task.toml and instruction.md", dir)
}

// split moves a seeded share of the tasks, spread over their categories, to the training suite.
func (e *env) split() {
	ids := slices.Sorted(maps.Keys(e.tasks))
	n := min(int(math.Round(e.options.TrainShare*float64(len(ids)))), len(ids)-1)
	if n <= 0 {
		return
	}
	// Sample takes equally from each category, which would leave small ones out of the test suite.
	// So each category is shuffled, and the share is taken evenly along their sequence.
	tasks, rank := e.list(ids), map[string]string{}
	for _, t := range tasks {
		rank[t.ID] = t.Labels[envs.LabelType] + "\x00" + folder.Sum(e.options.SplitSeed, t.ID)
	}
	slices.SortFunc(tasks, func(a, b envs.Task) int { return strings.Compare(rank[a.ID], rank[b.ID]) })
	clear(e.suites)
	for i, t := range tasks {
		suite := suiteTest
		if (i+1)*n/len(tasks) > i*n/len(tasks) {
			suite = suiteTrain
		}
		e.suites[suite] = append(e.suites[suite], t.ID)
	}
	slices.Sort(e.suites[suiteTest])
	slices.Sort(e.suites[suiteTrain])
}

func (e *env) add(suite string, dirs []string) error {
	for _, dir := range dirs {
		id := filepath.Base(dir)
		if other, taken := e.tasks[id]; taken {
			return input.Errorf("%s and %s would have the same id; rename one", other.dir, dir)
		}
		e.tasks[id] = readTask(dir)
		e.suites[suite] = append(e.suites[suite], id)
	}
	return nil
}

func taskFolders(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, input.Errorf("cannot read the folder of Harbor tasks: %w", err)
	}
	if len(entries) > maxTasks {
		return nil, input.Errorf("%s holds more than the limit of %d tasks; check that it is the right folder", dir, maxTasks)
	}
	var dirs []string
	for _, entry := range entries {
		if sub := filepath.Join(dir, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && isTask(sub) {
			dirs = append(dirs, sub)
		}
	}
	return dirs, nil
}

// isTask also holds for half a task, so that it is refused by name and not left out in silence.
func isTask(dir string) bool {
	return slices.ContainsFunc([]string{"task.toml", "instruction.md", "task.yaml"}, func(name string) bool { return exists(filepath.Join(dir, name)) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
