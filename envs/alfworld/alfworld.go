package alfworld

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/unpack"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	name        = "alfworld"
	upstream    = "0.5.0"
	dataVersion = "2.1.3"
)

// Kind returns the env as commands offer it. Its Source.Data is the folder that holds json_2.1.1.
func Kind() envs.Kind {
	return envs.Kind{
		Info:    info(),
		Summary: "Household tasks in a text game, played natively",
		Load:    load,
		Install: func(ctx context.Context, how envs.Install) error { return install(ctx, how, archives()) },
	}
}

func info() envs.Info {
	return envs.Info{
		Name: name,
		Suites: []envs.Suite{
			{Name: "train", Size: 3553},
			{Name: "valid-train", Size: 200},
			{Name: "valid-seen", Size: 140},
			{Name: "valid-unseen", Size: 134},
			{Name: wikiTrain, Size: 50},
			{Name: wikiSeen, Size: 101, Train: wikiTrain},
			{Name: wikiUnseen, Size: 134, Train: wikiTrain},
		},
		Test: "valid-unseen", Train: "train",
		Turns: 150, Steps: defaultSteps, TypicalTurns: 22, TypicalPrompt: 1800,
	}
}

type options struct {
	// Trim drops the banner and "You arrive at loc N.", as WikiTrace does.
	Trim bool `json:"trim"`
	// Admissible shows the agent the admissible commands after each observation.
	Admissible bool `json:"admissible"`
}

type env struct {
	*library
	options  options
	version  map[string]string
	warn     sync.Once
	rendered sync.Map // by setting
}

func load(ctx context.Context, source envs.Source, _ sandbox.Backend) (envs.Env, error) {
	e := &env{version: map[string]string{"alfworld": upstream}}
	if err := input.Settings(source.Options, &e.options); err != nil {
		return nil, input.Errorf("alfworld's options: %w", err)
	}
	root := source.Data
	var err error
	if root == "" {
		if root, err = fetch.CacheDir("envs", name); err != nil {
			return nil, err
		}
		record, err := fetch.Installed(root)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, input.Errorf("alfworld is not installed: run `agentrt envs install alfworld`, or give --data the folder that holds %s", dataFolder)
		} else if err != nil {
			return nil, err
		}
		e.version["data"] = record.Version
	}
	if e.library, err = scan(ctx, root); err != nil {
		return nil, err
	}
	e.version["games"], e.version["wording"] = e.digest(), e.wordings()
	e.version["trim"], e.version["admissible"] = strconv.FormatBool(e.options.Trim), strconv.FormatBool(e.options.Admissible)
	return e, nil
}

// archives are upstream's trajectories and games.
func archives() []fetch.Source {
	return []fetch.Source{{
		Repo: "alfworld/alfworld", Ref: "0.2.2", Asset: "json_2.1.1_json.zip",
		SHA256: "25171f16e20ad7b048c47275c45b0babf3aa1cbab29cec97387922350a9844bc", Limit: 128 << 20,
	}, {
		Repo: "alfworld/alfworld", Ref: "0.4.2", Asset: "json_" + dataVersion + "_tw-pddl.zip",
		SHA256: "5df77ea759f2211a4106082839ddbbb790f1ba4e7d097ed732cf453f72aa36cf", Limit: 128 << 20,
	}}
}

func install(ctx context.Context, how envs.Install, sources []fetch.Source) error {
	dir, err := fetch.CacheDir("envs", name)
	if err != nil {
		return err
	}
	_, err = fetch.Install(ctx, fetch.Plan{
		Dir: dir, Version: dataVersion, Sources: sources, From: how.From, Progress: how.Progress,
		Build: func(ctx context.Context, files []string, dir string) error {
			keep := func(file string) bool { return path.Base(file) == gameFile || path.Base(file) == trajectoryFile }
			for _, archive := range files {
				if err := unpack.File(ctx, archive, dir, unpack.Options{Keep: keep}); err != nil {
					return err
				}
			}
			if _, err := scan(ctx, dir); err != nil {
				return input.Errorf("the archives do not hold ALFWorld's games: %w", err)
			}
			return nil
		},
	})
	return err
}

func (e *env) Info() envs.Info {
	i := info()
	i.Version = maps.Clone(e.version)
	return i
}

func (e *env) Tasks(_ context.Context, suite string) ([]envs.Task, error) {
	if _, err := info().Suite(suite); err != nil {
		return nil, err
	}
	games, lack := e.suite(suite)
	if len(games) == 0 {
		var present []string
		for _, s := range info().Suites {
			if games, _ := e.suite(s.Name); len(games) > 0 {
				present = append(present, s.Name)
			}
		}
		return nil, input.Errorf("the suite %q is not in this data: %s has %s. Give --suite or --train-suite one that is there (%s), or get every game with `agentrt envs install alfworld`",
			suite, e.root, lack, strings.Join(present, ", "))
	}
	tasks := make([]envs.Task, len(games))
	for i, g := range games {
		tasks[i] = envs.Task{ID: g.id, Labels: map[string]string{envs.LabelType: g.kind}}
	}
	return tasks, nil
}

// suite returns a known suite's games, or says what the data lacks.
func (e *env) suite(suite string) (games []entry, lack string) {
	split := strings.ReplaceAll(suite, "-", "_")
	switch suite {
	case wikiTrain:
		return wikiTraining(e.splits["train"]), "too few games of some type in " + dataFolder + "/train"
	case wikiSeen:
		return inWikiScenes(e.splits["valid_seen"]), "no game of WikiTrace's scenes in " + dataFolder + "/valid_seen"
	case wikiUnseen:
		split = "valid_unseen"
	}
	return e.splits[split], "no game in " + dataFolder + "/" + split
}

// Check reads every chosen game, and names the first that cannot be played.
func (e *env) Check(ctx context.Context, tasks []envs.Task) error {
	errs := make([]error, len(tasks))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, task := range tasks {
		group.Go(func() error {
			if ctx.Err() == nil {
				_, errs[i] = e.open(gameOf(task))
			}
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

func gameOf(task envs.Task) string {
	if task.Context != "" {
		return task.Context
	}
	return task.ID
}

// Practice lists the training games, or those of valid-train where the data has none, in an order
// that mixes the kinds of room.
func (e *env) Practice(context.Context) ([]envs.Task, error) {
	games := e.splits["train"]
	if len(games) == 0 {
		games = e.splits["valid_train"]
	}
	if len(games) == 0 {
		return nil, input.Errorf("practice worlds are made from training games, and %s has none in %s/train or valid_train; get every game with `agentrt envs install alfworld`", e.root, dataFolder)
	}
	var tasks []envs.Task
	for _, g := range shuffled(games) {
		tasks = append(tasks, envs.Task{ID: g.id, Context: g.id})
	}
	return tasks, nil
}
