package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

func (a *app) envsCommand() *cli.Command {
	return &cli.Command{
		Name:        "envs",
		Usage:       "list, install, check and play envs",
		Description: "Example:\n  agentrt envs install alfworld",
		Subcommands: []*cli.Command{
			{
				Name: "list", Usage: "list the envs, their suites, and whether each is ready", Flags: []cli.Flag{jsonFlag()}, Action: a.listEnvs,
				Description: "Example:\n  agentrt envs list",
			},
			{
				Name: "install", Usage: "fetch an env's pinned data and build its image", ArgsUsage: "NAME ...", Action: a.installEnvs,
				Description: "Example:\n  agentrt envs install tau2",
				Flags: []cli.Flag{
					list("from", "use this local `FILE` in place of a download"),
					text("base-image", "build on this `IMAGE` in place of the public one (default: AGENTRT_BASE_IMAGE)"),
				},
			},
			{
				Name: "check", Usage: "play the reference solution and a do-nothing agent, for free, and check the env's rules", ArgsUsage: "[NAME]", Action: a.checkEnv,
				Description: "Example:\n  agentrt envs check ops --limit 5",
				Flags:       slices.Concat(envFlags(), testFlags(), sandboxFlags(), []cli.Flag{number("concurrency", "play `N` tasks at once", "4"), jsonFlag()}),
			},
			a.playCommand(),
		},
	}
}

// envStatus says whether an env can be run as it is.
func envStatus(ctx context.Context, kind envs.Kind, backend sandbox.Backend) (ready bool, fix string) {
	if kind.Argument != "" {
		return true, ""
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	env, err := kind.Load(ctx, envs.Source{Name: kind.Info.Name}, backend)
	if err != nil {
		return false, err.Error()
	}
	closeEnv(env)
	return true, ""
}

func closeEnv(env envs.Env) {
	if closer, ok := env.(io.Closer); ok {
		closer.Close()
	}
}

func (a *app) listEnvs(c *cli.Context) error {
	type listed struct {
		Name       string       `json:"name"`
		Aliases    []string     `json:"aliases,omitempty"`
		Argument   string       `json:"argument,omitempty"`
		Summary    string       `json:"summary"`
		Ready      bool         `json:"ready"`
		Test       string       `json:"test_suite,omitempty"`
		Train      string       `json:"train_suite,omitempty"`
		Suites     []envs.Suite `json:"suites"`
		Unverified string       `json:"unverified,omitempty"`
	}
	var all []listed
	var out strings.Builder
	for _, k := range a.runtime().Envs {
		ready, _ := envStatus(c.Context, k, a.docker(""))
		all = append(all, listed{k.Info.Name, k.Aliases, k.Argument, k.Summary, ready, k.Info.Test, k.Info.Train, k.Info.Suites, k.Unverified})
		name, state := strings.TrimSuffix(k.Info.Name+":"+k.Argument, ":"), ""
		if !ready {
			state = " [not installed]"
		}
		if k.Unverified != "" {
			state += " [unverified]"
		}
		fmt.Fprintf(&out, "%s%s\n  %s\n", name, state, k.Summary)
		var suites []string
		for _, s := range k.Info.Suites {
			suites = append(suites, strings.TrimSuffix(fmt.Sprintf("%s (%d)", s.Name, s.Size), " (0)"))
		}
		if len(suites) > 0 {
			fmt.Fprintf(&out, "  suites: %s\n", strings.Join(suites, ", "))
		}
		if k.Unverified != "" {
			fmt.Fprintf(&out, "  unverified: %s\n", k.Unverified)
		}
	}
	if c.Bool("json") {
		return a.printJSON(map[string]any{"envs": all})
	}
	return a.printf("%s\n`agentrt envs install NAME` installs one.\n", &out)
}

func (a *app) installEnvs(c *cli.Context) error {
	names, err := arguments(c, 1, 100)
	if err != nil {
		return err
	}
	for _, name := range names {
		kind, _, err := a.runtime().Env(name)
		if err != nil {
			return err
		}
		if kind.Install == nil {
			a.log.say("%s needs no installing", kind.Info.Name)
			continue
		}
		err = kind.Install(c.Context, envs.Install{
			Backend: a.docker(""), From: c.StringSlice("from"), BaseImage: cmp.Or(c.String("base-image"), a.getenv("AGENTRT_BASE_IMAGE")), Progress: a.Stderr,
		})
		if err != nil {
			return fmt.Errorf("installing %s: %w", kind.Info.Name, err)
		}
		if kind.Licence != "" {
			a.log.say("%s", kind.Licence)
		}
		if err := a.printf("%s is installed: agentrt run --env %[1]s\n", kind.Info.Name); err != nil {
			return err
		}
	}
	return nil
}

// loadEnv loads the env that a command's flags, or its one argument, name. The caller closes it.
func (a *app) loadEnv(c *cli.Context, backend sandbox.Backend) (envs.Env, envs.Opener, error) {
	stage := envs.Opener{Host: envs.Host{Backend: backend}}
	s, err := flagSettings(c)
	if _, usage := arguments(c, 0, 1); usage != nil || err != nil {
		return nil, stage, cmp.Or(err, usage)
	}
	var timeout float64
	if err := s.CommandTimeout.seconds("--command-timeout", &timeout); err != nil {
		return nil, stage, err
	}
	stage.CommandTimeout = time.Duration(timeout * float64(time.Second))
	kind, source, err := a.runtime().Env(cmp.Or(c.Args().First(), s.Env, "ops"))
	if err != nil {
		return nil, stage, err
	}
	source.Data = s.Data
	if source.Options, err = s.Option.onto(nil); err != nil {
		return nil, stage, err
	}
	env, err := kind.Load(c.Context, source, backend)
	if err != nil {
		return nil, stage, input.Errorf("%w", err)
	}
	return env, stage, nil
}

func (a *app) checkEnv(c *cli.Context) error {
	backend, err := a.backend(c.Context, c.String("sandbox"), c.String("image"))
	if err != nil {
		return err
	}
	env, stage, err := a.loadEnv(c, backend)
	if err != nil {
		return err
	}
	defer closeEnv(env)
	var tasks words
	for _, id := range c.StringSlice("task") {
		tasks = append(tasks, word(id))
	}
	result, err := envtest.Check(c.Context, env, envtest.Config{
		Stage: stage, Suite: c.String("suite"), Limit: c.Int("limit"), Tasks: tasks.split(), Concurrency: cmp.Or(c.Int("concurrency"), 4),
	})
	switch {
	case len(result.Rules) == 0:
		return err
	case c.Bool("json"):
		return cmp.Or(err, a.printJSON(result))
	}
	return cmp.Or(err, a.printf("%s", result))
}
