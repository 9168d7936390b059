package daedalus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/buildlog"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
)

// A curriculum is a series of tasks, generated or given, with the results of those that are finished.
type curriculum struct {
	learner
	kind        string // "practice" or "training"
	done, total int
	verdicts    map[verdict]int
	accepted    []study
	sources     []string
	notes       []string
	log         []buildlog.Task
}

func newCourse(l Learning, lab *memory.Lab, kind string, tasks int) *curriculum {
	return &curriculum{learner: learner{l, lab}, kind: kind, total: l.taken(tasks), verdicts: map[verdict]int{}}
}

// shape returns l without the settings that take effect only after the last task.
func (l Learning) shape() Learning {
	l.Consolidation, l.Pools, l.ConsolidateFirst, l.Holdout, l.HoldoutAttempts = "", 0, 0, false, 0
	return l
}

// wave works on the next tasks concurrently, and merges their results in order, up to the first that could not
// be finished. Tasks are numbered from 1.
//
// A task with a permanent fault is given up, unless every task of the wave has one, which suggests that the
// settings are wrong. Giving up is journaled under the task's key and shape, because later tasks depend on it,
// and a second try after resuming might not meet the fault.
func wave[T finishedTask](ctx context.Context, c *curriculum, key func(int) string, shape any, work func(context.Context, int) (T, error), merge func(T) verdict) error {
	first, size := c.done+1, min(c.Wave, c.total-c.done)
	input := c.ofTask([]any{shape, c.lab.Prompts.Digest("daedalus"), c.lab.Prompts.Digest("judge")})
	mark := func(i int) giveup.Mark { return giveup.Mark{Journal: c.lab, Key: key(first + i), Input: input} }
	errs, givenUp := make([]error, size), make([]bool, size)
	results, _ := memory.Wave(size, func(i int) (result T, _ error) {
		if givenUp[i] = mark(i).GivenUp(ctx) != nil; !givenUp[i] {
			result, errs[i] = work(ctx, first+i)
		}
		return result, nil
	})
	hopeless := (size > 1 || c.done == 0) && !slices.ContainsFunc(errs, func(err error) bool { return !giveup.Permanent(err) })
	for i, err := range errs {
		name := fmt.Sprintf("%s task %d", c.kind, first+i)
		if giveup.Permanent(err) && !hopeless {
			err, givenUp[i] = mark(i).GiveUp(ctx, err), true
		}
		v, noted := gaveUp, len(c.notes)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		case givenUp[i]:
			// The fault's message is kept only in the journal, because it may quote a judge.
			c.notes = append(c.notes, fmt.Sprintf("A model refused a request or gave no usable reply in %s, which was given up.", name))
		default:
			v = merge(results[i])
		}
		c.record(name, v, results[i].studies(), c.notes[noted:])
		c.verdicts[v]++
		c.done++
	}
	return nil
}

func (c *curriculum) status() string {
	var counts []string
	for i, v := range []verdict{banked, tooEasy, tooHard, noGain, faulty, duplicate, excluded, rejected, noTask, gaveUp} {
		if i < 3 || c.verdicts[v] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", c.verdicts[v], v))
		}
	}
	return fmt.Sprintf("%d of %d %s tasks: %s", c.done, c.total, c.kind, strings.Join(counts, ", "))
}

// explain adds to a budget error how many lessons have been banked, and how to use them.
func (c *curriculum) explain(err error) error {
	if !errors.Is(err, memory.ErrBudget) {
		return err
	}
	next := ""
	if c.verdicts[banked] > 0 && c.done < c.total {
		next = fmt.Sprintf(" To use what is banked and practise no more, repeat the command with --build consolidate_first=%d "+
			"and a --budget that leaves room for consolidation and the test.", c.done)
	}
	return fmt.Errorf("%w\nFinished %s.%s", err, c.status(), next)
}

// finish consolidates what was banked. The Draft's notes start with summary.
func (c *curriculum) finish(ctx context.Context, summary string) (*memory.Draft, error) {
	buildlog.Record(ctx, c.log...)
	draft := &memory.Draft{}
	var raw []item
	evidence := make([][]string, len(c.accepted))
	for i, s := range c.accepted {
		if s.lesson == "" {
			continue
		}
		raw = append(raw, item{Text: s.lesson, Sources: []int{i}})
		for _, e := range s.attempts {
			if id := draft.Add(e); s.supports(e) {
				evidence[i] = append(evidence[i], id)
			}
		}
	}
	bank, err := c.bank(ctx, raw)
	if err != nil {
		return nil, err
	}
	for _, it := range bank {
		lesson := memory.Lesson{Text: it.Text, Topic: it.Topic}
		for _, i := range it.Sources {
			lesson.Evidence = append(lesson.Evidence, evidence[i]...)
		}
		draft.Lessons = append(draft.Lessons, lesson)
	}
	draft.Sources, draft.Notes = c.sources, slices.Insert(c.notes, 0, summary+".")
	c.report("%s; %d lessons", c.status(), len(bank))
	return draft, nil
}

func (c *curriculum) bank(ctx context.Context, raw []item) ([]item, error) {
	if len(raw) == 0 {
		c.notes = slices.Insert(c.notes, 0, "Nothing was banked. "+c.advice())
		return nil, nil
	}
	c.report("%s; consolidating", c.status())
	bank, err := c.consolidate(ctx, raw)
	switch {
	case giveup.Permanent(err):
		return nil, fmt.Errorf("consolidating: %w; the practice is kept, so repeat the command with --build consolidation=FORM, for another of %s, %s, %s and %s",
			err, mergeAll, mergeByPools, mergeDedup, mergeNone)
	case err != nil:
		return nil, fmt.Errorf("consolidating: %w", err)
	}
	if c.Holdout {
		c.report("%s; replaying the accepted tasks", c.status())
		if bank, err = c.holdout(ctx, raw, bank); err != nil {
			return nil, fmt.Errorf("holdout: %w", err)
		}
	}
	for _, source := range raw {
		if i := source.Sources[0]; !slices.ContainsFunc(bank, func(it item) bool { return it.cites(i) }) {
			c.notes = append(c.notes, fmt.Sprintf("No consolidated lesson cites %s, whose lesson was: %s", c.name(i), agent.Clip(oneLine(source.Text), 500)))
		}
	}
	return bank, nil
}

// name names the accepted task at position i.
func (c *curriculum) name(i int) string {
	if id := c.accepted[i].task.ID; id != "" {
		return id
	}
	return fmt.Sprintf("exploration %d", i+1)
}

// advice explains the most common verdict of a build that banked nothing.
func (c *curriculum) advice() string {
	most, text := 0, "Every lesson named an excluded part of the env."
	for _, cause := range []struct {
		verdicts []verdict
		text     string
	}{
		{[]verdict{tooEasy}, "The agent passed most tasks with no lesson: it may need none here, or harder tasks."},
		{[]verdict{tooHard, faulty}, "The agent kept failing most tasks, even with lessons: read some attempts, then try a stronger model or more turns."},
		{[]verdict{noGain}, "Most lessons did no better than attempts without them: try more tasks, or a stronger model for the extractor."},
		{[]verdict{noTask, rejected, excluded}, "The Explorer seldom submitted a task that could be used: give it a stronger model, or raise explorer_turns."},
		{[]verdict{gaveUp}, "Most tasks were given up after a model's fault: try another auxiliary model."},
	} {
		n := 0
		for _, v := range cause.verdicts {
			n += c.verdicts[v]
		}
		if n > most {
			most, text = n, cause.text
		}
	}
	return text
}
