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
	system, err := set.Render("judge/system", nil)
	if err != nil {
		return false, nil, err
	}
	user, err := set.Render("judge/case", map[string]any{
		"Instruction": c.Instruction, "Conditions": c.Conditions, "Trajectory": memory.Render(c.Turns, 0), "Changes": agent.Clip(c.Changes, 20000),
	})
	if err != nil {
		return false, nil, err
	}
	req := agent.Request{Messages: []agent.Message{agent.System(system), agent.User(user)}, Temperature: new(0.0)}
	ayes := 0
	for i := range max(n, 1) {
		role := memory.RoleJudge
		if i > 0 {
			role = fmt.Sprintf("%s-%d", role, i+1)
		}
		v, err := memory.AskJSON(ctx, models.For(role), req, 3, func(v *Verdict) error {
			if v.Success == nil {
				return errors.New(`"success" must be true or false`)
			}
			return nil
		})
		if err != nil {
			return false, nil, fmt.Errorf("%s: %w", role, err)
		}
		if verdicts = append(verdicts, v); *v.Success {
			ayes++
		}
	}
	return ayes*2 > len(verdicts), verdicts, nil
}
