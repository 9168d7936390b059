package gateway

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
)

// An exchange is what is kept of a request until it is recorded with its reply. It copies only the part of
// the history that the store may lack, so an open stream does not hold a long body.
type exchange struct {
	caller
	client
	thread *thread
	api    stream.API
	keys   []string
	// arm and shownName are for the response's headers.
	arm, shownName string
	// named says that the caller named the conversation, and fresh that this request began it.
	named, fresh bool
	// onlyBegin says that there is nothing to record but the conversation itself.
	onlyBegin bool
	// streamed and stored say what the request asked of the provider.
	streamed, stored bool
	// advised says that the model got advice, carried that it is among the messages that the provider
	// stores, and echoed that the reply repeats it.
	advised, carried, echoed bool

	// system is shared with other requests that have the same, as it is often most of a body.
	system []string
	items  []string
	packed *packed // in place of items, if it is not nil
	// anchors are the turns in items that the store may know, newest first.
	anchors []anchor
	// unseen is where in items the part begins that is new even if no anchor is known.
	unseen int
	said   said

	reply []agent.Message
	// marks are the keys of the reply.
	marks []string
	size  int
}

// newExchange keeps r's history from its known-th last turn on, or all of it if known is negative.
func newExchange(r *request, t *thread, known int, shared *sharedTexts) *exchange {
	x := &exchange{
		caller: r.caller, client: r.client, thread: t, api: r.api, keys: r.keys, named: r.name() != "", said: r.history.next,
		streamed: r.members["stream"].equals("true"), stored: !r.members["store"].equals("false"),
	}
	if r.side {
		return x
	}
	for _, raw := range r.systemItems() {
		x.system = append(x.system, shared.copyOf(raw))
	}
	from, turns := r.leading, len(r.history.turns)
	if known >= 0 && known < turns {
		from, turns = r.history.turns[known].start, known+1
	}
	for i, it := range r.items[from:] {
		x.items, x.size = append(x.items, string(it.raw)), x.size+len(it.raw)
		// After compacting its history, Codex sends the user's old requests again, and no turn.
		if it.isReply() || it.kind == "compaction" {
			x.unseen = i + 1
		} else if r.coding && turns == 0 && it.role == "user" {
			x.unseen = i
		}
	}
	for i := range turns {
		a := r.anchor(i)
		a.start, a.end = a.start-from, a.end-from
		x.anchors = append(x.anchors, a)
	}
	if r.previous != "" {
		x.anchors = append(x.anchors, anchor{exact: r.responseKey(r.previous, false)}, anchor{exact: r.responseKey(r.previous, true)})
	}
	return x
}

// messages reads items as evidence. In a coding agent's user messages, what the program added becomes system text.
func (x *exchange) messages(items []string) (messages []agent.Message) {
	for _, m := range messagesOf(items...) {
		if m.Role == agent.RoleUser && x.coding {
			var added string
			if m.Text, added = typed(m.Text); added != "" {
				messages = append(messages, agent.System(added))
			}
		}
		if m.Text != "" || m.Role == agent.RoleAssistant || m.Role == agent.RoleTool {
			messages = append(messages, m)
		}
	}
	return x.masked(messages)
}

// rules returns the system text as one message, or none.
func (x *exchange) rules() []agent.Message {
	var texts []string
	for _, raw := range x.system {
		for _, m := range x.messages([]string{raw}) {
			texts = append(texts, m.Text)
		}
	}
	if len(texts) == 0 {
		return nil
	}
	return []agent.Message{agent.System(strings.Join(texts, "\n\n"))}
}

// masked returns messages without the request's own keys.
func (x *exchange) masked(messages []agent.Message) []agent.Message {
	escaped := slices.Clone(x.keys) // as they stand in a call's arguments
	for _, key := range x.keys {
		quoted := gjson.AppendJSONString(nil, key)
		escaped = append(escaped, string(quoted[1:len(quoted)-1]), strings.ReplaceAll(key, "/", `\/`))
	}
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		m.Text, m.Reasoning, m.Calls = withoutKeys(m.Text, x.keys), withoutKeys(m.Reasoning, x.keys), slices.Clone(m.Calls)
		for j := range m.Calls {
			m.Calls[j].Arguments = withoutKeys(m.Calls[j].Arguments, escaped)
		}
	}
	return messages
}
