package openai

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
)

// goesBack reports whether a field of an assistant message carries reasoning or its signature.
// Other extra fields stay behind, because strict servers refuse their own.
func goesBack(field string) bool {
	switch field {
	case "reasoning", "reasoning_content", "reasoning_details", "thinking_blocks", "extra_content":
		return true
	}
	return false
}

func (s *settings) chatRequest(req agent.Request, quirks quirk) []byte {
	w := newWriter(req)
	w.raw("", "{")
	w.text("model", s.Model)
	w.raw("messages", "[")
	for _, m := range req.Messages {
		w.raw("", "{")
		w.text("role", string(m.Role))
		switch m.Role {
		case agent.RoleAssistant:
			s.chatAssistant(w, m)
		case agent.RoleTool:
			w.text("tool_call_id", m.CallID)
			fallthrough
		default:
			w.text("content", m.Text)
		}
		w.end("}")
	}
	w.end("]")
	if len(req.Tools) > 0 {
		w.raw("tools", "[")
		for _, t := range req.Tools {
			w.raw("", `{"type":"function","function":{`)
			w.tool(t)
			w.end("}}")
		}
		w.end("]")
	}
	if s.Local && len(req.Schema) > 0 { // small models need it most, and local servers enforce it
		w.raw("response_format", `{"type":"json_schema","json_schema":{"name":"reply","schema":`+string(req.Schema)+"}}")
	}
	capName := "max_tokens" // DeepSeek and Ollama ignore the newer name in silence
	if quirks&noMaxTokens != 0 {
		capName = "max_completion_tokens"
	}
	limit, temperature := s.sampling(req, quirks)
	w.sampling(capName, limit, temperature)
	s.chatEffort(w)
	if s.Provider == openRouter {
		s.routing(w)
	}
	w.end("}")
	return w.buf
}

func (s *settings) chatEffort(w *writer) {
	switch {
	case s.effort == "", s.Provider == anthropic:
	case s.Provider == openRouter:
		w.raw("reasoning", "{")
		w.text("effort", s.effort)
		w.end("}")
	case s.Provider == deepSeek && s.effort == "none":
		w.raw("thinking", `{"type":"disabled"}`)
	case s.Provider == deepSeek:
		w.raw("thinking", `{"type":"enabled"}`)
		fallthrough
	default:
		w.text("reasoning_effort", s.effort)
	}
}

// routing adds the members that only OpenRouter knows.
func (s *settings) routing(w *writer) {
	if strings.HasPrefix(s.Model, "anthropic/") {
		w.raw("cache_control", `{"type":"ephemeral"}`) // Claude caches only when asked
	}
	if len(s.hosts) > 0 {
		w.raw("provider", `{"allow_fallbacks":false,"require_parameters":true,"order":[`)
		for _, host := range s.hosts {
			w.text("", host)
		}
		w.end("]}")
	}
}

