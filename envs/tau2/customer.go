package tau2

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
)

const (
	greeting = "Hi! How can I help you today?"
	// tries is how often the customer or the judge is asked for a usable reply.
	tries = 3
)

// A world is a shop with a task, and a customer to play it.
type world struct {
	*shop
	env  *env
	task *task
	host envs.Host
	// judgedElsewhere marks a generated task, whose assertions the harness's judge checks as conditions.
	judgedElsewhere bool
	// heard is the conversation from the customer's side: roles are flipped, and there are no tools.
	heard  []agent.Message
	solved bool // the reference solution was played
}

func (w *world) open(ctx context.Context) (err error) {
	w.brief.Instructions, err = w.host.Prompts.Render("tau2/agent", map[string]string{"Policy": w.env.policy})
	if err != nil {
		return err
	}
	w.brief.Greeting = greeting
	w.log = append(w.log, agent.Message{Role: agent.RoleAssistant, Text: greeting})
	if w.host.User == nil {
		in := w.task.Scenario.Instructions
		w.brief.Opening = "No model plays the customer. Their brief reads:\n\n" + in.Reason
		if in.Known != nil {
			w.brief.Opening += "\n\n" + *in.Known
		}
		w.log = append(w.log, agent.User(w.brief.Opening))
		w.advance(1, "")
		return nil
	}
	system, err := w.host.Prompts.Render("tau2/customer", map[string]string{"Guidelines": w.env.guidelines, "Scenario": w.task.scenario()})
	if err != nil {
		return err
	}
	w.heard = []agent.Message{agent.System(system)}
	w.brief.Opening, err = w.ask(ctx, greeting)
	return err
}

func (w *world) Reply(ctx context.Context, text string) (agent.Result, error) {
	if w.ended != "" {
		return agent.Result{Stop: w.ended}, nil
	}
	w.log = append(w.log, agent.Message{Role: agent.RoleAssistant, Text: text})
	if w.host.User == nil {
		w.advance(1, envs.EndedByDone)
	} else {
		w.advance(1, "")
	}
	if w.ended != "" {
		return agent.Result{Stop: w.ended}, nil
	}
	answer, err := w.ask(ctx, text)
	return agent.Result{Text: answer, Stop: w.ended}, err
}

// ask gets the customer's answer to text, which takes one step.
func (w *world) ask(ctx context.Context, text string) (string, error) {
	w.heard = append(w.heard, agent.User(text))
	for range tries {
		reply, err := w.host.User.Complete(ctx, agent.Request{Messages: slices.Clip(w.heard), Temperature: new(0.0)})
		if err != nil {
			return "", fmt.Errorf("the simulated customer: %w", err)
		}
		// A reply that was cut off may have lost the token that ends the conversation.
		answer := reply.Message.SplitThinking().Text
		if strings.TrimSpace(answer) == "" || reply.Truncated && !hangsUp(answer) {
			continue
		}
		w.heard = append(w.heard, agent.Message{Role: agent.RoleAssistant, Text: answer})
		w.log = append(w.log, agent.User(answer))
		if hangsUp(answer) {
			w.advance(1, envs.EndedByDone)
		} else {
			w.advance(1, "")
		}
		return answer, nil
	}
	return "", fmt.Errorf("the simulated customer gave %d replies in a row that were empty or cut off; raise its cap on output, or choose another --user-model", tries)
}

func hangsUp(text string) bool {
	return strings.Contains(text, "###STOP###") || strings.Contains(text, "###TRANSFER###") || strings.Contains(text, "###OUT-OF-SCOPE###")
}

// Solve plays the gold actions. Some of them fail, as they do upstream.
func (w *world) Solve(_ context.Context, act func(tool string, arguments any) (agent.Result, error)) error {
	w.solved = true
	for _, a := range w.task.Criteria.Actions {
		if result, err := act(a.Name, a.Arguments); err != nil || result.Stop != "" {
			return err
		}
	}
	return nil
}
