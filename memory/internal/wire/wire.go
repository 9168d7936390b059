// Package wire reads conversations in the forms that providers' APIs carry them: OpenAI's Chat
// Completions and Responses, and Anthropic's Messages. The forms are told apart by content, so logs
// that mix them are read too. The gateway and the log importer share it.
//
// Its input must be valid JSON of bounded depth. What is not text, such as an image, is named by its
// type in square brackets.
package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
)

// Request returns the conversation in a request's body, with its system text first.
func Request(body gjson.Result) ([]agent.Message, error) {
	var system []agent.Message
	if text := cmp.Or(Text(body.Get("system")), Text(body.Get("instructions"))); text != "" {
		system = append(system, agent.System(text))
	}
	list := first(body, "messages", "input")
	if list.Type == gjson.String {
		return append(system, agent.User(list.Str)), nil
	} else if !list.IsArray() {
		return nil, errors.New(`it has no list of "messages" or "input"`)
	}
	messages, err := Messages(list.Array())
	return append(system, messages...), err
}

// Reply returns what the model said and did in the body of a reply that was not streamed. Of several
// choices it reads the first. Package stream makes such a body of a stream.
func Reply(body gjson.Result) ([]agent.Message, error) {
	if failure := body.Get("error"); failure.IsObject() || failure.Str != "" {
		return nil, errors.New("it is an error, not a reply")
	}
	if output := body.Get("output"); output.IsArray() {
		return Messages(output.Array())
	}
	if choice := body.Get("choices.0.message"); choice.IsObject() {
		return appendMessage(nil, agent.RoleAssistant, choice.Map()), nil
	}
	if body.Get("content").IsArray() {
		return appendMessage(nil, agent.RoleAssistant, body.Map()), nil
	}
	return nil, errors.New(`it has no "choices", "output" or "content"`)
}

// Messages reads a list of messages, or of the items of the Responses API.
func Messages(values []gjson.Result) (messages []agent.Message, err error) {
	for i, v := range values {
		if messages, err = Append(messages, v); err != nil {
			return nil, fmt.Errorf("message %d %w", i+1, err)
		}
	}
	return messages, nil
}

var roles = map[string]agent.Role{
	"system": agent.RoleSystem, "developer": agent.RoleSystem, "user": agent.RoleUser, "assistant": agent.RoleAssistant, "tool": agent.RoleTool, "function": agent.RoleTool,
}

// Append reads one message or item. It may add no message or several, and a call that is an item of
// its own joins an assistant's message that is last. After an error, messages is returned as it was.
func Append(messages []agent.Message, v gjson.Result) ([]agent.Message, error) {
	fields := members(v.Map())
	kind := fields["type"].Str
	if role := roles[strings.ToLower(fields["role"].Str)]; role != "" && !strings.Contains(kind, "_call") && kind != "reasoning" {
		return appendMessage(messages, role, fields), nil
	}
	if extended, ok := appendItem(messages, kind, v); ok {
		return extended, nil
	}
	if role := v.Get("role"); kind != "" && !role.Exists() {
		return messages, fmt.Errorf("has no role, and the unknown type %.40q", kind)
	}
	return messages, fmt.Errorf("has the role %.40q, which is none of system, developer, user, assistant and tool", v.Get("role").String())
}

// Text returns content's text, with each part that is not text named by its type.
func Text(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var texts []string
	for _, part := range content.Array() {
		texts = append(texts, partText(part))
	}
	return strings.Join(texts, "\n")
}

func partText(part gjson.Result) string {
	if text := first(part, "text", "refusal"); text.Exists() {
		return text.String()
	} else if kind := part.Get("type"); kind.Exists() {
		return "[" + kind.String() + "]"
	}
	return part.String()
}

// Tools reads tool definitions in OpenAI's, Anthropic's or tau2's form, from a list or from an
// object that holds them by name.
func Tools(definitions gjson.Result) (tools []agent.ToolSpec) {
	for _, d := range definitions.Get("@values").Array() {
		if inner := first(d, "function", "custom"); inner.IsObject() {
			d = inner
		}
		tool := agent.ToolSpec{Name: d.Get("name").Str, Description: cmp.Or(d.Get("description").Str, d.Get("doc").Str)}
		if schema := cmp.Or(d.Get("parameters").Raw, d.Get("input_schema").Raw, d.Get("params").Raw); schema != "" {
			tool.Parameters = json.RawMessage(schema)
		}
		if tool.Name != "" {
			tools = append(tools, tool)
		}
	}
	return tools
}

// members are an object's, read once. gjson reads a whole object for each key that it lacks, and a message is
// asked for a dozen keys.
type members map[string]gjson.Result

// Get returns a member by its key, which is not a path.
func (m members) Get(key string) gjson.Result { return m[key] }

// first returns the first of paths that value has and that is not null.
func first[V interface{ Get(string) gjson.Result }](value V, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := value.Get(path); found.Type != gjson.Null {
			return found
		}
	}
	return gjson.Result{}
}
