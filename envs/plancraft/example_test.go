package plancraft_test

import (
	"fmt"

	"github.com/agentrt-go/agentrt/envs/plancraft"
)

// Install builds the env's image, and Load then returns the env. Its defaults are known before either.
func ExampleKind() {
	info := plancraft.Kind().Info
	fmt.Println(info.Train, info.Test)
	// Output: wikitrace-train wikitrace-seen
}
