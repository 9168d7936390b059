package search

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/bm25"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// bytesPerToken is low for English, so that a bound holds under most tokenizers.
const bytesPerToken = 3

// ErrNoRoom means that a bound is too tight for a method to show anything.
var ErrNoRoom = errors.New("there is no room for a lesson")

// Tokens is the size of advice as [Advise] counts it: a token for every three bytes of its text and
// of its tools' descriptions. Most tokenizers count fewer.
func Tokens(a memory.Advice) int { return (size(a) + bytesPerToken - 1) / bytesPerToken }

func size(a memory.Advice) int {
	n := len(a.System) + len(a.Before) + len(a.After)
	for _, tool := range a.Tools {
		spec, _ := json.Marshal(tool.ToolSpec) // its parameters are JSON
		n += len(spec)
	}
	return n
}

// Advise is advisor's advice, in at most that many [Tokens]; zero or less means no bound.
//
// Advice that fits is returned as it is. Otherwise the advisor is shown only the lessons that rank
// best for the task, and the agent also gets an outline of the whole memory and the tool
// memory_search. What an advisor adds between turns is cut to the room that is left. If not even
// one lesson fits, the error wraps [ErrNoRoom].
func Advise(ctx context.Context, advisor memory.Advisor, s memory.Situation, tokens int) (memory.Advice, error) {
	if tokens <= 0 {
		return advisor.Advise(ctx, s)
	}
	var needs memory.Needs
	var err error
	if planner, ok := advisor.(memory.Planner); ok {
		if needs, err = planner.Needs(1); err != nil {
			return memory.Advice{}, err
		}
	}
	if s.Models.Embedder != nil {
		s.Models.Embedder = &onceEmbedder{Embedder: s.Models.Embedder, query: s.Goal}
	}
	b := bound{advisor: advisor, Situation: s, selective: needs.Selective, room: min(tokens, 1<<28) * bytesPerToken}
	advice, err := b.advise(ctx)
	if err == nil && advice.BeforeTurn != nil {
		advice.BeforeTurn = cutNotes(advice.BeforeTurn, b.room-size(advice))
	}
	return advice, err
}

type bound struct {
	memory.Situation
	advisor   memory.Advisor
	selective bool
	room      int // bytes
}

func (b bound) advise(ctx context.Context) (memory.Advice, error) {
	var whole memory.Advice
	var err error
	// Rendering a huge memory only to find it too large would be the slowest part of an episode.
	if b.selective || !b.hopeless(ctx) {
		if whole, err = b.advisor.Advise(ctx, b.Situation); err != nil || b.fits(whole, b.Memory.Lessons) {
			return whole, err
		}
	}
	ranked := whole.Shown // a method that chooses for itself keeps its own order
	if !b.selective {
		if ranked, err = b.rank(ctx); err != nil {
			return whole, err
		}
	}
	outline, err := b.outline()
	if err != nil {
		return whole, err
	}
	var best memory.Advice
	var failure error
	least := size(whole)
	shown := sort.Search(len(ranked), func(last int) bool {
		s := b.Situation
		s.Memory = s.Memory.Only(ranked[:last+1])
		advice, err := b.advisor.Advise(ctx, s)
		// The outline is the same for every task, so it comes first, where providers can cache it.
		advice.System = advice.SystemPrompt(outline)
		advice.Tools = append(slices.Clip(advice.Tools), b.tool())
		if failure, least = errors.Join(failure, err), size(advice); failure != nil || !b.fits(advice, s.Memory.Lessons) {
			return true
		}
		best = advice
		return false
	})
	if failure == nil && shown == 0 {
		failure = input.Errorf("%w in %d tokens, as this method's advice takes about %d: raise --memory-tokens", ErrNoRoom, b.room/bytesPerToken, least/bytesPerToken+1)
	}
	return best, failure
}

