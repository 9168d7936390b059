package wikitrace

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

const defaultSimilar = 3

// An Advisor puts every lesson before the task and the most similar episodes after it. The zero
// value is insights-only; with Descend it is WikiTrace.
type Advisor struct {
	// Labels marks each lesson as coming from a success or a failure.
	Labels bool `json:"labels"`
	// Descend links each lesson to its evidence, and has the agent check it there.
	Descend bool `json:"descend"`
	// Similar is how many similar episodes are named. Zero means 3, and a negative number none.
	Similar int `json:"similar"`
	// Cite asks the agent, when the episode is over, which parts of the memory it used.
	Cite bool `json:"cite"`
}

// Mounts implements [memory.Mounter].
func (a Advisor) Mounts(m *memory.Memory) []sandbox.Mount {
	if !a.Descend {
		return nil
	}
	return m.Mounts()
}

// Advise implements [memory.Advisor].
func (a Advisor) Advise(ctx context.Context, s memory.Situation) (memory.Advice, error) {
	similar, err := a.similar(ctx, s)
	if err != nil {
		return memory.Advice{}, err
	}
	data := map[string]any{"Advisor": a, "Mounted": s.Mounted, "Lessons": linked(s.Memory), "Similar": similar}
	render := func(name string) string {
		text, failure := s.Prompts.Render("wikitrace/"+name, data)
		err = errors.Join(err, failure)
		return text
	}
	advice := memory.Advice{System: render("guidance"), Before: render("lessons"), After: render("similar"), Shown: s.Memory.LessonIDs()}
	if a.Cite {
		advice.Closing = render("cite")
	}
	if a.Descend && !s.Mounted {
		advice.Tools = s.Memory.Tools()
	}
	return advice, err
}

type linkedLesson struct {
	memory.Lesson
	Sources []memory.Episode
}

// linked returns the lessons with their evidence, grouped by topic.
func linked(m *memory.Memory) []linkedLesson {
	return memory.Derived(m, "wikitrace/lessons", func() []linkedLesson {
		lessons := make([]linkedLesson, len(m.Lessons))
		for i, l := range m.Lessons {
			lessons[i].Lesson = l
			for _, id := range l.Evidence {
				e, _ := m.Episode(id) // Open checked the links
				lessons[i].Sources = append(lessons[i].Sources, e)
			}
		}
		slices.SortStableFunc(lessons, func(a, b linkedLesson) int { return cmp.Compare(a.Topic, b.Topic) })
		return lessons
	})
}

type similarEpisode struct {
	memory.Episode
	Lessons []memory.Lesson
}

func (a Advisor) similar(ctx context.Context, s memory.Situation) ([]similarEpisode, error) {
	goals := make([]string, len(s.Memory.Episodes))
	for i, e := range s.Memory.Episodes {
		goals[i] = e.Goal
	}
	nearest, err := memory.Similar(ctx, s.Models.Embedder, goals, s.Goal, cmp.Or(a.Similar, defaultSimilar))
	similar := make([]similarEpisode, len(nearest))
	for i, at := range nearest {
		similar[i].Episode = s.Memory.Episodes[at]
		for _, l := range s.Memory.Lessons {
			if slices.Contains(l.Evidence, similar[i].ID) {
				similar[i].Lessons = append(similar[i].Lessons, l)
			}
		}
	}
	return similar, err
}
