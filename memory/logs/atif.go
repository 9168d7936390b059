package logs

import (
	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/atif"
)

var atifRoles = map[string]agent.Role{"system": agent.RoleSystem, "user": agent.RoleUser, atif.SourceAgent: agent.RoleAssistant}

// atifMessages returns the conversation of a parsed Trajectory, without its subagents' own. If agentrt
// wrote it, whatever a method added is left out.
func atifMessages(t atif.Trajectory) (messages []agent.Message) {
	ours := t.Agent.Name == atif.AgentName
	for _, s := range t.Steps {
		if ours && s.Extra[atif.KeyInjected] == true {
			continue
		}
		m := agent.Message{Role: atifRoles[s.Source], Text: string(*s.Message), Reasoning: s.Reasoning}
		if plain, ok := s.Extra[atif.KeyPlain].(string); ok && ours {
			m.Text = plain
		}
		for _, c := range s.Calls {
			m.Calls = append(m.Calls, agent.Call{ID: c.ID, Name: c.Name, Arguments: string(c.Arguments)})
		}
		messages = append(messages, m)
		for _, r := range s.Results() {
			// A terminal's agent sends several commands and sees one screen, which follows the last.
			if r.CallID == "" && len(s.Calls) > 0 {
				r.CallID = s.Calls[len(s.Calls)-1].ID
			}
			messages = append(messages, agent.Message{Role: agent.RoleTool, CallID: r.CallID, Text: string(r.Content), IsError: r.Extra[atif.KeyError] == true})
		}
	}
	return messages
}
