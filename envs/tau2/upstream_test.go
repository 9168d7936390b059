package tau2

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

// These tests compare us with what upstream's v1.0.1 was recorded doing.

func upstream(t *testing.T) *env { return must(load(envs.Source{Data: testenv.Data(t, "tau2")})) }

func recorded(t *testing.T, name string) gjson.Result {
	text := string(must(os.ReadFile(testenv.Data(t, name))))
	if strings.HasSuffix(name, ".jsonl") {
		text = "[" + strings.ReplaceAll(strings.TrimSpace(text), "\n", ",") + "]"
	}
	return gjson.Parse(text)
}

func TestRecordedEpisodes(t *testing.T) {
	e := upstream(t)
	episodes := append(recorded(t, "tau2/oracle/gold.jsonl").Array(), recorded(t, "tau2/oracle/random.jsonl").Array()...)
	calls, goldFailures, failingTasks := 0, 0, map[string]bool{}
	for _, episode := range episodes {
		task, gold := must(e.Practice(t.Context()))[0], episode.Get("task_id").Exists()
		if gold {
			task = envs.Task{ID: episode.Get("task_id").Str}
		}
		hand := &envs.Driver{Seat: open(t, e, task, envs.Host{Raw: true})}
		for _, call := range episode.Get("calls").Array() {
			got := must(hand.Act(t.Context(), call.Get("name").Str, json.RawMessage(call.Get("arguments").Raw)))
			if want := (agent.Result{Text: call.Get("result").Str, IsError: call.Get("error").Bool()}); got != want {
				t.Errorf("%s: %s %s\n got %v\nwant %v", episode.Get("id"), call.Get("name"), call.Get("arguments"), got, want)
			}
			if calls++; gold && got.IsError {
				goldFailures++
				failingTasks[task.ID] = true
			}
		}
		outcome := must(hand.Seat.World.Grade(t.Context(), hand.Run))
		if outcome.Info["db_hash"] != episode.Get("db_hash").Str || gold && outcome.Info["db_match"] != true {
			t.Errorf("%s: %v, want the hash %s", episode.Get("id"), outcome, episode.Get("db_hash"))
		}
		if gold {
			customer := &agenttest.Recorder{Model: says("Hello")}
			open(t, e, task, envs.Host{User: customer})
			prompt := customer.Requests()[0].Messages[0].Text
			if fmt.Sprintf("%x", sha256.Sum256([]byte(prompt))) != episode.Get("user_prompt_sha256").Str {
				t.Errorf("task %s: the customer's prompt is not upstream's:\n%s", task.ID, prompt)
			}
		}
	}
	if len(episodes) != 414 || calls != 2769 || goldFailures != 18 || len(failingTasks) != 15 {
		t.Errorf("%d episodes, %d calls, %d gold failures in %d tasks", len(episodes), calls, goldFailures, len(failingTasks))
	}
}

// Each conversation goes through the real loop, with both sides scripted from the recording, and
// then out again through Export.
func TestRecordedConversations(t *testing.T) {
	e := upstream(t)
	simulations := recorded(t, "tau2/trajectories/gpt-4.1_retail_test.json").Get("simulations")
	var results Results
	var originals []gjson.Result
	matches := 0
	for _, want := range recorded(t, "tau2/trajectories/regraded_v1.0.1.jsonl").Array() {
		id, messages := want.Get("task_id").Str, simulations.Get(`#(id=="`+want.Get("simulation_id").Str+`").messages`)
		replies, steps := map[string][]agent.Response{}, 0
		for _, m := range messages.Array()[1:] {
			reply := agenttest.Say(m.Get("content").Str)
			for _, call := range m.Get("tool_calls").Array() {
				reply.Message.Calls = append(reply.Message.Calls, agent.Call{ID: call.Get("id").Str, Name: call.Get("name").Str, Arguments: call.Get("arguments").Raw})
			}
			if role := m.Get("role").Str; role != "tool" {
				replies[role], steps = append(replies[role], reply), steps+1+min(len(reply.Message.Calls), 1)
			}
		}
		judged := false
		judge := agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
			judged = true
			return agenttest.Say(`{"results": [` + strings.Repeat(`,{"metExpectation": true}`, len(e.tasks[id].Criteria.Assertions))[1:] + `]}`), nil
		})
		seat := open(t, e, envs.Task{ID: id}, envs.Host{User: agenttest.Script(replies["user"]...), Judge: judge})
		run := converse(t, seat, replies["assistant"]...)
		outcome := must(seat.World.Grade(t.Context(), run))
		got := gjson.ParseBytes(must(json.Marshal(outcome.Info)))
		for _, key := range []string{"db_match", "db_hash", "action_matches", "communicate_met"} {
			if got.Get(key).Raw != want.Get(key).Raw {
				t.Errorf("task %s: %s is %s, want %s", id, key, got.Get(key), want.Get(key))
			}
		}
		if outcome.Success != want.Get("db_match").Bool() || judged != want.Get("needs_judge").Bool() || outcome.Steps != steps {
			t.Errorf("task %s: %+v, judged %v; want %d steps and %s", id, outcome, judged, steps, want)
		}
		if outcome.Success {
			matches++
		}
		results.Episodes, originals = append(results.Episodes, Episode{Task: id, Messages: run.Messages, Outcome: outcome}), append(originals, messages)
	}
	if len(originals) != 40 || matches != 33 {
		t.Errorf("%d of %d match, want 33 of 40", matches, len(originals))
	}

	var file bytes.Buffer
	if err := Export(&file, envs.Source{Data: testenv.Data(t, "tau2")}, results); err != nil {
		t.Fatal(err)
	}
	const fields = "#.{id,role,content,tool_calls,error,requestor,turn_idx}"
	for i, simulation := range gjson.GetBytes(file.Bytes(), "simulations").Array() {
		if diff := cmp.Diff(originals[i].Get(fields).Value(), simulation.Get("messages").Get(fields).Value()); diff != "" {
			t.Fatalf("exported simulation %d differs from the recording:\n%s", i, diff)
		}
	}
}

