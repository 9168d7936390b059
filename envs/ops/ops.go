// Package ops is the built-in env: terminal work for a small company, which needs no download.
//
// Each world is a company made from a seed, with files in the agent's shell and services whose
// state stays on the host. Every company keeps the same conventions, which the prompt does not
// state. The env is a demonstration of how a memory carries them from task to task; its scores
// are not evidence for any method.
package ops

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
)

const (
	// version changes whenever a task, a world or a grade does.
	version = "1"
	// perFamily is the number of a family's tasks in each suite. The last meets the exception to a convention.
	perFamily      = 4
	practiceWorlds = 8
)

// Kind returns the env as a command offers it.
func Kind() envs.Kind {
	kind := envs.KindOf(New())
	kind.Summary = "Built-in terminal and service work with unwritten conventions; a demonstration"
	return kind
}

// New returns the env. It is an [envs.Practicer].
func New() envs.Env { return env{} }

type env struct{}

func (env) Info() envs.Info {
	size := len(families()) * perFamily
	return envs.Info{
		Name:    "ops",
		Suites:  []envs.Suite{{Name: "train", Size: size}, {Name: "test", Size: size}},
		Test:    "test",
		Train:   "train",
		Version: map[string]string{"ops": version},
		Turns:   30, TypicalTurns: 8, TypicalPrompt: 700,
	}
}

// An instance is what a task's id stands for. The id seeds the company.
type instance struct {
	id        string
	family    family
	exception bool
}

func instances(suite string) []instance {
	var list []instance
	for _, f := range families() {
		for n := 1; n <= perFamily; n++ {
			list = append(list, instance{id: fmt.Sprintf("%s/%s-%d", suite, f.name, n), family: f, exception: n == perFamily})
		}
	}
	return list
}

func (e env) Tasks(_ context.Context, suite string) ([]envs.Task, error) {
	if _, err := e.Info().Suite(suite); err != nil {
		return nil, err
	}
	var tasks []envs.Task
	for _, in := range instances(suite) {
		tasks = append(tasks, envs.Task{ID: in.id, Labels: map[string]string{envs.LabelType: in.family.name}})
	}
	return tasks, nil
}

func (env) Practice(context.Context) ([]envs.Task, error) {
	var worlds []envs.Task
	for _, name := range practiceNames() {
		worlds = append(worlds, envs.Task{ID: name, Context: name})
	}
	return worlds, nil
}

func practiceNames() []string {
	var names []string
	for n := 1; n <= practiceWorlds; n++ {
		names = append(names, fmt.Sprintf("practice/%d", n))
	}
	return names
}

func (env) Open(_ context.Context, task envs.Task, host envs.Host) (envs.World, error) {
	if task.Context != "" {
		n := slices.Index(practiceNames(), task.Context) + 1
		if n == 0 {
			return nil, input.Unknown("ops practice world", task.Context, practiceNames())
		}
		return newWorld(newCompany(task.Context, n%perFamily == 0), task.Instruction, host)
	}
	var known []string
	for _, in := range slices.Concat(instances("test"), instances("train")) {
		if known = append(known, in.id); in.id != task.ID {
			continue
		}
		c := newCompany(in.id, in.exception)
		job := in.family.make(c)
		w, err := newWorld(c, job.request, host)
		if err != nil {
			return nil, err
		}
		return &taskWorld{world: w, job: job}, nil
	}
	return nil, input.Unknown("ops task", task.ID, known)
}
