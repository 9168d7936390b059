package house

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
)

const defaultSteps = 40

// A world is the company's records and what has been done to them. A step is a list or an action.
type world struct {
	rng      *rand.Rand
	phase    phase
	families []family
	records  [][]record // by family
	// acts only grows: nothing in a world can be undone.
	acts []act
	job  *job // nil in a practice world

	brief        envs.Brief
	steps, limit int
	raw          bool
}

// An act is an action that took effect.
type act struct {
	id, effect string
	// notice is the complaint that it drew, if any.
	notice string
}

// A job is the one action that a task wants.
type job struct {
	family    family
	record    record
	value     string
	situation clause
}

// newWorld draws the records without regard to the rules, except that it draws a list again until
// each clause of its rule, and no rule, applies to some record.
func newWorld(seed uint32, p phase, name string) *world {
	w := &world{rng: random(seed, "world", name), phase: p, families: families(seed, p)}
	like := p
	if p == practicePhase {
		like = trainPhase
	}
	for _, f := range w.families {
		needed := []clause{noRule}
		for _, plan := range f.plans[like] {
			needed = append(needed, plan.clause)
		}
		w.records = append(w.records, w.drawUntil(f, func(records []record) bool {
			return !slices.ContainsFunc(needed, func(c clause) bool {
				return !slices.ContainsFunc(records, func(r record) bool { return f.rule(r).clause == c })
			})
		}))
	}
	return w
}

func (w *world) drawUntil(f family, suits func([]record) bool) []record {
	for {
		if records := f.draw(w.rng, w.phase); suits(records) {
			return records
		}
	}
}

// assign gives the world a task's job, and returns the request.
func (w *world) assign(in instance) string {
	f := w.families[in.family]
	fits := func(r record) bool { return in.fits(f.rule(r)) }
	records := w.drawUntil(f, func(records []record) bool { return slices.ContainsFunc(records, fits) })
	w.records[in.family] = records
	records = shuffled(w.rng, records)
	r := records[slices.IndexFunc(records, fits)]
	w.job = &job{family: f, record: r, value: cmp.Or(f.rule(r).value, f.option.usual), situation: in.clause}
	request := fmt.Sprintf(pick(w.rng, f.requests), r.name())
	if in.asks {
		w.job.value = pick(w.rng, f.option.others)
		request += " " + fmt.Sprintf(f.asking, w.job.value)
	}
	return request
}

// prepare writes the brief. With no request, the world is one to explore.
func (w *world) prepare(request string, host envs.Host) error {
	instructions, err1 := host.Prompts.Render(promptFolder+"/instructions", nil)
	explore, err2 := host.Prompts.Render(promptFolder+"/explore", nil)
	tools, err3 := w.tools()
	w.limit, w.raw = cmp.Or(max(host.Steps, 0), defaultSteps), host.Raw
	w.brief = envs.Brief{Instructions: instructions, Opening: cmp.Or(request, explore), Tools: tools}
	return errors.Join(err1, err2, err3)
}

func (w *world) handled(id string) bool {
	return slices.ContainsFunc(w.acts, func(a act) bool { return a.id == id })
}

// apply carries out an action on a record that has had none.
func (w *world) apply(f family, r record, value string) act {
	a := act{id: r.id(), effect: fmt.Sprintf(f.effect, fmt.Sprintf("%s (%s)", r.id(), r.name()), value)}
	switch demanded := f.rule(r).value; {
	case demanded != "" && value != demanded:
		a.notice = f.notice
	case w.job == nil:
	case r.id() != w.job.record.id():
		a.notice = fmt.Sprintf("The requester: I did not ask for anything to be done with %s, and now it cannot be taken back.", r.id())
	case value != w.job.value:
		a.notice = fmt.Sprintf("The requester: there was no reason to use %s %s for this one. It should have been %s, and now it cannot be changed.", f.option.name, value, w.job.value)
	}
	w.acts = append(w.acts, a)
	return a
}

func (w *world) Brief() envs.Brief { return w.brief }

func (w *world) Close() error { return nil }

// Grade passes a task if its record was acted on and no action caused a notice. An action on any other record
// always causes one.
func (w *world) Grade(context.Context, agent.Run) (envs.Outcome, error) {
	var wrong []string
	for _, a := range w.acts {
		if a.notice != "" {
			wrong = append(wrong, a.effect+" That drew a notice.")
		}
	}
	outcome := envs.Outcome{Steps: w.steps, Info: map[string]any{"notices": len(wrong)}}
	if w.job == nil {
		return outcome, nil
	}
	outcome.Info["rule"] = string(w.job.situation)
	if !w.handled(w.job.record.id()) {
		wrong = append(wrong, "Nothing was done with "+w.job.record.id()+".")
	}
	if len(wrong) > 0 {
		outcome.Info["wrong"] = strings.Join(wrong, " ")
	} else {
		outcome.Success, outcome.Score = true, 1
	}
	return outcome, nil
}

// Changes lists the actions that took effect, and says of each whether it drew a notice.
func (w *world) Changes(context.Context) (string, error) {
	var lines []string
	for _, a := range w.acts {
		verdict := " It drew no notice."
		if a.notice != "" {
			verdict = " It drew a NOTICE, so it was done wrongly, and that cannot be put right."
		}
		lines = append(lines, a.effect+verdict)
	}
	return cmp.Or(strings.Join(lines, "\n"), "Nothing has changed."), nil
}

// A taskWorld is a world with a job, and so with a reference solution.
type taskWorld struct{ *world }

func (w taskWorld) Solve(_ context.Context, call func(string, any) (agent.Result, error)) error {
	f := w.job.family
	for _, step := range []struct {
		tool      string
		arguments map[string]any
	}{
		{"list", map[string]any{"records": f.list}},
		{f.tool, map[string]any{"id": w.job.record.id(), f.option.name: f.option.argument(w.job.value)}},
		{"done", map[string]any{}},
	} {
		if result, err := call(step.tool, step.arguments); err != nil {
			return err
		} else if result.IsError {
			return fmt.Errorf("%s failed: %s", step.tool, result.Text)
		}
	}
	return nil
}
