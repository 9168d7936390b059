package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

// A company is a troupe that also plays WikiTrace's compiler and every role of the baselines. Each
// method's writer signs the lesson, so that a test can tell whose advice arrived. Its agent does a job
// right only when the lesson is somewhere in its prompt, or the task is the easy one.
type company struct {
	*troupe
	// easy is part of the opening of a training task that the agent solves unaided.
	easy string

	mu    sync.Mutex
	heard []heard
}

// heard is a request, and the role that it was for: "agent", "customer", or another's first words.
type heard struct{ role, text string }

func enlist(tr *troupe, easy string) *company {
	tr.requests = map[string][]string{}
	return &company{troupe: tr, easy: easy}
}

func signature(method string) string { return "(signed " + method + ")" }

// writerReplies returns the replies to single requests, by the words that those start with.
func (c *company) writerReplies() map[string]any {
	type object = map[string]any
	by := func(method string) string { return c.lesson + " " + signature(method) }
	adding := func(section, method string) object {
		return object{"operations": []object{{"type": "ADD", "section": section, "content": by(method)}}}
	}
	point := []object{{"decision": "It acted.", "support": "It was answered."}}
	return object{
		"You induce workflows":     object{"workflows": []object{{"name": "errand", "steps": []string{"Look around.", by("awm")}}}},
		"You reflect on your":      object{"reflection": c.lesson},
		"You edit an agent's":      object{"operations": []object{{"op": "ADD", "text": by("expel")}}},
		"You describe the situ":    object{"context": "The agent is on an errand."},
		"You write one guideli":    object{"guideline": by("autoguide")},
		"You select guidelines":    object{"selected": []int{1}},
		"You turn one attempt":     object{"analysis": "It tried.", "trigger": "On an errand.", "action": by("erl")},
		"You rank heuristics":      object{"selected": []int{1}},
		"You judge whether an":     object{"success": true},
		"You distil memory":        object{"items": []object{{"title": "Errands", "content": by("reasoningbank")}}},
		"You diagnose an agent":    object{"assessment": "It tried.", "insight": "There is a knack."},
		"You curate an agent's":    adding("rules", "ace"),
		"You curate the playbo":    adding("pitfalls", "preping"),
		"You validate a made":      object{"feasibility": 5, "completion": 1},
		"You get numbered lessons": object{"duplicates": []object{}},
		compilerRole: object{
			"title": "An errand", "description": "It tried.", "key_decisions": point, "failure_causes": point,
			"candidate_insights": []object{{"title": "Errands", "guideline": by("wikitrace")}},
		},
	}
}

const compilerRole = "compiler"

func (c *company) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	role, reply, err := c.answer(ctx, req)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = append(c.heard, heard{role, agenttest.Text(req)})
	reply.Usage, reply.Cost = agent.Usage{Input: 10, Output: 10}, new(0.001)
	return reply, err
}

func (c *company) answer(ctx context.Context, req agent.Request) (role string, reply agent.Response, err error) {
	first := req.Messages[0].Text
	for start, answer := range c.writerReplies() {
		if strings.HasPrefix(first, start) || start == compilerRole && strings.Contains(first, "candidate_insights") {
			data, err := json.Marshal(answer)
			return start, agenttest.Say(string(data)), err
		}
	}
	switch {
	case strings.HasPrefix(first, "You propose practice tasks"):
		_, form := c.draft("task number " + captured(`This is cycle (\d+)`, req.Messages[1].Text))
		return "proposer", agenttest.Call("propose_task", form), nil
	case strings.HasPrefix(first, "You are the Scout"):
		return "scout", agenttest.Call("submit_lessons", map[string]any{"lessons": []string{c.lesson}}), nil
	case strings.Contains(first, "<scenario>"):
		role = "customer"
	default:
		role = captured(`^You (?:are|keep) the (Surveyor|Explorer|Extractor|Judge|Consolidator|guidelines)`, first)
	}
	if role == "" {
		return "agent", c.act(req), nil
	}
	reply, err = c.troupe.Complete(ctx, req)
	return role, reply, err
}

// act plays the agent. Its task is the first user message, less what WikiTrace puts around it.
func (c *company) act(req agent.Request) agent.Response {
	opening := slices.IndexFunc(req.Messages, func(m agent.Message) bool { return m.Role == agent.RoleUser })
	task, turn := req.Messages[opening].Text, 0
	if _, rest, found := strings.Cut(task, "</memory_documents>"); found {
		task, _, _ = strings.Cut(rest, "<similar_past_runs>")
	}
	for _, m := range req.Messages[opening:] {
		if m.Role == agent.RoleAssistant {
			turn++
		}
	}
	taught := strings.Contains(agenttest.Text(req), c.lesson) || strings.Contains(task, c.easy)
	if job := c.job(task, taught); turn < len(job) {
		return job[turn]
	}
	return c.ending
}

// roles returns the roles that were sent a request with this text.
func (c *company) roles(text string) (roles []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range c.heard {
		if strings.Contains(h.text, text) && !slices.Contains(roles, h.role) {
			roles = append(roles, h.role)
		}
	}
	slices.Sort(roles)
	return roles
}

// lampCompany plays in a bedroom, and finds the lamp unaided only to look at a CD.
func lampCompany() *company {
	tr := lampTroupe()
	tr.draft = func(brief string) (string, map[string]any) {
		return draftOf(fmt.Sprintf("look at pen under the desklamp (task %s).", captured(`task number (\d+)`, brief)), "You turn on the desklamp")
	}
	return enlist(tr, "look at cd")
}
