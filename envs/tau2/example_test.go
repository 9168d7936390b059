package tau2_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/tau2"
)

// Play one task by hand, with no model. An empty Data would load the installed benchmark.
func Example() {
	ctx := context.Background()
	env, err := tau2.Kind().Load(ctx, envs.Source{Data: "../../internal/test/testretail/testdata"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	tasks, err := env.Tasks(ctx, "test")
	if err != nil {
		log.Fatal(err)
	}
	session, err := envs.Opener{}.Open(ctx, env, tasks[0])
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	hand := envs.Driver{Seat: session}
	for _, reason := range []string{"too dear", "ordered by mistake"} {
		result, err := hand.Act(ctx, "cancel_pending_order", map[string]string{"order_id": "#W0000003", "reason": reason})
		fmt.Printf("%.24s %v\n", result.Text, err)
	}
	outcome, err := session.World.Grade(ctx, hand.Run)
	fmt.Println(outcome.Success, err)
	// Output:
	// Error: Invalid reason <nil>
	// {"order_id": "#W0000003" <nil>
	// true <nil>
}
