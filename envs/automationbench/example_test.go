package automationbench_test

import (
	"fmt"

	"github.com/agentrt-go/agentrt/envs/automationbench"
)

func ExampleKind() {
	info := automationbench.Kind().Info
	fmt.Println(info.Train, info.Test)
	// Output: operations_train operations_test
}
