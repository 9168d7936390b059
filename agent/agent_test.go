package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

type echoArgs struct {
	Text  string `json:"text" desc:"what to say"`
	Times int    `json:"times,omitempty"`
	Stop  string `json:"stop,omitempty"`
}

func echo() agent.Tool {
	return agent.NewTool("echo", "Repeats.", func(_ context.Context, a echoArgs) (agent.Result, error) {
		return agent.Result{Text: strings.Repeat(a.Text, max(a.Times, 1)), Stop: a.Stop}, nil
	})
}

// play runs a with the echo tool, and fails if any request has a history that a server would refuse.
func play(t *testing.T, a agent.Agent) (agent.Run, []agent.Event, []agent.Request) {
	t.Helper()
	var events []agent.Event
	recorder := &agenttest.Recorder{Model: a.Model}
	a.Model, a.Tools = recorder, append(a.Tools, echo())
	a.OnEvent = func(e agent.Event) error { events = append(events, e); return nil }
	run, err := a.Run(t.Context(), agent.User("go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, req := range append(recorder.Requests(), agent.Request{Messages: run.Messages}) {
		seen := map[string]bool{"": true}
		for i, m := range req.Messages {
			if m.Role == agent.RoleUser && m.Text == "" {
				t.Error("an empty user message")
			}
			for j, c := range m.Calls {
				if seen[c.ID] || !strings.HasSuffix(c.Arguments, "}") || req.Messages[i+j+1].CallID != c.ID {
					t.Errorf("a server would refuse %+v", c)
				}
				seen[c.ID] = true
			}
		}
	}
	return run, events, recorder.Requests()
}

func TestEndings(t *testing.T) {
	hi, stop := agenttest.Call("echo", echoArgs{Text: "hi"}), agenttest.Call("echo", echoArgs{Stop: "won"})
	slow, cut := hi, agenttest.Say("half a")
	slow.Latency, cut.Truncated = time.Hour, true
	bye := func(context.Context, string) (agent.Result, error) { return agent.Result{Stop: "user"}, nil }
	for name, c := range map[string]struct {
		agent agent.Agent
		by    string
		turns int
	}{
		"text":              {agent.Agent{Model: agenttest.Script(hi, agenttest.Say("a"))}, agent.EndedByAgent, 2},
		"nudged once":       {agent.Agent{Model: agenttest.Script(agenttest.Say("a"), agenttest.Say("b")), Nudges: 1}, agent.EndedByAgent, 2},
		"a call resets it":  {agent.Agent{Model: agenttest.Script(agenttest.Say("a"), hi, agenttest.Say("b"), agenttest.Say("c")), Nudges: 1}, agent.EndedByAgent, 4},
		"turns":             {agent.Agent{Model: agenttest.Script(hi, hi, hi), Limits: agent.Limits{Turns: 2}}, agent.EndedByTurns, 2},
		"won on last turn":  {agent.Agent{Model: agenttest.Script(stop), Limits: agent.Limits{Turns: 1}}, "won", 1},
		"time":              {agent.Agent{Model: agenttest.Script(slow, slow, slow), Limits: agent.Limits{Time: 90 * time.Minute}}, agent.EndedByTime, 2},
		"hook":              {agent.Agent{Model: agenttest.Script(hi), AfterCalls: func([]agent.Call) string { return "hook" }}, "hook", 1},
		"customer":          {agent.Agent{Model: agenttest.Script(agenttest.Say("a")), OnText: bye}, "user", 1},
		"cut-off text":      {agent.Agent{Model: agenttest.Script(cut, agenttest.Say("a")), OnText: bye, Nudges: 1}, "user", 2},
		"calls after stops": {agent.Agent{Model: agenttest.Script(agenttest.Together(stop, agenttest.Call("echo", echoArgs{Stop: "lost"})))}, "won", 1},
	} {
		if run, _, _ := play(t, c.agent); run.EndedBy != c.by || run.Turns != c.turns {
			t.Errorf("%s: ended by %s after %d turns", name, run.EndedBy, run.Turns)
		}
	}
}

func TestBadCallsComeBackAsErrorsAndStayInTheTranscript(t *testing.T) {
	ping := agent.NewTool("ping", "", func(context.Context, struct{}) (agent.Result, error) { return agent.Result{Text: "pong"}, nil })
	ping.OncePerTurn = true
	cut := agenttest.Call("ping", "")
	cut.Truncated = true
	for want, reply := range map[string]agent.Response{
		"The tools are: ping, echo": agenttest.Call("ehco", nil),
		`You wrote: {"text":"a`:     agenttest.Call("echo", `{"text":"a`),
		"You wrote: [1]":            agenttest.Call("echo", `[1]`),
		`"text" is missing`:         agenttest.Call("echo", `{"text":null}`),
		"wrong type":                agenttest.Call("echo", `{"text":1}`),
		"cut off":                   cut,
		"once per reply":            agenttest.Together(agenttest.Call("ping", ""), agenttest.Call("ping", "")),
	} {
		reply.Message.Calls[0].ID = ""
		written := reply.Message.Calls[0]
		run, events, _ := play(t, agent.Agent{Model: agenttest.Script(reply, agenttest.Say("ok")), Tools: []agent.Tool{ping}})
		if got := run.Messages[len(run.Messages)-2]; !got.IsError || !strings.Contains(got.Text, want) || events[1].Message.Calls[0] != written {
			t.Errorf("want %q, got %+v after %+v", want, got, events[1].Message)
		}
	}
}

// window is a model that refuses a request of more than size bytes.
func window(size int, m agent.Model) agent.Model {
	return agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if len(agenttest.Text(req)) > size {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultOverflow}
		}
		return m.Complete(ctx, req)
	})
}

