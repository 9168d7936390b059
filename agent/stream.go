package agent

import (
	"context"
	"strings"
)

// DeltaKind says what a [Delta] holds.
type DeltaKind string

// The kinds of delta.
const (
	DeltaText      DeltaKind = "text"
	DeltaReasoning DeltaKind = "reasoning"
	DeltaCall      DeltaKind = "call" // a piece of a call's arguments; a call's first piece may be empty
	// DeltaRestart withdraws the deltas of the reply so far: the attempt failed, or its text turned
	// out to be something else. If there is another attempt, its deltas follow.
	DeltaRestart DeltaKind = "restart"
	// DeltaEnd says that the reply is complete, and that the next delta belongs to the next reply.
	// Only an [Agent] sends it.
	DeltaEnd DeltaKind = "end"
)

// A Delta is a piece of a reply that is still being written.
type Delta struct {
	Kind DeltaKind `json:"kind"`
	Text string    `json:"text,omitempty"`
	// Call is the position in the reply of the call that a DeltaCall belongs to, and Name is its tool.
	Call int    `json:"call,omitempty"`
	Name string `json:"name,omitempty"`
}

// Stream asks any model and gives the reply to req.OnDelta, in one piece if the model does not stream.
//
// Thinking that the model writes into its text arrives as reasoning, as [Message.SplitThinking] reads
// it. The deltas after the last [DeltaRestart] add up to exactly the text, reasoning and calls of the
// reply that is returned. After an error they add up to nothing.
func Stream(ctx context.Context, model Model, req Request) (Response, error) {
	r := newRelay(req.OnDelta, false)
	req.OnDelta = r.listener()
	reply, err := model.Complete(ctx, req)
	if err != nil {
		r.restart()
		return reply, err
	}
	reply.Message = reply.Message.SplitThinking()
	r.finish(reply.Message)
	return reply, nil
}

// A relay passes a model's deltas to a listener. It holds back text that may not be speech, and
// remembers what it sent so that it can complete or withdraw it. A nil relay does nothing.
type relay struct {
	to     func(Delta)
	filter speechFilter

	text, reasoning strings.Builder
	calls           []*sentCall
}

type sentCall struct {
	name      string
	arguments strings.Builder
}

// newRelay returns nil if there is no listener. With textCalls, text that may be a call is held back too.
func newRelay(to func(Delta), textCalls bool) *relay {
	if to == nil {
		return nil
	}
	return &relay{to: to, filter: speechFilter{textCalls: textCalls}}
}

// listener returns the value for a request's OnDelta.
func (r *relay) listener() func(Delta) {
	if r == nil {
		return nil
	}
	return func(d Delta) {
		switch d.Kind {
		case DeltaText:
			r.filter.write(d.Text, r.send)
		case DeltaRestart:
			r.restart()
		default:
			r.send(d)
		}
	}
}

func (r *relay) send(d Delta) {
	switch {
	case d.Kind == DeltaCall && d.Call == len(r.calls):
		r.calls = append(r.calls, &sentCall{name: d.Name})
		r.calls[d.Call].arguments.WriteString(d.Text)
	case d.Text == "":
		return
	case d.Kind == DeltaCall && d.Call >= 0 && d.Call < len(r.calls):
		d.Name = r.calls[d.Call].name
		r.calls[d.Call].arguments.WriteString(d.Text)
	case d.Kind == DeltaText:
		r.text.WriteString(d.Text)
	case d.Kind == DeltaReasoning:
		r.reasoning.WriteString(d.Text)
	default:
		return
	}
	r.to(d)
}

// restart withdraws what has been sent, if anything has.
func (r *relay) restart() {
	if r == nil {
		return
	}
	if r.text.Len()+r.reasoning.Len()+len(r.calls) > 0 {
		r.to(Delta{Kind: DeltaRestart})
	}
	*r = *newRelay(r.to, r.filter.textCalls)
}

// finish sends what is still missing of m. If m does not begin with what was sent, it starts again.
func (r *relay) finish(m Message) {
	if r == nil {
		return
	}
	fits := strings.HasPrefix(m.Text, r.text.String()) && strings.HasPrefix(m.Reasoning, r.reasoning.String()) && len(r.calls) <= len(m.Calls)
	for i, sent := range r.calls {
		fits = fits && sent.name == m.Calls[i].Name && strings.HasPrefix(m.Calls[i].Arguments, sent.arguments.String())
	}
	if !fits {
		r.restart()
	}
	r.send(Delta{Kind: DeltaReasoning, Text: m.Reasoning[r.reasoning.Len():]})
	r.send(Delta{Kind: DeltaText, Text: m.Text[r.text.Len():]})
	for i, call := range m.Calls {
		if i < len(r.calls) {
			call.Arguments = call.Arguments[r.calls[i].arguments.Len():]
		}
		r.send(Delta{Kind: DeltaCall, Call: i, Name: call.Name, Text: call.Arguments})
	}
}
