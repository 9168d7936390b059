package memory

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/prompts"
)

// Briefing writes the episode's Rules and Tools for a model that learns from it, or "" if it has
// neither. Every learner is shown this beside the Goal and the rendered Turns, so that no method
// knows more of an env than another. The two take about limit bytes at most, and never more than
// 100,000, which is also what zero means.
func (e Episode) Briefing(set prompts.Set, limit int) (string, error) {
	if limit <= 0 || limit > defaultLimit {
		limit = defaultLimit
	}
	var tools bytes.Buffer
	for _, t := range e.Tools {
		fmt.Fprintf(&tools, "%s: %s\n  parameters: ", t.Name, strings.Join(strings.Fields(t.Description), " "))
		if json.Compact(&tools, t.Parameters) != nil {
			tools.WriteString("unknown")
		}
		tools.WriteByte('\n')
	}
	rules := agent.Clip(strings.TrimSpace(e.Rules), max(limit-tools.Len(), limit/2, 1))
	return set.Render("memory/briefing", map[string]string{
		"Rules": rules, "Tools": agent.Clip(strings.TrimSpace(tools.String()), max(limit-len(rules), limit/2, 1)),
	})
}

// hangUp matches the markers, such as ###STOP###, with which a simulated customer ends a conversation.
var hangUp = regexp.MustCompile(`###[A-Z-]+###`)

// GoalOf returns what a customer has asked for: opening, which stands for their first message, and
// then each of their answers to the agent, on a line of its own. Other user messages, such as notes
// that follow a tool's result or another user message, are left out.
func GoalOf(opening string, turns []Turn) string {
	goal, opened := opening, false
	for i, t := range turns {
		if t.Role != agent.RoleUser {
			continue
		}
		if opened && turns[i-1].Role == agent.RoleAssistant && strings.TrimSpace(turns[i-1].Content) != "" {
			if said := strings.TrimSpace(hangUp.ReplaceAllString(t.Content, "")); said != "" {
				goal += "\n" + said
			}
		}
		opened = true
	}
	return goal
}

// GoalSoFar returns the task as it stands now, for retrieval between turns: the Goal and, if there
// is a customer, all that they have said since.
func (s Situation) GoalSoFar() string {
	if s.Dialogue == nil {
		return s.Goal
	}
	return GoalOf(s.Goal, TurnsOf(s.Dialogue()))
}
