package atif

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
)

const sample = `{"schema_version": "ATIF-v1.6", "agent": {"name": "a", "version": "1"}, "steps": [
	{"step_id": 1, "source": "user", "message": [{"type": "text", "text": "Look."}, {"type": "image"}]},
	{"step_id": 2, "source": "agent", "message": "", "tool_calls": [{"tool_call_id": "c", "function_name": "ls", "arguments": {}}],
	 "observation": {"results": [{"source_call_id": "c", "content": "a.txt"}]}}]}`

func TestParse(t *testing.T) {
	want := []agent.Message{
		agent.User("Look.\n[image]"),
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "c", Name: "ls", Arguments: "{}"}}},
		{Role: agent.RoleTool, CallID: "c", Text: "a.txt"},
	}
	for _, text := range []string{sample, strings.Replace(sample, `"source_call_id": "c",`, "", 1)} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got.Messages(), want) {
			t.Errorf("got %+v, %v", got.Messages(), err)
		}
	}
	for _, c := range [][3]string{
		{"v1.6", "v2.0", "reads ATIF-v1.0 to"}, {`"step_id": 2`, `"step_id": 3`, "steps[1]: its step_id is 3"}, {`"user"`, `"tool"`, "its source"},
		{`"message": "",`, "", "no message"}, {`"arguments": {}`, `"arguments": "{}"`, "an object"}, {`"source_call_id": "c"`, `"source_call_id": "d"`, "matches none"},
		{`"source": "agent"`, `"source": "user"`, "only an agent's"}, {`"step_id": 2`, `"step_id": "2"`, "step_id may not be a JSON string"},
	} {
		if _, err := Parse([]byte(strings.Replace(sample, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: %v", c[1], err)
		}
	}
}

func TestAnExportHasTheAdviceAndReadsBackWithout(t *testing.T) {
	say := func(m agent.Message) results.Record {
		return results.Record{Event: agent.Event{Kind: agent.EventMessage, Message: &m}}
	}
	reply := say(agent.Message{Role: agent.RoleAssistant, Calls: []agent.Call{{Name: "act", Arguments: "{broken"}}})
	reply.Usage = &agent.Usage{Input: 10, Cached: 4, Output: 2}
	nudge := say(agent.User("Go on."))
	nudge.Injected = true
	data, _ := json.Marshal(Of(results.Transcript{
		Start:   results.Start{Task: "t", Instructions: "Rules.", Opening: "Task.", Advice: memory.Advice{System: "ADVICE", Before: "ADVICE"}},
		Records: []results.Record{say(agent.System("Rules. ADVICE")), say(agent.User("ADVICE Task.")), reply, say(agent.Message{Role: agent.RoleTool, CallID: "fixed", Text: "No.", IsError: true}), nudge},
		End:     &results.Result{Status: results.StatusError},
	}, results.Trial{}))
	got, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	want := []agent.Message{
		agent.System("Rules."), agent.User("Task."),
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "fixed", Name: "act", Arguments: "{}"}}},
		{Role: agent.RoleTool, CallID: "fixed", Text: "No.", IsError: true},
	}
	if !reflect.DeepEqual(got.Messages(), want) || *got.Steps[1].Message != "ADVICE Task." || got.Steps[2].Calls[0].Extra["raw_arguments"] != "{broken" {
		t.Errorf("got %s", data)
	}
	if *got.Totals != (Totals{Prompt: 10, Cached: 4, Completion: 2, Steps: 4}) || got.Extra["reward"] != nil {
		t.Errorf("an unknown cost or a fault became a number: %s", data)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := Parse(data); err == nil && got.Agent.Name != agentName && len(got.Messages()) < len(got.Steps) {
			t.Error("a step was lost")
		}
	})
}
