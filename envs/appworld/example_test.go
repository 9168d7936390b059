package appworld_test

import (
	"fmt"

	"github.com/agentrt-go/agentrt/envs/appworld"
)

func ExampleKind() {
	suite, _ := appworld.Kind().Info.Suite("wikitrace_test_normal")
	fmt.Println(suite.Size, suite.Train)
	// Output: 111 wikitrace_train
}
