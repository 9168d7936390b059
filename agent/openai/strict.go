package openai

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
)

// This file rewrites a history for servers whose chat template refuses what others accept. Only the
// copy that is sent changes, and only after such a refusal.

var (
	orderRefused = regexp.MustCompile(`(?i)roles? must alternate|alternate between|unexpected role|expected last role|invalid_request_message_order|` +
		`must (start|begin) with (a |the )?.?user|first .{0,20}message .{0,20}(must|should) .{0,20}user|successive user|system message must be at the beginning`)
	systemRefused = regexp.MustCompile(`(?i)system role (is )?not supported|only user and assistant roles|developer instruction is not enabled`)
	idRefused     = regexp.MustCompile(`(?i)\bids?\b.{0,80}\b(length of 9|length 9|9 (alphanumeric|characters)|nine letters)`)
	shortID       = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)
)

// openingLine goes before a conversation that the assistant opens, as it does with a customer.
const openingLine = "(The conversation begins.)"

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
			out = append(out, agent.User(openingLine), m)
		case m.Role == agent.RoleAssistant && previous == m.Role:
			m.Text = paragraphs([]string{out[len(out)-1].Text, m.Text})
			out[len(out)-1] = m
		case len(out) > 0 && m.Role != agent.RoleTool && (previous == m.Role || previous == agent.RoleTool && m.Role == agent.RoleUser):
			out[len(out)-1].Text = paragraphs([]string{out[len(out)-1].Text, m.Text})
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
