package stream

import (
	"errors"

	"github.com/tidwall/gjson"
)

var errOutOfOrder = errors.New("an event of the stream continues something that never began")

// messages assembles the events of Anthropic's Messages API.
type messages struct {
	out        *Assembler
	top, usage *object
	blocks     []*block
	byIndex    map[int64]*block
	calls      int
	stopped    bool

	reasoning paragraphs
}

type block struct {
	*object
	call *Piece // nil unless it is a call of one of the request's tools

	input           []byte // without the space between its tokens, as whole replies have it
	quoted, escaped bool
}

func (m *messages) event(e gjson.Result) (bool, error) {
	kind, index := e.Get("type").Str, e.Get("index").Int()
	switch {
	case kind == "message_start" && m.top == nil:
		m.top, m.usage = m.out.newObject(), m.out.newObject()
		m.top.setAll(e.Get("message"))
		m.usage.setAll(e.Get("message.usage"))
	case kind == "message_start", kind == "content_block_delta" && m.byIndex[index] == nil,
		m.top == nil && (kind == "content_block_start" || kind == "message_delta" || kind == "message_stop"):
		return false, errOutOfOrder
	case kind == "content_block_start":
		m.start(index, e.Get("content_block"))
	case kind == "content_block_delta":
		m.add(index, e.Get("delta"))
	case kind == "message_delta":
		m.top.setAll(e.Get("delta"))
		m.usage.setAll(e.Get("usage")) // these are totals
	case kind == "message_stop":
		m.stopped = true
	}
	return m.stopped, nil
}

func (m *messages) start(index int64, start gjson.Result) {
	b := &block{object: m.out.newObject()}
	b.setAll(start)
	m.blocks, m.byIndex[index] = append(m.blocks, b), b
	switch b.text("type") {
	case "text":
		m.out.send(Piece{Kind: Text, Text: b.text("text")})
	case "thinking":
		m.out.send(Piece{Kind: Reasoning, Text: m.reasoning.next(b.text("thinking"), index, 0)})
	case "tool_use":
		b.call = &Piece{Kind: Call, Call: m.calls, Name: b.text("name")}
		m.calls++
		m.out.send(*b.call)
	}
}

func (m *messages) add(index int64, delta gjson.Result) {
	switch b := m.byIndex[index]; delta.Get("type").Str {
	case "text_delta":
		text := delta.Get("text").Str
		b.add("text", text)
		m.out.send(Piece{Kind: Text, Text: text})
	case "thinking_delta":
		text := delta.Get("thinking").Str
		b.add("thinking", text)
		m.out.send(Piece{Kind: Reasoning, Text: m.reasoning.next(text, index, 0)})
	case "signature_delta":
		b.set("signature", delta.Get("signature").Raw)
	case "citations_delta":
		b.push("citations", delta.Get("citation").Raw)
	case "input_json_delta":
		added := b.addInput(delta.Get("partial_json").Str)
		if m.out.size += len(added); b.call != nil && added != "" {
			piece := *b.call
			piece.Text = added
			m.out.send(piece)
		}
	}
}

// addInput appends a part of a call's JSON, and returns what it kept of it.
func (b *block) addInput(part string) string {
	start := len(b.input)
	for i := range len(part) {
		switch c := part[i]; {
		case b.escaped:
			b.escaped = false
		case c == '\\':
			b.escaped = true
		case c == '"':
			b.quoted = !b.quoted
		case !b.quoted && (c == ' ' || c == '\n' || c == '\t' || c == '\r'):
			continue
		}
		b.input = append(b.input, part[i])
	}
	return string(b.input[start:])
}

func (m *messages) body(bool) string {
	if !m.stopped || m.top.text("stop_reason") == "" {
		return ""
	}
	m.top.set("usage", m.usage.json())
	m.top.set("content", list(m.blocks, func(b *block) string {
		if input := string(b.input); Parse(input).IsObject() {
			b.set("input", input)
		} else if input != "" {
			b.set("input", quote(input)) // it was cut off, and must not pass for a call with no arguments
		}
		return b.json()
	}))
	return m.top.json()
}
