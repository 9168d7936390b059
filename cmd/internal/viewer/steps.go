package viewer

import (
	"encoding/json"
	"fmt"
	"slices"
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
	kindDescent = "descent" // a call that read the memory
	kindAside   = "aside"   // something that the runtime or the method did
)

// A step is one action with what came of it.
type step struct {
	Kind, Name, Action string
	Turn               int
	Reasoning, Result  string
	IsError, Truncated bool
	Opened             []link
	Spent              string // on the first step of a model's reply
	Drift              string // what the command printed in a replay

	identity string // equal for the same call, however its JSON is spelt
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
			for _, path := range r.Opened {
				s.Kind, s.Opened = kindDescent, append(s.Opened, link{Text: path})
			}
		case replied: // and not the opening message, which the page shows once
			aside(r, "User", m.Text)
		}
	}
	return steps
}

// stepsOfReply returns a step for each call of a model's reply, or one for its text.
func stepsOfReply(r results.Record) (steps []*step) {
	m, reasoning := r.Message, r.Message.Reasoning
	for _, call := range m.Calls {
		s := &step{Kind: kindCall, Turn: r.Turn, Name: call.Name, Action: memory.Turn{Arguments: []byte(call.Arguments)}.Action()}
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

// A pair is one row of the side-by-side view. Either step may be nil.
type pair struct {
	Steps [2]*step
	ID    string
	First bool // it is the first differing action
}

// A block is some consecutive rows. A long stretch of equal actions is folded away.
type block struct {
	Pairs  []pair
	Folded bool
}

// align puts the n-th actions of two episodes in one row. Descents and asides take rows of their own,
// so that reading the memory does not hide where the episodes part on the task itself. An episode
// that is not over may yet act, so its lack of an action is no difference.
func align(left, right []*step, leftOver, rightOver bool) (blocks []block, differs bool) {
	var pairs []pair
	queues := [2][]*step{left, right}
	for len(queues[0])+len(queues[1]) > 0 {
		p := pair{ID: fmt.Sprintf("row-%d", len(pairs)+1)}
		asides := slices.ContainsFunc(queues[:], func(q []*step) bool { return len(q) > 0 && !q[0].isAction() })
		for i, q := range queues {
			if len(q) > 0 && q[0].isAction() != asides {
				p.Steps[i], queues[i] = q[0], q[1:]
			}
		}
		pairs = append(pairs, p)
	}
	// Two replies are never worded alike, so wording counts only if no call differs.
	first := slices.IndexFunc(pairs, func(p pair) bool {
		l, r := p.Steps[0], p.Steps[1]
		switch {
		case l == nil:
			return r.isAction() && leftOver
		case r == nil:
			return l.isAction() && rightOver
		}
		return l.identity != r.identity && l.isAction()
	})
	if first < 0 {
		first = slices.IndexFunc(pairs, func(p pair) bool { return p.both(kindReply) && p.Steps[0].Action != p.Steps[1].Action })
	}
	for i, p := range pairs {
		p.First = i == first
		equal := i < first && (p.both(kindCall) || p.both(kindReply) && p.Steps[0].Action == p.Steps[1].Action) && p.Steps[0].Result == p.Steps[1].Result
		if n := len(blocks); n == 0 || blocks[n-1].Folded != equal {
			blocks = append(blocks, block{Folded: equal})
		}
		blocks[len(blocks)-1].Pairs = append(blocks[len(blocks)-1].Pairs, p)
	}
	for i, b := range blocks {
		blocks[i].Folded = b.Folded && len(b.Pairs) >= 2
	}
	return blocks, first >= 0
}

func (p pair) both(kind string) bool {
	return p.Steps[0] != nil && p.Steps[1] != nil && p.Steps[0].Kind == kind && p.Steps[1].Kind == kind
}
