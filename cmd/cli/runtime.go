package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/alfworld"
	"github.com/agentrt-go/agentrt/envs/appworld"
	"github.com/agentrt-go/agentrt/envs/automationbench"
	"github.com/agentrt-go/agentrt/envs/bridge"
	"github.com/agentrt-go/agentrt/envs/harbor"
	"github.com/agentrt-go/agentrt/envs/mcp"
	"github.com/agentrt-go/agentrt/envs/ops"
	"github.com/agentrt-go/agentrt/envs/plancraft"
	"github.com/agentrt-go/agentrt/envs/scienceworld"
	"github.com/agentrt-go/agentrt/envs/tau2"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/connect"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/baselines"
	"github.com/agentrt-go/agentrt/memory/daedalus"
	"github.com/agentrt-go/agentrt/memory/exprag"
	"github.com/agentrt-go/agentrt/memory/store"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/bwrap"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

// runtime returns a Runtime with every env and method, and no back end yet.
func (a *app) runtime() *harness.Runtime {
	kinds := []envs.Kind{
		ops.Kind(), alfworld.Kind(), tau2.Kind(), appworld.Kind(), scienceworld.Kind(), plancraft.Kind(), automationbench.Kind(),
		harbor.Kind(), mcp.Kind(), bridge.Kind(),
	}
	methods := slices.Concat(wikitrace.Methods(), daedalus.Methods(), baselines.Methods(), []memory.Method{exprag.Method(), store.Method()})
	return &harness.Runtime{
		Envs:       extend(kinds, a.Envs, func(k envs.Kind) string { return k.Info.Name }),
		Methods:    extend(methods, a.Methods, func(m memory.Method) string { return m.Name }),
		LoadMethod: a.loadMethod, Connect: a.connect, Instrument: a.instrument, Version: programVersion(),
		Progress: a.log.progress, Warn: func(text string) { a.log.say("warning: %s", text) },
	}
}

func extend[T any](builtin, own []T, name func(T) string) []T {
	return append(slices.DeleteFunc(builtin, func(b T) bool {
		return slices.ContainsFunc(own, func(o T) bool { return name(o) == name(b) })
	}), own...)
}

// getenv looks in the environment, and then in .env.
func (a *app) getenv(name string) string {
	values, _ := a.dotenv() // connect reports a bad file
	return cmp.Or(a.Getenv(name), values[name])
}

func (a *app) connect(m harness.Model) (harness.Connection, error) {
	if _, err := a.dotenv(); err != nil {
		return harness.Connection{}, err
	}
	return a.traced(connect.OpenAI(a.getenv))(m)
}

// defaultModel returns a small model of the provider whose key is set, or "".
func (a *app) defaultModel() string {
	switch {
	case a.getenv("OPENAI_API_KEY") != "":
		return "openai/gpt-5.4-mini"
	case a.getenv("OPENROUTER_API_KEY") != "":
		return "openrouter/deepseek/deepseek-v4-flash"
	}
	return ""
}

func (a *app) docker(image string) *docker.Backend {
	return docker.New(docker.Config{Image: cmp.Or(image, a.getenv("AGENTRT_IMAGE")), Progress: a.Stderr})
}

// backend returns the back end of that name. "auto" prefers Docker, and never means no sandbox.
func (a *app) backend(ctx context.Context, name, image string) (sandbox.Backend, error) {
	return a.chooseBackend(ctx, name, image, true)
}

// chooseBackend is backend. Unless it may fetch an image, it takes a Docker engine that answers for one that works.
func (a *app) chooseBackend(ctx context.Context, name, image string, mayFetch bool) (sandbox.Backend, error) {
	engine := a.docker(image)
	switch strings.ToLower(cmp.Or(name, "auto")) {
	case "docker":
		return engine, nil
	case "bwrap", "bubblewrap":
		if image != "" {
			return nil, input.Errorf("bubblewrap has no images: leave out --image, or use --sandbox docker")
		}
		return bwrap.New(), nil
	case "none":
		return nil, input.Errorf("this command needs a sandbox: choose auto, docker or bwrap")
	case "auto":
	default:
		return nil, input.Unknown("sandbox", name, []string{"auto", "docker", "bwrap", "none"})
	}
	noDocker := engine.Ping(ctx)
	if image != "" || noDocker == nil && (engine.Image() != docker.DefaultImage || !mayFetch) {
		return engine, nil // the user asked for an image, so they must be told that it is missing
	}
	if noDocker == nil {
		if _, noDocker = engine.Check(ctx, sandbox.Spec{}); noDocker == nil {
			return engine, nil
		}
		a.log.say("warning: trying bubblewrap, because Docker is not usable: %v", noDocker)
	}
	if _, err := bwrap.New().Check(ctx, sandbox.Spec{}); err != nil {
		return nil, input.Errorf("no sandbox works here, and agentrt never runs without one\n  Docker: %w\n  bubblewrap: %w", noDocker, err)
	}
	return bwrap.New(), nil
}
