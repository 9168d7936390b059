package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const cleared = "[This old result was removed to make room. Repeat the call if you need it.]"

const unreadable = "your last reply was not delivered, and nothing was run, because its tool call could not be used (%s). " +
	"To call a tool, make one complete call. Otherwise answer in plain words, with no call in them."

// A conversation is the state of one run.
type conversation struct {
	Run
	agent   Agent
	specs   []ToolSpec
	visible []Message // what the model sees: Messages, with tool results cut or cleared
	callIDs map[string]bool
	idle    int     // nudges since the model last acted
	repeats repeats // nil if they are allowed
	native  bool    // the model has made a call through its server
	elapsed time.Duration
}

func newConversation(a Agent) *conversation {
	c := &conversation{agent: a, callIDs: map[string]bool{}}
	if !a.Limits.AllowRepeats {
		c.repeats = repeats{}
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

// add reports e's message as it came, and appends it in a form that a server accepts.
func (c *conversation) add(e Event) error {
	e.Kind = EventMessage
	m := *e.Message
	m.Calls = c.repair(m.Calls)
	c.Messages = append(c.Messages, m)
	if m.Role == RoleTool {
		m.Text = Clip(m.Text, cmp.Or(c.agent.Limits.Output, 20000))
	}
	c.visible = append(c.visible, m)
	return c.emit(e)
}

// ask gets the model's next reply, making room in its context if it must.
func (c *conversation) ask(ctx context.Context) (Response, error) {
	note, err := c.note(ctx)
	if err != nil {
		return Response{}, err
	}
	for {
		timed, stop := c.timed(ctx)
		reply, err := c.agent.Model.Complete(timed, Request{Messages: append(slices.Clip(c.visible), note...), Tools: c.specs})
		took := stop()
		if err == nil {
			c.Turns++
			c.Usage = c.Usage.Plus(reply.Usage)
			c.elapsed += cmp.Or(reply.Latency, took)
			return c.read(reply)
		}
		if ctx.Err() == nil && (timeIsUp(timed) || FaultOf(err) == FaultTimeLimit) {
			c.EndedBy = EndedByTime
			return Response{}, nil
		}
		// An opening that does not fit is a fault of the settings, not something the agent did.
		if FaultOf(err) != FaultOverflow || c.Turns == 0 {
			return Response{}, err
		}
		n := c.clearOldResults()
		if n == 0 {
			c.EndedBy = EndedByContext
			return Response{}, nil
		}
		if err := c.emit(Event{Kind: EventTrim, Cleared: n}); err != nil {
			return Response{}, err
		}
	}
}

// read separates a reply's thinking, speech and calls, and adds it to the conversation.
func (c *conversation) read(reply Response) (Response, error) {
	m := reply.Message.SplitThinking()
	m.Role = RoleAssistant
	event := Event{Message: &m, Usage: &reply.Usage, Cost: reply.Cost, Truncated: reply.Truncated}
	if len(m.Calls) > 0 {
		c.native = true
	} else if len(c.specs) > 0 {
		switch found := readTextCalls(m.Text, c.specs, c.native); {
		case len(found.calls) > 0:
			event.CallsAsText, event.Written = found.form, m.Text
			m.Calls, m.Text = found.calls, found.rest
		case found.broken:
			reply.UnreadableCall = "it is not a complete JSON object with a name and arguments"
		case found.quoted && c.agent.OnText != nil:
			reply.UnreadableCall = "it is only quoted in the text"
		}
	}
	reply.Message = m
	return reply, c.add(event)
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
	clearable := func(m Message) bool { return m.Role == RoleTool && len(m.Text) > len(cleared) }
	total := 0
	for _, m := range c.visible {
		if clearable(m) {
			total += len(m.Text)
		}
	}
	c.visible = slices.Clone(c.visible) // an earlier request may still be held by its model
	for i, freed := 0, 0; freed*2 < total; i++ {
		if clearable(c.visible[i]) {
			freed += len(c.visible[i].Text)
			c.visible[i].Text = cleared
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
