package agent_test

import (
	"context"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

const (
	hi    = `{"name": "echo", "arguments": {"text": "hi"}}`
	ho    = `{"name": "echo", "arguments": {"text": "ho"}}`
	fence = "```"
)

// results returns the tools' results of a run, joined by commas.
func results(run agent.Run) string {
	var texts []string
	for _, m := range run.Messages {
		if m.Role == agent.RoleTool {
			texts = append(texts, m.Text)
		}
	}
	return strings.Join(texts, ",")
}

func TestCallsWrittenAsTextAreRun(t *testing.T) {
	for _, c := range []struct{ written, form, results, rest string }{
		{"<tool_call>\n" + hi + "\n</tool_call>", "tagged", "hi", ""},
		{"That would fail. I will greet.<tool_call>" + hi + "</tool_call>\n<tool_call>" + ho, "tagged", "hi,ho", "That would fail. I will greet."},
		{"<tool_call>" + hi + "</tool_call>\nThis greets them.", "tagged", "hi", "This greets them."},
		{"<think>a</think><tool_call>" + hi + "</tool_call>", "tagged", "hi", ""},
		{"[TOOL_CALLS][" + hi + "," + ho + "]", "tagged", "hi,ho", ""},
		{`[TOOL_CALLS]echo[ARGS]{"text": "hi"}`, "tagged", "hi", ""},
		{`<|python_tag|>{"type": "function", "name": "echo", "parameters": {"text": "hi"}}`, "tagged", "hi", ""},
		{`<function=echo>{"text": "hi"}</function>`, "tagged", "hi", ""},
		{"<tool_call>\n<function=echo>\n<parameter=text>\n12\n</parameter>\n<parameter=times>\n2\n</parameter>\n</function>\n</tool_call>", "tagged", "1212", ""},
		{`<tool_call>{"name": "echo", "arguments": {"text": "</tool_call><think>"}}</tool_call>`, "tagged", "</tool_call><think>", ""},
		{`<tool_call>{"name": "ehco", "arguments": {}}</tool_call>`, "tagged", `Error: there is no tool named "ehco". The tools are: echo.`, ""},
		{fence + "json\n" + hi + "\n" + fence, "fenced", "hi", ""},
		{"I will greet them:\n\n" + fence + "\n" + hi + "\n" + ho + "\n" + fence + "\n", "fenced", "hi,ho", "I will greet them:"},
		{strings.Repeat("f() {x}\n", 300) + "<tool_call>" + hi, "tagged", "hi", strings.Repeat("f() {x}\n", 299) + "f() {x}"},
		{hi, "bare", "hi", ""},
		{hi + "\n" + ho, "bare", "hi,ho", ""},
		{"Next, a greeting.\n" + hi, "bare", "hi", "Next, a greeting."},
		{"Action: " + hi, "bare", "hi", "Action:"},
		{hi + "\n\nNow I wait for the result.", "bare", "hi", "Now I wait for the result."},
		{`{"tool_calls": [{"id": "1", "type": "function", "function": {"name": "echo", "arguments": "{\"text\": \"hi\"}"}}]}`, "bare", "hi", ""},
	} {
		run, events, _ := play(t, agent.Agent{Model: agenttest.Script(agenttest.Say(c.written), agenttest.Say("ok"))})
		if e := events[1]; results(run) != c.results || e.CallsAsText != c.form || e.Message.Text != c.rest || !strings.HasSuffix(c.written, e.Written) || e.Written == "" {
			t.Errorf("%q gave %q as %q, leaving %q", c.written, results(run), e.CallsAsText, e.Message.Text)
		}
	}
}

func TestQuotedCallsAreNotRunOrReadOut(t *testing.T) {
	for _, written := range []string{
		"You can send `" + hi + "` to greet.",
		"The call " + hi + " greets.",
		"For example:\n" + fence + "json\n" + hi + "\n" + fence,
		"For example: <tool_call>" + hi + "</tool_call> or <tool_call>" + ho + "</tool_call>",
		"The file contains this:\n" + hi,
		"I ran this:\n" + hi,
		"I will not send <tool_call>" + hi + "</tool_call> until you agree.",
		"A call looks like this:\n<tool_call>" + hi + "</tool_call>",
		"Here it is:\n" + fence + "\n" + hi + "\n" + fence + "\nShall I go ahead?",
		"From the log:\n" + fence + "\n<tool_call>" + hi + "</tool_call>\n" + fence,
		"From the log:\n" + fence + "\n<tool_call>" + hi + "</tool_call>\nhi\n<tool_call>" + ho + "</tool_call>\nho\n" + fence,
		"> " + hi + "\n\nIs that yours?",
		hi + " is what a greeting takes.",
	} {
		if run, _, _ := play(t, agent.Agent{Model: agenttest.Script(agenttest.Say(written))}); run.Answer() != written || run.EndedBy != agent.EndedByAgent {
			t.Errorf("%q was not left as an answer: %+v", written, run)
		}
		var heard []string
		customer := func(_ context.Context, text string) (agent.Result, error) {
			heard = append(heard, text)
			return agent.Result{Stop: "user"}, nil
		}
		run, _, _ := play(t, agent.Agent{OnText: customer, Model: agenttest.Script(agenttest.Say(written), agenttest.Say("Hello."))})
		if results(run) != "" || strings.Join(heard, "|") != "Hello." {
			t.Errorf("%q ran %q, and the customer heard %q", written, results(run), heard)
		}
	}
}

func TestOtherJSONIsAnAnswer(t *testing.T) {
	for _, written := range []string{
		`{"name": "Ada", "arguments": {"for": 1}}`,
		`{"name": "echo"}`,
		`{"name": "echo", "description": "Repeats.", "parameters": {"type": "object"}}`,
		`{"history": [` + hi + `]}`,
		"Use the <tool_call> tag, or {braces}.",
		strings.Repeat("{", 100_000),
		strings.Repeat(`{"function":`, 2000) + hi + strings.Repeat("}", 2000),
	} {
		customer := func(context.Context, string) (agent.Result, error) { return agent.Result{Stop: "user"}, nil }
		if run, _, _ := play(t, agent.Agent{OnText: customer, Model: agenttest.Script(agenttest.Say(written))}); run.EndedBy != "user" {
			t.Errorf("%.80q: %s", written, run.EndedBy)
		}
	}
}

func TestAModelThatCallsNativelyOnlyQuotesJSONAmongProse(t *testing.T) {
	run, _, _ := play(t, agent.Agent{Model: agenttest.Script(agenttest.Call("echo", echoArgs{Text: "hi"}), agenttest.Say("Done. Your next step:\n"+ho))})
	if results(run) != "hi" {
		t.Errorf("ran %q", results(run))
	}
}

func TestAnUnreadableCallGoesBackToTheModel(t *testing.T) {
	for _, reply := range []agent.Response{
		{UnreadableCall: "the server could not parse it"},
		agenttest.Say(`<tool_call>{"name": "echo", "arguments": {"text": hi}}</tool_call>`),
		agenttest.Say(`{"name": "echo", "arguments": {"text": "h`),
	} {
		run, events, _ := play(t, agent.Agent{Model: agenttest.Script(reply, agenttest.Say(hi), agenttest.Say("ok"))})
		if results(run) != "hi" || !events[2].Injected || !strings.Contains(events[2].Message.Text, "could not be used") {
			t.Errorf("after %+v: %+v", reply, run)
		}
	}
}
