// Command search measures the search of lessons beside PyPI's rank_bm25, on the same made-up texts,
// and how opening a memory grows with its size. Run it from the repository's root. It reports
// processor time, because most of its wall time goes on writing the memories.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/internal/test/testtext"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

const (
	targetRatio = 50
	queries     = 20
	rounds      = 20 // how often our side is repeated, because one run is too quick to time
)

type measurement struct {
	open, index, query, advise, heap float64
	peer                             struct {
		Index, Query float64
		Best         []int
	}
}

func main() {
	log.SetFlags(0)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "LESSONS\tOPEN AND CHECK\tINDEX\tHEAP\tADVISE\tSEARCH\tPEER INDEX\tPEER SEARCH\tSEARCH RATIO")
	var all []measurement
	for _, n := range []int{10_000, 100_000} {
		m, err := measure(context.Background(), n)
		if err != nil {
			log.Fatal(err)
		}
		all = append(all, m)
		fmt.Fprintf(w, "%d\t%.2f s\t%.2f s\t%.0f MB\t%.0f ms\t%.3f ms\t%.2f s\t%.1f ms\t%.0fx (target %d)\n",
			n, m.open, m.index, m.heap/1e6, m.advise*1e3, m.query*1e3, m.peer.Index, m.peer.Query*1e3, m.peer.Query/m.query, targetRatio)
	}
	a, b := all[0], all[1]
	fmt.Fprintf(w, "10x\t%.1fx\t%.1fx\t%.1fx\t%.1fx\t%.1fx\t%.1fx\t%.1fx\n",
		b.open/a.open, b.index/a.index, b.heap/a.heap, b.advise/a.advise, b.query/a.query, b.peer.Index/a.peer.Index, b.peer.Query/a.peer.Query)
	if err := w.Flush(); err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, n int) (r measurement, err error) {
	texts, asked := testtext.Sentences(1, n, 40), testtext.Sentences(2, queries, 12)
	dir, err := os.MkdirTemp("", "agentrt-search-")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(dir)
	draft := &memory.Draft{Origin: memory.Origin{Builder: "bench"}}
	for i, text := range texts {
		draft.Lessons = append(draft.Lessons, memory.Lesson{Text: text, Topic: fmt.Sprint("topic ", i%50)})
	}
	if _, err := draft.Save(dir); err != nil {
		return r, err
	}

	var m *memory.Memory
	find := func(query string) {
		if hits, failure := search.Lessons(ctx, m, nil, query, 10); len(hits) != 10 {
			err = fmt.Errorf("found %d lessons: %w", len(hits), failure)
		}
	}
	before := heap()
	r.open, r.index = math.Inf(1), math.Inf(1)
	for range 5 { // the best, since the first touch of fresh memory is slow and uneven
		if r.open = min(r.open, seconds(func() { m, err = memory.Open(dir) })); err != nil {
			return r, err
		}
		r.index = min(r.index, seconds(func() { find(asked[0]) }))
	}
	r.heap = heap() - before
	r.query = seconds(func() {
		for i := range rounds * queries {
			find(asked[i%queries])
		}
	}) / rounds / queries
	r.advise = seconds(func() {
		for _, goal := range asked {
			if _, failure := search.Advise(ctx, wikitrace.Advisor{}, memory.Situation{Memory: m, Goal: goal}, 4000); failure != nil {
				err = failure
			}
		}
	}) / queries
	if err != nil {
		return r, err
	}
	return r, runPeer(ctx, &r, texts, asked)
}

func runPeer(ctx context.Context, r *measurement, texts, asked []string) error {
	job, _ := json.Marshal(map[string][]string{"Texts": texts, "Queries": asked}) // strings
	cmd := exec.CommandContext(ctx, "bash", "-c", `venv=$(scripts/venv.sh rank-bm25 rank_bm25==0.2.2) && "$venv/bin/python" bench/search/peer.py`)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(job), os.Stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &r.peer)
	}
	if err != nil {
		return fmt.Errorf("the peer: %w", err)
	}
	index := bm25.New(texts, bm25.Okapi)
	for i, query := range asked {
		if scores := index.Scores(query); scores[bm25.Best(scores, 1)[0]]-scores[r.peer.Best[i]] > 1e-4 {
			return fmt.Errorf("with the peer's formula, our index disagrees with it on the best text for %q", query)
		}
	}
	return nil
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func seconds(work func()) float64 {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // its arguments are valid
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := used()
	work()
	return (used() - start).Seconds()
}
