package search

import (
	"context"
	"math"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/memory"
)

// The best matches vote for their topics, and a unanimous vote is worth as much as the best match.
// This was chosen on the tuning split of bench/ranking.
const voters = 20

// A Hit is a lesson that a search found.
type Hit struct {
	memory.Lesson
	// Duplicates holds the ids of lessons that are copies of this one, and were left out for it.
	// It has those that the search came across, which need not be all.
	Duplicates []string `json:"duplicates,omitempty"`
}

// Lessons returns up to k lessons of m that match query, best first. It compares words by BM25 and,
// if embedder is not nil, fuses that ranking with one by meaning. The first call indexes m.
func Lessons(ctx context.Context, m *memory.Memory, embedder agent.Embedder, query string, k int) ([]Hit, error) {
	x := indexOf(m)
	scores, err := x.scores(ctx, embedder, query, bm25.Parse(query))
	if err != nil {
		return nil, err
	}
	if hits := x.distinct(scores, k); len(hits) > 0 {
		return hits, nil
	}
	return x.distinct(sourcesOf(m).Scores(bm25.Parse(query)), k), nil
}

// sourcesOf indexes each lesson by its id, its topic and the tasks that it came from.
func sourcesOf(m *memory.Memory) *bm25.Search {
	return memory.Derived(m, "search/sources", func() *bm25.Search {
		texts := make([]string, len(m.Lessons))
		for i, l := range m.Lessons {
			parts := []string{l.ID, l.Topic}
			for _, id := range l.Evidence {
				e, _ := m.Episode(id) // Open checked the link
				parts = append(parts, e.Goal[:min(len(e.Goal), 500)])
			}
			texts[i] = strings.Join(parts, "\n")
		}
		return bm25.NewSearch(texts)
	})
}

type index struct {
	lessons []memory.Lesson
	texts   []string
	words   *bm25.Search
	topic   []int32 // of each lesson, numbered from 1; zero for none
	topics  int
	first   []int32 // for each lesson, the earliest with the same topic and text
}

func indexOf(m *memory.Memory) *index {
	return memory.Derived(m, "search/index", func() *index {
		n := len(m.Lessons)
		x := &index{lessons: m.Lessons, texts: make([]string, n), topic: make([]int32, n), first: make([]int32, n)}
		topics, firsts := map[string]int32{"": 0}, make(map[[2]string]int32, n)
		for i, l := range m.Lessons {
			x.texts[i] = textOf(l)
			if _, ok := topics[l.Topic]; !ok {
				topics[l.Topic] = int32(len(topics))
			}
			key := [2]string{l.Topic, x.texts[i]}
			if _, ok := firsts[key]; !ok {
				firsts[key] = int32(i)
			}
			x.topic[i], x.first[i] = topics[l.Topic], firsts[key]
		}
		x.topics, x.words = len(topics), bm25.NewSearch(x.texts)
		return x
	})
}

func textOf(l memory.Lesson) string {
	if l.Title == "" && l.When == "" {
		return l.Text
	}
	return strings.TrimSpace(l.Title + "\n" + l.Text + "\n" + l.When)
}

// scores are positive for the lessons that match.
func (x *index) scores(ctx context.Context, embedder agent.Embedder, query string, parsed bm25.Query) ([]float64, error) {
	scores := x.words.Scores(parsed)
	x.voteOnTopics(scores)
	if embedder == nil || parsed.Exact {
		return scores, nil
	}
	byMeaning, err := memory.Similar(ctx, embedder, x.texts, query, len(x.texts))
	if err != nil {
		return nil, err
	}
	fused := make([]float64, len(scores))
	for _, ranking := range [][]int{bm25.Best(scores, len(scores)), byMeaning} {
		for rank, i := range ranking {
			fused[i] += bm25.Fused(rank)
		}
	}
	return fused, nil
}

// voteOnTopics raises the matches that have the same topic as the best ones.
func (x *index) voteOnTopics(scores []float64) {
	best := bm25.Best(scores, voters)
	if x.topics < 2 || len(best) == 0 {
		return
	}
	votes, total, top := make([]float64, x.topics), 0.0, scores[best[0]]
	for _, i := range best {
		ballot := math.Pow(scores[i]/top, 8) // so that many weak matches cannot outvote one strong one
		votes[x.topic[i]] += ballot
		total += ballot
	}
	scale := top / total
	for i, score := range scores {
		if score > 0 {
			scores[i] += scale * votes[x.topic[i]]
		}
	}
}

// distinct returns the k best lessons, leaving out each that repeats a better one.
func (x *index) distinct(scores []float64, k int) (hits []Hit) {
	k = min(k, len(scores))
	type wording struct {
		topic int32
		key   string
	}
	wordings := map[int32]wording{} // of each distinct text that was met
	home := map[wording]int{}       // the hit that stands for it
	for depth, seen := 4*k, 0; len(hits) < k; depth *= 8 {
		best := bm25.Best(scores, depth)
		for ; seen < len(best) && len(hits) < k; seen++ {
			i := best[seen]
			w, known := wordings[x.first[i]]
			if !known {
				w = wording{x.topic[i], bm25.CopyKey(x.texts[i])}
				wordings[x.first[i]] = w
			}
			if at, known := home[w]; known {
				hits[at].Duplicates = append(hits[at].Duplicates, x.lessons[i].ID)
			} else {
				home[w], hits = len(hits), append(hits, Hit{Lesson: x.lessons[i]})
			}
		}
		if len(best) < depth {
			break
		}
	}
	return hits
}
