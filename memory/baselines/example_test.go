package baselines_test

import (
	"fmt"

	"github.com/agentrt-go/agentrt/memory/baselines"
)

// Give the methods to a harness.Runtime to run them. A plan says what a build would take.
func ExampleMethods() {
	for _, method := range baselines.Methods() {
		plan, err := method.Builder.Plan(50)
		if err != nil {
			panic(err)
		}
		fmt.Printf("%s: up to %d episodes\n", method.Name, plan.Episodes.High)
	}
	// Output:
	// awm: up to 50 episodes
	// expel: up to 200 episodes
	// autoguide: up to 200 episodes
	// erl: up to 50 episodes
	// reasoningbank: up to 50 episodes
	// ace: up to 50 episodes
	// preping: up to 100 episodes
}
