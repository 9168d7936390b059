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
}

func (e *env) Open(ctx context.Context, task envs.Task, host envs.Host) (envs.World, error) {
	s, err := e.start(ctx, host.Backend, task.Context)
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
	w := &world{server: s, limit: cmp.Or(max(host.Steps, 0), defaultSteps), raw: host.Raw}
	w.brief = envs.Brief{Instructions: instructions, Opening: cmp.Or(task.Instruction, explore), EndsOnText: true}
	for _, tool := range s.tools {
		w.brief.Tools = append(w.brief.Tools, agent.Tool{
			ToolSpec: tool.ToolSpec,
			Run: func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
				if !w.raw && w.steps == w.limit {
					return agent.Result{Text: "Error: no calls to the service are left.", IsError: true, Stop: envs.EndedBySteps}, nil
				}
				w.steps++
				return s.call(ctx, tool.remote, arguments)
			},
		})
	}
	return w, nil
}

func (w *world) Brief() envs.Brief { return w.brief }

// Grade leaves success to the judge of the task's conditions.
func (w *world) Grade(context.Context, agent.Run) (envs.Outcome, error) {
	outcome := envs.Outcome{Steps: w.steps}
	if info := w.session.InitializeResult().ServerInfo; info != nil {
		outcome.Info = map[string]any{"server": clip(info.Name + " " + info.Version)}
	}
	return outcome, nil
}
