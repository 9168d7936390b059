package e2e_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/memory/baselines"
	"github.com/agentrt-go/agentrt/memory/daedalus"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

const afterthought = "AFTERTHOUGHT"

// taskShown returns the task as a request states it, apart from the trajectory.
func taskShown(request string) string { return captured(`(?s)<task>(.*?)</task>`, request) }

func TestEveryLearnerSeesTheSameOfAnEpisode(t *testing.T) {
	t.Parallel()
	briefings := map[string]bool{}
	briefing := regexp.MustCompile(`(?s)<agent_instructions>.*</agent_tools>`)
	for _, m := range slices.Concat(wikitrace.Methods(), daedalus.Methods(), baselines.Methods()) {
		v, learnt := retailVenue(t), 0
		v.company.afterthought = afterthought
		args := []string{"build", "--method", m.Name}
		switch m.Name {
		case "daedalus", "daedalus-trace":
			args = append(args, "--practice-tasks", "1", "--build", "successes=1")
		case "preping":
			args = append(args, "--build", "cycles=1", "--build", "cycle_tasks=1")
		}
		v.run(t, t.TempDir(), args...)
		for _, h := range v.company.heard {
			if h.role == "Judge" || !strings.Contains(h.text, "\nuser │ ") { // it grades, or is shown no episode
				continue
			}
			learnt++
			briefings[briefing.FindString(h.text)] = true
			for _, want := range []string{"<policy>", "cancel_pending_order: ", `"order_id":{`, "find_user_id_by_email: email="} {
				if !strings.Contains(h.text, want) {
					t.Errorf("%s: %q was not shown %q", m.Name, h.role, want)
				}
			}
			// AutoGuide describes a point at which the customer had not yet said it.
			if task := taskShown(h.text); strings.Contains(task, afterthought) == (h.role == "You describe the situ") || strings.Contains(task, "###") {
				t.Errorf("%s: %q was told that the task is %q", m.Name, h.role, task)
			}
			for _, unwanted := range []string{v.hidden, secretCondition, "# Lessons from practice", "# Your earlier attempts", "# Memory from", "# Playbook"} {
				if strings.Contains(h.text, unwanted) {
					t.Errorf("%s: %q was shown %q", m.Name, h.role, unwanted)
				}
			}
		}
		if learnt == 0 {
			t.Errorf("%s showed no learner an episode", m.Name)
		}
	}
	if len(briefings) != 1 {
		t.Errorf("the learners were given %d different briefings", len(briefings))
	}
}

func TestRetrievalFollowsWhatTheCustomerHasSaid(t *testing.T) {
	t.Parallel()
	for start, args := range map[string][]string{
		"You describe the situ":     {"--method", "autoguide"},
		"An agent is in the middle": {"--method", "daedalus-curated", "--advise", "retriever=bm25", "--advise", "query=reason_then_retrieve"},
	} {
		v := retailVenue(t)
		v.company.afterthought = afterthought
		v.run(t, t.TempDir(), append([]string{"run", "--task", v.task}, args...)...)
		var tasks []string
		for _, h := range v.company.heard {
			if strings.HasPrefix(h.text, start) && strings.Contains(h.text, v.giveaway) {
				tasks = append(tasks, strings.TrimSpace(taskShown(h.text)))
			}
		}
		if len(tasks) < 2 || strings.Contains(tasks[0], afterthought) || tasks[len(tasks)-1] != tasks[0]+"\n"+afterthought {
			t.Errorf("%s searched for %q", args[1], tasks)
		}
	}
}