// hopeless reports whether the advisor shows every lesson and their texts alone are far too long. It tries the
// advisor on a few lessons to find out, because a user's own method need not declare that it selects lessons.
func (b bound) hopeless(ctx context.Context) bool {
	const sample = 200
	if len(b.Memory.Lessons) < 5*sample {
		return false
	}
	text := 0
	for _, l := range b.Memory.Lessons {
		text += len(l.Text)
	}
	if text <= 2*b.room {
		return false
	}
	s := b.Situation
	s.Memory = s.Memory.Only(s.Memory.LessonIDs()[:sample])
	advice, err := b.advisor.Advise(ctx, s)
	return err == nil && len(advice.Shown) == sample
}

// fits allows for an advisor that gives all of its lessons between turns.
func (b bound) fits(a memory.Advice, lessons []memory.Lesson) bool {
	n := size(a)
	if a.BeforeTurn != nil && !b.selective && len(a.Shown) == 0 {
		const heading, perLesson = 300, 8
		n += heading
		for _, l := range lessons {
			n += len(l.Text) + perLesson
		}
	}
	return n <= b.room
}

// rank returns the ids of the lessons that might be shown, best first. Those that share no word
// with the task come last, so that a task that is stated vaguely still gets some.
func (b bound) rank(ctx context.Context) (ids []string, err error) {
	const shortestLesson, most = 20, 5000
	x := indexOf(b.Memory)
	scores, err := x.scores(ctx, b.Models.Embedder, b.Goal, bm25.Prose(b.Goal))
	if err != nil {
		return nil, err
	}
	for i := range scores {
		scores[i] += 1e-12
	}
	left := b.room
	for _, hit := range x.distinct(scores, min(b.room/shortestLesson+1, most)) {
		if len(hit.Text) > b.room/2 {
			continue // a lesson that is too long would leave no room for those after it
		}
		if ids, left = append(ids, hit.ID), left-len(hit.Text); left < 0 {
			break
		}
	}
	return ids, nil
}

func (b bound) tool() agent.Tool {
	const results, longest = 8, 2000
	type args struct {
		Query string `json:"query" desc:"A few words on what you are doing, or what went wrong."`
	}
	mounter, ok := b.advisor.(memory.Mounter)
	descends := ok && len(mounter.Mounts(b.Memory)) > 0
	return agent.NewTool("memory_search", "Search all lessons in the memory.", func(ctx context.Context, a args) (agent.Result, error) {
		hits, err := Lessons(ctx, b.Memory, b.Models.Embedder, agent.Clip(a.Query, longest), results)
		if err != nil {
			return agent.Result{}, fmt.Errorf("searching the memory: %w", err)
		}
		for i, hit := range hits {
			hits[i].Text, hits[i].Evidence = agent.Clip(hit.Text, longest), nil
			if descends {
				hits[i].Evidence = hit.Evidence[:min(len(hit.Evidence), 6)]
			}
		}
		text, err := b.Prompts.Render("search/results", hits)
		return agent.Result{Text: text}, err
	})
}

// cutNotes keeps the notes that are in the conversation at any one time within room.
func cutNotes(next func(context.Context, []agent.Message) (agent.Note, error), room int) func(context.Context, []agent.Message) (agent.Note, error) {
	return func(ctx context.Context, history []agent.Message) (agent.Note, error) {
		note, err := next(ctx, history)
		if len(note.Text) > room {
			// Only whole lines are dropped, because half of a line may mean the opposite.
			note.Text = note.Text[:max(strings.LastIndexByte(note.Text[:room+1], '\n'), 0)]
		}
		if note.Keep {
			room -= len(note.Text)
		}
		return note, err
	}
}

// A onceEmbedder embeds the task once, however often the advisor is asked.
type onceEmbedder struct {
	agent.Embedder
	query  string
	vector agent.Embeddings
}

func (e *onceEmbedder) Embed(ctx context.Context, texts []string) (vectors agent.Embeddings, err error) {
	if len(texts) != 1 || texts[0] != e.query {
		return e.Embedder.Embed(ctx, texts)
	}
	if e.vector.Vectors == nil {
		e.vector, err = e.Embedder.Embed(ctx, texts)
	}
	return e.vector, err
}
