package openai_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
)

func refusal(status int, words string) answer {
	return answer{status: status, body: `{"error":{"message":"` + words + `"}}`}
}

func TestAStrictTemplateGetsTheWholeHistoryInItsOwnForm(t *testing.T) {
	req := agent.Request{Messages: []agent.Message{
		agent.System("rules"), {Role: agent.RoleAssistant, Text: "Hi!"}, agent.User("help"), agent.User("note 1"),
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "chatcmpl-tool-1", Name: "look", Arguments: "{}"}}},
		{Role: agent.RoleTool, CallID: "chatcmpl-tool-1", Text: "seen"}, agent.User("note 2"),
	}}
	p := serve(t, openai.Config{Model: "m"},
		refusal(500, "After the optional system message, conversation roles must alternate user/assistant/user/assistant/..."),
		refusal(400, "Tool call id was chatcmpl-tool-1 but must be a-z, A-Z, 0-9, with a length of 9."),
		answer{body: fine}, answer{body: fine}, refusal(400, "System role not supported"))
	p.ask(t, req)
	p.ask(t, req) // what was learnt is kept, so this is not refused first
	sent := p.sent(3)
	expect(t, sent, "messages.#.role", `["system","user","assistant","user","assistant","tool"]`,
		"messages.3.content", `"help\n\nnote 1"`, "messages.5.content", `"seen\n\nnote 2"`, "messages.5.tool_call_id", sent.Get("messages.4.tool_calls.0.id").Raw)
	if id := sent.Get("messages.5.tool_call_id").Str; !regexp.MustCompile(`^[a-zA-Z0-9]{9}$`).MatchString(id) {
		t.Errorf("the id is %q", id)
	}
	p.ask(t, req)
	expect(t, p.sent(5), "messages.0", `{"role":"user","content":"rules"}`, "messages.1.content", `"Hi!"`)
	if req.Messages[4].Calls[0].ID != "chatcmpl-tool-1" || req.Messages[2].Text != "help" {
		t.Errorf("the caller's history was changed: %+v", req.Messages)
	}
}

func TestOverflowInEachServersWords(t *testing.T) {
	for _, words := range []string{
		"You passed 9000 input tokens and requested 0 output tokens. However, the model's context length is only 8192 tokens",
		"The input (9000 tokens) is longer than the model's context length (8192 tokens).",
		"The number of tokens to keep from the initial prompt is greater than the context length.",
		"Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens",
		"Context size has been exceeded.",
		"Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
		"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193.",
	} {
		if fault := serve(t, openai.Config{Model: "m"}, refusal(400, words)).fault(t); fault.Kind != agent.FaultOverflow {
			t.Errorf("%s: %s", words, fault.Kind)
		}
	}
}

func TestTheModelsOwnMistakeIsAReply(t *testing.T) {
	for want, a := range map[string]answer{
		"<function=act>":     {status: 400, body: `{"error":{"message":"Unreadable.","code":"tool_use_failed","failed_generation":"<function=act>{"}}`},
		"invalid character":  {status: 500, body: `{"error":"error parsing tool call: raw='{}]', err=invalid character ']'"}`},
		"at pos 1360":        refusal(500, "Failed to parse input at pos 1360: <tool_call>"),
		"arguments as JSON":  refusal(500, "Failed to parse tool call arguments as JSON: unexpected end of input"),
		"malformed":          {body: `{"choices":[{"finish_reason":"error","native_finish_reason":"MALFORMED_FUNCTION_CALL","message":{}}]}`},
		"could not parse it": {body: `{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[]}}]}`},
	} {
		reply := serve(t, openai.Config{Model: "m", Price: &agent.Price{Input: 1}}, a).ask(t, hello())
		if !strings.Contains(reply.UnreadableCall, want) || strings.Contains(reply.UnreadableCall, "127.0.0.1") || a.status != 0 && reply.Cost == nil {
			t.Errorf("%s: %+v", want, reply)
		}
	}
	for model, body := range map[string]string{
		"m":              `{"choices":[{"finish_reason":"stop","message":{"content":""}}]}`,
		"openai/gpt-4.1": `{"status":"completed","output":[]}`,
	} {
		if run := serve(t, openai.Config{Model: model}, answer{body: body}).converse(t); run.Turns != 1 || run.EndedBy != agent.EndedByAgent {
			t.Errorf("%s: an empty reply gave %+v", model, run)
		}
	}
}

func TestThinkingInTheContent(t *testing.T) {
	for _, content := range []string{`"<think>a</think>b"`, `[{"type":"thinking","thinking":[{"type":"text","text":"a"}]},{"type":"text","text":"b"}]`} {
		reply := serve(t, openai.Config{Model: "m"}, answer{body: `{"choices":[{"message":{"content":` + content + `}}]}`}).ask(t, hello())
		if reply.Message.Text != "b" || reply.Message.Reasoning != "a" {
			t.Errorf("%s: %+v", content, reply.Message)
		}
	}
}
