package openai_test

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
)

// These replies and words are what llama-server gave with SmolLM2-135M-Instruct.

func TestSmallModelMisbehaves(t *testing.T) {
	call := func(arguments string) answer {
		return answer{body: `{"choices":[{"finish_reason":"length","message":{"content":"","tool_calls":[{"function":{"name":"act","arguments":"` + arguments + `"},"id":"k"}]}}]}`}
	}
	p := serve(t, openai.Config{Model: "m"},
		answer{body: `{"choices":[{"message":{"content":"<tool_response>\n{\"name\": \"act\", \"arguments\": {\"command\": \"south\"}}\n</tool_response>"}}]}`},
		call(`{`),
		call(`{\n    \"command`),
		call(`{\n    \"command\": \"look\"\n}`), // whole, though the cap fell just after it
	)
	var ran []string
	act := agent.NewTool("act", "", func(_ context.Context, args struct {
		Command string `json:"command"`
	}) (agent.Result, error) {
		ran = append(ran, args.Command)
		return agent.Result{Stop: "won"}, nil
	})
	run, err := agent.Agent{Model: p, Tools: []agent.Tool{act}, Nudges: 1}.Run(t.Context(), agent.User("go"))
	if err != nil || run.Turns != 4 || !slices.Equal(ran, []string{"look"}) {
		t.Fatalf("ran %q in %d turns: %v", ran, run.Turns, err)
	}
	expect(t, p.sent(3), "messages.#.tool_calls.0.function.arguments", `["{}","{}"]`)
}

func TestLlamaServerErrors(t *testing.T) {
	for _, want := range []agent.Fault{
		{Kind: agent.FaultOverflow, Status: 400, Message: "request (20120 tokens) exceeds the available context size (8192 tokens), try increasing it"},
		{Kind: agent.FaultFatal, Status: 501, Message: "This server does not support embeddings. Start it with `--embeddings`"},
	} {
		got := serve(t, openai.Config{Model: "m"}, answer{status: want.Status, body: `{"error":{"message":"` + want.Message + `"}}`}).fault(t)
		if got.Kind != want.Kind {
			t.Errorf("got %+v", got)
		}
	}
}

// These replies are what Ollama gave with SmolLM3-3B on ALFWorld. It parsed only some of the model's
// calls, and with a template that garbled the tools the model wrote both sides of the game.
func TestSmolLM3CallsInEveryForm(t *testing.T) {
	says := func(finish, content string) answer {
		return answer{body: `{"choices":[{"finish_reason":"` + finish + `","message":{"content":` + strconv.Quote(content) + `}}]}`}
	}
	p := serve(t, openai.Config{Model: "m"},
		says("length", "act go to cabinet 5\nYou arrive at cabinet 5. On the cabinet 5, you see nothing.\nact take something from cabinet 5\nNothing happens."),
		says("stop", "act take something from cabinet 5\n"+`{"name": "act", "arguments": {"command": "take something from cabinet 5"}}`),
		says("stop", "act take something from stoveburner 1\n"+`{"name": "act", "arguments": {"command":"take something from stoveburner 1"}}`+"\n<tool_call>"),
		answer{body: `{"choices":[{"finish_reason":"tool_calls","message":{"content":"","tool_calls":[{"id":"call_1","function":{"name":"act","arguments":"{\"command\":\"go to countertop 1\"}"}}]}}]}`},
		says("stop", "<tool_call>\n"+`{"name": "act", "arguments": {"command":"take tomato 2 from countertop 1"}}`+"\n</tool_call>"),
	)
	var ran []string
	act := agent.NewTool("act", "", func(_ context.Context, args struct {
		Command string `json:"command"`
	}) (agent.Result, error) {
		ran = append(ran, args.Command)
		return agent.Result{}, nil
	})
	_, err := agent.Agent{Model: p, Tools: []agent.Tool{act}, Nudges: 1}.Run(t.Context(), agent.User("go"))
	if want := []string{"take something from cabinet 5", "take something from stoveburner 1", "go to countertop 1", "take tomato 2 from countertop 1"}; err != nil || !slices.Equal(ran, want) {
		t.Errorf("ran %q: %v", ran, err)
	}
}
