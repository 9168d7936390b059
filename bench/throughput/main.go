// Command throughput measures whole runs of the built binary against a loopback model: many ALFWorld
// episodes at once with a slow model, and shell episodes in Docker with an instant one, beside the
// agent loops of Inspect and mini-swe-agent. It needs Docker, AGENTRT_IMAGE and AGENTRT_TESTDATA.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
)

type bench struct{ binary, scratch string }

func main() {
	scratch, err := os.MkdirTemp("", "bench")
	check(err)
	defer os.RemoveAll(scratch)
	b := bench{filepath.Join(scratch, "agentrt"), scratch}
	output(exec.Command("go", "build", "-o", b.binary, "./cmd/agentrt"))
	if len(os.Args) < 2 || os.Args[1] == "many" {
		b.manyAtOnce()
	}
	if len(os.Args) < 2 || os.Args[1] == "shell" {
		b.shellTurns()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func output(cmd *exec.Cmd) []byte {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		log.Fatalf("%s: %v\n%s", cmd, err, agent.Clip(string(exit.Stderr), 3000))
	}
	check(err)
	return out
}

func replies(req agent.Request) (n int) {
	for _, m := range req.Messages {
		if m.Role == agent.RoleAssistant {
			n++
		}
	}
	return n
}

// run times the binary from start to exit, and returns its peak memory in MB.
func (b bench) run(model agent.ModelFunc, args ...string) (time.Duration, float64) {
	server := httptest.NewServer(agenttest.Handler(model))
	defer server.Close()
	out, err := os.MkdirTemp(b.scratch, "run")
	check(err)
	defer os.RemoveAll(out)
	cmd := exec.Command(b.binary, append([]string{"run", "--method", "no-memory", "--model", "m", "--base-url", server.URL + "/v1", "--out", out}, args...)...)
	start := time.Now()
	output(cmd)
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		peak /= 1024
	}
	return time.Since(start), peak
}

func (b bench) manyAtOnce() {
	const turns = 20
	games, err := testgames.Unzip(context.Background(), filepath.Join(os.Getenv("AGENTRT_TESTDATA"), "alfworld", "games.zip"))
	check(err)
	fmt.Printf("ALFWorld, 256 at once, %d turns each\n%9s %7s %10s %8s %7s %8s\n", turns, "episodes", "reply", "model time", "run", "ratio", "peak")
	for _, c := range []struct {
		trials int
		reply  time.Duration
	}{{2, time.Second}, {20, time.Second}} {
		took, peak := b.run(func(_ context.Context, req agent.Request) (agent.Response, error) {
			time.Sleep(c.reply)
			command := []string{"go to drawer 1", "open drawer 1", "go to cabinet 1", "look", "inventory"}[replies(req)%5]
			if replies(req) == turns-1 {
				command = "done"
			}
			return agenttest.Call("act", map[string]string{"command": command}), nil
		}, "--env", "alfworld", "--data", games, "--limit", "128", "--trials", fmt.Sprint(c.trials), "--concurrency", "256")
		ideal := c.reply * turns * time.Duration(c.trials/2)
		fmt.Printf("%9d %7s %10s %7.1fs %7.3f %5.0f MB\n", 128*c.trials, c.reply, ideal, took.Seconds(), float64(took)/float64(ideal), peak)
	}
	fmt.Print("targets: a ratio of at most 1.1, under 300 MB, and no more memory for ten times the episodes\n\n")
}
