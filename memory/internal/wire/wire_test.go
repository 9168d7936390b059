package wire

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

var requests = map[string]string{
	"chat": `{"messages": [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": [{"type": "text", "text": "Fix it."}, {"type": "image_url"}]},
		{"role": "assistant", "content": "Looking.", "tool_calls": [{"id": "a", "type": "function", "function": {"name": "ls", "arguments": "{\"dir\":\".\"}"}},
			{"id": "b", "type": "custom", "custom": {"name": "patch", "input": "12"}}]},
		{"role": "tool", "tool_call_id": "a", "content": "a.txt"}, {"role": "tool", "tool_call_id": "b", "content": "Done."}, {"role": "user", "content": "No."}]}`,
	"responses": `{"instructions": "Be brief.", "input": [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Fix it."}, {"type": "image_url"}]},
		{"type": "reasoning", "encrypted_content": "x"}, {"role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
		{"type": "function_call", "id": "fc", "call_id": "a", "name": "ls", "arguments": "{\"dir\":\".\"}"}, {"type": "custom_tool_call", "call_id": "b", "name": "patch", "input": "12"},
		{"type": "function_call_output", "call_id": "a", "output": "a.txt"}, {"type": "custom_tool_call_output", "call_id": "b", "output": [{"type": "input_text", "text": "Done."}]},
		{"role": "user", "content": "No."}]}`,
	"messages": `{"system": [{"type": "text", "text": "Be brief."}], "messages": [{"role": "user", "content": [{"type": "text", "text": "Fix it."}, {"type": "image_url"}]},
		{"role": "assistant", "content": [{"type": "redacted_thinking"}, {"type": "text", "text": "Looking."}, {"type": "tool_use", "id": "a", "name": "ls", "input": {"dir":"."}},
			{"type": "tool_use", "id": "b", "name": "patch", "input": {"input":"12"}}]},
		{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "a.txt"},
			{"type": "tool_result", "tool_use_id": "b", "content": [{"type": "text", "text": "Done."}]}, {"type": "text", "text": "No."}]}]}`,
}

func TestTheThreeFormsGiveOneConversation(t *testing.T) {
	want := []agent.Message{
		agent.System("Be brief."), agent.User("Fix it.\n[image_url]"),
		{Role: agent.RoleAssistant, Text: "Looking.", Calls: []agent.Call{{ID: "a", Name: "ls", Arguments: `{"dir":"."}`}, {ID: "b", Name: "patch", Arguments: `{"input":"12"}`}}},
		{Role: agent.RoleTool, CallID: "a", Text: "a.txt"}, {Role: agent.RoleTool, CallID: "b", Text: "Done."}, agent.User("No."),
	}
	for name, body := range requests {
		got, err := Request(gjson.Parse(body))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestToolsThatTheProviderRuns(t *testing.T) {
	want := []agent.Message{
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "a", Name: "find", Arguments: `{"q":1}`}}}, {Role: agent.RoleTool, CallID: "a", Text: "down", IsError: true},
	}
	for _, body := range []string{
		`{"error": null, "output": [{"type": "mcp_call", "id": "a", "name": "find", "arguments": "{\"q\":1}", "error": "down"}]}`,
		`{"content": [{"type": "mcp_tool_use", "id": "a", "name": "find", "input": {"q":1}}, {"type": "mcp_tool_result", "tool_use_id": "a", "is_error": true, "content": "down"}]}`,
	} {
		got, err := Reply(gjson.Parse(body))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", body, err, diff)
		}
	}
}

// A reply must read the same when a client sends it back, which is how the gateway knows a history.
func TestRecordedRepliesAreFoundInTheNextRequest(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Data(t, "providers"), "*.followup-request.json"))
	if len(files) == 0 {
		t.Fatal("no recordings")
	}
	read := func(name string) gjson.Result {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return gjson.ParseBytes(data)
	}
	for _, name := range files {
		reply, errReply := Reply(read(strings.Replace(name, "followup-request", "response", 1)))
		next, err := Request(read(name))
		if err != nil || errReply != nil || len(reply) == 0 {
			t.Fatalf("%s: %v, %v, %v", name, err, errReply, reply)
		}
		said, found := reply[len(reply)-1], false
		for _, m := range next {
			found = found || m.Role == agent.RoleAssistant && len(m.Calls) == len(said.Calls) && (len(m.Calls) == 0 || m.Calls[0].Name == said.Calls[0].Name)
		}
		if !found {
			t.Errorf("%s lacks %+v", name, said)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, body := range requests {
		f.Add(body)
	}
	f.Add(`{"choices": [{"message": {"refusal": "No.", "function_call": {"name": "f", "arguments": "{"}}}], "input": [{"type": "web_search_call", "action": {}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		asked, _ := Request(stream.Parse(body))
		said, _ := Reply(stream.Parse(body))
		for _, m := range append(asked, said...) {
			for _, call := range m.Calls {
				if m.Role == "" || !json.Valid([]byte(call.Arguments)) {
					t.Errorf("%+v", m)
				}
			}
		}
	})
}
