package baselines

import (
	"context"
	"fmt"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// retrying gathers the episodes that ExpeL and AutoGuide learn from. With equal settings and models
// the two share them.
type retrying struct {
	// Tries is the most attempts at one training task.
	Tries int `json:"tries"`
	// Pairs is the most failures of one task that are contrasted with its success.
	Pairs int `json:"pairs"`
	reading
}

// A contrast is a success and a failure at the same task.
type contrast struct {
	key              string
	success, failure memory.Episode
}

// plan counts the attempts and the reflections, and returns the most contrasts to expect.
func (r retrying) plan(name string, tasks int) (plan memory.Plan, contrasts int, err error) {
	plan = memory.Plan{Name: name, Episodes: memory.Range{Low: tasks, High: tasks * r.Tries}, Calls: memory.Range{High: tasks * (r.Tries - 1)}}
	return plan, tasks * min(r.Pairs, r.Tries-1), r.check(map[string]int{"tries": r.Tries, "pairs": r.Pairs})
}

// gather adds every attempt to the draft, and returns the contrasts among them.
func (r retrying) gather(ctx context.Context, w *buildState) (contrasts []contrast, _ error) {
	all, err := memory.Wave(len(w.Tasks), func(i int) ([]memory.Episode, error) { return r.persist(ctx, w, w.Tasks[i]) })
	if err != nil {
		return nil, err
	}
	for _, attempts := range all {
		for i := range attempts {
			attempts[i] = w.keep(attempts[i])
		}
		last := attempts[len(attempts)-1]
		for i := 0; last.Success && i < min(len(attempts)-1, r.Pairs); i++ {
			contrasts = append(contrasts, contrast{fmt.Sprintf("%s/pair-%d", last.Task, i+1), last, attempts[i]})
		}
	}
	return contrasts, nil
}

// persist attempts a task until it succeeds. Each attempt sees the agent's reflections on all before it.
func (r retrying) persist(ctx context.Context, w *buildState, task envs.Task) (attempts []memory.Episode, _ error) {
	var reflections []memory.Lesson
	for n := 1; ; n++ {
		key := fmt.Sprintf("retry/%s/%d", task.ID, n)
		e, err := w.attempt(ctx, key, task, "baselines/retry", reflections)
		if attempts = append(attempts, e); err != nil || e.Success || n == r.Tries {
			return attempts, err
		}
		type answer struct{ Reflection string }
		a, err := askJSON(ctx, w.question(key+"/reflect", memory.RoleAgent, "baselines/reflect", values{"Lessons": reflections}, e),
			func(a *answer) error { return filled("reflection", a.Reflection) })
		if err != nil {
			return attempts, w.tolerate("Retrying "+task.ID, err)
		}
		reflections = append(reflections, memory.Lesson{Text: oneLine(a.Reflection)})
	}
}
