package daedalus

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// toy is an env with two practice worlds, whose texts are markers.
type toy struct{}

func (toy) Info() envs.Info                                    { return envs.Info{Name: "toy"} }
func (toy) Tasks(context.Context, string) ([]envs.Task, error) { return nil, nil }
func (toy) Practice(context.Context) ([]envs.Task, error) {
	hidden := json.RawMessage(`"HIDDEN"`)
	return []envs.Task{{ID: "w1", Context: "w1", Data: hidden}, {ID: "w2", Context: "w2", Data: hidden}}, nil
}
func (toy) Open(context.Context, envs.Task, envs.Host) (envs.World, error) { return &toyWorld{}, nil }

type toyWorld struct{ presses int }

func (*toyWorld) Close() error { return nil }
func (*toyWorld) Grade(context.Context, agent.Run) (envs.Outcome, error) {
	return envs.Outcome{}, nil
}

func (w *toyWorld) Brief() envs.Brief {
	tool := func(name string, result func() agent.Result) agent.Tool {
		return agent.NewTool(name, "", func(context.Context, struct{}) (agent.Result, error) { return result(), nil })
	}
	return envs.Brief{Instructions: "RULES", Hints: "HINTS", Opening: "OPENING", Tools: []agent.Tool{
		tool("press", func() agent.Result { w.presses++; return agent.Result{Text: fmt.Sprint("EXPLORED ", w.presses)} }),
		tool("pull", func() agent.Result { return agent.Result{Text: "pulled"} }),
		tool("jam", func() agent.Result { return agent.Errorf("jammed") }),
		tool("done", func() agent.Result { return agent.Result{Stop: envs.EndedByDone} }),
	}}
}

// A fixture is a Journal in memory, with scripted roles and a Solver that is a function.
type fixture struct {
	env    envs.Env
	solver func(key string, a memory.Attempt) (bool, error)
	roles  map[string]func(agent.Request) agent.Response
	// refuse, if set, may fail work that is not stored yet.
	refuse func(key string) error

	mu       sync.Mutex
	stored   map[string]json.RawMessage
	worked   []string // the keys of the work that was done
	requests map[string][]string
}

var taskNumber = regexp.MustCompile(`practice task number (\d+)|TASK (\d+)`)

func submit(task string, calls ...int) agent.Response {
	return agenttest.Call("submit_task", map[string]any{"task": task, "success_conditions": []string{"CONDITION"}, "solution_calls": calls, "tags": []string{"Press", "unknown"}})
}

// newFixture's Solver passes only with a lesson, unless the test says otherwise.
func newFixture() *fixture {
	f := &fixture{env: toy{}, stored: map[string]json.RawMessage{}, requests: map[string][]string{}}
	f.solver = func(_ string, a memory.Attempt) (bool, error) { return a.Advice != "", nil }
	f.roles = map[string]func(agent.Request) agent.Response{
		"surveyor": func(agent.Request) agent.Response {
			return agenttest.Call("submit_survey", survey{Report: "REPORT", Tags: []tag{{"press", "DEFINITION", 0.5}, {"#Pull", "", 0.4}}})
		},
		"explorer": func(req agent.Request) agent.Response {
			user := req.Messages[1].Text
			if len(req.Messages) == 2 {
				return agenttest.Call("press", nil)
			}
			if strings.HasPrefix(req.Messages[0].Text, "You are the Scout") {
				return agenttest.Call("submit_lessons", map[string]any{"lessons": []string{"SCOUTED one", "SCOUTED\ntwo"}})
			}
			all := taskNumber.FindAllStringSubmatch(user, -1)
			last := all[len(all)-1]
			return submit(fmt.Sprintf("Please do TASK %s%s, version %d.", last[1], last[2], strings.Count(user, "<version")+1), 1)
		},
		"extractor": func(req agent.Request) agent.Response {
			user := req.Messages[1].Text
			return agenttest.Say(fmt.Sprintf("The lesson:\n- LESSON %s after %s", regexp.MustCompile(`goal (\S+)`).FindStringSubmatch(user)[1], regexp.MustCompile(`(failure \d+);|passed`).FindStringSubmatch(user)[1]))
		},
		"judge":      func(agent.Request) agent.Response { return agenttest.Say(`{"reason": "", "success": true}`) },
		"guidelines": func(agent.Request) agent.Response { return agenttest.Say("1. GUIDELINE") },
		"consolidator": func(req agent.Request) agent.Response {
			all := item{Topic: "all", Text: "MERGED"}
			for n := range strings.Count(req.Messages[1].Text, "<note") {
				all.Sources = append(all.Sources, n+1)
			}
			return sayJSON(map[string]any{"heuristics": []item{all}})
		},
	}
	return f
}

