package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/alfworld"
	"github.com/agentrt-go/agentrt/envs/plancraft"
	"github.com/agentrt-go/agentrt/envs/scienceworld"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

//go:embed goals.py
var goalsScript string

// A text is a task as the agent is told it, with its type or, in PlanCraft, its target.
type text struct{ Goal, Type string }

// A source names an env's suites for the memory, for tuning and for reporting.
type source struct {
	kind   envs.Kind
	suites [3]string
	most   [3]int // ScienceWorld must load each task to state it, so its suites are sampled
}

func sources() []source {
	return []source{
		{kind: alfworld.Kind(), suites: [3]string{"valid-train", "valid-seen", "valid-unseen"}},
		{kind: scienceworld.Kind(), suites: [3]string{"train", "dev", "test"}, most: [3]int{600, 150, 150}},
		{kind: plancraft.Kind(), suites: [3]string{"train", "val", "test"}},
	}
}

// texts returns the three suites' texts, which it keeps in the user's cache.
func (s source) texts(ctx context.Context) (texts [3][]text, err error) {
	cache, err := fetch.CacheDir("bench", fmt.Sprintf("goals-%s-%d.json", s.kind.Info.Name, s.most[0]))
	if err != nil {
		return texts, err
	}
	if data, err := os.ReadFile(cache); err == nil && json.Unmarshal(data, &texts) == nil {
		return texts, nil
	}
	from, backend, goals := envs.Source{Name: s.kind.Info.Name}, docker.New(docker.Config{}), goalsInImage
	if from.Name == "alfworld" {
		if from.Data, err = testgames.Unzip(ctx, filepath.Join(os.Getenv("AGENTRT_TESTDATA"), "alfworld", "games.zip")); err != nil {
			return texts, fmt.Errorf("set AGENTRT_TESTDATA to the ground-truth folder: %w", err)
		}
		goals = goalsOfWorlds
	}
	env, err := s.kind.Load(ctx, from, backend)
	if err != nil {
		return texts, err
	}
	for i, suite := range s.suites {
		tasks, err := env.Tasks(ctx, suite)
		if err != nil {
			return texts, err
		}
		tasks = envs.Sample(tasks, s.most[i], 0)
		stated, err := goals(ctx, env, backend, tasks)
		if err != nil {
			return texts, fmt.Errorf("%s %s: %w", from.Name, suite, err)
		}
		for j, task := range tasks {
			texts[i] = append(texts[i], text{stated[j], from.Name + "/" + task.Labels[envs.LabelType]})
		}
	}
	data, _ := json.Marshal(texts) // strings
	if err := os.MkdirAll(filepath.Dir(cache), 0o755); err != nil {
		return texts, err
	}
	return texts, os.WriteFile(cache, data, 0o644)
}

func goalsOfWorlds(ctx context.Context, env envs.Env, _ sandbox.Backend, tasks []envs.Task) (goals []string, err error) {
	for _, task := range tasks {
		world, err := env.Open(ctx, task, envs.Host{})
		if err != nil {
			return nil, err
		}
		goals = append(goals, world.Brief().Goal)
		world.Close()
	}
	return goals, nil
}

// goalsInImage asks one process for all goals, as opening a world for each would take hours.
func goalsInImage(ctx context.Context, env envs.Env, backend sandbox.Backend, tasks []envs.Task) (goals []string, err error) {
	process, err := backend.Start(ctx, sandbox.Spec{
		Image: strings.TrimPrefix(env.Info().Version["image"], "sha256:"), Command: []string{"python3", "-c", goalsScript, env.Info().Name}, Stderr: os.Stderr,
	})
	if err != nil {
		return nil, err
	}
	defer process.Close()
	var ids []string
	for _, task := range tasks {
		ids = append(ids, task.ID)
	}
	if err := json.NewEncoder(process).Encode(ids); err != nil {
		return nil, err
	}
	if err = json.NewDecoder(process).Decode(&goals); err == nil && len(goals) != len(tasks) {
		err = fmt.Errorf("got %d goals for %d tasks", len(goals), len(tasks))
	}
	return goals, err
}