func TestOverflowClearsTheContextAndNotTheTranscript(t *testing.T) {
	big := agenttest.Call("echo", echoArgs{Text: "é", Times: 5000})
	run, events, requests := play(t, agent.Agent{Model: window(2800, agenttest.Script(big, big, big, agenttest.Say("ok"))), Limits: agent.Limits{Output: 1001}})
	last := requests[len(requests)-1].Messages
	if run.Answer() != "ok" || !strings.Contains(last[2].Text, "removed") || !strings.Contains(last[6].Text, "9000 bytes left out") {
		t.Errorf("the model last saw %+v", last)
	}
	if len(run.Messages[2].Text) != 10000 || len(events[2].Message.Text) != 10000 || events[7].Kind != agent.EventTrim {
		t.Error("the transcript lost a result, or does not tell of the trim")
	}
	if run, _, _ := play(t, agent.Agent{Model: window(99, agenttest.Script(agenttest.Say(strings.Repeat("a", 99)))), Nudges: 1}); run.EndedBy != agent.EndedByContext {
		t.Errorf("with nothing to clear, ended by %q", run.EndedBy)
	}
}

func TestNotes(t *testing.T) {
	for keep, want := range map[bool]int{true: 2, false: 1} {
		note := func(context.Context, []agent.Message) (agent.Note, error) {
			return agent.Note{Text: "psst", Keep: keep}, nil
		}
		_, events, requests := play(t, agent.Agent{Model: agenttest.Script(agenttest.Call("echo", nil), agenttest.Say("ok")), BeforeTurn: note})
		if got := strings.Count(agenttest.Text(requests[1]), "psst"); got != want || !events[1].Injected {
			t.Errorf("keep %v: %d notes in the second request", keep, got)
		}
	}
}

func TestFailuresAreErrorsAndNotEndings(t *testing.T) {
	boom := errors.New("boom")
	broken := agent.NewTool("t", "", func(context.Context, struct{}) (agent.Result, error) { return agent.Result{}, boom })
	ctx, cancel := context.WithCancel(t.Context())
	for _, a := range []agent.Agent{
		{Model: agenttest.Script()},
		{Model: window(0, agenttest.Script(agenttest.Say("a")))},
		{Model: agenttest.Script(agenttest.Call("t", nil), agenttest.Say("a")), Tools: []agent.Tool{broken}},
		{Model: agenttest.Script(agenttest.Say("a")), OnEvent: func(agent.Event) error { return boom }},
		{Model: agenttest.Script(agenttest.Say("a")), OnText: func(context.Context, string) (agent.Result, error) { return agent.Result{}, boom }},
		{Model: agenttest.Script(agenttest.Call("t", nil), agenttest.Say("a")), AfterCalls: func([]agent.Call) string { cancel(); return "" }},
	} {
		if run, err := a.Run(ctx, agent.User("go")); err == nil || run.EndedBy != "" || len(run.Messages) == 0 {
			t.Errorf("got %+v, %v", run, err)
		}
	}
}

func TestSchema(t *testing.T) {
	want := `{"type":"object","properties":{"stop":{"type":"string"},"text":{"type":"string","description":"what to say"},"times":{"type":"integer"}},"required":["text"]}`
	if got := string(echo().Parameters); got != want {
		t.Errorf("got %s", got)
	}
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	for limit := -1; limit < 20; limit++ {
		if got := agent.Clip("aé世🙂aé世🙂", limit); !utf8.ValidString(got) || !strings.Contains(got, "left out") {
			t.Errorf("%d: %q", limit, got)
		}
	}
}

func Example() {
	type args struct {
		City string `json:"city" desc:"the city's name"`
	}
	weather := agent.NewTool("weather", "Tells the weather.", func(_ context.Context, a args) (agent.Result, error) {
		return agent.Result{Text: "Rain in " + a.City}, nil
	})
	model := agenttest.Script(agenttest.Call("weather", args{City: "Oslo"}), agenttest.Say("Take an umbrella.")) // or one from agent/openai

	run, err := agent.Agent{Model: model, Tools: []agent.Tool{weather}}.Run(context.Background(), agent.User("What should I pack?"))
	fmt.Println(run.Messages[2].Text)
	fmt.Println(run.Answer(), run.EndedBy, err)
	// Output:
	// Rain in Oslo
	// Take an umbrella. agent_stopped <nil>
}
