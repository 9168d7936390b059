package envtest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/input"
)

// lamps is an env whose task is to switch a lamp on. Its flaw names the one way in which it is broken.
type lamps struct {
	flaw     string
	floor    float64
	listings atomic.Int64
	open     atomic.Int64
	shared   atomic.Bool
}

func (e *lamps) Info() envs.Info {
	info := envs.Info{Name: "lamps", Test: "test", Train: "train", Suites: []envs.Suite{{Name: "test", Floor: e.floor}, {Name: "train"}}}
	if e.flaw == "undeclared suite" {
		info.Suites[1].Train = "dev"
	}
	return info
}

func (e *lamps) Tasks(_ context.Context, suite string) ([]envs.Task, error) {
	if _, err := e.Info().Suite(suite); err != nil && e.flaw == "unhelpful error" {
		return nil, errors.New("no")
	} else if err != nil && e.flaw != "any suite" {
		return nil, err
	}
	var tasks []envs.Task
	for i := range 4 {
		tasks = append(tasks, envs.Task{ID: fmt.Sprint(suite, i), Data: fmt.Appendf(nil, `{ "room": "<%s%d>" }`, suite, i)})
	}
	switch {
	case e.flaw == "unstable" && e.listings.Add(1)%2 == 0:
		slices.Reverse(tasks)
	case e.flaw == "same id":
		tasks[3] = tasks[2]
	case e.flaw == "data not JSON":
		tasks[3].Data = json.RawMessage("{")
	case e.flaw == "label not UTF-8":
		tasks[3].Labels = map[string]string{"type": "\xff"}
	case e.flaw == "test task in train" && suite == "train":
		tasks[0] = envs.Task{ID: "test0", Data: json.RawMessage(`{"room":"<test0>"}`)}
	case e.flaw == "test data in train" && suite == "train":
		tasks[0].Data = json.RawMessage(`{"room":"<test0>"}`)
	}
	return tasks, nil
}

func (e *lamps) Practice(context.Context) ([]envs.Task, error) {
	world := envs.Task{ID: "hall", Context: "hall"}
	switch e.flaw {
	case "practice is a test task":
		world.ID = "test1"
	case "practice has a goal":
		world.Instruction = "Switch it on."
	}
	return []envs.Task{world}, nil
}

func (e *lamps) Open(_ context.Context, task envs.Task, _ envs.Host) (envs.World, error) {
	if e.flaw == "practice does not open" && task.Exploring() || e.flaw == "task does not open" && task.ID == "test3" {
		return nil, errors.New("locked")
	}
	w := &lamp{env: e, task: task, on: new(atomic.Bool)}
	switch e.flaw {
	case "shared state":
		w.on = &e.shared
		w.on.Store(false)
	case "no reset":
		w.on.Store(e.shared.Load() && task.ID == "test0")
	case "already won":
		w.on.Store(task.ID == "test3")
	}
	e.open.Add(1)
	return w, nil
}

type lamp struct {
	env  *lamps
	task envs.Task
	on   *atomic.Bool
}

func (w *lamp) Brief() envs.Brief {
	type args struct {
		On bool `json:"on"`
	}
	tool := agent.NewTool("switch", "Switch the lamp.", func(_ context.Context, a args) (agent.Result, error) {
		w.on.Store(a.On)
		w.env.shared.Store(a.On)
		return agent.Result{Text: "click", Stop: envs.EndedByDone}, nil
	})
	brief := envs.Brief{Instructions: "You tend lamps.", Opening: "Switch it on. " + w.task.Instruction}
	run := tool.Run
	switch w.env.flaw {
	case "task in instructions":
		brief.Instructions += "\nThis is " + w.task.ID
	case "instruction not shown":
		brief.Opening = "Switch it on."
	case "invalid schema":
		tool.Parameters = json.RawMessage(`{"type":"object","properties":{"on":{"type":"bool"}}}`)
	case "schema not an object":
		tool.Parameters = json.RawMessage(`{"type":"string"}`)
	case "bad name":
		brief.Tools = append(brief.Tools, tool)
		brief.Tools[0].Name = "lamp.switch"
	case "same name":
		brief.Tools = append(brief.Tools, tool)
	case "bad arguments fail", "bad arguments panic":
		tool.Run = func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
			err := json.Unmarshal(arguments, new(args))
			if err != nil && w.env.flaw == "bad arguments panic" {
				panic(err)
			}
			result, _ := run(ctx, arguments)
			result.Stop = envs.EndedByDone // so that later bad calls need a new world
			return result, err
		}
	}
	brief.Tools = append(brief.Tools, tool)
	return brief
}

func (w *lamp) Solve(_ context.Context, act func(string, any) (agent.Result, error)) error {
	_, err := act("switch", map[string]bool{"on": true})
	return err
}

func (w *lamp) Grade(context.Context, agent.Run) (envs.Outcome, error) {
	if w.task.ID == "test3" {
		switch w.env.flaw {
		case "verifier needs the network":
			return envs.Outcome{Info: map[string]any{"output": "curl: could not resolve host\x1b[2J"}}, nil
		case "score not a number":
			return envs.Outcome{Success: w.on.Load(), Score: math.NaN()}, nil
		case "no grade":
			return envs.Outcome{}, errors.New("no reward \x1b[2Jfile")
		}
	}
	if w.on.Load() {
		return envs.Outcome{Success: true, Score: 1}, nil
	}
	return envs.Outcome{}, nil
}

func (w *lamp) Close() error {
	w.env.open.Add(-1)
	if w.env.flaw == "close fails" {
		return errors.New("stuck")
	}
	return nil
}

