// Command tau2 measures resetting and grading a tau2 retail world, and the memory of an open one.
//
// Upstream is not on PyPI, so its figures are not measured here: they are quoted from a source build
// of v1.0.1 on two cores. The data comes from AGENTRT_TESTDATA/tau2, or else from the user's cache.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/tau2"
)

const (
	upstreamReset, upstreamGrade, upstreamStart = 60.0, 329.0, 5600.0 // ms
	upstreamMemory                              = 257.0               // MB
	rounds                                      = 7
)

func main() {
	if err := measure(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context) error {
	var source envs.Source
	if root := os.Getenv("AGENTRT_TESTDATA"); root != "" {
		source.Data = filepath.Join(root, "tau2")
	}
	empty, start := heap(), time.Now()
	env, err := tau2.Kind().Load(ctx, source, nil)
	if err != nil {
		return err
	}
	load := since(start)
	tasks, err := env.Tasks(ctx, "base")
	if err != nil {
		return err
	}
	loaded := heap()

	var resets, grades []float64
	var perWorld float64
	n := float64(len(tasks))
	for range rounds {
		var reset, grade float64
		hands := make([]envs.Driver, len(tasks))
		for i, task := range tasks {
			start = time.Now()
			if hands[i].Seat, err = (envs.Opener{}).Open(ctx, env, task); err != nil {
				return err
			}
			reset += since(start)
			if err := hands[i].PlayOracle(ctx); err != nil {
				return err
			}
		}
		perWorld = (heap() - loaded) / n
		for i, hand := range hands {
			start = time.Now()
			outcome, err := hand.Seat.World.Grade(ctx, hand.Run)
			grade += since(start)
			if err = errors.Join(err, hand.Seat.Close()); err != nil {
				return err
			} else if !outcome.Success {
				return fmt.Errorf("the gold actions of task %s lost", tasks[i].ID)
			}
		}
		resets, grades = append(resets, reset/n), append(grades, grade/n)
	}
	reset, grade := slices.Sorted(slices.Values(resets))[rounds/2], slices.Sorted(slices.Values(grades))[rounds/2]

	verdict := map[bool]string{true: "met", false: "MISSED"}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "tau2 retail, %d tasks\tagentrt\tupstream (quoted)\tratio\ttarget\n", len(tasks))
	row := func(name, unit string, ours, theirs float64, target string) {
		fmt.Fprintf(w, "%s\t%.3f %s\t%.0f %s\t%.0fx\t%s\n", name, ours, unit, theirs, unit, theirs/ours, target)
	}
	row("reset", "ms", reset, upstreamReset, "")
	row("grade the database, with its hash", "ms", grade, upstreamGrade, "")
	row("reset and grade", "ms", reset+grade, upstreamReset+upstreamGrade, "100x: "+verdict[100*(reset+grade) <= upstreamReset+upstreamGrade])
	row("load (upstream: import)", "ms", load, upstreamStart, "")
	fmt.Fprintf(w, "shared heap (upstream: whole process)\t%.1f MB\t%.0f MB\t\t\n", loaded-empty, upstreamMemory)
	fmt.Fprintf(w, "heap per open, played world\t%.3f MB\t\t\tunder 1 MB: %s\n", perWorld, verdict[perWorld < 1])
	return w.Flush()
}

func since(start time.Time) (ms float64) { return time.Since(start).Seconds() * 1000 }

func heap() (mb float64) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}
