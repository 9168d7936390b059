// Package agent is the loop that lets a model use tools, and the messages, tools and events that
// it deals in. It depends on the standard library alone.
//
// A [Model] answers a conversation; packages agent/openai and agent/anthropic have real ones, and
// agent/agenttest a scripted one. An [Agent] asks its model, runs the tools that it calls and asks
// again, until the model stops, a tool stops it or a limit is reached. It reads replies as models
// really write them: thinking is kept apart from speech, and a call that is written as text is run.
//
// A product can show replies as they are written ([Agent.OnDelta]), and can have a person approve calls
// ([Agent.Approve]), even days later and in another process ([Agent.Resume]).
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
	EndedByPause   = "paused"        // a call waits for a decision; see [Agent.Resume]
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
	// OnDelta sees each reply as it is written, with the guarantees of [Stream], and then a [DeltaEnd].
	// A call that the model writes as text arrives as a call.
	OnDelta func(Delta)
	// Approve decides on each call that is about to run, in their order. Its time counts against no limit.
	Approve func(ctx context.Context, call Call) (Decision, error)
}

// A Run is a finished, or failed, use of an Agent.
type Run struct {
	// Messages is the whole conversation with its calls repaired, and nothing cut or cleared.
	Messages []Message
	EndedBy  string
	Turns    int
	Usage    Usage
	// Checkpoint is set if the run was paused or failed, and [Agent.Resume] goes on from it.
	Checkpoint *Checkpoint `json:",omitempty"`
}

// Answer returns the text of the model's last reply.
func (r Run) Answer() string { return r.lastReply().Text }

func (r Run) lastReply() Message {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == RoleAssistant {
			return m
		}
	}
	return Message{}
}

// Run continues the conversation that opening begins. If that ends in calls that have no result, they
// are approved and run first. An error means that the model, a tool or a hook failed; the Run then
// holds what happened before.
func (a Agent) Run(ctx context.Context, opening ...Message) (Run, error) {
	c := newConversation(a)
	for _, m := range opening {
		if err := c.open(m); err != nil {
			return c.Run, err
		}
	}
	return c.result(c.loop(ctx))
}

// loop goes on until the run ends or pauses. Calls after a stop are answered too, so that the
// conversation can be continued.
func (c *conversation) loop(ctx context.Context) (err error) {
	for err == nil && c.pause == nil && (c.EndedBy == "" || len(c.Pending) > 0) {
		switch {
		case c.Unanswered != nil:
			err = c.answerText(ctx)
		case ctx.Err() != nil && c.EndedBy == "":
			err = context.Cause(ctx)
		case len(c.Pending) > 0:
			err = c.answerNext(ctx)
		case c.Turns >= cmp.Or(c.agent.Limits.Turns, 150):
			c.EndedBy = EndedByTurns
		case c.outOfTime():
			c.EndedBy = EndedByTime
		default:
			err = c.ask(ctx)
		}
	}
	return err
}

// answerText acts on a reply that has no calls.
func (c *conversation) answerText(ctx context.Context) error {
	reply, text := c.Unanswered, c.Answer()
	c.Unanswered = nil
	switch {
	case reply.Unreadable != "":
		correction := c.Repeats.count("", mostRefusals, Errorf(unreadable, Clip(reply.Unreadable, 600)))
		c.EndedBy = correction.Stop
		return c.add(Event{Message: new(User(correction.Text)), Injected: true})
	case c.agent.OnText != nil && strings.TrimSpace(text) != "" && !reply.Truncated:
		c.Idle = 0
		clear(c.Repeats)
		answer, err := c.agent.OnText(ctx, text)
		if c.EndedBy = answer.Stop; err != nil {
			c.Unanswered = reply
		}
		if err != nil || answer.Text == "" && answer.Stop != "" {
			return err
		}
		m := answer.Message("")
		return c.add(Event{Message: &Message{Role: RoleUser, Text: m.Text, Images: m.Images}})
	case c.Idle < c.agent.Nudges:
		c.Idle++
		return c.add(Event{Message: new(User(cmp.Or(c.agent.Nudge, "Go on by calling a tool, or say that you have finished."))), Injected: true})
	case reply.Truncated:
		c.EndedBy = EndedByOutput
	default:
		c.EndedBy = EndedByAgent
	}
	return nil
}
