package judge

import (
	"context"
	"errors"
	"math"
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

func TestAgree(t *testing.T) {
	var verifier []bool
	var readings [][]bool
	for cell, n := range map[[2]bool]int{{true, true}: 20, {true, false}: 5, {false, true}: 10, {false, false}: 15} {
		for range n {
			readings, verifier = append(readings, []bool{cell[0], cell[0]}), append(verifier, cell[1])
		}
	}
	a := Agree(verifier, readings)
	// Observed agreement is 0.7, and chance agreement 0.5 × 0.6 + 0.5 × 0.4.
	for name, pair := range map[string][2]float64{
		"precision": {*a.Precision, 0.8}, "recall": {*a.Recall, 2.0 / 3}, "kappa": {*a.Kappa, 0.4}, "repeats": {*a.KappaRepeats, 1},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-12 {
			t.Errorf("%s is %v, want %v", name, pair[0], pair[1])
		}
	}
	if a := Agree([]bool{false}, [][]bool{{false}}); a != (Agreement{Table: Table{BothFail: 1}}) {
		t.Errorf("with no pass at all, nothing is defined: %+v", a)
	}
}
