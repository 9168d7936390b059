package temporal_test

import (
	"context"
	"log"
	"os"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/ops"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/connect"
	"github.com/agentrt-go/agentrt/harness/temporal"
	"github.com/agentrt-go/agentrt/sandbox/bwrap"
)

// A run and a worker are usually on different machines. Both need a Temporal server.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	cluster, err := temporal.Dial(ctx, temporal.Config{Address: "localhost:7233"})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	worker := harness.Runtime{Envs: []envs.Kind{ops.Kind()}, Backend: bwrap.New(), Connect: connect.Worker(os.Getenv)}
	go func() { log.Print(cluster.Work(ctx, temporal.Worker{Runtime: &worker, Concurrency: 16})) }()

	rt := harness.Runtime{Envs: worker.Envs, Backend: worker.Backend, Connect: connect.OpenAI(os.Getenv), Workers: cluster}
	summary, err := rt.Run(ctx, harness.Experiment{Comparisons: []harness.Comparison{{
		Env: "ops", Models: map[string]harness.Model{"agent": harness.NewModel("oracle", "")}, Arms: []harness.Arm{{Method: "no-memory"}},
	}}})
	log.Print(len(summary.Trials), err)
}
