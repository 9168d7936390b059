package gateway

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// A client is what a request's own program says of it.
type client struct {
	// session stands for the client's own id of the conversation, and subagent names a helper within it.
	session, subagent string
	// coding says that it is Claude Code or Codex, whose sessions hold one task after another.
	coding bool
	// side says that the program asks for its own ends, such as a title or a summary.
	side bool
}

func clientOf(r *request, h http.Header) client {
	const longestHeader = 16 << 10
	codex := h.Get("X-Codex-Turn-Metadata")
	claude := cmp.Or(h.Get("X-Claude-Code-Session-Id"), claudeSession(r.members["metadata"].member("user_id").text()))
	stored := r.members["conversation"]
	session := cmp.Or(claude, h.Get("Session-Id"), h.Get("Session_id"), stored.text(), stored.member("id").text())
	c := client{subagent: h.Get("X-Claude-Code-Agent-Id"), coding: claude != "" || codex != "" || strings.HasPrefix(h.Get("Originator"), "codex")}
	if session != "" {
		c.session = digest("session", r.subject, session)
	}
	if thread := h.Get("Thread-Id"); c.coding && thread != session {
		c.subagent = cmp.Or(c.subagent, thread)
	}
	if len(codex) < longestHeader {
		kind := gjson.Get(codex, "request_kind").Str
		c.side = kind != "" && kind != "turn"
	}
	class := h.Get("X-Claude-Code-Request-Class")
	c.side = c.side || class == "auxiliary" || class == "compaction" || claude != "" && r.members["tools"].isEmpty() || isSideCall(r)
	return c
}

// claudeSession reads the session from the user id, where Claude Code's older versions alone have it.
func claudeSession(user string) string {
	if _, session, ok := strings.Cut(user, "_account_"); ok && strings.HasPrefix(user, "user_") {
		_, session, _ = strings.Cut(session, "_session_")
		return session
	}
	if fields := (span{raw: []byte(strings.TrimSpace(user))}); fields.member("device_id").exists() {
		return fields.member("session_id").text()
	}
	return ""
}

// The openings of the prompts with which programs ask for a title, a summary or the user's likely next words.
var (
	codingSideCalls = []string{"CRITICAL: Respond with TEXT ONLY", "[SUGGESTION MODE", "You are performing a CONTEXT CHECKPOINT"}
	sideCall        = regexp.MustCompile(`^(?:[^.?!]*[.:\n]\s*){0,2}?[^.?!]{0,40}?\b(?:(?:generate|create|write|suggest|give|provide)\b[^.?!]{0,60}\b(?:title|summary)|summari[sz]e)\b` +
		`[^.?!]{0,60}\b(?:(?:this|the|our|above|following) (?:conversation|chat)\b|first message)`)
)

// isSideCall goes by how the last user's message opens or, in a request with no tools, the system text.
// A mistake costs little: if the conversation goes on from the reply, the next request records it.
func isSideCall(r *request) bool {
	if (r.members["max_tokens"].equals("1") || r.members["max_completion_tokens"].equals("1")) && len(r.items) == 1 && len(r.items[0].raw) < 60 {
		return true // a probe of the key or the quota
	}
	var openings []string
	if n := len(r.items) - 1; n >= 0 && r.items[n].kind == "compaction_trigger" {
		return true
	} else if n >= 0 && r.items[n].role == "user" {
		openings = append(openings, opening(r.items[n].content))
	}
	if r.members["tools"].isEmpty() && r.system.exists() {
		openings = append(openings, opening(r.system))
	} else if r.members["tools"].isEmpty() && r.leading > 0 {
		openings = append(openings, opening(r.items[0].content))
	}
	for _, text := range openings {
		lower := strings.ToLower(text)
		if hasPrefix(text, codingSideCalls) || (strings.Contains(lower, "title") || strings.Contains(lower, "summar")) && sideCall.MatchString(lower) {
			return true
		}
	}
	return false
}

// opening returns the start of a content's last text.
func opening(content span) string {
	for _, part := range content.children() {
		content = part.member("text")
	}
	return strings.TrimSpace(span{raw: content.raw[:min(len(content.raw), 400)]}.text())
}

func hasPrefix(text string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// What coding agents put into the user's messages: blocks in these tags, and whole messages that open so.
var (
	programTags = []string{
		"system-reminder", "environment_context", "INSTRUCTIONS", "user_instructions", "turn_aborted", "task-notification", "subagent_notification",
		"local-command-caveat", "local-command-stdout", "local-command-stderr", "command-name", "command-message", "command-args", "ide_opened_file", "ide_selection",
		"bash-input", "bash-stdout", "bash-stderr", "skill", "user_shell_command", "recommended_plugins",
	}
	programOpenings = []string{"# AGENTS.md instructions", "This session is being continued from", "Another language model started"}
)

// typed splits a coding agent's user message into what the person typed and what the program added.
func typed(text string) (person, program string) {
	var added []string
	for _, tag := range programTags {
		var kept strings.Builder
		for {
			before, rest, opens := strings.Cut(text, "<"+tag+">")
			inside, after, closes := strings.Cut(rest, "</"+tag+">")
			if !opens || !closes {
				break
			}
			kept.WriteString(before)
			added, text = append(added, strings.TrimSpace(inside)), after
		}
		text = kept.String() + text
	}
	if text = strings.TrimSpace(text); hasPrefix(text, programOpenings) {
		text, added = "", append(added, text)
	}
	return text, strings.Join(added, "\n\n")
}

// opensTask reports whether the messages that follow the agent's last turn are a new request. They are not
// if the user speaks in the middle of the work, answers a question or corrects the agent.
func opensTask(before, messages []agent.Message) (request string, ok bool) {
	last := ""
	if len(before) > 0 {
		last = before[len(before)-1].Text
	}
	for _, m := range messages {
		switch m.Role {
		case agent.RoleUser:
			return m.Text, !strings.HasPrefix(m.Text, "[Request interrupted") && !wire.FollowsUp(m.Text) && !wire.Answers(m.Text, last)
		case agent.RoleAssistant, agent.RoleTool:
			return "", false
		}
	}
	return "", false
}