func TestSoundEnvPassesEveryRule(t *testing.T) {
	var seen int
	report, err := envtest.Check(t.Context(), &lamps{}, envtest.Config{Concurrency: 3, OnTask: func(envtest.Task) { seen++ }})
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range report.Rules {
		if rule.Checks == 0 {
			t.Errorf("%q was not checked", rule.Name)
		}
	}
	if seen != 4 || !strings.HasSuffix(report.String(), "oracle won 4 of 4\nnop won 0 of 4\n") {
		t.Errorf("saw %d tasks, and the report is\n%s", seen, report)
	}
}

func TestBrokenEnvsAreCaught(t *testing.T) {
	for flaw, want := range map[string]string{
		"undeclared suite":           `refers to the suite "dev"`,
		"any suite":                  `"no-such-suite" was accepted`,
		"unhelpful error":            "lists no known one",
		"unstable":                   "differs when it is listed again",
		"same id":                    "lists test2 twice",
		"data not JSON":              "test3 does not survive",
		"label not UTF-8":            "test3 does not survive",
		"test task in train":         "are apart: test0 is also in the test suite",
		"test data in train":         "train0 has the same data as the test task test0",
		"task does not open":         "test3, with nothing done: opening test3: locked",
		"close fails":                "closing: stuck",
		"score not a number":         "NaN is not between 0 and 1",
		"task in instructions":       `"This is test1"`,
		"invalid schema":             "the parameters of switch",
		"schema not an object":       `must be "object"`,
		"bad name":                   `"lamp.switch" is not`,
		"same name":                  "two tools are named switch",
		"bad arguments fail":         `not errors: switch({"on":-1.5}): json`,
		"bad arguments panic":        `not errors: switch({"on":-1.5}): panic`,
		"shared state":               "while another was played",
		"no reset":                   "after others were played",
		"already won":                "test3 is won by doing nothing",
		"verifier needs the network": "test3 is unscorable: the reference solution scores 0; the grader says {\"output\":\"curl: could not resolve host",
		"no grade":                   "test3 is unscorable: grading: no reward",
		"practice is a test task":    "not test tasks: test1 is also in the test suite",
		"practice has a goal":        "hall needs a Context and no Instruction",
		"practice does not open":     "hall: opening hall: locked",
		"instruction not shown":      "does not show a generated task's instruction",
	} {
		t.Run(flaw, func(t *testing.T) {
			env := &lamps{flaw: flaw}
			report, err := envtest.Check(t.Context(), env, envtest.Config{})
			if !errors.Is(err, envtest.ErrBroken) || !strings.Contains(err.Error(), want) {
				t.Fatalf("got %v\nwant a broken rule with %q", err, want)
			}
			if text := report.String(); !strings.Contains(text, "FAIL") || strings.Contains(text+err.Error(), "\x1b") {
				t.Errorf("the report is %q", text)
			}
			if n := env.open.Load(); n != 0 {
				t.Errorf("%d worlds were left open", n)
			}
		})
	}
}

func TestFloorExcusesOnlyItsShare(t *testing.T) {
	for _, cfg := range []envtest.Config{{}, {Tasks: []string{"test3"}}} {
		if _, err := envtest.Check(t.Context(), &lamps{flaw: "already won", floor: 0.25}, cfg); err != nil {
			t.Error(err)
		}
	}
	_, err := envtest.Check(t.Context(), allWon{&lamps{floor: 0.25}}, envtest.Config{})
	if err == nil || strings.Count(err.Error(), "is won by doing nothing") != 3 {
		t.Errorf("got %v, want three of four tasks refused", err)
	}
}

type allWon struct{ *lamps }

func (e allWon) Open(ctx context.Context, task envs.Task, host envs.Host) (envs.World, error) {
	w, err := e.lamps.Open(ctx, task, host)
	w.(*lamp).on.Store(true)
	return w, err
}

func TestChoosingTasks(t *testing.T) {
	report, err := envtest.Check(t.Context(), &lamps{}, envtest.Config{Tasks: []string{"train2", "test1", "train2"}})
	if err != nil || len(report.Tasks) != 2 || report.Tasks[0].ID != "train2" {
		t.Errorf("got %+v, %v", report.Tasks, err)
	}
	if report, err = envtest.Check(t.Context(), &lamps{}, envtest.Config{Suite: "train", Limit: 3}); err != nil || len(report.Tasks) != 3 {
		t.Errorf("got %+v, %v", report.Tasks, err)
	}
	for _, cfg := range []envtest.Config{{Suite: "tset"}, {Tasks: []string{"test9"}}, {Suite: "test", Tasks: []string{"train1"}}} {
		if _, err := envtest.Check(t.Context(), &lamps{}, cfg); !input.Is(err) {
			t.Errorf("%+v gave %v, want a usage error", cfg, err)
		}
	}
}

func TestCancellationIsNotTheEnvsFault(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := envtest.Check(ctx, &lamps{}, envtest.Config{OnTask: func(envtest.Task) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func ExampleCheck() {
	report, err := envtest.Check(context.Background(), &lamps{}, envtest.Config{Limit: 2})
	fmt.Print(report)
	fmt.Println(err)
	// Output:
	// ok    suites are declared, and unknown ones refused
	// ok    tasks are stable, unique and plain JSON
	// ok    training and test tasks are apart
	// ok    worlds open, brief, grade and close
	// ok    tools have valid names and schemas
	// ok    instructions are the same for every task
	// ok    worlds are fresh and independent
	// ok    bad arguments are results, not errors
	// ok    the reference solution wins
	// ok    doing nothing loses
	// ok    practice worlds open and are not test tasks
	// oracle won 2 of 2
	// nop won 0 of 2
	// <nil>
}
