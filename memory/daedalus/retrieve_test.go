package daedalus

import (
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

func TestTheQueryHasAllThatACustomerSaid(t *testing.T) {
	say := func(text string) agent.Message { return agent.Message{Role: agent.RoleAssistant, Text: text} }
	spoken := []agent.Message{agent.User("Hello."), say("How can I help?"), agent.User("Return my lamp."), say("Shall I?"), agent.User("Yes.")}
	r := newRetrieval(Advisor{}, memory.Situation{Goal: "Hello.", Dialogue: func() []agent.Message { return spoken }}, nil)
	history := append(spoken[:5:5], say("One moment"), agent.User("A nudge."))
	if got, want := r.latestTexts(history), "Hello.\nReturn my lamp.\nYes.\nOne moment"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
