package envs_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
)

// shouting is an env whose tasks are words to say in capitals.
type shouting struct{}

func (shouting) Info() envs.Info {
	return envs.Info{Name: "shouting", Suites: []envs.Suite{{Name: "test"}}, Test: "test"}
}

func (s shouting) Tasks(_ context.Context, suite string) ([]envs.Task, error) {
	if _, err := s.Info().Suite(suite); err != nil {
		return nil, err
	}
	return []envs.Task{{ID: "hello"}, {ID: "goodbye"}}, nil
}

func (shouting) Open(_ context.Context, task envs.Task, _ envs.Host) (envs.World, error) {
	return &room{word: task.ID}, nil
}

type room struct{ word, heard string }

func (r *room) Brief() envs.Brief {
	type args struct {
		Text string `json:"text"`
	}
	say := agent.NewTool("say", "Say something.", func(_ context.Context, a args) (agent.Result, error) {
		r.heard = a.Text
		return agent.Result{Text: "Heard.", Stop: envs.EndedByDone}, nil
	})
	return envs.Brief{Instructions: "Shout the word that you are given.", Opening: r.word, Tools: []agent.Tool{say}}
}

func (r *room) Grade(context.Context, agent.Run) (envs.Outcome, error) {
	if r.heard != strings.ToUpper(r.word) {
		return envs.Outcome{}, nil
	}
	return envs.Outcome{Success: true, Score: 1}, nil
}

func (r *room) Close() error { return nil }

func Example() {
	ctx := context.Background()
	session, err := envs.Opener{}.Open(ctx, shouting{}, envs.Task{ID: "hello"})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	// A Hand plays with no model. For a model, use session.Agent.
	hand := envs.Driver{Seat: session}
	if _, err := hand.Act(ctx, "say", map[string]string{"text": "HELLO"}); err != nil {
		log.Fatal(err)
	}
	outcome, err := session.World.Grade(ctx, hand.Run)
	fmt.Println(hand.Run.EndedBy, outcome.Success, err)
	// Output: done true <nil>
}
