// Package judge asks one or more models whether a transcript meets written conditions.
package judge

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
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

// Check refuses a Verdict that does not say whether the attempt succeeded.
func (v *Verdict) Check() error {
	if v.Success == nil {
		return errors.New(`"success" must be true or false`)
	}
	return nil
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
		v, err := verdictOf(ctx, models.For(role), set, c, temperature)
		if err != nil {
			return false, nil, fmt.Errorf("%s: %w", role, err)
		}
		if verdicts = append(verdicts, v); *v.Success {
			ayes++
		}
	}
	return ayes*2 > len(verdicts), verdicts, nil
}

// verdictOf gets one verdict. For a model with a small context it shortens the attempt's longest texts.
func verdictOf(ctx context.Context, model agent.Model, set prompts.Set, c Case, temperature *float64) (Verdict, error) {
	system, err := set.Render("judge/system", nil)
	if err != nil {
		return Verdict{}, err
	}
	return ask.Fit(func(limit int) (Verdict, int, error) {
		limit = min(limit, 100_000)
		trajectory, changes := memory.Render(c.Turns, limit), agent.Clip(c.Changes, limit/5)
		user, err := set.Render("judge/case", map[string]any{
			"Instruction": c.Instruction, "Conditions": c.Conditions, "Trajectory": trajectory, "Changes": changes,
		})
		if err != nil {
			return Verdict{}, 0, err
		}
		req := agent.Request{Messages: []agent.Message{agent.System(system), agent.User(user)}, Temperature: temperature}
		v, err := ask.JSON(ctx, ask.Question{Model: model, Request: req}, (*Verdict).Check)
		return v, max(len(trajectory), len(changes)), err
	})
}
