package share

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/atif"
)

// trajectoryOf returns a transcript as the agent saw it, advice included, with its outcome and its arm in
// extra. trial is the zero value for an episode that belongs to none.
func trajectoryOf(transcript results.Transcript, trial results.Trial) atif.Trajectory {
	start := transcript.Start
	t := atif.Trajectory{
		Version: atif.Version, SessionID: start.Task, Notes: trial.Licence,
		Agent: atif.Agent{Name: atif.AgentName, Version: cmp.Or(trial.Version, "unknown"), Model: trial.Model},
		Extra: map[string]any{"task": start.Task, "env": trial.Env, "goal": start.Goal, "labels": start.Labels},
	}
	if trial.Arm != "" {
		t.SessionID = fmt.Sprintf("%s/%s/%s/%d/%s", trial.Env, trial.Suite, trial.Arm, trial.Trial, start.Task)
		t.Extra["suite"], t.Extra["method"], t.Extra["arm"], t.Extra["trial"] = trial.Suite, trial.Method, trial.Arm, trial.Trial
	}
	if trial.Memory != nil {
		t.Extra["memory"] = trial.Memory.Digest
	}
	if end := transcript.End; end != nil && end.Status == results.StatusOK {
		t.Extra["success"], t.Extra["reward"], t.Extra["ended_by"], t.Extra["graded_by"] = end.Success, end.Score, end.EndedBy, end.GradedBy
	}
	specs := start.Tools
	for _, tool := range start.Advice.Tools {
		specs = append(specs[:len(specs):len(specs)], tool.ToolSpec)
	}
	for _, spec := range specs {
		t.Agent.Tools = append(t.Agent.Tools, map[string]any{"type": "function", "function": spec})
	}

	plain := map[agent.Role]string{} // for the first message of each role
	if start.Advice.System != "" {
		plain[agent.RoleSystem] = start.Instructions
	}
	if start.Advice.Before+start.Advice.After != "" {
		plain[agent.RoleUser] = start.Opening
	}
	for _, r := range transcript.Records {
		if r.Message == nil || r.Kind != agent.EventMessage && r.Kind != agent.EventNote {
			continue
		}
		if r.Message.Role == agent.RoleTool && len(t.Steps) > 0 {
			addResult(&t.Steps[len(t.Steps)-1], *r.Message)
			continue
		}
		s := stepOf(r.Event, len(t.Steps)+1)
		if text, ok := plain[r.Message.Role]; ok {
			s.Extra = map[string]any{atif.KeyPlain: text}
			delete(plain, r.Message.Role)
		}
		t.Steps = append(t.Steps, s)
	}
	t.Totals = totals(t.Steps)
	return t
}

func stepOf(e agent.Event, id int) atif.Step {
	m := e.Message
	s := atif.Step{ID: id, Source: string(m.Role), Message: new(atif.Content(m.WithoutImages().Text))}
	if e.Injected || e.Kind == agent.EventNote {
		s.Extra = map[string]any{atif.KeyInjected: true}
	}
	if m.Role != agent.RoleAssistant {
		return s
	}
	s.Source, s.ModelCalls = atif.SourceAgent, new(0) // a greeting, or the reference solution
	if u := e.Usage; u != nil {
		s.ModelCalls, s.Reasoning = new(1), m.Reasoning
		s.Metrics = &atif.Metrics{Prompt: u.Input, Completion: u.Output, Cached: u.Cached, Cost: e.Cost, Extra: map[string]any{"reasoning_tokens": u.Reasoning, "cache_write_tokens": u.CacheWrite}}
	}
	for i, c := range m.Calls {
		call := atif.Call{ID: cmp.Or(c.ID, fmt.Sprintf("call_%d_%d", id, i)), Name: cmp.Or(c.Name, "(unnamed)"), Arguments: json.RawMessage(strings.TrimSpace(c.Arguments))}
		if !json.Valid(call.Arguments) || call.Arguments[0] != '{' {
			call.Arguments, call.Extra = json.RawMessage("{}"), map[string]any{"raw_arguments": c.Arguments}
		}
		s.Calls = append(s.Calls, call)
	}
	return s
}

// addResult adds a tool's result. Results come in the order of the calls, and have the repaired ids.
func addResult(s *atif.Step, m agent.Message) {
	s.Observation = cmp.Or(s.Observation, &atif.Observation{})
	r := atif.Result{Content: atif.Content(m.WithoutImages().Text)}
	if i := len(s.Observation.Results); i < len(s.Calls) {
		r.CallID = cmp.Or(m.CallID, s.Calls[i].ID)
		s.Calls[i].ID = r.CallID
	}
	if m.IsError {
		r.Extra = map[string]any{atif.KeyError: true}
	}
	s.Observation.Results = append(s.Observation.Results, r)
}

// totals leaves the cost out if that of any reply is unknown.
func totals(steps []atif.Step) *atif.Totals {
	sum := &atif.Totals{Steps: len(steps), Cost: new(0.0)}
	for _, s := range steps {
		m := s.Metrics
		if m == nil {
			continue
		}
		sum.Prompt, sum.Completion, sum.Cached = sum.Prompt+m.Prompt, sum.Completion+m.Completion, sum.Cached+m.Cached
		if m.Cost == nil {
			sum.Cost = nil
		} else if sum.Cost != nil {
			*sum.Cost += *m.Cost
		}
	}
	return sum
}
