package openai

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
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
	w := provider.NewWriter(req)
	w.Raw("", "{")
	w.Text("model", s.Model)
	w.Raw("messages", "[")
	for _, m := range req.Messages {
		w.Raw("", "{")
		w.Text("role", string(m.Role))
		switch m.Role {
		case agent.RoleAssistant:
			s.chatAssistant(w, m)
		case agent.RoleTool:
			w.Text("tool_call_id", m.CallID)
			fallthrough
		default:
			writeContent(w, "content", m, false)
		}
		w.End("}")
	}
	w.End("]")
	if len(req.Tools) > 0 {
		w.Raw("tools", "[")
		for _, t := range req.Tools {
			w.Raw("", `{"type":"function","function":{`)
			w.Tool(t, "parameters")
			w.End("}}")
		}
		w.End("]")
	}
	if s.Local && len(req.Schema) > 0 { // small models need it most, and local servers enforce it
		w.Raw("response_format", `{"type":"json_schema","json_schema":{"name":"reply","schema":`+string(req.Schema)+"}}")
	}
	capName := "max_tokens" // DeepSeek and Ollama ignore the newer name in silence
	if quirks&noMaxTokens != 0 {
		capName = "max_completion_tokens"
	}
	limit, temperature := s.sampling(req, quirks)
	w.Sampling(capName, limit, temperature)
	s.chatEffort(w)
	if s.Provider == provider.OpenRouter {
		s.routing(w)
	}
	if req.OnDelta != nil {
		w.Raw("stream", "true")
		if quirks&noStreamOptions == 0 {
			w.Raw("stream_options", `{"include_usage":true}`)
		}
	}
	w.End("}")
	return w.Buf
}

func (s *settings) chatEffort(w *provider.Writer) {
	switch {
	case s.Effort == "", s.Provider == provider.Anthropic:
	case s.Provider == provider.OpenRouter:
		w.Raw("reasoning", "{")
		w.Text("effort", s.Effort)
		w.End("}")
	case s.Provider == provider.DeepSeek && s.Effort == "none":
		w.Raw("thinking", `{"type":"disabled"}`)
	case s.Provider == provider.DeepSeek:
		w.Raw("thinking", `{"type":"enabled"}`)
		fallthrough
	default:
		w.Text("reasoning_effort", s.Effort)
	}
}

// routing adds the members that only OpenRouter knows.
func (s *settings) routing(w *provider.Writer) {
	if strings.HasPrefix(s.Model, "anthropic/") {
		w.Raw("cache_control", `{"type":"ephemeral"}`) // Claude caches only when asked
	}
	if len(s.Hosts) > 0 {
		w.Raw("provider", `{"allow_fallbacks":false,"require_parameters":true,"order":[`)
		for _, host := range s.Hosts {
			w.Text("", host)
		}
		w.End("]}")
	}
}

func (s *settings) chatAssistant(w *provider.Writer, m agent.Message) {
	switch {
	case strings.TrimSpace(m.Text) != "":
		w.Text("content", m.Text)
	case len(m.Calls) == 0:
		w.Text("content", provider.NoReply)
	case s.Local || s.Provider == provider.DeepSeek: // templates expect a string; the others refuse an empty one
		w.Text("content", m.Text)
	}
	kept := s.Kept(m)
	kept.ForEach(func(field, value gjson.Result) bool {
		if goesBack(field.Str) {
			w.Raw(field.Str, value.Raw)
		}
		return true
	})
	if s.Provider == provider.DeepSeek && s.Effort != "none" && !kept.Get("reasoning_content").Exists() {
		w.Text("reasoning_content", "") // required on every turn, even one that it did not write
	}
	if len(m.Calls) == 0 {
		return
	}
	keptCalls := kept.Get("tool_calls").Array()
	w.Raw("tool_calls", "[")
	for i, c := range m.Calls {
		w.Raw("", "{")
		w.Text("id", c.ID)
		w.Raw("type", `"function"`)
		w.Raw("function", "{")
		writeCall(w, c)
		w.End("}")
		if i < len(keptCalls) && keptCalls[i].Get("extra_content").Exists() {
			w.Raw("extra_content", keptCalls[i].Get("extra_content").Raw)
		} else if i == 0 && s.Provider == provider.Gemini && !strings.HasPrefix(s.Model, "gemini-2") {
			w.Raw("extra_content", `{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
		}
		w.End("}")
	}
	w.End("]")
}

// writeCall adds the name and arguments of an earlier call, as both APIs have them.
func writeCall(w *provider.Writer, c agent.Call) {
	c = provider.Replayable(c)
	w.Text("name", c.Name)
	w.Text("arguments", c.Arguments)
}

func (s *settings) chatReply(body gjson.Result) (agent.Response, *agent.Fault) {
	choice := body.Get("choices.0")
	message, finish := choice.Get("message"), choice.Get("finish_reason").Str
	switch {
	case !choice.Exists():
		return agent.Response{}, s.Fault(agent.FaultTransient, 0, "the reply has no choices")
	case strings.Contains(strings.ToLower(finish+choice.Get("native_finish_reason").Str), "malformed_function_call"):
		return agent.Response{Message: agent.Message{Role: agent.RoleAssistant}, UnreadableCall: "it is malformed"}, nil
	case finish == "error", finish == "insufficient_system_resource", finish == "abort":
		return agent.Response{}, s.Fault(agent.FaultTransient, 0, "the reply broke off: "+finish)
	case finish == "content_filter":
		return agent.Response{}, s.Fault(agent.FaultRejected, 0, "the reply was stopped: "+finish)
	}
	m := agent.Message{
		Role:      agent.RoleAssistant,
		Text:      cmp.Or(joinText(message.Get("content"), ""), provider.Text(message.Get("refusal"))),
		Reasoning: strings.Clone(cmp.Or(message.Get("reasoning_content").Str, message.Get("reasoning").Str, thinkingIn(message.Get("content")))),
	}
	var calls []gjson.Result
	if list := message.Get("tool_calls"); list.IsArray() {
		calls = list.Array()
	}
	for _, c := range calls {
		m.Calls = append(m.Calls, agent.Call{ID: provider.Text(c.Get("id")), Name: provider.Text(c.Get("function.name")), Arguments: provider.Text(c.Get("function.arguments"))})
	}
	if extras := chatExtras(message, calls); extras != nil {
		m.Raw = s.Keep(extras)
	}
	reply := agent.Response{Message: m, Truncated: finish == "length" || finish == "max_tokens"}
	if finish == "tool_calls" && len(calls) == 0 && strings.TrimSpace(m.Text) == "" {
		reply.UnreadableCall = "the server could not parse it"
	}
	return reply, nil
}

// chatExtras returns the part of a message that an agent.Message has no field for, or nil.
func chatExtras(message gjson.Result, calls []gjson.Result) []byte {
	var w provider.Writer
	found := false
	w.Raw("", "{")
	message.ForEach(func(field, value gjson.Result) bool {
		if goesBack(field.Str) && value.Type != gjson.Null {
			w.Raw(field.Str, value.Raw)
			found = true
		}
		return true
	})
	w.Raw("tool_calls", "[")
	for _, c := range calls {
		w.Raw("", "{")
		if extra := c.Get("extra_content"); extra.IsObject() {
			w.Raw("extra_content", extra.Raw)
			found = true
		}
		w.End("}")
	}
	w.End("]}")
	if !found {
		return nil
	}
	return w.Buf
}

// joinText returns the text of content that is a string or a list of parts.
func joinText(content gjson.Result, separator string) string {
	if !content.IsArray() {
		return provider.Text(content)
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
