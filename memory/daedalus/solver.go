package daedalus

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/buildlog"
	"github.com/agentrt-go/agentrt/memory"
)

// A verdict is how a task ended, in the words that users and prompts see.
type verdict string

const (
	banked    verdict = buildlog.Banked
	tooEasy   verdict = "too easy"
	tooHard   verdict = "too hard"
	noGain    verdict = "no better than the control"
	faulty    verdict = "faulty"
	noTask    verdict = "not submitted"
	rejected  verdict = "rejected"
	excluded  verdict = "out of bounds"
	duplicate verdict = "too like another"
	gaveUp    verdict = "given up after a fault"
)

// A study holds all the attempts at one task, and their result.
type study struct {
	task     envs.Task
	verdict  verdict
	lesson   string           // only if banked
	attempts []memory.Episode // each with the lesson that was in force as its Advice
	keys     []string         // of the attempts, in the journal
	pairs    int              // the attempts end with this many pairs of the control
	defect   string           // why a judge found the task faulty
}

// attempt has the agent try a task with these lessons, shown as a deployed bank is.
func (l learner) attempt(ctx context.Context, key string, task envs.Task, lessons ...string) (memory.Episode, error) {
	attempt := memory.Attempt{Task: task}
	if l.Judges > 1 && len(task.Conditions) > 0 {
		attempt.Judges = l.Judges
	}
	var shown []shownLesson
	for _, text := range lessons {
		if text != "" {
			shown = append(shown, shownLesson{Text: text})
		}
	}
	if len(shown) > 0 {
		var err error
		if attempt.Advice, err = l.lab.Prompts.Render("daedalus/advice", adviceData{Lessons: shown}); err != nil {
			return memory.Episode{}, err
		}
	}
	e, err := l.lab.Solve(ctx, key, attempt)
	e.Task, e.Advice = task.ID, strings.Join(lessons, "\n")
	return e, err
}

// solve is the Solver loop. firstKey names the first attempt, which has no lesson, so that other
// builders can share it. A fault is an error, and never a failure.
func (l learner) solve(ctx context.Context, key, firstKey string, task envs.Task) (study, error) {
	s, lesson := study{task: task}, ""
	for streak, failures := 0, 0; streak < l.Successes; {
		n, name := len(s.attempts)+1, firstKey
		if n > 1 {
			name = attemptKey(key, n)
		}
		e, err := l.attempt(ctx, name, task, lesson)
		if err != nil {
			return s, err
		}
		if s.attempts, s.keys = append(s.attempts, e), append(s.keys, name); e.Success {
			streak++
			continue
		}
		if streak, failures = 0, failures+1; failures == l.Failures {
			s.verdict = tooHard
			return s, nil
		}
		if lesson, err = l.extract(ctx, key, s.attempts, failures); err != nil {
			return s, err
		}
	}
	if lesson == "" {
		s.verdict = tooEasy
		return s, nil
	}
	s.verdict, s.lesson = banked, lesson
	if !l.Control {
		return s, nil
	}
	return l.control(ctx, key, s)
}

func attemptKey(key string, n int) string { return fmt.Sprintf("%s/attempt-%02d", key, n) }

// solveOnce makes one attempt, and banks whatever the Extractor makes of it.
func (l learner) solveOnce(ctx context.Context, key string, task envs.Task) (study, error) {
	e, err := l.attempt(ctx, attemptKey(key, 1), task)
	s := study{task: task, verdict: banked, attempts: []memory.Episode{e}, keys: []string{attemptKey(key, 1)}}
	if err == nil {
		s.lesson, err = l.extract(ctx, key, s.attempts, 1)
	}
	return s, err
}

// control tests a banked lesson on fresh pairs of attempts, and stops once the result is settled. The Solver
// loop's own attempts would bias the test, because that loop ended when they succeeded.
func (l learner) control(ctx context.Context, key string, s study) (study, error) {
	for pair, lead := 1, 0; lead < l.ControlMargin; pair++ {
		if left := l.ControlPairs - pair + 1; lead+left < l.ControlMargin {
			s.verdict, s.lesson = noGain, ""
			break
		}
		name := fmt.Sprintf("%s/control-%02d", key, pair)
		keys, lessons := []string{name + "-without", name + "-with"}, []string{"", s.lesson}
		both, err := memory.Wave(2, func(i int) (memory.Episode, error) {
			return l.attempt(ctx, keys[i], s.task, lessons[i])
		})
		if err != nil {
			return s, err
		}
		s.attempts, s.keys, s.pairs = append(s.attempts, both...), append(s.keys, keys...), pair
		lead += count(both[1].Success) - count(both[0].Success)
	}
	return s, nil
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// extract has the lesson rewritten from the latest attempt. It is given no Task, so that neither the
// conditions nor the env's hidden data can reach a lesson.
func (l learner) extract(ctx context.Context, key string, attempts []memory.Episode, failures int) (string, error) {
	e := attempts[len(attempts)-1]
	model := l.lab.Model(fmt.Sprintf("%s/lesson-%02d", key, len(attempts)), "extractor")
	items, err := ask.Fit(func(limit int) ([]string, int, error) {
		trace := memory.Render(e.Turns, min(limit, l.TraceBytes))
		briefing, errBriefing := e.Briefing(l.lab.Prompts, limit)
		req, err := l.request("extractor", "extract", map[string]any{
			"Episode": e, "Trace": trace, "Briefing": briefing,
			"Attempt": len(attempts), "Failure": failures, "Failures": l.Failures, "CutOff": strings.HasSuffix(e.EndedBy, "_limit"),
			"Standing": agent.Clip(e.Rules, min(limit, l.TraceBytes)/3), // for users' own prompts
		})
		if err := errors.Join(errBriefing, err); err != nil {
			return nil, 0, err
		}
		items, err := askList(ctx, model, req)
		return items, max(len(trace), len(briefing)), err
	})
	if errors.Is(err, ask.ErrUnusable) {
		err = fmt.Errorf("extractor: %w", err)
	}
	return bulleted(items), err
}

// supports reports whether an attempt is evidence for the banked lesson: it failed without it, or
// passed with it. A lesson that was never tried has only the attempt that it came from.
func (s study) supports(e memory.Episode) bool {
	return len(s.attempts) == 1 || e.Success == (e.Advice == s.lesson)
}
