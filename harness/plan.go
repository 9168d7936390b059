package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/internal/runner"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

// A purpose says why an experiment is planned, which decides what the plan requires.
type purpose int

const (
	toRun      purpose = iota
	toBuild            // no test tasks
	toEstimate         // no keys, sandbox or installed envs
	toStudy            // no arms, and training tasks only if there are any
)

// A plan is an Experiment with every name looked up and every check made. Making one calls no model.
type plan struct {
	Experiment
	rt          *Runtime
	purpose     purpose
	folder      runfolder.Folder
	clients     *clients.Set
	sandbox     sandbox.Info
	comparisons []*comparison
	loaded      map[string]envs.Env
	// answered reports whether a model has ever answered in the folder. It is set once the ledger has been read.
	answered func(model string) bool
}

// A comparison is a [Comparison] on one suite, with its env loaded and its tasks and arms chosen.
type comparison struct {
	Comparison
	selection
	kind   envs.Kind
	source envs.Source
	env    envs.Env // nil if only estimating, and not installed
	info   envs.Info
	absent error // why env is nil
	arms   []*arm
	twins  [][]string      // groups of task ids that share an answer
	online *results.Online // nil if memories are frozen
}

// plan resolves an experiment. The caller closes the plan, even on an error.
func (rt *Runtime) plan(ctx context.Context, e Experiment, why purpose) (*plan, error) {
	if e.NoSandbox {
		without := *rt
		without.Backend, rt = nil, &without
	}
	if rt.Workers != nil && e.Replay == nil {
		e.Concurrency = cmp.Or(e.Concurrency, defaultDispatches)
	}
	e.Out, e.Concurrency = cmp.Or(e.Out, "runs"), cmp.Or(e.Concurrency, defaultConcurrency)
	p := &plan{Experiment: e, rt: rt, purpose: why, folder: runfolder.Folder(e.Out), loaded: map[string]envs.Env{}}
	p.clients = clients.New(clients.Config{
		Connect: rt.connect(), Warn: rt.warn, Retry: e.Retry, Offline: why == toEstimate || e.Replay != nil, HasWorkers: rt.Workers != nil,
		Capped: !math.IsInf(p.budget(), 1), BudgetChosen: e.Budget != nil,
	})
	if e.NoSandbox {
		p.sandbox.Backend = "none"
	}
	switch {
	case e.NoSandbox && rt.Workers != nil:
		return p, input.Errorf("workers play episodes in their own sandboxes, so --sandbox none cannot use them")
	case len(e.Comparisons) == 0:
		return p, input.Errorf("the experiment has no comparison")
	case e.Concurrency < 0 || e.Concurrency > 10000:
		return p, input.Errorf("concurrency must be from 1 to 10000, and is %d", e.Concurrency)
	case e.Budget != nil && !(*e.Budget >= 0):
		return p, input.Errorf("the budget must be a number of dollars, zero or more, and is %v", *e.Budget)
	}
	for _, c := range e.Comparisons {
		if err := p.addComparison(ctx, c); err != nil {
			return p, err
		}
	}
	if why == toEstimate {
		return p, nil
	}
	if rt.Backend != nil {
		var err error
		if p.sandbox, err = rt.Backend.Check(ctx, sandbox.Spec{}); err != nil {
			return p, asInput(ctx, err)
		}
	}
	for _, comp := range p.comparisons {
		if checker, ok := comp.env.(envs.Checker); ok {
			if err := checker.Check(ctx, comp.allTasks()); err != nil {
				return p, asInput(ctx, err)
			}
		}
	}
	return p, nil
}

// asInput marks an error from before the run starts as a problem with the user's settings, unless the user
// interrupted the command.
func asInput(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return input.Errorf("%w", err)
}

func (p *plan) close() {
	for _, env := range p.loaded {
		runner.CloseEnv(env)
	}
}

func (p *plan) budget() float64 {
	if p.Budget == nil {
		return defaultBudget
	}
	return *p.Budget
}

func (p *plan) addComparison(ctx context.Context, c Comparison) error {
	if err := c.check(); err != nil {
		return err
	}
	base := comparison{Comparison: c}
	if c.Env != "" || p.purpose != toStudy {
		if err := p.loadEnv(ctx, &base); err != nil {
			return err
		}
	}
	if len(c.Tasks) == 0 {
		if err := p.loadForSuite(ctx, &base, cmp.Or(c.Suite, c.TrainSuite)); err != nil {
			return err
		}
	}
	selections, err := p.selections(ctx, &base)
	if err != nil {
		return err
	}
	if finder, ok := base.env.(envs.TwinFinder); ok && p.purpose == toRun {
		if base.twins, err = finder.Twins(ctx); err != nil {
			return asInput(ctx, err)
		}
	}
	for _, s := range selections {
		comp := base
		comp.selection = s
		if err := p.loadForSuite(ctx, &comp, s.suite.Name); err != nil {
			return err
		}
		if err := p.resolveOnline(&comp); err != nil {
			return err
		}
		if err := p.addArms(ctx, &comp); err != nil {
			return err
		}
		p.comparisons = append(p.comparisons, &comp)
	}
	return nil
}

func (c Comparison) check() error {
	l := c.Limits
	numbers := map[string]float64{
		"limit": float64(c.Limit), "train_limit": float64(c.TrainLimit), "trials": float64(c.Trials), "trial": float64(*cmp.Or(c.Trial, new(0))),
		"limits.turns": float64(l.Turns), "limits.steps": float64(l.Steps), "limits.seconds": l.Seconds, "limits.command_seconds": l.CommandSeconds,
		"limits.output": float64(l.Output), "limits.nudges": float64(*cmp.Or(l.Nudges, new(0))), "limits.judges": float64(l.Judges),
	}
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		if numbers[name] < 0 {
			return input.Errorf("%s cannot be negative", runfolder.SettingName(name))
		}
	}
	switch {
	case c.Models[memory.RoleAgent].Name == "":
		return input.Errorf("no model is named: give --model")
	case c.Trials > maxTrials:
		return input.Errorf("trials is %d, and the limit is %d", c.Trials, maxTrials)
	}
	return nil
}

