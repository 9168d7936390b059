package logs

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// addedByCodex matches the parts that the program sends in the user's name.
var addedByCodex = regexp.MustCompile(`^<(?:environment_context|permissions instructions|skill|subagent_notification|user_shell_command|recommended_plugins)>`)

// codex reads one line of a rollout. Its events repeat its items, so only the items are read.
func (r *reading) codex(it item) error {
	p := it.Get("payload")
	if it.Get("type").Str == "session_meta" {
		s := r.sessionOf("codex", strings.Clone(p.Get("id").Str))
		if dir := p.Get("cwd").Str; dir != "" {
			s.project = strings.Clone(path.Base(strings.ReplaceAll(dir, `\`, "/")))
		}
		s.subagent = s.subagent || p.Get("source.subagent").Exists()
		return nil
	}
	s := r.sessionOf("codex", "")
	switch role := p.Get("role").Str; {
	case s.subagent:
	case it.Get("type").Str == "event_msg":
		if p.Get("type").Str == "turn_aborted" && !s.interrupted {
			s.interrupt(it)
		}
	case role == "developer", role == "system", slices.Contains([]string{"ghost_snapshot", "configuration_update"}, p.Get("type").Str):
		// These are the program's own instructions and settings.
	case role == "user":
		s.codexUser(it, p)
	default:
		messages, err := readMessages([]gjson.Result{p})
		if err != nil {
			return fmt.Errorf("its %w", err)
		}
		// Calls that are made together are items of their own, and join the reply before them.
		if last := len(s.messages) - 1; len(messages) > 0 && len(messages[0].Calls) > 0 && last >= 0 && s.messages[last].Role == agent.RoleAssistant {
			s.messages[last].Calls, s.size, messages = append(s.messages[last].Calls, messages[0].Calls...), s.size+len(it.Raw), messages[1:]
		}
		s.add(it, messages...)
	}
	return nil
}

func (s *session) codexUser(it item, message gjson.Result) {
	var typed []string
	kinds := message.Get("internal_chat_message_metadata_passthrough.content_item_kinds").Array()
	for i, part := range message.Get("content").Array() {
		text := strings.TrimSpace(wire.Text(gjson.Parse("[" + part.Raw + "]")))
		switch {
		case strings.HasPrefix(text, "# AGENTS.md instructions"), strings.HasPrefix(text, "<user_instructions>"):
			s.guidance = text
		case strings.HasPrefix(text, "<turn_aborted>"):
			if !s.interrupted {
				s.interrupt(it)
			}
		case addedByCodex.MatchString(text), i < len(kinds) && kinds[i].Str != "unknown" && !strings.HasPrefix(kinds[i].Str, "user"):
		default:
			if _, request, inEditor := strings.Cut(text, "## My request for Codex:"); inEditor {
				text = request
			}
			typed = append(typed, text)
		}
	}
	s.prompt(it, strings.Join(typed, "\n"))
}
