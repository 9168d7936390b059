package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

func always(verdict agent.Verdict) func(context.Context, agent.Call) (agent.Decision, error) {
	return func(context.Context, agent.Call) (agent.Decision, error) {
		return agent.Decision{Verdict: verdict, Reason: "because"}, nil
	}
}

// stored returns a run's checkpoint as another process would read it.
func stored(t testing.TB, run agent.Run) (c agent.Checkpoint) {
	t.Helper()
	data, err := json.Marshal(run.Checkpoint)
	if err = errors.Join(err, json.Unmarshal(data, &c)); err != nil || run.Checkpoint == nil {
		t.Fatalf("no checkpoint: %v", err)
	}
	return c
}

func allow(id string) map[string]agent.Decision {
	return map[string]agent.Decision{id: {Verdict: agent.Allow}}
}

// paying returns a tool that notes the id of each call that it runs.
func paying(ran *[]string, err error) []agent.Tool {
	return []agent.Tool{agent.NewTool("pay", "Pays.", func(ctx context.Context, _ struct{}) (agent.Result, error) {
		call, _ := agent.CallOf(ctx)
		*ran = append(*ran, call.ID)
		return agent.Result{Text: "paid"}, err
	})}
}

func payments(ids ...string) agent.Response {
	reply := agenttest.Say("")
	for _, id := range ids {
		reply.Message.Calls = append(reply.Message.Calls, agent.Call{ID: id, Name: "pay", Arguments: "{}"})
	}
	return reply
}

// randomAgent returns an agent that meets every limit for some seed, and what it does.
func randomAgent(seed uint64) (agent.Agent, *[]string) {
	random, log := rand.New(rand.NewPCG(seed, 1)), &[]string{}
	tool := func(name string, result agent.Result) agent.Tool {
		return agent.Tool{ToolSpec: agent.ToolSpec{Name: name}, OncePerTurn: name == "once", Run: func(ctx context.Context, _ json.RawMessage) (agent.Result, error) {
			call, _ := agent.CallOf(ctx)
			*log = append(*log, "ran "+call.ID)
			return result, nil
		}}
	}
	replies := []agent.Response{
		agenttest.Call("fail", nil), agenttest.Call("long", nil), agenttest.Call("once", nil), agenttest.Call("once", `{"cut`), agenttest.Call("unknown", nil),
		agenttest.Say(`First this: ` + "\n" + `{"name": "long", "arguments": {}}`), agenttest.Say("Hm."),
	}[:1+seed%7]
	model := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		sent, _ := json.Marshal(req)
		if *log = append(*log, string(sent)); len(req.Messages) > 4 && random.IntN(12) == 0 {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultOverflow}
		}
		reply := replies[random.IntN(len(replies))]
		for range random.IntN(3) {
			reply = agenttest.Together(reply, replies[random.IntN(len(replies))])
		}
		reply.Latency, reply.Usage = time.Duration(1+random.IntN(3))*time.Hour, agent.Usage{Input: 3, Output: 1}
		return reply, nil
	})
	return agent.Agent{
		Model: model, Nudges: 1, Limits: agent.Limits{Turns: 11, Time: 21*time.Hour + 30*time.Minute, Output: 100},
		Tools: []agent.Tool{tool("fail", agent.Errorf("no")), tool("long", agent.Result{Text: strings.Repeat("x", 200), Images: &[]agent.Image{{Data: []byte("GIF89a")}}}), tool("once", agent.Result{})},
		OnEvent: func(e agent.Event) error {
			if data, _ := json.Marshal(e); e.Kind != agent.EventDecision {
				*log = append(*log, string(data))
			}
			return nil
		},
	}, log
}

func TestPausingAtEveryCallChangesNothing(t *testing.T) {
	endings := map[string]bool{}
	for seed := range uint64(100) {
		a, wantLog := randomAgent(seed)
		want, err := a.Run(t.Context(), agent.User("go"))
		if endings[want.EndedBy] = true; err != nil {
			t.Fatal(err)
		}
		a, log := randomAgent(seed)
		a.Approve = always(agent.Pause)
		run, err := a.Run(t.Context(), agent.User("go"))
		for err == nil && run.EndedBy == agent.EndedByPause {
			run, err = a.Resume(t.Context(), stored(t, run), allow(run.Checkpoint.Waiting.ID))
		}
		if err != nil || !reflect.DeepEqual(run, want) || !slices.Equal(*log, *wantLog) {
			t.Fatalf("seed %d: %v\n got %+v\nwant %+v", seed, err, run, want)
		}
	}
	for _, by := range []string{agent.EndedByTurns, agent.EndedByTime, agent.EndedByStuck, agent.EndedByAgent, agent.EndedByContext} {
		if !endings[by] {
			t.Errorf("no run ended by %s", by)
		}
	}
}

