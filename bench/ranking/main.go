// Command ranking measures the search of lessons on text that this project did not write. The
// training tasks of three benchmarks become the lessons of one memory, and each test task is a query.
// Run it from the repository's root, with AGENTRT_TESTDATA set and after `agentrt envs install` of
// scienceworld and plancraft. The first run takes minutes, to read the tasks from the simulators.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
)

const best = 10

var tuning = flag.Bool("tuning", false, "use the split that the ranking may be tuned on, and not the one to report")

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	split := 2
	if *tuning {
		split = 1
	}
	var all []text
	var queries [][]text
	for _, s := range sources() {
		texts, err := s.texts(ctx)
		if err != nil {
			return err
		}
		all, queries = append(all, texts[0]...), append(queries, texts[split])
	}
	draft := memory.Draft{Origin: memory.Origin{Builder: "ranking"}}
	var unique []text
	for _, t := range all {
		if draft.Lessons = append(draft.Lessons, memory.Lesson{Text: t.Goal, Topic: t.Type}); !slices.Contains(unique, t) {
			unique = append(unique, t)
		}
	}
	dir, err := os.MkdirTemp("", "agentrt-ranking-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	m, err := draft.Save(dir)
	if err != nil {
		return err
	}
	plain, plainUnique := plainBM25(all), plainBM25(unique)

	fmt.Printf("%d lessons, %d of them different. Share of the %d best that have the task's type or target:\n", len(all), len(unique), best)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "ENV\tSUITE\tTASKS\tRANDOM\tBM25\tOURS, REPEATS KEPT\tBM25, NO REPEATS\tOURS, AS SHOWN\tFIRST: BM25\tFIRST: OURS\tTYPE IN MEMORY")
	for i, s := range sources() {
		var sums [8]float64
		for _, q := range queries[i] {
			hits, err := search.Lessons(ctx, m, nil, q.Goal, best)
			if err != nil {
				return err
			}
			var shown, kept []text
			for _, hit := range hits {
				shown = append(shown, text{Type: hit.Topic})
				kept = append(kept, slices.Repeat(shown[len(shown)-1:], 1+len(hit.Duplicates))...)
			}
			chance := share(all, q, len(all))
			for j, x := range []float64{
				chance, share(plain(q), q, best), share(kept, q, best), share(plainUnique(q), q, best), share(shown, q, best),
				share(plain(q), q, 1), share(shown, q, 1), min(chance*float64(len(all)), 1),
			} {
				sums[j] += x
			}
		}
		fmt.Fprintf(w, "%s\t%s\t%d", s.kind.Info.Name, s.suites[split], len(queries[i]))
		for _, sum := range sums {
			fmt.Fprintf(w, "\t%.1f%%", 100*sum/float64(len(queries[i])))
		}
		fmt.Fprintln(w)
	}
	return w.Flush()
}

// plainBM25 ranks as PyPI's rank_bm25 does.
func plainBM25(texts []text) func(text) []text {
	var goals []string
	for _, t := range texts {
		goals = append(goals, t.Goal)
	}
	index := bm25.New(goals, bm25.Okapi)
	return func(q text) (ranked []text) {
		for _, i := range bm25.Best(index.Scores(q.Goal), best) {
			ranked = append(ranked, texts[i])
		}
		return ranked
	}
}

// share is how many of the first n places hold a text of q's type.
func share(ranked []text, q text, n int) float64 {
	same := 0
	for _, t := range ranked[:min(len(ranked), n)] {
		if t.Type == q.Type {
			same++
		}
	}
	return float64(same) / float64(n)
}
