package ops_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/ops"
)

func Example() {
	ctx := context.Background()
	session, err := envs.Opener{}.Open(ctx, ops.New(), envs.Task{ID: "train/refund-1"})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	hand := envs.Driver{Seat: session}
	result, err := hand.Act(ctx, "api", map[string]string{"request": "GET /billing/customers"})
	fmt.Println(result.Text, err)
	// Output: {"status":401,"error":"billing needs its own token; tokens are kept in etc/"} <nil>
}
