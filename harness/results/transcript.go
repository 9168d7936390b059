package results

import (
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/memory"
)

// The kinds of Record that exist in addition to the agent loop's events.
const (
	KindStart agent.EventKind = "start"
	KindEnd   agent.EventKind = "end"
	// KindClosing holds the closing question or its answer, which are no part of the episode.
	KindClosing agent.EventKind = "closing"
	// KindDrift holds what a shell command printed during a replay, where that differs from the
	// recording. The model's history has the recorded text, which its next reply was written for.
	KindDrift agent.EventKind = "drift"
)

// A Record is one line of a transcript: its start, one of the loop's events, or its end.
type Record struct {
	agent.Event
	Start *Start  `json:"start,omitempty"`
	End   *Result `json:"end,omitempty"`
	// Opened, on a tool's result, lists what the call read in the memory.
	Opened []string `json:"opened,omitempty"`
}

// Start is what an episode began with.
type Start struct {
	Task   string            `json:"task"`
	Labels map[string]string `json:"labels,omitempty"`
	Goal   string            `json:"goal"`
	// Instructions are the env's, without its hints, and Opening is its first message, without advice.
	Instructions string           `json:"instructions"`
	Opening      string           `json:"opening"`
	Tools        []agent.ToolSpec `json:"tools"`
	Advice       memory.Advice    `json:"advice"`
}

// A Transcript is the whole record of an episode. One that was cut short has no End.
type Transcript struct {
	Start   Start
	Records []Record // all but the start and the end
	End     *Result
}

// ReadTranscript reads a transcript, finished or not.
func ReadTranscript(path string) (Transcript, error) {
	var t Transcript
	err := jsonl.Read(path, func(r Record) error {
		switch {
		case r.Start != nil:
			t.Start = *r.Start
		case r.End != nil:
			t.End = r.End
		default:
			t.Records = append(t.Records, r)
		}
		return nil
	})
	return t, err
}

// Messages returns the conversation, with each call under the id that its result has.
func (t Transcript) Messages() []agent.Message {
	var messages []agent.Message
	var unanswered []agent.Call
	for _, r := range t.Records {
		if r.Kind != agent.EventMessage || r.Message == nil {
			continue
		}
		m := *r.Message
		if len(m.Calls) > 0 {
			m.Calls = slices.Clone(m.Calls)
			unanswered = m.Calls
		} else if m.Role == agent.RoleTool && len(unanswered) > 0 {
			unanswered[0].ID, unanswered = m.CallID, unanswered[1:]
		}
		messages = append(messages, m)
	}
	return messages
}

// Episode returns what a memory may keep of a finished transcript. Its Goal includes everything that a
// customer asked for. Its first user message is the env's opening, without advice.
func (t Transcript) Episode() memory.Episode {
	e := memory.Episode{Task: t.Start.Task, Labels: t.Start.Labels, Rules: t.Start.Instructions, Tools: t.Start.Tools, Turns: memory.TurnsOf(t.Messages())}
	if i := slices.IndexFunc(e.Turns, func(turn memory.Turn) bool { return turn.Role == agent.RoleUser }); i >= 0 && t.Start.Opening != "" {
		e.Turns[i].Content = t.Start.Opening
	}
	spoken := Transcript{Records: slices.DeleteFunc(slices.Clone(t.Records), func(r Record) bool { return r.Injected })}
	e.Goal = memory.GoalOf(t.Start.Goal, memory.TurnsOf(spoken.Messages()))
	if t.End != nil {
		e.Success, e.GradedBy, e.Steps, e.EndedBy = t.End.Success, t.End.GradedBy, t.End.Steps, t.End.EndedBy
	}
	return e
}
