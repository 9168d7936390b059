package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory/daedalus"
	"github.com/agentrt-go/agentrt/sandbox"
)

// A troupe is a scripted model that plays every role of DAEDALUS in one env. Its agent does the job
// right only when the lesson is in its prompt, its Explorer rehearses in the real world, and its
// judge believes only the observations.
type troupe struct {
	lesson string
	// draft writes a task from the Explorer's brief. A condition holds if what it has in backquotes is observed.
	draft func(brief string) (goal string, form map[string]any)
	// job lists the replies that carry out a goal, and ending is the reply after them.
	job    func(goal string, taught bool) []agent.Response
	ending agent.Response
	// afterthought, if set, is what a customer adds before leaving.
	afterthought string
	// before, if set, sees the number of each request, from 1.
	before func(n int)

	mu       sync.Mutex
	count    int
	requests map[string][]string // by role
}

const (
	secretCondition = "SECRET-CONDITION"
	secretReason    = "SECRET-REASON"
)

func draftOf(task, observed string) (string, map[string]any) {
	return task, map[string]any{"task": task, "success_conditions": []string{secretCondition + ": `" + observed + "` is observed."}}
}

func captured(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func (tr *troupe) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	system, text := req.Messages[0].Text, agenttest.Text(req)
	role := captured(`^You (?:are|keep) the (Surveyor|Explorer|Extractor|Judge|Consolidator|guidelines)`, system)
	if role == "" && strings.Contains(system, "<scenario>") {
		role = "customer"
	}
	tr.mu.Lock()
	if tr.count++; tr.before != nil {
		tr.before(tr.count)
	}
	tr.requests[role] = append(tr.requests[role], text)
	tr.mu.Unlock()
	reply := tr.play(role, req)
	reply.Usage, reply.Cost = agent.Usage{Input: 10, Output: 1000}, new(0.001)
	return reply, ctx.Err()
}

func (tr *troupe) play(role string, req agent.Request) agent.Response {
	opening := slices.IndexFunc(req.Messages, func(m agent.Message) bool { return m.Role == agent.RoleUser })
	system, user, turn := req.Messages[0].Text, req.Messages[opening].Text, 0
	for _, m := range req.Messages[opening:] {
		if m.Role == agent.RoleAssistant {
			turn++
		}
	}
	switch role {
	case "Surveyor":
		return agenttest.Call("submit_survey", `{"report": "Errands.", "tags": [{"tag": "errand", "definition": "Any errand.", "target_share": 0.5}, {"tag": "rare", "definition": "None.", "target_share": 0.5}]}`)
	case "Explorer":
		goal, form := tr.draft(user)
		job := tr.job(goal, true)
		if turn < len(job) {
			return job[turn]
		}
		var calls []int
		for _, m := range req.Messages {
			if n, err := strconv.Atoi(captured(`^\[call (\d+)\]`, m.Text)); err == nil && !m.IsError {
				calls = append(calls, n)
			}
		}
		form["solution_calls"], form["tags"] = calls, []string{"errand"}
		return agenttest.Call("submit_task", form)
	case "Judge":
		wanted := captured("`(.*)` is observed", user)
		observations := regexp.MustCompile(`(?m)^observation │ .*(\n  .*)*`).FindAllString(user, -1)
		return agenttest.Say(fmt.Sprintf(`{"reason": %q, "success": %t}`, secretReason, strings.Contains(strings.Join(observations, "\n"), wanted)))
	case "Extractor":
		return agenttest.Say("- " + tr.lesson + "\n- Seen in: " + strings.ReplaceAll(captured(`(?s)<task>\n(.*)\n</task>`, user), "\n", " "))
	case "guidelines":
		return agenttest.Say(fmt.Sprintf("- Guideline %d.", len(captured(`(?s)<current_guidelines>(.*)</current`, user))+len(captured(`(?s)<task>(.*?)</task>`, user))))
	case "Consolidator":
		lessons := []map[string]any{{"text": tr.lesson, "sources": []int{1}}}
		for i, line := range regexp.MustCompile(`Seen in: .*`).FindAllString(user, -1) {
			lessons = append(lessons, map[string]any{"text": line, "sources": []int{i + 1}})
		}
		data, _ := json.Marshal(map[string]any{"heuristics": lessons})
		return agenttest.Say(string(data))
	case "customer":
		if turn == 1 && tr.afterthought != "" {
			return agenttest.Say(tr.afterthought)
		} else if turn > 0 {
			return agenttest.Say("###STOP###")
		}
		return agenttest.Say("Please cancel my pending order. I am " + captured(`(?s)<scenario>.*?(\w+@example.com)`, system))
	}
	if job := tr.job(user, strings.Contains(system, tr.lesson)); turn < len(job) {
		return job[turn]
	}
	return tr.ending
}

// runtime returns a runtime in which every model is the troupe, at a tenth of a cent a call.
func (tr *troupe) runtime(kind envs.Kind, backend sandbox.Backend) *harness.Runtime {
	tr.requests = map[string][]string{}
	return &harness.Runtime{
		Envs: []envs.Kind{kind}, Methods: daedalus.Methods(), Backend: backend,
		Connect: func(harness.Model) (harness.Connection, error) {
			return harness.Connection{Model: tr, Price: &agent.Price{Output: 1}}, nil
		},
	}
}

// practiceExperiment compares no memory with a daedalus arm that has these settings.
func practiceExperiment(out string, c harness.Comparison, settings string) harness.Experiment {
	c.Models = map[string]harness.Model{"agent": {Model: results.Model{Name: "troupe", MaxOutput: 1000}}}
	c.Arms = append([]harness.Arm{{Method: "no-memory"}, {Method: "daedalus", Build: json.RawMessage(settings)}}, c.Arms...)
	return harness.Experiment{Out: out, Comparisons: []harness.Comparison{c}}
}

// passesOnlyWithABank runs an experiment, and checks that every arm but the baseline passes every task.
func passesOnlyWithABank(t *testing.T, rt *harness.Runtime, e harness.Experiment) harness.Summary {
	t.Helper()
	summary, err := rt.Run(t.Context(), e)
	if err != nil || len(summary.Trials) != len(e.Comparisons[0].Arms) {
		t.Fatalf("%d trials: %v", len(summary.Trials), err)
	}
	for _, trial := range summary.Trials {
		rows, err := trial.Rows()
		if err != nil || len(rows) == 0 {
			t.Fatalf("%s has %d rows: %v", trial.Arm, len(rows), err)
		}
		for _, row := range rows {
			if row.Success != (row.Method != results.Baseline) {
				t.Errorf("%s on %s: %+v", row.Arm, row.Task, row.Result)
			}
		}
	}
	return summary
}
