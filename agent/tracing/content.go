package tracing

import (
	"encoding/json"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// clip makes text fit for an attribute. An exporter drops a whole batch for one that is not UTF-8.
func clip(text string) string { return strings.ToValidUTF8(agent.Clip(text, 16<<10), "\uFFFD") }

type object = map[string]any

// messagesJSON writes messages in the conventions' schema. A reply has a reason for its end.
func messagesJSON(messages []agent.Message, finishReason string) string {
	written := make([]object, len(messages))
	for i, m := range messages {
		m = m.WithoutImages()
		parts := []object{}
		if m.Reasoning != "" {
			parts = append(parts, object{"type": "reasoning", "content": clip(m.Reasoning)})
		}
		if m.Role == agent.RoleTool {
			parts = append(parts, object{"type": "tool_call_response", "id": m.CallID, "response": clip(m.Text)})
		} else if m.Text != "" {
			parts = append(parts, object{"type": "text", "content": clip(m.Text)})
		}
		for _, call := range m.Calls {
			part := object{"type": "tool_call", "id": call.ID, "name": call.Name, "arguments": clip(call.Arguments)}
			if arguments := json.RawMessage(clip(call.Arguments)); json.Valid(arguments) {
				part["arguments"] = arguments
			}
			parts = append(parts, part)
		}
		if written[i] = (object{"role": m.Role, "parts": parts}); finishReason != "" {
			written[i]["role"], written[i]["finish_reason"] = agent.RoleAssistant, finishReason
		}
	}
	data, _ := json.Marshal(written) // it holds only text and valid JSON
	return string(data)
}
