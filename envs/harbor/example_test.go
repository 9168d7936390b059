package harbor_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/harbor"
)

func Example() {
	ctx := context.Background()
	// Listing tasks needs no back end. Playing them needs Docker.
	env, err := harbor.Kind().Load(ctx, envs.Source{Argument: "testdata/tasks"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	tasks, err := env.Tasks(ctx, "all")
	if err != nil {
		log.Fatal(err)
	}
	for _, task := range tasks {
		fmt.Println(task.ID, task.Labels)
	}
	// Output:
	// greet map[difficulty:easy type:files]
	// loose map[]
	// tally map[type:text]
}
