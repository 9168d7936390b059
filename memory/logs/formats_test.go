package logs

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	useBlock    = `{"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "ls", "input": {"dir": "."}}]}`
	resultBlock = `{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "a.txt"}]}`
	finished    = `{"role": "assistant", "content": "One file."}`
)

// otherFormats each hold the same conversation, with the user ann.
var otherFormats = map[string]string{
	"anthropic": `{"system": "Be kind.", "metadata": {"user_id": "ann"}, "messages": [` + asked + "," + useBlock + "," + resultBlock + "," + finished + `]}`,
	"requests and replies": `{"request": {"user": "ann", "messages": [` + asked + `]}, "response": ` + useBlock + "}\n" +
		`{"request": {"user": "ann", "messages": [` + asked + "," + useBlock + "," + resultBlock + `]}, "response": {"error": {"message": "busy"}}}` + "\n" +
		`{"request": {"user": "ann", "messages": [` + asked + "," + useBlock + "," + resultBlock + `]}, "response": {"choices": [{"message": ` + finished + `}]}}`,
	"responses": `{"user": "ann", "input": [` + asked + `, {"type": "custom_tool_call", "call_id": "c", "name": "ls", "input": "."},` +
		`{"type": "custom_tool_call_output", "call_id": "c", "output": "a.txt"}], "output": [` + finished + `]}`,
	"langfuse rows, newest first": `{"traceId": "t", "type": "GENERATION", "sessionId": "s", "input": ` + strconv.Quote(talk) + `, "output": "One file."}` + "\n" +
		`{"traceId": "t", "type": "GENERATION", "sessionId": "s", "input": [` + asked + `], "output": ` + called + "}\n" + `{"traceId": "t", "type": "SPAN", "userId": "ann"}`,
	"langfuse page":  `{"meta": {}, "data": [{"id": "t", "userId": "ann", "input": "x", "observations": [{"type": "GENERATION", "input": {"messages": ` + talk + `}, "output": ` + finished + `}]}]}`,
	"langfuse trace": `[{"id": "t", "timestamp": "", "projectId": "p", "userId": "ann", "input": ` + talk + `, "output": "One file."}]`,
	"older spans": `{"context": {"trace_id": "t"}, "attributes": {"enduser.id": "ann", "gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "List it.", "gen_ai.prompt.1.role": "assistant",` +
		`"gen_ai.prompt.1.tool_calls.0.id": "c", "gen_ai.prompt.1.tool_calls.0.name": "ls", "gen_ai.prompt.1.tool_calls.0.arguments": "{\"dir\": \".\"}",` +
		`"gen_ai.prompt.2.role": "tool", "gen_ai.prompt.2.tool_call_id": "c", "gen_ai.prompt.2.content": "a.txt", "gen_ai.completion.0.content": "One file."}}`,
}

func TestCallsAndTracesBecomeOneConversation(t *testing.T) {
	for name, log := range otherFormats {
		found := read(t, map[string]string{"a.json": log})
		if got := outlines(found.Records); len(found.Problems) > 0 || !slices.Equal(got, []string{"user:List it. | ls(.)=a.txt | assistant:One file."}) || found.Records[0].Labels[labelSubject] != "ann" {
			t.Errorf("%s: %q, %q", name, got, found.Problems)
		}
	}
	scored := otherFormats["langfuse rows, newest first"] + "\n" + `{"traceId": "t", "name": "success", "value": 0}`
	if r := read(t, map[string]string{"a.json": scored}).Records[0]; !r.Graded || r.Success {
		t.Errorf("a Langfuse score: %+v", r)
	}
}

