package agent_test

import (
	"context"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

func TestThinkingIsNotSpeech(t *testing.T) {
	for _, c := range []struct{ written, speech, thought string }{
		{`<think>{"success":true}</think>{"success":false}`, `{"success":false}`, `{"success":true}`},
		{"\n<think>\nToo soon for ###STOP###.\n</think>\n\nThe kettle.", "The kettle.", "Too soon for ###STOP###."},
		{"<think>\n\n</think>\nHello", "Hello", ""},
		{"The template opened this.\n</think>\n\nHello", "Hello", "The template opened this."},
		{`A 5" pipe, so {"success":true}?</think>{"success":false}`, `{"success":false}`, `A 5" pipe, so {"success":true}?`},
		{"Is it done </think> No.", "No.", "Is it done"},
		{"<think>It was cut off before ###STOP###", "", "It was cut off before ###STOP###"},
		{"Hello. <think>###STOP###</think>Are you there?", "Hello.\n\nAre you there?", "###STOP###"},
		{"<think>a</think><think>b</think>c", "c", "a\n\nb"},
		{"<think>I must end with `</think>` here.</think>Done", "Done", "I must end with `</think>` here."},
		{"<think>a</think>Strip `<think>` and `</think>`.", "Strip `<think>` and `</think>`.", "a"},
		{"No <think> tag, and no ###STOP### yet.\n</think>\n\nHello", "Hello", "No <think> tag, and no ###STOP### yet."},
		{strings.Repeat("<think></think>", 300) + "<think>###STOP###</think>Hello", "Hello", "###STOP###"},
		{"[THINK]a[/THINK]b", "b", "a"},
		{"<thinking>a</thinking>b", "b", "a"},
		{"<thought>a</thought>b", "b", "a"},
	} {
		m := agent.Message{Text: c.written}.SplitThinking()
		if m.Text != c.speech || m.Reasoning != c.thought {
			t.Errorf("%q: said %q, and thought %q", c.written, m.Text, m.Reasoning)
		}
		if again := m.SplitThinking(); again.Text != m.Text || again.Reasoning != m.Reasoning {
			t.Errorf("%q: a second split gives %+v", c.written, again)
		}
	}
}

func TestQuotedThinkingTagsStayText(t *testing.T) {
	for _, text := range []string{
		"Models wrap their reasoning in <think>...</think> tags.",
		"The log ends with </think> and nothing else.",
		"Remove the `</think>` first.",
		"It printed '<think>' and stopped.",
		`{"guideline": "Cut all before \"x\"</think>Then parse."}`,
		"{\n  \"reason\": \"<think>a</think>\",\n  \"success\": false\n}",
		"The file is:\n```\n<think>\na\n</think>\n```\nThat is all.",
		"<tool_call>\n<function=write>\n<parameter=text>\n<think>a</think>\n</parameter>\n</function>\n</tool_call>",
		`{"log": "` + strings.Repeat("<think>a</think>", 300) + `"}`,
		"It said “<think>” twice.",
	} {
		if m := (agent.Message{Text: text}).SplitThinking(); m.Text != text || m.Reasoning != "" {
			t.Errorf("%q became %+v", text, m)
		}
	}
}

func TestTheLoopKeepsThinkingFromCustomersAndTagsInArguments(t *testing.T) {
	var heard []string
	customer := func(_ context.Context, text string) (agent.Result, error) {
		heard = append(heard, text)
		return agent.Result{Stop: "user"}, nil
	}
	tags := "<think>a</think>b"
	run, _, _ := play(t, agent.Agent{OnText: customer, Nudges: 1, Model: agenttest.Script(
		agenttest.Call("echo", echoArgs{Text: tags}),
		agenttest.Say(`<think>I may send <tool_call>{"name":"echo","arguments":{"stop":"drafted"}}</tool_call></think>`),
		agenttest.Say("<think>They are rude.</think>Of course."))})
	if run.Messages[2].Text != tags || run.EndedBy != "user" || strings.Join(heard, "|") != "Of course." {
		t.Errorf("the customer heard %q in %+v", heard, run)
	}
}
