package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
)

const defaultSteps = 60

// A world is one run of the server. Its steps are calls to the server's tools.
type world struct {
	*server
	brief        envs.Brief
	steps, limit int
	raw          bool
	check        *checker // nil if a judge grades it
	stopped      bool     // a call was too large for the server
}

func (e *env) Open(ctx context.Context, task envs.Task, host envs.Host) (envs.World, error) {
	var check *checker
	for _, t := range e.file.Tasks {
		if t.ID == task.ID && t.Check != "" && len(task.Conditions) == 0 {
			check = newChecker(t.Check)
		}
	}
	s, err := e.start(ctx, host.Backend, task.Context, check)
	if err != nil {
		return nil, err
	}
	instructions, err1 := host.Prompts.Render("mcp/instructions", map[string]string{
		"Instructions": strings.TrimSpace(e.file.Instructions),
		"Server":       clip(strings.TrimSpace(s.session.InitializeResult().Instructions)),
	})
	explore, err2 := host.Prompts.Render("mcp/explore", nil)
	if err := errors.Join(err1, err2); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	w := &world{server: s, limit: cmp.Or(max(host.Steps, 0), defaultSteps), raw: host.Raw, check: check}
	w.brief = envs.Brief{Instructions: instructions, Opening: cmp.Or(task.Instruction, explore), EndsOnText: true}
	for _, tool := range s.tools {
		w.brief.Tools = append(w.brief.Tools, agent.Tool{
			ToolSpec: tool.ToolSpec,
			Run: func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
				if !w.raw && w.steps == w.limit {
					return agent.Result{Text: "Error: no calls to the service are left.", IsError: true, Stop: envs.EndedBySteps}, nil
				}
				w.steps++
				result, err := s.call(ctx, tool.remote, arguments)
				w.stopped = w.stopped || result.Stop == envs.EndedByResources
				return result, err
			},
		})
	}
	return w, nil
}

func (w *world) Brief() envs.Brief { return w.brief }

// Grade runs the task's check, or leaves success to the judge of its conditions.
func (w *world) Grade(ctx context.Context, run agent.Run) (outcome envs.Outcome, err error) {
	outcome = envs.Outcome{Steps: w.steps, Info: map[string]any{}}
	if info := w.session.InitializeResult().ServerInfo; info != nil {
		outcome.Info["server"] = clip(info.Name + " " + info.Version)
	}
	if w.check == nil || w.stopped {
		return outcome, nil
	}
	answer := ""
	for _, m := range run.Messages {
		if m.Role == agent.RoleAssistant {
			answer = m.Text
		}
	}
	if outcome.Success, outcome.Info["check_output"], err = w.check.run(ctx, w.server, answer); outcome.Success {
		outcome.Score = 1
	}
	return outcome, err
}
