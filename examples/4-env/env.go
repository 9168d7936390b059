package main

import (
	"context"
	"fmt"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
)

// refunds has a trap that a memory can teach: its tool counts in cents, and says so only afterwards.
var refunds = envs.New(envs.Definition{
	Name:  "refunds",
	Train: []envs.Task{{ID: "5"}, {ID: "12"}, {ID: "30"}},
	Test:  []envs.Task{{ID: "7"}, {ID: "18"}, {ID: "25"}, {ID: "40"}},
	Open:  open,
})

type refundArgs struct {
	Amount int `json:"amount"`
}

// open makes a fresh world. A task's id is its amount; anything larger goes in its Data.
func open(_ context.Context, task envs.Task, _ envs.Host) (envs.Scene, error) {
	paid := 0
	refund := agent.NewTool("refund", "Refund the customer. It cannot be undone.", func(_ context.Context, args refundArgs) (agent.Result, error) {
		paid = args.Amount
		return agent.Result{Text: fmt.Sprintf("Refunded %d cents.", paid), Stop: envs.EndedByDone}, nil
	})
	return envs.Scene{
		Brief: envs.Brief{
			Instructions: "You work at a shop's service desk.",
			Opening:      "Refund " + task.ID + " dollars.",
			Tools:        []agent.Tool{refund},
		},
		Success: func(context.Context, agent.Run) (bool, error) { return fmt.Sprint(paid) == task.ID+"00", nil },
	}, nil
}
