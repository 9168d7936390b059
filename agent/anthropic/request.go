package anthropic

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
)

const cacheMark = `{"type":"ephemeral"}`

func (s *settings) request(req agent.Request, withThinking bool) []byte {
	w := provider.NewWriter(req)
	w.Raw("", "{")
	w.Text("model", s.Model)
	limit, temperature := s.Sampling(req)
	if s.thinks() {
		temperature = s.Temperature // a model that thinks refuses a preferred one
	}
	w.Sampling("max_tokens", limit, temperature)
	s.writeThinking(w, limit)

	system := 0
	for system < len(req.Messages) && req.Messages[system].Role == agent.RoleSystem {
		system++
	}
	cachedSystem := writeSystem(w, req.Messages[:system])
	if len(req.Tools) > 0 {
		w.Raw("tools", "[")
		for i, t := range req.Tools {
			w.Raw("", "{")
			t.Parameters = objectSchema(t.Parameters)
			w.Tool(t, "input_schema")
			if i == len(req.Tools)-1 && !cachedSystem {
				w.Raw("cache_control", cacheMark)
			}
			w.End("}")
		}
		w.End("]")
	}
	s.writeMessages(w, req.Messages[system:], withThinking, len(req.Tools) > 0)
	if req.OnDelta != nil {
		w.Raw("stream", "true")
	}
	w.End("}")
	return w.Buf
}

func (s *settings) writeThinking(w *provider.Writer, maxOutput int) {
	switch budget := s.thinkingBudget(maxOutput); {
	case s.Effort == "":
	case s.Effort == "none", s.Listed.ThinkingBudget && budget == 0:
		w.Raw("thinking", `{"type":"disabled"}`)
	case s.Listed.ThinkingBudget:
		w.Raw("thinking", `{"type":"enabled","budget_tokens":`+strconv.Itoa(budget)+"}")
	default:
		w.Raw("thinking", `{"type":"adaptive","display":"summarized"}`)
		w.Raw("output_config", "{")
		w.Text("effort", s.Effort)
		w.End("}")
	}
}

// objectSchema adds the type that the API insists on to a schema that leaves it unsaid.
func objectSchema(schema []byte) []byte {
	parsed := gjson.ParseBytes(schema)
	if !parsed.IsObject() || parsed.Get("type").Exists() {
		return schema
	}
	if len(parsed.Map()) == 0 {
		return nil
	}
	return []byte(`{"type":"object",` + parsed.Raw[1:])
}

// writeSystem writes the system prompt, if there is one, and marks its end for the cache. The cache
// then holds the tools too, which the API puts first, and serves every task with the same prompt.
func writeSystem(w *provider.Writer, messages []agent.Message) (written bool) {
	messages = slices.DeleteFunc(slices.Clone(messages), func(m agent.Message) bool { return blank(m.Text) })
	if len(messages) == 0 {
		return false
	}
	w.Raw("system", "[")
	for _, m := range messages {
		writeText(w, m.Text)
	}
	markLast(w)
	w.End("]")
	return true
}

// markLast marks the block that has just been written as the end of a prefix to cache.
func markLast(w *provider.Writer) {
	w.Buf = w.Buf[:len(w.Buf)-1]
	w.Raw("cache_control", cacheMark)
	w.End("}")
}

// writeMessages joins neighbours of one side into one turn, as the API wants all results of a reply's
// calls at the start of the next turn.
func (s *settings) writeMessages(w *provider.Writer, messages []agent.Message, withThinking, hasTools bool) {
	isReply := func(m agent.Message) bool { return m.Role == agent.RoleAssistant }
	if len(messages) == 0 || isReply(messages[0]) {
		messages = append([]agent.Message{agent.User(provider.OpeningLine)}, messages...)
	}
	// Thinking from before a refusal of it stays out, as it did when the later thinking was signed.
	thinkingFrom := len(messages)
	for withThinking && thinkingFrom > 0 && (thinkingFrom == len(messages) || !s.Kept(messages[thinkingFrom]).Get("fresh").Bool()) {
		thinkingFrom--
	}
	marks := cacheMarks(messages, hasTools)
	w.Raw("messages", "[")
	for i, m := range messages {
		if i == 0 || isReply(m) != isReply(messages[i-1]) {
			w.Raw("", "{")
			if isReply(m) {
				w.Text("role", "assistant")
			} else {
				w.Text("role", "user")
			}
			w.Raw("content", "[")
		}
		switch m.Role {
		case agent.RoleAssistant:
			s.writeReply(w, m, i >= thinkingFrom)
		case agent.RoleTool:
			writeResult(w, m)
		default: // a system message after the first turn too, which older models have no role for
			if !writeParts(w, m) {
				writeText(w, "(empty)")
			}
		}
		if slices.Contains(marks, i) {
			markLast(w)
		}
		if i+1 == len(messages) || isReply(m) != isReply(messages[i+1]) {
			w.End("]}")
		}
	}
	w.End("]")
}

