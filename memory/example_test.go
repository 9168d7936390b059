package memory_test

import (
	"fmt"
	"log"
	"os"

	"github.com/agentrt-go/agentrt/memory"
)

func Example() {
	dir, err := os.MkdirTemp("", "memory")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	var draft memory.Draft
	source := draft.Add(memory.Episode{Task: "refund-1", Goal: "Refund order 17.", Success: false})
	draft.Lessons = append(draft.Lessons, memory.Lesson{Text: "Amounts are in cents.", Evidence: []string{source}})
	if _, err := draft.Save(dir); err != nil {
		log.Fatal(err)
	}

	m, err := memory.Open(dir)
	if err != nil {
		log.Fatal(err)
	}
	lesson := m.Lessons[0]
	episode, _ := m.Episode(lesson.Evidence[0])
	fmt.Println(lesson.ID, lesson.Text, "From a", episode.Outcome(), "at:", episode.Goal)
	// Output: insight-0000 Amounts are in cents. From a failure at: Refund order 17.
}
