package automationbench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/bridge"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/unpack"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	version = "1.0.6"
	commit  = "4a8e1061254004d9dac807054eed33fad7d1ff14"
)

// BuildImage installs what AutomationBench needs without the package itself, which is enough for a checkout of
// one's own.
//
// Deprecated: Only agentrt needs it. Use the Install function of [Kind].
func BuildImage(ctx context.Context, how envs.Install) error { return adapter().Install(ctx, how) }

func install(ctx context.Context, how envs.Install) error {
	if err := BuildImage(ctx, how); err != nil {
		return err
	}
	dir, err := fetch.CacheDir("envs", "automationbench")
	if err != nil {
		return err
	}
	_, err = fetch.Install(ctx, fetch.Plan{
		Dir: dir, Version: version, From: how.From, Progress: how.Progress,
		Sources: []fetch.Source{{Repo: "zapier/AutomationBench", Ref: commit}},
		Build: func(ctx context.Context, files []string, dir string) error {
			if err := unpack.File(ctx, files[0], dir, unpack.Options{Strip: 1}); err != nil {
				return err
			}
			if _, err := findPackage(dir); err != nil {
				return input.Errorf("%s is not an archive of the AutomationBench repository", files[0])
			}
			return nil
		},
	})
	return err
}

// findPackage returns the Python package in a checkout. Empty means the installed one.
func findPackage(checkout string) (dir string, err error) {
	if checkout == "" {
		if checkout, err = fetch.CacheDir("envs", "automationbench"); err != nil {
			return "", err
		}
		if _, err := fetch.Installed(checkout); err != nil {
			return "", input.Errorf("automationbench is not installed: run `agentrt envs install automationbench`")
		}
	}
	for _, dir := range []string{filepath.Join(checkout, "automationbench"), checkout} {
		if _, err := os.Stat(filepath.Join(dir, "task_contract.py")); err == nil {
			return filepath.Abs(dir)
		}
	}
	return "", input.Errorf("%s has no automationbench/task_contract.py: give a checkout of AutomationBench %s, "+
		"or run `agentrt envs install automationbench`", checkout, version)
}

func load(ctx context.Context, source envs.Source, backend sandbox.Backend) (envs.Env, error) {
	if err := input.Settings(source.Options, &struct{}{}); err != nil {
		return nil, fmt.Errorf("options of automationbench: %w", err)
	}
	dir, err := findPackage(source.Data)
	if err != nil {
		return nil, err
	}
	digest, err := bridge.DigestData(dir, ".")
	if err != nil {
		return nil, err
	}
	a := adapter()
	a.Info.Version = map[string]string{"data": digest}
	a.Mounts = func(envs.Task, bool) []sandbox.Mount {
		return []sandbox.Mount{{Target: "/data/automationbench", Dir: dir}}
	}
	bridged, err := a.Load(ctx, backend)
	if err != nil {
		return nil, err
	}
	return env{bridged}, nil
}
