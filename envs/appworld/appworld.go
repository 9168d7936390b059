package appworld

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/agentrt-go/agentrt/agent"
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

// setup decrypts the apps, and fails the build unless they and the evaluator's needs can be imported.
const setup = `export APPWORLD_ROOT=/tmp/appworld APPWORLD_CACHE=/tmp/appworld
appworld install
python3 -c 'import pytest; from appworld.apps import get_all_apps; [__import__(f"appworld.apps.{app}.apis") for app in get_all_apps()]'
python3 -m compileall -q /opt/venv/lib/python3*/site-packages/appworld/apps
rm -rf /tmp/appworld`

func adapter() bridge.Adapter {
	return bridge.Adapter{
		Info: envs.Info{
			Name: "appworld",
			Suites: []envs.Suite{
				{Name: "train", Size: 90},
				{Name: "dev", Size: 57},
				{Name: "test_normal", Size: 168},
				{Name: "test_challenge", Size: 417},
				{Name: "wikitrace_train", Size: 54},
				{Name: "wikitrace_test_normal", Size: 111, Train: "wikitrace_train"},
				{Name: "wikitrace_test_challenge", Size: 99, Train: "wikitrace_train"},
			},
			Test: "test_normal", Train: "train",
			Version:      map[string]string{"appworld": "0.1.3.post1"},
			TypicalTurns: 18, TypicalPrompt: 2200,
		},
		Script:     script,
		Image:      bridge.Image{Requirements: requirements, Setup: setup},
		Prompts:    "appworld",
		Steps:      50,
		Operations: operations,
	}
}

// Kind returns the env "appworld". Its options are prompt ("worked" or "short"), score ("official"
// or "lenient") and timeout_seconds, the time for one piece of code.
func Kind() envs.Kind {
	return envs.Kind{
		Info:       adapter().Info,
		Summary:    "Everyday errands, done in Python through the APIs of nine apps",
		Unverified: "the real engine and evaluator have been run on our own tasks only, not on the official data",
		Licence: "AppWorld's licence allows its tasks, API documentation and data, and anything derived from them " +
			"(transcripts, lessons, memories), to be published only in encrypted form. Do not commit or post this as plain text.",
		Load:    load,
		Install: func(ctx context.Context, how envs.Install) error { return install(ctx, how, officialData) },
	}
}

type options struct {
	Prompt  string `json:"prompt"`
	Score   string `json:"score"`
	Timeout int    `json:"timeout_seconds"`
}

func readOptions(data json.RawMessage) (options, error) {
	o := options{Prompt: "worked", Score: "official", Timeout: 100}
	styles, scores := []string{"worked", "short"}, []string{"official", "lenient"}
	switch err := input.Settings(data, &o); {
	case err != nil:
		return o, err
	case !slices.Contains(styles, o.Prompt):
		return o, input.Unknown("prompt", o.Prompt, styles)
	case !slices.Contains(scores, o.Score):
		return o, input.Unknown("score", o.Score, scores)
	case o.Timeout < 1 || o.Timeout > 3600:
		return o, input.Errorf("timeout_seconds is %d, but must be from 1 to 3600", o.Timeout)
	}
	return o, nil
}

func load(ctx context.Context, source envs.Source, backend sandbox.Backend) (envs.Env, error) {
	o, err := readOptions(source.Options)
	if err != nil {
		return nil, fmt.Errorf("options of appworld: %w", err)
	}
	data, err := findData(source.Data)
	if err != nil {
		return nil, err
	}
	a := adapter()
	a.Options, a.Mounts = o, data.mounts
	// AppWorld's own time-out is an exception, after which the episode goes on. Ours is for code
	// that swallows it.
	a.Timeout = time.Duration(o.Timeout)*time.Second*3/2 + 10*time.Second
	if a.Info.Version["data"], err = bridge.DigestData(string(data), dataParts...); err != nil {
		return nil, err
	}
	bridged, err := a.Load(ctx, backend)
	if err != nil {
		return nil, err
	}
	return env{bridged, data}, nil
}

// env lists tasks on the host, so that no sandbox sees more than one.
type env struct {
	envs.Env
	data folder
}

func (e env) Tasks(_ context.Context, suite string) ([]envs.Task, error) {
	if _, err := e.Info().Suite(suite); err != nil {
		return nil, err
	}
	return e.data.tasks(suite)
}

func (e env) Practice(context.Context) ([]envs.Task, error) {
	tasks, err := e.data.tasks("train")
	for i := range tasks {
		tasks[i].Context = tasks[i].ID
	}
	return tasks, err
}

func (e env) Check(_ context.Context, tasks []envs.Task) error {
	for _, task := range tasks {
		if _, err := e.data.read(task); err != nil {
			return err
		}
	}
	return nil
}

func (e env) Open(ctx context.Context, task envs.Task, host envs.Host) (envs.World, error) {
	var err error
	if task.Data, err = e.data.read(task); err != nil {
		return nil, err
	}
	return e.Env.Open(ctx, task, host)
}

var apiCall = regexp.MustCompile(`\bapis\s*\.\s*(\w+)\s*\.\s*(\w+)`)

// operations names the APIs that a piece of code mentions, in order, as app.api.
func operations(call agent.Call) []string {
	var arguments struct{ Code string }
	if call.Name != "exec" || json.Unmarshal([]byte(call.Arguments), &arguments) != nil {
		return nil
	}
	names := []string{}
	for _, match := range apiCall.FindAllStringSubmatch(arguments.Code, -1) {
		names = append(names, match[1]+"."+match[2])
	}
	return names
}
