package daedalus

import (
	"context"

	"github.com/agentrt-go/agentrt/memory"
)

// A Counterfactual holds the outcomes of fresh attempts at one generated task.
type Counterfactual struct {
	Task string `json:"task"`
	// With and Without say whether each attempt passed, with the task's own lesson and with none.
	With    []bool `json:"with"`
	Without []bool `json:"without"`
}

// Replay measures what lessons do for the tasks that they were learnt on. It attempts each task that
// has a lesson trials times with that lesson alone, and as often without.
func Replay(ctx context.Context, lab *memory.Lab, tasks []memory.Generated, trials int) ([]Counterfactual, error) {
	if err := within("trials", trials, 1, 1000); err != nil {
		return nil, err
	}
	var taught []memory.Generated
	for _, task := range tasks {
		if !blank(task.Lesson) {
			taught = append(taught, task)
		}
	}
	l := learner{lab: lab}
	return memory.Wave(len(taught), func(i int) (Counterfactual, error) {
		task := taught[i]
		passed, err := memory.Wave(2*trials, func(n int) (bool, error) {
			side, lesson := "with", task.Lesson
			if n >= trials {
				side, lesson = "without", ""
			}
			e, err := l.attempt(ctx, attemptKey("counterfactual/"+task.ID+"/"+side, n%trials+1), task.Task, lesson)
			return e.Success, err
		})
		return Counterfactual{Task: task.ID, With: passed[:trials:trials], Without: passed[trials:]}, err
	})
}