// cacheMarks returns the messages after which to cache. Writing to the cache costs a quarter more than
// not using it, so a lone question with no tools, which nothing will continue, gets no mark. With the
// system prompt's mark these are the API's four.
func cacheMarks(messages []agent.Message, hasTools bool) (marks []int) {
	last, reply := len(messages)-1, len(messages)-1
	for reply >= 0 && messages[reply].Role != agent.RoleAssistant {
		reply--
	}
	if reply < 0 && !hasTools || reply == last {
		return nil
	}
	marks = []int{last}
	if messages[last].Role == agent.RoleUser && last-1 > reply {
		marks = append(marks, last-1) // the last message may be a note that the next request will not have
	}
	if reply > 0 && messages[reply-1].Role != agent.RoleAssistant {
		marks = append(marks, reply-1) // the API looks only 20 blocks back for the last request's entry
	}
	return marks
}

// writeReply writes an earlier reply. Its thinking and text go back as they came, in their order; its
// calls are those in m, which the loop may have repaired.
func (s *settings) writeReply(w *provider.Writer, m agent.Message, withThinking bool) {
	blocks, calls, said := s.Kept(m).Get("content").Array(), m.Calls, false
	if len(blocks) == 0 && !blank(m.Text) {
		writeText(w, m.Text)
		said = true
	}
	for _, block := range blocks {
		switch kind := block.Get("type").Str; {
		case kind == "tool_use" && len(calls) > 0:
			writeCall(w, calls[0])
			calls = calls[1:]
		case kind == "text", kind != "tool_use" && withThinking:
			w.Raw("", block.Raw)
			said = kind == "text"
		}
	}
	for _, call := range calls {
		writeCall(w, call)
	}
	if !said && len(m.Calls) == 0 {
		writeText(w, provider.NoReply) // a turn may not be empty, or end in thinking
	}
}

func writeCall(w *provider.Writer, call agent.Call) {
	call = provider.Replayable(call)
	w.Raw("", `{"type":"tool_use"`)
	w.Text("id", callID(call.ID))
	w.Text("name", call.Name)
	w.Raw("input", call.Arguments)
	w.End("}")
}

// callID makes another provider's id acceptable.
func callID(id string) string { return provider.Identifier(cmp.Or(id, "call")) }

func writeResult(w *provider.Writer, m agent.Message) {
	w.Raw("", `{"type":"tool_result"`)
	w.Text("tool_use_id", callID(m.CallID))
	if m.IsError && len(m.Images) == 0 { // the API takes only text in an error
		w.Raw("is_error", "true")
	}
	w.Raw("content", "[")
	if m.IsError && len(m.Images) > 0 {
		writeText(w, "The call failed.")
	}
	if !writeParts(w, m) {
		writeText(w, "(no output)")
	}
	w.End("]}")
}

// writeParts writes a message's text and images, and reports whether it has any. The API refuses blank text.
func writeParts(w *provider.Writer, m agent.Message) bool {
	if !blank(m.Text) {
		writeText(w, m.Text)
	}
	for _, image := range m.Images {
		w.Raw("", `{"type":"image","source":{"type":"base64"`)
		w.Text("media_type", image.MediaType)
		w.Base64("data", "", image.Data)
		w.End("}}")
	}
	return !blank(m.Text) || len(m.Images) > 0
}

func writeText(w *provider.Writer, text string) {
	w.Raw("", `{"type":"text"`)
	w.Text("text", text)
	w.End("}")
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
