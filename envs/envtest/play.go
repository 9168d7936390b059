package envtest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
)

func (c *checker) playAll(ctx context.Context, tasks []envs.Task) []Task {
	results := make([]Task, len(tasks))
	var group errgroup.Group
	group.SetLimit(max(c.cfg.Concurrency, 1))
	for i, task := range tasks {
		results[i].ID = task.ID
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil // Check reports the cause.
			}
			results[i] = c.play(ctx, task, i < probes)
			if c.cfg.OnTask != nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.cfg.OnTask(results[i])
			}
			return nil
		})
	}
	_ = group.Wait() // problems are recorded, not returned
	return results
}

// An idle records everything that can be observed of a world in which nothing was done.
type idle struct {
	opening, state string
	outcome        envs.Outcome
}

func (c *checker) play(ctx context.Context, task envs.Task, probe bool) Task {
	result, judged := Task{ID: task.ID}, len(task.Conditions) > 0
	var hasOracle bool
	first, err := c.watch(ctx, task, func(session *envs.Session) {
		_, hasOracle = session.World.(envs.Oracle)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.instructions[task.ID] = session.Brief.Instructions
	})
	opened := c.verify(ruleWorlds, err == nil, "%s, with nothing done: %v", task.ID, err)
	if opened && !judged {
		result.Nop = &first.outcome
	}
	solve := func() {
		if hasOracle && !judged {
			result.Oracle, result.Unscorable = c.solve(ctx, task)
			c.verify(ruleOracle, result.Unscorable == "", "%s is unscorable: %s", task.ID, result.Unscorable)
			hasOracle = false
		}
	}
	if opened && probe {
		beside, err := c.watch(ctx, task, func(*envs.Session) { solve() })
		c.compare(task, "while another was played", first, beside, err)
		c.checkArguments(ctx, task)
		after, err := c.watch(ctx, task, func(*envs.Session) {})
		c.compare(task, "after others were played", first, after, err)
	}
	solve()
	return result
}

// watch opens a world, calls meanwhile, and grades the world without having touched it.
func (c *checker) watch(ctx context.Context, task envs.Task, meanwhile func(*envs.Session)) (seen idle, err error) {
	err = c.withSession(ctx, task, func(session *envs.Session) error {
		meanwhile(session)
		seen.opening = session.Brief.Opening
		if inspector, ok := session.World.(envs.Inspector); ok {
			state, err := json.Marshal(inspector.Inspect())
			if err != nil {
				return fmt.Errorf("what Inspect returns is not JSON: %w", err)
			}
			seen.state = string(state)
		}
		seen.outcome, err = grade(ctx, &envs.Driver{Seat: session})
		return err
	})
	return seen, err
}

func (c *checker) compare(task envs.Task, when string, want, got idle, err error) {
	if !c.verify(ruleFresh, err == nil, "%s, opened %s: %v", task.ID, when, err) {
		return
	}
	c.verify(ruleFresh, got.opening == want.opening, "%s has another opening %s", task.ID, when)
	c.verify(ruleFresh, got.state == want.state, "an untouched world of %s has another state %s", task.ID, when)
	a, b := want.outcome, got.outcome
	c.verify(ruleFresh, a.Success == b.Success && a.Score == b.Score && a.Steps == b.Steps,
		"an untouched world of %s scores %v in %d steps at first, but %v in %d %s", task.ID, a.Score, a.Steps, b.Score, b.Steps, when)
}

func (c *checker) solve(ctx context.Context, task envs.Task) (outcome *envs.Outcome, unscorable string) {
	err := c.withSession(ctx, task, func(session *envs.Session) error {
		driver := &envs.Driver{Seat: session}
		if err := driver.PlayOracle(ctx); err != nil {
			return fmt.Errorf("the reference solution failed: %w", err)
		}
		graded, err := grade(ctx, driver)
		if err == nil {
			outcome = &graded
		}
		return err
	})
	switch {
	case err != nil:
		return outcome, err.Error()
	case !outcome.Success:
		detail, _ := json.Marshal(outcome.Info) // grade has marshalled it
		return outcome, fmt.Sprintf("the reference solution scores %v; the grader says %.4000s", outcome.Score, detail)
	}
	return outcome, ""
}

func grade(ctx context.Context, driver *envs.Driver) (envs.Outcome, error) {
	driver.Run.EndedBy = cmp.Or(driver.Run.EndedBy, agent.EndedByAgent)
	outcome, err := driver.Seat.World.Grade(ctx, driver.Run)
	if err != nil {
		return outcome, fmt.Errorf("grading: %w", err)
	}
	if !(outcome.Score >= 0 && outcome.Score <= 1) {
		return outcome, fmt.Errorf("the score %v is not between 0 and 1", outcome.Score)
	}
	if _, err := json.Marshal(outcome); err != nil {
		return outcome, fmt.Errorf("the outcome cannot be stored: %w", err)
	}
	return outcome, nil
}

// withSession opens a world, checks its brief, calls use with it and closes it. A panic is returned as an
// error.
func (c *checker) withSession(ctx context.Context, task envs.Task, use func(*envs.Session) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	session, err := c.cfg.Stage.Open(ctx, c.env, task)
	if err != nil {
		return err
	}
	defer func() {
		if closing := session.Close(); closing != nil {
			err = errors.Join(err, fmt.Errorf("closing: %w", closing))
		}
	}()
	c.verify(ruleWorlds, session.Brief.Opening != "" || task.Exploring(), "%s has no opening message", task.ID)
	c.checkTools(session.Brief.Tools)
	return use(session)
}

// checkNop checks that doing nothing wins no more tasks than the suites' Floor values allow.
func (c *checker) checkNop(results []Task) {
	allowed := map[string]int{}
	members := map[string]map[string]envs.Task{}
	for _, s := range c.info.Suites {
		allowed[s.Name] = int(math.Ceil(s.Floor*float64(len(c.suites[s.Name])) - 1e-9))
		members[s.Name] = index(c.suites[s.Name])
	}
	for _, result := range results {
		if result.Nop == nil {
			continue
		}
		excused := !result.Nop.Success
		for _, s := range c.info.Suites {
			_, member := members[s.Name][result.ID]
			played := len(c.cfg.Tasks) > 0 || s.Name == cmp.Or(c.cfg.Suite, c.info.Test)
			if !excused && member && played && allowed[s.Name] > 0 {
				allowed[s.Name]--
				excused = true
			}
		}
		c.verify(ruleNop, excused, "%s is won by doing nothing, beyond what its suite's floor declares", result.ID)
	}
}

func (c *checker) checkInstructions(tasks []envs.Task) {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t envs.Task) bool { _, opened := c.instructions[t.ID]; return !opened })
	for _, task := range tasks {
		want, got := c.instructions[tasks[0].ID], c.instructions[task.ID]
		if !c.verify(ruleInstructions, got == want, "%s differs from %s, so providers cannot cache them: %.200q", task.ID, tasks[0].ID, firstNewLine(want, got)) {
			return
		}
	}
}

func firstNewLine(old, text string) string {
	lines := strings.Split(old, "\n")
	for i, line := range strings.Split(text, "\n") {
		if i >= len(lines) || line != lines[i] {
			return line
		}
	}
	return ""
}
