package ops

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/ops/internal/house"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	// version changes whenever a task, a world or a grade does.
	version = "1"
	// perFamily is the number of a family's tasks in each suite. The last meets the exception to a convention.
	perFamily      = 4
	practiceWorlds = 8
	// housePrefix starts the name of every house suite, task and practice world.
	housePrefix = "house-"
)

// Kind returns the env as a command offers it.
func Kind() envs.Kind {
	return envs.Kind{Info: New().Info(), Summary: "Built-in terminal and service work with unwritten conventions; a demonstration", Load: load}
}

func load(_ context.Context, source envs.Source, _ sandbox.Backend) (envs.Env, error) {
	var options struct {
		House *int64 `json:"house"`
	}
	switch err := input.Settings(source.Options, &options); {
	case source.Data != "":
		return nil, input.Errorf("the env ops reads no data folder; leave out --data")
	case err != nil:
		return nil, input.Errorf("options of the env ops: %w", err)
	case options.House == nil:
		return New(), nil
	case *options.House < 0 || *options.House > math.MaxUint32:
		return nil, input.Errorf("options of the env ops: house is a seed, from 0 to %d", uint32(math.MaxUint32))
	}
	return house.Env{Seed: uint32(*options.House)}, nil
}

func defaultHouse() house.Env { return house.Env{Seed: house.DefaultSeed} }

// New returns the env. It is an [envs.Practicer].
func New() envs.Env { return env{} }

type env struct{}

func (env) Info() envs.Info {
	size := len(families()) * perFamily
	suites := []envs.Suite{{Name: "train", Size: size}, {Name: "test", Size: size}}
	for _, s := range defaultHouse().Info().Suites {
		s.Options = fmt.Sprintf(`{"house":%d}`, house.DefaultSeed)
		suites = append(suites, s)
	}
	return envs.Info{
		Name:    "ops",
		Suites:  suites,
		Test:    "test",
		Train:   "train",
		Version: map[string]string{"ops": version},
		Turns:   30, Steps: defaultSteps, TypicalTurns: 8, TypicalPrompt: 700,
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

func (e env) Tasks(ctx context.Context, suite string) ([]envs.Task, error) {
	if _, err := e.Info().Suite(suite); err != nil {
		return nil, err
	}
	if strings.HasPrefix(suite, housePrefix) {
		return defaultHouse().Tasks(ctx, suite)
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

func (env) Open(ctx context.Context, task envs.Task, host envs.Host) (envs.World, error) {
	if strings.HasPrefix(cmp.Or(task.Context, task.ID), housePrefix) {
		return defaultHouse().Open(ctx, task, host)
	}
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
