// Command online measures what an online run itself adds to each task, in CPU time and on disk, with 100 and
// with 1,000 tasks. The env and the model answer at once, in this process.
//
// Its methods show a bounded amount. One that shows every lesson has prompts, and so transcripts, that grow.
package main

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/test/testtext"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/exprag"
	"github.com/agentrt-go/agentrt/memory/store"
)

func main() {
	fmt.Printf("%-10s %6s %12s %12s\n", "method", "tasks", "CPU ms/task", "kB/task")
	for _, method := range []string{"no-memory", "exprag", "store"} {
		for _, tasks := range []int{100, 1000} {
			if err := measure(method, tasks); err != nil {
				log.Fatal(err)
			}
		}
	}
}

func measure(method string, n int) error {
	out, err := os.MkdirTemp("", "bench-online-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(out)
	rt := harness.Runtime{
		Envs: []envs.Kind{envs.KindOf(errands(n))}, Methods: []memory.Method{exprag.Method(), store.Method()},
		Connect: func(harness.Model) (harness.Connection, error) {
			return harness.Connection{Model: agent.ModelFunc(answer)}, nil
		},
	}
	start := cpu()
	_, err = rt.Run(context.Background(), harness.Experiment{Out: out, Budget: new(math.Inf(1)), Comparisons: []harness.Comparison{{
		Env: "errands", Online: true, Models: map[string]harness.Model{"agent": harness.NewModel("script", "")}, Arms: []harness.Arm{{Method: method}},
	}}})
	if err != nil {
		return err
	}
	took, size := cpu()-start, int64(0)
	err = filepath.Walk(out, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	fmt.Printf("%-10s %6d %12.2f %12.1f\n", method, n, took.Seconds()*1000/float64(n), float64(size)/1000/float64(n))
	return err
}

func errands(n int) envs.Env {
	goals, tasks := map[string]string{}, make([]envs.Task, n)
	for i, goal := range testtext.Sentences(1, n, 20) {
		tasks[i].ID = fmt.Sprint("task-", i)
		goals[tasks[i].ID] = goal
	}
	finish := agent.NewTool("finish", "Finish.", func(context.Context, struct{}) (agent.Result, error) {
		return agent.Result{Text: "Done.", Stop: envs.EndedByDone}, nil
	})
	return envs.New(envs.Definition{Name: "errands", Test: tasks, Open: func(_ context.Context, task envs.Task, _ envs.Host) (envs.Scene, error) {
		return envs.Scene{
			Brief:   envs.Brief{Instructions: "You run errands.", Opening: goals[task.ID], Tools: []agent.Tool{finish}},
			Success: func(context.Context, agent.Run) (bool, error) { return true, nil },
		}, nil
	}})
}

// answer plays the agent, and a compiler that always draws the same lesson.
func answer(_ context.Context, req agent.Request) (agent.Response, error) {
	if len(req.Tools) > 0 {
		return agenttest.Call("finish", struct{}{}), nil
	}
	return agenttest.Say(`{"title": "An errand", "description": "It was done.", "key_decisions": [{"decision": "It finished.", "support": "Turn 2"}],
		"candidate_insights": [{"title": "Finish", "guideline": "Finish each errand.", "applicability": ""}]}`), nil
}

func cpu() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // its arguments are valid
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
