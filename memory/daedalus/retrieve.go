package daedalus

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/memory"
)

// A retrieval adds lessons to one episode, turn by turn.
type retrieval struct {
	Advisor
	memory.Situation
	lessons []shownLesson
	texts   []string
	random  *rand.Rand
	seen    map[string]bool // the texts or the ids of the lessons shown, as the policy has it
	notes   map[string]bool // the notes that were added, which must not become part of a query
}

func newRetrieval(a Advisor, s memory.Situation, lessons []shownLesson) *retrieval {
	r := &retrieval{Advisor: a, Situation: s, lessons: lessons, random: rand.New(rand.NewPCG(s.Seed, 0)), seen: map[string]bool{}, notes: map[string]bool{}}
	for _, l := range lessons {
		r.texts = append(r.texts, l.Text)
	}
	return r
}

func (r *retrieval) beforeTurn(ctx context.Context, history []agent.Message) (agent.Note, error) {
	picked := r.lessons
	if r.Retriever != everyTurn {
		ranked, err := r.rank(ctx, history)
		if err != nil {
			return agent.Note{}, err
		}
		picked = r.pick(ranked)
	}
	if len(picked) == 0 {
		return agent.Note{}, nil
	}
	text, err := r.Prompts.Render("daedalus/retrieved", picked)
	r.notes[text] = true
	return agent.Note{Text: text, Keep: r.Retriever != everyTurn && r.Policy != keepNone}, err
}

// pick applies the policy to the positions of the candidates, best first.
func (r *retrieval) pick(ranked []int) []shownLesson {
	if r.Policy == keepNextNew {
		ranked = slices.DeleteFunc(ranked, func(i int) bool { return r.seen[r.lessons[i].ID] })
	}
	var picked []shownLesson
	for _, i := range ranked[:min(r.TopK, len(ranked))] {
		l := r.lessons[i]
		switch {
		case r.Policy == keepNextNew:
			r.seen[l.ID] = true
		case r.Policy == keepNew && r.seen[l.Text]:
			continue
		case r.Policy == keepNew:
			r.seen[l.Text] = true
		}
		picked = append(picked, l)
	}
	return picked
}

func (r *retrieval) rank(ctx context.Context, history []agent.Message) ([]int, error) {
	if r.Retriever == byChance {
		return r.random.Perm(len(r.lessons)), nil
	}
	query, err := r.query(ctx, slices.DeleteFunc(slices.Clone(history), func(m agent.Message) bool {
		return m.Role == agent.RoleUser && r.notes[m.Text]
	}))
	if err != nil {
		return nil, err
	}
	if r.Retriever == byMeaning { // the authors' code doubles the query, which BM25's order ignores
		return memory.Similar(ctx, r.Models.Embedder, r.texts, r.QueryPrefix+query+" "+query, len(r.texts))
	}
	scores := memory.Derived(r.Memory, "daedalus/bm25", func() *bm25.Index { return bm25.New(r.texts, bm25.Okapi) }).Scores(query)
	var ranked []int
	for i, score := range scores {
		if score > 0 {
			ranked = append(ranked, i)
		}
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return ranked, nil
}

func (r *retrieval) query(ctx context.Context, history []agent.Message) (string, error) {
	if r.Query == fromHistory {
		return r.latestTexts(history), nil
	}
	prompt, err := r.Prompts.Render("daedalus/query", map[string]any{"Goal": agent.Clip(r.GoalSoFar(), 8000), "Trace": memory.Render(memory.TurnsOf(history), 20_000)})
	if err != nil {
		return "", err
	}
	reply, err := r.Models.For(memory.RoleAgent).Complete(ctx, agent.Request{Messages: []agent.Message{agent.User(prompt)}})
	return cmp.Or(strings.TrimSpace(reply.Message.SplitThinking().Text), r.latestTexts(history)), err
}

// latestTexts joins the start of the latest user message, which at first is the goal, to that of the
// agent's latest thought. For a model that calls tools without a word, the calls are its thought.
// A customer's latest message is often a bare "yes", so all that they have said stands in its place.
func (r *retrieval) latestTexts(history []agent.Message) string {
	const each = 500 // characters
	user, thought, opened := r.Goal, "", false
	for _, m := range history {
		switch {
		case m.Role == agent.RoleUser && opened:
			user = m.Text
		case m.Role == agent.RoleUser:
			opened = true
		case m.Role == agent.RoleAssistant && opened:
			if thought = cmp.Or(strings.TrimSpace(m.Text), m.Reasoning); thought == "" {
				for _, call := range m.Calls {
					thought += call.Name + " " + call.Arguments + "\n"
				}
			}
		}
	}
	start := func(text string) string {
		runes := []rune(text)
		return string(runes[:min(len(runes), each)])
	}
	if user = start(user); r.Dialogue != nil {
		user = agent.Clip(r.GoalSoFar(), 8*each)
	}
	return strings.TrimSpace(user + "\n" + start(thought))
}
