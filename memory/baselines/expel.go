package baselines

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// expel is ExpeL (arXiv 2308.10144): one list of rules, edited by vote over contrasts and successes.
type expel struct {
	// Batch is how many successes one request shows.
	Batch int `json:"batch"`
	// Rules is the length from which the list counts as full. It is no hard limit.
	Rules int `json:"rules"`
	// Passes is how often the same episodes are read.
	Passes int `json:"passes"`
	retrying
}

func (b expel) Plan(tasks int) (memory.Plan, error) {
	plan, contrasts, err := b.plan("expel", tasks)
	if err = cmp.Or(err, positive(map[string]int{"batch": b.Batch, "rules": b.Rules, "passes": b.Passes})); err != nil {
		return plan, err
	}
	plan.Calls.Low += b.Passes * (tasks / b.Batch / 2)
	plan.Calls.High += b.Passes * (contrasts + tasks/b.Batch + 1)
	return plan, nil
}

func (b expel) Build(ctx context.Context, lab *memory.Lab) (*memory.Draft, error) {
	return work(b, lab, b.reading, "ExpeL needs successful training episodes, and either none succeeded or no rule kept a vote.", func(w *buildState) error {
		contrasts, err := b.gather(ctx, w)
		if err != nil {
			return err
		}
		var rules []rule
		edit := func(key, prompt string, episodes ...memory.Episode) error {
			type answer struct{ Operations []operation }
			a, err := askJSON(ctx, w.question(key, roleExtractor, prompt, values{"Rules": rules, "Full": len(rules) >= b.Rules}, episodes...),
				func(a *answer) error { return listed("operations", a.Operations) })
			rules = vote(rules, a.Operations, b.Rules, episodes)
			return w.tolerate(key, err)
		}
		for pass := 1; pass <= b.Passes; pass++ {
			for _, c := range contrasts {
				if err := edit(fmt.Sprintf("expel/pass-%d/%s", pass, c.key), "expel/contrast", c.success, c.failure); err != nil {
					return err
				}
			}
			for i, batch := range w.batches(successes(w.draft.Episodes), b.Batch, pass) {
				if err := edit(fmt.Sprintf("expel/pass-%d/batch-%d", pass, i+1), "expel/successes", batch...); err != nil {
					return err
				}
			}
		}
		for _, r := range rules {
			w.draft.Lessons = append(w.draft.Lessons, memory.Lesson{Text: r.Text, Evidence: r.evidence, Meta: map[string]string{"votes": strconv.Itoa(r.votes)}})
		}
		return nil
	})
}

type rule struct {
	Text     string
	votes    int
	evidence []string
}

type operation struct {
	Op   string
	Rule int // from 1, in the list as it was shown
	Text string
}

// vote applies one reply's operations, and returns the rules that still have votes, most first. A
// rule takes one operation at most: the first in the order remove, agree, edit.
func vote(rules []rule, operations []operation, full int, shown []memory.Episode) []rule {
	const overfull = 5 // rules beyond a full list, from which a removal weighs three votes
	rules = slices.Clone(rules)
	known, touched := len(rules), map[int]bool{}
	for _, kind := range []string{"REMOVE", "AGREE", "EDIT", "ADD"} {
		for _, op := range operations {
			if !same(op.Op, kind) {
				continue
			}
			text := oneLine(op.Text)
			if kind == "ADD" {
				if text != "" && !slices.ContainsFunc(rules, func(r rule) bool { return same(r.Text, text) }) {
					rules = append(rules, rule{text, 2, citing(nil, shown...)})
				}
				continue
			}
			if op.Rule < 1 || op.Rule > known || touched[op.Rule] || kind == "EDIT" && text == "" {
				continue
			}
			touched[op.Rule] = true
			switch r := &rules[op.Rule-1]; {
			case kind == "REMOVE" && known >= full+overfull:
				r.votes -= 3
			case kind == "REMOVE":
				r.votes--
			case kind == "EDIT":
				r.Text = text
				fallthrough
			default:
				r.votes, r.evidence = r.votes+1, citing(r.evidence, shown...)
			}
		}
	}
	rules = slices.DeleteFunc(rules, func(r rule) bool { return r.votes <= 0 })
	slices.SortStableFunc(rules, func(a, b rule) int { return b.votes - a.votes })
	return rules
}

// expelAdvisor shows every rule, and then the successful episodes whose tasks are most like this one.
type expelAdvisor struct {
	// Examples is how many episodes are shown, in ExampleBytes each at most.
	Examples     int `json:"examples"`
	ExampleBytes int `json:"example_bytes"`
}

func (a expelAdvisor) Needs(int) (memory.Needs, error) {
	if a.Examples < 0 || a.ExampleBytes < leastBytes {
		return memory.Needs{}, input.Errorf("examples cannot be negative, and example_bytes must be at least %d", leastBytes)
	}
	return memory.Needs{}, nil
}

func (a expelAdvisor) Advise(ctx context.Context, s memory.Situation) (memory.Advice, error) {
	advice, err := show(s, "expel/advice", s.Memory.Lessons)
	if err != nil {
		return advice, err
	}
	solved := successes(s.Memory.Episodes)
	nearest, err := memory.Similar(ctx, s.Models.Embedder, goals(solved), s.Goal, a.Examples)
	if err != nil || len(nearest) == 0 {
		return advice, err
	}
	var examples []trace
	for _, i := range nearest {
		e := solved[i]
		if e.Turns, err = s.Memory.Turns(e.ID); err != nil {
			return advice, err
		}
		examples = append(examples, traceOf(e, a.ExampleBytes))
	}
	text, err := s.Prompts.Render("expel/examples", values{"Episodes": examples})
	advice.System = strings.TrimSpace(advice.System + "\n\n" + text)
	return advice, err
}
