package harbor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/internal/folder"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	suiteTest  = "test"
	suiteTrain = "train"
	suiteAll   = "all"
)

// options are the env's settings. Exclude and KeepProcesses hold ids, which may have wildcards.
type options struct {
	VerifierNetwork bool              `json:"verifier_network"`
	KeepProcesses   []string          `json:"keep_processes"`
	Exclude         []string          `json:"exclude"`
	HostEnv         []string          `json:"host_env"`
	BuildArgs       map[string]string `json:"build_args"`
	RewardKey       string            `json:"reward_key"`
	TrainShare      float64           `json:"train_share"`
	SplitSeed       int64             `json:"split_seed"`
}

// Kind returns the env as a command offers it. The Source's Argument is the folder.
func Kind() envs.Kind {
	return envs.Kind{
		Info: envs.Info{
			Name:   "harbor",
			Suites: []envs.Suite{{Name: suiteTest}, {Name: suiteTrain}, {Name: suiteAll}},
			Test:   suiteTest, Train: suiteTrain,
			Turns: 100, TypicalTurns: 25, TypicalPrompt: 900,
		},
		Summary:  "Your own terminal tasks in Harbor's format; needs Docker",
		Argument: "DIR",
		Load:     load,
	}
}

type env struct {
	info    envs.Info
	options options
	backend sandbox.Backend
	tasks   map[string]*task
	suites  map[string][]string // sorted ids
}

// A trainable env has training tasks, whose machines serve as practice worlds.
type trainable struct{ *env }

func load(_ context.Context, source envs.Source, backend sandbox.Backend) (envs.Env, error) {
	e := &env{info: Kind().Info, options: options{TrainShare: 0.5}, backend: backend, tasks: map[string]*task{}, suites: map[string][]string{}}
	if err := input.Settings(source.Options, &e.options); err != nil {
		return nil, input.Errorf("options of the env harbor: %w", err)
	}
	switch {
	case source.Argument == "" || source.Data != "":
		return nil, input.Errorf("name the folder of tasks as in --env harbor:DIR, with no --data")
	case e.options.TrainShare < 0 || e.options.TrainShare >= 1:
		return nil, input.Errorf("the option train_share is %v, but must be at least 0 and less than 1", e.options.TrainShare)
	}
	if err := e.read(source.Argument); err != nil {
		return nil, err
	}
	if err := e.exclude(); err != nil {
		return nil, err
	}
	e.describe()
	if e.info.Train == "" {
		return e, nil
	}
	return trainable{e}, nil
}

func matches(patterns []string, id string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, id) // a malformed pattern matches nothing, which exclude reports
		return matched || pattern == id
	})
}

// exclude comes after the split, so that leaving a task out moves no other.
func (e *env) exclude() error {
	ids := slices.Sorted(maps.Keys(e.tasks))
	for _, pattern := range slices.Concat(e.options.Exclude, e.options.KeepProcesses) {
		if !slices.ContainsFunc(ids, func(id string) bool { return matches([]string{pattern}, id) }) {
			return input.Errorf("options of the env harbor: %w", input.Unknown("task", pattern, ids))
		}
	}
	e.suites[suiteAll] = ids
	for name, members := range e.suites {
		e.suites[name] = slices.DeleteFunc(members, func(id string) bool { return matches(e.options.Exclude, id) })
	}
	maps.DeleteFunc(e.tasks, func(id string, _ *task) bool { return matches(e.options.Exclude, id) })
	if len(e.suites[suiteTest]) == 0 {
		return input.Errorf("the option exclude leaves no test task")
	}
	return nil
}

func (e *env) describe() {
	e.info.Suites = nil
	for _, name := range []string{suiteTest, suiteTrain, suiteAll} {
		if n := len(e.suites[name]); n > 0 {
			e.info.Suites = append(e.info.Suites, envs.Suite{Name: name, Size: n})
		}
	}
	if len(e.suites[suiteTrain]) == 0 {
		e.info.Train = ""
	}
	digests := map[string]string{}
	for id, t := range e.tasks {
		digests[id] = t.digest
	}
	o := e.options
	e.info.Version = map[string]string{
		"tasks":            folder.Sum(digests),
		"split":            folder.Sum(e.suites),
		"agent_network":    "none",
		"verifier_network": strconv.FormatBool(o.VerifierNetwork),
		"keep_processes":   strings.Join(o.KeepProcesses, ","),
		"exclude":          strings.Join(o.Exclude, ","),
		"host_env":         strings.Join(o.HostEnv, ","),
		"reward_key":       o.RewardKey,
	}
	if len(o.BuildArgs) > 0 {
		e.info.Version["build_args"] = folder.Sum(o.BuildArgs) // their values may be secret
	}
	maps.DeleteFunc(e.info.Version, func(_, value string) bool { return value == "" })
}