func TestParallelCallsAreDecidedOneByOne(t *testing.T) {
	var ran, asked, decided []string
	a := agent.Agent{
		Model: agenttest.Script(payments("a", "b", "c", "d"), agenttest.Say("done")), Tools: paying(&ran, nil), Limits: agent.Limits{Time: 200 * time.Millisecond},
		Approve: func(_ context.Context, call agent.Call) (agent.Decision, error) {
			if asked = append(asked, call.ID); call.ID == "a" {
				time.Sleep(210 * time.Millisecond)
				return agent.Decision{Verdict: agent.Allow}, nil
			}
			return agent.Decision{Verdict: agent.Pause, Reason: "ask"}, nil
		},
		OnEvent: func(e agent.Event) error {
			if e.Kind == agent.EventDecision {
				decided = append(decided, e.Call.ID+" "+string(e.Decision.Verdict))
			}
			return nil
		},
	}
	run, _ := a.Run(t.Context(), agent.User("go"))
	first := stored(t, run)
	if run.EndedBy != agent.EndedByPause || first.Waiting.ID != "b" || first.Reason != "ask" {
		t.Fatalf("%+v", run)
	}
	edited := stored(t, run)
	edited.Messages[1].Calls[1].Arguments = `{"more":1}`
	newer := first
	newer.Format = 2
	for _, c := range []struct {
		from    agent.Checkpoint
		answers map[string]agent.Decision
		want    string
	}{
		{first, nil, "no answer"}, {first, allow("a"), "not pending"}, {first, allow("c"), "no answer"},
		{first, map[string]agent.Decision{"b": {}}, "must be allow"}, {edited, allow("b"), "changed"}, {newer, allow("b"), "format 2"},
	} {
		if run, err := a.Resume(t.Context(), c.from, c.answers); err == nil || !strings.Contains(err.Error(), c.want) || !reflect.DeepEqual(*run.Checkpoint, c.from) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
	run, _ = a.Resume(t.Context(), first, map[string]agent.Decision{"b": {Verdict: agent.Refuse, Reason: "Too much."}, "d": {Verdict: agent.Allow}})
	run, err := a.Resume(t.Context(), stored(t, run), allow("c"))
	if got := fmt.Sprint(ran, asked, decided); err != nil || run.Answer() != "done" || run.Checkpoint != nil ||
		got != "[a c d] [a b c] [a allow b pause b refuse c pause c allow d allow]" || !strings.HasSuffix(run.Messages[3].Text, "refused. Too much.") {
		t.Errorf("%v: %s\n%+v", err, got, run)
	}
}

func TestAFailureNeverRunsACallTwice(t *testing.T) {
	broken := errors.New("broken")
	for _, where := range []string{"tool", "model", "event", "approval"} {
		var ran []string
		healthy := agent.Agent{Model: agenttest.Script(agenttest.Say("done")), Tools: paying(&ran, nil)}
		a := healthy
		switch a.Model = agenttest.Script(payments("a", "b")); where {
		case "tool":
			a.Tools = paying(&ran, broken)
		case "event":
			a.OnEvent = func(e agent.Event) error { return map[string]error{"pay": broken}[e.Tool] }
		case "approval":
			a.Approve = always("")
		}
		failed, err := a.Run(t.Context(), agent.User("go"))
		run, err2 := healthy.Resume(t.Context(), stored(t, failed), nil)
		if err == nil || err2 != nil || fmt.Sprint(ran) != "[a b]" || run.Answer() != "done" || run.Turns != 2 {
			t.Errorf("%s: %v, %v, ran %v", where, err, err2, ran)
		}
	}
}

func TestAFailureAfterTheLastReplyDoesNotAskAgain(t *testing.T) {
	a := agent.Agent{Model: agenttest.Script(agenttest.Say("done")), OnText: func(context.Context, string) (agent.Result, error) { return agent.Result{}, errors.New("broken") }}
	failed, _ := a.Run(t.Context(), agent.User("go"))
	a.OnText = func(_ context.Context, text string) (agent.Result, error) { return agent.Result{Stop: text}, nil }
	if run, err := a.Resume(t.Context(), stored(t, failed), nil); err != nil || run.EndedBy != "done" {
		t.Errorf("%v: %+v", err, run)
	}
}

func TestNoCallOfAnOpeningGoesUnanswered(t *testing.T) {
	var ran []string
	model := &agenttest.Recorder{Model: agenttest.Script(agenttest.Say("done"))}
	_, err := agent.Agent{Model: model, Tools: paying(&ran, nil)}.Run(t.Context(),
		agent.User("go"), payments("a").Message, agent.User("wait"), payments("a", "b").Message, agent.Result{Text: "old"}.Message("a"))
	var results []string
	for _, m := range model.Requests()[0].Messages {
		if m.Role == agent.RoleTool {
			results = append(results, fmt.Sprintf("%s %.5s", m.CallID, m.Text))
		}
	}
	if got := fmt.Sprint(ran, results); err != nil || got != "[b] [a Error call00001 old b paid]" {
		t.Errorf("%v: %s", err, got)
	}
}

func FuzzResume(f *testing.F) {
	var ran []string
	a := agent.Agent{Model: agenttest.Script(payments("a", "b")), Tools: paying(&ran, nil), Approve: always(agent.Pause)}
	run, _ := a.Run(f.Context(), agent.User("go"))
	run, _ = a.Resume(f.Context(), *run.Checkpoint, allow("a"))
	f.Add([]byte(run.Checkpoint.State))
	f.Add([]byte(`{"messages":3,"cleared":[-1],"unanswered":{}}`))
	f.Fuzz(func(t *testing.T, state []byte) {
		from := *run.Checkpoint
		from.State, ran = state, nil
		if _, _ = a.Resume(t.Context(), from, allow("b")); len(ran) > 1 || slices.Contains(ran, "a") {
			t.Fatalf("ran %v", ran)
		}
	})
}
