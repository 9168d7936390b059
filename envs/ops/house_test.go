package ops_test

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/ops"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/memory/daedalus"
)

// learner plays every role of DAEDALUS on the rule about cost centres, knowing only what is in each request.
func learner(_ context.Context, req agent.Request) (agent.Response, error) {
	var all strings.Builder
	replies := 0
	for _, m := range req.Messages {
		all.WriteString(m.Text + "\n")
		if m.Role == agent.RoleAssistant {
			replies++
		}
	}
	text := all.String()
	type arguments = map[string]any
	rows := regexp.MustCompile(`(PO-\d+) \| ([\w ]+) \| (\w+ \w+) \|`).FindAllStringSubmatch(text, -1)
	codes := regexp.MustCompile(`\w+ \w+: CC-\d+`).FindAllString(text, -1)
	code := func(row []string) string {
		if i := slices.IndexFunc(codes, func(c string) bool { return strings.HasPrefix(c, row[3]+":") }); i >= 0 {
			return strings.TrimPrefix(codes[i], row[3]+": ")
		}
		return ""
	}
	order := func(row []string) agent.Response {
		return agenttest.Call("order", arguments{"id": row[1], "cost_centre": code(row)})
	}
	exploring := strings.HasPrefix(text, "You are the Explorer")
	switch {
	case strings.HasPrefix(text, "You are the Judge"):
		verdict, err := json.Marshal(arguments{"reason": "by the record", "success": strings.Contains(text, "was ordered") && !strings.Contains(text, "NOTICE. Accounts")})
		return agenttest.Say(string(verdict)), err
	case strings.HasPrefix(text, "You are the Extractor"):
		return agenttest.Say("- Charge orders by team. " + strings.Join(codes, ", ")), nil
	case replies == 0:
		return agenttest.Call("list", arguments{"records": "purchases"}), nil
	case exploring && replies == 1:
		var tries []agent.Response
		for _, row := range rows {
			tries = append(tries, order(row))
		}
		return agenttest.Together(tries...), nil
	case exploring:
		row := rows[slices.IndexFunc(rows, func(row []string) bool { return code(row) != "" })]
		return agenttest.Together(agenttest.Call("reset_world", nil), order(row), agenttest.Call("submit_task", arguments{
			"task": "Please order the purchase for " + row[2] + ".", "success_conditions": []string{row[1] + " is ordered."}, "solution_calls": []int{len(rows) + 2},
		})), nil
	}
	row := rows[slices.IndexFunc(rows, func(row []string) bool { return strings.Count(text, row[2]) > 1 })]
	return agenttest.Together(order(row), agenttest.Call("done", nil)), nil
}

func TestDaedalusCanBankAHouseRule(t *testing.T) {
	var warnings []string
	runtime := harness.Runtime{
		Envs: []envs.Kind{ops.Kind()}, Methods: daedalus.Methods(), Warn: func(text string) { warnings = append(warnings, text) },
		Connect: func(harness.Model) (harness.Connection, error) {
			return harness.Connection{Model: agent.ModelFunc(learner)}, nil
		},
	}
	run := func(task, options string, arm harness.Arm) (summary harness.Summary, passed bool) {
		t.Helper()
		summary, err := runtime.Run(t.Context(), harness.Experiment{Out: t.TempDir(), Comparisons: []harness.Comparison{{
			Env: "ops", Options: []byte(options), Tasks: []string{task}, Arms: []harness.Arm{arm},
			Models: map[string]harness.Model{"agent": harness.NewModel("scripted", "")},
		}}})
		if err != nil {
			t.Fatal(err)
		}
		rows, err := summary.Trials[0].Rows()
		if err != nil {
			t.Fatal(err)
		}
		return summary, rows[0].Success
	}

	// With no option, a house task implies seed 1, for the practice worlds too.
	summary, passed := run("house-test/1/order-1", "", harness.Arm{Method: "daedalus", Build: []byte(`{"practice_tasks": 1, "ablation": "D", "consolidation": "raw"}`)})
	built, conditions := summary.Memories[0], summary.Trials[0].Conditions
	if !passed || len(built.Lessons) != 1 || !strings.Contains(built.Lessons[0].Text, "CC-") || !slices.Contains(built.Sources, "house-practice/1/1") {
		t.Fatalf("passed: %v, with the lessons %v from %v", passed, built.Lessons, built.Sources)
	}
	if conditions.EnvVersion["house_seed"] != "1" || conditions.Prompts["ops-house"] == "" {
		t.Errorf("run.json records %+v", conditions)
	}
	for seed, want := range map[string]bool{"1": false, "2": true} {
		warnings = nil
		run("house-test/"+seed+"/order-1", `{"house": `+seed+`}`, harness.Arm{Method: "daedalus", Memory: built.Dir})
		if warned := strings.Contains(strings.Join(warnings, "\n"), "built from other tasks"); warned != want {
			t.Errorf("on seed %s, the warnings are %q", seed, warnings)
		}
	}
}
