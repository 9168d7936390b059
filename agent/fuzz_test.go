package agent

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func withoutSpace(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}

// Calls lie apart and in order, untagged JSON calls only what is offered, and a reply that makes no call loses no word.
func FuzzTextCalls(f *testing.F) {
	const call = `{"name": "echo", "arguments": {"text": "hi"}}`
	for _, seed := range []string{
		"I will.<tool_call>" + call + "</tool_call>\n<tool_call>" + call, "For example:\n```json\n" + call + "\n```", "[TOOL_CALLS]echo[ARGS]{}",
		"<function=echo>\n<parameter=n>\n2\n</parameter></function>", `{"tool_calls": [{"function": ` + call + "}]} " + call[:30],
	} {
		f.Add(seed, false)
	}
	tools := []ToolSpec{{Name: "echo", Parameters: []byte(`{"properties": {"n": {"type": "integer"}}}`)}}
	f.Fuzz(func(t *testing.T, text string, native bool) {
		end := 0
		for _, found := range findTextCalls(text, tools) {
			if found.start < end || found.end < found.start || found.end > len(text) {
				t.Fatalf("%+v follows a call that ends at %d", found, end)
			}
			if end = found.end; slices.ContainsFunc(found.calls, func(c Call) bool {
				return c.Name == "" || c.Arguments == "" || found.form != formTagged && c.Name != "echo"
			}) {
				t.Fatalf("%+v", found)
			}
		}
		words := strings.NewReplacer(",", "", ";", "")
		if read := readTextCalls(text, tools, native); utf8.ValidString(text) && len(read.calls) == 0 && words.Replace(withoutSpace(read.rest)) != words.Replace(withoutSpace(text)) {
			t.Fatalf("only %q is left", read.rest)
		}
	})
}

// Only tags and space are lost, and all that lies in a plain pair of tags at the start is thinking.
func FuzzSplitThinking(f *testing.F) {
	f.Add("<think>a</think>b `<think>` c[THINK]d")
	f.Add("a\n</think>\nThe tag <thought> is one, </thought> too.")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		m := Message{Text: text}.SplitThinking()
		bare := func(texts ...string) (runes []rune) {
			for _, text := range texts {
				runes = append(runes, []rune(withoutSpace(thinkingTag.ReplaceAllString(text, "")))...)
			}
			slices.Sort(runes)
			return runes
		}
		if !slices.Equal(bare(m.Text, m.Reasoning), bare(text)) {
			t.Fatalf("it became %q and %q", m.Text, m.Reasoning)
		}
		if m := (Message{Text: "<think>" + text + "\n</think>\nDone."}).SplitThinking(); !thinkingTag.MatchString(text) && m.Text != "Done." {
			t.Fatalf("the speech is %q", m.Text)
		}
	})
}
