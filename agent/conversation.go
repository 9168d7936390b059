package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

const cleared = "[This old result was removed to make room. Repeat the call if you need it.]"

const unreadable = "your last reply was not delivered, and nothing was run, because its tool call could not be used (%s). " +
	"To call a tool, make one complete call. Otherwise answer in plain words, with no call in them."

// imageWeight is how many bytes of text take about as much of a model's context as one image.
const imageWeight = 6000

// A conversation is the state of one run.
type conversation struct {
	Run
	progress
	agent   Agent
	specs   []ToolSpec
	visible []Message // what the model sees: Messages, with tool results cut or cleared
	callIDs map[string]bool
	pause   *Decision // set once the run has paused
}

func newConversation(a Agent) *conversation {
	c := &conversation{agent: a, callIDs: map[string]bool{}}
	if !a.Limits.AllowRepeats {
		c.Repeats = repeats{}
	}
	for _, t := range a.Tools {
		c.specs = append(c.specs, t.ToolSpec)
	}
	return c
}

func (c *conversation) emit(e Event) error {
	if c.agent.OnEvent == nil {
		return nil
	}
	e.Turn = c.Turns
	return c.agent.OnEvent(e)
}

// add reports e's message as it came, and appends it.
func (c *conversation) add(e Event) error {
	e.Kind = EventMessage
	c.append(*e.Message)
	if n := len(c.Pending); e.Truncated && n > 0 && strings.TrimSpace(c.Pending[n-1].Written) == "" {
		c.Pending[n-1].Written = "(nothing)" // cut off before its arguments, which is not the same as having none
	}
	return c.emit(e)
}

// append adds m in a form that a server accepts, and keeps track of the calls that have no result.
func (c *conversation) append(m Message) {
	written := m.Calls
	m.Calls = c.repair(written)
	if m.Role != RoleTool {
		c.Pending, c.Ran = nil, nil
		for i, call := range m.Calls {
			c.Pending = append(c.Pending, pendingCall{Call: call, Written: written[i].Arguments, writtenID: written[i].ID})
		}
	} else if i := c.answered(m.CallID); i >= 0 {
		m.CallID = c.Pending[i].ID
		c.Pending = slices.Delete(c.Pending, i, i+1)
	}
	c.Messages = append(c.Messages, m)
	if m.Role == RoleTool {
		m.Text = Clip(m.Text, cmp.Or(c.agent.Limits.Output, 20000))
	}
	c.visible = append(c.visible, m)
}

// open adds a message of the opening. Calls that the conversation has moved on from are not run, but
// they get a result, because servers refuse a history without one.
func (c *conversation) open(m Message) error {
	for m.Role != RoleTool && len(c.Pending) > 0 {
		call := c.Pending[0]
		if err := c.add(Event{Message: new(Errorf("%s has no result: the conversation went on without it.", call.Name).Message(call.ID)), Tool: call.Name}); err != nil {
			return err
		}
	}
	return c.add(Event{Message: &m})
}

// ask gets the model's next reply, making room in its context if it must.
func (c *conversation) ask(ctx context.Context) error {
	note, err := c.note(ctx)
	if err != nil {
		return err
	}
	for {
		timed, stop := c.timed(ctx)
		stream := newRelay(c.agent.OnDelta, len(c.specs) > 0)
		reply, err := c.agent.Model.Complete(timed, Request{Messages: append(slices.Clip(c.visible), note...), Tools: c.specs, OnDelta: stream.listener()})
		took := stop()
		if err == nil {
			c.Turns++
			c.Usage = c.Usage.Plus(reply.Usage)
			c.Elapsed += cmp.Or(reply.Latency, took)
			return c.read(reply, stream)
		}
		stream.restart()
		if ctx.Err() == nil && (timeIsUp(timed) || FaultOf(err) == FaultTimeLimit) {
			c.EndedBy = EndedByTime
			return nil
		}
		// An opening that does not fit is a fault of the settings, not something the agent did.
		if FaultOf(err) != FaultOverflow || c.Turns == 0 {
			return err
		}
		n := c.clearOldResults()
		if n == 0 {
			c.EndedBy = EndedByContext
			return nil
		}
		if err := c.emit(Event{Kind: EventTrim, Cleared: n}); err != nil {
			return err
		}
	}
}

// read separates a reply's thinking, speech and calls, and adds it to the conversation.
func (c *conversation) read(reply Response, stream *relay) error {
	m := reply.Message.SplitThinking()
	m.Role = RoleAssistant
	event := Event{Message: &m, Usage: &reply.Usage, Cost: reply.Cost, Truncated: reply.Truncated}
	if len(m.Calls) > 0 {
		c.Native = true
	} else if len(c.specs) > 0 {
		switch found := readTextCalls(m.Text, c.specs, c.Native); {
		case len(found.calls) > 0:
			event.CallsAsText, event.Written = found.form, m.Text
			m.Calls, m.Text = found.calls, found.rest
		case found.broken:
			reply.UnreadableCall = "it is not a complete JSON object with a name and arguments"
		case found.quoted && c.agent.OnText != nil:
			reply.UnreadableCall = "it is only quoted in the text"
		}
	}
	if stream != nil {
		if reply.UnreadableCall != "" && len(m.Calls) == 0 {
			stream.finish(Message{Reasoning: m.Reasoning}) // the model is told that this reply was not delivered
		} else {
			stream.finish(m)
		}
		c.agent.OnDelta(Delta{Kind: DeltaEnd})
	}
	if len(m.Calls) > 0 {
		c.Idle = 0
	} else {
		c.Unanswered = &textReply{Truncated: reply.Truncated, Unreadable: reply.UnreadableCall}
	}
	return c.add(event)
}

// note runs BeforeTurn, and returns the messages that the model sees for this turn only.
func (c *conversation) note(ctx context.Context) ([]Message, error) {
	if c.agent.BeforeTurn == nil {
		return nil, nil
	}
	note, err := c.agent.BeforeTurn(ctx, slices.Clip(c.Messages))
	if err != nil || note.Text == "" {
		return nil, err
	}
	m := User(note.Text)
	if note.Keep {
		return nil, c.add(Event{Message: &m, Injected: true})
	}
	return []Message{m}, c.emit(Event{Kind: EventNote, Message: &m, Injected: true})
}

// clearOldResults removes the oldest tool results until half of their bytes are gone, and returns
// how many it removed. Taking half at once keeps the refused requests few and the prefix cacheable.
func (c *conversation) clearOldResults() (n int) {
	size := func(m Message) int { return len(m.Text) + imageWeight*len(m.Images) }
	clearable := func(m Message) bool { return m.Role == RoleTool && size(m) > len(cleared) }
	total := 0
	for _, m := range c.visible {
		if clearable(m) {
			total += size(m)
		}
	}
	c.visible = slices.Clone(c.visible) // an earlier request may still be held by its model
	for i, freed := 0, 0; freed*2 < total; i++ {
		if clearable(c.visible[i]) {
			freed += size(c.visible[i])
			c.visible[i].Text, c.visible[i].Images = cleared, nil
			c.Cleared = append(c.Cleared, i)
			n++
		}
	}
	return n
}

// Clip returns text if it has at most limit bytes. Otherwise it keeps that many, from the start and
// the end, cuts between characters, and says in between how many bytes are missing.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	limit = max(limit, 0)
	head := strings.ToValidUTF8(text[:limit/2], "")
	tail := strings.ToValidUTF8(text[len(text)-limit/2:], "")
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", head, len(text)-len(head)-len(tail), tail)
}
