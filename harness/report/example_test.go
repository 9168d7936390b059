package report_test

import (
	"fmt"
	"log"

	"github.com/agentrt-go/agentrt/harness/report"
	"github.com/agentrt-go/agentrt/harness/stats"
)

func Example() {
	data, err := stats.Load("../stats/testdata/made-up.csv") // or a run's folder
	if err != nil {
		log.Fatal(err)
	}
	analysis, err := stats.Analyze(data, stats.Options{})
	if err != nil {
		log.Fatal(err)
	}
	// report.Table(os.Stdout, analysis) prints it, and report.SavePlots saves each of these.
	for _, plot := range report.Plots(analysis) {
		fmt.Println(plot.Name)
	}
	// Output:
	// toy-test_difference
	// toy-test_gain-regression
}
