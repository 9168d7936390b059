package appworld

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	dataVersion = "0.1.0"
	maxText     = 4 << 20
)

var (
	dataParts = []string{"api_docs", "base_dbs", "datasets", "tasks"}
	taskID    = regexp.MustCompile(`^([A-Za-z0-9-]+)_[0-9]+$`) // a scenario and a number
)

// A folder is the absolute path of AppWorld's data folder.
type folder string

func (f folder) path(parts ...string) string {
	return filepath.Join(string(f), filepath.Join(parts...))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// findData accepts AppWorld's root or the data folder in it. Empty means the installed one.
func findData(dir string) (_ folder, err error) {
	if dir == "" {
		if dir, err = fetch.CacheDir("envs", "appworld"); err != nil {
			return "", err
		}
		if _, err := fetch.Installed(dir); err != nil {
			return "", input.Errorf("appworld is not installed: run `agentrt envs install appworld`")
		}
	}
	root, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	data := folder(root)
	if exists(data.path("data", "tasks")) {
		data = folder(data.path("data"))
	}
	for _, part := range dataParts {
		if !exists(data.path(part)) {
			return "", input.Errorf("%s has no data/%s: give the folder in which `appworld download data` ran, "+
				"or run `agentrt envs install appworld`", dir, part)
		}
	}
	return data, nil
}

func (f folder) tasks(suite string) ([]envs.Task, error) {
	ids, source := wikiTraceIDs(suite), "suite "+suite
	if ids == nil {
		source = f.path("datasets", suite+".txt")
		text, err := input.ReadText(source, maxText)
		if err != nil {
			return nil, err
		}
		ids = strings.Fields(text)
	}
	if len(ids) == 0 {
		return nil, input.Errorf("%s is empty: it should list one task id a line", source)
	}
	tasks, seen := make([]envs.Task, len(ids)), map[string]bool{}
	for i, id := range ids {
		match := taskID.FindStringSubmatch(id)
		if match == nil || seen[id] {
			return nil, input.Errorf("%s: entry %d, %.60q, is repeated or is not a task id of the form scenario_1", source, i+1, id)
		}
		seen[id] = true
		tasks[i] = envs.Task{ID: id, Labels: map[string]string{envs.LabelCluster: match[1]}}
	}
	return tasks, nil
}

// read checks a task's files and returns the data that the adapter opens it with.
func (f folder) read(task envs.Task) (json.RawMessage, error) {
	id := cmp.Or(task.Context, task.ID)
	if !taskID.MatchString(id) {
		return nil, input.Errorf("%.60q is not an AppWorld task id, which has the form scenario_1", id)
	}
	needed := []string{"specs.json", "dbs"}
	if task.Context == "" {
		needed = append(needed, "ground_truth/evaluation.py", "ground_truth/test_data.json", "ground_truth/answer.json")
	}
	for _, name := range needed {
		if path := f.path("tasks", id, name); !exists(path) {
			return nil, input.Errorf("task %s lacks %s: run `agentrt envs install appworld`, or check --data", id, path)
		}
	}
	path := f.path("tasks", id, "specs.json")
	text, err := input.ReadText(path, maxText)
	if err != nil {
		return nil, err
	}
	var specs map[string]any
	if err := input.DecodeJSON([]byte(text), &specs); err != nil {
		return nil, input.Errorf("%s is not a JSON object: %w", path, err)
	}
	if version := specs["db_version"]; version != dataVersion {
		return nil, input.Errorf("%s is for version %.40v of AppWorld's data, but the engine reads %s: "+
			"run `agentrt envs install appworld` and leave out --data", path, version, dataVersion)
	}
	if task.Context != "" {
		specs["instruction"] = task.Instruction
	}
	return json.Marshal(map[string]any{"specs": specs, "has_solution": exists(f.path("tasks", id, "ground_truth", "compiled_solution.py"))})
}

// mounts shows a sandbox one task's start, and its ground truth only if the sandbox is the grader's.
func (f folder) mounts(task envs.Task, grader bool) []sandbox.Mount {
	id := cmp.Or(task.Context, task.ID)
	mounts := []sandbox.Mount{
		{Target: "/data/base_dbs", Dir: f.path("base_dbs")},
		{Target: "/data/api_docs", Dir: f.path("api_docs")},
		{Target: "/data/dbs", Dir: f.path("tasks", id, "dbs")},
	}
	if grader && task.Context == "" {
		mounts = append(mounts, sandbox.Mount{Target: "/data/ground_truth", Dir: f.path("tasks", id, "ground_truth")})
	}
	return mounts
}
