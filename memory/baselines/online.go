package baselines

import (
	"context"
	"slices"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/judge"
)

// online runs a builder's step on each batch of test episodes.
func online(lab *memory.Lab, r reading, from *memory.Memory, advisor memory.Advisor, step func(context.Context, *buildState, []memory.Episode) error) (memory.Online, error) {
	return memory.Grow(from, advisor, func(ctx context.Context, draft *memory.Draft, episodes []memory.Episode) error {
		w := &buildState{Lab: lab, reading: r, draft: *draft}
		err := step(ctx, w, episodes)
		slices.Sort(w.missed)
		w.draft.Notes = append(w.draft.Notes, w.missed...)
		*draft = w.draft
		return err
	})
}

// Start implements [memory.Learner]. As offline, the reflector is told no outcome.
func (b ace) Start(_ context.Context, lab *memory.Lab, from *memory.Memory, advisor memory.Advisor) (memory.Online, error) {
	return online(lab, b.reading, from, advisor, func(ctx context.Context, w *buildState, episodes []memory.Episode) error {
		for _, e := range episodes {
			if err := acePlaybook().learn(ctx, w, w.keep(e), ""); err != nil {
				return err
			}
		}
		return nil
	})
}

// Start implements [memory.Learner]. Workflows are induced from each batch's successes.
func (b awm) Start(_ context.Context, lab *memory.Lab, from *memory.Memory, advisor memory.Advisor) (memory.Online, error) {
	return online(lab, b.reading, from, advisor, func(ctx context.Context, w *buildState, episodes []memory.Episode) error {
		episodes, err := judge.Outcomes(ctx, lab, &w.draft, episodes)
		if err != nil {
			return err
		}
		var solved []memory.Episode
		for _, e := range successes(episodes) {
			solved = append(solved, outline(w.keep(e)))
		}
		for pass := 1; pass <= b.Passes; pass++ {
			for _, batch := range w.batches(solved, b.Batch, pass) {
				key := "awm/" + batch[0].Task
				if err := w.tolerate(key, induce(ctx, w, key, batch)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Start implements [memory.Learner]. As offline, it learns from its own judgement, whatever the grade.
func (b reasoningBank) Start(_ context.Context, lab *memory.Lab, from *memory.Memory, advisor memory.Advisor) (memory.Online, error) {
	return online(lab, b.reading, from, advisor, func(ctx context.Context, w *buildState, episodes []memory.Episode) error {
		judged, err := memory.Wave(len(episodes), func(i int) (*memory.Episode, error) { return selfJudged(ctx, w, episodes[i]) })
		first := len(w.draft.Episodes)
		for _, e := range judged {
			if e != nil {
				w.keep(*e)
			}
		}
		for pass := 1; pass <= b.Passes && err == nil; pass++ {
			err = b.extract(ctx, w, w.draft.Episodes[first:], pass)
		}
		return err
	})
}
