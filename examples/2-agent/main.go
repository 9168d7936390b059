// An agent with a sandboxed shell and a typed tool of its own.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

// The tool's schema is derived from this struct.
type priceArgs struct {
	Item string `json:"item" desc:"The item's name, in the singular."`
}

func price(_ context.Context, args priceArgs) (agent.Result, error) {
	cents, ok := map[string]int{"bolt": 17, "washer": 4}[args.Item]
	if !ok {
		return agent.Errorf("we sell only bolt and washer"), nil // the model may try again
	}
	return agent.Result{Text: fmt.Sprint(cents, " cents")}, nil
}

func main() {
	name := flag.String("model", "openai/gpt-5.4-mini", "the model")
	baseURL := flag.String("base-url", "", "an OpenAI-compatible server")
	flag.Parse()

	model, err := openai.New(openai.Config{Model: *name, BaseURL: *baseURL})
	if err != nil {
		log.Fatal(err)
	}
	shell := sandbox.NewShell(docker.New(docker.Config{Image: os.Getenv("AGENTRT_IMAGE")}), sandbox.Spec{})
	defer shell.Close()

	clerk := agent.Agent{
		Model:  model,
		Tools:  append(envs.ShellTools(shell, 0), agent.NewTool("price", "Look up what one item costs.", price)),
		Limits: agent.Limits{Turns: 10},
	}
	run, err := clerk.Run(context.Background(), agent.User("What do 1234 bolts cost? Do the arithmetic in bash."))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n(%d turns, %s)\n", run.Answer(), run.Turns, run.EndedBy)
}
