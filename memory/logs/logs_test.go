package logs

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/judge"
)

func folder(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func read(t testing.TB, files map[string]string) *Found {
	found, err := Read(nil, folder(t, files))
	if err != nil {
		t.Fatal(err)
	}
	return found
}

const (
	asked    = `{"role": "user", "content": "List it."}`
	called   = `{"role": "assistant", "content": null, "tool_calls": [{"id": "c", "type": "function", "function": {"name": "ls", "arguments": "{\"dir\": \".\"}"}}]}`
	answered = `{"role": "tool", "tool_call_id": "c", "content": "a.txt"}`
	talk     = "[" + asked + "," + called + "," + answered + "]"

	trajectory = `{"schema_version": "ATIF-v1.7", "agent": {"name": "a", "version": "1"}, "steps": [{"step_id": 1, "source": "user", "message": "List it."},
		{"step_id": 2, "source": "agent", "message": "", "tool_calls": [{"tool_call_id": "c", "function_name": "ls", "arguments": {"dir": "."}}],
		"observation": {"results": [{"source_call_id": "c", "content": "a.txt"}]}}]}`
	simulations = `{"info": {"environment_info": {"domain_name": "retail", "policy": "Be kind."}}, "tasks": [{"user_scenario": "HIDDEN"}], "simulations": [
		{"id": "s", "task_id": "7", "reward_info": {"reward": 1.0, "action_checks": "HIDDEN"}, "messages": [` + asked + `,
		{"role": "assistant", "tool_calls": [{"id": "c", "name": "ls", "arguments": {"dir": "."}}]}, {"role": "tool", "id": "c", "content": "a.txt"}]}]}`
)

func TestEveryFormatGivesTheSameTurns(t *testing.T) {
	want := []memory.Turn{
		{Type: "message", Role: agent.RoleUser, Content: "List it."},
		{Turn: 1, Type: "function_call", Role: agent.RoleAssistant, Name: "ls", Arguments: json.RawMessage(`{"dir":"."}`), Result: "a.txt"},
	}
	for name, c := range map[string]struct {
		files   map[string]string
		outcome string
	}{
		"chat":           {map[string]string{"a.jsonl": "\ufeff" + `{"messages": ` + talk + `, "success": true}` + "\r\n\r\n"}, "success"},
		"partial reward": {map[string]string{"a.json": `[{"messages": ` + talk + `, "metadata": {"reward": 0.5}}]`}, "failure"},
		"bare list":      {map[string]string{"a.json": talk, "settings.json": `{"model": "x"}`}, ""},
		"message a line": {map[string]string{"a.jsonl": asked + "\n" + called + "\n" + answered}, ""},
		"legacy": {map[string]string{"a.json": "[" + asked + `, {"role": "assistant", "function_call": {"name": "ls", "arguments": "{\"dir\": \".\"}"}},
			{"role": "function", "name": "ls", "content": "a.txt"}]`}, ""},
		"responses": {map[string]string{"a.json": `[{"role": "user", "content": [{"type": "input_text", "text": "List it."}]}, {"type": "reasoning"},
			{"type": "function_call", "id": "f", "call_id": "c", "name": "ls", "arguments": "{\"dir\": \".\"}"}, {"type": "function_call_output", "call_id": "c", "output": "a.txt"}]`}, ""},
		"atif":        {map[string]string{"a.json": trajectory}, ""},
		"harbor":      {map[string]string{"t/agent/trajectory.json": trajectory, "t/verifier/reward.txt": "1\n"}, "success"},
		"harbor json": {map[string]string{"t/agent/trajectory.json": trajectory, "t/verifier/reward.txt": "1", "t/verifier/reward.json": `{"reward": 0, "style": 1}`}, "failure"},
		"tau2":        {map[string]string{"a.json": simulations}, "success"},
	} {
		found := read(t, c.files)
		if len(found.Records) != 1 || len(found.Problems) > 0 {
			t.Errorf("%s: %+v", name, found)
			continue
		}
		r := found.Records[0]
		if !reflect.DeepEqual(r.Turns, want) || r.Goal != "List it." || r.Graded != (c.outcome != "") || r.Graded && r.Outcome() != c.outcome || strings.Contains(fmt.Sprint(r), "HIDDEN") {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestALogsRulesToolsAndCustomerReachTheLearner(t *testing.T) {
	const (
		schema = `{"type":"object","properties":{"dir":{"type":"string"}}}`
		tools  = `[{"type": "function", "function": {"name": "ls", "description": "Lists.", "parameters": ` + schema + `}}]`
		rules  = `{"role": "system", "content": "Be kind."}`
	)
	for name, log := range map[string]string{
		"chat": `{"tools": ` + tools + `, "messages": [` + rules + "," + asked + "," + called + "," + answered + `]}`,
		"atif": strings.NewReplacer(`"version": "1"`, `"version": "1", "tool_definitions": `+tools,
			`"step_id": 1`, `"step_id": 1, "source": "system", "message": "Be kind."}, {"step_id": 2`, `"step_id": 2`, `"step_id": 3`).Replace(trajectory),
		"tau2": `{"info": {"environment_info": {"policy": "Be kind.", "tool_defs": {"ls": {"name": "ls", "doc": "Lists.", "params": ` + schema + `}}}}, "simulations": [{"messages": [
			{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Yes?"}, ` + asked + "," + called + "," + answered + `]}]}`,
	} {
		found := read(t, map[string]string{"log.json": log})
		if len(found.Records) != 1 {
			t.Fatal(name, found.Problems)
		}
		r := found.Records[0]
		briefing, err := r.Briefing(nil, 0)
		if err != nil || !strings.Contains(briefing, "Be kind.") || !strings.Contains(briefing, "ls: Lists.\n  parameters: "+schema) || !strings.HasSuffix(r.Goal, "List it.") {
			t.Errorf("%s: goal %q, %v, briefing:\n%s", name, r.Goal, err, briefing)
		}
	}
}

func TestABadRecordIsNamedAndTheRestGoOn(t *testing.T) {
	good := `{"messages": ` + talk + "}"
	found := read(t, map[string]string{
		"a.jsonl": strings.Join([]string{good[:30], good, `{"messages": [{"role": "wizard"}]}`, `{"messages": [` + asked + `]}`, `{"messages": ` + talk + `, "reward": 7}`, `{}`, good}, "\n"),
		"b.json":  "{\n  \"messages\": [\n  {},\n  oops\n]}", "c.json": strings.Repeat("[", 1<<20),
		"d.json":  strings.Replace(simulations, `"id": "s"`, `"termination_reason": "infrastructure_error"`, 1),
		"e.jsonl": asked[:9] + "\n" + called,
	})
	want := []string{"a.jsonl, line 1: it is not valid JSON", `line 3: message 1 has the role "wizard"`, "line 4: the agent says and does nothing", `line 5: the outcome "7"`,
		"line 6: it is not a conversation", "b.json: it is not valid JSON: line 4", "c.json: its JSON is nested", "d.json, simulation 1: it ended with infrastructure_error", "e.jsonl: line 1: it is not valid JSON"}
	if len(found.Records) != 2 || !slices.EqualFunc(found.Problems, want, func(err error, text string) bool { return strings.Contains(err.Error(), text) }) {
		t.Errorf("%d records, and %q", len(found.Records), found.Problems)
	}
}

func TestLabels(t *testing.T) {
	for _, text := range []string{
		"id,success\nx,true\na.jsonl:2,false\nlater,\n", "\ufeffOur labels\r\n\r\nSuccess; ID \r\nYES;x\r\n0,0;a.jsonl:2\r\n;\r\n", "task_id\treward\rx\t1\ra.jsonl:2\t0\r",
		`{"x": true, "a.jsonl:2": "failure"}`, `{"id": "x", "success": 1}` + "\n" + `{"id": "a.jsonl:2", "success": false}`,
	} {
		labels, err := ReadLabels(filepath.Join(folder(t, map[string]string{"l": text}), "l"))
		found := read(t, map[string]string{"a.jsonl": `{"id": "x", "success": false, "messages": ` + talk + "}\n" + talk})
		if unused, r := labels.Apply(found.Records), found.Records; err != nil || len(unused) > 0 || !r[0].Success || !r[1].Graded || r[1].Success || r[1].GradedBy != "labels file" {
			t.Errorf("%q: %v, %v, %+v", text, err, unused, r)
		}
	}
	if unused := (Labels{"a.jsonl:1": true}).Apply(read(t, map[string]string{"a.jsonl": `{"messages": ` + talk + "}"}).Records); len(unused) > 0 {
		t.Error("a file's only line cannot be named")
	}
	for text, want := range map[string]string{"a,b\n1,2": "needs a header", "id,success\nx,maybe": `line 2: the outcome "maybe"`, "id,success\nx,1\nx,0": "both", "id,success": "labels nothing"} {
		if _, err := ReadLabels(filepath.Join(folder(t, map[string]string{"l": text}), "l")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAWikiTraceCorpusKeepsItsLessonsWithNoModel(t *testing.T) {
	im, err := Prepare(read(t, map[string]string{
		"corpus.json": `{"benchmark": "tau3"}`, "results.jsonl": `{"result": "HIDDEN"}`,
		"raw/step-0004/metadata.md": "# tau3_0004_x\n\n- task_type: cancel\n- user_request: Cancel it,\n\tplease.\n- success: False\n- steps: 3 tool calls (cut off)\n",
		"raw/step-0004/solver.full.jsonl": `{"turn": 0, "type": "message", "role": "user", "content": "Cancel it."}` + "\n" + `{"turn": 1, "type": "provider_retry"}` + "\n" +
			`{"turn": 2, "type": "function_call", "role": "assistant", "name": "cancel", "arguments": {"id": 1}, "result": "No.", "is_error": true}` + "\n" + `{"turn": 3, "type": "answer"}`,
		"compilation/compilations.jsonl": `{"step_id": "step-0004", "title": "T", "description": "D", "body": "### Cause 1\n\n**Decision**: Rushed.\n\n**Support**: Turn 2.\n\n## Candidate Insights",` +
			`"insight_items": [{"title": "Ask", "guideline": "Ask first.", "applicability": "Always."}]}`,
	}), nil, true)
	if err != nil || im.NeedsModel() || len(im.Problems) > 0 {
		t.Fatal(im, err)
	} else if err := im.Compile(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	d, e := im.Draft, im.Draft.Episodes[0]
	if want := []memory.Lesson{{Title: "Ask", Text: "Ask first.", When: "Always.", Topic: "cancel", Evidence: []string{e.ID}}}; !reflect.DeepEqual(d.Lessons, want) || d.Env != "tau2" || d.Cost != nil {
		t.Errorf("%+v", d)
	}
	if e.Goal != "Cancel it,\nplease." || e.Success || e.Steps != 3 || len(e.Turns) != 2 || e.Turns[1].Turn != 2 || e.Analysis.Points[0] != (memory.Point{Decision: "Rushed.", Support: "Turn 2."}) {
		t.Errorf("%+v", e)
	}
}

// direct is a Journal that keeps nothing.
type direct struct {
	memory.Journal
	model agent.Model
}

func (d direct) Do(ctx context.Context, _ string, _ any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	return work(ctx, memory.Kit{Models: memory.Models{Agent: d.model}})
}

func TestVersionsAddOnlyWhatIsNew(t *testing.T) {
	model := &agenttest.Recorder{Model: agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		reply := agenttest.Say(`{"success": false, "title": "t", "description": "d", "key_decisions": [{}], "failure_causes": [{}], "candidate_insights": [{"title": "t", "guideline": "g"}]}`)
		if reply.Cost = new(0.25); strings.Contains(agenttest.Text(req), "baffling") {
			reply.Message.Text = "Who knows?"
		}
		return reply, nil
	})}
	var parent *memory.Memory
	add := func(files map[string]string) (*Import, *memory.Memory) {
		im, err := Prepare(read(t, files), parent, true)
		if err != nil {
			t.Fatal(err)
		} else if err := im.Compile(t.Context(), &memory.Lab{Journal: direct{model: model}}); err != nil {
			t.Fatal(err)
		}
		m, err := im.Draft.Save(filepath.Join(t.TempDir(), "m"))
		if err != nil {
			t.Fatal(err)
		}
		parent = m
		return im, m
	}
	add(map[string]string{"a.json": simulations})
	im, second := add(map[string]string{"a.json": simulations, "b.json": talk, "c.json": talk})
	if im.Known != 2 || len(model.Requests()) != 3 || *second.Cost != 0.75 || second.Episodes[1].GradedBy != judge.GradedBy || second.Env != "tau2" || !slices.Contains(second.Sources, "7") {
		t.Errorf("%d known, %d calls, %+v", im.Known, len(model.Requests()), second)
	}
	im, third := add(map[string]string{"a.json": strings.Replace(simulations, "1.0", "0.0", 1), "b.json": strings.Replace(talk, "List", "baffling", 1)})
	if len(im.Problems) != 2 || len(third.Episodes) != 2 || third.Parent != second.Digest {
		t.Errorf("%q, %+v", im.Problems, third)
	}
}

func TestAMemoryOfTwoEnvsClaimsNeither(t *testing.T) {
	im := &Import{Draft: &memory.Draft{Origin: memory.Origin{Env: "appworld"}, Episodes: []memory.Episode{{}}}}
	if im.noteEnv("tau2", false); im.Draft.Env != "" || im.Draft.Episodes[0].Labels[LabelEnv] != "appworld" {
		t.Errorf("%+v", im.Draft)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{talk, trajectory, simulations, "id,success\nx,1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(folder(t, map[string]string{"a": text}), "a")
		if found, err := Read(nil, path); err != nil || len(found.Records)+len(found.Problems) == 0 {
			t.Errorf("neither a record nor a problem: %v", err)
		}
		if labels, err := ReadLabels(path); err == nil && len(labels) == 0 {
			t.Error("neither a label nor an error")
		}
	})
}
