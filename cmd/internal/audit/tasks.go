package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// A Choice is what the user has said of suites, and of how many tasks to play. Any of it may be unset.
type Choice struct {
	Test, Train string
	Limit       int
}

// KeepOffTests makes sure that a Lab's tasks are none of those that m is to be tested on. One split's
// training tasks can be another's test tasks, so unless the user chose them, it takes those of m's split.
func KeepOffTests(ctx context.Context, lab *memory.Lab, m *memory.Memory, chosen Choice) error {
	info := lab.Env.Info()
	list := func(suite string) []envs.Task {
		tasks, _ := lab.Env.Tasks(ctx, suite) // the data need not hold every suite
		return tasks
	}
	splits := []envs.Suite{{Name: info.Test}}
	for _, s := range info.Suites {
		if strings.EqualFold(strings.ReplaceAll(s.Name, "_", "-"), strings.ReplaceAll(chosen.Test, "_", "-")) {
			splits = []envs.Suite{s}
			break
		} else if s.Train != "" {
			splits = append(splits, s)
		}
	}
	split := splits[max(0, slices.IndexFunc(splits, func(s envs.Suite) bool {
		train := ids(list(cmp.Or(s.Train, info.Train)))
		return !slices.ContainsFunc(m.Sources, func(id string) bool { return !train[id] })
	}))]
	if chosen.Train == "" && split.Train != "" {
		tasks, err := lab.Env.Tasks(ctx, split.Train)
		if err != nil {
			return err
		}
		lab.Tasks = envs.Sample(tasks, chosen.Limit, lab.Seed)
	}
	test := ids(list(split.Name))
	if i := slices.IndexFunc(lab.Tasks, func(t envs.Task) bool { return test[t.ID] }); i >= 0 {
		return input.Errorf("an audit never plays test tasks, and %s is in the test suite %s: choose another --train-suite, or use `agentrt memory explain` on one task",
			lab.Tasks[i].ID, split.Name)
	}
	return nil
}

func ids(tasks []envs.Task) map[string]bool {
	set := map[string]bool{}
	for _, t := range tasks {
		set[t.ID] = true
	}
	return set
}
