package harness

import (
	"cmp"
	"context"
	"errors"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
)

// assumedContext is used when a model's context window is unknown. It can cause a warning, but never a
// refusal.
const assumedContext = 128_000

// checkFit refuses a memory that does not fit in the context of the agent's model, and a --memory-tokens
// too small for one lesson. Either would otherwise show only as episodes that all fail. It calls no model.
func (p *plan) checkFit(ctx context.Context, comp *comparison, a *arm, m *memory.Memory) error {
	model := a.models[memory.RoleAgent]
	if m == nil || a.Untested || !clients.IsModel(model.Name) {
		return nil
	}
	client, err := p.clients.Client(model)
	if err != nil {
		return err
	}
	window, prompt, text := cmp.Or(client.Context, assumedContext), cmp.Or(comp.info.TypicalPrompt, 1500), 0
	for _, lesson := range m.Lessons {
		text += len(lesson.Title) + len(lesson.Text) + len(lesson.When)
	}
	if a.MemoryTokens == 0 && (a.needs.Selective || prompt+text+50*len(m.Lessons) < window/2) {
		return nil
	}
	errUnpaid := errors.New("no model is called before the run")
	s := memory.Situation{Memory: m, Mounted: p.rt.Backend != nil, Prompts: comp.Prompts}
	s.Models.Agent = agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) { return agent.Response{}, errUnpaid })
	if len(m.Episodes) > 0 {
		s.Goal = m.Episodes[0].Goal
	}
	advice, err := search.Advise(ctx, a.method.Advisor, s, a.MemoryTokens)
	if errors.Is(err, search.ErrNoRoom) {
		return input.Errorf("%s: %w", a.Label, err)
	}
	// Any other error comes from an advisor that needs a model, so the size of its advice is unknown. A
	// refusal must not be a false alarm, so this counts four bytes to a token, where --memory-tokens counts
	// three.
	tokens := search.Tokens(advice) * 3 / 4
	if advice.BeforeTurn != nil && a.MemoryTokens == 0 {
		tokens += text / 4
	}
	const fix = "--memory-tokens %d shows the lessons that suit each task, and lets the agent search the rest"
	switch {
	case client.Context > 0 && prompt+tokens > window:
		return input.Errorf("%s: its memory of %d lessons takes about %d tokens, and %s has a context of %d for that and the task. "+fix,
			a.Label, len(m.Lessons), tokens, model.Name, window, window/4)
	case tokens > window/2:
		p.rt.warn("%s: its memory takes about %d tokens, so episodes may run out of %s's context. "+fix, a.Label, tokens, model.Name, window/4)
	}
	return nil
}

// checkBuiltFit is checkFit for the memories that have just been built. If one does not fit, the stored
// settings of every arm that never ran are removed, so that the user can add --memory-tokens and repeat the
// command.
func (s *session) checkBuiltFit(ctx context.Context, comp *comparison, built map[string]*memory.Memory) (err error) {
	for _, a := range comp.arms {
		checked := map[*memory.Memory]bool{}
		for _, trial := range a.trials {
			if m := comp.memoryOf(a, trial, built); a.build != nil && !checked[m] {
				checked[m], err = true, errors.Join(err, s.checkFit(ctx, comp, a, m))
			}
		}
	}
	if err == nil {
		return nil
	}
	for _, comp := range s.comparisons {
		for _, a := range comp.arms {
			err = errors.Join(err, s.forgetTrials(comp, a))
		}
	}
	return err
}
