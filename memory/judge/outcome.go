package judge

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
)

// Outcomes returns the episodes, with the auxiliary model's verdict on each that is Ungraded. One on which
// the model gives no verdict is left out, and named in the draft's notes.
func Outcomes(ctx context.Context, lab *memory.Lab, draft *memory.Draft, episodes []memory.Episode) (judged []memory.Episode, err error) {
	episodes = slices.Clone(episodes)
	failures, _ := memory.Wave(len(episodes), func(i int) (failure, _ error) {
		e := &episodes[i]
		if !e.Ungraded {
			return nil, nil
		}
		condition, err := lab.Prompts.Render("import/condition", nil)
		if err != nil {
			return err, nil
		}
		c := Case{Instruction: agent.Clip(e.Goal, 8000), Conditions: []string{condition}, Turns: e.Turns}
		e.Success, _, failure = Vote(ctx, memory.Models{Agent: lab.Model("outcome/"+e.Task, memory.RoleAux)}, lab.Prompts, c, 1)
		e.Ungraded, e.GradedBy = false, GradedBy
		return failure, nil
	})
	for i, failure := range failures {
		switch {
		case failure == nil:
			judged = append(judged, episodes[i])
		case giveup.Permanent(failure):
			draft.Notes = append(draft.Notes, fmt.Sprintf("%s was left out, because it could not be judged: %v", episodes[i].Task, failure))
		default:
			return nil, failure
		}
	}
	return judged, nil
}
