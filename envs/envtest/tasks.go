package envtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
)

// list returns a suite's tasks, and checks the listing the first time that it is asked for.
func (c *checker) list(ctx context.Context, suite string) ([]envs.Task, error) {
	if tasks, ok := c.suites[suite]; ok {
		return tasks, nil
	}
	tasks, err := c.stable(ruleTasks, "suite "+suite, func() ([]envs.Task, error) { return c.env.Tasks(ctx, suite) })
	if err != nil {
		return nil, err
	}
	for other, known := range c.suites {
		byID := index(known)
		for _, task := range tasks {
			if twin, ok := byID[task.ID]; ok {
				c.verify(ruleTasks, sameTask(task, twin), "%s names different tasks in suites %s and %s", task.ID, other, suite)
			}
		}
	}
	c.suites[suite] = tasks
	return tasks, nil
}

// stable returns a listing as a worker would receive it: through JSON.
func (c *checker) stable(rule, what string, list func() ([]envs.Task, error)) ([]envs.Task, error) {
	first, err := list()
	if err != nil {
		return nil, err
	}
	c.verify(rule, len(first) > 0, "%s is empty", what)
	var sent []envs.Task
	seen := map[string]bool{}
	for _, task := range first {
		c.verify(rule, task.ID != "", "%s has a task with no id", what)
		c.verify(rule, !seen[task.ID], "%s lists %s twice", what, task.ID)
		seen[task.ID] = true
		var back envs.Task
		data, err := json.Marshal(task)
		if err == nil {
			err = json.Unmarshal(data, &back)
		}
		if !c.verify(rule, err == nil && sameTask(task, back), "%s does not survive being stored as JSON (%v)", task.ID, cmp.Or[any](err, "its text is not UTF-8")) {
			back = task
		}
		sent = append(sent, back)
	}
	second, err := list()
	c.verify(rule, err == nil && slices.EqualFunc(sent, second, sameTask), "%s differs when it is listed again", what)
	return sent, nil
}

func sameTask(a, b envs.Task) bool {
	return a.ID == b.ID && a.Context == b.Context && a.Instruction == b.Instruction &&
		maps.Equal(a.Labels, b.Labels) && slices.Equal(a.Conditions, b.Conditions) && bytes.Equal(canonical(a.Data), canonical(b.Data))
}

// canonical removes the differences in spacing and escaping that storing JSON may make.
func canonical(data json.RawMessage) []byte {
	if stored, err := json.Marshal(data); err == nil {
		return stored
	}
	return data
}

func index(tasks []envs.Task) map[string]envs.Task {
	byID := make(map[string]envs.Task, len(tasks))
	for _, task := range tasks {
		byID[task.ID] = task
	}
	return byID
}

func (c *checker) checkSuites(ctx context.Context) {
	c.verify(ruleSuites, c.info.Name != "", "the env has no name")
	named := []string{c.info.Test, c.info.Train}
	for _, s := range c.info.Suites {
		named = append(named, s.Train)
		c.verify(ruleSuites, s.Floor >= 0 && s.Floor < 1, "suite %s has a floor of %v, which is not a share below 1", s.Name, s.Floor)
	}
	for _, name := range named {
		_, err := c.info.Suite(name)
		c.verify(ruleSuites, name == "" || err == nil, "Info refers to the suite %q but does not list it", name)
	}
	const unknown = "no-such-suite"
	_, err := c.env.Tasks(ctx, unknown)
	if c.verify(ruleSuites, err != nil, "the suite %q was accepted", unknown) && len(c.info.Suites) > 0 {
		names := slices.ContainsFunc(c.info.Suites, func(s envs.Suite) bool { return strings.Contains(err.Error(), s.Name) })
		c.verify(ruleSuites, names, "the error for an unknown suite lists no known one: %v", err)
	}
}

// checkSplit compares the default suites, and the played suite with its own training suite.
func (c *checker) checkSplit(ctx context.Context, played string) {
	for _, name := range slices.Compact([]string{c.info.Test, played}) {
		suite, err := c.info.Suite(name)
		if name == c.info.Test {
			suite.Train = cmp.Or(suite.Train, c.info.Train)
		}
		if err != nil || suite.Train == "" {
			continue
		}
		train, err := c.list(ctx, suite.Train)
		if c.verify(ruleSplit, err == nil, "listing suite %s: %v", suite.Train, err) {
			c.apart(ctx, ruleSplit, train, name)
		}
	}
}

// apart checks that none of the tasks is in a test suite, under its own id or another.
func (c *checker) apart(ctx context.Context, rule string, tasks []envs.Task, suite string) {
	test, err := c.list(ctx, suite)
	if !c.verify(rule, err == nil, "listing suite %s: %v", suite, err) {
		return
	}
	byID, byData := index(test), map[string]string{}
	for _, task := range test {
		byData[string(canonical(task.Data))] = task.ID
	}
	// Data tells instances apart only in an env that gives each task its own.
	dataIdentifies := len(byData) == len(test) && len(test) > 1
	for _, task := range tasks {
		_, shared := byID[task.ID]
		if c.verify(rule, !shared, "%s is also in the test suite %s", task.ID, suite) && dataIdentifies && len(task.Data) > 0 {
			twin, copied := byData[string(canonical(task.Data))]
			c.verify(rule, !copied, "%s has the same data as the test task %s", task.ID, twin)
		}
	}
}

// checkPractice also tries bad arguments if no task has had them tried.
func (c *checker) checkPractice(ctx context.Context, probeTools bool) {
	practicer, ok := c.env.(envs.Practicer)
	if !ok {
		return
	}
	worlds, err := c.stable(rulePractice, "the list of practice worlds", func() ([]envs.Task, error) { return practicer.Practice(ctx) })
	if !c.verify(rulePractice, err == nil, "listing practice worlds: %v", err) {
		return
	}
	for _, world := range worlds {
		c.verify(rulePractice, world.Exploring(), "%s needs a Context and no Instruction", world.ID)
	}
	if _, err := c.info.Suite(c.info.Test); err == nil {
		c.apart(ctx, rulePractice, worlds, c.info.Test)
	}
	_, drafts := c.env.(envs.Drafter)
	for _, world := range envs.Sample(worlds, probes, c.cfg.Seed) {
		err := c.withSession(ctx, world, func(*envs.Session) error { return nil })
		if !c.verify(rulePractice, err == nil, "%s: %v", world.ID, err) {
			continue
		}
		if probeTools {
			c.checkArguments(ctx, world)
		}
		if !drafts {
			c.checkGenerated(ctx, world)
		}
	}
}

func (c *checker) checkGenerated(ctx context.Context, world envs.Task) {
	task := world
	task.ID, task.Instruction, task.Conditions = "generated-1", "Look around, and change nothing.", []string{"Nothing has changed."}
	err := c.withSession(ctx, task, func(session *envs.Session) error {
		c.verify(rulePractice, strings.Contains(session.Brief.Opening, task.Instruction), "%s does not show a generated task's instruction", world.ID)
		_, err := grade(ctx, &envs.Driver{Seat: session})
		return err
	})
	c.verify(rulePractice, err == nil, "a generated task in %s: %v", world.ID, err)
}
