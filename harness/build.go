package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// Build builds the memories of an experiment's arms, and tests nothing.
func (rt *Runtime) Build(ctx context.Context, e Experiment) (Summary, error) {
	return rt.within(ctx, e, toBuild, func(ctx context.Context, s *session) error {
		if !slices.ContainsFunc(s.parts, func(p *part) bool { return len(p.orders()) > 0 }) {
			return input.Errorf("none of these methods has a memory to build: name one with --method, such as wikitrace")
		}
		if err := s.storeRecipes(); err != nil {
			return err
		}
		var empty error
		for _, part := range s.parts {
			memories, err := s.buildAll(ctx, part)
			if err != nil {
				return err
			}
			empty = errors.Join(empty, s.dropEmpty(part, memories))
		}
		return empty
	})
}

// Study lends a Lab on an experiment's first comparison, for paid work that is neither a build nor a
// test, such as an audit. It has the run folder's journal, budget and resume, and writes no results.
// The Lab has the training tasks, if the env has any; test has the test tasks, if the comparison
// names a suite or tasks. A comparison with no env gives a Lab that can only call models.
func (rt *Runtime) Study(ctx context.Context, e Experiment, work func(ctx context.Context, lab *memory.Lab, test []envs.Task) error) (Summary, error) {
	return rt.within(ctx, e, toStudy, func(ctx context.Context, s *session) error {
		part := s.parts[0]
		var training selection
		if part.env != nil {
			var err error
			if training, err = part.training(ctx); err != nil && part.TrainSuite != "" {
				return err
			}
		}
		var test []envs.Task
		for _, p := range s.parts {
			test = append(test, p.tasks...)
		}
		lab, _ := s.lab(part, part.arms[0].models, training, 0)
		s.report(func(p *Progress) { *p = Progress{Stage: "working"} })
		return work(ctx, lab, test)
	})
}

// An order is one memory to build.
type order struct {
	*build
	replica int
	arms    []string
}

// name is the memory's folder name.
func (o order) name() string {
	name := fileName(o.recipe.Builder) + "-" + digestOf(o.recipe)[:8]
	if o.replica > 0 {
		name += fmt.Sprintf("-trial-%02d", o.replica)
	}
	return name
}

func (part *part) order(a *arm, trial int) order {
	if !part.MemoryPerTrial {
		trial = 0
	}
	return order{build: a.build, replica: trial}
}

// orders lists the distinct memories that a part needs built.
func (part *part) orders() (orders []order) {
	at := map[string]int{}
	for _, a := range part.arms {
		for _, trial := range a.trials {
			if a.build == nil {
				break
			}
			o := part.order(a, trial)
			i, ok := at[o.name()]
			if !ok {
				i, at[o.name()], orders = len(orders), len(orders), append(orders, o)
			}
			if !slices.Contains(orders[i].arms, a.Label) {
				orders[i].arms = append(orders[i].arms, a.Label)
			}
		}
	}
	return orders
}

// buildAll returns a part's memories by name. Different builders work side by side. Those of one
// name take turns, in the order of their arms, because one may extend what another journaled.
func (s *session) buildAll(ctx context.Context, part *part) (map[string]*memory.Memory, error) {
	orders := part.orders()
	var queues [][]int
	var names []string
	for i, o := range orders {
		q := slices.IndexFunc(queues, func(q []int) bool { return orders[q[0]].plan.Name == o.plan.Name && orders[q[0]].replica == o.replica })
		if q < 0 {
			q, queues = len(queues), append(queues, nil)
		}
		if queues[q] = append(queues[q], i); !slices.Contains(names, o.plan.Name) && !exists(s.memoryDir(part, o)) {
			names = append(names, o.plan.Name)
		}
	}
	if len(names) > 0 {
		s.report(func(p *Progress) {
			*p = Progress{Stage: "building " + strings.Join(names, ", ") + " on " + part.info.Name}
		})
	}
	built := make([]*memory.Memory, len(orders))
	_, err := memory.Wave(len(queues), func(q int) (_ struct{}, err error) {
		for _, i := range queues[q] {
			if built[i], err = s.build(ctx, part, orders[i]); err != nil {
				return struct{}{}, fmt.Errorf("building the memory of %s: %w", strings.Join(orders[i].arms, ", "), err)
			}
		}
		return struct{}{}, nil
	})
	memories := map[string]*memory.Memory{}
	for i, o := range orders {
		memories[o.name()] = built[i]
		if built[i] == nil || slices.ContainsFunc(s.built, func(b Built) bool { return b.Dir == built[i].Dir }) {
			continue
		}
		b := Built{Memory: built[i], Arms: o.arms}
		if file := s.memoryDir(part, o) + taskFileExtension; exists(file) {
			b.Generated = file
		}
		s.built = append(s.built, b)
	}
	return memories, err
}

