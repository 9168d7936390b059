package viewer

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
	"github.com/agentrt-go/agentrt/memory"
)

// markup stands wherever a model, an env or a user chooses the text.
const markup = `<img src=x onerror="console.error('ran')">`

// script writes a transcript one exchange at a time.
type script struct {
	records []results.Record
	turn    int
}

func (s *script) add(m agent.Message) *results.Record {
	s.records = append(s.records, results.Record{Event: agent.Event{Kind: agent.EventMessage, Turn: s.turn, Message: &m}})
	return &s.records[len(s.records)-1]
}

func (s *script) call(reasoning, tool, argument, result string) *script {
	s.turn++
	arguments, _ := json.Marshal(map[string]string{"command": argument})
	call := agent.Call{ID: "c", Name: tool, Arguments: string(arguments)}
	reply := s.add(agent.Message{Role: agent.RoleAssistant, Reasoning: reasoning, Calls: []agent.Call{call}})
	reply.Usage, reply.Cost = &agent.Usage{Input: 900 + 200*s.turn, Output: 40}, new(0.0011)
	s.add(agent.Message{Role: agent.RoleTool, CallID: "c", Text: result}).Opened = memory.Opened(call)
	return s
}

func (s *script) say(text, answer string) *script {
	s.turn++
	s.add(agent.Message{Role: agent.RoleAssistant, Text: text})
	s.add(agent.User(answer))
	return s
}

const goal = "Put a clean mug on the shelf."

func play(row results.Row) []results.Record {
	start := results.Start{Task: row.Task, Goal: goal, Instructions: "You are in a kitchen.", Opening: "Your task: " + goal}
	if row.Method != results.Baseline {
		start.Advice = memory.Advice{Before: "Lessons from earlier runs:\n- Clean with the sinkbasin command", Shown: []string{"insight-0000"}}
	}
	s := &script{records: []results.Record{{Event: agent.Event{Kind: results.KindStart}, Start: &start}}}
	s.add(agent.System(start.Instructions))
	s.add(agent.User(start.Opening))
	s.call("Mugs are usually on the counter.", "act", "go to countertop 1", "On the countertop 1, you see a mug 1 and a knife 2.")
	s.call("", "act", "take mug 1 from countertop 1", "You pick up the mug 1.")
	if row.Descended {
		s.call("The first lesson may apply. I will check its source.", "bash", "cat /work/corpus/compilation/step-0000.md", "# Rinsing is not cleaning\nOnly `clean X with sinkbasin` changes the state.")
	}
	s.call("", "act", "go to sinkbasin 1", "You arrive at sinkbasin 1.")
	if row.Success {
		s.call("The evidence shows the exact command.", "act", "clean mug 1 with sinkbasin 1", "You clean the mug 1 using the sinkbasin 1.")
	} else {
		s.call("Putting it in the sink should clean it.", "act", "move mug 1 to sinkbasin 1", "You move the mug 1 to the sinkbasin 1.")
		s.call("", "act", "take mug 1 from sinkbasin 1", "Nothing happens. "+markup)
	}
	s.call("", "act", "move mug 1 to shelf 1", "You move the mug 1 to the shelf 1.")
	return append(s.records, results.Record{Event: agent.Event{Kind: results.KindEnd}, End: &row.Result})
}

func saveMemory(t *testing.T, dir, builder string) *memory.Memory {
	t.Helper()
	d := &memory.Draft{Origin: memory.Origin{Builder: builder, Env: "ops", Sources: []string{"train-1"}, Models: map[string]string{"agent": "m"}}, Cost: new(1.25)}
	attempt := func(task, advice string, success bool) memory.Episode {
		e := results.Transcript{Records: play(results.Row{Result: results.Result{Success: success}})[1:]}.Episode()
		e.Task, e.Goal, e.Advice, e.Success, e.Steps = task, goal, advice, success, 5
		return e
	}
	if builder == "daedalus" {
		second := "To clean a thing, hold it and say `clean X with sinkbasin 1`."
		ids := []string{d.Add(attempt("practice-1", "", false)), d.Add(attempt("practice-1", "Use the sink.", false)),
			d.Add(attempt("practice-1", second, true)), d.Add(attempt("practice-1", second, true))}
		d.Add(attempt("practice-2", "", true))
		d.Lessons = []memory.Lesson{{Text: second, Evidence: ids}}
	} else {
		e := attempt("train-1", "", false)
		e.Analysis = &memory.Analysis{Title: "Rinsing is not cleaning", Description: "The agent put the mug in the sink and took that for cleaning.",
			Points: []memory.Point{{Decision: "It moved the mug to the sink.", Support: "You move the mug 1 to the sinkbasin 1."}}}
		id := d.Add(e)
		d.Lessons = []memory.Lesson{
			{Title: "Clean with the sinkbasin command", Text: "Only `clean X with sinkbasin` makes a thing clean. Leaving it in the sink does nothing.", When: "Tasks that ask for a clean thing.", Topic: "clean", Evidence: []string{id}},
			{Title: "Look on counters first", Text: "Crockery is usually on a countertop. " + markup, Evidence: []string{id}},
		}
	}
	m, err := d.Save(filepath.Join(dir, "memories", "ops", builder))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// fixture writes a run of 24 tasks. Against no-memory, wikitrace gains tasks 0 to 11 and loses 12;
// daedalus gains 0 to 2 and has an error on 13. Its last trial has not run the last task.
func fixture(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	arm := func(method string, cost float64, trials ...string) testruns.Arm {
		var m *memory.Memory
		if method != results.Baseline {
			m = saveMemory(t, dir, method)
		}
		return testruns.Arm{
			Key: results.Key{Method: method}, Trials: trials, Transcript: play,
			Row: func(r *results.Row) {
				r.Labels, r.Cost, r.Turns = map[string]string{"type": "clean"}, &cost, int(cost*1000)
				r.Descended, r.Info = method == "wikitrace" && r.Task < testruns.Task(8), map[string]any{"won": r.Success}
			},
			Trial: func(trial *results.Trial) {
				if trial.Licence, trial.Floor = "Text from this env may not be published.", 0.05; m != nil {
					trial.Memory = &results.Memory{Digest: m.Digest, Path: fmt.Sprintf("%smemories/ops/%s", strings.Repeat("../", 5), method), Cost: m.Cost}
				}
			},
		}
	}
	return testruns.Write(t, dir,
		arm("no-memory", 0.012, "000000000000111111111100", "000000000001111111111100", "000000000010111111111100"),
		arm("wikitrace", 0.009, "111111111111011111111100", "111111111111011111111100", "111111110111111111111100"),
		arm("daedalus", 0.014, "1110000000011E1111111100", "110000000010111111111100", "10100000000011111111110."))
}
