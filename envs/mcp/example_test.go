package mcp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/mcp"
)

func Example() {
	ctx := context.Background()
	// Listing tasks needs no back end. Opening a world starts the server in one.
	env, err := mcp.Kind().Load(ctx, envs.Source{Argument: "testdata/git.yaml"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	tasks, err := env.Tasks(ctx, "test")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tasks[0].ID, tasks[0].Conditions)
	// Output: branch [A branch named draft was created and checked out.]
}
