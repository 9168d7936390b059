// Memory in a loop of your own, with no harness and no sandbox. Run it twice:
//
//	go run ./examples/3-memory -save memory-1
//	go run ./examples/3-memory -open memory-1 -save memory-2
//
// A frozen memory shows every episode's words to every agent that uses it. For a service with several
// users, use package memory/store.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

const task = "Book the meeting room for 3 April 2027."

func main() {
	name := flag.String("model", "gpt-5.4-mini", "the model")
	baseURL := flag.String("base-url", "https://api.openai.com/v1", "its server; the key is in OPENAI_API_KEY")
	open, save := flag.String("open", "", "a memory to take advice from"), flag.String("save", "memory-1", "the new memory")
	flag.Parse()
	ctx := context.Background()

	// Open the memory, and get advice. With no sandbox, the agent reads the evidence through the advice's
	// tools.
	draft, advice := &memory.Draft{}, memory.Advice{}
	if *open != "" {
		m := must(memory.Open(*open))
		advice = must(wikitrace.Advisor{Descend: true}.Advise(ctx, memory.Situation{Memory: m, Goal: task}))
		draft = must(m.Draft())
	}

	booked := false
	book := agent.NewTool("book", "Book the room.", func(_ context.Context, args struct {
		Date string `json:"date"`
	}) (agent.Result, error) {
		if booked = args.Date == "03.04.2027"; !booked {
			return agent.Errorf("write the date as DD.MM.YYYY"), nil
		}
		return agent.Result{Text: "Booked."}, nil
	})
	record := must(loop(ctx, *baseURL, *name, advice, append(advice.Tools, book)))

	// Record the episode, compile it into lessons, and save the next version.
	compiler := must(openai.New(openai.Config{Model: *name, BaseURL: *baseURL, Key: os.Getenv("OPENAI_API_KEY")}))
	episode := memory.Episode{Goal: task, Turns: memory.TurnsOf(record), Success: booked}
	if err := wikitrace.Learn(ctx, compiler, draft, episode); err != nil {
		log.Fatal(err)
	}
	m := must(draft.Save(*save))
	fmt.Printf("%s; %s has %d lessons from %d episodes\n", episode.Outcome(), *save, len(m.Lessons), len(m.Episodes))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
