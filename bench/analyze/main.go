// Command analyze times the analysis of a paper-sized table, and of one with ten times the tasks,
// against a NumPy script that does the same.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/harness/stats"
)

const repeats = 3

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	venv := exec.Command("scripts/venv.sh", "stats", "numpy==2.3.4", "scipy==1.16.3")
	venv.Stderr = os.Stderr
	found, err := venv.Output()
	if err != nil {
		return err
	}
	python := filepath.Join(strings.TrimSpace(string(found)), "bin", "python")
	dir, err := os.MkdirTemp("", "agentrt-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Printf("analyze: reading a CSV and every statistic, best of %d; NumPy's time leaves out starting Python\n", repeats)
	fmt.Printf("%8s %10s %10s   %s\n", "rows", "agentrt", "NumPy", "NumPy / agentrt (target: above 1)")
	var times []float64
	for _, scale := range []int{1, 10} {
		path, text := filepath.Join(dir, "samples.csv"), table(scale)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
		ours, theirs := math.Inf(1), math.Inf(1)
		for range repeats {
			a, b, err := race(python, path)
			if err != nil {
				return err
			}
			ours, theirs = min(ours, a), min(theirs, b)
		}
		times = append(times, ours)
		fmt.Printf("%8d %8.0f ms %7.0f ms   %.1f\n", strings.Count(text, "\n")-1, 1000*ours, 1000*theirs, theirs/ours)
	}
	fmt.Printf("ten times the rows take %.1f times as long (target: about 10 or less)\n", times[1]/times[0])
	return nil
}

// race returns the seconds that each side took, after checking that they agree.
func race(python, path string) (ours, theirs float64, err error) {
	start := time.Now()
	data, err := stats.Load(path)
	if err != nil {
		return 0, 0, err
	}
	analysis, err := stats.Analyze(data, stats.Options{})
	if err != nil {
		return 0, 0, err
	}
	ours = time.Since(start).Seconds()

	peer := exec.Command(python, "bench/analyze/peer.py", path)
	peer.Stderr = os.Stderr
	out, err := peer.Output()
	if err != nil {
		return 0, 0, err
	}
	var regression float64
	if _, err := fmt.Sscan(string(out), &theirs, &regression); err != nil {
		return 0, 0, err
	}
	if got := *analysis.Averages[len(analysis.Averages)-1].Regression; math.Abs(got-regression) > 1e-9 {
		return 0, 0, fmt.Errorf("the average Regression is %v here and %v in NumPy", got, regression)
	}
	return ours, theirs, nil
}

// table has the shape of WikiTrace's results, with random outcomes: eight suites, six trials without
// memory, and three of each of three methods.
func table(scale int) string {
	var out strings.Builder
	out.WriteString("benchmark,suite,method,trial,sample_id,outcome,value\n")
	rng := rand.New(rand.NewPCG(1, 2))
	for suite, size := range []int{101, 134, 113, 100, 100, 76, 111, 99} {
		for task := range size * scale {
			ease := math.Sqrt(rng.Float64())
			for i, method := range []string{"no-memory", "awm", "insights-only", "wikitrace"} {
				trials := 3
				if i == 0 {
					trials = 6
				}
				for trial := range trials {
					outcome := 0
					if rng.Float64() < ease+0.04*float64(i) {
						outcome = 1
					}
					fmt.Fprintf(&out, "env-%d,suite-%d,%s,%d,task-%d,%d,%[6]d\n", suite/2, suite, method, trial, task, outcome)
				}
			}
		}
	}
	return out.String()
}
