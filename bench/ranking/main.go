// Command ranking measures the search of lessons on text that this project did not write. The
// training tasks of three benchmarks become the lessons of one memory, and each test task is a query.
// Run it from the repository's root, with AGENTRT_TESTDATA set and after `agentrt envs install` of
// scienceworld and plancraft. The first run takes minutes, to read the tasks from the simulators.
//
// # Method and results
//
// "go run ./bench/ranking" puts the training task texts of three benchmarks in one memory, as 1,945 lessons
// whose topic is the task's type (in PlanCraft, its target): ALFWorld's 200 of valid-train, PlanCraft's
// 1,145, and 600 of ScienceWorld's 3,592, spread over its types. Each test task is a query. The table gives
// the share of its ten best lessons that have its type. The topic vote and the rule for repeats were chosen
// on valid-seen, "dev" and "val" (-tuning), and these are the other splits.
//
//   - ALFWorld valid-unseen, 134. Random: 1.7%. Plain BM25: 67.0%. agentrt: 86.9%. Plain BM25, no repeats:
//     68.7%. agentrt, no repeats: 87.2%.
//   - ScienceWorld "test", 150 sampled. Random: 1.0%. Plain BM25: 92.5%. agentrt: 93.3%. Plain BM25, no
//     repeats: 67.3%. agentrt, no repeats: 70.9%.
//   - PlanCraft "test", 580. Random: 0.1%. Plain BM25: 17.1%. agentrt: 17.1%. Plain BM25, no repeats: 7.0%.
//     agentrt, no repeats: 7.0%.
//
// Only 996 of the texts differ. In the left columns a repeated text fills several places, and in the right
// ones only one, which is what an agent is shown. PlanCraft has one text for each target, so 10% is the most
// that it can score there. The best lesson has the right target for 69.5% of the tasks, and 69.7% have
// their target in the memory.
//
// The gain over plain BM25 is large only on ALFWorld, and needs lessons that have topics. These are task
// texts, not lessons that a model wrote, and no embedding model was measured.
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

// share returns the fraction of the first n results that have the same type as q.
func share(ranked []text, q text, n int) float64 {
	same := 0
	for _, t := range ranked[:min(len(ranked), n)] {
		if t.Type == q.Type {
			same++
		}
	}
	return float64(same) / float64(n)
}
