package daedalus_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/daedalus"
)

// A bank file becomes the end of any agent's system prompt.
func Example() {
	dir, err := os.MkdirTemp("", "bank")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	draft, err := daedalus.ReadBank("testdata/bank.json")
	if err != nil {
		log.Fatal(err)
	}
	bank, err := draft.Save(filepath.Join(dir, "memory"))
	if err != nil {
		log.Fatal(err)
	}
	advice, err := daedalus.Advisor{}.Advise(context.Background(), memory.Situation{Memory: bank, Goal: "Refund the last order."})
	if err != nil {
		log.Fatal(err)
	}
	prompt := advice.SystemPrompt("You work at a help desk.")
	fmt.Println(prompt[strings.Index(prompt, "1. "):])
	// Output:
	// 1. Lists come in pages: ask for the next until one is empty.
	// 2. Amounts are in cents.
}
