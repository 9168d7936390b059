package baselines

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/judge"
)

const reasoningBankAdvice = "reasoningbank/advice"

// reasoningBank is ReasoningBank (arXiv 2509.25140): the agent works through the training tasks with
// its growing bank, and learns from its own judgement of each. No verifier's verdict enters it.
type reasoningBank struct {
	// Wave is how many tasks are attempted side by side. They see only what earlier waves banked.
	Wave int `json:"wave"`
	// Items is the most lessons that one reading of an episode gives.
	Items int `json:"items"`
	// Passes is how often the same episodes are read.
	Passes int `json:"passes"`
	reading
}

func (b reasoningBank) Plan(tasks int) (memory.Plan, error) {
	return memory.Plan{Name: "reasoningbank", Episodes: exactly(tasks), Calls: exactly(tasks * (1 + b.Passes))},
		b.check(map[string]int{"wave": b.Wave, "items": b.Items, "passes": b.Passes})
}

func (b reasoningBank) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	return work(b, lab, b.reading, "No training episode gave an item.", func(w *buildState) error {
		done := 0
		for tasks := range slices.Chunk(w.Tasks, b.Wave) {
			judged, err := memory.Wave(len(tasks), func(i int) (*memory.Episode, error) { return attemptAndJudge(ctx, w, tasks[i]) })
			if err != nil {
				return err
			}
			first := len(w.draft.Episodes)
			for _, e := range judged {
				if e != nil {
					w.keep(*e)
				}
			}
			if err := b.extract(ctx, w, w.draft.Episodes[first:], 1); err != nil {
				return err
			}
			done += len(tasks)
			w.progress("reasoningbank", done, len(w.Tasks), "tasks")
		}
		for pass := 2; pass <= b.Passes; pass++ {
			if err := b.extract(ctx, w, w.draft.Episodes, pass); err != nil {
				return err
			}
		}
		return nil
	})
}

// attemptAndJudge returns an episode whose outcome is the model's verdict, or nil if it gave none.
func attemptAndJudge(ctx context.Context, w *buildState, task envs.Task) (*memory.Episode, error) {
	key := "reasoningbank/" + task.ID
	lessons, err := recall(ctx, w, key, task)
	if err != nil {
		return nil, err
	}
	e, err := w.attempt(ctx, key, task, reasoningBankAdvice, lessons)
	if err != nil {
		return nil, err
	}
	return selfJudged(ctx, w, e)
}

func selfJudged(ctx context.Context, w *buildState, e memory.Episode) (*memory.Episode, error) {
	v, err := askJSON(ctx, w.question("reasoningbank/"+e.Task+"/judge", roleReviewer, "reasoningbank/judge", nil, e), (*judge.Verdict).Check)
	if err != nil {
		return nil, w.tolerate("The episode of "+e.Task, err)
	}
	e.Success, e.Ungraded, e.GradedBy = *v.Success, false, "the agent's own judgement"
	return &e, nil
}

// recall returns the banked lessons for a training task. It opens the task's world, because only the world can
// give the task's text.
func recall(ctx context.Context, w *buildState, key string, task envs.Task) ([]memory.Lesson, error) {
	if len(w.draft.Lessons) == 0 {
		return nil, nil
	}
	input := memory.RoleInput{Input: []any{task, goals(w.draft.Episodes), w.draft.Lessons}, Roles: []string{memory.RoleEmbed}, Worlds: true}
	return memory.Do(ctx, w, key+"/recall", input, func(ctx context.Context, kit memory.Kit) ([]memory.Lesson, error) {
		seat, err := kit.Stage.Open(ctx, w.Env, task)
		if err != nil {
			return nil, err
		}
		lessons, err := ofNearestTask(ctx, kit.Models.Embedder, w.draft.Episodes, w.draft.Lessons, seat.Brief.Goal)
		return lessons, errors.Join(err, seat.Close())
	})
}

// extract adds what one reading of each episode gives.
func (b reasoningBank) extract(ctx context.Context, w *buildState, episodes []memory.Episode, pass int) error {
	type extraction struct {
		Items []struct{ Title, Description, Content string }
	}
	found, err := memory.Wave(len(episodes), func(i int) (extraction, error) {
		e := episodes[i]
		key := fmt.Sprintf("reasoningbank/%s/pass-%d", e.Task, pass)
		q := w.question(key, roleReviewer, "reasoningbank/"+e.Outcome(), values{"Most": b.Items, "Lessons": lessonsOf(w.draft.Lessons, e)}, e)
		q.temperature = 1
		x, err := askJSON(ctx, q, func(x *extraction) error {
			for _, item := range x.Items {
				if err := filled("title", item.Title, "content", item.Content); err != nil {
					return err
				}
			}
			return listed("items", x.Items)
		})
		return x, w.tolerate(key, err)
	})
	for i, x := range found {
		for _, item := range x.Items[:min(len(x.Items), b.Items)] {
			w.draft.Lessons = append(w.draft.Lessons, memory.Lesson{
				Title: oneLine(item.Title), When: oneLine(item.Description), Text: item.Content,
				Topic: episodes[i].Labels[envs.LabelType], Evidence: citing(nil, episodes[i]),
			})
		}
	}
	return err
}

func lessonsOf(lessons []memory.Lesson, e memory.Episode) []memory.Lesson {
	return slices.DeleteFunc(slices.Clone(lessons), func(l memory.Lesson) bool { return !slices.Contains(l.Evidence, e.ID) })
}

// ofNearestTask returns the lessons of the episode, among those that gave any, whose task is most like goal.
func ofNearestTask(ctx context.Context, embedder agent.Embedder, episodes []memory.Episode, lessons []memory.Lesson, goal string) ([]memory.Lesson, error) {
	cited := map[string]bool{}
	for _, l := range lessons {
		for _, id := range l.Evidence {
			cited[id] = true
		}
	}
	episodes = slices.DeleteFunc(slices.Clone(episodes), func(e memory.Episode) bool { return !cited[e.ID] })
	nearest, err := memory.Similar(ctx, embedder, goals(episodes), goal, 1)
	if len(nearest) == 0 {
		return nil, err
	}
	return lessonsOf(lessons, episodes[nearest[0]]), nil
}

// reasoningBankAdvisor shows the lessons of the most similar task.
type reasoningBankAdvisor struct{}

func (reasoningBankAdvisor) Needs(int) (memory.Needs, error) {
	return memory.Needs{Selective: true}, nil
}

func (reasoningBankAdvisor) Advise(ctx context.Context, s memory.Situation) (memory.Advice, error) {
	lessons, err := ofNearestTask(ctx, s.Models.Embedder, s.Memory.Episodes, s.Memory.Lessons, s.Goal)
	if err == nil && len(lessons) == 0 && len(s.Memory.Lessons) > 0 {
		err = input.Errorf("reasoningbank finds lessons by the tasks that they came from, and none in this memory names an episode: use a method that shows all lessons")
	}
	if err != nil {
		return memory.Advice{}, err
	}
	return show(s, reasoningBankAdvice, lessons)
}
