package audit

import (
	"maps"
	"slices"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/forget"
)

// A Change is a new version of a memory, not yet saved, and how it differs from its parent.
type Change struct {
	forget.Result
	// Sources are the tasks that led to the change, and were not among the parent's sources.
	Sources []string `json:"new_source_tasks"`
	// Findings are those that must stay with the new version: the explanations that name a lesson of it.
	Findings Findings `json:"-"`
}

// Forget returns m without the lessons and episodes that ids name, as [forget.Apply] does.
//
// The tasks in because join the memory's sources, as do those on which findings accuse a forgotten lesson.
func Forget(m *memory.Memory, f Findings, ids, because []string) (Change, error) {
	result, err := forget.Apply(m, ids)
	if err != nil {
		return Change{}, err
	}
	c, d, gone := Change{Result: result}, result.Draft, set(slices.Concat(result.Lessons, result.Episodes))
	isGone := func(id string) bool { return gone[id] }
	sources := set(because)
	if slices.ContainsFunc(f.Harmful(), isGone) {
		maps.Copy(sources, set(f.Audit.Tasks))
	}
	for _, e := range f.Explanations {
		if slices.ContainsFunc(e.Lessons, isGone) {
			sources[e.Task] = true
		} else if len(e.Lessons) > 0 {
			c.Findings.Explanations = append(c.Findings.Explanations, e)
		}
	}
	for _, id := range m.Sources {
		delete(sources, id)
	}
	c.Sources = append([]string{}, slices.Sorted(maps.Keys(sources))...)
	d.Sources = append(d.Sources, c.Sources...)
	return c, nil
}

func set(items []string) map[string]bool {
	s := make(map[string]bool, len(items))
	for _, item := range items {
		s[item] = true
	}
	return s
}
