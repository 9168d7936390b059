// A new env, compared across methods. Running it again resumes it, and pays for nothing twice.
package main

import (
	"context"
	"flag"
	"log"
	"os"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/connect"
	"github.com/agentrt-go/agentrt/harness/report"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

func main() {
	name := flag.String("model", "openai/gpt-5.4-mini", "the model")
	baseURL := flag.String("base-url", "", "an OpenAI-compatible server")
	flag.Parse()

	// With no Backend the agent has no shell, and reads the evidence through tools.
	rt := harness.Runtime{Envs: []envs.Kind{envs.KindOf(refunds)}, Methods: wikitrace.Methods(), Connect: connect.OpenAI(os.Getenv)}
	summary, err := rt.Run(context.Background(), harness.Experiment{
		Out:    "runs/refunds",
		Budget: new(1.00),
		Comparisons: []harness.Comparison{{
			Env:    "refunds",
			Models: map[string]harness.Model{"agent": harness.NewModel(*name, *baseURL)},
			Arms:   []harness.Arm{{Method: "no-memory"}, {Method: "insights-only"}, {Method: "wikitrace"}},
		}},
	})
	check(err)

	data, err := stats.FromTrials(summary.Trials)
	check(err)
	analysis, err := stats.Analyze(data, stats.Options{})
	check(err)
	check(report.Table(os.Stdout, analysis))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
