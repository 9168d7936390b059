package baselines

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

// autoguide is AutoGuide (arXiv 2403.08978). It writes a guideline for each point at which a success and a
// failure diverge, and files it under the context at that point. A lesson's When is its context.
type autoguide struct{ retrying }

func (b autoguide) Plan(tasks int) (memory.Plan, error) {
	plan, contrasts, err := b.plan("autoguide", tasks)
	plan.Calls.High += 3 * contrasts
	return plan, err
}

func (b autoguide) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	return work(b, lab, b.reading, "AutoGuide needs a training task that fails and then, with other actions, succeeds, and got a guideline from none.", func(w *buildState) error {
		contrasts, err := b.gather(ctx, w)
		for i := 0; i < len(contrasts) && err == nil; i++ {
			err = w.tolerate("The contrast "+contrasts[i].key, guide(ctx, w, contrasts[i]))
			w.progress("autoguide", i+1, len(contrasts), "contrasts")
		}
		return err
	})
}

// guide adds the guideline of one contrast.
func guide(ctx context.Context, w *buildState, c contrast) error {
	at, ok := parting(c.success.Turns, c.failure.Turns)
	if !ok {
		return nil
	}
	key, shared := "autoguide/"+c.key, c.success
	shared.Turns = shared.Turns[:at]
	// As in a test, the context is described from only what a customer had said by then.
	if opening, ok := strings.CutSuffix(shared.Goal, memory.GoalOf("", c.success.Turns)); ok {
		shared.Goal = memory.GoalOf(opening, shared.Turns)
	}
	situation, err := describeContext(ctx, w.question(key+"/context", roleContext, "", nil, shared))
	if err != nil {
		return err
	}
	known, err := matchContext(ctx, w.question(key+"/match", roleContext, "", nil), situation, byContext(w.draft.Lessons))
	if err != nil {
		return err
	}
	situation = cmp.Or(known.Name, situation)
	type answer struct{ Guideline string }
	a, err := askJSON(ctx, w.question(key+"/guideline", roleExtractor, "autoguide/guideline", values{"Context": situation, "Turn": at}, c.success, c.failure),
		func(a *answer) error { return filled("guideline", a.Guideline) })
	if err == nil {
		w.draft.Lessons = append(w.draft.Lessons, memory.Lesson{When: situation, Text: oneLine(a.Guideline), Evidence: citing(nil, c.success, c.failure)})
	}
	return err
}

// parting returns the position in success of the first action that failure does not share. Two
// messages to a person are hardly ever worded alike, so their words count only if nothing else differs.
func parting(success, failure []memory.Turn) (at int, found bool) {
	for _, wording := range []bool{false, true} {
		a, positions := actions(success, wording)
		b, _ := actions(failure, wording)
		for i := range max(len(a), len(b)) {
			if i == len(a) {
				return len(success), true
			} else if i == len(b) || a[i] != b[i] {
				return positions[i], true
			}
		}
	}
	return 0, false
}

func actions(turns []memory.Turn, wording bool) (texts []string, positions []int) {
	for i, t := range turns {
		text := ""
		switch {
		case t.IsCall():
			var arguments any
			_ = json.Unmarshal(t.Arguments, &arguments) // a raw log holds valid JSON
			sorted, _ := json.Marshal(arguments)
			text = t.Name + " " + string(sorted)
		case t.Role != agent.RoleAssistant:
			continue
		case wording:
			text = t.Content
		}
		texts, positions = append(texts, text), append(positions, i)
	}
	return texts, positions
}

// byContext groups lessons by their contexts. A lesson from another method, which has no context, forms a
// group of its own.
func byContext(lessons []memory.Lesson) []topic {
	return grouped(lessons, func(l memory.Lesson) string { return cmp.Or(l.When, l.Text) })
}

// describeContext sums up where the question's episode stands.
func describeContext(ctx context.Context, q question) (string, error) {
	type answer struct{ Context string }
	q.prompt = "autoguide/context"
	a, err := askJSON(ctx, q, func(a *answer) error { return filled("context", a.Context) })
	return oneLine(a.Context), err
}

// matchContext returns the known context that describes the same situation, or none.
func matchContext(ctx context.Context, q question, situation string, known []topic) (topic, error) {
	if i := slices.IndexFunc(known, func(t topic) bool { return same(t.Name, situation) }); i >= 0 {
		return known[i], nil
	} else if len(known) == 0 {
		return topic{}, nil
	}
	type answer struct{ Match *int }
	q.prompt, q.data, q.episodes = "autoguide/match", values{"Known": known, "Context": situation}, nil
	a, err := askJSON(ctx, q, func(a *answer) error {
		if a.Match == nil || *a.Match < 0 || *a.Match > len(known) {
			return fmt.Errorf(`"match" must be a number from 0 to %d`, len(known))
		}
		return nil
	})
	if err != nil || *a.Match == 0 {
		return topic{}, err
	}
	return known[*a.Match-1], nil
}

// autoguideAdvisor shows, for one turn at a time, the guidelines of the context that the agent is in.
type autoguideAdvisor struct {
	// Guidelines is the most that one turn gets.
	Guidelines int `json:"guidelines_per_turn"`
	reading
}

func (a autoguideAdvisor) Needs(turns int) (memory.Needs, error) {
	return memory.Needs{Calls: 2 * turns, Role: roleContext, Selective: true}, a.check(map[string]int{"guidelines_per_turn": a.Guidelines})
}

func (a autoguideAdvisor) Advise(_ context.Context, s memory.Situation) (memory.Advice, error) {
	known := byContext(s.Memory.Lessons)
	// Matches are kept for one episode only, so that it makes the same calls whatever runs beside it.
	matches := map[string]topic{}
	lookUp := func(ctx context.Context, history []agent.Message) ([]memory.Lesson, error) {
		q := question{
			model: s.Models.For(roleContext), prompts: s.Prompts, bytes: a.TraceBytes,
			episodes: []memory.Episode{{Goal: s.GoalSoFar(), Turns: memory.TurnsOf(history)}},
		}
		situation, err := describeContext(ctx, q)
		if err != nil {
			return nil, err
		}
		match, ok := matches[situation]
		if !ok {
			if match, err = matchContext(ctx, q, situation, known); err != nil {
				return nil, err
			}
			matches[situation] = match
		}
		q.prompt, q.data = "autoguide/select", values{}
		return choose(ctx, q, match.Lessons, a.Guidelines)
	}
	return memory.Advice{BeforeTurn: func(ctx context.Context, history []agent.Message) (note agent.Note, err error) {
		lessons, err := lookUp(ctx, history)
		if err != nil && !errors.Is(err, memory.ErrUnusable) {
			return note, fmt.Errorf("looking up guidelines: %w", err)
		}
		note.Text, err = showing(s.Prompts, "autoguide/advice", lessons)
		return note, err
	}}, nil
}
