package tau2

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

// Upstream's default limits.
const (
	defaultSteps  = 200
	defaultErrors = 10
)

// Kind returns the env "tau2". Its one option is max_errors, the number of failed tool calls that
// ends an episode.
func Kind() envs.Kind {
	return envs.Kind{
		Info:    published(),
		Aliases: []string{"tau3"},
		Summary: "A simulated customer, served under a store's policy: tau2-bench's retail domain",
		Install: install,
		Load: func(_ context.Context, source envs.Source, _ sandbox.Backend) (envs.Env, error) {
			e, err := load(source)
			if err != nil {
				return nil, err
			}
			return e, nil
		},
	}
}

// published describes the env on upstream's own data.
func published() envs.Info {
	return envs.Info{
		Name: "tau2", Test: "test", Train: "train",
		Suites: []envs.Suite{
			{Name: "train", Size: 74, Floor: 4. / 74},
			{Name: "test", Size: 40, Floor: 2. / 40, Train: "train"},
			{Name: "base", Size: 114, Floor: 6. / 114},
			{Name: "wikitrace-train", Size: 38, Floor: 1. / 38},
			{Name: "wikitrace-test", Size: 76, Floor: 5. / 76, Train: "wikitrace-train"},
		},
		// The limit on steps comes first, at 100 turns; the rest is room for the shell.
		Turns: 200, TypicalTurns: 14, TypicalPrompt: 4000,
		Steps: defaultSteps, Step: "a reply and its answer, from the customer or from the tools, are two steps",
		User: true, Judge: true,
	}
}

// wikitraceSuites are the task ids of WikiTrace's seed-0 manifest (Lee, Choi, Baek and Hwang;
// Apache-2.0), in its order.
func wikitraceSuites() map[string][]string {
	return map[string][]string{
		"wikitrace-train": strings.Fields(`16 21 53 103 0 4 6 9 10 14 19 23 26 29 32 34 37 40 42 48 49 55 58 60 71 75 78 83 86 90 91
			94 97 98 101 108 110 112`),
		"wikitrace-test": strings.Fields(`51 104 1 2 3 5 7 8 11 12 13 15 17 18 20 22 24 25 27 28 30 31 33 35 36 38 39 41 43 44 45 46
			47 50 52 54 56 57 59 61 62 63 64 65 66 67 68 69 70 72 73 74 76 77 79 80 81 82 84 85 87 88 89 92 93 95 96 99 100 102 105
			106 107 109 111 113`),
	}
}

type options struct {
	MaxErrors int `json:"max_errors"`
}

type env struct {
	*data
	options
	info envs.Info
}

func load(source envs.Source) (*env, error) {
	e := &env{options: options{MaxErrors: defaultErrors}, info: published()}
	if err := input.Settings(source.Options, &e.options); err != nil {
		return nil, input.Errorf("tau2 options: %w", err)
	} else if e.MaxErrors < 1 {
		return nil, input.Errorf("tau2 options: max_errors is %d, but must be at least 1", e.MaxErrors)
	}
	root, err := findData(source.Data)
	if err != nil {
		return nil, err
	}
	if e.data, err = readData(root); err != nil {
		return nil, err
	}
	e.info.Version = map[string]string{"upstream": e.release, "data": e.digest, "max_errors": strconv.Itoa(e.MaxErrors)}
	e.info.Suites = e.measureSuites()
	return e, nil
}

// measureSuites lists the suites that the data has, with their sizes and floors in it.
func (e *env) measureSuites() []envs.Suite {
	suites := slices.DeleteFunc(published().Suites, func(s envs.Suite) bool { return len(e.suites[s.Name]) == 0 })
	for _, name := range slices.Sorted(maps.Keys(e.suites)) {
		if _, err := published().Suite(name); err != nil && len(e.suites[name]) > 0 {
			suites = append(suites, envs.Suite{Name: name})
		}
	}
	for i, s := range suites {
		idle := 0
		for _, id := range e.suites[s.Name] {
			if e.wonByIdling(e.tasks[id]) {
				idle++
			}
		}
		suites[i].Size = len(e.suites[s.Name])
		suites[i].Floor = float64(idle) / float64(suites[i].Size)
	}
	return suites
}

func (e *env) Info() envs.Info { return e.info }

func (e *env) Tasks(_ context.Context, suite string) ([]envs.Task, error) {
	if _, err := e.info.Suite(suite); err != nil {
		return nil, err
	}
	var tasks []envs.Task
	for _, id := range e.suites[suite] {
		tasks = append(tasks, envs.Task{ID: id, Data: slices.Clone(e.tasks[id].raw)})
	}
	return tasks, nil
}

// Twins groups the tasks whose gold writes leave the same database. Tasks that change nothing are
// no twins, since a memory holds no write to copy for them.
func (e *env) Twins(context.Context) (groups [][]string, _ error) {
	at := map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(e.tasks)) {
		db := e.replay(e.tasks[id].Criteria.Actions)
		if !db.Changed() {
			continue
		}
		hash := db.Hash()
		if _, seen := at[hash]; !seen {
			at[hash], groups = len(groups), append(groups, nil)
		}
		groups[at[hash]] = append(groups[at[hash]], id)
	}
	return slices.DeleteFunc(groups, func(ids []string) bool { return len(ids) < 2 }), nil
}

func (e *env) Check(_ context.Context, tasks []envs.Task) error {
	for _, t := range tasks {
		if _, err := e.resolve(t); err != nil {
			return err
		}
	}
	return nil
}

// resolve returns the upstream task that t stands for, if it can be played. A practice world's is empty.
func (e *env) resolve(t envs.Task) (native *task, err error) {
	switch {
	case len(t.Data) > 0 && string(t.Data) != "null":
		if native, err = parseTask(t.Data); err != nil {
			return nil, input.Errorf("tau2 task %s: %w", t.ID, err)
		}
	case t.Context != "":
		native = &task{ID: t.ID}
		native.Scenario.Instructions = instructions{Domain: domain, Reason: t.Instruction}
	case e.tasks[t.ID] != nil:
		native = e.tasks[t.ID]
	default:
		return nil, input.Unknown("tau2 task", t.ID, slices.Sorted(maps.Keys(e.tasks)))
	}
	if fault := native.unplayable(); fault != "" {
		return nil, input.Errorf("tau2 task %s cannot be played: %s", t.ID, fault)
	}
	return native, nil
}

func (e *env) Open(ctx context.Context, t envs.Task, host envs.Host) (envs.World, error) {
	native, err := e.resolve(t)
	if err != nil {
		return nil, err
	}
	s := &shop{db: e.store.Open(), maxSteps: max(host.Steps, 0)}
	if host.Raw {
		s.maxSteps = 0
	} else if !t.Exploring() {
		s.maxSteps, s.maxErrors = cmp.Or(s.maxSteps, defaultSteps), e.MaxErrors
	}
	s.brief.Tools = s.tools(e.specs)
	if t.Exploring() {
		return e.openPractice(s, host)
	}
	w := &world{shop: s, env: e, task: native, host: host, judgedElsewhere: len(t.Conditions) > 0}
	if err := w.open(ctx); err != nil {
		return nil, err
	}
	return w, nil
}
