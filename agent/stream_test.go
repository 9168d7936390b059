package agent_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/agent/internal/deltatest"
	"github.com/agentrt-go/agentrt/agent/retry"
)

// streamed plays one reply in pieces. It returns the listener, the reply as the loop read it, and the
// speech that had been delivered before the reply was complete.
func streamed(t testing.TB, pieces ...string) (l *deltatest.Listener, reply agent.Message, early string) {
	l = &deltatest.Listener{}
	model := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		for _, piece := range pieces {
			req.OnDelta(agent.Delta{Kind: agent.DeltaText, Text: piece})
		}
		early = l.Reply.Text
		return agenttest.Say(strings.Join(pieces, "")), nil
	})
	unreadable := false
	onEvent := func(e agent.Event) error {
		if unreadable = unreadable || e.Injected; e.Usage != nil {
			reply = *e.Message
		}
		return nil
	}
	a := agent.Agent{Model: model, Tools: []agent.Tool{echo()}, OnDelta: l.Add, OnEvent: onEvent, Limits: agent.Limits{Turns: 1}}
	if _, err := a.Run(context.Background(), agent.User("go")); err != nil {
		t.Fatal(err)
	}
	if unreadable {
		reply.Text = ""
	}
	if !l.Heard(reply) || l.Deltas[len(l.Deltas)-1].Kind != agent.DeltaEnd {
		t.Fatalf("%q: the deltas %v do not add up to %+v", pieces, l.Deltas, reply)
	}
	return l, reply, early
}

const echoCall = `{"name": "echo", "arguments": {"text": "secret"}}`

// Each text has the speech that must be delivered before the reply is complete.
var spoken = map[string]string{
	"Hello, wörld 🌦.": "Hello, wörld 🌦.",
	"  a < b, x[0] and {1, 2}:\n```go\nif a {\n\tb()\n}\n```\nDone.":   "  a < b, x[0] and {1, 2}:\n```go\nif a {\n\tb()\n}\n```\nDone.",
	"<think>\nsecret\n</think>\n\nHi there.":                           "Hi there.",
	"\n[THINK]secret[/THINK]Hi.":                                       "Hi.",
	"◁think▷secret◁/think▷ Hi.":                                        "Hi.",
	"<think>a `</think>` and <think> secret</think>Hi.":                "Hi.",
	"<think></think>Hi.":                                               "Hi.",
	"<think>secret, never closed":                                      "",
	"Hi.\n<thinking>secret</thinking>\nBye.":                           "Hi.",
	"The tag <think> opens thinking.":                                  "The tag",
	"One moment.\n<tool_call>" + echoCall + "</tool_call>":             "One moment.",
	"<think>secret</think>One moment.\n```json\n" + echoCall + "\n```": "One moment.",
	"[" + echoCall + "]":                                               "",
	`<tool_call>{"name": "echo", "secret`:                              "",
}

func TestThinkingAndCallsAreNeverStreamedAsSpeech(t *testing.T) {
	for text, want := range spoken {
		splits := [][]string{strings.Split(text, "")}
		for at := range len(text) {
			splits = append(splits, []string{text[:at], text[at:]})
		}
		for _, pieces := range splits {
			l, reply, early := streamed(t, pieces...)
			if early != want || l.Restarts > 0 || strings.Contains(reply.Text, "secret") {
				t.Fatalf("%q: early speech %q, want %q; deltas %v", pieces, early, want, l.Deltas)
			}
		}
	}
}

func TestTextThatTurnsOutToBeThinkingIsWithdrawn(t *testing.T) {
	if l, reply, _ := streamed(t, "I wonder.", "\n</think>\n", "Hi."); l.Restarts != 1 || reply.Text != "Hi." {
		t.Errorf("%v", l.Deltas)
	}
}

func FuzzStreamedText(f *testing.F) {
	for text := range spoken {
		f.Add(text, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var pieces []string
		for rest := text; rest != ""; {
			n := min(int(size%16)+1, len(rest))
			pieces, rest = append(pieces, rest[:n]), rest[n:]
		}
		// Only a closing tag with no opening one can show that delivered speech was thinking.
		if _, reply, early := streamed(t, pieces...); !strings.Contains(text, "/") && reply.Text != "" && len(reply.Calls) == 0 &&
			!strings.HasPrefix(strings.TrimSpace(reply.Text), strings.TrimSpace(early)) {
			t.Fatalf("%q was delivered, and the speech is %q", early, reply.Text)
		}
	})
}

func TestARetryStartsAgainAndAFailureLeavesNothing(t *testing.T) {
	failures := 2
	flaky := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		req.OnDelta(agent.Delta{Kind: agent.DeltaText, Text: "Hel"})
		if failures--; failures >= 0 {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultTransient}
		}
		return agenttest.Say("Hello"), nil
	})
	var l deltatest.Listener
	_, err := agent.Agent{Model: flaky, OnDelta: l.Add}.Run(t.Context(), agent.User("go"))
	if _, failed := errors.AsType[*agent.Fault](err); !failed || l.Restarts != 1 || !l.Heard(agent.Message{}) {
		t.Errorf("%v, %v", err, l.Deltas)
	}
	l = deltatest.Listener{}
	run, err := agent.Agent{Model: retry.New(retry.Config{FirstWait: time.Microsecond}).Model(flaky), OnDelta: l.Add}.Run(t.Context(), agent.User("go"))
	if err != nil || l.Restarts != 1 || l.Reply.Text != "Hello" || run.Turns != 1 {
		t.Errorf("%v, %v", err, l.Deltas)
	}
}

func TestAModelThatDoesNotStreamIsHeardWhole(t *testing.T) {
	var l deltatest.Listener
	reply, err := agent.Stream(t.Context(), agenttest.Script(agenttest.Together(agenttest.Say("<think>a</think>b"), agenttest.Call("echo", nil))), agent.Request{OnDelta: l.Add})
	if err != nil || reply.Message.Text != "b" || !l.Heard(reply.Message) || len(l.Deltas) != 3 {
		t.Errorf("%v, %v", err, l.Deltas)
	}
}
