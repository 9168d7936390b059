package cli_test

import (
	"context"

	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

func Example() {
	program := cli.Program{Methods: []memory.Method{{
		Name:    "one-lesson",
		Builder: wikitrace.Builder{Lessons: 1},
		Advisor: wikitrace.Advisor{Descend: true},
	}}}
	// A main function calls cli.Main(program) in place of this.
	program.Run(context.Background(), []string{"methods", "one-lesson"})
	// Output:
	// {
	//   "advise": {
	//     "labels": false,
	//     "descend": true,
	//     "similar": 0,
	//     "cite": false
	//   },
	//   "build": {
	//     "lessons": 1,
	//     "attempts": 0,
	//     "input_bytes": 0
	//   },
	//   "method": "one-lesson"
	// }
}
