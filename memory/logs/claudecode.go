package logs

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// claudeState is what the lines of a Claude Code session need of the earlier ones.
type claudeState struct {
	seen map[string]bool // the ids of lines, which a resumed session may write again
	// reply is the id of the model's latest reply, which takes a line for each of its parts.
	reply string
	// command is a slash command, which is a request only if the agent answers it.
	command string
}

func isClaudeCode(top map[string]gjson.Result) bool {
	return top["type"].Type == gjson.String && top["sessionId"].Type == gjson.String ||
		top["session_id"].Type == gjson.String && top["message"].IsObject() && top["uuid"].Exists() ||
		top["type"].Str == "file-history-snapshot" || top["type"].Str == "summary" && top["leafUuid"].Exists()
}

var (
	commandTag = regexp.MustCompile(`(?s)<command-(name|args)>(.*?)</command-`)
	// addedByClaude matches what the program puts into the user's message.
	addedByClaude = regexp.MustCompile(`(?s)<system-reminder>.*?</system-reminder>|<ide_\w+>.*?</ide_\w+>`)
	fromProgram   = regexp.MustCompile(`^<(?:task-notification|bash-input|bash-stdout|bash-stderr)>`)
	// refusalWords matches what the user typed on refusing a call, which the log has only inside its result.
	refusalWords = regexp.MustCompile(`(?s)^(?:The user doesn't want to|Permission for this tool use was denied).{0,600}?the user said:\s*(.+)`)
)

func (r *reading) claudeCode(it item) error {
	kind := it.Get("type").Str
	if kind != "user" && kind != "assistant" && kind != "attachment" {
		r.sessionOf("claude-code", "")
		return nil
	}
	top := it.Map()
	s := r.sessionOf("claude-code", strings.Clone(cmp.Or(top["sessionId"].Str, top["session_id"].Str)))
	if top["isSidechain"].Bool() || top["parent_tool_use_id"].Str != "" {
		s.subagent = true
		return nil
	}
	if id := top["uuid"].Str; s.claude.seen[id] {
		return nil
	} else if id != "" {
		if s.claude.seen == nil {
			s.claude.seen = map[string]bool{}
		}
		s.claude.seen[strings.Clone(id)] = true
	}
	if dir := top["cwd"].Str; dir != "" && s.project == "" {
		s.project = strings.Clone(path.Base(strings.ReplaceAll(dir, `\`, "/")))
	}
	switch message := top["message"]; {
	case kind == "attachment":
		s.claudeAttachment(it, top["attachment"])
	case top["isCompactSummary"].Bool():
		if len(s.messages) == 0 { // otherwise the turns that it sums up have been read
			s.earlier = agent.Clip(wire.Text(message.Get("content")), 8000)
		}
	case top["isMeta"].Bool(), top["isApiErrorMessage"].Bool(), message.Get("model").Str == "<synthetic>":
	default:
		messages, err := wire.Append(nil, message)
		for _, m := range messages {
			switch m.Role {
			case agent.RoleAssistant:
				s.claudeReply(it, message.Get("id").Str, m)
			case agent.RoleUser:
				s.claudeUser(it, m.Text)
			default:
				if s.add(it, m); m.IsError {
					if said := refusalWords.FindStringSubmatch(m.Text); said != nil {
						s.add(it, agent.User(said[1]))
					}
				}
			}
		}
		return err
	}
	return nil
}

func (s *session) claudeAttachment(it item, a gjson.Result) {
	switch a.Get("type").Str {
	case "instructions":
		s.guidance = wire.Text(a.Get("files.#.content"))
	case "queued_command": // typed while the agent was working
		if text := wire.Text(a.Get("prompt")); cmp.Or(a.Get("commandMode").Str, "prompt") == "prompt" && !fromProgram.MatchString(text) {
			s.add(it, agent.User(text))
		} else {
			s.add(it, note(text))
		}
	}
}

func (s *session) claudeUser(it item, text string) {
	text = strings.TrimSpace(addedByClaude.ReplaceAllString(text, ""))
	switch {
	case text == "/clear", strings.HasPrefix(text, "<command-"):
		parts := map[string]string{"name": text}
		for _, match := range commandTag.FindAllStringSubmatch(text, -1) {
			parts[match[1]] = match[2]
		}
		if s.claude.command = strings.TrimSpace(parts["name"] + " " + parts["args"]); slices.Contains([]string{"/clear", "/new", "/reset"}, parts["name"]) {
			s.finishTask()
			s.earlier, s.claude.command = "", ""
		}
	case strings.HasPrefix(text, "<local-command-"):
		s.claude.command = ""
	case strings.HasPrefix(text, "[Request interrupted by user"):
		s.interrupt(it)
		_, rest, _ := strings.Cut(text, "]")
		s.prompt(it, rest)
	case fromProgram.MatchString(text):
		s.add(it, note(text))
	default:
		s.claude.command = ""
		s.prompt(it, text)
	}
}

// claudeReply joins the parts of one reply, so that calls made together each find their result.
func (s *session) claudeReply(it item, id string, m agent.Message) {
	if s.claude.command != "" {
		s.finishTask()
		s.prompt(it, s.claude.command)
		s.claude.command, s.claude.reply = "", ""
	}
	last := len(s.messages) - 1
	for last >= 0 && s.messages[last].Role == agent.RoleTool {
		last--
	}
	if id == "" || id != s.claude.reply || last < 0 || s.messages[last].Role != agent.RoleAssistant || last < len(s.messages)-1 && len(m.Calls) == 0 {
		s.claude.reply = strings.Clone(id)
		s.add(it, m)
		return
	}
	whole := &s.messages[last]
	whole.Text, whole.Reasoning = strings.TrimSpace(whole.Text+"\n"+m.Text), strings.TrimSpace(whole.Reasoning+"\n"+m.Reasoning)
	whole.Calls, s.size = append(whole.Calls, m.Calls...), s.size+len(it.Raw)
}
