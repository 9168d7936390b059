// Package buildlog defines the record of how a builder practised, which the harness stores in the journal
// and the viewer shows. It holds success conditions and tasks that banked nothing, so it is no part of the
// memory, and no agent reads it.
package buildlog

import (
	"context"
	"path"
	"sync"
)

// A Log is the record of one build.
type Log struct {
	Tasks []Task `json:"tasks"`
	// Transcripts maps the key of each attempt to the path of its transcript in the run folder.
	Transcripts map[string]string `json:"transcripts"`
}

type collectorKey struct{}

type collector struct {
	mu    sync.Mutex
	tasks []Task
}

// Collect returns a context for one build, and a function that returns the tasks that were recorded in it.
// They travel in the context so that this format is no part of the public API.
func Collect(ctx context.Context) (context.Context, func() []Task) {
	c := &collector{}
	return context.WithValue(ctx, collectorKey{}, c), func() []Task {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.tasks
	}
}

// Record adds tasks to the log of the build that ctx belongs to, if one is kept.
func Record(ctx context.Context, tasks ...Task) {
	if c, ok := ctx.Value(collectorKey{}).(*collector); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.tasks = append(c.tasks, tasks...)
	}
}

// Path returns where a run folder keeps the log of the memory with that digest.
func Path(digest string) string { return path.Join("journal", "builds", digest+".json") }

// A Task is one practice or training task.
type Task struct {
	Name    string `json:"name"` // such as "practice task 3"
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
	// Versions are the wordings that were attempted. A task is revised if it banks nothing.
	Versions []Version `json:"versions,omitempty"`
}

// Banked is the verdict on a task whose lesson was kept.
const Banked = "banked"

// A Version is one wording of a task, with the attempts at it in order.
type Version struct {
	ID         string    `json:"id"`
	Goal       string    `json:"goal"`
	Conditions []string  `json:"conditions,omitempty"`
	Verdict    string    `json:"verdict"`
	Reason     string    `json:"reason"`
	Lesson     string    `json:"lesson,omitempty"` // as it was banked
	Attempts   []Attempt `json:"attempts"`
}

// An Attempt is one episode of a Version.
type Attempt struct {
	Key     string `json:"key"`
	Lesson  string `json:"lesson,omitempty"` // that the agent was given
	Success bool   `json:"success"`
	Steps   int    `json:"steps"`
	// Pair numbers, from 1, the control's pair of attempts with and without the lesson that this one is in.
	Pair int `json:"control_pair,omitempty"`
}
