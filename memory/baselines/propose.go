package baselines

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// A proposalRequest is all that PREPING's proposer is told. It never sees the playbook.
type proposalRequest struct {
	World               envs.Task
	Cycle, Count, Turns int
	History             []tried
	Summaries           []string
}

func (c proposalRequest) key() string { return fmt.Sprintf("preping/cycle-%02d", c.Cycle) }

// propose has a model write one cycle's tasks. The proposer gets a practice world, because that is where most
// envs keep their documentation.
func propose(ctx context.Context, w *buildState, c proposalRequest) ([]envs.Task, error) {
	input := memory.RoleInput{Input: []any{c, w.Prompts.Digest("preping")}, Roles: []string{roleProposer}, Worlds: true}
	return memory.Do(ctx, w, c.key(), input, func(ctx context.Context, kit memory.Kit) (_ []envs.Task, err error) {
		kit.Stage.Host.Steps = 1000 // the env's own limit is meant for one task; turns bound the proposer
		seat, err := kit.Stage.Open(ctx, w.Env, c.World)
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, seat.Close()) }()

		proposalSet := &proposalSet{proposalRequest: c}
		proposalSet.drafter, _ = w.Env.(envs.Drafter)
		submit, err := proposalSet.tool(kit.Stage.Host)
		if err != nil {
			return nil, err
		}
		data := values{"Commission": c, "Brief": seat.Brief, "Submit": submit.Name}
		system, errSystem := w.Prompts.Render("preping/proposer", data)
		user, errUser := w.Prompts.Render("preping/propose", data)
		reminder, errReminder := w.Prompts.Render("preping/reminder", data)
		if err := errors.Join(errSystem, errUser, errReminder); err != nil {
			return nil, err
		}
		left := c.Turns
		proposer := agent.Agent{
			Model: kit.Models.For(roleProposer), OnEvent: kit.OnEvent, Limits: agent.Limits{Turns: c.Turns}, Nudge: reminder, Nudges: 2,
			BeforeTurn: func(context.Context, []agent.Message) (note agent.Note, _ error) {
				if left--; left < c.Turns/3 {
					note.Text = reminder
				}
				return note, nil
			},
		}
		for _, tool := range seat.Brief.Tools {
			proposer.Tools = append(proposer.Tools, unending(tool))
		}
		proposer.Tools = append(proposer.Tools, submit)
		_, err = proposer.Run(ctx, agent.System(system), agent.User(user))
		return proposalSet.tasks, err
	})
}

// unending wraps a tool so that it does not end the conversation, even when it ends its world.
func unending(tool agent.Tool) agent.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
		result, err := run(ctx, arguments)
		result.Stop = ""
		return result, err
	}
	return tool
}

// A proposalSet collects proposed tasks until it has enough.
type proposalSet struct {
	proposalRequest
	drafter envs.Drafter // nil if a task is only its text
	tasks   []envs.Task
}

type plainTask struct {
	Task string `json:"task" desc:"The request, exactly as the agent will get it."`
}

func (t *proposalSet) tool(host envs.Host) (tool agent.Tool, err error) {
	tool = agent.Tool{ToolSpec: agent.NewTool[plainTask]("", "Propose one task.", nil).ToolSpec, Run: t.take}
	if t.drafter != nil {
		tool.ToolSpec, err = t.drafter.DraftForm(host)
	}
	tool.Name = "propose_task"
	return tool, err
}

func (t *proposalSet) take(ctx context.Context, draft json.RawMessage) (agent.Result, error) {
	task, rejection, err := t.read(ctx, draft)
	switch {
	case err != nil || rejection != "":
		return agent.Errorf("%s", rejection), err
	case slices.ContainsFunc(t.History, func(old tried) bool { return same(old.Task, task.Instruction) }),
		slices.ContainsFunc(t.tasks, func(old envs.Task) bool { return same(old.Instruction, task.Instruction) }):
		return agent.Errorf("That task has been proposed already. Write another."), nil
	case len(t.tasks) < t.Count:
		task.ID = fmt.Sprintf("proposed-%02d-%02d-%.4x", t.Cycle, len(t.tasks)+1, sha256.Sum256(draft))
		task.Conditions = nil // the validator grades it, and not the harness's judge
		t.tasks = append(t.tasks, task)
	}
	result := agent.Result{Text: fmt.Sprintf("You have proposed %d of %d tasks.", len(t.tasks), t.Count)}
	if len(t.tasks) == t.Count {
		result.Stop = envs.EndedByDone
	}
	return result, nil
}

func (t *proposalSet) read(ctx context.Context, draft json.RawMessage) (task envs.Task, rejection string, _ error) {
	if t.drafter != nil {
		return t.drafter.Validate(ctx, t.World, draft)
	}
	var plain plainTask
	_ = json.Unmarshal(draft, &plain) // what cannot be read has no text
	if oneLine(plain.Task) == "" {
		return task, "task must be the text of a request.", nil
	}
	task = t.World
	task.Instruction, task.Labels = oneLine(plain.Task), maps.Clone(task.Labels)
	delete(task.Labels, envs.LabelType) // it is that of the training task which the world was made from
	return task, "", nil
}