const taskFileExtension = ".tasks.json"

func (p *plan) memoryDir(part *part, o order) string {
	return filepath.Join(p.Out, "memories", fileName(part.info.Name), o.name())
}

func (s *session) build(ctx context.Context, part *part, o order) (*memory.Memory, error) {
	dir := s.memoryDir(part, o)
	if exists(dir) {
		return memory.Open(dir)
	}
	draft, journal, err := s.draft(ctx, part, o)
	if err != nil {
		return nil, err
	}
	cost, solved := journal.totals()
	draft.Builder, draft.Settings, draft.Env, draft.Cost = o.recipe.Builder, o.recipe.Settings, part.info.Name, cost
	draft.Sources, draft.Models = slices.Concat(draft.Sources, solved, o.recipe.TrainTasks), map[string]string{}
	for role, m := range o.models {
		draft.Models[role] = m.Name
	}
	if len(draft.Generated) > 0 {
		if err := writeJSON(dir+taskFileExtension, TaskFile{Env: part.info.Name, Tasks: draft.Generated}, "  "); err != nil {
			return nil, err
		}
	}
	return draft.Save(dir)
}

// draft runs a builder. A training task that the provider refuses, as a content filter will, would
// block the build for good, so up to a tenth of them are left out, and the builder is run again.
func (s *session) draft(ctx context.Context, part *part, o order) (*memory.Draft, *journal, error) {
	var notes []string
	for training := o.training; ; {
		lab, journal := s.lab(part, o.models, training, o.replica)
		draft, err := o.builder.Build(ctx, lab)
		if err == nil { // but a builder may have taken a stop for a result
			draft.Notes = append(draft.Notes, notes...)
			return draft, journal, context.Cause(ctx)
		}
		before := len(notes)
		training.tasks = slices.DeleteFunc(slices.Clone(training.tasks), func(t envs.Task) bool {
			if refusal := journal.refused[t.ID]; refusal != nil {
				notes = append(notes, fmt.Sprintf("the training task %s was left out, because the provider refused it: %v", t.ID, refusal))
			}
			return journal.refused[t.ID] != nil
		})
		if !ask.Refused(err) || len(notes) == before || len(notes) > max(len(o.training.tasks)/10, 1) || len(training.tasks) == 0 {
			return nil, nil, err
		}
	}
}

// memoryOf returns the memory of one trial of an arm, or nil if it has none.
func (part *part) memoryOf(a *arm, trial int, built map[string]*memory.Memory) *memory.Memory {
	if a.build == nil {
		return a.given
	}
	return built[part.order(a, trial).name()]
}

// dropEmpty takes out the arms whose memory has no lessons, and names them in its error. Their
// stored settings go too, so that the user is free to change them.
func (s *session) dropEmpty(part *part, built map[string]*memory.Memory) (err error) {
	part.arms = slices.DeleteFunc(part.arms, func(a *arm) bool {
		for _, trial := range a.trials {
			if m := part.memoryOf(a, trial, built); m != nil && len(m.Lessons) == 0 {
				why := cmp.Or(strings.Join(m.Notes[:min(len(m.Notes), 3)], "; "), "the builder gave no reason")
				err = errors.Join(err, fmt.Errorf("%s was not run, because its memory has no lessons (%s): %s", a.Label, m.Dir, why), s.forget(part, a))
				return true
			}
		}
		return false
	})
	return err
}