func (e *env) Info() envs.Info { return e.info }

func (e *env) Tasks(_ context.Context, suite string) ([]envs.Task, error) {
	if _, err := e.info.Suite(suite); err != nil {
		return nil, err
	}
	return e.list(e.suites[suite]), nil
}

func (e *env) list(ids []string) []envs.Task {
	var tasks []envs.Task
	for _, id := range ids {
		tasks = append(tasks, envs.Task{ID: id, Labels: e.tasks[id].labels()})
	}
	return tasks
}

// Practice leaves out machines that cannot be played, which a builder would meet only after spending.
func (e trainable) Practice(context.Context) (worlds []envs.Task, faults error) {
	for _, world := range e.list(e.suites[suiteTrain]) {
		world.Context = world.ID
		if _, err := e.find(world); err != nil {
			faults = cmp.Or(faults, err)
		} else {
			worlds = append(worlds, world)
		}
	}
	if len(worlds) == 0 {
		return nil, faults
	}
	return worlds, nil
}

// find returns the task, or the training task on whose machine a practice task is set.
func (e *env) find(wanted envs.Task) (*task, error) {
	id, among := cmp.Or(wanted.Context, wanted.ID), e.suites[suiteAll]
	if wanted.Context != "" {
		among = e.suites[suiteTrain]
	}
	if _, found := slices.BinarySearch(among, id); !found {
		return nil, input.Unknown("harbor task", id, among)
	}
	t := e.tasks[id]
	if t.fault != nil {
		return nil, t.fault
	}
	for _, variables := range []map[string]string{t.config.Environment.Env, t.config.Verifier.Env} {
		if _, err := expand(variables, e.options.HostEnv); err != nil {
			return nil, input.Errorf("%s: %w", t.dir, err)
		}
	}
	return t, nil
}

// Check names every task that cannot be read, and only then builds or fetches images.
func (e *env) Check(ctx context.Context, tasks []envs.Task) error {
	var found []*task
	var faults []error
	for _, wanted := range tasks {
		t, err := e.find(wanted)
		if found = append(found, t); err != nil {
			faults = append(faults, err)
		}
	}
	if len(faults) > 0 {
		const most = 20
		return input.Errorf("%d of the tasks cannot be played; mend them, or list their ids in the option exclude:\n%w",
			len(faults), errors.Join(faults[:min(len(faults), most)]...))
	}
	for _, t := range found {
		if _, err := e.prepare(ctx, e.backend, t); err != nil {
			return err
		}
	}
	return nil
}

// A machine is a task's image, ready to start.
type machine struct {
	spec     sandbox.Spec
	digest   string
	verifier string // the user who runs the tests; "" is the agent's
}

func (e *env) prepare(ctx context.Context, backend sandbox.Backend, t *task) (machine, error) {
	m, err := t.machine.Get(ctx, func() (m machine, err error) {
		if backend == nil {
			return m, input.Errorf("it needs Docker, and there is no sandbox")
		}
		c := t.config
		m.verifier = userName(c.Verifier.User)
		m.spec = sandbox.Spec{
			Image: c.Environment.DockerImage, AsImage: true, User: userName(c.Agent.User), Dir: c.Environment.Workdir,
			Memory: c.Environment.MemoryMB << 20, Processes: 4096,
		}
		if m.spec.Env, err = expand(c.Environment.Env, e.options.HostEnv); err != nil {
			return m, err
		}
		if m.spec.Image == "" {
			building, cancel := context.WithTimeoutCause(ctx, seconds(c.Environment.BuildTimeout), errors.New("the build took longer than its build_timeout_sec"))
			defer cancel()
			if m.spec.Image, err = folder.Build(building, backend, "agentrt-harbor", t.path("environment"), e.options.BuildArgs); err != nil {
				return m, cmp.Or(context.Cause(building), err)
			}
		}
		info, err := backend.Check(ctx, m.spec)
		if m.digest = info.ImageDigest; err == nil && m.verifier == "" && m.spec.User != "" {
			m.verifier, err = imageUser(ctx, backend, m.spec.Image)
		}
		return m, err
	})
	if err != nil {
		return m, fmt.Errorf("the Harbor task %s: %w", t.id, err)
	}
	return m, nil
}

func imageUser(ctx context.Context, backend sandbox.Backend, image string) (string, error) {
	shell := sandbox.NewShell(backend, sandbox.Spec{Image: image, AsImage: true})
	user, err := must(ctx, shell, `id -un >/dev/null 2>&1 && id -un || id -u`)
	return strings.TrimSpace(user), errors.Join(err, shell.Close())
}
