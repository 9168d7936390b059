// Package house is the part of the env ops in which a company has house rules. The rules are generated from a
// seed and are written nowhere. An agent can learn one only from the notice that it gets after breaking it.
package house

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
)

// DefaultSeed is the seed of a house suite that is named without one.
const DefaultSeed = 1

const (
	// version changes whenever a rule, a task, a world or a grade does.
	version        = "1"
	promptFolder   = "ops-house"
	practiceWorlds = 8
)

// A phase is a set of worlds. No two phases share a record, and one rule differs in testing.
type phase int

const (
	trainPhase phase = iota
	testPhase
	practicePhase
	phases
)

func (p phase) String() string { return [...]string{"house-train", "house-test", "house-practice"}[p] }

// Env is the company of one seed. It is an [envs.Drafter] and an [envs.Practicer].
type Env struct{ Seed uint32 }

// Info describes ops with the house suites as its only ones.
func (e Env) Info() envs.Info {
	return envs.Info{
		Name: "ops",
		Suites: []envs.Suite{
			{Name: trainPhase.String(), Size: len(e.instances(trainPhase))},
			{Name: testPhase.String(), Size: len(e.instances(testPhase)), Train: trainPhase.String()},
		},
		Test:    testPhase.String(),
		Train:   trainPhase.String(),
		Version: map[string]string{"house": version, "house_seed": strconv.FormatUint(uint64(e.Seed), 10)},
		Prompts: promptFolder,
		Turns:   15, TypicalTurns: 4, TypicalPrompt: 1200,
	}
}

// An instance is what a task's id stands for.
type instance struct {
	id     string
	family int // an index into the families
	plan
}

// instances lists a suite. A family's tasks are shuffled, so that an id says nothing of its plan.
func (e Env) instances(p phase) (list []instance) {
	for i, f := range families(e.Seed, p) {
		for n, plan := range shuffled(random(e.Seed, "order", p, f.tool), f.plans[p]) {
			list = append(list, instance{fmt.Sprintf("%s/%d/%s-%d", p, e.Seed, f.tool, n+1), i, plan})
		}
	}
	return list
}

// Tasks lists a suite. Ids hold the seed, so a memory's sources say which rules it was built on.
func (e Env) Tasks(_ context.Context, suite string) (tasks []envs.Task, err error) {
	if _, err := e.Info().Suite(suite); err != nil {
		return nil, err
	}
	p := trainPhase
	if suite == testPhase.String() {
		p = testPhase
	}
	all := families(e.Seed, p)
	for _, in := range e.instances(p) {
		tasks = append(tasks, envs.Task{ID: in.id, Labels: map[string]string{envs.LabelType: all[in.family].tool}})
	}
	return tasks, nil
}

// Practice lists worlds that have the rules of training, and records of their own.
func (e Env) Practice(context.Context) (worlds []envs.Task, err error) {
	for _, name := range e.practiceNames() {
		worlds = append(worlds, envs.Task{ID: name, Context: name})
	}
	return worlds, nil
}

func (e Env) practiceNames() (names []string) {
	for n := 1; n <= practiceWorlds; n++ {
		names = append(names, fmt.Sprintf("%s/%d/%d", practicePhase, e.Seed, n))
	}
	return names
}

// Open opens a task or a practice world of this seed, and refuses those of any other.
func (e Env) Open(_ context.Context, task envs.Task, host envs.Host) (envs.World, error) {
	if task.Context != "" {
		if !slices.Contains(e.practiceNames(), task.Context) {
			return nil, input.Errorf("%.80q is not a practice world of the house seed %d: give its own seed with --option house=SEED", task.Context, e.Seed)
		}
		w := newWorld(e.Seed, practicePhase, task.Context)
		return w, w.prepare(task.Instruction, host)
	}
	for _, p := range []phase{trainPhase, testPhase} {
		for _, in := range e.instances(p) {
			if in.id == task.ID {
				w := newWorld(e.Seed, p, in.id)
				return taskWorld{w}, w.prepare(w.assign(in), host)
			}
		}
	}
	return nil, input.Errorf("%.80q is not a task of the house seed %d: give its own seed with --option house=SEED", task.ID, e.Seed)
}
