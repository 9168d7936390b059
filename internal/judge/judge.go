// Package judge has models grade a transcript against written conditions.
package judge

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/prompts"
)

// GradedBy marks an outcome that a model decided.
const GradedBy = "judge (model-labelled)"

// A Case is all that a judge sees.
type Case struct {
	Instruction string
	Conditions  []string
	Turns       []memory.Turn
	Changes     string // what changed in the world, if that is to be shown
}

// A Verdict is one judge's answer.
type Verdict struct {
	Success *bool  `json:"success"`
	Reason  string `json:"reason"`
}

// Vote asks n judges (at least one), in the roles judge, judge-2 and so on. Success takes a strict
// majority. A verdict that cannot be read is an error, never a failure.
func Vote(ctx context.Context, models memory.Models, set prompts.Set, c Case, n int) (success bool, verdicts []Verdict, err error) {
	ayes := 0
	for i := range max(n, 1) {
		// Further judges may be the same model, whose votes at temperature 0 would only repeat the first.
		role, temperature := memory.RoleJudge, new(0.0)
		if i > 0 {
			role, temperature = fmt.Sprintf("%s-%d", role, i+1), nil
		}
		v, err := ask(ctx, models.For(role), set, c, temperature)
		if err != nil {
			return false, nil, fmt.Errorf("%s: %w", role, err)
		}
		if verdicts = append(verdicts, v); *v.Success {
			ayes++
		}
	}
	return ayes*2 > len(verdicts), verdicts, nil
}

// ask gets one verdict. For a model with a small context it shortens the attempt's longest texts.
func ask(ctx context.Context, model agent.Model, set prompts.Set, c Case, temperature *float64) (Verdict, error) {
	system, err := set.Render("judge/system", nil)
	if err != nil {
		return Verdict{}, err
	}
	for limit := 100_000; ; {
		trajectory := memory.Render(c.Turns, limit)
		user, err := set.Render("judge/case", map[string]any{
			"Instruction": c.Instruction, "Conditions": c.Conditions, "Trajectory": trajectory, "Changes": agent.Clip(c.Changes, limit/5),
		})
		if err != nil {
			return Verdict{}, err
		}
		req := agent.Request{Messages: []agent.Message{agent.System(system), agent.User(user)}, Temperature: temperature}
		v, err := memory.AskJSON(ctx, model, req, 3, func(v *Verdict) error {
			if v.Success == nil {
				return errors.New(`"success" must be true or false`)
			}
			return nil
		})
		if limit = len(trajectory) / 2; agent.FaultOf(err) != agent.FaultOverflow || limit < 2000 {
			return v, err
		}
	}
}
