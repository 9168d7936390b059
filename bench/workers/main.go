// Command workers measures runs on a real Temporal server: the throughput of eight workers against
// that of one, with a slow loopback model, and what an episode costs each process. With the argument
// "many" it plays 20,000 short episodes on three workers instead, which takes about twenty minutes on two cores.
// It needs `temporal` on the PATH, and bubblewrap.
//
// # Method and results
//
// Temporal's development server and every worker share the one machine. A worker has two slots, and an
// episode has four paid calls of four seconds each. With quicker episodes, the figure would be that of the
// two cores. docs/reference/performance.md has the result.
//
// "go run ./bench/workers many" plays 20,000 episodes of one turn on three workers, and checks that each has
// its result. It took 36 minutes while other work shared the machine, so only its processor time is given
// here.
//
//	Processor time for each episode                            The server  run
//	With no paid call: one workflow                            68 ms       13 ms
//	With four paid calls: two workflows, and eight heartbeats  187 ms      21 ms
package main

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testtemporal"
)

const target = 7

// A load is one run.
type load struct {
	workers, slots, episodes, turns int
	reply                           time.Duration
	// With a price, each episode also asks for an allowance.
	price string
}

func main() {
	if err := measure(len(os.Args) > 1 && os.Args[1] == "many"); err != nil {
		log.Fatal(err)
	}
}

func measure(many bool) error {
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "agentrt")
	if out, err := exec.Command("go", "build", "-o", binary, "./cmd/agentrt").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	// Each slot plays three episodes of 16 seconds. The server and all the workers share this machine,
	// so at a faster pace the figure would be that of its processors.
	loads := []load{{1, 2, 6, 4, 4 * time.Second, "0.1,0.4"}, {8, 2, 48, 4, 4 * time.Second, "0.1,0.4"}}
	if many {
		loads = []load{{3, 4, 20000, 1, 0, "0,0"}}
	}
	fmt.Printf("%d slots a worker, %d turns an episode, %s a reply; the last three columns are CPU an episode\n", loads[0].slots, loads[0].turns, loads[0].reply)
	fmt.Printf("%7s %8s %8s %10s %8s %8s %8s\n", "workers", "episodes", "time", "episodes/s", "server", "run", "workers")
	var rates []float64
	for i, l := range loads {
		rate, err := l.run(binary, filepath.Join(scratch, fmt.Sprint("run", i)))
		if err != nil {
			return err
		}
		rates = append(rates, rate)
	}
	if !many {
		fmt.Printf("eight workers against one: %.2f times (target: %d)\n", rates[1]/rates[0], target)
	}
	return nil
}

func (l load) Complete(_ context.Context, req agent.Request) (agent.Response, error) {
	time.Sleep(l.reply)
	reply := agenttest.Call("bash", map[string]string{"command": "echo hi"})
	if len(req.Messages) >= 2*l.turns {
		reply = agenttest.Call("done", struct{}{})
	}
	reply.Usage = agent.Usage{Input: 1000, Output: 20}
	return reply, nil
}

// run times the command from start to exit.
func (l load) run(binary, out string) (rate float64, err error) {
	server := &testtemporal.Server{}
	if err := server.Start(); err != nil {
		return 0, err
	}
	defer server.Kill()
	model := httptest.NewServer(agenttest.Handler(l))
	defer model.Close()
	var workers []*exec.Cmd
	for range l.workers {
		w := exec.Command(binary, "worker", "--temporal", server.Address, "--concurrency", fmt.Sprint(l.slots))
		if err := w.Start(); err != nil {
			return 0, err
		}
		defer func() { _ = w.Process.Kill() }() // It has usually ended.
		workers = append(workers, w)
	}
	limit := 6
	if l.episodes/limit > 1000 { // the most trials
		limit = 20
	}
	run := exec.Command(binary, strings.Fields(fmt.Sprintf("run --temporal %s --sandbox bwrap --method no-memory --model m --base-url %s/v1 --price %s --limit %d --trials %d",
		server.Address, model.URL, l.price, limit, l.episodes/limit))...)
	run.Args = append(run.Args, "--out", out)
	began := time.Now()
	if text, err := run.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: %s", err, agent.Clip(string(text), 3000))
	}
	took := time.Since(began)
	if played, err := countRows(out); err != nil {
		return 0, err
	} else if played != l.episodes {
		return 0, fmt.Errorf("%d of %d episodes have a result", played, l.episodes)
	}
	var played time.Duration
	for _, w := range workers {
		_ = w.Process.Signal(syscall.SIGTERM)
		if err := w.Wait(); err != nil {
			return 0, fmt.Errorf("a worker: %w", err)
		}
		played += cpu(w.ProcessState)
	}
	each := func(total time.Duration) string {
		return fmt.Sprintf("%.1f ms", total.Seconds()*1000/float64(l.episodes))
	}
	rate = float64(l.episodes) / took.Seconds()
	fmt.Printf("%7d %8d %7.1fs %10.2f %8s %8s %8s\n", l.workers, l.episodes, took.Seconds(), rate, each(cpu(server.Kill())), each(cpu(run.ProcessState)), each(played))
	return rate, nil
}

func cpu(p *os.ProcessState) time.Duration { return p.UserTime() + p.SystemTime() }

func countRows(out string) (ok int, _ error) {
	trials, err := results.Find(out)
	for _, trial := range trials {
		rows, err := trial.Rows()
		if err != nil {
			return 0, err
		}
		for _, row := range rows {
			if row.Status == results.StatusOK {
				ok++
			}
		}
	}
	return ok, err
}
