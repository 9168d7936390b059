package daedalus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/judge"
)

// proof is the part of a submission that is the same in every env.
type proof struct {
	Calls  []int    `json:"solution_calls" desc:"The numbers of your own calls, as in [call 7], that carry the task out from start to finish, in order."`
	Answer string   `json:"final_answer,omitempty" desc:"What you would answer at the end, if the task asks for an answer that none of those calls gives."`
	Tags   []string `json:"tags,omitempty" desc:"The coverage tags that apply to the task, if you were given any."`
}

// cited checks that every call of a draft's solution was made and succeeded, and returns their operations.
func (v *exploration) cited(draft json.RawMessage) (p proof, path []string, rejection string) {
	switch err := json.Unmarshal(draft, &p); {
	case err != nil:
		return p, nil, "solution_calls must be a list of whole numbers, final_answer a string, and tags a list of strings."
	case len(p.Calls) == 0:
		return p, nil, "solution_calls is empty. Carry the task out yourself, then list the numbers of the calls that did it."
	}
	for _, n := range p.Calls {
		if n < 1 || n > len(v.calls) {
			return p, nil, fmt.Sprintf("solution_calls lists call %d, but you have made %d calls in this conversation. Carry the task out, then list the numbers that its results show.", n, len(v.calls))
		}
		if v.calls[n-1].IsError {
			return p, nil, fmt.Sprintf("solution_calls lists call %d, which failed. Leave it out if the solution does not need it, and otherwise make it work first.", n)
		}
		path = append(path, v.calls[n-1].operations...)
	}
	return p, path, ""
}

// prove plays a solution in a fresh world of the task, under the Solver's limits, and has the judge
// check the task's conditions. It returns the reason, worded for the Explorer, if they do not hold.
func (v *exploration) prove(ctx context.Context, task envs.Task, p proof) (rejection string, err error) {
	seat, err := v.kit.Stage.Open(ctx, v.lab.Env, task)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, seat.Close()) }()

	const replayed = "Your solution_calls were run again, alone, in a fresh copy of the world. "
	hand := envs.Driver{Seat: seat, Run: agent.Run{Messages: []agent.Message{agent.User(seat.Brief.Opening)}}}
	for _, n := range p.Calls {
		if hand.Run.EndedBy != "" {
			return fmt.Sprintf(replayed+"The episode ended (%s) before call %d. The whole solution must fit in one episode of the Solver's.", hand.Run.EndedBy, n), nil
		}
		result, err := hand.Act(ctx, v.calls[n-1].Name, v.calls[n-1].Arguments)
		if err != nil {
			return "", err
		} else if result.IsError {
			return fmt.Sprintf(replayed+"Call %d failed there, so list the calls that it depends on too. Its result was: %s", n, agent.Clip(result.Text, 600)), nil
		}
	}
	if !blank(p.Answer) {
		hand.Run.Messages = append(hand.Run.Messages, agent.Message{Role: agent.RoleAssistant, Text: p.Answer})
	}
	c := judge.Case{Instruction: task.Instruction, Conditions: task.Conditions, Turns: memory.TurnsOf(hand.Run.Messages)}
	if describer, ok := seat.World.(envs.Describer); ok {
		if c.Changes, err = describer.Changes(ctx); err != nil {
			return "", err
		}
	}
	success, verdicts, err := judge.Vote(ctx, v.kit.Models, v.lab.Prompts, c, 1)
	if err != nil || success {
		return "", err
	}
	return replayed + "The judge found that they do not meet your conditions: " + agent.Clip(verdicts[0].Reason, 2000), nil
}
