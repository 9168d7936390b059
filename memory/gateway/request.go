package gateway

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// A request is one call of a model. Its spans are good only until its body is changed or sent.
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

// readItem reads the item that starts at an offset of a body, and returns its end.
func readItem(body []byte, start int) (it item, end int) {
	if body[start] != '{' {
		end = skipValue(body, start)
		return item{span: between(body, start, end)}, end
	}
	end = walk(body, start, func(key []byte, start int) int {
		end := skipValue(body, start)
		switch value := between(body, start, end); string(key) {
		case "role":
			it.role = value.text()
		case "type":
			it.kind = value.text()
		case "content", "output":
			it.content = value
		}
		return end
	})
	it.span = between(body, start, end)
	return it, end
}

// itemOf returns a message that has a role and a content, which is JSON.
func itemOf(role string, content []byte) []byte {
	return slices.Concat([]byte(`{"role":"`+role+`","content":`), content, []byte("}"))
}

func (it item) isSystem() bool { return it.role == "system" || it.role == "developer" }

// isReply reports whether the model wrote it.
func (it item) isReply() bool {
	return it.role == "assistant" || it.kind == "reasoning" || it.kind == "item_reference" || strings.HasSuffix(it.kind, "_call")
}

// No model's context holds this many items, or this many opening braces. Reading millions of small objects
// would take gigabytes.
const mostItems, mostBraces = 100_000, 500_000

// mostMembers is how many of a body's members are looked at. No API has a tenth as many.
const mostMembers = 1000

// readRequest returns nil for a body that holds no conversation, which is the upstream's to refuse.
func readRequest(api stream.API, body []byte, who caller, from *http.Request) *request {
	if len(body) > mostBraces && bytes.Count(body, []byte("{")) > mostBraces {
		return nil
	}
	r := &request{caller: who, api: api, peer: from.RemoteAddr, keys: keysOf(from), members: map[string]span{}}
	if !r.readBody(body) {
		return nil
	}
	switch api {
	case stream.Messages:
		r.system = r.members["system"]
	case stream.Responses:
		r.system, r.previous = r.members["instructions"], r.members["previous_response_id"].text()
	}
	switch {
	case r.list.is('"') && api == stream.Responses:
		r.items = []item{{span: span{raw: itemOf("user", r.list.raw)}, role: "user", content: r.list}}
	case !r.list.is('['):
		return nil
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

// readBody finds a body's members and items in one pass. It reports whether the body is one object.
func (r *request) readBody(body []byte) bool {
	start, listKey := skipSpace(body, 0), "messages"
	if r.api == stream.Responses {
		listKey = "input"
	}
	if start == len(body) || body[start] != '{' {
		return false
	}
	end := walk(body, start, func(key []byte, start int) (end int) {
		if string(key) == listKey {
			end = r.readList(body, start)
		} else if end = skipValue(body, start); len(r.members) < mostMembers {
			r.members[string(key)] = between(body, start, end)
		}
		return end
	})
	r.body = between(body, start, end)
	return end > 0 && skipSpace(body, end) == len(body)
}

// readList reads the member that holds the messages, and returns its end.
func (r *request) readList(body []byte, start int) (end int) {
	const usualItem = 1000 // bytes
	if r.items = r.items[:0]; body[start] == '[' {
		r.items = slices.Grow(r.items, min(len(body)/usualItem, 1000))
		end = walk(body, start, func(_ []byte, start int) int {
			it, end := readItem(body, start)
			if r.items = append(r.items, it); len(r.items) > mostItems {
				return -1
			}
			return end
		})
	} else {
		end = skipValue(body, start)
	}
	r.list = between(body, start, end)
	return end
}

// name is what the caller calls the conversation, or "" if only its history tells.
func (r *request) name() string { return cmp.Or(r.conversation, r.session) }

// systemItems returns the system text, as items.
func (r *request) systemItems() (raws [][]byte) {
	if r.system.is('"') || r.system.is('[') {
		raws = append(raws, itemOf("system", r.system.raw))
	}
	for _, it := range r.items[:r.leading] {
		if it.content.exists() {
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
		for _, m := range messagesOf(string(r.items[i].raw)) {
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
