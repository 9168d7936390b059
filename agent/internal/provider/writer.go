package provider

import (
	"cmp"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
)

// A Writer builds JSON in one pass. Every turn sends the whole history again, so this is where a
// run spends its own time; and providers' fields are copied byte for byte.
type Writer struct{ Buf []byte }

// NewWriter returns a Writer with room for req.
func NewWriter(req agent.Request) *Writer {
	size := 512
	for _, m := range req.Messages {
		size += 64 + len(m.Text) + len(m.Raw)
		for _, image := range m.Images {
			size += 128 + base64.StdEncoding.EncodedLen(len(image.Data))
		}
		for _, c := range m.Calls {
			size += 96 + len(c.Arguments)
		}
	}
	for _, t := range req.Tools {
		size += 128 + len(t.Description) + len(t.Parameters)
	}
	return &Writer{Buf: make([]byte, 0, size+size/8)}
}

// Raw adds a member, or with no key an element, whose value is JSON or only an opening bracket.
func (w *Writer) Raw(key, value string) {
	if n := len(w.Buf); n > 0 && w.Buf[n-1] != '{' && w.Buf[n-1] != '[' {
		w.Buf = append(w.Buf, ',')
	}
	if key != "" {
		w.Buf = append(append(append(w.Buf, '"'), key...), '"', ':')
	}
	w.Buf = append(w.Buf, value...)
}

// End closes what Raw opened.
func (w *Writer) End(brackets string) { w.Buf = append(w.Buf, brackets...) }

// Text adds a string.
func (w *Writer) Text(key, value string) {
	w.Raw(key, "")
	w.Buf = gjson.AppendJSONString(w.Buf, value)
}

// Base64 adds a string of prefix, which needs no escapes, and then data.
func (w *Writer) Base64(key, prefix string, data []byte) {
	w.Raw(key, `"`+prefix)
	w.Buf = append(base64.StdEncoding.AppendEncode(w.Buf, data), '"')
}

// Sampling adds the cap on output and the temperature, where they are set.
func (w *Writer) Sampling(capName string, limit int, temperature *float64) {
	if limit > 0 {
		w.Raw(capName, strconv.Itoa(limit))
	}
	if temperature != nil {
		w.Raw("temperature", strconv.FormatFloat(*temperature, 'g', -1, 64))
	}
}

// Tool adds the members that describe a tool in every API.
func (w *Writer) Tool(t agent.ToolSpec, schemaName string) {
	w.Text("name", t.Name)
	w.Text("description", t.Description)
	if len(t.Parameters) == 0 || string(t.Parameters) == "null" {
		w.Raw(schemaName, `{"type":"object","properties":{}}`)
		return
	}
	w.Raw(schemaName, "")
	w.Buf = append(w.Buf, t.Parameters...)
}

// Replayable returns an earlier call in a form that can be sent again. Servers refuse a whole history
// for one name or one set of arguments that is malformed, though their own model wrote it.
func Replayable(c agent.Call) agent.Call {
	c.Name = Identifier(cmp.Or(c.Name, "unnamed"))
	c.Name = c.Name[:min(len(c.Name), 64)]
	if !stream.Parse(c.Arguments).IsObject() {
		c.Arguments = "{}"
	}
	return c
}

// Identifier replaces what providers refuse in a name or an id.
func Identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// OpeningLine goes before a conversation that the assistant opens, as it does with a customer.
const OpeningLine = "(The conversation begins.)"

// NoReply stands for a reply that has no words: some servers refuse an empty
// message, and some templates two user messages in a row.
const NoReply = "(no reply)"

// Keep returns a message's Raw: the provider's own JSON, marked with the model that wrote it.
func (s *Settings) Keep(reply []byte) []byte {
	w := Writer{Buf: make([]byte, 0, len(reply)+len(s.Name)+32)}
	w.Raw("", "{")
	w.Text("model", s.Name)
	w.Raw("reply", "")
	return append(append(w.Buf, reply...), '}')
}

// Kept returns what keep stored in m, or nothing if another model wrote m.
func (s *Settings) Kept(m agent.Message) gjson.Result {
	if len(m.Raw) == 0 || gjson.GetBytes(m.Raw, "model").Str != s.Name {
		return gjson.Result{}
	}
	return gjson.GetBytes(m.Raw, "reply")
}
