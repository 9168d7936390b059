package logs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

// grows marks a record whose conversation may be longer when its log is next read. It gives each beginning
// of the conversation a key, so that the part which a memory has can be recognised. Results are left out of the
// keys, because a log can be read between a call and its result. seed tells like conversations apart.
func (r *Record) grows(seed string) {
	r.keys = make([]string, len(r.Turns))
	h := sha256.New()
	fmt.Fprintf(h, "%q", seed)
	for i, t := range r.Turns {
		if t.Role != agent.RoleSystem {
			fmt.Fprintf(h, "%s %d %d %d %s%s%s", t.Role, len(t.Content), len(t.Name), len(t.Arguments), t.Content, t.Name, t.Arguments)
		}
		r.keys[i] = hex.EncodeToString(h.Sum(nil)[:8])
	}
}

// newPart cuts from r the longest beginning that is known, and reports whether the agent does anything in
// the rest. The request stays, so that the rest can be understood.
func (r *Record) newPart(known func(key string) bool) bool {
	from := len(r.keys) - 1
	for from > 0 && !known(r.keys[from-1]) {
		from--
	}
	if from <= 0 {
		return true
	}
	old, rest := r.Turns[:from], r.Turns[from:]
	if !slices.ContainsFunc(rest, byAgent) {
		return false
	}
	gap := fmt.Sprintf("[Turns up to %d were imported before, as another episode. The agent's last words in them: %s]", from-1, agent.Clip(lastWords(old), 1000))
	r.Turns = append(memory.TurnsOf([]agent.Message{agent.User(r.Goal), note(gap)}), rest...)
	r.Steps = 0
	for i := range r.Turns {
		if r.Turns[i].Turn = i; r.Turns[i].IsCall() {
			r.Steps++
		}
	}
	return true
}

func byAgent(t memory.Turn) bool { return t.Role == agent.RoleAssistant }

func lastWords(turns []memory.Turn) string {
	for _, t := range slices.Backward(turns) {
		if byAgent(t) && strings.TrimSpace(t.Content) != "" {
			return t.Content
		}
	}
	return "(none)"
}
