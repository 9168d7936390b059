package judge

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/memory"
)

func says(text string) agent.Model {
	return agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) { return agenttest.Say(text), nil })
}

var (
	yes = says("Here it is:\n```json\n{\"reason\": \"done\", \"success\": true}\n```")
	no  = says(`{"reason": "not done", "success": false}`)
)

func TestVoteTakesAStrictMajority(t *testing.T) {
	models := memory.Models{Aux: yes, Roles: map[string]agent.Model{"judge-2": no}}
	for n, want := range map[int]bool{0: true, 1: true, 2: false, 3: true} {
		got, verdicts, err := Vote(t.Context(), models, nil, Case{}, n)
		if err != nil || got != want || len(verdicts) != max(n, 1) {
			t.Errorf("%d judges: %v with %d verdicts, %v; want %v", n, got, len(verdicts), err, want)
		}
	}
}

func TestAnUnreadableVerdictIsAnError(t *testing.T) {
	for _, reply := range []string{"", "It passed.", `{"reason": "fine"}`, `{"success": "yes"}`} {
		if _, _, err := Vote(t.Context(), memory.Models{Aux: says(reply)}, nil, Case{}, 1); !errors.Is(err, memory.ErrUnusable) {
			t.Errorf("%q gave %v", reply, err)
		}
	}
}

func TestTheJudgeSeesTheCaseAndNoAdvice(t *testing.T) {
	small := &agenttest.Recorder{Model: agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if len(agenttest.Text(req)) > 12_000 {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultOverflow}
		}
		return yes.Complete(ctx, req)
	})}
	c := Case{Instruction: "TASK", Conditions: []string{"FIRST", "SECOND"}, Changes: "CHANGES", Turns: memory.TurnsOf([]agent.Message{
		agent.System("LESSON"), agent.User("OPENING" + strings.Repeat(" x", 30_000)), {Role: agent.RoleAssistant, Text: "ANSWER"},
	})}
	if passed, _, err := Vote(t.Context(), memory.Models{Aux: small}, nil, c, 1); err != nil || !passed {
		t.Fatal(passed, err)
	}
	requests := small.Requests()
	text := agenttest.Text(requests[len(requests)-1])
	for marker, want := range map[string]bool{"TASK": true, "2. SECOND": true, "CHANGES": true, "OPENING": true, "ANSWER": true, "LESSON": false} {
		if strings.Contains(text, marker) != want {
			t.Errorf("sees %s: %v", marker, !want)
		}
	}
}
