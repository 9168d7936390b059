package results_test

import (
	"fmt"
	"log"

	"github.com/agentrt-go/agentrt/harness/results"
)

func Example() {
	trials, err := results.Find("../../internal/arch/testdata/format-1") // any run's --out
	if err != nil {
		log.Fatal(err)
	}
	for _, trial := range trials {
		rows, err := trial.Rows()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(trial.Arm, len(rows), "of", len(trial.Tasks), rows[0].EndedBy)
	}
	// Output:
	// no-memory 1 of 1 agent_stopped
	// wikitrace 1 of 1 agent_stopped
}
