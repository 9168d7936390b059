package scienceworld

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/bridge"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

var (
	//go:embed adapter.py
	script string
	//go:embed requirements.txt
	requirements string
)

type options struct {
	// Simplifications is upstream's comma-separated list.
	Simplifications string `json:"simplifications"`
}

// Upstream's noElectricalAction is left out: it raises on electrical tasks, and easy adds it to the others.
var simplifications = []string{"easy", "openContainers", "openDoors", "selfWateringFlowerPots", "teleportAction"}

func adapter() bridge.Adapter {
	return bridge.Adapter{
		Info: envs.Info{
			Name: "scienceworld",
			Suites: []envs.Suite{
				{Name: "train", Size: 3592},
				{Name: "dev", Size: 1796, Train: "train"},
				{Name: "test", Size: 1819, Train: "train"},
				{Name: wikiTrain, Size: 50},
				{Name: wikiTest, Size: 100},
			},
			Test: wikiTest, Train: wikiTrain,
			Version: map[string]string{"scienceworld": "1.2.3"},
			Turns:   400, TypicalTurns: 35, TypicalPrompt: 1300,
			Steps: 100, Step: "each move of the simulator is a step", // MOVES in adapter.py
		},
		Script:  script,
		Prompts: "scienceworld",
		Image: bridge.Image{
			Packages:     []string{"default-jre-headless"},
			Requirements: requirements,
			Setup:        `python3 -c 'import scienceworld; scienceworld.ScienceWorldEnv("boil")'`,
		},
	}
}

// Kind returns the env as commands offer it.
func Kind() envs.Kind {
	kind := adapter().Kind("Science experiments in a text simulator")
	kind.Load = load
	return kind
}

func load(ctx context.Context, source envs.Source, backend sandbox.Backend) (envs.Env, error) {
	o := options{Simplifications: "easy"}
	if err := input.Settings(source.Options, &o); err != nil {
		return nil, input.Errorf("options of scienceworld: %w", err)
	}
	names := strings.Fields(strings.ReplaceAll(o.Simplifications, ",", " "))
	for _, name := range names {
		if !slices.Contains(simplifications, name) {
			return nil, input.Unknown("simplification", name, simplifications)
		}
	}
	slices.Sort(names)
	a := adapter()
	a.Options, source.Options = options{strings.Join(slices.Compact(names), ",")}, nil
	bridged, err := a.Kind("").Load(ctx, source, backend)
	if err != nil {
		return nil, err
	}
	return env{bridged}, nil
}

// env lists its tasks without starting a simulator.
type env struct{ envs.Env }

func (env) Tasks(_ context.Context, suite string) ([]envs.Task, error) {
	if _, err := adapter().Info.Suite(suite); err != nil {
		return nil, err
	}
	return list(suite), nil
}
