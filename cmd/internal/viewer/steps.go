package viewer

import (
	"encoding/json"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/memory"
)

// The kinds of step. Only calls and replies are the agent's actions on the task.
const (
	kindCall    = "call"
	kindReply   = "reply"
	kindDescent = "descent" // a call that only read the memory
	kindAside   = "aside"   // something that the runtime or the method did
)

// A step is one action with what came of it.
type step struct {
	Kind, Name, Action string
	Turn               int
	Reasoning, Result  string
	IsError, Truncated bool
	Readings           []reading // what it asked the memory for
	Spent              string    // on the first step of a model's reply
	Drift              string    // what the command printed in a replay

	call     agent.Call
	identity string   // equal for the same call, however its JSON is spelt
	opened   []string // the paths in the memory that it named
}

// descend notes the paths in the memory that a call named. The call stays an action if it did more than read them.
func (s *step) descend(paths []string) {
	s.opened = paths
	for _, path := range paths {
		s.Readings = append(s.Readings, reading{Text: path})
	}
	if len(paths) > 0 && onTask(s.call) == "" {
		s.Kind = kindDescent
	}
}

// sameCall reports whether two actions make the same call, apart from what they read in the memory.
func (s *step) sameCall(other *step) bool {
	if len(s.opened)+len(other.opened) > 0 {
		return onTask(s.call) == onTask(other.call)
	}
	return s.identity == other.identity
}

func (s *step) isAction() bool { return s.Kind == kindCall || s.Kind == kindReply }

func stepsOf(t results.Transcript) (steps []*step) {
	var unanswered []*step
	replied := false
	aside := func(r results.Record, name, text string) {
		steps = append(steps, &step{Kind: kindAside, Turn: r.Turn, Name: name, Result: text})
	}
	for _, r := range t.Records {
		m := r.Message
		if m != nil {
			m = new(m.WithoutImages())
		}
		switch {
		case r.Kind == agent.EventTrim:
			aside(r, display.Count(r.Cleared, "old result")+" left the model's context", "")
		case m == nil, m.Role == agent.RoleSystem && r.Kind == agent.EventMessage:
		case r.Kind == results.KindDrift:
			if len(unanswered) > 0 { // it comes just before the recorded result
				unanswered[0].Drift = m.Text
			}
		case r.Kind == results.KindClosing && m.Role == agent.RoleAssistant:
			aside(r, "Closing answer", m.Text)
		case r.Kind == results.KindClosing:
			aside(r, "Closing question", m.Text)
		case r.Kind == agent.EventNote:
			aside(r, "Advice for this turn only", m.Text)
		case r.Injected:
			aside(r, "Added by the runtime or the method", m.Text)
		case m.Role == agent.RoleAssistant:
			unanswered = stepsOfReply(r)
			steps, replied = append(steps, unanswered...), true
		case len(unanswered) > 0:
			s := unanswered[0]
			s.Result, s.IsError, unanswered = m.Text, m.IsError, unanswered[1:]
			s.descend(r.Opened)
		case replied: // and not the opening message, which the page shows once
			aside(r, "User", m.Text)
		}
	}
	for _, s := range unanswered { // only a call's result records what it read
		if t.End == nil {
			s.descend(memory.Opened(s.call))
		}
	}
	return steps
}

// stepsOfReply returns a step for each call of a model's reply, or one for its text.
func stepsOfReply(r results.Record) (steps []*step) {
	m, reasoning := r.Message, r.Message.Reasoning
	for _, call := range m.Calls {
		s := &step{Kind: kindCall, Turn: r.Turn, Name: call.Name, Action: memory.Turn{Arguments: []byte(call.Arguments)}.Action(), call: call}
		var arguments any
		if s.identity = call.Name + " " + call.Arguments; json.Unmarshal([]byte(call.Arguments), &arguments) == nil {
			sorted, _ := json.Marshal(arguments) // it was read from JSON
			s.identity = call.Name + " " + string(sorted)
		}
		steps, reasoning = append(steps, s), m.Reasoning+"\n"+m.Text
	}
	if steps == nil {
		steps = []*step{{Kind: kindReply, Turn: r.Turn, Name: "says", Action: m.Text}}
	}
	steps[0].Reasoning, steps[0].Truncated = strings.TrimSpace(reasoning), r.Truncated
	if r.Usage != nil && r.Usage.Input+r.Usage.Output > 0 {
		steps[0].Spent = display.Tokens(float64(r.Usage.Input+r.Usage.Output)) + " tokens"
		if r.Cost != nil {
			steps[0].Spent += " · " + display.Dollars(r.Cost)
		}
	}
	return steps
}
