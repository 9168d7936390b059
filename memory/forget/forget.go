// Package forget removes lessons and episodes from a memory, with everything that was derived from them.
package forget

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// forgotten stands where an episode quoted a lesson that is gone.
const forgotten = "[a lesson that was forgotten]"

// A Result is a new version of a memory, not yet saved, and the ids of what it no longer holds.
type Result struct {
	Draft    *memory.Draft `json:"-"`
	Lessons  []string      `json:"forgotten_lessons"`
	Episodes []string      `json:"forgotten_episodes"`
}

// Apply returns m without the lessons and episodes that ids name. It does not change m or its folder.
//
// Forgetting an episode also removes the lessons that cite it, the later attempts at its task that had advice,
// and the episodes that were given one of those lessons. The same then applies to each episode removed. Where
// a remaining episode has a forgotten lesson's words, they are replaced, as [memory.Draft.Withhold] describes.
func Apply(m *memory.Memory, ids []string) (Result, error) {
	known := m.LessonIDs()
	for _, e := range m.Episodes {
		known = append(known, e.ID)
	}
	named, gone := set(known), set(ids)
	for _, id := range ids {
		if !named[id] {
			return Result{}, input.Unknown("lesson or episode", id, known)
		}
	}
	addDerived(m, gone)
	d, err := m.Draft()
	if err != nil {
		return Result{}, err
	}
	c := Result{Draft: d, Lessons: []string{}, Episodes: []string{}}
	for _, l := range d.Lessons {
		if gone[l.ID] {
			c.Lessons = append(c.Lessons, l.ID)
		}
	}
	d.Withhold(c.Lessons, forgotten)
	d.Episodes = slices.DeleteFunc(d.Episodes, func(e memory.Episode) bool {
		if gone[e.ID] {
			c.Episodes = append(c.Episodes, e.ID)
		}
		return gone[e.ID]
	})
	d.Notes = slices.DeleteFunc(d.Notes, func(note string) bool {
		return !strings.HasPrefix(note, "forgot ") && slices.ContainsFunc(c.Episodes, func(id string) bool { return strings.Contains(note, id) })
	})
	d.Notes = append(d.Notes, fmt.Sprintf("forgot %.300s", strings.Join(slices.Concat(c.Lessons, c.Episodes), ", ")))

	return c, nil
}

func set(items []string) map[string]bool {
	s := make(map[string]bool, len(items))
	for _, item := range items {
		s[item] = true
	}
	return s
}

// addDerived adds to gone all that comes from the episodes in it.
func addDerived(m *memory.Memory, gone map[string]bool) {
	citing := map[string][]memory.Lesson{}
	for _, l := range m.Lessons {
		for _, id := range l.Evidence {
			citing[id] = append(citing[id], l)
		}
	}
	var queue, advised []int
	for i, e := range m.Episodes {
		if gone[e.ID] {
			queue = append(queue, i)
		} else if e.Advice != "" {
			advised = append(advised, i)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		source := m.Episodes[queue[0]]
		for _, l := range citing[source.ID] {
			gone[l.ID] = true
		}
		for _, i := range advised {
			e := m.Episodes[i]
			if i > queue[0] && !gone[e.ID] && (e.Task != "" && e.Task == source.Task || slices.ContainsFunc(citing[source.ID], func(l memory.Lesson) bool { return quotes(e.Advice, l.Text) })) {
				gone[e.ID], queue = true, append(queue, i)
			}
		}
	}
}

func quotes(advice, text string) bool {
	return strings.TrimSpace(text) != "" && strings.Contains(advice, text)
}
