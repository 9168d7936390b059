package harness_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
)

func Example() {
	sums := envs.New(envs.Definition{
		Name: "sums",
		Test: []envs.Task{{ID: "two-and-two"}},
		Open: func(context.Context, envs.Task, envs.Host) (envs.Scene, error) {
			return envs.Scene{
				Brief:   envs.Brief{Opening: "What is 2 + 2?", EndsOnText: true},
				Success: func(_ context.Context, run agent.Run) (bool, error) { return run.Answer() == "4", nil },
			}, nil
		},
	})
	runtime := harness.Runtime{
		Envs: []envs.Kind{envs.KindOf(sums)},
		Connect: func(harness.Model) (harness.Connection, error) { // package harness/connect reaches real providers
			return harness.Connection{Model: agenttest.Script(agenttest.Say("4"))}, nil
		},
	}
	out, _ := os.MkdirTemp("", "runs")
	defer os.RemoveAll(out)

	summary, err := runtime.Run(context.Background(), harness.Experiment{Out: out, Comparisons: []harness.Comparison{{
		Env:    "sums",
		Models: map[string]harness.Model{"agent": harness.NewModel("scripted", "")},
		Arms:   []harness.Arm{{Method: "no-memory"}},
	}}})
	if err != nil {
		log.Fatal(err)
	}
	rows, _ := summary.Trials[0].Rows()
	fmt.Println(rows[0].Arm, rows[0].Task, rows[0].Status, rows[0].Success)
	// Output: no-memory two-and-two ok true
}
