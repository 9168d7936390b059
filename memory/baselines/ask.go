package baselines

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/prompts"
)

// leastBytes is the smallest number of bytes that a setting may allow for episodes.
const leastBytes = 1000

type values = map[string]any

// A question is one prompt, which asks for a JSON object.
type question struct {
	model   agent.Model
	prompts prompts.Set
	prompt  string
	data    values
	// episodes are given to the prompt as .Episodes, shortened to at most bytes. Their outcomes are left out,
	// so a method that may know an outcome passes it in data.
	episodes    []memory.Episode
	bytes       int
	temperature float64
	attempts    int // zero means 3
}

// A trace is an episode as a prompt shows it.
type trace struct{ Goal, Turns string }

func traceOf(e memory.Episode, bytes int) trace {
	return trace{agent.Clip(e.Goal, 8000), memory.Render(e.Turns, bytes)}
}

// askJSON gets an answer that passes check. The prompt gets the env's rules and tools as .Briefing.
// If the model's context is too small, it shortens that and the episodes.
func askJSON[T any](ctx context.Context, q question, check func(*T) error) (T, error) {
	data := values{"Briefing": ""}
	maps.Copy(data, q.data)
	return ask.Fit(func(limit int) (answer T, shown int, err error) {
		traces := make([]trace, len(q.episodes))
		for i, e := range q.episodes {
			traces[i] = traceOf(e, max(min(limit, q.bytes)/len(traces), 1))
			shown += len(traces[i].Turns)
		}
		data["Episodes"] = traces
		if len(q.episodes) > 0 { // the episodes of one request come from one env
			briefing, err := q.episodes[0].Briefing(q.prompts, limit)
			if err != nil {
				return answer, 0, err
			}
			data["Briefing"], shown = briefing, max(shown, len(briefing))
		}
		text, err := q.prompts.Render(q.prompt, data)
		if err != nil {
			return answer, 0, err
		}
		req := agent.Request{Messages: []agent.Message{agent.User(text)}, Temperature: &q.temperature}
		answer, err = ask.JSON(ctx, ask.Question{Model: q.model, Request: req, Attempts: q.attempts}, check)
		return answer, shown, err
	})
}

// filled is a check that none of the texts, which alternate with their keys, is blank.
func filled(keysAndTexts ...string) error {
	for pair := range slices.Chunk(keysAndTexts, 2) {
		if strings.TrimSpace(pair[1]) == "" {
			return fmt.Errorf("%q must not be empty", pair[0])
		}
	}
	return nil
}

// listed is a check that a reply has the list that was asked for, even an empty one.
func listed[T any](key string, list []T) error {
	if list == nil {
		return fmt.Errorf("it needs the list %q", key)
	}
	return nil
}

// numbered returns the items with these numbers, from 1, once each and no more than most.
func numbered[T any](items []T, numbers []int, most int) (picked []T) {
	seen := map[int]bool{}
	for _, n := range numbers {
		if n >= 1 && n <= len(items) && !seen[n] && len(picked) < most {
			seen[n], picked = true, append(picked, items[n-1])
		}
	}
	return picked
}

// choose has a model pick lessons, which the prompt gets as .Lessons. If its replies are unusable, the first
// lessons are taken. If there are few enough lessons, all are taken and the model is not called.
func choose(ctx context.Context, q question, lessons []memory.Lesson, most int) ([]memory.Lesson, error) {
	if len(lessons) <= most {
		return lessons, nil
	}
	type choice struct{ Selected []int }
	q.data["Lessons"], q.data["Most"], q.attempts = lessons, most, 2
	c, err := askJSON(ctx, q, func(c *choice) error {
		if len(numbered(lessons, c.Selected, most)) == 0 {
			return fmt.Errorf(`"selected" must list numbers from 1 to %d`, len(lessons))
		}
		return nil
	})
	if errors.Is(err, memory.ErrUnusable) {
		return lessons[:most], nil
	}
	return numbered(lessons, c.Selected, most), err
}

// A topic is lessons under one heading.
type topic struct {
	Name    string
	Lessons []memory.Lesson
}

// grouped returns the lessons by heading, in order of first appearance.
func grouped(lessons []memory.Lesson, heading func(memory.Lesson) string) (topics []topic) {
	at := map[string]int{}
	for _, l := range lessons {
		name := heading(l)
		if _, ok := at[name]; !ok {
			at[name], topics = len(topics), append(topics, topic{Name: name})
		}
		topics[at[name]].Lessons = append(topics[at[name]].Lessons, l)
	}
	return topics
}

// showing renders a prompt that lists lessons, or gives nothing if there are none.
func showing(set prompts.Set, prompt string, lessons []memory.Lesson) (string, error) {
	if len(lessons) == 0 {
		return "", nil
	}
	return set.Render(prompt, values{"Lessons": lessons, "Topics": grouped(lessons, func(l memory.Lesson) string { return l.Topic })})
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// same reports whether two texts differ only in letter case and spacing.
func same(a, b string) bool { return strings.EqualFold(oneLine(a), oneLine(b)) }
