package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/internal/folder"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

// Kind returns the env as a command offers it. The Source's Argument is the file.
func Kind() envs.Kind {
	return envs.Kind{
		Info:     envs.Info{Name: "mcp", Turns: 40, Steps: defaultSteps, TypicalTurns: 8, TypicalPrompt: 2500},
		Summary:  "The tools of your own MCP server, with or without tasks",
		Argument: "FILE",
		Load:     load,
	}
}

type env struct {
	info    envs.Info
	file    *file
	backend sandbox.Backend
	image   *folder.Once[string]
	// older says that the server exits when it is sent server/discover.
	older atomic.Bool
}

func load(_ context.Context, source envs.Source, backend sandbox.Backend) (envs.Env, error) {
	if source.Argument == "" || source.Data != "" {
		return nil, input.Errorf("name the file that describes the server as in --env mcp:FILE, with no --data")
	}
	if err := input.Settings(source.Options, &struct{}{}); err != nil {
		return nil, input.Errorf("the env mcp takes its settings from %s, and no options: %w", source.Argument, err)
	}
	f, err := readFile(source.Argument)
	if err != nil {
		return nil, err
	}
	e := &env{info: Kind().Info, file: f, backend: backend, image: folder.NewOnce[string]()}
	if e.info.Version, err = f.version(); err != nil {
		return nil, err
	}
	for _, suite := range []struct {
		name string
		role *string
	}{{suiteTest, &e.info.Test}, {suiteTrain, &e.info.Train}} {
		if n := len(e.list(suite.name)); n > 0 {
			e.info.Suites, *suite.role = append(e.info.Suites, envs.Suite{Name: suite.name, Size: n}), suite.name
		}
	}
	return e, nil
}

func (e *env) Info() envs.Info { return e.info }

func (e *env) Tasks(_ context.Context, suite string) ([]envs.Task, error) {
	if len(e.file.Tasks) == 0 {
		return nil, input.Errorf("%s lists no tasks; add some, or let `agentrt build --method daedalus` practise on the server's tools", e.file.path)
	}
	if _, err := e.info.Suite(suite); err != nil {
		return nil, err
	}
	return e.list(suite), nil
}

func (e *env) list(suite string) (tasks []envs.Task) {
	for _, t := range e.file.Tasks {
		if t.Suite == suite {
			tasks = append(tasks, envs.Task{
				ID: t.ID, Labels: maps.Clone(t.Labels), Context: t.World, Instruction: t.Instruction, Conditions: slices.Clone(t.Conditions),
			})
		}
	}
	return tasks
}

func (e *env) Practice(context.Context) (worlds []envs.Task, _ error) {
	for _, name := range e.file.worldNames() {
		worlds = append(worlds, envs.Task{ID: practicePrefix + name, Context: name})
	}
	return worlds, nil
}

// Check starts the server once in each world that the tasks use, or with no tasks in every world.
func (e *env) Check(ctx context.Context, tasks []envs.Task) error {
	names := e.file.worldNames()
	if len(tasks) > 0 {
		names = nil
		for _, t := range tasks {
			names = append(names, t.Context)
		}
		slices.Sort(names)
	}
	for _, name := range slices.Compact(names) {
		s, err := e.start(ctx, e.backend, name, nil)
		if err != nil {
			return cmp.Or(context.Cause(ctx), input.Errorf("%w", err))
		}
		if err := s.Close(); err != nil {
			return err
		}
	}
	return nil
}

// start starts the server in the named world, and lists its tools. check may be nil.
func (e *env) start(ctx context.Context, backend sandbox.Backend, name string, check *checker) (*server, error) {
	f := e.file
	if _, known := f.Worlds[name]; !known {
		return nil, input.Unknown("world", name, f.worldNames())
	}
	if backend == nil {
		return nil, input.Errorf("%s: its server needs a sandbox, and there is none", f.path)
	}
	image, err := e.image.Get(ctx, func() (string, error) {
		if f.Build == "" {
			return f.Image, nil
		}
		return folder.Build(ctx, backend, "agentrt-mcp", f.Build, f.BuildArgs)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	spec, version := f.spec(image, name), ""
	if check != nil {
		spec = check.wrap(spec)
	}
	if e.older.Load() {
		version = lastWithInitialize
	}
	s, exited, err := connect(ctx, backend, spec, f.timeout(), version)
	if exited && version == "" {
		if s, _, err = connect(ctx, backend, spec, f.timeout(), lastWithInitialize); err == nil {
			e.older.Store(true)
		}
	}
	if err == nil {
		if err = s.listTools(ctx, f.Tools); err != nil {
			err = errors.Join(err, s.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: starting its server: %w", f.path, err)
	}
	return s, nil
}
