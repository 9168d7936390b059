package wire

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
)

// appendMessage reads a message that has a role. Anthropic's holds calls and results among its parts.
func appendMessage(messages []agent.Message, role agent.Role, v members) []agent.Message {
	m := agent.Message{
		Role: role, Reasoning: cmp.Or(v.Get("reasoning_content").Str, v.Get("reasoning").Str), IsError: v.Get("error").Bool() || v.Get("is_error").Bool(),
	}
	if role == agent.RoleTool {
		m.CallID = first(v, "tool_call_id", "id").String()
	}
	var results []agent.Message
	if content := first(v, "content", "refusal", "parts"); content.IsArray() {
		results = readParts(&m, content.Array())
	} else {
		m.Text = content.String()
	}
	if failure := v.Get("error"); role == agent.RoleTool && failure.IsObject() && failure.Get("message").Exists() { // as Inspect writes it
		m.Text, m.IsError = strings.TrimSpace(m.Text+"\n"+failure.Get("message").String()), true
	}
	for _, call := range append(v.Get("tool_calls").Array(), v.Get("function_call").Array()...) {
		m.Calls = append(m.Calls, Call(call))
	}
	switch {
	case role == agent.RoleAssistant: // the results are of tools that the provider ran
		return append(append(messages, m), results...)
	case len(results) > 0 && m.Text == "" && len(m.Calls) == 0:
		return append(messages, results...)
	}
	return append(append(messages, results...), m)
}

// readParts gives m its text, reasoning and calls, and returns the results of calls.
func readParts(m *agent.Message, parts []gjson.Result) (results []agent.Message) {
	var texts, thoughts []string
	for _, part := range parts {
		switch kind := part.Get("type").Str; {
		case strings.HasSuffix(kind, "tool_call_response"): // OpenTelemetry's names
			results = append(results, agent.Message{Role: agent.RoleTool, CallID: part.Get("id").String(), Text: Text(first(part, "response", "result"))})
		case kind == "text" && part.Get("content").Exists():
			texts = append(texts, part.Get("content").String())
		case kind == "reasoning":
			if !part.Get("redacted").Bool() {
				thoughts = append(thoughts, Text(first(part, "reasoning", "content", "text")))
			}
		case strings.HasSuffix(kind, "tool_use"), strings.HasSuffix(kind, "tool_call"):
			m.Calls = append(m.Calls, Call(part))
		case strings.HasSuffix(kind, "tool_result"):
			results = append(results, agent.Message{
				Role: agent.RoleTool, CallID: part.Get("tool_use_id").String(), Text: Text(part.Get("content")), IsError: part.Get("is_error").Bool(),
			})
		case kind == "thinking":
			thoughts = append(thoughts, Text(first(part, "thinking", "text")))
		case kind != "redacted_thinking":
			texts = append(texts, partText(part))
		}
	}
	m.Text, m.Reasoning = strings.Join(texts, "\n"), cmp.Or(m.Reasoning, strings.Join(thoughts, "\n\n"))
	return results
}

// appendItem reads an item of the Responses API that is not a message, and reports whether it is one.
func appendItem(messages []agent.Message, kind string, v gjson.Result) ([]agent.Message, bool) {
	switch {
	case kind == "reasoning", kind == "compaction", kind == "item_reference", kind == "mcp_list_tools", strings.HasPrefix(kind, "mcp_approval_"):
		// These hold nothing that was said or done, or hold it where only the provider can read it.
		return messages, true
	case strings.HasSuffix(kind, "_output"):
		result := agent.Message{Role: agent.RoleTool, CallID: first(v, "call_id", "id").String(), IsError: v.Get("error").Bool() || v.Get("is_error").Bool()}
		if output := first(v, "output", "tools"); output.Get("image_url").Exists() && output.IsObject() {
			result.Text = partText(output)
		} else {
			result.Text = Text(output)
		}
		return append(messages, result), true
	case !strings.HasSuffix(kind, "_call"):
		return messages, false
	}
	call := Call(v)
	call.Name = cmp.Or(call.Name, strings.TrimSuffix(kind, "_call"))
	if last := len(messages) - 1; last >= 0 && messages[last].Role == agent.RoleAssistant {
		messages[last].Calls = append(messages[last].Calls, call)
	} else {
		messages = append(messages, agent.Message{Role: agent.RoleAssistant, Calls: []agent.Call{call}})
	}
	// A tool that the provider runs has its result in the same item.
	if result := first(v, "error", "output", "outputs", "results"); result.Exists() && kind != "function_call" {
		messages = append(messages, agent.Message{Role: agent.RoleTool, CallID: call.ID, Text: Text(result), IsError: v.Get("error").Type != gjson.Null})
	}
	return messages, true
}

// Call reads a call, whose arguments it always makes valid JSON.
func Call(v gjson.Result) agent.Call {
	call := agent.Call{ID: first(v, "call_id", "id").String(), Name: cmp.Or(first(v, "function.name", "custom.name", "name").String(), v.Get("function").Str)}
	given := first(v, "function.arguments", "arguments", "args", "input", "custom.input", "action", "operation", "queries", "code")
	switch call.Arguments = cmp.Or(given.String(), "{}"); {
	case strings.HasPrefix(v.Get("type").Str, "custom") && given.Type == gjson.String: // a custom tool takes free text
		call.Arguments = object("input", given.Str)
	case !json.Valid([]byte(call.Arguments)): // what the model wrote is the evidence of its mistake
		call.Arguments = object("raw_arguments", call.Arguments)
	}
	return call
}

func object(key, value string) string {
	data, _ := json.Marshal(map[string]string{key: value}) // strings always can be
	return string(data)
}
