package envs_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
)

func ExampleNew() {
	door := envs.New(envs.Definition{
		Name: "door", Test: []envs.Task{{ID: "front"}},
		Open: func(_ context.Context, task envs.Task, _ envs.Host) (envs.Scene, error) {
			knocks := 0
			knock := agent.NewTool("knock", "Knock once.", func(context.Context, struct{}) (agent.Result, error) {
				knocks++
				return agent.Result{Text: "Knocked."}, nil
			})
			return envs.Scene{
				Brief:   envs.Brief{Opening: "Knock twice at the " + task.ID + " door.", Tools: []agent.Tool{knock}},
				Success: func(context.Context, agent.Run) (bool, error) { return knocks == 2, nil },
			}, nil
		},
	})

	ctx := context.Background()
	for _, limit := range []int{1, 2} {
		session, err := envs.Opener{Host: envs.Host{Steps: limit}}.Open(ctx, door, envs.Task{ID: "front"})
		if err != nil {
			log.Fatal(err)
		}
		hand := envs.Driver{Seat: session}
		for hand.Run.EndedBy == "" && err == nil {
			_, err = hand.Act(ctx, "knock", nil)
		}
		outcome, err := session.World.Grade(ctx, hand.Run)
		fmt.Println(hand.Run.EndedBy, outcome.Steps, outcome.Success, err, session.Close())
	}
	// Output:
	// step_limit 1 false <nil> <nil>
	// step_limit 2 true <nil> <nil>
}
