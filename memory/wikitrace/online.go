package wikitrace

import (
	"context"
	"fmt"

	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
	"github.com/agentrt-go/agentrt/memory/judge"
)

// Start implements [memory.Learner]. Unlike a build, it leaves out no episode for a passing fault, because
// every later task's advice would then depend on that fault.
func (b Builder) Start(_ context.Context, lab *memory.Lab, from *memory.Memory, advisor memory.Advisor) (memory.Online, error) {
	return memory.Grow(from, advisor, func(ctx context.Context, draft *memory.Draft, episodes []memory.Episode) error {
		episodes, err := judge.Outcomes(ctx, lab, draft, episodes)
		if err != nil {
			return err
		}
		failures := make([]error, len(episodes))
		replies, _ := memory.Wave(len(episodes), func(i int) (c *compilation, _ error) {
			c, failures[i] = b.compileOne(ctx, lab.Model("compile/"+episodes[i].Task, "compiler"), lab.Prompts, episodes[i])
			return c, nil
		})
		for i, e := range episodes {
			switch {
			case failures[i] == nil:
				b.add(draft, e, replies[i])
			case giveup.Permanent(failures[i]):
				draft.Notes = append(draft.Notes, fmt.Sprintf("%s (%s) gave no lessons: its compilation failed: %v", draft.Add(e), e.Task, failures[i]))
			default:
				return failures[i]
			}
		}
		return nil
	})
}
