package search_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

func Example() {
	dir, err := os.MkdirTemp("", "memory")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	var draft memory.Draft
	for i := range 200 {
		draft.Lessons = append(draft.Lessons, memory.Lesson{Text: fmt.Sprintf("Printer %d is on floor %d.", i, i/10)})
	}
	m, err := draft.Save(dir)
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	hits, err := search.Lessons(ctx, m, nil, "where is printer 142?", 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits[0].Text)

	advice, err := search.Advise(ctx, wikitrace.Advisor{}, memory.Situation{Memory: m, Goal: "Refill printer 142."}, 1000)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(search.Tokens(advice) <= 1000, advice.Tools[0].Name)
	// Output:
	// Printer 142 is on floor 14.
	// true memory_search
}
