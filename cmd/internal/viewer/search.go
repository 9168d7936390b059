package viewer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/memory"
)

// search returns the lessons that share a word with the query, best first, and then such episodes.
// Each is an index into the lessons followed by the episodes.
func (b openedMemory) search(query string) (found []int) {
	index := memory.Derived(b.Memory, "viewer index", func() *bm25.Index {
		var texts []string
		for _, l := range b.Lessons {
			texts = append(texts, strings.Join([]string{l.ID, l.Title, l.Text, l.When, l.Topic}, " "))
		}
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
		return bm25.New(texts, bm25.Positive)
	})
	scores := index.Scores(query)
	for i, score := range scores {
		if score > 0 {
			found = append(found, i)
		}
	}
	firstEpisode, _ := slices.BinarySearch(found, len(b.Lessons))
	for _, part := range [][]int{found[:firstEpisode], found[firstEpisode:]} {
		slices.SortStableFunc(part, func(i, j int) int { return cmp.Compare(scores[j], scores[i]) })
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
	e, words := b.episodeEntry(episode), bm25.Words(query)
	url, label, best := e.URL, e.Label, 0
	turns, _ := b.Turns(episode.ID) // its own page shows the error
	for _, t := range turns {
		for line := range strings.Lines(turnText(t)) {
			has := bm25.Words(line)
			if n := len(slices.DeleteFunc(slices.Clone(words), func(w string) bool { return !slices.Contains(has, w) })); n > best {
				best, e.Text = n, line
				e.URL, e.Label = fmt.Sprintf("%s#turn-%d", url, t.Turn), fmt.Sprintf("%s · turn %d", label, t.Turn)
			}
		}
	}
	return e
}
