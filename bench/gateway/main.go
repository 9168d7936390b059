// Command gateway measures `agentrt gateway` beside LiteLLM's proxy, in front of one upstream that answers
// at once. Run it from the repository's root, on Linux with bubblewrap, which leaves it only loopback.
//
// The gateway has 10,000 lessons on SQLite and records everything, with no learner. LiteLLM has one worker
// and no database. Requests are Chat Completions that name no conversation, so the gateway must know each
// by its history. Small conversations have 5 requests. Large ones open with 200 KB of this repository's
// code and have 50, which each add 500 bytes.
//
// Added latency is a percentile of 2,000 requests sent one at a time, less that of requests sent straight
// to the upstream. The three take turns, so that a change in the machine's speed affects all. The rate is that of 16
// connections, and the gateway's clock runs until all is recorded. Processor time is the server's own for
// each of those requests, which a busy machine distorts least.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
)

func main() {
	log.SetFlags(0)
	run := prepare
	if len(os.Args) > 1 {
		run = func(ctx context.Context) error { return measure(ctx, os.Args[1], os.Args[2]) }
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// prepare builds and installs, and then runs this program again with no network.
func prepare(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "agentrt-gateway-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "bash", "-c", `go build -ldflags '-s -w' -o "$1/agentrt" ./cmd/agentrt && venv=$(scripts/venv.sh litellm 'litellm[proxy]==1.108.22') &&
		bwrap --unshare-net --unshare-pid --die-with-parent --dev-bind / / --proc /proc "$0" "$1" "$venv"`, self, dir)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

func measure(ctx context.Context, dir, venv string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := seed(ctx, filepath.Join(dir, "team.db")); err != nil {
		return err
	}
	direct := startUpstream(ctx)
	ours, err := startGateway(ctx, dir, direct.url)
	if err != nil {
		return err
	}
	peer, err := startPeer(ctx, dir, venv, direct.url)
	if err != nil {
		return err
	}
	code, err := readCode()
	if err != nil {
		return err
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "REQUESTS\tMEASURE\tGATEWAY\tLITELLM\tRATIO (TARGET 10)")
	for _, l := range []*load{{name: "small", turns: 5, code: code}, {name: "200 KB", turns: 50, opening: 200_000, code: code}} {
		times, err := latencies(ctx, l, direct, ours, peer)
		if err != nil {
			return err
		}
		for _, p := range []int{50, 99} {
			added := func(i int) float64 {
				return (times[i][len(times[i])*p/100] - times[0][len(times[0])*p/100]).Seconds() * 1e3
			}
			fmt.Fprintf(w, "%s\tadded latency, percentile %d\t%.2f ms\t%.1f ms\t%.1fx\n", l.name, p, added(1), added(2), added(2)/added(1))
		}
		rate, cpu, err := throughput(ctx, l, ours, 3200)
		peerRate, peerCPU, errPeer := throughput(ctx, l, peer, 400)
		if err := errors.Join(err, errPeer); err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\trequests a second\t%.0f\t%.0f\t%.1fx\n", l.name, rate, peerRate, rate/peerRate)
		fmt.Fprintf(w, "%s\tprocessor time\t%.2f ms\t%.1f ms\t%.1fx\n", l.name, cpu, peerCPU, peerCPU/cpu)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	// An excerpt may happen to read as a request for a summary.
	if m, err := ours.metrics(ctx); err != nil || m["recorded_total"] < 0.99*m["requests_total"] || m["dropped_total"] > 0 ||
		m["advised_total"] < 0.8*m["requests_total"] || m["degraded_total"] > 0 {
		return errors.Join(err, fmt.Errorf("not every request was advised and recorded: %v", m))
	}
	for _, l := range []*load{{name: "small", code: code}, {name: "all-new 200 KB", opening: 200_000, code: code}} {
		if err := openStreams(ctx, l, dir, direct.url); err != nil {
			return err
		}
	}
	average, err := os.ReadFile("/proc/loadavg")
	fmt.Printf("The load average was %.4s.\n", average)
	return err
}

// latencies returns each server's times, sorted. The first round warms them up.
func latencies(ctx context.Context, l *load, servers ...*server) ([][]time.Duration, error) {
	times := make([][]time.Duration, len(servers))
	for round := range 41 {
		for i, s := range servers {
			took, err := l.play(ctx, s, 50)
			if err := errors.Join(err, s.drain(ctx)); err != nil {
				return nil, err
			} else if round > 0 {
				times[i] = append(times[i], took...)
			}
			slices.Sort(times[i])
		}
	}
	return times, nil
}

func throughput(ctx context.Context, l *load, s *server, requests int) (rate, milliseconds float64, err error) {
	const connections = 16
	began, used := time.Now(), s.processorTime()
	var clients errgroup.Group
	for range connections {
		clients.Go(func() error { _, err := l.play(ctx, s, requests/connections); return err })
	}
	err = errors.Join(clients.Wait(), s.drain(ctx))
	return float64(requests) / time.Since(began).Seconds(), (s.processorTime() - used).Seconds() * 1e3 / float64(requests), err
}

func openStreams(ctx context.Context, l *load, dir, upstream string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s, err := startGateway(ctx, dir, upstream)
	if err != nil {
		return err
	}
	for range 1000 {
		response, err := s.post(ctx, l.open(), "?hold")
		if err != nil {
			return err
		}
		defer response.Body.Close()
	}
	m, err := s.metrics(ctx)
	fmt.Printf("%.0f open streams of %s requests: %d MB at the peak (target 300).\n", m["open_requests"]-1, l.name, s.peakMemory()/1e6)
	return err
}

func readCode() (code string, err error) {
	files, _ := filepath.Glob("[aehm]*/*/*.go") // the pattern is valid
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		code += string(text)
	}
	if len(code) < 500_000 {
		return "", errors.New("run this from the repository's root")
	}
	return code, nil
}
