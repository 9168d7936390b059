package baselines

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

// awm is the offline form of Agent Workflow Memory (arXiv 2409.07429): it induces the routines that
// successful episodes have in common.
type awm struct {
	// Batch is how many episodes one request shows.
	Batch int `json:"batch"`
	// Passes is how often the same episodes are read.
	Passes int `json:"passes"`
	reading
}

func (b awm) Plan(tasks int) (memory.Plan, error) {
	if err := b.check(map[string]int{"batch": b.Batch, "passes": b.Passes}); err != nil {
		return memory.Plan{}, err
	}
	return memory.Plan{Name: "awm", Episodes: exactly(tasks), Calls: memory.Range{Low: b.Passes, High: b.Passes * (tasks/b.Batch + 1)}}, nil
}

func (b awm) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	return work(b, lab, b.reading, "AWM needs successful training episodes that share a routine of two steps or more, and found none.", func(w *buildState) error {
		episodes, err := w.TrainAll(ctx)
		if err != nil {
			return err
		}
		var solved []memory.Episode
		for _, e := range successes(episodes) {
			solved = append(solved, outline(w.keep(e)))
		}
		for pass := 1; pass <= b.Passes; pass++ {
			for i, batch := range w.batches(solved, b.Batch, pass) {
				key := fmt.Sprintf("awm/pass-%d/batch-%d", pass, i+1)
				if err := w.tolerate(key, induce(ctx, w, key, batch)); err != nil {
					return err
				}
			}
			w.progress("awm", pass, b.Passes, "passes")
		}
		return nil
	})
}

// outline reduces an episode to its actions and the start and end of what each gave.
func outline(e memory.Episode) memory.Episode {
	e.Turns = slices.Clone(e.Turns)
	for i, t := range e.Turns {
		e.Turns[i].Reasoning, e.Turns[i].Result, e.Turns[i].Content = "", agent.Clip(t.Result, 200), agent.Clip(t.Content, 400)
	}
	return e
}

// induce adds the workflows of one batch. One with a known name replaces the old one.
func induce(ctx context.Context, w *buildState, key string, batch []memory.Episode) error {
	type induction struct {
		Workflows []struct {
			Name, Description string
			Steps             []string
			Examples          []int
		}
	}
	found, err := askJSON(ctx, w.question(key, roleExtractor, "awm/induce", values{"Lessons": w.draft.Lessons}, batch...),
		func(i *induction) error { return listed("workflows", i.Workflows) })
	for _, flow := range found.Workflows {
		var steps []string
		for _, step := range flow.Steps {
			if step = strings.TrimSpace(step); step != "" {
				steps = append(steps, fmt.Sprintf("%d. %s", len(steps)+1, step))
			}
		}
		if len(steps) < 2 || oneLine(flow.Name) == "" {
			continue
		}
		sources := numbered(batch, flow.Examples, len(batch))
		if len(sources) == 0 {
			sources = batch
		}
		at := slices.IndexFunc(w.draft.Lessons, func(l memory.Lesson) bool { return same(l.Title, flow.Name) })
		if at < 0 {
			at, w.draft.Lessons = len(w.draft.Lessons), append(w.draft.Lessons, memory.Lesson{Title: oneLine(flow.Name)})
		}
		l := &w.draft.Lessons[at]
		l.When, l.Text, l.Evidence = oneLine(flow.Description), strings.Join(steps, "\n"), citing(l.Evidence, sources...)
	}
	return err
}
