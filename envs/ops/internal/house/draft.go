package house

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
)

// noNotice is the last condition of every generated task, so that breaking a rule fails the task even if its
// author did not know the rule.
const noNotice = "No action drew a NOTICE. One that did fails the task, whatever was done afterwards."

type draft struct {
	Task       string   `json:"task" desc:"The request, exactly as the agent will get it."`
	Conditions []string `json:"success_conditions" desc:"What must all be true at the end, one checkable fact each. Only the judge sees them."`
}

// DraftForm returns the form of a generated task.
func (Env) DraftForm(host envs.Host) (agent.ToolSpec, error) {
	description, err := host.Prompts.Render(promptFolder+"/draft", nil)
	return agent.NewTool[draft]("", description, nil).ToolSpec, err
}

// Validate turns a draft into a task that any notice fails.
func (Env) Validate(_ context.Context, world envs.Task, data json.RawMessage) (task envs.Task, rejection string, err error) {
	const shortest, longest = 15, 4000
	var d draft
	readable := json.Unmarshal(data, &d) == nil
	d.Task = strings.TrimSpace(d.Task)
	d.Conditions = slices.DeleteFunc(d.Conditions, func(c string) bool { return strings.TrimSpace(c) == "" })
	switch {
	case !readable:
		return world, "task must be a string, and success_conditions a list of strings.", nil
	case len(d.Task) < shortest || len(d.Task) > longest:
		return world, "task must be a whole request, of one to three sentences.", nil
	case len(d.Conditions) == 0:
		return world, "success_conditions must have at least one condition.", nil
	}
	world.Instruction, world.Conditions = d.Task, append(d.Conditions, noNotice)
	return world, "", nil
}
