package viewer

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/memory/store"
)

// A team is a store of customers' conversations, and a viewer that has it open read-only, as another process would.
type team struct {
	*testing.T
	*store.Store
	viewer http.Handler
	played int
}

// oddTenant is a tenant's name that no address or page may take for anything but text.
const oddTenant = "../a b&c#" + markup

func (d *team) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func openTeam(t *testing.T, source string, o store.Options) *team {
	d := &team{T: t}
	o.Seed, o.Compare = 1, 0.5
	d.Store = d.open(source, o)
	d.viewer = d.view(Store{Store: d.open(source, store.Options{ReadOnly: true})})
	return d
}

func (d *team) open(source string, o store.Options) *store.Store {
	s, err := store.Open(d.Context(), source, o)
	d.check(err)
	d.Cleanup(func() { d.check(s.Close()) })
	return s
}

func (d *team) view(stores ...Store) http.Handler {
	h, err := New(nil, stores...)
	d.check(err)
	return h
}

// talk finishes a conversation whose turn 2 teaches a lesson, and reports no outcome.
func (d *team) talk(tenant, subject, goal, lesson string) store.Conversation {
	d.played++
	c, err := d.Begin(d.Context(), store.Start{Tenant: tenant, Subject: subject, Goal: goal, Key: fmt.Sprint(d.played)})
	d.check(err)
	d.check(d.Finish(d.Context(), c.ID, []agent.Message{
		agent.System("Help the customer."), agent.User(goal),
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "1", Name: "read_policy", Arguments: `{"topic": "orders"}`}}},
		{Role: agent.RoleTool, CallID: "1", Text: "The policy says: [[" + lesson + "]]"}, {Role: agent.RoleAssistant, Text: "That is settled."},
	}))
	return c
}

func (d *team) teach(tenant, subject, goal, lesson string) store.Conversation {
	c := d.talk(tenant, subject, goal, lesson)
	d.check(d.Outcome(d.Context(), c.ID, true))
	d.check(d.Learn(d.Context(), deskLearner))
	return c
}

// serve reports the outcomes of n conversations that have no messages. Advice makes nine in ten succeed, against one in five.
func (d *team) serve(tenant string, n int) {
	for range n {
		d.played++
		c, err := d.Begin(d.Context(), store.Start{Tenant: tenant, Goal: fmt.Sprint("I want a refund for order ", d.played), Key: fmt.Sprint(d.played)})
		d.check(err)
		d.check(d.Outcome(d.Context(), c.ID, c.Arm == store.ArmMemory && d.played%10 > 0 || d.played%5 == 1))
	}
}

var policy = regexp.MustCompile(`\[\[(.*?)\]\]`)

// deskLearner draws the lesson that a conversation's policy states. One that starts with "Never" contradicts the first lesson.
var deskLearner = agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
	type object = map[string]any
	system, user := req.Messages[0].Text, req.Messages[1].Text
	answer := object{"reason": "It was settled.", "success": true}
	switch {
	case strings.Contains(system, "candidate_insights"):
		lesson := policy.FindStringSubmatch(user)[1]
		points := []object{{"decision": "It read the policy before it answered.", "support": "Turn 2 has the policy."}}
		answer = object{"title": "The policy settled it", "description": "The agent followed the policy.", "key_decisions": points, "failure_causes": points,
			"candidate_insights": []object{{"title": strings.Join(strings.Fields(lesson)[:3], " "), "guideline": lesson, "applicability": "Questions about an order."}}}
	case strings.Contains(system, `"relations"`):
		answer = object{"relations": []object{{"lesson": 1, "relation": "new"}}}
		if fresh, _, _ := strings.Cut(user, "insight-"); strings.Contains(fresh, `"Never`) {
			answer = object{"relations": []object{{"lesson": 1, "relation": "contradicts", "known": "insight-0001"}}}
		}
	}
	text, err := json.Marshal(answer)
	response := agenttest.Say(string(text))
	response.Cost = new(0.25)
	return response, err
})