func sayJSON(v any) agent.Response {
	text, _ := json.Marshal(v)
	return agenttest.Say(string(text))
}

func (f *fixture) lab() *memory.Lab { return &memory.Lab{Journal: f, Env: f.env} }

func (f *fixture) Do(ctx context.Context, key string, input any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	encoded, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	result, ok := f.stored[key+string(encoded)]
	if !ok && f.refuse != nil {
		err = f.refuse(key)
	}
	f.mu.Unlock()
	if ok || err != nil {
		return result, err
	}
	models := memory.Models{Roles: map[string]agent.Model{}}
	for role, answer := range f.roles {
		models.Roles[role] = agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
			f.mu.Lock()
			f.requests[role] = append(f.requests[role], agenttest.Text(req))
			f.mu.Unlock()
			return answer(req), nil
		})
	}
	if result, err = work(ctx, memory.Kit{Models: models}); err == nil {
		f.mu.Lock()
		f.stored[key+string(encoded)], f.worked = result, append(f.worked, key)
		f.mu.Unlock()
	}
	return result, err
}

func (f *fixture) Solve(ctx context.Context, key string, a memory.Attempt) (memory.Episode, error) {
	return memory.Do(ctx, f, key, a, func(context.Context, memory.Kit) (memory.Episode, error) {
		success, err := f.solver(key, a)
		return memory.Episode{Task: a.Task.ID, Goal: "goal " + a.Task.ID, Success: success, Rules: "RULES", Turns: memory.TurnsOf([]agent.Message{
			agent.System("RULES HINTS " + a.Advice), {Role: agent.RoleAssistant, Text: "TRACE"},
		})}, err
	})
}

// count returns how much of the work done has part in its key.
func (f *fixture) count(part string) (n int) {
	for _, key := range f.worked {
		n += count(strings.Contains(key, part))
	}
	return n
}

// last returns a role's latest request.
func (f *fixture) last(role string) string { return f.requests[role][len(f.requests[role])-1] }

func (f *fixture) build(t *testing.T, b memory.Builder) *memory.Draft {
	t.Helper()
	draft, err := b.Build(t.Context(), f.lab())
	if err != nil {
		t.Fatal(err)
	}
	return draft
}

// small returns the paper's Builder with a few tasks, and with changes.
func small(tasks int, changes ...func(*Builder)) Builder {
	b := NewBuilder()
	b.PracticeTasks, b.Wave = tasks, 2
	for _, change := range changes {
		change(&b)
	}
	return b
}

func raw(b *Builder) { b.Consolidation = mergeNone }

func saved(t *testing.T, d *memory.Draft) *memory.Memory {
	t.Helper()
	m, err := d.Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func lessonTexts(lessons []memory.Lesson) (texts []string) {
	for _, l := range lessons {
		texts = append(texts, l.Text)
	}
	return texts
}

// contains checks that text has each wanted part, or lacks it if the part starts with "!".
func contains(t *testing.T, what, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if part, absent := strings.CutPrefix(want, "!"); strings.Contains(text, part) == absent {
			t.Errorf("%s: want %q in:\n%s", what, want, text)
		}
	}
}
