package tau2

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
)

const goodDraft = `{"purpose": "p", "tags": ["ignored"], "success_conditions": ["The order is cancelled."],
 "scenario": {"reason_for_call": "Your pending order is No Longer Needed.", "known_info": "You are ada@example.com.", "behavior": "Insist.", "unknown_info": "ada_park_1"},
 "actions": [
  {"name": "find_user_id_by_email", "arguments": {"email": "ada@example.com"}},
  {"name": "get_user_details", "arguments": {"user_id": "ada_park_1"}},
  {"name": "calculate", "arguments": {"expression": "100 + 23"}},
  {"name": "cancel_pending_order", "arguments": {"order_id": "#W0000001", "reason": "no longer needed"}}
 ], "communicate_info": ["60.1"]}`

func TestPracticeWorld(t *testing.T) {
	e := small(t)
	hand := &envs.Driver{Seat: open(t, e, must(e.Practice(t.Context()))[0], envs.Host{User: says()})}
	if _, ok := hand.Seat.World.(envs.Customer); ok {
		t.Error("a practice world has a customer")
	}
	for range 20 {
		must(hand.Act(t.Context(), "think", struct{}{}))
	}
	must(hand.Act(t.Context(), "cancel_pending_order", json.RawMessage(cancel.Message.Calls[0].Arguments)))
	for arguments, want := range map[string]string{
		`{"path": ""}`:                               "orders: 4 records",
		`{"path": "orders"}`:                         "#W0000001: cancelled, ada_park_1",
		`{"path": "orders", "offset": 3}`:            "1 of 4 orders, from offset 3:\n#W0000004",
		`{"path": "users", "offset": 99}`:            "0 of 2 users",
		`{"path": "orders.#W0000001.items.1.price"}`: "40.0",
		`{"path": "orders.#W0000001.items.2"}`:       `Error: orders.#W0000001.items has no "2"`,
		`{"path": "tasks"}`:                          "Error: nothing is at",
	} {
		if got := must(hand.Act(t.Context(), "read_db", json.RawMessage(arguments))); !strings.Contains(got.Text, want) || got.Stop != "" {
			t.Errorf("%s gave %+v, want %q", arguments, got, want)
		}
	}
	changes := must(hand.Seat.World.(envs.Describer).Changes(t.Context()))
	if !strings.HasPrefix(changes, `orders.#W0000001.status: "pending" -> "cancelled"`) || strings.Count(changes, "\n") != 3 {
		t.Error(changes)
	}
}

func TestADraftIsPlayedByTheCustomer(t *testing.T) {
	e := small(t)
	if form := must(e.DraftForm(envs.Host{})); !strings.Contains(string(form.Parameters), "reason_for_call") || form.Description == "" {
		t.Error(form)
	}
	text := strings.Replace(goodDraft, `"purpose"`, `"nl_assertions": ["It is polite."], "purpose"`, 1)
	task, rejection, err := e.Validate(t.Context(), must(e.Practice(t.Context()))[0], json.RawMessage(text))
	if rejection != "" || err != nil || !regexp.MustCompile(`^gen_retail_[0-9a-f]{8}$`).MatchString(task.ID) ||
		task.Instruction != "Your pending order is No Longer Needed." || len(task.Conditions) != 2 {
		t.Fatal(task, rejection, err)
	}
	customer := &agenttest.Recorder{Model: says("Hi", "###STOP###")}
	seat := open(t, e, task, envs.Host{User: customer, Judge: says()})
	run := converse(t, seat, agenttest.Call("read_db", `{"path": "orders"}`), cancel, say("Done."))
	if outcome := must(seat.World.Grade(t.Context(), run)); outcome.Info["db_match"] != true || run.Messages[4].Text != "Error: Tool 'read_db' not found." {
		t.Error(outcome, run.Messages[4])
	}
	if prompt := customer.Requests()[0].Messages[0].Text; !strings.Contains(prompt, "Task instructions:\n\t\tInsist.") {
		t.Error(prompt)
	}
}

func TestDraftsThatWillNotDo(t *testing.T) {
	e := small(t)
	const cancelling = `"cancel_pending_order", "arguments": {"order_id": "#W0000001", "reason": "no longer needed"}`
	for _, c := range [][3]string{
		{`"Insist."`, `" "`, "needs a reason_for_call"},
		{`["The order is cancelled."]`, `[""]`, "success_conditions"},
		{`["60.1"]`, `"60.1"`, "communicate_info may not be a JSON string"},
		{`["60.1"]`, `["61"]`, `"61" is in no action's result`},
		{`"actions"`, `"steps"`, "from 1 to 100 actions"},
		{`"#W0000001"`, `"#W0000002"`, "Action 4 (cancel_pending_order) fails"},
		{`"calculate"`, `"read_db"`, "Tool 'read_db' not found"},
		{"Insist.", "Name #w0000001.", `gives away the id "w0000001"`},
		{"Insist.", "Name gift_card_1.", "gives away the id"},
		{"Insist.", "Name 1000000012.", "gives away the id"},
		{"No Longer Needed", "unwanted", `uses "no longer needed"`},
		{`"find_user_id_by_email", "arguments": {"email": "ada@example.com"}`, `"list_all_product_types"`, `uses "ada_park_1"`},
		{cancelling, `"get_order_details", "arguments": {"order_id": "#W0000001"}`, "doing nothing would pass"},
		{cancelling, `"modify_pending_order_items", "arguments": ` + string(e.tasks["2"].Criteria.Actions[2].Arguments), "Change only one"},
		{goodDraft, "[", "not valid JSON"},
	} {
		_, rejection, err := e.Validate(t.Context(), envs.Task{Context: domain}, json.RawMessage(strings.Replace(goodDraft, c[0], c[1], 1)))
		if err != nil || !strings.Contains(rejection, c[2]) {
			t.Errorf("with %s: %q, %v; want %q", c[1], rejection, err, c[2])
		}
	}
}
