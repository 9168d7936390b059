package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

// A purpose is why an experiment is planned, which decides what it must have.
type purpose int

const (
	toRun      purpose = iota
	toBuild            // no test tasks
	toEstimate         // no keys, sandbox or installed envs
	toStudy            // no arms, and training tasks only if there are any
)

// A plan is an Experiment with every name resolved and every check made. Making one costs nothing.
type plan struct {
	Experiment
	rt      *Runtime
	purpose purpose
	models  *switchboard
	sandbox sandbox.Info
	parts   []*part
	loaded  map[string]envs.Env
}

// A part is a comparison on one suite.
type part struct {
	Comparison
	selection
	kind   envs.Kind
	source envs.Source
	env    envs.Env // nil if only estimating, and not installed
	info   envs.Info
	absent error // why env is nil
	arms   []*arm
	twins  [][]string // groups of task ids that share an answer
}

// plan resolves an experiment. The caller closes the plan, even on an error.
func (rt *Runtime) plan(ctx context.Context, e Experiment, why purpose) (*plan, error) {
	if rt.Workers != nil && e.Replay == nil {
		e.Concurrency = cmp.Or(e.Concurrency, defaultDispatches)
	}
	e.Out, e.Concurrency = cmp.Or(e.Out, "runs"), cmp.Or(e.Concurrency, defaultConcurrency)
	p := &plan{Experiment: e, rt: rt, purpose: why, loaded: map[string]envs.Env{}}
	p.models = newSwitchboard(rt, e, why == toEstimate)
	switch {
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
	for _, part := range p.parts {
		if checker, ok := part.env.(envs.Checker); ok {
			if err := checker.Check(ctx, part.allTasks()); err != nil {
				return p, asInput(ctx, err)
			}
		}
	}
	return p, nil
}

// asInput blames the settings for what fails before a run starts, unless the user interrupted it.
func asInput(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return input.Errorf("%w", err)
}

func (p *plan) close() {
	for _, env := range p.loaded {
		closeEnv(env)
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
	base := part{Comparison: c}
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
		part := base
		part.selection = s
		if err := p.loadForSuite(ctx, &part, s.suite.Name); err != nil {
			return err
		}
		if err := p.addArms(ctx, &part); err != nil {
			return err
		}
		p.parts = append(p.parts, &part)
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
			return input.Errorf("%s cannot be negative", name)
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

func (p *plan) loadEnv(ctx context.Context, part *part) (err error) {
	if part.kind, part.source, err = p.rt.Env(part.Env); err != nil {
		return err
	}
	part.source.Data, part.source.Options, part.info = part.Data, canonical(part.Options), part.kind.Info
	key := digestOf(part.source)
	if p.loaded[key] == nil {
		env, err := part.kind.Load(ctx, part.source, p.rt.Backend)
		if err != nil && p.purpose == toEstimate && part.kind.Install != nil && part.Data == "" {
			part.absent = err
			return nil
		} else if err != nil {
			return asInput(ctx, err)
		}
		p.loaded[key] = env
	}
	part.env, part.info = p.loaded[key], p.loaded[key].Info()
	return nil
}

func (p *plan) selections(ctx context.Context, part *part) ([]selection, error) {
	unasked := part.Suite == "" && len(part.Tasks) == 0
	switch {
	case part.Env == "", unasked && (p.purpose == toBuild || p.purpose == toStudy || p.purpose == toEstimate && part.info.Test == ""):
		return []selection{{}}, nil
	case part.absent != nil:
		suite, err := findSuite(part.info, cmp.Or(part.Suite, part.info.Test))
		return []selection{{suite: suite, tasks: placeholders("test", cmp.Or(len(part.Tasks), suite.Size), part.Limit)}}, err
	}
	return selectTasks(ctx, part.env, part.Comparison)
}

// placeholders stand for the tasks of an env that is not installed, in an estimate.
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
func (part *part) training(ctx context.Context) (selection, error) {
	name := cmp.Or(part.TrainSuite, part.suite.Train, part.info.Train)
	if name == "" {
		return selection{}, input.Errorf("%s has no training tasks: give --train-suite or --memory, or use a method that sets its own tasks, such as daedalus", part.info.Name)
	}
	if part.absent != nil {
		suite, err := findSuite(part.info, name)
		return selection{suite, placeholders("train", suite.Size, part.TrainLimit)}, err
	}
	s, err := listSuite(ctx, part.env, name)
	if err != nil {
		return s, fmt.Errorf("the suite to build from (--train-suite): %w", err)
	}
	s.tasks = envs.Sample(s.tasks, part.TrainLimit, part.Seed)
	return s, nil
}

// allTasks returns the test and training tasks, once each.
func (part *part) allTasks() []envs.Task {
	tasks, seen := slices.Clone(part.tasks), map[string]bool{}
	for _, a := range part.arms {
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
func (p *plan) conditions(part *part, models map[string]Model) results.Conditions {
	c := results.Conditions{
		EnvVersion: part.info.Version, EnvOptions: part.source.Options, Limits: part.limits(), Seed: part.Seed, Replay: p.Replay != nil,
		Sandbox: p.sandbox.Backend, Image: p.sandbox.Image, Revision: revision,
		Models:  map[string]results.Model{memory.RoleAgent: models[memory.RoleAgent].Model},
		Prompts: promptDigests(part, "episode", part.info.Name),
	}
	judged := slices.ContainsFunc(part.tasks, func(t envs.Task) bool { return len(t.Conditions) > 0 })
	if judged {
		maps.Copy(c.Prompts, promptDigests(part, "judge"))
	}
	for role, m := range models {
		if role == memory.RoleUser && part.info.User || isJudge(role) && (part.info.Judge || judged) {
			c.Models[role] = m.Model
		}
	}
	return c
}

// limits returns the limits with the defaults that the harness knows filled in.
func (part *part) limits() results.Limits {
	l := part.Limits
	l.Turns, l.Output, l.CommandSeconds = cmp.Or(l.Turns, part.info.Turns, 150), cmp.Or(l.Output, 20000), cmp.Or(l.CommandSeconds, 90)
	l.Nudges, l.Judges = cmp.Or(l.Nudges, new(1)), cmp.Or(l.Judges, 1)
	return l
}

func promptDigests(part *part, folders ...string) map[string]string {
	digests := map[string]string{}
	if slices.Contains(folders, part.info.Name) {
		folders = append(slices.Clip(folders), part.info.Prompts)
	}
	for _, folder := range folders {
		if d := part.Prompts.Digest(folder); d != "" {
			digests[folder] = d
		}
	}
	return digests
}

var errNoModel = errors.New("oracle and nop are not models")
