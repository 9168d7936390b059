package openai

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
)

// A writer builds JSON in one pass. Every turn sends the whole history again, so this is where a
// run spends its own time; and providers' fields are copied byte for byte.
type writer struct{ buf []byte }

func newWriter(req agent.Request) *writer {
	size := 512
	for _, m := range req.Messages {
		size += 64 + len(m.Text) + len(m.Raw)
		for _, c := range m.Calls {
			size += 96 + len(c.Arguments)
		}
	}
	for _, t := range req.Tools {
		size += 128 + len(t.Description) + len(t.Parameters)
	}
	return &writer{buf: make([]byte, 0, size+size/8)}
}

// raw adds a member, or with no key an element, whose value is JSON or only an opening bracket.
func (w *writer) raw(key, value string) {
	if n := len(w.buf); n > 0 && w.buf[n-1] != '{' && w.buf[n-1] != '[' {
		w.buf = append(w.buf, ',')
	}
	if key != "" {
		w.buf = append(append(append(w.buf, '"'), key...), '"', ':')
	}
	w.buf = append(w.buf, value...)
}

func (w *writer) end(brackets string) { w.buf = append(w.buf, brackets...) }

func (w *writer) text(key, value string) {
	w.raw(key, "")
	w.buf = gjson.AppendJSONString(w.buf, value)
}

func (w *writer) sampling(capName string, limit int, temperature *float64) {
	if limit > 0 {
		w.raw(capName, strconv.Itoa(limit))
	}
	if temperature != nil {
		w.raw("temperature", strconv.FormatFloat(*temperature, 'g', -1, 64))
	}
}

// tool adds the members that describe a tool in both APIs.
func (w *writer) tool(t agent.ToolSpec) {
	w.text("name", t.Name)
	w.text("description", t.Description)
	if len(t.Parameters) == 0 || string(t.Parameters) == "null" {
		w.raw("parameters", `{"type":"object","properties":{}}`)
		return
	}
	w.raw("parameters", "")
	w.buf = append(w.buf, t.Parameters...)
}

// call adds the name and arguments of an earlier call. Servers refuse a whole history for one name
// or one set of arguments that is malformed, though their own model wrote it.
func (w *writer) call(c agent.Call) {
	name := strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, c.Name)
	if name == "" {
		name = "unnamed"
	}
	w.text("name", name[:min(len(name), 64)])
	if !parse(c.Arguments).IsObject() {
		c.Arguments = "{}"
	}
	w.text("arguments", c.Arguments)
}

// noReply stands for a reply that has no words: some servers refuse an empty
// message, and some templates two user messages in a row.
const noReply = "(no reply)"

// keep returns a message's Raw: the provider's own JSON, marked with the model that wrote it.
func (s *settings) keep(reply []byte) []byte {
	w := writer{buf: make([]byte, 0, len(reply)+len(s.name)+32)}
	w.raw("", "{")
	w.text("model", s.name)
	w.raw("reply", "")
	return append(append(w.buf, reply...), '}')
}

// kept returns what keep stored in m, or nothing if another model wrote m.
func (s *settings) kept(m agent.Message) gjson.Result {
	if len(m.Raw) == 0 || gjson.GetBytes(m.Raw, "model").Str != s.name {
		return gjson.Result{}
	}
	return gjson.GetBytes(m.Raw, "reply")
}
