package gateway

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// A request is one call of a model. Its spans keep the whole body alive, so it is dropped once it is sent.
type request struct {
	caller
	client
	api  stream.API
	peer string // the client's connection
	keys []string

	body    span
	members map[string]span
	// system is the member that holds system text, list the one that holds the messages, and previous the
	// id of the response that the provider is to continue.
	system, list span
	previous     string
	// items are the messages, of which the first few, up to leading, are system text.
	items   []item
	leading int
	history history
}

// An item is a message, or one of the other items of the Responses API.
type item struct {
	span
	role, kind string
	content    span
}

func readItem(s span) item {
	it := item{span: s}
	for key, value := range s.children() {
		switch key {
		case "role":
			it.role = value.text()
		case "type":
			it.kind = value.text()
		case "content", "output":
			it.content = value
		}
	}
	return it
}

func (it item) isSystem() bool { return it.role == "system" || it.role == "developer" }

// isReply reports whether the model wrote it.
func (it item) isReply() bool {
	return it.role == "assistant" || it.kind == "reasoning" || it.kind == "item_reference" || strings.HasSuffix(it.kind, "_call")
}

// No model's context holds this many items, or this many opening braces. Reading millions of small objects
// would take gigabytes.
const mostItems, mostBraces = 100_000, 500_000

// readRequest returns nil for a body that holds no conversation, which is the upstream's to refuse.
func readRequest(api stream.API, body string, who caller, from *http.Request) *request {
	if len(body) > mostBraces && strings.Count(body, "{") > mostBraces {
		return nil
	}
	r := &request{caller: who, api: api, peer: from.RemoteAddr, keys: keysOf(from), body: spanOf(body), members: map[string]span{}}
	if !r.body.is('{') {
		return nil
	}
	for key, value := range r.body.children() {
		if len(r.members) < 1000 {
			r.members[key] = value
		}
	}
	switch r.list = r.members["messages"]; api {
	case stream.Messages:
		r.system = r.members["system"]
	case stream.Responses:
		r.system, r.list, r.previous = r.members["instructions"], r.members["input"], r.members["previous_response_id"].text()
	}
	switch {
	case r.list.is('"') && api == stream.Responses:
		r.items = []item{{span: span{raw: `{"role":"user","content":` + r.list.raw + "}"}, role: "user", content: r.list}}
	case !r.list.is('['):
		return nil
	}
	for _, value := range r.list.children() {
		if r.items = append(r.items, readItem(value)); len(r.items) > mostItems {
			return nil
		}
	}
	for r.leading < len(r.items) && r.items[r.leading].isSystem() {
		r.leading++
	}
	if len(r.items) == 0 && r.previous == "" {
		return nil
	}
	r.client = clientOf(r, from.Header)
	r.history = readHistory(r)
	return r
}

// name is what the caller calls the conversation, or "" if only its history tells.
func (r *request) name() string { return cmp.Or(r.conversation, r.session) }

// systemItems returns the system text, as items.
func (r *request) systemItems() (raws []string) {
	if r.system.is('"') || r.system.is('[') {
		raws = append(raws, `{"role":"system","content":`+r.system.raw+"}")
	}
	for _, it := range r.items[:r.leading] {
		if it.content.raw != "" {
			raws = append(raws, it.raw)
		}
	}
	return raws
}

// goal returns what the user last asked for. It is empty if the user has said nothing.
func (r *request) goal() string {
	for i := len(r.items) - 1; i >= 0; i-- {
		if r.items[i].role != "user" {
			continue
		}
		for _, m := range messagesOf(r.items[i].raw) {
			if m.Role != agent.RoleUser {
				continue
			} else if r.coding {
				m.Text, _ = typed(m.Text)
			}
			if m.Text != "" {
				// The store masks it and then keeps a quarter as much, so no secret that is cut here is in that.
				return strings.Clone(agent.Clip(withoutKeys(m.Text, r.keys), 32_000))
			}
		}
	}
	return ""
}

// messagesOf reads items. One that cannot be read is named, so that it is not lost in silence.
func messagesOf(raws ...string) (messages []agent.Message) {
	for _, raw := range raws {
		var err error
		if messages, err = wire.Append(messages, stream.Parse(raw)); err != nil {
			messages = append(messages, agent.System("[an item that was not read, because it "+err.Error()+"]"))
		}
	}
	return messages
}
