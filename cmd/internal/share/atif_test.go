package share

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/cmd/internal/runlogs"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/atif"
	"github.com/agentrt-go/agentrt/memory"
)

func TestAnExportHasTheAdviceAndReadsBackWithout(t *testing.T) {
	say := func(m agent.Message) results.Record {
		return results.Record{Event: agent.Event{Kind: agent.EventMessage, Message: &m}}
	}
	reply := say(agent.Message{Role: agent.RoleAssistant, Calls: []agent.Call{{Name: "act", Arguments: "{broken"}}})
	reply.Usage = &agent.Usage{Input: 10, Cached: 4, Output: 2}
	nudge := say(agent.User("Go on."))
	nudge.Injected = true
	data, _ := json.Marshal(trajectoryOf(results.Transcript{
		Start:   results.Start{Task: "t", Instructions: "Rules.", Opening: "Task.", Advice: memory.Advice{System: "ADVICE", Before: "ADVICE"}},
		Records: []results.Record{say(agent.System("Rules. ADVICE")), say(agent.User("ADVICE Task.")), reply, say(agent.Message{Role: agent.RoleTool, CallID: "fixed", Text: "No.", IsError: true}), nudge},
		End:     &results.Result{Status: results.StatusError},
	}, results.Trial{}))
	got, err := atif.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	want := []agent.Message{
		agent.System("Rules."), agent.User("Task."),
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "fixed", Name: "act", Arguments: "{}"}}},
		{Role: agent.RoleTool, CallID: "fixed", Text: "No.", IsError: true},
	}
	path := filepath.Join(t.TempDir(), "t.json")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	found, err := runlogs.Read(path)
	if err != nil || len(found.Records) != 1 {
		t.Fatalf("%+v, %v", found, err)
	}
	if !reflect.DeepEqual(found.Records[0].Turns, memory.TurnsOf(want)) || *got.Steps[1].Message != "ADVICE Task." || got.Steps[2].Calls[0].Extra["raw_arguments"] != "{broken" {
		t.Errorf("got %s", data)
	}
	if *got.Totals != (atif.Totals{Prompt: 10, Cached: 4, Completion: 2, Steps: 4}) || got.Extra["reward"] != nil {
		t.Errorf("an unknown cost or a fault became a number: %s", data)
	}
}
