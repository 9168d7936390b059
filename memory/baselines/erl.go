package baselines

import (
	"context"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// erl is ERL (arXiv 2603.24639): one heuristic from each training episode, unchecked and unmerged.
type erl struct{ reading }

func (b erl) Plan(tasks int) (memory.Plan, error) {
	return memory.Plan{Name: "erl", Episodes: exactly(tasks), Calls: exactly(tasks)}, b.check(nil)
}

func (b erl) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	return work(b, lab, b.reading, "No training episode gave a heuristic.", func(w *buildState) error {
		episodes, err := w.TrainAll(ctx)
		if err != nil {
			return err
		}
		type heuristic struct{ Analysis, Trigger, Action string }
		found, err := memory.Wave(len(episodes), func(i int) (heuristic, error) {
			e := episodes[i]
			h, err := askJSON(ctx, w.question("erl/"+e.Task, roleExtractor, "erl/reflect", values{"Outcome": e.Outcome()}, e),
				func(h *heuristic) error {
					return filled("analysis", h.Analysis, "trigger", h.Trigger, "action", h.Action)
				})
			return h, w.tolerate("The heuristic of "+e.Task, err)
		})
		for i, h := range found {
			if e := w.keep(episodes[i]); h.Action != "" {
				w.draft.Lessons = append(w.draft.Lessons, memory.Lesson{
					Text: oneLine(h.Action), When: oneLine(h.Trigger), Topic: e.Labels[envs.LabelType], Evidence: citing(nil, e),
					Meta: map[string]string{"analysis": oneLine(h.Analysis), "outcome": e.Outcome()},
				})
			}
		}
		return err
	})
}

// erlAdvisor has a model read the task and the whole pool, and pick the heuristics to show.
type erlAdvisor struct {
	// Selected is how many it picks. A pool of no more is shown whole, with no call.
	Selected int `json:"selected"`
}

func (a erlAdvisor) Needs(int) (memory.Needs, error) {
	return memory.Needs{Calls: 1, Role: roleRanker, Selective: true}, positive(map[string]int{"selected": a.Selected})
}

func (a erlAdvisor) Advise(ctx context.Context, s memory.Situation) (memory.Advice, error) {
	q := question{model: s.Models.For(roleRanker), prompts: s.Prompts, prompt: "erl/rank", data: values{"Goal": s.Goal}}
	lessons, err := choose(ctx, q, s.Memory.Lessons, a.Selected)
	if err != nil {
		return memory.Advice{}, err
	}
	return show(s, "erl/advice", lessons)
}
