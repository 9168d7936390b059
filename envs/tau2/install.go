package tau2

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/internal/unpack"
)

// install fetches the five pinned files. From may hold those files, or one archive of the repository.
func install(ctx context.Context, settings envs.Install) error {
	dir, err := fetch.CacheDir("envs", "tau2")
	if err != nil {
		return err
	}
	plan := fetch.Plan{Dir: dir, Version: release, Sources: pinned(), From: settings.From, Progress: settings.Progress}
	if len(plan.From) == 1 && slices.Contains([]string{".zip", ".gz", ".tgz"}, strings.ToLower(filepath.Ext(plan.From[0]))) {
		temp, err := scratch.New("", "tau2")
		if err != nil {
			return err
		}
		defer temp.Remove()
		if plan.From, err = takeFromArchive(ctx, plan.From[0], temp.Path); err != nil {
			return input.Errorf("%w", err)
		}
	}
	plan.Build = func(_ context.Context, files []string, dir string) error {
		for i, source := range plan.Sources {
			target := filepath.Join(dir, source.Path)
			content, err := os.ReadFile(files[i])
			if err != nil {
				return err
			}
			if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, content, 0o644)); err != nil {
				return err
			}
		}
		return nil
	}
	_, err = fetch.Install(ctx, plan)
	return err
}

// takeFromArchive unpacks the pinned files, under whatever top folder, and returns their paths.
func takeFromArchive(ctx context.Context, archive, dir string) (files []string, err error) {
	sources, found := pinned(), map[string]string{}
	keep := func(name string) bool {
		for _, source := range sources {
			if top, ok := strings.CutSuffix("/"+name, "/"+source.Path); ok && strings.Count(top, "/") <= 1 {
				found[source.Path] = filepath.Join(dir, name)
				return true
			}
		}
		return false
	}
	if err := unpack.File(ctx, archive, dir, unpack.Options{Keep: keep}); err != nil {
		return nil, err
	}
	for _, source := range sources {
		if found[source.Path] == "" {
			whole := fetch.Source{Repo: repository, Ref: release}
			return nil, input.Errorf("%s does not hold %s; use %s", archive, source.Path, whole)
		}
		files = append(files, found[source.Path])
	}
	return files, nil
}
