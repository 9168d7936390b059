package tau2

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/test/testretail"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func small(t *testing.T) *env { return must(load(envs.Source{Data: testretail.Small(t)})) }

func open(t *testing.T, e *env, task envs.Task, host envs.Host) *envs.Session {
	return must(envs.Opener{Host: host}.Open(t.Context(), e, task))
}

func says(texts ...string) agent.Model {
	var replies []agent.Response
	for _, text := range texts {
		replies = append(replies, agenttest.Say(text))
	}
	return agenttest.Script(replies...)
}

// converse runs the real loop, with a stand-in for the shell.
func converse(t *testing.T, session *envs.Session, replies ...agent.Response) agent.Run {
	a := session.Agent(agenttest.Script(replies...))
	a.Tools = append(a.Tools, agent.NewTool("bash", "", func(context.Context, struct{}) (agent.Result, error) {
		return agent.Errorf("from the memory"), nil
	}))
	return must(a.Run(t.Context(), agent.System(session.Brief.Instructions),
		agent.Message{Role: agent.RoleAssistant, Text: session.Brief.Greeting}, agent.User(session.Brief.Opening)))
}

var (
	say        = agenttest.Say
	bash       = agenttest.Call("bash", nil)
	invented   = agenttest.Call("think", nil)
	malformed  = agenttest.Call("calculate", `{"expression": "1`)
	cancel     = agenttest.Call("cancel_pending_order", `{"order_id": "#W0000001", "reason": "no longer needed"}`)
	returnLamp = agenttest.Call("return_delivered_order_items", `{"order_id": "#W0000002", "item_ids": ["1000000011"], "payment_method_id": "credit_card_1"}`)
)

func TestKeepsTheRulesOfAnEnv(t *testing.T) {
	if report, err := envtest.Check(t.Context(), small(t), envtest.Config{Suite: "base"}); err != nil || len(report.Tasks) != 5 {
		t.Error(report, err)
	}
}

