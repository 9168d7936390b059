package automationbench

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/bridge"
	"github.com/agentrt-go/agentrt/internal/input"
)

var (
	//go:embed adapter.py
	script string
	//go:embed requirements.txt
	requirements string
	//go:embed split.json
	splitJSON []byte
)

const (
	trainSuite = "operations_train"
	testSuite  = "operations_test"
)

func adapter() bridge.Adapter {
	suites := []envs.Suite{{Name: trainSuite, Size: 30}, {Name: testSuite, Size: 70}}
	for _, domain := range []string{"sales", "marketing", "operations", "support", "finance", "hr"} {
		suites = append(suites, envs.Suite{Name: domain, Size: 100})
	}
	return bridge.Adapter{
		Info: envs.Info{
			Name:   "automationbench",
			Suites: append(suites, envs.Suite{Name: "public", Size: 600, Train: "simple"}, envs.Suite{Name: "simple", Size: 200}),
			Test:   testSuite, Train: trainSuite,
			Turns: 50, TypicalTurns: 18, TypicalPrompt: 1200,
		},
		Script:     script,
		Image:      bridge.Image{Base: "python:3.13-slim-bookworm", Requirements: requirements, Setup: "python3 -c 'import datasets, pydantic'"},
		Prompts:    "automationbench",
		Operations: operations,
	}
}

// Kind returns the env "automationbench", which has no options.
func Kind() envs.Kind {
	return envs.Kind{
		Info:       adapter().Info,
		Summary:    "Business workflows, done through the REST APIs of simulated apps",
		Unverified: "tested against a stand-in package only, never against AutomationBench itself",
		Load:       load,
		Install:    install,
	}
}

// env adds DAEDALUS's split, and practice worlds from its training half, to upstream's domains.
type env struct{ envs.Env }

func (e env) Tasks(ctx context.Context, suite string) ([]envs.Task, error) {
	var split struct{ Train, Test []string }
	if err := json.Unmarshal(splitJSON, &split); err != nil {
		return nil, err
	}
	ids, ours := map[string][]string{trainSuite: split.Train, testSuite: split.Test}[suite]
	if !ours {
		return e.Env.Tasks(ctx, suite)
	}
	all, err := e.Env.Tasks(ctx, "operations")
	if err != nil {
		return nil, err
	}
	var tasks []envs.Task
	for _, id := range ids {
		i := slices.IndexFunc(all, func(t envs.Task) bool { return t.ID == id })
		if i < 0 {
			return nil, input.Errorf("suite %s holds %s, which this AutomationBench lacks: "+
				"run `agentrt envs install automationbench` for version %s, and leave out --data", suite, id, version)
		}
		tasks = append(tasks, all[i])
	}
	return tasks, nil
}

func (e env) Practice(ctx context.Context) ([]envs.Task, error) {
	tasks, err := e.Tasks(ctx, trainSuite)
	for i := range tasks {
		tasks[i].Context = tasks[i].ID
	}
	return tasks, err
}

var apiVersion = regexp.MustCompile(`^v?\d(\.\d+)?$|^v\d+(\.\d+)?$`)

// operations names a request by its method and address, with {id} for each part that looks like a value.
func operations(call agent.Call) []string {
	var request struct{ Method, URL string }
	if call.Name != "api_fetch" || json.Unmarshal([]byte(call.Arguments), &request) != nil {
		return nil
	}
	address, err := url.Parse(request.URL)
	if err != nil {
		return nil
	}
	parts, versioned := strings.Split(strings.Trim(address.Path, "/"), "/"), false
	for i, part := range parts {
		if !versioned && i < 3 && apiVersion.MatchString(part) {
			versioned = true
		} else if strings.ContainsAny(part, "0123456789@ ") {
			parts[i] = "{id}"
		}
	}
	return []string{strings.ToUpper(cmp.Or(request.Method, "GET")) + " " + address.Host + "/" + strings.Join(parts, "/")}
}
