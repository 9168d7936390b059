package search

import (
	"context"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/memory"
)

const (
	// Near-duplicates share at least this much of their pairs of adjacent words.
	alike = 0.8
	// The best matches vote for their topics, and a unanimous vote is worth as much as the best match.
	// This was chosen on the tuning split of bench/ranking.
	voters = 20
)

// A Hit is a lesson that a search found.
type Hit struct {
	memory.Lesson
	// Duplicates holds the ids of lessons that say nearly the same, and were left out for this one.
	// It has those that the search came across, which need not be all.
	Duplicates []string `json:"duplicates,omitempty"`
}

// Lessons returns up to k lessons of m that match query, best first. It compares words by BM25 and,
// if embedder is not nil, fuses that ranking with one by meaning. The first call indexes m.
func Lessons(ctx context.Context, m *memory.Memory, embedder agent.Embedder, query string, k int) ([]Hit, error) {
	x := indexOf(m)
	scores, err := x.scores(ctx, embedder, query)
	if err != nil {
		return nil, err
	}
	return x.distinct(scores, k), nil
}

type index struct {
	lessons []memory.Lesson
	texts   []string
	words   *bm25.Index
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
		x.topics, x.words = len(topics), bm25.New(x.texts, bm25.Positive)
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
func (x *index) scores(ctx context.Context, embedder agent.Embedder, query string) ([]float64, error) {
	scores := x.words.Scores(query)
	x.voteOnTopics(scores)
	if embedder == nil || strings.TrimSpace(query) == "" {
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
	home := map[int32]int{} // the hit that stands for a text
	var wordings []wording
	for depth, seen := 4*k, 0; len(hits) < k; depth *= 8 {
		best := bm25.Best(scores, depth)
		for ; seen < len(best) && len(hits) < k; seen++ {
			i := best[seen]
			at, known := home[x.first[i]]
			if !known {
				w := wordingOf(x.texts[i], x.topic[i])
				if at = slices.IndexFunc(wordings, w.repeats); at < 0 {
					home[x.first[i]], wordings, hits = len(hits), append(wordings, w), append(hits, Hit{Lesson: x.lessons[i]})
					continue
				}
				home[x.first[i]] = at
			}
			hits[at].Duplicates = append(hits[at].Duplicates, x.lessons[i].ID)
		}
		if len(best) < depth {
			break
		}
	}
	return hits
}

// A wording is what two lessons are compared by.
type wording struct {
	topic        int32
	words, pairs []string // sorted, and without those that carry no meaning
	// crucial holds, in order, the numbers and the words that can reverse the meaning of advice.
	crucial string
}

func wordingOf(text string, topic int32) wording {
	w, previous := wording{topic: topic}, ""
	for _, word := range bm25.Words(text) {
		switch word {
		case "a", "an", "the", "you", "your", "it", "its", "that", "this", "some", "please", "should", "must", "is", "are", "be":
			continue
		case "no", "not", "t", "cannot", "never", "only", "without", "avoid", "before", "after", "unless":
			w.crucial += word + " "
		default:
			if strings.ContainsFunc(word, unicode.IsDigit) {
				w.crucial += word + " "
			}
		}
		w.words, w.pairs, previous = append(w.words, word), append(w.pairs, previous+" "+word), word
	}
	slices.Sort(w.words)
	slices.Sort(w.pairs)
	w.words, w.pairs = slices.Compact(w.words), slices.Compact(w.pairs)
	return w
}

// repeats reports whether w says nothing that better does not. One new word is enough to keep a
// lesson, since "in the fridge" and "in the oven" are different advice.
func (w wording) repeats(better wording) bool {
	if w.topic != better.topic || w.crucial != better.crucial || shared(w.words, better.words) < len(w.words) {
		return false
	}
	n := shared(w.pairs, better.pairs)
	return float64(n) >= alike*float64(len(w.pairs)+len(better.pairs)-n)
}

// shared counts what two sorted lists have in common.
func shared(a, b []string) (n int) {
	for len(a) > 0 && len(b) > 0 {
		switch strings.Compare(a[0], b[0]) {
		case 0:
			n, a, b = n+1, a[1:], b[1:]
		case -1:
			a = a[1:]
		default:
			b = b[1:]
		}
	}
	return n
}
