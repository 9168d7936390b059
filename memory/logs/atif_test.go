package logs

import (
	"reflect"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/atif"
)

const sampleATIF = `{"schema_version": "ATIF-v1.6", "agent": {"name": "a", "version": "1"}, "steps": [
	{"step_id": 1, "source": "user", "message": [{"type": "text", "text": "Look."}, {"type": "image"}]},
	{"step_id": 2, "source": "agent", "message": "", "tool_calls": [{"tool_call_id": "c", "function_name": "ls", "arguments": {}}],
	 "observation": {"results": [{"source_call_id": "c", "content": "a.txt"}]}}]}`

func TestATIFIsParsedAndChecked(t *testing.T) {
	want := []agent.Message{
		agent.User("Look.\n[image]"),
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "c", Name: "ls", Arguments: "{}"}}},
		{Role: agent.RoleTool, CallID: "c", Text: "a.txt"},
	}
	for _, text := range []string{sampleATIF, strings.Replace(sampleATIF, `"source_call_id": "c",`, "", 1)} {
		if got, err := atif.Parse([]byte(text)); err != nil || !reflect.DeepEqual(atifMessages(got), want) {
			t.Errorf("got %+v, %v", atifMessages(got), err)
		}
	}
	for _, c := range [][3]string{
		{"v1.6", "v2.0", "reads ATIF-v1.0 to"}, {`"step_id": 2`, `"step_id": 3`, "steps[1]: its step_id is 3"}, {`"user"`, `"tool"`, "its source"},
		{`"message": "",`, "", "no message"}, {`"arguments": {}`, `"arguments": "{}"`, "an object"}, {`"source_call_id": "c"`, `"source_call_id": "d"`, "matches none"},
		{`"source": "agent"`, `"source": "user"`, "only an agent's"}, {`"step_id": 2`, `"step_id": "2"`, "step_id may not be a JSON string"},
	} {
		if _, err := atif.Parse([]byte(strings.Replace(sampleATIF, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: %v", c[1], err)
		}
	}
}

func FuzzATIF(f *testing.F) {
	f.Add([]byte(sampleATIF))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := atif.Parse(data); err == nil && got.Agent.Name != atif.AgentName && len(atifMessages(got)) < len(got.Steps) {
			t.Error("a step was lost")
		}
	})
}
