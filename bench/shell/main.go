// Shell measures a command's round trip beside other ways of running one, and the host's memory
// while a command prints 1 GB. It needs Docker; Inspect also needs `docker compose` and Engine 24.
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/bwrap"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

const (
	script = "echo hi"
	rounds = 20
	target = 15
)

func main() {
	peers := flag.Bool("peers", true, "also measure mini-swe-agent and Inspect, installed from PyPI")
	flag.Parse()
	if err := run(context.Background(), *peers); err != nil {
		log.Fatal(err)
	}
}

// A variant runs the script and returns its output.
type variant struct {
	name  string
	calls int // in each round
	run   func() (string, error)
	times []time.Duration
}

func (w *variant) median() time.Duration {
	return slices.Sorted(slices.Values(w.times))[len(w.times)/2]
}

func program(name string, args ...string) func() (string, error) {
	return func() (string, error) {
		out, err := exec.Command(name, args...).CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%s: %w: %s", name, err, out)
		}
		return string(out), err
	}
}

func run(ctx context.Context, withPeers bool) error {
	engine := docker.New(docker.Config{Progress: os.Stderr})
	if _, err := engine.Check(ctx, sandbox.Spec{}); err != nil {
		return err
	}
	container := "agentrt-bench-" + rand.Text()
	if _, err := program("docker", "run", "-d", "--rm", "--network=none", "--name", container, engine.Image(), "sleep", "600")(); err != nil {
		return err
	}
	defer func() { _, _ = program("docker", "rm", "-f", container)() }()
	in := func(shell *sandbox.Shell) func() (string, error) {
		return func() (string, error) {
			result, err := shell.Run(ctx, sandbox.Command{Script: script})
			return result.Stdout, err
		}
	}
	inDocker, inBwrap := sandbox.NewShell(engine, sandbox.Spec{}), sandbox.NewShell(bwrap.New(), sandbox.Spec{})
	defer inDocker.Close()
	defer inBwrap.Close()
	ours := &variant{name: "agentrt, Docker", calls: 20, run: in(inDocker)}
	baseline := &variant{name: "docker exec", calls: 2, run: program("docker", "exec", container, "bash", "-c", script)}
	variants := []*variant{{name: "bash -c, no sandbox", calls: 20, run: program("bash", "-c", script)}, ours, baseline}
	if _, err := bwrap.New().Check(ctx, sandbox.Spec{}); err != nil {
		log.Print("not measuring bubblewrap: ", err)
	} else {
		variants = slices.Insert(variants, 1, &variant{name: "agentrt, bubblewrap", calls: 20, run: in(inBwrap)})
	}
	if err := measure(variants); err != nil {
		return err
	}
	if withPeers {
		peers, err := measurePeers(engine.Image())
		if err != nil {
			return err
		}
		variants = append(variants, peers...)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "round trip of `%s`\tmedian\tagainst agentrt in Docker\n", script)
	for _, w := range variants {
		fmt.Fprintf(table, "%s\t%.2f ms\t%.1fx\n", w.name, w.median().Seconds()*1000, float64(w.median())/float64(ours.median()))
	}
	table.Flush()
	fmt.Printf("%.1f times faster than docker exec (target: %d)\n", float64(baseline.median())/float64(ours.median()), target)
	return flood(ctx, inDocker)
}

// measure runs the variants in turn, so that load on the machine affects them all alike. The first round only
// warms up.
func measure(variants []*variant) error {
	for round := range rounds + 1 {
		for _, w := range variants {
			for range w.calls {
				begun := time.Now()
				out, err := w.run()
				if round > 0 {
					w.times = append(w.times, time.Since(begun))
				}
				if err != nil {
					return err
				} else if out != "hi\n" {
					return fmt.Errorf("%s printed %q", w.name, out)
				}
			}
		}
	}
	return nil
}

func measurePeers(image string) (variants []*variant, err error) {
	install := exec.Command("scripts/venv.sh", "shell-peers", "mini-swe-agent==2.4.6", "inspect-ai==0.3.298")
	install.Stderr = os.Stderr
	venv, err := install.Output()
	if err != nil {
		return nil, fmt.Errorf("installing the peers: %w", err)
	}
	cmd := exec.Command(filepath.Join(strings.TrimSpace(string(venv)), "bin", "python"), "bench/shell/peers.py", image, fmt.Sprint(rounds))
	cmd.Env, cmd.Stderr = append(os.Environ(), "MSWEA_SILENT_STARTUP=1"), os.Stderr
	out, err := cmd.Output()
	var results map[string]any
	if out = bytes.TrimSpace(out); err == nil {
		err = json.Unmarshal(out[bytes.LastIndexByte(out, '\n')+1:], &results)
	}
	if err != nil {
		return nil, fmt.Errorf("measuring the peers: %w", err)
	}
	for _, name := range []string{"mini-swe-agent", "Inspect"} {
		if seconds, ok := results[name].(float64); ok {
			variants = append(variants, &variant{name: name, times: []time.Duration{time.Duration(seconds * float64(time.Second))}})
		} else {
			fmt.Printf("%s was not measured: %v\n", name, results[name])
		}
	}
	return variants, nil
}

func flood(ctx context.Context, shell *sandbox.Shell) error {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	peak, begun := peakMemory(), time.Now()
	result, err := shell.Run(ctx, sandbox.Command{Script: "head -c 1000000000 /dev/zero", Timeout: 5 * time.Minute})
	if err != nil {
		return err
	}
	runtime.ReadMemStats(&after)
	fmt.Printf("%.2f GB of output in %.1f s: allocated %.1f MB; peak resident memory went from %.1f to %.1f MB (target: flat)\n",
		float64(result.Dropped)/1e9, time.Since(begun).Seconds(), float64(after.TotalAlloc-before.TotalAlloc)/1e6, peak/1e6, peakMemory()/1e6)
	return nil
}

// peakMemory is in bytes. On Linux, getrusage would count that of `go run`, from before the exec.
func peakMemory() float64 {
	if status, err := os.ReadFile("/proc/self/status"); err == nil {
		var kilobytes float64
		_, after, _ := strings.Cut(string(status), "VmHWM:")
		_, _ = fmt.Sscan(after, &kilobytes)
		return kilobytes * 1024
	}
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Maxrss)
}
