package openai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
)

// responsesRequest stores nothing with the provider: each request carries the whole history, with
// the reasoning in encrypted form.
func (s *settings) responsesRequest(req agent.Request, quirks quirk) []byte {
	w := provider.NewWriter(req)
	w.Raw("", "{")
	w.Text("model", s.Model)
	w.Raw("input", "[")
	for _, m := range req.Messages {
		switch m.Role {
		case agent.RoleAssistant:
			s.responsesAssistant(w, m)
		case agent.RoleTool:
			w.Raw("", `{"type":"function_call_output"`)
			w.Text("call_id", m.CallID)
			writeContent(w, "output", m, true)
			w.End("}")
		default:
			w.Raw("", "{")
			w.Text("role", string(m.Role))
			writeContent(w, "content", m, true)
			w.End("}")
		}
	}
	w.End("]")
	if len(req.Tools) > 0 {
		w.Raw("tools", "[")
		for _, t := range req.Tools {
			w.Raw("", `{"type":"function","strict":false`) // strict would make optional parameters required
			w.Tool(t, "parameters")
			w.End("}")
		}
		w.End("]")
	}
	limit, temperature := s.sampling(req, quirks)
	if limit > 0 {
		limit = max(limit, 16) // the least that the API takes
	}
	w.Sampling("max_output_tokens", limit, temperature)
	if s.Effort != "" || s.summary {
		w.Raw("reasoning", "{")
		if s.Effort != "" {
			w.Text("effort", s.Effort)
		}
		if s.summary {
			w.Text("summary", "auto")
		}
		w.End("}")
	}
	if quirks&noReasoning == 0 {
		w.Raw("include", `["reasoning.encrypted_content"]`)
	}
	w.Raw("store", "false")
	if req.OnDelta != nil {
		w.Raw("stream", "true")
	}
	w.End("}")
	return w.Buf
}

func (s *settings) responsesAssistant(w *provider.Writer, m agent.Message) {
	items, calls := s.Kept(m).Array(), m.Calls
	if len(items) == 0 && (m.Text != "" || len(calls) == 0) {
		messageItem(w, m.Role, cmp.Or(m.Text, provider.NoReply), "")
	}
	for _, item := range items {
		if item.Get("type").Str != "function_call" {
			w.Raw("", item.Raw)
		} else if len(calls) > 0 {
			callItem(w, calls[0], item.Get("id").Str)
			calls = calls[1:]
		}
	}
	for _, c := range calls {
		callItem(w, c, "")
	}
}

func messageItem(w *provider.Writer, role agent.Role, content, phase string) {
	w.Raw("", "{")
	w.Text("role", string(role))
	w.Text("content", content)
	if phase != "" {
		w.Text("phase", phase)
	}
	w.End("}")
}

func callItem(w *provider.Writer, c agent.Call, itemID string) {
	w.Raw("", `{"type":"function_call"`)
	if itemID != "" {
		w.Text("id", itemID)
	}
	w.Text("call_id", c.ID)
	writeCall(w, c)
	w.End("}")
}

func (s *settings) responsesReply(body gjson.Result) (agent.Response, *agent.Fault) {
	status, reason := body.Get("status").Str, body.Get("incomplete_details.reason").Str
	truncated := status == "incomplete" && (reason == "max_output_tokens" || reason == "max_tokens")
	switch {
	case reason == "content_filter":
		return agent.Response{}, s.Fault(agent.FaultRejected, 0, "the reply was stopped: "+reason)
	case status != "completed" && status != "" && !truncated:
		return agent.Response{}, s.Fault(agent.FaultTransient, 0, "the reply broke off: "+status+" "+reason)
	}
	m := agent.Message{Role: agent.RoleAssistant}
	var texts, thoughts []string
	var items []gjson.Result
	for _, item := range body.Get("output").Array() {
		switch item.Get("type").Str {
		case "message":
			texts = append(texts, joinText(item.Get("content"), ""))
		case "reasoning":
			thoughts = append(thoughts, cmp.Or(joinText(item.Get("summary"), "\n\n"), joinText(item.Get("content"), "\n\n")))
		case "function_call":
			m.Calls = append(m.Calls, agent.Call{ID: provider.Text(item.Get("call_id")), Name: provider.Text(item.Get("name")), Arguments: provider.Text(item.Get("arguments"))})
		default:
			continue
		}
		items = append(items, item)
	}
	m.Text, m.Reasoning = paragraphs(texts), paragraphs(thoughts)
	if replay := replayable(items); replay != nil {
		m.Raw = s.Keep(replay)
	}
	return agent.Response{Message: m, Truncated: truncated}, nil
}

func paragraphs(texts []string) string {
	return strings.Join(slices.DeleteFunc(texts, func(t string) bool { return t == "" }), "\n\n")
}

// replayable returns the output items in a form that the API takes back, or nil if there are none.
//
// It refuses reasoning that nothing follows, and reasoning with no encrypted content, which it did
// not store. Where the second is left out, the other items lose their ids, which refer to it.
func replayable(items []gjson.Result) []byte {
	isReasoning := func(item gjson.Result) bool { return item.Get("type").Str == "reasoning" }
	for len(items) > 0 && isReasoning(items[len(items)-1]) {
		items = items[:len(items)-1]
	}
	if len(items) == 0 {
		return nil
	}
	all := len(items)
	items = slices.DeleteFunc(items, func(item gjson.Result) bool { return isReasoning(item) && item.Get("encrypted_content").Str == "" })
	var w provider.Writer
	w.Raw("", "[")
	for _, item := range items {
		switch {
		case len(items) == all, isReasoning(item):
			w.Raw("", item.Raw)
		case item.Get("type").Str == "message":
			messageItem(&w, agent.RoleAssistant, joinText(item.Get("content"), ""), item.Get("phase").Str)
		default:
			w.Raw("", `{"type":"function_call"}`) // holds the call's place; its content is in the message's Calls
		}
	}
	w.End("]")
	return w.Buf
}