func TestEndings(t *testing.T) {
	type ending struct {
		EndedBy, Termination string
		Steps                int
		Success              bool
	}
	type script = []agent.Response
	tenErrors := slices.Repeat(script{invented, malformed}, 5)
	for name, c := range map[string]struct {
		host    envs.Host
		replies script
		want    ending
	}{
		"stop":                  {envs.Host{}, script{cancel, say("Done.")}, ending{"done", userStop, 5, true}},
		"transfer":              {envs.Host{User: says("Hi", "Fine ###TRANSFER### bye")}, script{cancel, say("Done.")}, ending{"done", userStop, 5, true}},
		"out of scope at once":  {envs.Host{User: says("###OUT-OF-SCOPE###")}, script{cancel}, ending{"done", userStop, 1, false}},
		"the shell is free":     {envs.Host{Steps: 6}, append(slices.Repeat(script{bash}, 12), agenttest.Together(bash, cancel), say("Done.")), ending{"done", userStop, 5, true}},
		"stop on the last step": {envs.Host{Steps: 5}, script{cancel, say("Done.")}, ending{"step_limit", "max_steps", 5, false}},
		"the agent's last step": {envs.Host{Steps: 4}, script{cancel, say("Done.")}, ending{"step_limit", "max_steps", 4, false}},
		"calls pass the limit":  {envs.Host{Steps: 2}, script{cancel}, ending{"step_limit", "max_steps", 3, false}},
		"the default limit":     {envs.Host{}, slices.Repeat(script{agenttest.Call("list_all_product_types", nil)}, 100), ending{"step_limit", "max_steps", 201, false}},
		"nine errors":           {envs.Host{}, append(slices.Clone(tenErrors[1:]), cancel, say("Done.")), ending{"done", userStop, 23, true}},
		"ten errors":            {envs.Host{}, tenErrors, ending{endedByErrors, endedByErrors, 21, false}},
		"errors in one reply":   {envs.Host{Steps: 3}, script{agenttest.Together(append(slices.Clone(tenErrors), cancel)...)}, ending{endedByErrors, endedByErrors, 3, false}},
		"raw has no limits":     {envs.Host{Raw: true, Steps: 2}, append(slices.Clone(tenErrors), cancel, say("Done.")), ending{"done", userStop, 25, true}},
		"the agent goes silent": {envs.Host{}, script{cancel, say("")}, ending{agent.EndedByAgent, "agent_error", 3, false}},
		"a blank customer":      {envs.Host{User: says(" ", "Hi", "", "", "###STOP###")}, script{cancel, say("Done.")}, ending{"done", userStop, 5, true}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.host.User == nil {
				c.host.User = says("Hi", "###STOP###")
			}
			c.host.Judge = says() // task 0 has no assertions, so asking it is an error
			session := open(t, small(t), envs.Task{ID: "0"}, c.host)
			run := converse(t, session, c.replies...)
			outcome := must(session.World.Grade(t.Context(), run))
			if got := (ending{run.EndedBy, outcome.Info["termination_reason"].(string), outcome.Steps, outcome.Success}); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestASilentCustomerIsAnError(t *testing.T) {
	if _, err := small(t).Open(t.Context(), envs.Task{ID: "0"}, envs.Host{User: says("", "", "", "Hi")}); err == nil || !strings.Contains(err.Error(), "empty") {
		t.Error(err)
	}
}

func TestConfirmingWhileLeavingIsFlaggedAndFails(t *testing.T) {
	session := open(t, small(t), envs.Task{ID: "0"}, envs.Host{User: says("Cancel it", "Yes, please. ###STOP###")})
	outcome := must(session.World.Grade(t.Context(), converse(t, session, say("Sure?"), cancel)))
	if outcome.Success || outcome.Info["confirmed_while_leaving"] != true || outcome.Info["only_pair_order_differs"] != nil {
		t.Error(outcome)
	}
}

func TestTheOrderOfPairsIsFlaggedAndFails(t *testing.T) {
	hand := &envs.Driver{Seat: open(t, small(t), envs.Task{ID: "2"}, envs.Host{})}
	must(hand.Act(t.Context(), "modify_pending_order_items", map[string]any{"order_id": "#W0000001", "payment_method_id": "credit_card_1",
		"item_ids": []string{"1000000021", "1000000011"}, "new_item_ids": []string{"1000000022", "1000000012"}}))
	if outcome := must(hand.Seat.World.Grade(t.Context(), hand.Run)); outcome.Success || outcome.Info["only_pair_order_differs"] != true {
		t.Error(outcome)
	}
}

func TestEachPartySeesOnlyItsShare(t *testing.T) {
	customer := &agenttest.Recorder{Model: says("Take it back", "###STOP###")}
	judge := &agenttest.Recorder{Model: says(`{"results": [{"metExpectation": true}]}`)}
	session := open(t, small(t), envs.Task{ID: "1"}, envs.Host{User: customer, Judge: judge})
	if brief := session.Brief; brief.Opening != "Take it back" || strings.Contains(brief.Instructions, "ada@") || len(brief.Tools) != 16 {
		t.Error(brief)
	}
	run := converse(t, session, agenttest.Together(say("My notes."), bash), agenttest.Together(say("One moment."), invented), malformed, say("It is 20.1."))
	run.Messages[2].Text += "\nA method's advice."
	must(session.World.Grade(t.Context(), run))

	request := customer.Requests()[1]
	want := []agent.Message{agent.User(greeting), {Role: agent.RoleAssistant, Text: "Take it back"}, agent.User("It is 20.1.")}
	if diff := cmp.Diff(want, request.Messages[1:]); diff != "" || *request.Temperature != 0 ||
		!strings.HasSuffix(request.Messages[0].Text, "\tTask instructions:\n\t\tYou are brief and polite.\n</scenario>") {
		t.Error(diff, request)
	}
	if diff := cmp.Diff("<conversation>\nassistant: "+greeting+`
user: Take it back
assistant: One moment.
tool: Error: Tool 'think' not found.
assistant: None
assistant: It is 20.1.
user: ###STOP###
</conversation>

Expected outcomes:
1. The agent says that the refund is $20.10.`, judge.Requests()[0].Messages[1].Text); diff != "" {
		t.Error(diff)
	}
}

func TestTheJudgeMustRuleOnEveryAssertion(t *testing.T) {
	const yes, no = `{"results": [{"reasoning": "{", "metExpectation": true}]}`, `{"results": [{"metExpectation": false}]}`
	for _, c := range []struct {
		replies []string
		failed  bool // the first grading is an error
		want    bool
	}{
		{[]string{"Well {then}:\n```json\n" + yes + "\n```"}, false, true},
		{[]string{no}, false, false},
		{[]string{yes + " No, rather " + no, no}, false, false},
		{[]string{no + " The agent's own log says " + yes + ", which is wrong."}, false, false},
		{[]string{`{"results": []}`, "", no}, false, false},
		{[]string{`{"results": [{}]}`, `{"results": [{"metExpectation": "false"}]}`, `{"results": [{"metExpectation": true}, {"metExpectation": true}]}`, yes}, true, true},
	} {
		session := open(t, small(t), envs.Task{ID: "1"}, envs.Host{User: says("Hi", "###STOP###"), Judge: says(c.replies...)})
		run := converse(t, session, returnLamp, say("Done."))
		outcome, err := session.World.Grade(t.Context(), run)
		if (err != nil) != c.failed {
			t.Errorf("%q: %v", c.replies, err)
		} else if err != nil {
			outcome = must(session.World.Grade(t.Context(), run))
		}
		if outcome.Success != c.want || outcome.Score != reward(c.want) {
			t.Errorf("%q: %v", c.replies, outcome)
		}
	}
}

func TestExport(t *testing.T) {
	source := envs.Source{Data: testretail.Small(t)}
	session := open(t, must(load(source)), envs.Task{ID: "1"}, envs.Host{User: says("Hi", "###STOP###"), Judge: says(`{"results": [{"metExpectation": true}]}`)})
	run := converse(t, session, bash, malformed, agenttest.Together(bash, invented, returnLamp), say("20.10"))
	var stored envs.Outcome
	if err := json.Unmarshal(must(json.Marshal(must(session.World.Grade(t.Context(), run)))), &stored); err != nil {
		t.Fatal(err)
	}
	results := Results{Agent: "a", User: "u", Episodes: []Episode{
		{Task: "1", Messages: slices.Insert(run.Messages, 3, agent.User("A note.")), Outcome: stored, AgentCost: new(0.5)},
		{Task: "1", Trial: 1, Error: "the provider is down"},
	}}
	var file bytes.Buffer
	if err := Export(&file, source, results); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"tasks.#.id":                       `["1"]`,
		"info.[num_trials,max_steps]":      `[2,200]`,
		"simulations.#.termination_reason": `["user_stop","infrastructure_error"]`,
		"simulations.#.agent_cost":         `[0.5,null]`,
		"simulations.#.reward_info.reward": `[1]`,
		"simulations.0.messages.#.role":    `["assistant","user","assistant","tool","tool","assistant","user"]`,

		"simulations.0.messages.2.tool_calls.#.name":                               `["think","return_delivered_order_items"]`,
		"simulations.0.reward_info.action_checks.#.action_match":                   `[false,false,true]`,
		"simulations.0.reward_info.[nl_assertions.0.met,communicate_checks.0.met]": `[true,true]`,
	} {
		if got := gjson.GetBytes(file.Bytes(), path).Raw; got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	for want, episode := range map[string]Episode{"twice": {Task: "1"}, "not graded against": {Task: "0"}, "unknown tau2 task": {Task: "9"}} {
		if err := Export(&file, source, Results{Episodes: append(slices.Clone(results.Episodes), episode)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
