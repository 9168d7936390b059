package bridge

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

//go:embed agentrt_bridge.py
var module string

const (
	scriptDir = "/agentrt"
	// requestTimeout bounds every request other than a tool call. It allows for slow imports on a busy machine.
	requestTimeout = 10 * time.Minute
)

// An Adapter is a Python file and what it needs to run. Info, Script and Image are required.
type Adapter struct {
	Info   envs.Info
	Script string // the Python source
	Image  Image

	// Options marshals to the JSON object that the script sees as OPTIONS.
	Options any
	// Prompts names a folder of prompts. Its templates instructions, hints and opening, where they
	// exist, take the place of the script's own text. Their data is the values of the script's Brief.
	Prompts string

	// Steps limits the calls to the world's tools. Zero means no limit.
	Steps int
	// Timeout bounds one such call. Zero means two minutes.
	Timeout time.Duration
	// Memory is each sandbox's, in bytes. Zero means the back end's default.
	Memory int64

	// Mounts, if set, gives a process its data. The task is zero when tasks are being listed, and
	// grader is true in the sandbox of the script's separate Grader.
	Mounts func(task envs.Task, grader bool) []sandbox.Mount
	// Operations, if set, names what a call does; see [envs.Tracer]. Nil names mean the tool's own.
	Operations func(call agent.Call) []string
}

// Kind returns the Kind of an adapter that needs its image and nothing else. An env with options
// or data of its own replaces Load or Install with a function that calls the Adapter's.
func (a Adapter) Kind(summary string) envs.Kind {
	return envs.Kind{
		Info:    a.Info,
		Summary: summary,
		Install: a.Install,
		Load: func(ctx context.Context, source envs.Source, backend sandbox.Backend) (envs.Env, error) {
			if err := input.Settings(source.Options, &struct{}{}); err != nil {
				return nil, fmt.Errorf("options of %s: %w", a.Info.Name, err)
			}
			if source.Data != "" {
				return nil, input.Errorf("%s has its data in its image: leave out --data", a.Info.Name)
			}
			return a.Load(ctx, backend)
		},
	}
}

// Install builds the adapter's image. It does nothing if that is installed, on the same base.
func (a Adapter) Install(ctx context.Context, install envs.Install) error {
	return a.Image.install(ctx, a.Info.Name, install)
}

// Load finds the adapter's image and starts nothing. It adds the digests of the image and the
// script, and the options, to Info.Version.
func (a Adapter) Load(ctx context.Context, backend sandbox.Backend) (envs.Env, error) {
	e, err := a.load(ctx, backend)
	if err != nil {
		return nil, err
	}
	return e, nil
}

// Tag names the adapter's image.
func (a Adapter) Tag() string { return a.Image.tag(a.Info.Name) }

func (a Adapter) load(ctx context.Context, backend sandbox.Backend) (*env, error) {
	found, err := a.Image.find(ctx, a.Info.Name, backend)
	if err != nil {
		return nil, err
	}
	return a.on(backend, found)
}

// on returns the env that runs in an image, or on the back end's own files if the build record is zero.
func (a Adapter) on(backend sandbox.Backend, installed buildRecord) (*env, error) {
	options, err := json.Marshal(a.Options)
	if err != nil {
		return nil, err
	}
	version := map[string]string{"adapter": digest(module, a.Script)}
	if installed.Digest != "" {
		version["image"] = installed.Digest
	}
	if text := string(options); text != "null" && text != "{}" {
		version["options"] = text
	}
	maps.Copy(version, a.Info.Version)
	a.Info.Version = version
	a.Timeout = cmp.Or(a.Timeout, 2*time.Minute)
	return &env{adapter: a, backend: backend, suites: map[string][]envs.Task{}, spec: sandbox.Spec{
		Image:   installed.image(),
		Command: []string{"python3", "-u", scriptDir + "/adapter.py"},
		Env:     []string{"AGENTRT_OPTIONS=" + string(options), "HOME=/tmp", "PYTHONHASHSEED=0", "PYTHONUTF8=1", "PYTHONDONTWRITEBYTECODE=1"},
		Mounts:  []sandbox.Mount{{Target: scriptDir, FS: textFiles(map[string]string{"adapter.py": a.Script, "agentrt_bridge.py": module})}},
		Memory:  a.Memory,
	}}, nil
}

type env struct {
	adapter Adapter
	backend sandbox.Backend
	spec    sandbox.Spec

	mu     sync.Mutex
	suites map[string][]envs.Task // those listed so far
}

func (e *env) Info() envs.Info {
	info := e.adapter.Info
	info.Steps = cmp.Or(info.Steps, e.adapter.Steps)
	return info
}

func (e *env) Tasks(ctx context.Context, suite string) ([]envs.Task, error) {
	if _, err := e.adapter.Info.Suite(suite); err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, listed := e.suites[suite]; !listed {
		tasks, err := e.list(ctx, "tasks", map[string]string{"suite": suite})
		if err != nil {
			return nil, fmt.Errorf("listing suite %s of %s: %w", suite, e.adapter.Info.Name, err)
		}
		e.suites[suite] = tasks
	}
	return slices.Clone(e.suites[suite]), nil
}

func (e *env) list(ctx context.Context, op string, args any) ([]envs.Task, error) {
	var tasks []envs.Task
	if err := e.ask(ctx, op, args, &tasks); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for i, t := range tasks {
		if t.ID == "" || seen[t.ID] {
			return nil, input.Errorf("task number %d has the id %.200q, which is empty or taken: give each task an id of its own", i+1, t.ID)
		}
		seen[t.ID] = true
		// What Python leaves empty is absent, so that a task is the same after it has been stored.
		if string(t.Data) == "null" {
			tasks[i].Data = nil
		} else if t.Data != nil {
			tasks[i].Data, _ = json.Marshal(t.Data) // valid, since it was just decoded
		}
		if len(t.Labels) == 0 {
			tasks[i].Labels = nil
		}
		if len(t.Conditions) == 0 {
			tasks[i].Conditions = nil
		}
	}
	return tasks, nil
}

// ask puts one request to a process that has no world.
func (e *env) ask(ctx context.Context, op string, args, result any) error {
	c, err := e.start(ctx, e.backend, envs.Task{}, false)
	if err != nil {
		return err
	}
	return errors.Join(c.call(ctx, requestTimeout, op, args, result), c.process.Close())
}

func (e *env) start(ctx context.Context, backend sandbox.Backend, task envs.Task, grader bool) (*conn, error) {
	spec := e.spec
	if e.adapter.Mounts != nil {
		spec.Mounts = slices.Concat(spec.Mounts, e.adapter.Mounts(task, grader))
	}
	process, err := backend.Start(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("starting the sandbox of %s: %w", e.adapter.Info.Name, err)
	}
	return newConn(process), nil
}
