package stream

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// chat assembles the chunks of Chat Completions, in the dialects of the servers that offer it.
type chat struct {
	out      *Assembler
	top      *object
	choices  []*choice
	byIndex  map[int64]*choice
	hasUsage bool
}

type choice struct {
	out     *Assembler
	first   bool // only the first choice gives pieces
	fields  *object
	message *object
	thought *object // thinking that comes as parts of the content, as Mistral's does

	calls     []*chatCall
	byIndex   map[int64]*chatCall
	reasoning map[string][]*object // the lists of signed reasoning
}

type chatCall struct {
	position         int
	fields, function *object
}

func (c *chat) event(e gjson.Result) (bool, error) {
	if c.top == nil {
		c.top = c.out.newObject()
	}
	each(e, func(key string, value gjson.Result) {
		switch key {
		case "choices":
			for _, part := range elements(value) {
				c.choice(part.Get("index").Int()).add(part)
			}
		case "obfuscation": // padding that only streams have
		default:
			c.hasUsage = c.hasUsage || key == "usage" && value.IsObject()
			c.top.set(key, value.Raw)
		}
	})
	return false, nil
}

func (c *chat) choice(index int64) *choice {
	if c.byIndex[index] == nil {
		c.byIndex[index] = &choice{
			out: c.out, first: len(c.choices) == 0, fields: c.out.newObject(), message: c.out.newObject(),
			byIndex: map[int64]*chatCall{}, reasoning: map[string][]*object{},
		}
		c.choices = append(c.choices, c.byIndex[index])
	}
	return c.byIndex[index]
}

// body needs a reason for the end of each choice, because a proxy may mark the end of a stream that
// broke. Without the mark it needs the usage, which comes last.
func (c *chat) body(marked bool) string {
	for _, one := range c.choices {
		if one.fields.text("finish_reason") == "" && one.fields.members["error"] == nil {
			return ""
		}
	}
	if len(c.choices) == 0 || !marked && !c.hasUsage {
		return ""
	}
	c.top.set("object", `"chat.completion"`)
	c.top.set("choices", list(c.choices, (*choice).json))
	return c.top.json()
}

func (c *choice) send(p Piece) {
	if c.first {
		c.out.send(p)
	}
}

func (c *choice) add(part gjson.Result) {
	each(part, func(key string, value gjson.Result) {
		if key != "delta" && (key != "error" || value.IsObject()) {
			c.fields.set(key, value.Raw)
		}
	})
	delta := part.Get("delta")
	c.send(Piece{Kind: Reasoning, Text: cmp.Or(delta.Get("reasoning_content").Str, delta.Get("reasoning").Str)})
	each(delta, func(key string, value gjson.Result) {
		switch {
		case value.Type == gjson.String && (key == "content" || key == "refusal"):
			c.message.add(key, value.Str)
			c.send(Piece{Kind: Text, Text: value.Str})
		case value.Type == gjson.String && (key == "reasoning" || key == "reasoning_content"):
			c.message.add(key, value.Str)
		case value.IsArray():
			for _, element := range value.Array() {
				c.addElement(key, element)
			}
		default:
			c.message.set(key, value.Raw)
		}
	})
}

func (c *choice) addElement(key string, element gjson.Result) {
	switch kind := element.Get("type").Str; {
	case key == "tool_calls":
		c.addCall(element)
	case key == "reasoning_details", key == "thinking_blocks":
		c.addReasoning(key, element)
	case key != "content":
		c.message.push(key, element.Raw)
	case kind == "thinking" || kind == "reasoning":
		text := cmp.Or(element.Get("thinking").Str, element.Get("text").Str)
		for _, inner := range elements(element.Get("thinking")) {
			text += inner.Get("text").Str
		}
		if c.thought == nil {
			c.thought = c.out.newObject()
			c.thought.set("type", `"thinking"`)
		}
		c.thought.add("thinking", text)
		c.send(Piece{Kind: Reasoning, Text: text})
	default:
		c.message.add("content", element.Get("text").Str)
		c.send(Piece{Kind: Text, Text: element.Get("text").Str})
	}
}

// addReasoning continues the last entry of a list of reasoning until that is signed. Encrypted entries come whole.
func (c *choice) addReasoning(key string, part gjson.Result) {
	c.message.member(key)
	var entry *object
	if entries := c.reasoning[key]; len(entries) > 0 {
		entry = entries[len(entries)-1]
	}
	index := part.Get("index").Raw
	if entry == nil || entry.text("type") != part.Get("type").Str || entry.text("signature") != "" || part.Get("data").Str != "" ||
		entry.members["index"] != nil && index != "" && entry.members["index"].raw != index {
		entry = c.out.newObject()
		c.reasoning[key] = append(c.reasoning[key], entry)
	}
	each(part, func(field string, value gjson.Result) {
		if value.Type == gjson.String && (field == "text" || field == "summary" || field == "thinking") {
			entry.add(field, value.Str)
		} else {
			entry.set(field, value.Raw)
		}
	})
}

func (c *choice) addCall(part gjson.Result) {
	index, name, arguments := part.Get("index").Int(), part.Get("function.name").Str, part.Get("function.arguments").String()
	call := c.byIndex[index]
	if call == nil || call.isOver(part.Get("id").Str, name, arguments) {
		call = &chatCall{position: len(c.calls), fields: c.out.newObject(), function: c.out.newObject()}
		c.calls, c.byIndex[index] = append(c.calls, call), call
	}
	each(part, func(key string, value gjson.Result) {
		if key != "index" && key != "function" && (key != "id" || call.fields.text("id") == "") {
			call.fields.set(key, value.Raw)
		}
	})
	if name != call.function.text("name") { // some servers repeat the name, and some split it
		call.function.add("name", name)
	}
	call.function.add("arguments", arguments)
	c.send(Piece{Kind: Call, Call: call.position, Name: call.function.text("name"), Text: arguments})
}

// isOver reports whether a part with the call's index begins another call. Gemini and some versions of
// Ollama give every call the same index, or none, and may give no id either.
func (c *chatCall) isOver(id, name, arguments string) bool {
	if known := c.fields.text("id"); name == "" || id != "" && known != "" {
		return name != "" && id != known
	}
	return strings.HasPrefix(arguments, "{") && strings.HasSuffix(strings.TrimSpace(c.function.text("arguments")), "}")
}

func (c *choice) json() string {
	for key, entries := range c.reasoning {
		c.message.set(key, list(entries, (*object).json))
	}
	if c.thought != nil {
		c.message.set("content", "["+c.thought.json()+`,{"type":"text","text":`+quote(c.message.text("content"))+"}]")
		c.thought = nil
	}
	if len(c.calls) > 0 {
		c.message.set("tool_calls", list(c.calls, func(call *chatCall) string {
			call.fields.set("function", call.function.json())
			return call.fields.json()
		}))
	}
	c.fields.set("message", c.message.json())
	return c.fields.json()
}
