package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// A TaskFile holds the tasks that a builder wrote. It can be run as a suite.
type TaskFile struct {
	Env   string             `json:"env"`
	Tasks []memory.Generated `json:"tasks"`
}

// ReadTaskFile reads generated tasks, from a file of at most 64 MiB.
func ReadTaskFile(path string) (TaskFile, error) {
	var file TaskFile
	text, err := input.ReadText(path, 64<<20)
	if err != nil {
		return file, err
	}
	if err := input.Settings([]byte(text), &file); err != nil {
		return file, input.Errorf("%s: %w", path, err)
	}
	seen := map[string]bool{}
	for i, t := range file.Tasks {
		if t.ID == "" || seen[t.ID] || t.Instruction == "" || len(t.Conditions) == 0 {
			return file, input.Errorf("%s: task %d needs an id of its own, an instruction and conditions", path, i+1)
		}
		seen[t.ID] = true
	}
	if len(file.Tasks) == 0 {
		return file, input.Errorf("%s holds no tasks", path)
	}
	return file, nil
}

// A selection is the test tasks that come from one suite.
type selection struct {
	suite envs.Suite
	tasks []envs.Task
}

// selectTasks picks a comparison's test tasks.
func selectTasks(ctx context.Context, env envs.Env, c Comparison) ([]selection, error) {
	info := env.Info()
	if c.Suite == "" && len(c.Tasks) > 0 {
		return findTasks(ctx, env, c.Tasks)
	}
	if c.Suite == "" && info.Test == "" {
		return nil, errNoTasks(info)
	}
	s, err := listSuite(ctx, env, cmp.Or(c.Suite, info.Test))
	if err != nil {
		return nil, err
	}
	if len(c.Tasks) > 0 {
		known := taskIDs(s.tasks)
		for _, id := range c.Tasks {
			if !slices.Contains(known, id) {
				return nil, input.Unknown("task in the suite "+s.suite.Name, id, known)
			}
		}
		s.tasks = slices.DeleteFunc(slices.Clone(s.tasks), func(t envs.Task) bool { return !slices.Contains(c.Tasks, t.ID) })
	}
	s.tasks = envs.Sample(s.tasks, c.Limit, c.Seed)
	return []selection{s}, nil
}

func errNoTasks(info envs.Info) error {
	return input.Errorf("%s has no tasks of its own: `agentrt build --method daedalus` writes some, which --suite FILE.json then runs", info.Name)
}

func listSuite(ctx context.Context, env envs.Env, name string) (s selection, err error) {
	info := env.Info()
	if strings.HasSuffix(strings.ToLower(name), ".json") {
		file, err := ReadTaskFile(name)
		if err != nil {
			return s, err
		}
		if file.Env != info.Name {
			return s, input.Errorf("%s holds tasks for the env %q, not %s: add --env %[2]s", name, file.Env, info.Name)
		}
		for _, t := range file.Tasks {
			s.tasks = append(s.tasks, t.Task)
		}
		s.suite.Name = "generated-" + runfolder.Digest(s.tasks)[:8]
		return s, nil
	}
	if s.suite, err = findSuite(info, name); err != nil {
		return s, err
	}
	if s.tasks, err = env.Tasks(ctx, s.suite.Name); err == nil && len(s.tasks) == 0 {
		err = input.Errorf("the suite %s of %s has no tasks", name, info.Name)
	}
	return s, err
}

// findSuite looks a suite up by name. It ignores letter case and treats - and _ alike, because benchmarks
// and papers spell these names differently.
func findSuite(info envs.Info, name string) (envs.Suite, error) {
	for _, s := range info.Suites {
		if strings.EqualFold(strings.ReplaceAll(s.Name, "_", "-"), strings.ReplaceAll(name, "_", "-")) {
			return s, nil
		}
	}
	return info.Suite(name)
}

// findTasks takes each task from the first suite that has it, starting with the default one.
func findTasks(ctx context.Context, env envs.Env, ids []string) (found []selection, _ error) {
	info, missing := env.Info(), slices.Clone(ids)
	names := []string{info.Test}
	for _, suite := range info.Suites {
		names = append(names, suite.Name)
	}
	var known []string
	var firstErr error
	for _, name := range slices.Compact(names) {
		s, err := listSuite(ctx, env, name)
		if err != nil { // the data need not hold every suite
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		known = append(known, taskIDs(s.tasks)...)
		s.tasks = slices.DeleteFunc(slices.Clone(s.tasks), func(t envs.Task) bool { return !slices.Contains(missing, t.ID) })
		missing = slices.DeleteFunc(missing, func(id string) bool { return slices.Contains(taskIDs(s.tasks), id) })
		if len(s.tasks) > 0 {
			found = append(found, s)
		}
		if len(missing) == 0 {
			return found, nil
		}
	}
	if len(known) == 0 && firstErr != nil {
		return nil, firstErr
	}
	slices.Sort(known)
	return nil, input.Unknown(info.Name+" task", missing[0], slices.Compact(known))
}

// FindTask returns the task with that id, from any suite of env.
func FindTask(ctx context.Context, env envs.Env, id string) (envs.Task, error) {
	found, err := findTasks(ctx, env, []string{id})
	if err != nil {
		return envs.Task{}, err
	}
	return found[0].tasks[0], nil
}

func taskIDs(tasks []envs.Task) []string {
	ids := make([]string, len(tasks))
	for i, t := range tasks {
		ids[i] = t.ID
	}
	return ids
}

// canonical returns a JSON object with its keys sorted, or nil if it is empty.
func canonical(object json.RawMessage) json.RawMessage {
	var tree map[string]any
	if json.Unmarshal(object, &tree) != nil || len(tree) == 0 {
		return nil
	}
	sorted, _ := json.Marshal(tree) // it came from JSON
	return sorted
}