func TestUpstreamsSuitesAndTools(t *testing.T) {
	e := upstream(t)
	if diff := cmp.Diff(Kind().Info.Suites, e.Info().Suites); diff != "" || e.Info().Version["upstream"] != release {
		t.Error(diff, e.Info().Version)
	}
	for _, part := range []string{"train", "test"} {
		if got := string(must(json.Marshal(e.suites["wikitrace-"+part]))); got != recorded(t, "wikitrace/tau3.manifest.json").Get(part+".#.task_id").Raw {
			t.Errorf("wikitrace-%s is %s", part, got)
		}
	}
	const shape = "#.[name,parameters.properties.@keys,parameters.properties.@values.#.[type,items.type]]"
	if diff := cmp.Diff(recorded(t, "tau2/tools.json").Get("#.function").Get(shape).Value(), gjson.GetBytes(must(json.Marshal(e.specs)), shape).Value()); diff != "" {
		t.Error(diff)
	}

	report, err := envtest.Check(t.Context(), e, envtest.Config{Suite: "base"})
	var idleWins []string
	for _, task := range report.Tasks {
		if task.Nop != nil && task.Nop.Success {
			idleWins = append(idleWins, task.ID)
		}
	}
	if err != nil || !slices.Equal(idleWins, strings.Fields("10 12 25 50 57 65")) {
		t.Errorf("doing nothing wins %v; %v", idleWins, err)
	}
}

func TestTheOrderOfPairsDecidesFiveOfUpstreamsTasks(t *testing.T) {
	e := upstream(t)
	var decided []string
	for _, id := range e.suites["base"] {
		hand := &envs.Driver{Seat: open(t, e, envs.Task{ID: id}, envs.Host{})}
		for _, a := range e.tasks[id].Criteria.Actions {
			arguments := gjson.ParseBytes(a.Arguments)
			if len(itemPairs(a)) > 0 {
				arguments = arguments.Get(`{order_id,payment_method_id,"item_ids":item_ids.@reverse,"new_item_ids":new_item_ids.@reverse}`)
			}
			must(hand.Act(t.Context(), a.Name, json.RawMessage(arguments.Raw)))
		}
		if info := must(hand.Seat.World.Grade(t.Context(), hand.Run)).Info; info["db_match"] == false {
			decided = append(decided, fmt.Sprint(id, " ", info["only_pair_order_differs"]))
		}
	}
	if diff := cmp.Diff([]string{"20 true", "21 true", "36 true", "37 true", "100 true"}, decided); diff != "" {
		t.Error(diff)
	}
}

func TestUpstreamHasFivePairsOfTwins(t *testing.T) {
	groups := must(envs.TwinFinder(upstream(t)).Twins(t.Context()))
	if got := fmt.Sprint(groups); got != "[[36 37] [41 42] [71 72] [83 84] [96 97]]" {
		t.Fatalf("the twins are %s", got)
	}
	train := wikitraceSuites()["wikitrace-train"]
	for _, pair := range groups {
		if slices.Contains(train, pair[0]) == slices.Contains(train, pair[1]) {
			t.Errorf("%v should have one training task and one test task of WikiTrace's split", pair)
		}
	}
}
