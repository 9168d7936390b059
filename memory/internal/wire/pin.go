package wire

import (
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

// PinUser pins what the user said after the opening request, so that a learner sees a correction however
// long the conversation is.
func PinUser(turns []memory.Turn) {
	opened := false
	for i, t := range turns {
		if t.Role == agent.RoleUser {
			// An agent that has no tools is sent its commands' output in the user's name.
			turns[i].Pinned, opened = opened && !strings.HasPrefix(t.Content, "<returncode>"), true
		}
	}
}
