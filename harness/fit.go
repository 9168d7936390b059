package harness

import (
	"cmp"
	"context"
	"errors"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/search"
)

// assumedContext stands in for an unknown window, for a warning only.
const assumedContext = 128_000

// checkFit refuses a memory that the agent's model has no room for, and a bound that has no room for
// a lesson. Either would otherwise show only as episodes that all fail. It spends nothing.
func (p *plan) checkFit(ctx context.Context, part *part, a *arm, m *memory.Memory) error {
	model := a.models[memory.RoleAgent]
	if m == nil || a.Untested || !isModel(model.Name) {
		return nil
	}
	l, err := p.models.line(model)
	if err != nil {
		return err
	}
	window, prompt, text := cmp.Or(l.Context, assumedContext), cmp.Or(part.info.TypicalPrompt, 1500), 0
	for _, lesson := range m.Lessons {
		text += len(lesson.Title) + len(lesson.Text) + len(lesson.When)
	}
	if a.MemoryTokens == 0 && (a.needs.Selective || prompt+text+50*len(m.Lessons) < window/2) {
		return nil
	}
	errUnpaid := errors.New("no model is called before the run")
	s := memory.Situation{Memory: m, Mounted: p.rt.Backend != nil, Prompts: part.Prompts}
	s.Models.Agent = agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) { return agent.Response{}, errUnpaid })
	if len(m.Episodes) > 0 {
		s.Goal = m.Episodes[0].Goal
	}
	advice, err := search.Advise(ctx, a.method.Advisor, s, a.MemoryTokens)
	if errors.Is(err, search.ErrNoRoom) {
		return input.Errorf("%s: %w", a.Label, err)
	}
	// Any other error comes from an advisor that needs a model, which leaves its size unknown.
	// A refusal must be sure, so here a token is four bytes, and not a bound's three.
	tokens := search.Tokens(advice) * 3 / 4
	if advice.BeforeTurn != nil && a.MemoryTokens == 0 {
		tokens += text / 4
	}
	const fix = "--memory-tokens %d shows the lessons that suit each task, and lets the agent search the rest"
	switch {
	case l.Context > 0 && prompt+tokens > window:
		return input.Errorf("%s: its memory of %d lessons takes about %d tokens, and %s has a context of %d for that and the task. "+fix,
			a.Label, len(m.Lessons), tokens, model.Name, window, window/4)
	case tokens > window/2:
		p.rt.warn("%s: its memory takes about %d tokens, so episodes may run out of %s's context. "+fix, a.Label, tokens, model.Name, window/4)
	}
	return nil
}

// checkBuiltFit is checkFit for the memories that have just been built. If one does not fit, the
// settings of every arm that never ran are forgotten, so that the user is free to add a bound.
func (s *session) checkBuiltFit(ctx context.Context, part *part, built map[string]*memory.Memory) (err error) {
	for _, a := range part.arms {
		checked := map[*memory.Memory]bool{}
		for _, trial := range a.trials {
			if m := part.memoryOf(a, trial, built); a.build != nil && !checked[m] {
				checked[m], err = true, errors.Join(err, s.checkFit(ctx, part, a, m))
			}
		}
	}
	if err == nil {
		return nil
	}
	for _, part := range s.parts {
		for _, a := range part.arms {
			err = errors.Join(err, s.forgetTrials(part, a))
		}
	}
	return err
}
