package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

// Kind offers a user's own adapter, as python:FILE.
//
// With Docker, its image is built on first use from the sandbox's default image and the
// requirements.txt beside the file, if any. A back end without images uses the host's python3.
func Kind() envs.Kind {
	return envs.Kind{
		Info:     envs.Info{Name: "python"},
		Argument: "FILE",
		Summary:  "Your own env, written as one Python file",
		Load:     loadFile,
	}
}

type fileOptions struct {
	Steps    int            `json:"steps"`
	Timeout  float64        `json:"timeout_seconds"`
	Memory   int64          `json:"memory_mib"`
	Packages []string       `json:"packages"`
	Settings map[string]any `json:"settings"`
}

func loadFile(ctx context.Context, source envs.Source, backend sandbox.Backend) (envs.Env, error) {
	a, err := readAdapter(source)
	if err != nil {
		return nil, err
	}
	e, err := a.loadOrBuild(ctx, backend)
	if err != nil {
		return nil, err
	}
	var described struct {
		Suites   []string
		Practice bool
	}
	if err := e.ask(ctx, "describe", nil, &described); err != nil {
		return nil, input.Errorf("%s must import agentrt_bridge and call serve: %w", source.Argument, err)
	}
	if len(described.Suites) == 0 {
		return nil, input.Errorf("%s gives serve no suites: name at least one", source.Argument)
	}
	info := &e.adapter.Info
	info.Name = "python:" + strings.TrimSuffix(filepath.Base(source.Argument), ".py")
	info.Test = described.Suites[len(described.Suites)-1]
	for _, name := range described.Suites {
		info.Suites = append(info.Suites, envs.Suite{Name: name})
	}
	if slices.Contains(described.Suites, "test") {
		info.Test = "test"
	}
	if slices.Contains(described.Suites, "train") {
		info.Train = "train"
	}
	if described.Practice {
		return practicer{e}, nil
	}
	return e, nil
}

func readAdapter(source envs.Source) (a Adapter, err error) {
	const limit = 4 << 20
	if source.Argument == "" {
		return a, input.Errorf("name the env's file, as in --env python:my_env.py")
	}
	var options fileOptions
	if err := input.Settings(source.Options, &options); err != nil {
		return a, input.Errorf("options of %s: %w", source.Argument, err)
	}
	if options.Steps < 0 || options.Timeout < 0 || options.Timeout > 1e6 || options.Memory < 0 || options.Memory > 1<<30 {
		return a, input.Errorf("options of %s: steps, timeout_seconds (at most a million) and memory_mib must be positive", source.Argument)
	}
	a = Adapter{
		Info:    envs.Info{Name: "python", Version: map[string]string{}},
		Image:   Image{Packages: options.Packages, resolve: true},
		Options: options.Settings,
		Steps:   options.Steps,
		Timeout: time.Duration(options.Timeout * float64(time.Second)),
		Memory:  options.Memory << 20,
	}
	if a.Steps > 0 || a.Timeout > 0 || a.Memory > 0 {
		a.Info.Version["limits"] = fmt.Sprintf("%d steps, %s, %d MiB", a.Steps, a.Timeout, options.Memory)
	}
	if a.Script, err = input.ReadText(source.Argument, limit); err != nil {
		return a, err
	}
	a.Image.Requirements, err = input.ReadText(filepath.Join(filepath.Dir(source.Argument), "requirements.txt"), limit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return a, err
	}
	if source.Data == "" {
		return a, nil
	}
	dir, err := filepath.Abs(source.Data)
	if err == nil {
		a.Info.Version["data"], err = DigestData(dir, ".")
	}
	if err != nil {
		return a, input.Errorf("--data must name a folder of readable files: %w", err)
	}
	a.Mounts = func(envs.Task, bool) []sandbox.Mount {
		return []sandbox.Mount{{Target: "/data", Dir: dir}}
	}
	return a, nil
}

func (a Adapter) loadOrBuild(ctx context.Context, backend sandbox.Backend) (*env, error) {
	if backend == nil {
		return nil, input.Errorf("a Python env needs a sandbox")
	}
	base, err := backend.Check(ctx, sandbox.Spec{})
	if err != nil {
		return nil, err
	}
	if base.Image == "" && strings.TrimSpace(a.Image.Requirements) == "" && len(a.Image.Packages) == 0 {
		return a.on(backend, buildRecord{})
	}
	a.Image.Base = cmp.Or(base.ImageDigest, base.Image)
	if err := a.Install(ctx, envs.Install{Backend: backend, BaseImage: base.Image, Progress: os.Stderr}); err != nil {
		return nil, err
	}
	return a.load(ctx, backend)
}

type practicer struct{ *env }

func (p practicer) Practice(ctx context.Context) ([]envs.Task, error) {
	return p.list(ctx, "practice", nil)
}
