package harness

import (
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/headroom"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
)

// earlyTasks is how many training tasks must have ended before a warning, unless there are fewer.
const earlyTasks = 8

// A headroomWatch warns once if an agent with no advice passes nearly all of a suite's training
// tasks, or nearly none. It is safe for concurrent use.
type headroomWatch struct {
	mu sync.Mutex
	// begun holds tasks in the order in which their first attempts began. They are counted in that
	// order, because successes tend to end first.
	begun  []string
	ended  map[string]results.Result
	warned bool
}

// watchTraining notes that an attempt begins, and returns the function to call with its result.
// Only a training task's first attempt with no advice counts.
func (j *journal) watchTraining(attempt memory.Attempt) (end func(results.Result)) {
	id, tasks := attempt.Task.ID, j.training.tasks
	plain := attempt.Advice == "" && attempt.Memory == nil && slices.ContainsFunc(tasks, func(t envs.Task) bool { return t.ID == id })
	if !plain || j.s.purpose == toStudy {
		return func(results.Result) {}
	}
	model := j.models[memory.RoleAgent].Name
	stored, _ := j.s.watches.LoadOrStore([3]string{j.comp.info.Name, j.training.suite.Name, model}, &headroomWatch{ended: map[string]results.Result{}})
	w := stored.(*headroomWatch)
	if !w.begin(id) {
		return func(results.Result) {}
	}
	return func(result results.Result) {
		switch bound, passed, graded := w.end(id, result, len(tasks), j.training.suite.Floor); bound {
		case headroom.Ceiling:
			j.s.rt.warn("with no memory, %s passed %d of its first %d training tasks on %s. If the test tasks are as easy, it is at the ceiling, "+
				"and a memory can save effort but cannot raise success: consider a harder suite or a weaker model", model, passed, graded, j.comp.info.Name)
		case headroom.Floor:
			j.s.rt.warn("with no memory, %s passed %d of its first %d training tasks on %s. It may be at the floor, with few successes "+
				"to learn from: read a transcript under %s, and consider higher limits or a stronger model", model, passed, graded, j.comp.info.Name, j.s.folder.Path(j.dir))
		}
	}
}

// begin reports whether this is the task's first attempt.
func (w *headroomWatch) begin(id string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.Contains(w.begun, id) {
		return false
	}
	w.begun = append(w.begun, id)
	return true
}

// end records a task's result. It returns the ceiling or the floor the first time that the results so far
// show one. total is the number of training tasks.
func (w *headroomWatch) end(id string, result results.Result, total int, idle float64) (bound string, passed, graded int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended[id] = results.Result{Status: result.Status, Success: result.Success}
	counted := 0
	for _, id := range w.begun {
		r, ended := w.ended[id]
		if !ended {
			break
		}
		if counted++; r.Status == results.StatusOK {
			if graded++; r.Success {
				passed++
			}
		}
	}
	if w.warned || graded < earlyTasks && counted < total {
		return "", passed, graded
	}
	bound = headroom.Bound(float64(passed)/float64(graded), graded, idle)
	w.warned = bound != ""
	return bound, passed, graded
}
