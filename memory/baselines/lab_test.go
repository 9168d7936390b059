package baselines

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// A script answers requests by the words that they start with. An answer is a reply, an error, text,
// a value to send as JSON, or a func(request string) that returns one of those.
type script map[string]any

// A stage is a Journal, an Env and a model, which keep what they are asked. A task's goal is its id.
type stage struct {
	script script
	// passes says whether an attempt succeeds. If nil, those at tasks with "easy" in their goal do.
	passes func(goal, advice string) bool

	mu       sync.Mutex
	attempts map[string]memory.Attempt // by key
	requests []request
}

type request struct {
	role, text  string
	temperature float64
}

func (s *stage) models() memory.Models {
	as := func(role string) agent.Model {
		return agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
			r := request{role: role, text: agenttest.Text(req)}
			if req.Temperature != nil {
				r.temperature = *req.Temperature
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.requests = append(s.requests, r)
			for start, answer := range s.script {
				if strings.HasPrefix(r.text, start) {
					return respond(answer, r.text)
				}
			}
			return agent.Response{}, fmt.Errorf("the script has no answer to %.60q", r.text)
		})
	}
	return memory.Models{Agent: as("agent"), Aux: as("aux")}
}

func respond(answer any, text string) (agent.Response, error) {
	switch answer := answer.(type) {
	case func(string) any:
		return respond(answer(text), text)
	case agent.Response:
		return answer, nil
	case error:
		return agent.Response{}, answer
	case string:
		return agenttest.Say(answer), nil
	}
	data, err := json.Marshal(answer)
	return agenttest.Say(string(data)), err
}

// inTurn gives the answers in order, and then the last one again.
func inTurn(answers ...any) func(string) any {
	n := -1
	return func(string) any {
		n++
		return answers[min(n, len(answers)-1)]
	}
}

// asked returns the requests that start with these words.
func (s *stage) asked(start string) []request {
	return slices.DeleteFunc(slices.Clone(s.requests), func(r request) bool { return !strings.HasPrefix(r.text, start) })
}

func (s *stage) Do(ctx context.Context, _ string, _ any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	return work(ctx, memory.Kit{Models: s.models()})
}

// Solve gives an episode that looks around, and then acts rightly or wrongly.
func (s *stage) Solve(_ context.Context, key string, a memory.Attempt) (memory.Episode, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts[key] = a
	if strings.Contains(a.Task.Instruction, "forbidden") {
		return memory.Episode{}, &agent.Fault{Kind: agent.FaultRejected, Message: "filtered"}
	}
	e := memory.Episode{Task: a.Task.ID, Goal: a.Task.ID + a.Task.Instruction, Advice: a.Advice}
	if e.Success = strings.Contains(e.Goal, "easy"); s.passes != nil {
		e.Success = s.passes(e.Goal, a.Advice)
	}
	e.Turns = conversation(e.Goal, "look", map[bool]string{true: "pull", false: "push"}[e.Success])
	return e, nil
}

// conversation returns turns with one action each: a call or, if it is in quotes, a message.
func conversation(goal string, moves ...string) []memory.Turn {
	messages := []agent.Message{agent.System("Rules."), agent.User(goal)}
	for _, move := range moves {
		if strings.HasPrefix(move, `"`) {
			messages = append(messages, agenttest.Say(move).Message, agent.User("Go on."))
			continue
		}
		call := agenttest.Call("act", map[string]string{"command": move}).Message
		call.Reasoning = "I wonder."
		messages = append(messages, call, agent.Message{Role: agent.RoleTool, CallID: call.Calls[0].ID, Text: "did " + move})
	}
	return memory.TurnsOf(messages)
}

func (*stage) Info() envs.Info                                    { return envs.Info{Name: "stage"} }
func (*stage) Tasks(context.Context, string) ([]envs.Task, error) { return nil, nil }
func (*stage) Practice(context.Context) ([]envs.Task, error) {
	return []envs.Task{{ID: "hall", Context: "hall"}, {ID: "yard", Context: "yard"}}, nil
}

func (*stage) Open(_ context.Context, task envs.Task, _ envs.Host) (envs.World, error) {
	quit := agent.NewTool("quit", "Stop.", func(context.Context, struct{}) (agent.Result, error) {
		return agent.Result{Text: "Over.", Stop: envs.EndedByDone}, nil
	})
	return scene{Instructions: "Rules.", Hints: "A hint.", Opening: task.ID, Tools: []agent.Tool{quit}}, nil
}

type scene envs.Brief

func (s scene) Brief() envs.Brief                                    { return envs.Brief(s) }
func (scene) Grade(context.Context, agent.Run) (envs.Outcome, error) { return envs.Outcome{}, nil }
func (scene) Close() error                                           { return nil }

// stock returns a method's own builder and advisor, for a test to change.
func stock[B, A any](name string) (B, A) {
	m := Methods()[slices.IndexFunc(Methods(), func(m memory.Method) bool { return m.Name == name })]
	return m.Builder.(B), m.Advisor.(A)
}

func (s *stage) draft(t *testing.T, b memory.Builder, tasks ...string) (*memory.Draft, error) {
	s.attempts = map[string]memory.Attempt{}
	lab := &memory.Lab{Journal: s, Env: s}
	for _, id := range tasks {
		lab.Tasks = append(lab.Tasks, envs.Task{ID: id})
	}
	return b.Build(t.Context(), lab)
}

func (s *stage) build(t *testing.T, b memory.Builder, tasks ...string) *memory.Memory {
	t.Helper()
	draft, err := s.draft(t, b, tasks...)
	if err != nil {
		t.Fatal(err)
	}
	return saved(t, draft)
}

func saved(t *testing.T, draft *memory.Draft) *memory.Memory {
	t.Helper()
	m, err := draft.Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func (s *stage) advise(t *testing.T, a memory.Advisor, m *memory.Memory, goal string) memory.Advice {
	t.Helper()
	advice, err := a.Advise(t.Context(), memory.Situation{Memory: m, Goal: goal, Models: s.models()})
	if err != nil {
		t.Fatal(err)
	}
	return advice
}

// holds checks that text has the parts, in that order, and none of those that start with "!".
func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		unwanted, negated := strings.CutPrefix(part, "!")
		_, after, found := strings.Cut(rest, part)
		if negated && strings.Contains(text, unwanted) || !negated && !found {
			t.Errorf("want %q in its place in:\n%s", part, text)
		} else if !negated {
			rest = after
		}
	}
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func between(text, start, end string) string {
	_, text, _ = strings.Cut(text, start)
	text, _, _ = strings.Cut(text, end)
	return strings.TrimSpace(text)
}

func goalIn(request string) string { return between(request, "<task>", "</task>") }

func texts(lessons []memory.Lesson) (all []string) {
	for _, l := range lessons {
		all = append(all, l.Text)
	}
	return all
}
