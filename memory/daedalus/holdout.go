package daedalus

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentrt-go/agentrt/memory"
)

// holdout replays each accepted task with the consolidated bank. A task that fails most of its
// attempts is lost. The merges that cite it are undone if it then passes every attempt: without
// that second test, chance alone would undo much of a large bank.
func (c *curriculum) holdout(ctx context.Context, raw, bank []item) ([]item, error) {
	type finding struct{ lost, regained bool }
	findings, err := memory.Wave(len(raw), func(i int) (f finding, err error) {
		source, most := raw[i].Sources[0], c.HoldoutAttempts/2+1
		held, err := c.passes(ctx, source, "merged", bank, most)
		if f.lost = !held; err != nil || held {
			return f, err
		}
		f.regained, err = c.passes(ctx, source, "undone", undo(raw, bank, []int{source}), c.HoldoutAttempts)
		return f, err
	})
	if err != nil {
		return nil, err
	}
	var regained []int
	lost := 0
	for i, f := range findings {
		source := raw[i].Sources[0]
		if lost += count(f.lost); f.regained {
			regained = append(regained, source)
			c.notes = append(c.notes, fmt.Sprintf("Holdout: the consolidated bank lost %s, so the merges that cite it were undone.", c.name(source)))
		}
	}
	c.notes = append(c.notes, fmt.Sprintf("Holdout: the consolidated bank lost %d of %d accepted tasks, and undoing merges regained %d.", lost, len(raw), len(regained)))
	return undo(raw, bank, regained), nil
}

// passes reports whether an accepted task gets enough successes with a bank, and stops attempting it
// once that is settled.
func (c *curriculum) passes(ctx context.Context, source int, name string, bank []item, enough int) (bool, error) {
	task, successes := c.accepted[source].task, 0
	for n := 0; successes < enough && successes+c.HoldoutAttempts-n >= enough; n++ {
		e, err := c.attempt(ctx, attemptKey("holdout/"+task.ID+"/"+name, n+1), task, texts(bank)...)
		if err != nil {
			return false, err
		}
		successes += count(e.Success)
	}
	return successes >= enough, nil
}

// undo removes the lessons that cite a lost task, and puts back the raw lessons that they were made
// from, along with the lost tasks' own.
func undo(raw, bank []item, lost []int) []item {
	var kept []item
	restored := lost
	for _, it := range bank {
		if slices.ContainsFunc(lost, it.cites) {
			restored = union(restored, it.Sources)
		} else {
			kept = append(kept, it)
		}
	}
	for _, it := range raw {
		if slices.Contains(restored, it.Sources[0]) {
			kept = append(kept, it)
		}
	}
	return kept
}
