package daedalus

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agentrt-go/agentrt/internal/buildlog"
	"github.com/agentrt-go/agentrt/internal/display"
)

// A finishedTask is the result of the work on one task of a curriculum.
type finishedTask interface {
	// studies returns each version of the task that was attempted.
	studies() []study
}

func (s study) studies() []study { return []study{s} }

func (p practice) studies() (all []study) {
	for _, v := range p.variants {
		all = append(all, v.study)
	}
	return all
}

// record adds a finished task to the build's log. notes are the build's notes on it.
func (c *curriculum) record(name string, v verdict, studies []study, notes []string) {
	task := buildlog.Task{Name: name, Verdict: string(v), Reason: map[verdict]string{
		banked:    "The Scout wrote lessons while it explored, and no attempt tested them.",
		noTask:    "The Explorer submitted nothing.",
		excluded:  "The task or its solution names an excluded part of the env.",
		duplicate: "Its solution is too like that of a task that was already accepted.",
	}[v]}
	for _, s := range studies {
		if len(s.attempts) == 0 {
			continue
		}
		version := buildlog.Version{
			ID: s.task.ID, Goal: cmp.Or(s.task.Instruction, s.attempts[0].Goal), Conditions: s.task.Conditions,
			Verdict: string(s.verdict), Reason: c.reason(s), Lesson: s.lesson,
		}
		firstControl := len(s.attempts) - 2*s.pairs
		for i, e := range s.attempts {
			a := buildlog.Attempt{Key: s.keys[i], Lesson: e.Advice, Success: e.Success, Steps: e.Steps}
			if i >= firstControl {
				a.Pair = 1 + (i-firstControl)/2
			}
			version.Attempts = append(version.Attempts, a)
		}
		if task.Versions = append(task.Versions, version); s.verdict == v {
			task.Reason = version.Reason
		}
	}
	task.Reason = strings.TrimSpace(task.Reason + " " + strings.Join(notes, " "))
	c.log = append(c.log, task)
}

// reason says which rule gave a study its verdict.
func (l learner) reason(s study) string {
	firstControl, failures, with, without := len(s.attempts)-2*s.pairs, 0, 0, 0
	for i, e := range s.attempts {
		switch {
		case i < firstControl:
			failures += count(!e.Success)
		case e.Advice == "":
			without += count(e.Success)
		default:
			with += count(e.Success)
		}
	}
	switch {
	case s.verdict == tooEasy:
		return fmt.Sprintf("The agent passed %s in a row with no lesson, so there was nothing to learn.", display.Count(l.Successes, "attempt"))
	case s.verdict == tooHard:
		return fmt.Sprintf("The agent failed %s, which is the limit, before any lesson made it pass %d in a row.", display.Count(failures, "attempt"), l.Successes)
	case s.verdict == faulty:
		return fmt.Sprintf("The agent failed %s, and a judge blamed the task itself: %s", display.Count(failures, "attempt"), s.defect)
	case len(s.attempts) == 1:
		return "This build draws a lesson from one attempt, and does not test it."
	}
	reason := fmt.Sprintf("After %s, the agent passed %s in a row with the lesson.", display.Count(failures, "failure"), display.Count(l.Successes, "attempt"))
	if s.pairs > 0 {
		reason += fmt.Sprintf(" In %s it passed %d with the lesson and %d without, and the lesson needs a lead of %d within %d pairs.",
			display.Count(s.pairs, "control pair"), with, without, l.ControlMargin, l.ControlPairs)
	}
	return reason
}
