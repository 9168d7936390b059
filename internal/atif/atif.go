// Package atif reads and writes Harbor's Agent Trajectory Interchange Format.
package atif

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Version is what is written. 1.8 adds only audio, and readers that list versions may not know it.
const Version = "ATIF-v1.7"

var readable = regexp.MustCompile(`^ATIF-v1\.[0-8]$`)

// A Trajectory is one ATIF document, with the fields that agentrt reads or writes.
type Trajectory struct {
	Version   string         `json:"schema_version"`
	SessionID string         `json:"session_id,omitempty"`
	ID        string         `json:"trajectory_id,omitempty"`
	Agent     Agent          `json:"agent"`
	Steps     []Step         `json:"steps"`
	Notes     string         `json:"notes,omitempty"`
	Totals    *Totals        `json:"final_metrics,omitempty"`
	Subagents []Trajectory   `json:"subagent_trajectories,omitempty"`
	Extra     map[string]any `json:"extra,omitempty"`
}

// Agent names what made a Trajectory.
type Agent struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Model   string `json:"model_name,omitempty"`
	Tools   []any  `json:"tool_definitions,omitempty"`
}

// A Step is a message, and for the agent also its calls and their results.
type Step struct {
	ID          int            `json:"step_id"`
	Source      string         `json:"source"`
	Message     *Content       `json:"message"`
	Reasoning   string         `json:"reasoning_content,omitempty"`
	Calls       []Call         `json:"tool_calls,omitempty"`
	Observation *Observation   `json:"observation,omitempty"`
	Metrics     *Metrics       `json:"metrics,omitempty"`
	ModelCalls  *int           `json:"llm_call_count,omitempty"`
	Extra       map[string]any `json:"extra,omitempty"`
}

// A Call is a tool call, whose Arguments are an object.
type Call struct {
	ID        string          `json:"tool_call_id"`
	Name      string          `json:"function_name"`
	Arguments json.RawMessage `json:"arguments"`
	Extra     map[string]any  `json:"extra,omitempty"`
}

// An Observation holds what a Step got back.
type Observation struct {
	Results []Result `json:"results"`
}

// A Result answers a call or, with no CallID, the whole step.
type Result struct {
	CallID  string         `json:"source_call_id,omitempty"`
	Content Content        `json:"content"`
	Extra   map[string]any `json:"extra,omitempty"`
}

// Metrics are what one reply took. Prompt includes Cached.
type Metrics struct {
	Prompt     int            `json:"prompt_tokens"`
	Completion int            `json:"completion_tokens"`
	Cached     int            `json:"cached_tokens"`
	Cost       *float64       `json:"cost_usd,omitempty"`
	Extra      map[string]any `json:"extra,omitempty"`
}

// Totals sum the Metrics.
type Totals struct {
	Prompt     int      `json:"total_prompt_tokens"`
	Completion int      `json:"total_completion_tokens"`
	Cached     int      `json:"total_cached_tokens"`
	Cost       *float64 `json:"total_cost_usd,omitempty"`
	Steps      int      `json:"total_steps"`
}

// Content is text. Of a list of parts it keeps the text, and names each other part by its type.
type Content string

// UnmarshalJSON accepts a string or a list of parts.
func (c *Content) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	texts := make([]string, len(parts))
	for i, part := range parts {
		if texts[i] = part.Text; part.Type != "text" {
			texts[i] = "[" + part.Type + "]"
		}
	}
	*c = Content(strings.Join(texts, "\n"))
	return err
}

// Parse reads a document of versions 1.0 to 1.8, and checks the format's rules. It ignores keys that
// it does not know.
func Parse(data []byte) (t Trajectory, err error) {
	err = json.Unmarshal(data, &t)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return t, fmt.Errorf("its %s may not be a JSON %s", wrong.Field, wrong.Value)
	} else if err != nil {
		return t, err
	}
	return t, t.check()
}

func (t Trajectory) check() error {
	switch {
	case !readable.MatchString(t.Version):
		return fmt.Errorf("its schema_version is %.40q, and agentrt reads ATIF-v1.0 to ATIF-v1.8", t.Version)
	case t.Agent.Name == "":
		return errors.New("it names no agent")
	case len(t.Steps) == 0:
		return errors.New("it has no steps")
	}
	for i, s := range t.Steps {
		if err := s.check(i + 1); err != nil {
			return fmt.Errorf("steps[%d]: %w", i, err)
		}
	}
	for i, sub := range t.Subagents {
		if err := sub.check(); err != nil {
			return fmt.Errorf("subagent_trajectories[%d]: %w", i, err)
		}
	}
	return nil
}

func (s Step) check(id int) error {
	switch {
	case s.ID != id:
		return fmt.Errorf("its step_id is %d and should be %d, so a step is missing or out of order", s.ID, id)
	case !slices.Contains([]string{"system", "user", SourceAgent}, s.Source):
		return fmt.Errorf("its source is %.40q, and must be system, user or agent", s.Source)
	case s.Message == nil:
		return errors.New("it has no message")
	case s.Source != SourceAgent && len(s.Calls) > 0:
		return errors.New("only an agent's step may have tool_calls")
	}
	ids := map[string]bool{"": true}
	for _, c := range s.Calls {
		if ids[c.ID] = true; c.Name == "" || !bytes.HasPrefix(c.Arguments, []byte("{")) {
			return fmt.Errorf("the call %.40q needs a function_name, and arguments that are an object", c.ID)
		}
	}
	if i := slices.IndexFunc(s.Results(), func(r Result) bool { return !ids[r.CallID] }); i >= 0 {
		return fmt.Errorf("its source_call_id %.40q matches none of its calls", s.Results()[i].CallID)
	}
	return nil
}

// Results returns what the step got back, if anything.
func (s Step) Results() []Result {
	if s.Observation == nil {
		return nil
	}
	return s.Observation.Results
}

// SourceAgent is the Source of a step that the agent took.
const SourceAgent = "agent"

// AgentName is the agent's name in the documents that agentrt writes.
const AgentName = "agentrt"

// Our own keys in extra.
const (
	KeyInjected = "injected"       // a user step that is a nudge or a method's note
	KeyPlain    = "without_advice" // what a step would have said with no memory
	KeyError    = "is_error"
)