func TestNothingIsLostInSilence(t *testing.T) {
	found := read(t, map[string]string{
		"a.json": `{"user": "ann", "metadata": {"plan": "pro", "subject": "Hi", "log": "x", "seats": 3}, "messages": [` + asked + `, {"type": "novel_item", "x": 1},` +
			`{"role": "assistant", "tool_calls": [{"id": "k", "function": "shred", "arguments": {"path": "a"}}]}, {"role": "tool", "tool_call_id": "k", "content": "", "error": {"message": "denied"}}]}`,
		"b.json":  "{\"messages\": [{\"role\": \"user\", \"content\": \"Caf\xe9\"}, " + called + "]}",
		"c.jsonl": `{"messages": ` + talk + "}\n{\"messages\": \"Caf\xe9\"}",
		"d.json":  `{"traceId": "t", "attributes": {"gen_ai.operation.name": "chat"}}`, "settings.json": "{}", "notes.txt": "", ".git/a.json": talk,
	})
	r := found.Records[0]
	delete(r.Labels, labelLog)
	if !maps.Equal(r.Labels, map[string]string{"subject": "ann", "plan": "pro", "seats": "3", "metadata.subject": "Hi", "metadata.log": "x"}) ||
		outline(r) != `user:List it. | tool:{"type": "novel_item", "x": 1} | shred(a)=denied` {
		t.Errorf("%v: %s", r.Labels, outline(r))
	}
	want := []string{"b.json: it is not UTF-8", "c.jsonl, line 2: it is not UTF-8", "d.json: it has model calls without their messages"}
	if len(found.Records) != 2 || len(found.Skipped) != 3 || !slices.EqualFunc(found.Problems, want, func(err error, text string) bool { return strings.Contains(err.Error(), text) }) {
		t.Errorf("%d records, %q, %q", len(found.Records), found.Problems, found.Skipped)
	}
}

func TestAHarborTrialIsOneEpisode(t *testing.T) {
	found := read(t, map[string]string{
		"t/verifier/reward.txt":   "1",
		"t/agent/trajectory.json": strings.Replace(trajectory, "{", `{"continued_trajectory_ref": "trajectory.cont-1.json", `, 1),
		"t/agent/trajectory.cont-1.json": `{"schema_version": "ATIF-v1.7", "agent": {"name": "a"}, "steps": [
			{"step_id": 1, "source": "user", "message": "List it.", "is_copied_context": true}, {"step_id": 2, "source": "agent", "message": "One file."}]}`,
		"t/agent/trajectory.summarization-1-summary.json": trajectory, "t/agent/sessions/s.jsonl": user("List it.") + says("One file."),
	})
	if got := outlines(found.Records); len(found.Problems) > 0 || !slices.Equal(got, []string{"user:List it. | ls(.)=a.txt | assistant:One file."}) || !found.Records[0].Success {
		t.Errorf("%q, %q", got, found.Problems)
	}
}

func TestOneOfFiveIsNoSuccess(t *testing.T) {
	rated := func(id string, score int) string {
		return fmt.Sprintf(`{"id": %q, "score": %d, "messages": %s}`, id, score, talk)
	}
	files := map[string]string{"a.json": rated("a", 1), "b.json": rated("b", 5)}
	if found := read(t, files); len(found.Records) > 0 || len(found.Problems) != 2 {
		t.Errorf("%+v", found)
	}
	found, err := Scanner{Labels: Labels{"a": false, "b": true, "c": true}}.Scan(nil, folder(t, files))
	if err != nil || len(found.Records) != 2 || found.Records[0].Success || !slices.Equal(found.Unused, []string{"c"}) {
		t.Errorf("with labels: %+v, %v", found, err)
	}
	if files["b.json"] = rated("b", 0); !read(t, files).Records[0].Success {
		t.Error("1 of 0 and 1 is no success")
	}
}

func TestALabelThatCannotBeReadIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"id,success,note\n1,true,\"Hello\" was all\n2,false,x\n3,false,y\n": "line 2: a quote", "Title\nid,note,success\n1,\"open,true\n2,x,false\n": "line 3: a quote",
		"id,success\n1,true\n2\n": "line 3: it is too short", "id,score\na,1\nb,4\n": "line 3: the outcome \"4\" is on a scale", "id,success\nCaf\xe9,true": "line 2: it is not UTF-8",
		`{"id": 1, "success": true}` + "\n" + `{"id": 2, "succes_": false}`: `line 2: it has an id but no "success"`, `[{"idd": 1, "success": true}]`: `item 1: it has an outcome but no "id"`,
		`[{"id": 1, "success": true}, 7]`: "item 2",
	} {
		if _, err := ReadLabels(filepath.Join(folder(t, map[string]string{"l": text}), "l")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
	text := "id,success,note\n1,true,a 5\" nail\n2,false,\"two\nlines\"\n3,false\n"
	if got, err := ReadLabels(filepath.Join(folder(t, map[string]string{"l": text}), "l")); err != nil || !maps.Equal(got, Labels{"1": true, "2": false, "3": false}) {
		t.Errorf("%v, %v", got, err)
	}
}
