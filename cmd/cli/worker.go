package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/connect"
	"github.com/agentrt-go/agentrt/harness/temporal"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

// temporalFlags say where a command runs, and so are no settings of a config.
func temporalFlags() []cli.Flag {
	return append(clusterFlags(), category("Workers",
		text("heartbeat", "the `DURATION` between a worker's reports on an episode, each of which Temporal Cloud bills (default: 2s)"))...)
}

func clusterFlags() []cli.Flag {
	return category("Workers",
		text("temporal", "the Temporal server, as `HOST:PORT`, through which workers play the episodes"),
		text("namespace", "Temporal's `NAMESPACE` (default: TEMPORAL_NAMESPACE, or default)"),
		text("task-queue", "the task queue's `NAME` (default: TEMPORAL_TASK_QUEUE, or agentrt)"),
		text("store", "a shared `FOLDER` or s3://BUCKET/PREFIX for memories and large transcripts (default: through Temporal)"),
	)
}

func (a *app) dial(c *cli.Context) (*temporal.Cluster, error) {
	if _, err := a.dotenv(); err != nil {
		return nil, err
	}
	var heartbeat float64
	if err := word(c.String("heartbeat")).seconds("--heartbeat", &heartbeat); err != nil {
		return nil, err
	}
	return temporal.Dial(c.Context, temporal.Config{
		Heartbeat: time.Duration(heartbeat * float64(time.Second)),
		Address:   c.String("temporal"), Namespace: c.String("namespace"), TaskQueue: c.String("task-queue"), Store: c.String("store"), Getenv: a.getenv,
	})
}

// checkWorkerFlags refuses flags that do not go with a run's use of workers, or with its lack of them.
func checkWorkerFlags(c *cli.Context, s *setup) error {
	switch {
	case !c.IsSet("temporal"):
		for _, flag := range temporalFlags() {
			if name := flag.Names()[0]; c.IsSet(name) {
				return input.Errorf("--%s is for a run on workers: add --temporal HOST:PORT", name)
			}
		}
	case s.experiment.Replay != nil:
		return input.Errorf("a replay must run on the machine that has its recording: leave out --temporal")
	case s.experiment.NoSandbox:
		return input.Errorf("workers play episodes in their own sandboxes, so --sandbox none cannot use them")
	}
	return nil
}

// distribute has a run's episodes played by workers, if its flags ask for that. The caller calls done.
func (a *app) distribute(c *cli.Context, s *setup) (done func(), err error) {
	if err := checkWorkerFlags(c, s); err != nil || !c.IsSet("temporal") {
		return func() {}, err
	}
	if _, err := s.rt.Backend.Check(c.Context, sandbox.Spec{}); err != nil {
		absent := workersSandbox{sandbox.Info{Backend: "bwrap"}, err}
		if engine, ok := s.rt.Backend.(*docker.Backend); ok {
			absent.info = sandbox.Info{Backend: "docker", Image: engine.Image()}
		}
		s.rt.Backend = absent
	}
	cluster, err := a.dial(c)
	if err != nil {
		return nil, err
	}
	s.rt.Workers = cluster
	return cluster.Close, nil
}

// A workersSandbox stands for a back end that the workers must have, and that this machine lacks.
type workersSandbox struct {
	info  sandbox.Info
	cause error
}

func (w workersSandbox) Start(context.Context, sandbox.Spec) (sandbox.Process, error) {
	return nil, input.Errorf("this part of the run needs a sandbox on this machine too: %w", w.cause)
}

func (w workersSandbox) Check(ctx context.Context, spec sandbox.Spec) (sandbox.Info, error) {
	if spec.Image != "" {
		_, err := w.Start(ctx, spec)
		return sandbox.Info{}, err
	}
	return w.info, nil
}

func (a *app) workerCommand() *cli.Command {
	return &cli.Command{
		Name:  "worker",
		Usage: "play the episodes of runs that were started with --temporal",
		Description: "It uses its own keys, sandbox and benchmark data. SIGTERM or Ctrl-C lets it finish its episodes, and a second stops it at once.\n" +
			"Whoever can submit to the task queue can run episodes here.\n\nExample:\n  agentrt worker --temporal localhost:7233 --concurrency 16",
		Flags: append(clusterFlags(),
			number("concurrency", "play `N` episodes at once", "4"),
			text("sandbox", "take only runs on this back end: `docker` or bwrap (default: each run's own)"),
			text("image", "take only runs with this Docker `IMAGE` (default: each run's own)"),
			list("base-url", "the `URL` of a server that may be sent AGENTRT_API_KEY; any other is called with no key"),
			list("host-env", "a `VARIABLE` of this machine that a run's option host_env may hand to its tasks"),
		),
		Action: a.work,
	}
}

func (a *app) work(c *cli.Context) error {
	only := strings.ToLower(c.String("sandbox"))
	if only == "auto" {
		only = ""
	}
	if c.IsSet("concurrency") && c.Int("concurrency") < 1 {
		return input.Errorf("concurrency must be at least 1")
	} else if only != "" {
		if _, err := a.backend(c.Context, only, c.String("image")); err != nil {
			return err
		}
	}
	cluster, err := a.dial(c)
	if err != nil {
		return err
	}
	defer cluster.Close()
	rt := a.runtime()
	rt.Connect = a.traced(connect.Worker(a.getenv, c.StringSlice("base-url")...))
	if a.getenv("AGENTRT_API_KEY") != "" && !c.IsSet("base-url") {
		a.log.say("warning: AGENTRT_API_KEY is sent to no server until --base-url names it")
	}
	for i := range rt.Envs {
		rt.Envs[i].Load = withholdVariables(rt.Envs[i], c.StringSlice("host-env"))
	}
	return cluster.Work(c.Context, temporal.Worker{
		Runtime: rt, Concurrency: c.Int("concurrency"), Log: func(text string) { a.log.say("%s", text) },
		Sandbox: func(ctx context.Context, want sandbox.Info) (sandbox.Backend, error) {
			name := cmp.Or(only, want.Backend)
			if name != "docker" {
				return a.backend(ctx, name, "")
			}
			return a.docker(cmp.Or(c.String("image"), want.Image)), nil
		},
	})
}

// withholdVariables keeps a run from reading a worker's keys through a task's environment.
func withholdVariables(kind envs.Kind, allowed []string) func(context.Context, envs.Source, sandbox.Backend) (envs.Env, error) {
	return func(ctx context.Context, source envs.Source, backend sandbox.Backend) (envs.Env, error) {
		var options struct {
			HostEnv []string `json:"host_env"`
		}
		if len(source.Options) > 0 {
			if err := json.Unmarshal(source.Options, &options); err != nil {
				return nil, err
			}
		}
		for _, name := range options.HostEnv {
			if !slices.Contains(allowed, name) {
				return nil, input.Errorf("the run asks for the worker's variable %.60q; to allow that, start the worker with --host-env", name)
			}
		}
		return kind.Load(ctx, source, backend)
	}
}
