package daedalus

import (
	"context"

	"github.com/agentrt-go/agentrt/memory"
)

// Curated makes a bank by running the Solver loop on each training task, graded by the env. It uses
// the models of the roles "extractor" and "consolidator". Start from [NewCurated].
type Curated struct{ Learning }

// NewCurated returns a Curated with the paper's settings.
func NewCurated() Curated {
	c := Curated{NewBuilder().Learning}
	c.Wave = 20 // its tasks are independent, so waves only make sure that some tasks finish before the budget runs out
	return c
}

// Plan implements [memory.Builder].
func (c Curated) Plan(trainingTasks int) (memory.Plan, error) {
	if err := c.check(); err != nil {
		return memory.Plan{}, err
	}
	plan := memory.Plan{Name: "daedalus-curated", Extends: []string{"consolidate_first", "consolidation"}}
	plan.Episodes, plan.Calls = c.effort(c.taken(trainingTasks), 1)
	return plan, nil
}

// Build implements [memory.Builder]. If nothing is banked, the Draft has no lessons, and its notes
// say why.
func (c Curated) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	state := newCourse(c.Learning, lab, "training", len(lab.Tasks))
	key := func(number int) string { return "curated/" + lab.Tasks[number-1].ID }
	solve := func(ctx context.Context, number int) (study, error) {
		task := lab.Tasks[number-1]
		return state.solve(ctx, key(number), "train/"+task.ID, task) // the key of Lab.Train
	}
	merge := func(s study) verdict {
		if s.verdict == banked {
			state.accepted = append(state.accepted, s)
		}
		return s.verdict
	}
	for state.done < state.total {
		state.report("%s", state.status())
		if err := wave(ctx, state, key, c.shape(), solve, merge); err != nil {
			return nil, state.explain(err)
		}
	}
	for _, task := range lab.Tasks[:state.total] {
		state.sources = append(state.sources, task.ID)
	}
	draft, err := state.finish(ctx, state.status())
	return draft, state.explain(err)
}
