// Package exprag implements ExpRAG, the simple baseline of Evo-Memory (arXiv 2511.20857). It keeps every
// episode, and shows the agent the most similar ones as they were, each with its outcome.
package exprag

import (
	"context"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/judge"
)

// Method returns exprag, which works frozen and online.
func Method() memory.Method {
	return memory.Method{
		Name: "exprag", Summary: "the most similar past episodes, verbatim, with their outcomes", Prompts: []string{"exprag"},
		Builder: builder{}, Advisor: advisor{Examples: 4, ExampleBytes: 30_000},
	}
}

type builder struct{}

func (builder) Plan(tasks int) (memory.Plan, error) {
	return memory.Plan{Name: "exprag", Episodes: memory.Range{Low: tasks, High: tasks}}, nil
}

func (builder) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	episodes, err := lab.TrainAll(ctx)
	draft := &memory.Draft{}
	keep(draft, episodes)
	return draft, err
}

func (builder) Start(_ context.Context, lab *memory.Lab, from *memory.Memory, given memory.Advisor) (memory.Online, error) {
	tasks := &index{}
	if from != nil {
		tasks.extend(from.Lessons)
	}
	if a, ok := given.(advisor); ok {
		a.tasks = tasks
		given = a
	}
	return memory.Grow(from, given, func(ctx context.Context, draft *memory.Draft, episodes []memory.Episode) error {
		episodes, err := judge.Outcomes(ctx, lab, draft, episodes)
		keep(draft, episodes)
		tasks.extend(draft.Lessons)
		return err
	})
}

// keep adds each episode with one lesson, which holds its task so that it can be found.
func keep(draft *memory.Draft, episodes []memory.Episode) {
	for _, e := range episodes {
		draft.Lessons = append(draft.Lessons, memory.Lesson{Text: agent.Clip(e.Goal, 8000), Topic: e.Labels[envs.LabelType], Evidence: []string{draft.Add(e)}})
	}
}

type advisor struct {
	// Examples is how many episodes are shown, and ExampleBytes bounds each.
	Examples     int `json:"examples"`
	ExampleBytes int `json:"example_bytes"`

	tasks *index // kept up to date by an online pass
}

func (a advisor) Needs(int) (memory.Needs, error) {
	if a.Examples < 1 || a.ExampleBytes < 1000 {
		return memory.Needs{}, input.Errorf("examples must be at least 1, and example_bytes at least 1000")
	}
	return memory.Needs{Selective: true}, nil
}

func (a advisor) Advise(ctx context.Context, s memory.Situation) (advice memory.Advice, err error) {
	nearest, err := a.nearest(ctx, s)
	if err != nil || len(nearest) == 0 {
		return advice, err
	}
	type example struct{ Goal, Outcome, Turns string }
	var examples []example
	for _, at := range nearest {
		l := s.Memory.Lessons[at]
		if len(l.Evidence) == 0 {
			return advice, input.Errorf("exprag shows episodes, and %s of this memory names none: use a method that shows lessons", l.ID)
		}
		e, _ := s.Memory.Episode(l.Evidence[0]) // links are checked when a memory is made
		turns, err := s.Memory.Turns(e.ID)
		if err != nil {
			return advice, err
		}
		examples = append(examples, example{agent.Clip(e.Goal, 8000), e.Outcome(), memory.Render(turns, a.ExampleBytes)})
		advice.Shown = append(advice.Shown, l.ID)
	}
	advice.System, err = s.Prompts.Render("exprag/advice", examples)
	return advice, err
}

func (a advisor) nearest(ctx context.Context, s memory.Situation) ([]int, error) {
	lessons, tasks := s.Memory.Lessons, a.tasks
	if s.Models.Embedder != nil {
		texts := make([]string, len(lessons))
		for i, l := range lessons {
			texts[i] = l.Text
		}
		return memory.Similar(ctx, s.Models.Embedder, texts, s.Goal, a.Examples)
	}
	if tasks == nil || len(tasks.lengths) != len(lessons) { // a frozen memory, or a part of one
		tasks = memory.Derived(s.Memory, "exprag/tasks", func() *index { return new(index).extend(lessons) })
	}
	return bm25.Best(tasks.scores(s.Goal), a.Examples), nil
}

// An index ranks by BM25. Unlike [bm25.Index], it takes a new text without reading the others again.
type index struct {
	postings map[string][]posting
	lengths  []float64
	total    float64
}

type posting struct {
	text  int
	count float64
}

// extend adds the lessons beyond those that it has.
func (x *index) extend(lessons []memory.Lesson) *index {
	if x.postings == nil {
		x.postings = map[string][]posting{}
	}
	for i := len(x.lengths); i < len(lessons); i++ {
		words, counts := bm25.Words(lessons[i].Text), map[string]float64{}
		for _, word := range words {
			counts[word]++
		}
		for word, count := range counts {
			x.postings[word] = append(x.postings[word], posting{i, count})
		}
		x.lengths, x.total = append(x.lengths, float64(len(words))), x.total+float64(len(words))
	}
	return x
}

func (x *index) scores(query string) []float64 {
	scores := make([]float64, len(x.lengths))
	for _, word := range bm25.Words(query) {
		rarity := bm25.Rarity(len(scores), len(x.postings[word]))
		for _, p := range x.postings[word] {
			scores[p.text] += rarity * bm25.Saturation(p.count, x.lengths[p.text]*float64(len(scores))/x.total)
		}
	}
	return scores
}
