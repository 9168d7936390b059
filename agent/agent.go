// Package agent is the loop that lets a model use tools, and the messages, tools and events that
// it deals in. It depends on the standard library alone.
//
// A [Model] answers a conversation; package agent/openai has one for real providers and package
// agent/agenttest a scripted one. An [Agent] asks its model, runs the tools that it calls and asks
// again, until the model stops, a tool stops it or a limit is reached. It reads replies as models
// really write them: thinking is kept apart from speech, and a call that is written as text is run.
package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// The reasons for which the loop itself ends a run. A tool or a hook may name others.
const (
	EndedByAgent   = "agent_stopped" // the model replied without calling a tool
	EndedByTurns   = "turn_limit"
	EndedByTime    = "time_limit"
	EndedByOutput  = "output_limit"  // the cap on a reply cut the last one off before any call
	EndedByContext = "context_limit" // the model's own messages filled its context
	EndedByStuck   = "stuck"         // the model repeated what had failed, though it was warned
)

// Limits bound a run. Reaching one is a result, not an error.
type Limits struct {
	// Turns is the most model replies. Zero means 150.
	Turns int
	// Time is the most that the model's replies and the tools may take together. Waiting for a
	// provider to recover does not count, so an outage cannot fail a task. A reply or a call that
	// is under way when the time is up is cancelled. Zero means no limit.
	Time time.Duration
	// Output is the most bytes of one tool result that the model sees. Zero means 20,000.
	Output int
	// AllowRepeats lets a model repeat a failing call for as long as it has turns. Otherwise it is
	// warned, and the run then ends as stuck.
	AllowRepeats bool
}

// A Note is text for the model from outside the conversation.
type Note struct {
	Text string
	// Keep leaves the note in the history; otherwise the model sees it for one turn.
	Keep bool
}

// An Agent is a model with tools. Only Model is required. Run does not change it, so it may serve
// concurrent runs if its tools and hooks can.
type Agent struct {
	Model  Model
	Tools  []Tool
	Limits Limits

	// Nudge is said to a model that replies without calling a tool, up to Nudges times in a row.
	// The next such reply ends the run.
	Nudge  string
	Nudges int

	// BeforeTurn may add a note before each request. It must not change history.
	BeforeTurn func(ctx context.Context, history []Message) (Note, error)
	// OnText answers a complete reply that has text and no calls, as a customer would. It is never
	// given the model's thinking, or text that holds a call.
	OnText func(ctx context.Context, text string) (Result, error)
	// AfterCalls runs when all calls of one reply are done, and may name a reason to stop.
	AfterCalls func(calls []Call) (stop string)
	// OnUnknown answers a call to a tool that does not exist, in place of the usual error.
	OnUnknown func(call Call) Result
	// OnEvent sees each event as it happens. An error ends the run, so that nothing goes unrecorded.
	OnEvent func(Event) error
}

// A Run is a finished, or failed, use of an Agent.
type Run struct {
	// Messages is the whole conversation with its calls repaired, and nothing cut or cleared.
	Messages []Message
	EndedBy  string
	Turns    int
	Usage    Usage
}

// Answer returns the text of the model's last reply.
func (r Run) Answer() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == RoleAssistant {
			return m.Text
		}
	}
	return ""
}

// Run continues the conversation that opening begins. An error means that the model, a tool or a
// hook failed; the Run then holds what happened before.
func (a Agent) Run(ctx context.Context, opening ...Message) (Run, error) {
	c := newConversation(a)
	for _, m := range opening {
		if err := c.add(Event{Message: &m}); err != nil {
			return c.Run, err
		}
	}
	for c.EndedBy == "" {
		switch {
		case ctx.Err() != nil:
			return c.Run, context.Cause(ctx)
		case c.Turns >= cmp.Or(a.Limits.Turns, 150):
			c.EndedBy = EndedByTurns
		case c.outOfTime():
			c.EndedBy = EndedByTime
		default:
			if err := c.turn(ctx); err != nil {
				return c.Run, err
			}
		}
	}
	return c.Run, nil
}

// turn gets one reply and acts on it.
func (c *conversation) turn(ctx context.Context) error {
	reply, err := c.ask(ctx)
	if err != nil || c.EndedBy != "" {
		return err
	}
	switch {
	case len(reply.Message.Calls) > 0:
		c.idle = 0
		return c.runCalls(ctx, reply)
	case reply.UnreadableCall != "":
		correction := c.repeats.count("", mostRefusals, Errorf(unreadable, Clip(reply.UnreadableCall, 600)))
		c.EndedBy = correction.Stop
		return c.add(Event{Message: new(User(correction.Text)), Injected: true})
	case c.agent.OnText != nil && strings.TrimSpace(reply.Message.Text) != "" && !reply.Truncated:
		c.idle = 0
		clear(c.repeats)
		answer, err := c.agent.OnText(ctx, reply.Message.Text)
		c.EndedBy = answer.Stop
		if err != nil || answer.Text == "" && answer.Stop != "" {
			return err
		}
		return c.add(Event{Message: new(User(answer.Text))})
	case c.idle < c.agent.Nudges:
		c.idle++
		return c.add(Event{Message: new(User(cmp.Or(c.agent.Nudge, "Go on by calling a tool, or say that you have finished."))), Injected: true})
	}
	if c.EndedBy = EndedByAgent; reply.Truncated {
		c.EndedBy = EndedByOutput
	}
	return nil
}
