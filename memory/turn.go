package memory

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
)

// A Turn is one row of an episode's raw log: a message, or a call with its result.
type Turn struct {
	Turn      int             `json:"turn"`
	Type      string          `json:"type"` // "message" or "function_call"
	Role      agent.Role      `json:"role"`
	Content   string          `json:"content,omitempty"`
	Reasoning string          `json:"reasoning,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Result    string          `json:"result,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	// Pinned marks a message that [Render] keeps whatever else it cuts, such as a user's correction.
	Pinned bool `json:"pinned,omitempty"`
}

// IsCall reports whether t is a call and not a message.
func (t Turn) IsCall() bool { return t.Type == "function_call" }

// Action returns what a call did: its only argument if that is a string, and otherwise all of them
// as JSON.
func (t Turn) Action() string {
	if _, value, ok := t.onlyArgument(); ok {
		return value
	}
	return string(t.Arguments)
}

// namedArguments writes a lone string as name=text, so that code is not hidden behind JSON's escapes.
func (t Turn) namedArguments() string {
	if name, value, ok := t.onlyArgument(); ok {
		return name + "=" + value
	}
	return string(t.Arguments)
}

func (t Turn) onlyArgument() (name, value string, ok bool) {
	var args map[string]string
	if json.Unmarshal(t.Arguments, &args) != nil || len(args) != 1 {
		return "", "", false
	}
	name = slices.Collect(maps.Keys(args))[0]
	return name, args[name], true
}

// TurnsOf makes a raw log of a conversation. Text beside a call counts as its reasoning.
// An image becomes a placeholder.
func TurnsOf(messages []agent.Message) []Turn {
	var turns []Turn
	waiting := map[string][]int{} // calls with no result yet, by id; foreign logs repeat ids
	for _, m := range messages {
		switch m = m.WithoutImages(); {
		case m.Role == agent.RoleTool && len(waiting[m.CallID]) > 0:
			i := waiting[m.CallID][0]
			turns[i].Result, turns[i].IsError, waiting[m.CallID] = m.Text, m.IsError, waiting[m.CallID][1:]
		case len(m.Calls) == 0:
			turns = append(turns, Turn{Turn: len(turns), Type: "message", Role: m.Role, Content: m.Text, Reasoning: m.Reasoning})
		default:
			clear(waiting)
			thought := strings.TrimSpace(m.Reasoning + "\n" + m.Text)
			for _, call := range m.Calls {
				var args bytes.Buffer
				if json.Compact(&args, []byte(call.Arguments)) != nil {
					args.WriteString("{}")
				}
				waiting[call.ID] = append(waiting[call.ID], len(turns))
				turns = append(turns, Turn{Turn: len(turns), Type: "function_call", Role: m.Role, Reasoning: thought, Name: call.Name, Arguments: args.Bytes()})
				thought = ""
			}
		}
	}
	return turns
}

const defaultLimit = 100_000

// Render writes turns for a model to read, in about limit bytes at most. It names every argument of
// a call, and leaves out system messages, which hold advice; [Episode.Briefing] has the rules.
// To fit, it first shortens the longest texts, and then leaves out turns from the middle; both are
// marked. Pinned turns are never left out, and are shortened last. A limit of zero means 100,000.
func Render(turns []Turn, limit int) string {
	if limit <= 0 {
		limit = defaultLimit
	}
	if slices.ContainsFunc(turns, func(t Turn) bool { return t.Pinned }) {
		return renderPinned(turns, limit)
	}
	for each := limit; ; each = each * 2 / 3 {
		var out strings.Builder
		for _, t := range turns {
			if t.Role != agent.RoleSystem {
				renderTurn(&out, t, each)
			}
		}
		if out.Len() <= limit || each < 300 {
			return agent.Clip(strings.TrimSpace(out.String()), limit)
		}
	}
}

// renderTurn indents continuation lines, so that no text can pass for another turn.
func renderTurn(out *strings.Builder, t Turn, limit int) {
	row := func(label, text string) {
		if text = strings.TrimSpace(text); text != "" {
			fmt.Fprintf(out, "%s │ %s\n", label, strings.ReplaceAll(agent.Clip(text, limit), "\n", "\n  "))
		}
	}
	fmt.Fprintf(out, "[%d]\n", t.Turn)
	row("reasoning", t.Reasoning)
	if t.IsCall() {
		row("action", t.Name+": "+t.namedArguments())
		row("observation", orNoOutput(t.Result))
	} else {
		row(string(t.Role), t.Content)
	}
}

func orNoOutput(result string) string {
	if strings.TrimSpace(result) == "" {
		return "(no output)"
	}
	return result
}
