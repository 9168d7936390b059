package logs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

const (
	// longestTask bounds what is held of a session. A longer task goes on in another episode.
	longestTask = 8 << 20
	// pause is the silence after which work that was left unfinished counts as given up.
	pause = time.Hour
)

// A session splits a coding agent's log into tasks as it is read. Where a task ends depends only on what
// came before, so a session that has grown splits as it did.
type session struct {
	*Found
	id, program, project string
	// guidance is the project's own instructions, such as its AGENTS.md.
	guidance string
	// earlier is what led up to the next task, which its request may refer to.
	earlier  string
	subagent bool
	tasks    int

	// These describe the current task.
	start       item
	began       string
	lead        string
	messages    []agent.Message
	size        int
	active      time.Time
	interrupted bool

	claude claudeState
}

// sessionOf returns the file's current session, or starts another if id is not that one's.
func (r *reading) sessionOf(program, id string) *session {
	if s := r.session; s == nil || id != "" && s.id != "" && id != s.id {
		if s != nil {
			s.finishTask()
		}
		r.session = &session{Found: r.Found, program: program}
		if s != nil {
			r.session.tasks, r.session.subagent = s.tasks, s.subagent && s.tasks == 0 && program == "claude-code"
		}
	}
	r.session.id = cmp.Or(r.session.id, id)
	return r.session
}

// close finishes the file's last task. s may be nil.
func (s *session) close() error {
	if s == nil {
		return nil
	}
	switch s.finishTask(); {
	case s.tasks > 0:
		return nil
	case s.subagent:
		return passedOver("it is a subagent's own log; what the subagent reported is in its parent's session")
	}
	return passedOver("it is a session in which nothing was asked")
}

// prompt adds what the user typed, as a new task or as part of the current one.
func (s *session) prompt(it item, text string) {
	if text = strings.TrimSpace(text); text == "" {
		return
	}
	if len(s.messages) > 0 && !s.continues(text, timeOf(it)) {
		s.finishTask()
	}
	s.add(it, agent.User(text))
}

func timeOf(it item) time.Time { return it.Get("timestamp").Time() }

// add adds messages to the current task. Only the user's can start one.
func (s *session) add(it item, messages ...agent.Message) {
	for _, m := range messages {
		if n := len(s.messages); s.size > longestTask && m.Role == agent.RoleAssistant && s.messages[n-1].Role == agent.RoleTool {
			request := s.messages[0]
			s.finishTask()
			s.add(it, request, note("The task's earlier turns are in the episode before this one."))
		}
		if len(s.messages) == 0 && m.Role != agent.RoleUser {
			// A log that was cut, or carried on from another, may begin with the agent's work.
			if m.Role != agent.RoleAssistant {
				continue
			}
			s.add(it, agent.User("[The request is not in this log.]"))
		} else if len(s.messages) == 0 {
			s.start, s.began, s.lead = item{path: it.path, unit: it.unit, number: it.number}, strings.Clone(it.Get("timestamp").Str), s.earlier
		}
		// A copy lets go of the line, which may be far larger.
		m.Text = strings.Clone(m.Text)
		s.messages, s.size, s.interrupted = append(s.messages, m), s.size+len(m.Text)+len(m.Reasoning), false
		for _, call := range m.Calls {
			s.size += len(call.Arguments)
		}
	}
	s.active = timeOf(it)
}

// noteID is the id of no call.
const noteID = "\x00note"

// note is a message from the program, which neither the user nor the agent wrote.
func note(text string) agent.Message {
	return agent.Message{Role: agent.RoleTool, CallID: noteID, Text: text}
}

func (s *session) interrupt(it item) {
	if len(s.messages) > 0 {
		s.add(it, note("The user interrupted the agent."))
		s.interrupted = true
	}
}

// continues reports whether a prompt belongs to the current task.
func (s *session) continues(text string, at time.Time) bool {
	var last agent.Message
	for _, last = range slices.Backward(s.messages) {
		if last.CallID != noteID {
			break
		}
	}
	working := last.Role != agent.RoleAssistant || len(last.Calls) > 0 || s.interrupted
	switch {
	case wire.FollowsUp(text):
		return true
	case at.Sub(s.active) > pause && !s.active.IsZero():
		return false
	}
	return working || wire.Answers(text, last.Text)
}

// finishTask makes a record of the current task, if there is one.
func (s *session) finishTask() {
	if len(s.messages) == 0 {
		return
	}
	s.tasks++
	task := fmt.Sprintf("%s/%d", cmp.Or(s.id, "session"), s.tasks)
	r := Record{Place: s.start.place(), Names: []string{s.start.name(), s.start.path, task, s.id}}
	r.Task, r.Labels = task, map[string]string{"agent": s.program}
	if s.project != "" {
		r.Labels["project"] = s.project
	}
	r.Rules = strings.TrimSpace(s.guidance + "\n\n" + s.lead)
	r.SetMessages(s.messages)
	r.grows(s.began)
	s.earlier = fmt.Sprintf("For context only. Just before this task, the user asked:\n%s\n\nThe agent's last words on that were:\n%s",
		agent.Clip(r.Goal, 1000), agent.Clip(lastWords(r.Turns), 1000))
	s.messages, s.size = nil, 0
	s.problem(r.Place, s.Add(r, ""))
}
