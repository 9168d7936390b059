// Package memory defines the folder format that every method shares, and the interfaces that a method
// implements.
//
// A [Memory] is a frozen folder of lessons, each linked to the episodes that it came from. [Open] reads one,
// and a [Draft] becomes one when it is saved. A [Method] has a [Builder], which makes a Draft in a [Lab], and
// an [Advisor], which turns a Memory into [Advice] for one task. Advice needs no harness and no sandbox, so it
// serves any agent loop.
package memory

import (
	"encoding/json"
	"io/fs"
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
)

// Format is the version of the folder format that Save writes.
const Format = 1

// A Memory is an opened and verified memory folder. It is safe for concurrent use, and callers
// must not change it.
type Memory struct {
	Dir string // empty for one that [Draft.Memory] made
	Manifest
	Lessons []Lesson
	// Episodes are the evidence, without their turns, which [Memory.Turns] reads.
	Episodes []Episode

	episodes map[string]int // index in Episodes, by id
	all      []Lesson       // in a view that Only made, the lessons that its files hold
	derived  *sync.Map
	files    fs.FS // what the folder would hold, if it has none
	// holdsTurns says that Episodes have their turns, as they do in a memory that is learning online.
	holdsTurns bool
}

// Manifest is the content of memory.json.
type Manifest struct {
	Format int `json:"format"`
	// Digest identifies the content: every file, and the Origin.
	Digest string `json:"digest"`
	Origin
	// Cost is what building it cost in US dollars, or nil if that is unknown.
	Cost *float64 `json:"build_cost_usd"`
}

// Origin says how a memory was made.
type Origin struct {
	Builder  string            `json:"builder"`
	Settings json.RawMessage   `json:"settings,omitempty"`
	Env      string            `json:"env,omitempty"`
	Models   map[string]string `json:"models,omitempty"` // by role
	// Sources are the ids of the tasks that shaped it. Testing on one of them is refused.
	Sources []string `json:"source_tasks"`
	// Parent is the digest of the memory that this one is a changed version of.
	Parent string `json:"parent,omitempty"`
	// Notes are what a user should know about the build, such as episodes that gave no lesson.
	Notes []string `json:"notes,omitempty"`
}

// A Lesson is one piece of advice.
type Lesson struct {
	ID    string `json:"id"` // insight-NNNN; Save gives one to a lesson that has none
	Title string `json:"title,omitempty"`
	Text  string `json:"text"`
	When  string `json:"applicability,omitempty"` // where it applies, and where it does not
	Topic string `json:"topic,omitempty"`         // a task type, or a heading of the method's own
	// Evidence holds the ids of the episodes that it came from.
	Evidence []string `json:"evidence,omitempty"`
	// Meta holds data that only the method itself interprets.
	Meta map[string]string `json:"meta,omitempty"`
}

// An Episode is one attempt at one task. It has only what a memory may hold: it says whether the attempt
// succeeded, and nothing else about the answer or the grader.
type Episode struct {
	ID     string            `json:"id,omitempty"` // step-NNNN, given by [Draft.Add]
	Task   string            `json:"task"`         // the task's id
	Labels map[string]string `json:"labels,omitempty"`
	Goal   string            `json:"goal"` // the task as the agent was told it; with a customer, see [GoalOf]

	Success bool `json:"success"`
	// Ungraded says that the grade is withheld, so that Success means nothing.
	Ungraded bool `json:"ungraded,omitempty"`
	// GradedBy is empty when an env's verifier decided Success, and otherwise says what did.
	GradedBy string `json:"graded_by,omitempty"`
	Steps    int    `json:"steps"`
	EndedBy  string `json:"ended_by,omitempty"`

	// Advice is the text that a builder gave the agent for this attempt.
	Advice string `json:"advice,omitempty"`
	// Analysis explains the outcome, for methods that write one.
	Analysis *Analysis `json:"analysis,omitempty"`

	// Rules are the agent's standing instructions and Tools its tools, without the env's hints or any
	// advice. Learners see them through [Episode.Briefing]. They are not saved.
	Rules string           `json:"rules,omitempty"`
	Tools []agent.ToolSpec `json:"tools,omitempty"`

	Turns []Turn `json:"turns,omitempty"`
}

// Outcome is "success" or "failure", or "unknown" if the episode is Ungraded.
func (e Episode) Outcome() string {
	if e.Ungraded {
		return "unknown"
	}
	if e.Success {
		return "success"
	}
	return "failure"
}

// An Analysis is a model's account of why an episode went as it did.
type Analysis struct {
	Title       string  `json:"title"`
	Description string  `json:"description,omitempty"`
	Points      []Point `json:"points,omitempty"` // key decisions of a success, or causes of a failure
}

// A Point is a choice that mattered, and the observation that shows it.
type Point struct {
	Decision string `json:"decision"`
	Support  string `json:"support"`
}

// Episode returns the episode with that id, without its turns.
func (m *Memory) Episode(id string) (Episode, bool) {
	i, ok := m.episodes[id]
	if !ok {
		return Episode{}, false
	}
	return m.Episodes[i], true
}

// Only returns a view of m that has just the lessons with these ids, in m's order. Its folder, and
// so whatever an agent can descend to, is still m's, until [Memory.Isolate] is called.
func (m *Memory) Only(ids []string) *Memory {
	view := *m
	view.derived, view.Lessons = &sync.Map{}, slices.Grow([]Lesson(nil), min(len(ids), len(m.Lessons)))
	if view.all == nil {
		view.all = m.Lessons
	}
	// An audit makes a view for every episode, and lists the ids in order.
	for _, l := range m.Lessons {
		if n := len(view.Lessons); n < len(ids) && ids[n] == l.ID {
			view.Lessons = append(view.Lessons, l)
		}
	}
	if len(view.Lessons) == len(ids) {
		return &view
	}
	keep := make(map[string]bool, len(ids))
	for _, id := range ids {
		keep[id] = true
	}
	view.Lessons = view.Lessons[:0]
	for _, l := range m.Lessons {
		if keep[l.ID] {
			view.Lessons = append(view.Lessons, l)
		}
	}
	return &view
}

// Draft returns a copy of m, turns included, that can be changed and saved as its child. It has no
// State, which could still hold whatever is taken out of the copy.
func (m *Memory) Draft() (*Draft, error) {
	d := &Draft{Origin: m.Origin, Cost: m.Cost, Lessons: slices.Clone(m.Lessons), Episodes: slices.Clone(m.Episodes)}
	d.Parent, d.Sources, d.Notes = m.Digest, slices.Clone(m.Sources), slices.Clone(m.Notes)
	for i, e := range d.Episodes {
		turns, err := m.Turns(e.ID)
		if err != nil {
			return nil, err
		}
		d.Episodes[i].Turns = turns
	}
	return d, nil
}

// Derived returns compute(), which runs once for each memory and key. Advisors keep their indexes
// in it, so that each episode does not build them again.
func Derived[T any](m *Memory, key string, compute func() T) T {
	once, _ := m.derived.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() T)()
}

func lessonIDs(lessons []Lesson) []string {
	ids := make([]string, len(lessons))
	for i, l := range lessons {
		ids[i] = l.ID
	}
	return ids
}

// LessonIDs returns the ids of m's lessons, in order.
func (m *Memory) LessonIDs() []string { return lessonIDs(m.Lessons) }
