// Package envtest checks that an [envs.Env] keeps the promises that scores rest on.
//
// [Check] calls no model and costs nothing. It serves both tests and the command "envs check".
package envtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
)

// Config says what to check. The zero value plays every task of the default test suite with no sandbox.
type Config struct {
	// Stage opens the worlds.
	Stage envs.Opener
	// Suite names the suite to play; empty means the env's default test suite.
	Suite string
	// Limit, when positive, plays a sample of the suite, as [envs.Sample] picks it with Seed.
	Limit int
	Seed  int64
	// Tasks, if any, are the ids to play in place of a sample. With no Suite they may be in any suite.
	Tasks []string
	// Concurrency is the number of tasks played at once. Zero means one.
	Concurrency int
	// OnTask, if set, sees each task's result as it finishes, one at a time.
	OnTask func(Task)
}

// probes is how many tasks, and how many practice worlds, get the checks that open further worlds.
const probes = 2

type checker struct {
	env  envs.Env
	info envs.Info
	cfg  Config

	mu           sync.Mutex // guards what follows, and calls to cfg.OnTask
	rules        map[string]*Rule
	schemas      map[string]error
	instructions map[string]string // by task id
	suites       map[string][]envs.Task
}

// Check lists the env's tasks, opens their worlds, and plays each with the reference solution and
// with an agent that does nothing. The error is nil only if no rule is broken. It is [ErrBroken],
// with every problem in its text and in the Report, if the env is at fault; any other error means
// that the check could not be made.
func Check(ctx context.Context, env envs.Env, cfg Config) (Report, error) {
	c := &checker{
		env: env, info: env.Info(), cfg: cfg,
		rules: map[string]*Rule{}, schemas: map[string]error{}, instructions: map[string]string{}, suites: map[string][]envs.Task{},
	}
	report := Report{Env: c.info.Name, Suite: cmp.Or(cfg.Suite, c.info.Test)}
	tasks, err := c.choose(ctx, report.Suite)
	if err != nil {
		return report, err
	}
	if preparer, ok := env.(envs.Checker); ok {
		if err := preparer.Check(ctx, tasks); err != nil {
			return report, err
		}
	}
	c.checkSuites(ctx)
	c.checkSplit(ctx, report.Suite)
	report.Tasks = c.playAll(ctx, tasks)
	c.checkNop(report.Tasks)
	c.checkInstructions(tasks)
	c.checkPractice(ctx, len(tasks) == 0)
	if ctx.Err() != nil {
		return report, context.Cause(ctx)
	}
	if len(report.Tasks) == 0 && c.rules[rulePractice] == nil {
		c.verify(ruleTasks, false, "the env has no task and no practice world to check")
	}
	for _, name := range ruleNames() {
		rule := cmp.Or(c.rules[name], &Rule{Name: name})
		slices.Sort(rule.Problems)
		rule.Problems = slices.Compact(rule.Problems)
		report.Rules = append(report.Rules, *rule)
	}
	return report, report.err()
}

func (c *checker) choose(ctx context.Context, suite string) ([]envs.Task, error) {
	var names []string
	if suite != "" {
		if _, err := c.info.Suite(suite); err != nil {
			return nil, err
		}
		names = append(names, suite)
	}
	if len(c.cfg.Tasks) == 0 {
		if suite == "" {
			return nil, nil
		}
		tasks, err := c.list(ctx, suite)
		return envs.Sample(tasks, c.cfg.Limit, c.cfg.Seed), err
	}
	if c.cfg.Suite == "" {
		for _, s := range c.info.Suites {
			names = append(names, s.Name)
		}
	}
	var chosen []envs.Task
	for _, id := range c.cfg.Tasks {
		task, err := c.find(ctx, names, id)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(chosen, func(t envs.Task) bool { return t.ID == id }) {
			chosen = append(chosen, task)
		}
	}
	return chosen, nil
}

func (c *checker) find(ctx context.Context, suites []string, id string) (envs.Task, error) {
	var known []string
	for _, suite := range suites {
		tasks, err := c.list(ctx, suite)
		if err != nil {
			return envs.Task{}, err
		}
		for _, task := range tasks {
			if task.ID == id {
				return task, nil
			}
			known = append(known, task.ID)
		}
	}
	slices.Sort(known)
	return envs.Task{}, input.Unknown("task", id, slices.Compact(known))
}

// verify counts one check of a rule, and records the problem if it failed.
func (c *checker) verify(name string, ok bool, format string, args ...any) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	rule := cmp.Or(c.rules[name], &Rule{Name: name})
	c.rules[name] = rule
	rule.Checks++
	if !ok {
		rule.Problems = append(rule.Problems, fmt.Sprintf(format, args...))
	}
	return ok
}
