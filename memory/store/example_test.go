package store_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/memory/store"
)

const instructions, task = "You book rooms.", "Book the meeting room for 3 April."

func Example() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "support.db")
	// A script stands in for a real model, which package agent/openai provides.
	model := agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
		return agenttest.Say(`{"title": "Wrong date form", "description": "The date was refused.",
			"failure_causes": [{"decision": "Wrote the date in words", "support": "Turn 2"}],
			"candidate_insights": [{"title": "Dates", "guideline": "When booking, write dates as DD.MM.YYYY.", "applicability": ""}]}`), nil
	})

	s := must(store.Open(ctx, path, store.Options{Model: model, Compare: 0.1}))
	defer s.Close()

	c := must(s.Begin(ctx, store.Start{Tenant: "acme", Subject: "u17", Goal: task}))
	messages, success := yourLoop(c.Advice.SystemPrompt(instructions), task, c.Advice.Tools)
	check(s.Finish(ctx, c.ID, messages))
	check(s.Outcome(ctx, c.ID, success)) // now, or days later

	check(s.Learn(ctx, nil)) // a service need not wait for this
	fmt.Println(must(s.Search(ctx, "acme", "booking", 1))[0].Text)
	fmt.Println(must(s.Erase(ctx, "acme", "u17")).Removed)
	// Output:
	// When booking, write dates as DD.MM.YYYY.
	// [insight-0001]
}

func yourLoop(system, task string, _ []agent.Tool) (messages []agent.Message, success bool) {
	return []agent.Message{agent.System(system), agent.User(task), {Role: agent.RoleAssistant, Text: "The date was refused."}}, false
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