func (p *plan) loadEnv(ctx context.Context, comp *comparison) (err error) {
	if comp.kind, comp.source, err = p.rt.Env(comp.Env); err != nil {
		return err
	}
	comp.source.Data, comp.source.Options, comp.info = comp.Data, canonical(comp.Options), comp.kind.Info
	key := runfolder.Digest(comp.source)
	if p.loaded[key] == nil {
		env, err := comp.kind.Load(ctx, comp.source, p.rt.Backend)
		if err != nil && p.purpose == toEstimate && comp.kind.Install != nil && comp.Data == "" {
			comp.absent = err
			return nil
		} else if err != nil {
			return asInput(ctx, err)
		}
		p.loaded[key] = env
	}
	comp.env, comp.info = p.loaded[key], p.loaded[key].Info()
	return nil
}

func (p *plan) selections(ctx context.Context, comp *comparison) ([]selection, error) {
	unasked := comp.Suite == "" && len(comp.Tasks) == 0
	switch {
	case comp.Env == "", unasked && (p.purpose == toBuild || p.purpose == toStudy || p.purpose == toEstimate && comp.info.Test == ""):
		return []selection{{}}, nil
	case comp.absent != nil:
		suite, err := findSuite(comp.info, cmp.Or(comp.Suite, comp.info.Test))
		return []selection{{suite: suite, tasks: placeholders("test", cmp.Or(len(comp.Tasks), suite.Size), comp.Limit)}}, err
	}
	return selectTasks(ctx, comp.env, comp.Comparison)
}

// placeholders returns stand-ins for the tasks of an env that is not installed, for use in an estimate.
func placeholders(prefix string, size, limit int) []envs.Task {
	if limit > 0 && (size == 0 || limit < size) {
		size = limit
	}
	tasks := make([]envs.Task, size)
	for i := range tasks {
		tasks[i].ID = fmt.Sprint(prefix, i)
	}
	return tasks
}

// training returns the suite to build from, and the tasks sampled from it.
func (comp *comparison) training(ctx context.Context, limit int) (selection, error) {
	name := cmp.Or(comp.TrainSuite, comp.suite.Train, comp.info.Train)
	if name == "" {
		return selection{}, input.Errorf("%s has no training tasks: give --train-suite or --memory, or use a method that sets its own tasks, such as daedalus", comp.info.Name)
	}
	if comp.absent != nil {
		suite, err := findSuite(comp.info, name)
		return selection{suite, placeholders("train", suite.Size, limit)}, err
	}
	s, err := listSuite(ctx, comp.env, name)
	if err != nil {
		return s, fmt.Errorf("the suite to build from (--train-suite): %w", err)
	}
	s.tasks = envs.Sample(s.tasks, limit, comp.Seed)
	return s, nil
}

// allTasks returns the test and training tasks, once each.
func (comp *comparison) allTasks() []envs.Task {
	tasks, seen := slices.Clone(comp.tasks), map[string]bool{}
	for _, a := range comp.arms {
		if a.build != nil {
			tasks = append(tasks, a.build.training.tasks...)
		}
	}
	return slices.DeleteFunc(tasks, func(t envs.Task) bool {
		repeated := seen[t.ID]
		seen[t.ID] = true
		return repeated
	})
}

// conditions returns what must be equal between arms, given one arm's models.
func (p *plan) conditions(comp *comparison, models map[string]clients.Model) results.Conditions {
	c := results.Conditions{
		EnvVersion: comp.info.Version, EnvOptions: comp.source.Options, Limits: comp.limits(), Seed: comp.Seed, Replay: p.Replay != nil,
		Sandbox: p.sandbox.Backend, Image: p.sandbox.Image, Revision: revision, Online: comp.online,
		Models:  map[string]results.Model{memory.RoleAgent: models[memory.RoleAgent].Model},
		Prompts: promptDigests(comp, "episode", comp.info.Name),
	}
	judged := slices.ContainsFunc(comp.tasks, func(t envs.Task) bool { return len(t.Conditions) > 0 })
	if judged {
		maps.Copy(c.Prompts, promptDigests(comp, "judge"))
	}
	for role, m := range models {
		if role == memory.RoleUser && comp.info.User || isJudge(role) && (comp.info.Judge || judged) {
			c.Models[role] = m.Model
		}
	}
	return c
}

// limits returns the limits with the defaults that the harness knows filled in.
func (comp *comparison) limits() results.Limits {
	l := comp.Limits
	l.Turns, l.Output, l.CommandSeconds = cmp.Or(l.Turns, comp.info.Turns, 150), cmp.Or(l.Output, 20000), cmp.Or(l.CommandSeconds, 90)
	l.Nudges, l.Judges = cmp.Or(l.Nudges, new(1)), cmp.Or(l.Judges, 1)
	return l
}

func promptDigests(comp *comparison, folders ...string) map[string]string {
	digests := map[string]string{}
	if slices.Contains(folders, comp.info.Name) {
		folders = append(slices.Clip(folders), comp.info.Prompts)
	}
	for _, folder := range folders {
		if d := comp.Prompts.Digest(folder); d != "" {
			digests[folder] = d
		}
	}
	return digests
}
