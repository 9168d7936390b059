package viewer

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
)

// search returns the lessons that match the query, best first and without copies, and then such episodes.
// Each is an index into the lessons followed by the episodes.
func (b openedMemory) search(query string) (found []int) {
	places := make(map[string]int, len(b.Lessons))
	for i, l := range b.Lessons {
		places[l.ID] = i
	}
	hits, _ := search.Lessons(context.Background(), b.Memory, nil, query, len(b.Lessons)) // only an embedder can fail
	for _, hit := range hits {
		found = append(found, places[hit.ID])
	}
	episodes := memory.Derived(b.Memory, "viewer index", func() *bm25.Search {
		var texts []string
		for _, e := range b.Episodes {
			parts := []string{e.ID, e.Task, e.Goal, e.Advice}
			if e.Analysis != nil {
				parts = append(parts, fmt.Sprint(*e.Analysis))
			}
			turns, _ := b.Turns(e.ID) // its own page shows the error
			for _, t := range turns {
				parts = append(parts, turnText(t))
			}
			texts = append(texts, strings.Join(parts, " "))
		}
		return bm25.NewSearch(texts)
	})
	for _, i := range bm25.Best(episodes.Scores(bm25.Parse(query)), len(b.Episodes)) {
		found = append(found, len(b.Lessons)+i)
	}
	return found
}

func turnText(t memory.Turn) string {
	return strings.Join([]string{t.Reasoning, t.Content, t.Name, t.Action(), t.Result}, "\n")
}

// hit describes one result of search. An episode links to the turn that matches best, and quotes it.
func (b openedMemory) hit(i int, query string) entry {
	if i < len(b.Lessons) {
		return b.lessonEntry(b.Lessons[i])
	}
	episode := b.Episodes[i-len(b.Lessons)]
	e, parsed, analyzer := b.episodeEntry(episode), bm25.Parse(query), new(bm25.Analyzer)
	url, label, best := e.URL, e.Label, 0
	turns, _ := b.Turns(episode.ID) // its own page shows the error
	for _, t := range turns {
		for line := range strings.Lines(turnText(t)) {
			if n := parsed.Matches(analyzer, line); n > best {
				best, e.Text = n, line
				e.URL, e.Label = fmt.Sprintf("%s#turn-%d", url, t.Turn), fmt.Sprintf("%s · turn %d", label, t.Turn)
			}
		}
	}
	return e
}
