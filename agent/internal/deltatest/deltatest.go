// Package deltatest adds up the deltas of streamed replies, for tests.
package deltatest

import "github.com/agentrt-go/agentrt/agent"

// A Listener adds deltas up, as a user interface would. Give its Add method to an OnDelta.
type Listener struct {
	// Deltas are all that have come, including those that were withdrawn.
	Deltas []agent.Delta
	// Reply is what the deltas of the latest reply add up to. Its calls have no ids.
	Reply    agent.Message
	Restarts int

	ended bool
}

// Add takes the next delta.
func (l *Listener) Add(d agent.Delta) {
	if l.ended {
		l.Reply, l.ended = agent.Message{}, false
	}
	switch l.Deltas = append(l.Deltas, d); d.Kind {
	case agent.DeltaText:
		l.Reply.Text += d.Text
	case agent.DeltaReasoning:
		l.Reply.Reasoning += d.Text
	case agent.DeltaCall:
		for d.Call >= len(l.Reply.Calls) {
			l.Reply.Calls = append(l.Reply.Calls, agent.Call{Name: d.Name})
		}
		l.Reply.Calls[d.Call].Arguments += d.Text
	case agent.DeltaRestart:
		l.Reply = agent.Message{}
		l.Restarts++
	case agent.DeltaEnd:
		l.ended = true
	}
}

// Heard reports whether the deltas of the latest reply add up to m's text, reasoning and calls.
func (l *Listener) Heard(m agent.Message) bool {
	same := l.Reply.Text == m.Text && l.Reply.Reasoning == m.Reasoning && len(l.Reply.Calls) == len(m.Calls)
	for i, call := range l.Reply.Calls {
		same = same && call.Name == m.Calls[i].Name && call.Arguments == m.Calls[i].Arguments
	}
	return same
}
