package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

const commands = 50 // in one episode

func (b bench) shellTurns() {
	image := os.Getenv("AGENTRT_IMAGE")
	var mu sync.Mutex
	var arrivals []time.Time
	model := func(_ context.Context, req agent.Request) (agent.Response, error) {
		mu.Lock()
		arrivals = append(arrivals, time.Now())
		mu.Unlock()
		if n := replies(req); n > 0 && req.Messages[len(req.Messages)-1].Text != "hi\n" {
			log.Fatalf("a command gave %q", req.Messages[len(req.Messages)-1].Text)
		} else if n == commands {
			return agenttest.Call("done", struct{}{}), nil
		}
		return agenttest.Call("bash", map[string]string{"command": "echo hi"}), nil
	}
	ours := func(episodes, concurrency int) float64 {
		took, _ := b.run(model, "--sandbox", "docker", "--max-turns", "60", "--limit", fmt.Sprint(episodes), "--concurrency", fmt.Sprint(concurrency))
		return took.Seconds()
	}

	ours(4, 1)
	var turns []time.Duration
	for i := 1; i < len(arrivals); i++ {
		turns = append(turns, arrivals[i].Sub(arrivals[i-1]))
	}
	turn, execution := median(turns), dockerExec(image)
	fmt.Printf("One whole turn (request, command, transcript, recording): %.2f ms; docker exec: %.1f ms; %.1fx (target 10x)\n\n",
		turn.Seconds()*1000, execution.Seconds()*1000, float64(execution)/float64(turn))

	venv := strings.TrimSpace(string(output(exec.Command("scripts/venv.sh", "shell-peers", "mini-swe-agent==2.4.6", "inspect-ai==0.3.298"))))
	peer := func(name string) func(int, int) float64 {
		return func(episodes, concurrency int) float64 {
			cmd := exec.Command(filepath.Join(venv, "bin", "python"), "bench/throughput/peers.py", name, image, fmt.Sprint(episodes), fmt.Sprint(concurrency), fmt.Sprint(commands))
			cmd.Env = append(os.Environ(), "MSWEA_SILENT_STARTUP=1")
			out := bytes.Fields(output(cmd))
			seconds, err := strconv.ParseFloat(string(out[len(out)-1]), 64)
			check(err)
			return seconds
		}
	}
	const episodes = 8
	fmt.Printf("Turns a second, %d episodes of %d commands in Docker, containers' start and removal included\n%-16s %8d %8d %8d\n", episodes, commands, "concurrency", 2, 4, 8)
	var best []float64
	for i, run := range []func(int, int) float64{ours, peer("mini-swe-agent"), peer("inspect")} {
		fmt.Printf("%-16s", []string{"agentrt", "mini-swe-agent", "Inspect"}[i])
		best = append(best, 0)
		for _, concurrency := range []int{2, 4, 8} {
			rate := episodes * commands / run(episodes, concurrency)
			best[i] = max(best[i], rate)
			fmt.Printf(" %8.1f", rate)
		}
		fmt.Println()
	}
	fmt.Printf("%.1fx the faster peer (target 5x). Our time is the whole process's; the peers' leaves out Python's start and imports.\n", best[0]/max(best[1], best[2]))
}

func dockerExec(image string) time.Duration {
	id := strings.TrimSpace(string(output(exec.Command("docker", "run", "-d", "--rm", "--network=none", image, "sleep", "120"))))
	defer output(exec.Command("docker", "kill", id))
	var times []time.Duration
	for range 30 {
		start := time.Now()
		output(exec.Command("docker", "exec", id, "bash", "-c", "echo hi"))
		times = append(times, time.Since(start))
	}
	return median(times)
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