func (s *settings) chatAssistant(w *writer, m agent.Message) {
	switch {
	case strings.TrimSpace(m.Text) != "":
		w.text("content", m.Text)
	case len(m.Calls) == 0:
		w.text("content", noReply)
	case s.Local || s.Provider == deepSeek: // templates expect a string; the others refuse an empty one
		w.text("content", m.Text)
	}
	kept := s.kept(m)
	kept.ForEach(func(field, value gjson.Result) bool {
		if goesBack(field.Str) {
			w.raw(field.Str, value.Raw)
		}
		return true
	})
	if s.Provider == deepSeek && s.effort != "none" && !kept.Get("reasoning_content").Exists() {
		w.text("reasoning_content", "") // required on every turn, even one that it did not write
	}
	if len(m.Calls) == 0 {
		return
	}
	keptCalls := kept.Get("tool_calls").Array()
	w.raw("tool_calls", "[")
	for i, c := range m.Calls {
		w.raw("", "{")
		w.text("id", c.ID)
		w.raw("type", `"function"`)
		w.raw("function", "{")
		w.call(c)
		w.end("}")
		if i < len(keptCalls) && keptCalls[i].Get("extra_content").Exists() {
			w.raw("extra_content", keptCalls[i].Get("extra_content").Raw)
		} else if i == 0 && s.Provider == gemini && !strings.HasPrefix(s.Model, "gemini-2") {
			w.raw("extra_content", `{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
		}
		w.end("}")
	}
	w.end("]")
}

func (s *settings) chatReply(body gjson.Result) (agent.Response, *agent.Fault) {
	choice := body.Get("choices.0")
	message, finish := choice.Get("message"), choice.Get("finish_reason").Str
	switch {
	case !choice.Exists():
		return agent.Response{}, s.fault(agent.FaultTransient, 0, "the reply has no choices")
	case strings.Contains(strings.ToLower(finish+choice.Get("native_finish_reason").Str), "malformed_function_call"):
		return agent.Response{Message: agent.Message{Role: agent.RoleAssistant}, UnreadableCall: "it is malformed"}, nil
	case finish == "error", finish == "insufficient_system_resource", finish == "abort":
		return agent.Response{}, s.fault(agent.FaultTransient, 0, "the reply broke off: "+finish)
	case finish == "content_filter":
		return agent.Response{}, s.fault(agent.FaultRejected, 0, "the reply was stopped: "+finish)
	}
	m := agent.Message{
		Role:      agent.RoleAssistant,
		Text:      cmp.Or(joinText(message.Get("content"), ""), text(message.Get("refusal"))),
		Reasoning: strings.Clone(cmp.Or(message.Get("reasoning_content").Str, message.Get("reasoning").Str, thinkingIn(message.Get("content")))),
	}
	var calls []gjson.Result
	if list := message.Get("tool_calls"); list.IsArray() {
		calls = list.Array()
	}
	for _, c := range calls {
		m.Calls = append(m.Calls, agent.Call{ID: text(c.Get("id")), Name: text(c.Get("function.name")), Arguments: text(c.Get("function.arguments"))})
	}
	if extras := chatExtras(message, calls); extras != nil {
		m.Raw = s.keep(extras)
	}
	reply := agent.Response{Message: m, Truncated: finish == "length" || finish == "max_tokens"}
	if finish == "tool_calls" && len(calls) == 0 && strings.TrimSpace(m.Text) == "" {
		reply.UnreadableCall = "the server could not parse it"
	}
	return reply, nil
}

// chatExtras returns the part of a message that an agent.Message has no field for, or nil.
func chatExtras(message gjson.Result, calls []gjson.Result) []byte {
	var w writer
	found := false
	w.raw("", "{")
	message.ForEach(func(field, value gjson.Result) bool {
		if goesBack(field.Str) && value.Type != gjson.Null {
			w.raw(field.Str, value.Raw)
			found = true
		}
		return true
	})
	w.raw("tool_calls", "[")
	for _, c := range calls {
		w.raw("", "{")
		if extra := c.Get("extra_content"); extra.IsObject() {
			w.raw("extra_content", extra.Raw)
			found = true
		}
		w.end("}")
	}
	w.end("]}")
	if !found {
		return nil
	}
	return w.buf
}

// joinText returns the text of content that is a string or a list of parts.
func joinText(content gjson.Result, separator string) string {
	if !content.IsArray() {
		return text(content)
	}
	var parts []string
	for _, part := range content.Array() {
		if !isThinking(part) {
			parts = append(parts, strings.Clone(cmp.Or(part.Get("text").Str, part.Get("refusal").Str)))
		}
	}
	return strings.Join(parts, separator)
}

func isThinking(part gjson.Result) bool {
	kind := part.Get("type").Str
	return kind == "thinking" || kind == "reasoning"
}

// thinkingIn returns the thinking of a server that sends it as parts of the content, as Mistral's does.
func thinkingIn(content gjson.Result) string {
	var thoughts []string
	for _, part := range content.Array() {
		if isThinking(part) {
			thoughts = append(thoughts, cmp.Or(joinText(part.Get("thinking"), ""), part.Get("text").Str))
		}
	}
	return paragraphs(thoughts)
}
