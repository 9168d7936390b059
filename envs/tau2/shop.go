package tau2

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/tau2/internal/retail"
)

// endedByErrors is the reason for stopping at the limit on failed calls. The name is upstream's.
const endedByErrors = "too_many_errors"

// A shop holds what task worlds and practice worlds share: the database, the tools and upstream's way of
// counting steps. A step is one message of the customer or the agent, or the running of all of one message's
// calls. Calls to the harness's tools, such as bash, are neither counted nor logged.
type shop struct {
	db    *retail.DB
	brief envs.Brief

	steps, errors       int
	maxSteps, maxErrors int // zero means no limit
	ended               string

	// log is the conversation as upstream would hold it, without anything that a method added. A
	// message with calls has no text here, and the last pending messages still lack theirs.
	log     []agent.Message
	pending int
	calls   []action
}

func (s *shop) tools(specs []agent.ToolSpec) []agent.Tool {
	tools := make([]agent.Tool, len(specs))
	for i, spec := range specs {
		tools[i] = agent.Tool{ToolSpec: spec, Run: func(_ context.Context, arguments json.RawMessage) (agent.Result, error) {
			return s.call(spec.Name, arguments), nil
		}}
	}
	return tools
}

func (s *shop) call(name string, arguments json.RawMessage) agent.Result {
	if s.ended != "" {
		result := agent.Errorf("%s%s: the conversation is over.", name, notRun)
		result.Stop = s.ended
		return result
	}
	result := s.db.Call(name, arguments)
	if result.IsError {
		s.errors++
	}
	s.pending++
	s.log = append(s.log, agent.Message{Role: agent.RoleTool, Text: result.Text})
	s.calls = append(s.calls, action{Name: name, Arguments: slices.Clone(arguments)})
	return result
}

func (s *shop) Unknown(call agent.Call) agent.Result {
	return s.call(call.Name, json.RawMessage(call.Arguments))
}

func (s *shop) AfterCalls(calls []agent.Call) (stop string) {
	// A call to one of the shop's tools that never reached it had arguments that are not a JSON object. It
	// counts as failed too.
	lost := 0
	for _, call := range calls {
		if retail.IsTool(call.Name) {
			lost++
		}
	}
	for _, arrived := range s.calls[len(s.calls)-s.pending:] {
		if retail.IsTool(arrived.Name) {
			lost--
		}
	}
	if s.ended != "" || s.pending == 0 && lost <= 0 {
		return s.ended
	}
	s.log = slices.Insert(s.log, len(s.log)-s.pending, agent.Message{Role: agent.RoleAssistant, Calls: calls})
	s.errors += max(lost, 0)
	s.advance(2, "")
	return s.ended
}

// advance counts steps and applies the limits, which overrule the reason given, as upstream's do.
func (s *shop) advance(steps int, reason string) {
	s.steps, s.pending = s.steps+steps, 0
	if s.maxSteps > 0 && s.steps >= s.maxSteps {
		reason = envs.EndedBySteps
	}
	if s.maxErrors > 0 && s.errors >= s.maxErrors {
		reason = endedByErrors
	}
	s.ended = reason
}

func (s *shop) Brief() envs.Brief       { return s.brief }
func (s *shop) Close() error            { return nil }
func (s *shop) Inspect() map[string]any { return map[string]any{"db_hash": s.db.Hash()} }

func (s *shop) Changes(context.Context) (string, error) {
	return cmp.Or(s.db.Describe(), "The database is unchanged."), nil
}
