package viewer

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/buildlog"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// A practice is what is known of the tasks that a memory was built on.
type practice struct {
	buildlog.Log
	Caveat string // says what is missing, if the build's own log is

	book openedMemory
	run  string // the folder that holds the log's transcripts
}

// practice returns the build's log or, without one, what the memory itself shows. It has no tasks for a
// builder that only reads one attempt at each.
func (b openedMemory) practice() practice {
	p := practice{book: b, run: filepath.Join(b.Dir, "..", "..", "..")}
	err := fs.ErrNotExist
	if filepath.Base(filepath.Join(b.Dir, "..", "..")) == "memories" {
		err = p.readLog()
	}
	if err == nil {
		return p
	}
	p.Log = buildlog.Log{Tasks: memory.Derived(b.Memory, "viewer tasks", b.tasksOfEpisodes)}
	if !errors.Is(err, fs.ErrNotExist) {
		p.Caveat = "The build's log cannot be read, so only the attempts in the memory are shown: " + err.Error()
	} else if b.isDaedalus() {
		p.Caveat = "This memory has no build log with it, so tasks and versions that banked nothing are not shown."
	}
	return p
}

func (p *practice) readLog() error {
	path, err := inside(p.run, buildlog.Path(p.book.Digest))
	if err != nil {
		return err
	}
	text, err := input.ReadText(path, 256<<20)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), &p.Log)
}

func (b openedMemory) isDaedalus() bool { return strings.HasPrefix(b.Builder, "daedalus") }

// attemptsAt returns the memory's episodes of one task, in order.
func (b openedMemory) attemptsAt(task string) []memory.Episode {
	return memory.Derived(b.Memory, "viewer attempts", func() map[string][]memory.Episode {
		byTask := map[string][]memory.Episode{}
		for _, e := range b.Episodes {
			byTask[e.Task] = append(byTask[e.Task], e)
		}
		return byTask
	})[task]
}

func (b openedMemory) tasksOfEpisodes() (tasks []buildlog.Task) {
	generated := map[string]memory.Generated{}
	file, _ := harness.ReadTaskFile(b.Dir + ".tasks.json") // without it, a task is shown with no conditions
	for _, g := range file.Tasks {
		generated[g.ID] = g
	}
	for _, first := range b.Episodes {
		group := b.attemptsAt(first.Task)
		if group[0].ID != first.ID || first.Task == "" || len(group) == 1 && !b.isDaedalus() {
			continue
		}
		v, pair := buildlog.Version{ID: first.Task, Goal: first.Goal, Conditions: generated[first.Task].Conditions}, 0
		for i, e := range group {
			// Once DAEDALUS has a lesson, only its control leaves it out, in the first attempt of each pair.
			if b.isDaedalus() && i > 0 && e.Advice == "" && group[i-1].Advice != "" {
				pair++
			}
			v.Attempts = append(v.Attempts, buildlog.Attempt{Lesson: e.Advice, Success: e.Success, Steps: e.Steps, Pair: pair})
		}
		if b.isDaedalus() {
			v.Verdict, v.Reason = buildlog.Banked, "The memory keeps a task's attempts only if its lesson was banked."
			v.Lesson = cmp.Or(generated[first.Task].Lesson, group[len(group)-1].Advice)
		}
		tasks = append(tasks, buildlog.Task{Name: first.Task, Verdict: v.Verdict, Reason: v.Reason, Versions: []buildlog.Version{v}})
	}
	return tasks
}

// find returns the position of the task with that name or with a version of that id, or -1.
func (p practice) find(name string) int {
	return slices.IndexFunc(p.Tasks, func(t buildlog.Task) bool {
		return t.Name == name || slices.ContainsFunc(t.Versions, func(v buildlog.Version) bool { return v.ID == name })
	})
}

func (p practice) url(task string) string { return address(p.book.URL+"/attempts", "task", task) }

// kept returns the memory's episodes of a task's version, or nil if the memory does not hold them.
func (p practice) kept(t buildlog.Task, version int) []memory.Episode {
	v := t.Versions[version]
	if episodes := p.book.attemptsAt(v.ID); version == len(t.Versions)-1 && len(episodes) == len(v.Attempts) {
		return episodes
	}
	return nil
}
