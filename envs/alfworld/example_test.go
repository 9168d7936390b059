package alfworld_test

import (
	"fmt"

	"github.com/agentrt-go/agentrt/envs/alfworld"
)

// A Kind knows its suites with nothing installed. Its Load returns the env.
func ExampleKind() {
	for _, suite := range alfworld.Kind().Info.Suites {
		fmt.Println(suite.Name, suite.Size)
	}
	// Output:
	// train 3553
	// valid-train 200
	// valid-seen 140
	// valid-unseen 134
	// wikitrace-train 50
	// wikitrace-seen 101
	// wikitrace-unseen 134
}
