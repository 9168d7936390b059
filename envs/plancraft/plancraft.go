package plancraft

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/bridge"
	"github.com/agentrt-go/agentrt/sandbox"
)

var (
	//go:embed adapter.py
	script string
	//go:embed requirements.txt
	requirements string
)

// Kind returns the env as commands offer it.
func Kind() envs.Kind {
	kind := bridge.Adapter{
		Info: envs.Info{
			Name: "plancraft",
			Suites: []envs.Suite{
				{Name: "train", Size: 1145},
				{Name: "val", Size: 570, Train: "train"},
				{Name: "test", Size: 580, Train: "train"},
				{Name: "val-small", Size: 110, Train: "train"},
				{Name: "test-small", Size: 117, Train: "train"},
				{Name: wikiTrain, Size: 50},
				{Name: wikiSeen, Size: 100},
				{Name: wikiUnseen, Size: 100},
			},
			Test: wikiSeen, Train: wikiTrain,
			Version: map[string]string{"plancraft": "0.4.9"},
			Turns:   150, TypicalTurns: 18, TypicalPrompt: 1300,
		},
		Script:  script,
		Prompts: "plancraft",
		Steps:   30,
		Image: bridge.Image{
			Requirements: requirements,
			Setup:        `python3 -c 'import plancraft.simple, plancraft.environment.planner, plancraft.environment.search'`,
		},
	}.Kind("Crafting Minecraft items from an inventory, in text")
	load := kind.Load
	kind.Load = func(ctx context.Context, source envs.Source, backend sandbox.Backend) (envs.Env, error) {
		bridged, err := load(ctx, source, backend)
		if err != nil {
			return nil, err
		}
		return env{bridged}, nil
	}
	return kind
}

// env adds WikiTrace's suites to upstream's.
type env struct{ envs.Env }

func (e env) Tasks(ctx context.Context, suite string) ([]envs.Task, error) {
	subset, ok := wikiSuites[suite]
	if !ok {
		return e.Env.Tasks(ctx, suite)
	}
	tasks, err := e.Env.Tasks(ctx, subset.split)
	if err != nil {
		return nil, err
	}
	tasks = slices.DeleteFunc(tasks, func(t envs.Task) bool {
		number, err := strconv.Atoi(strings.TrimPrefix(t.ID, strings.ToUpper(subset.split)))
		return err != nil || !slices.Contains(subset.numbers, number)
	})
	if len(tasks) != len(subset.numbers) {
		return nil, fmt.Errorf("the installed PlanCraft has %d of the %d examples of %s", len(tasks), len(subset.numbers), suite)
	}
	return tasks, nil
}
