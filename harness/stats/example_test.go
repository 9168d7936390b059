package stats_test

import (
	"fmt"
	"log"

	"github.com/agentrt-go/agentrt/harness/stats"
)

func Example() {
	data, err := stats.Load("testdata/made-up.csv") // or a run's folder
	if err != nil {
		log.Fatal(err)
	}
	analysis, err := stats.Analyze(data, stats.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range analysis.Rows {
		fmt.Println(row.Sentence)
	}
	// Output:
	// no-memory is the baseline.
	// mine is better than no-memory, by 58.3 points on 12 tasks (95% interval +16.4 to +91.1).
}

func ExamplePaired() {
	var pairs []stats.Pair
	for i := range 30 {
		pairs = append(pairs, stats.Pair{Arm: float64(min(i%5, 1)), Baseline: float64(i % 2)})
	}
	d, err := stats.Paired(pairs, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+.2f [%+.2f, %+.2f], p = %.3f\n", d.Mean, d.Lo, d.Hi, d.P)
	// Output: +0.30 [+0.06, +0.54], p = 0.035
}
