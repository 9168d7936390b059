package openai

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
)

// This file rewrites a history for servers whose chat template refuses what others accept. Only the
// copy that is sent changes, and only after such a refusal.

var shortID = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)

func strictHistory(messages []agent.Message, quirks quirk) []agent.Message {
	if quirks&(alternating|noSystem) != 0 {
		messages = alternate(messages, quirks&noSystem != 0)
	}
	if quirks&shortIDs != 0 {
		messages = shortenIDs(messages)
	}
	return messages
}

// alternate makes the user and the assistant take turns, beginning with the user, and loses no text.
// A user's message after a tool's result joins that result, as such templates allow only the
// assistant there.
func alternate(messages []agent.Message, noSystem bool) (out []agent.Message) {
	for _, m := range messages {
		previous := agent.RoleSystem
		if len(out) > 0 {
			previous = out[len(out)-1].Role
		}
		if m.Role == agent.RoleSystem && (noSystem || previous != agent.RoleSystem) {
			m.Role = agent.RoleUser
		}
		switch {
		case m.Role == agent.RoleAssistant && previous == agent.RoleSystem:
			out = append(out, agent.User(provider.OpeningLine), m)
		case m.Role == agent.RoleAssistant && previous == m.Role:
			m.Text = paragraphs([]string{out[len(out)-1].Text, m.Text})
			out[len(out)-1] = m
		case len(out) > 0 && m.Role != agent.RoleTool && (previous == m.Role || previous == agent.RoleTool && m.Role == agent.RoleUser):
			last := &out[len(out)-1]
			last.Text, last.Images = paragraphs([]string{last.Text, m.Text}), slices.Concat(last.Images, m.Images)
		default:
			out = append(out, m)
		}
	}
	return out
}

// shortenIDs gives every call an id of nine letters or digits, which is all that Mistral's models take.
func shortenIDs(messages []agent.Message) []agent.Message {
	shorten := func(id string) string {
		if id == "" || shortID.MatchString(id) {
			return id
		}
		return fmt.Sprintf("%x", sha256.Sum256([]byte(id)))[:9]
	}
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		m.CallID, m.Calls = shorten(m.CallID), slices.Clone(m.Calls)
		for j := range m.Calls {
			m.Calls[j].ID = shorten(m.Calls[j].ID)
		}
	}
	return messages
}
