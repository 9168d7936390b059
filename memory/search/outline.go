package search

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/memory"
)

type topic struct {
	Name    string
	Lessons int
}

type contents struct {
	Lessons int
	Topics  []topic // the largest first
	Others  int     // topics that there was no room for
	// Loose counts the lessons with no topic, and Words are common among them.
	Loose int
	Words []string
}

// outline describes the whole memory, and gives its list of topics about a tenth of the room.
func (b bound) outline() (string, error) {
	c, room, n := memory.Derived(b.Memory, "search/contents", func() contents { return contentsOf(b.Memory.Lessons) }), b.room/10, 0
	for ; n < len(c.Topics) && room > len(c.Topics[n].Name); n++ {
		room -= len(c.Topics[n].Name) + 8
	}
	c.Topics, c.Others, c.Words = c.Topics[:n], len(c.Topics)-n, c.Words[:min(len(c.Words), max(room/10, 0))]
	return b.Prompts.Render("search/outline", c)
}

func contentsOf(lessons []memory.Lesson) contents {
	c, topics, words := contents{Lessons: len(lessons)}, map[string]int{}, map[string]int{}
	for _, l := range lessons {
		if l.Topic != "" {
			topics[memory.Lesson{Title: l.Topic}.Heading()]++
			continue
		}
		c.Loose++
		for _, word := range slices.Compact(slices.Sorted(slices.Values(bm25.Words(textOf(l))))) {
			words[word]++
		}
	}
	for _, name := range commonest(topics) {
		c.Topics = append(c.Topics, topic{name, topics[name]})
	}
	// Short words, and those in a large share of the lessons, tell nothing about what they cover.
	maps.DeleteFunc(words, func(word string, n int) bool { return len(word) < 5 || len(word) > 30 || n > max(c.Loose/5, 2) })
	c.Words = commonest(words)[:min(len(words), 30)]
	return c
}

func commonest(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}
