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
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/internal/buildlog"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// Build builds the memories of an experiment's arms, and tests nothing.
func (rt *Runtime) Build(ctx context.Context, e Experiment) (Summary, error) {
	return rt.withSession(ctx, e, toBuild, func(ctx context.Context, s *session) error {
		if err := s.checkSomethingToBuild(); err != nil {
			return err
		}
		if err := s.storeRecipes(); err != nil {
			return err
		}
		var empty error
		for _, comp := range s.comparisons {
			memories, err := s.buildAll(ctx, comp)
			if err != nil {
				return err
			}
			empty = errors.Join(empty, s.dropEmpty(comp, memories))
		}
		return empty
	})
}

func (p *plan) checkSomethingToBuild() error {
	if !slices.ContainsFunc(p.comparisons, func(comp *comparison) bool { return len(comp.builds()) > 0 }) {
		return input.Errorf("none of these methods has a memory to build: name one with --method, such as wikitrace")
	}
	return nil
}

// Study gives work a Lab for an experiment's first comparison. It is for paid work that is neither a build
// nor a test, such as an audit. The work uses the run folder's journal and budget, can be resumed, and
// writes no results. The Lab has the training tasks, if the env has any. test has the test tasks, if the
// comparison names a suite or tasks. If the comparison has no env, the Lab can only call models.
func (rt *Runtime) Study(ctx context.Context, e Experiment, work func(ctx context.Context, lab *memory.Lab, test []envs.Task) error) (Summary, error) {
	return rt.withSession(ctx, e, toStudy, func(ctx context.Context, s *session) error {
		comp := s.comparisons[0]
		var training selection
		if comp.env != nil {
			var err error
			if training, err = comp.training(ctx, comp.TrainLimit); err != nil && comp.TrainSuite != "" {
				return err
			}
		}
		var test []envs.Task
		for _, p := range s.comparisons {
			test = append(test, p.tasks...)
		}
		lab, _ := s.lab(comp, comp.arms[0].models, training, 0)
		s.report(func(p *Progress) { *p = Progress{Stage: "working"} })
		return work(ctx, lab, test)
	})
}

// A memoryBuild is one memory to build, with the labels of the arms that use it.
type memoryBuild struct {
	*build
	replica int
	arms    []string
}

// name is the memory's folder name.
func (o memoryBuild) name() string {
	name := runfolder.FileName(o.recipe.Builder) + "-" + runfolder.Digest(o.recipe)[:8]
	if o.replica > 0 {
		name += fmt.Sprintf("-trial-%02d", o.replica)
	}
	return name
}

func (comp *comparison) memoryBuild(a *arm, trial int) memoryBuild {
	if !comp.MemoryPerTrial {
		trial = 0
	}
	return memoryBuild{build: a.build, replica: trial}
}

// builds lists the distinct memories that a comparison needs to have built.
func (comp *comparison) builds() (builds []memoryBuild) {
	at := map[string]int{}
	for _, a := range comp.arms {
		for _, trial := range a.trials {
			if a.build == nil {
				break
			}
			o := comp.memoryBuild(a, trial)
			i, ok := at[o.name()]
			if !ok {
				i, at[o.name()], builds = len(builds), len(builds), append(builds, o)
			}
			if !slices.Contains(builds[i].arms, a.Label) {
				builds[i].arms = append(builds[i].arms, a.Label)
			}
		}
	}
	return builds
}

// buildAll builds a comparison's memories and returns them by name. Different builders run concurrently.
// Builders with the same name run one after another, in the order of their arms, because one may extend
// what another has journaled.
func (s *session) buildAll(ctx context.Context, comp *comparison) (map[string]*memory.Memory, error) {
	builds := comp.builds()
	var queues [][]int
	var names []string
	for i, o := range builds {
		q := slices.IndexFunc(queues, func(q []int) bool { return builds[q[0]].plan.Name == o.plan.Name && builds[q[0]].replica == o.replica })
		if q < 0 {
			q, queues = len(queues), append(queues, nil)
		}
		if queues[q] = append(queues[q], i); !slices.Contains(names, o.plan.Name) && !runfolder.Exists(s.memoryDir(comp, o)) {
			names = append(names, o.plan.Name)
		}
	}
	if len(names) > 0 {
		s.report(func(p *Progress) {
			*p = Progress{Stage: "building " + strings.Join(names, ", ") + " on " + comp.info.Name}
		})
	}
	built := make([]*memory.Memory, len(builds))
	_, err := memory.Wave(len(queues), func(q int) (_ struct{}, err error) {
		for _, i := range queues[q] {
			if built[i], err = s.build(ctx, comp, builds[i]); err != nil {
				return struct{}{}, fmt.Errorf("building the memory of %s: %w", strings.Join(builds[i].arms, ", "), err)
			}
		}
		return struct{}{}, nil
	})
	memories := map[string]*memory.Memory{}
	for i, o := range builds {
		memories[o.name()] = built[i]
		if built[i] == nil || slices.ContainsFunc(s.built, func(b Built) bool { return b.Dir == built[i].Dir }) {
			continue
		}
		b := Built{Memory: built[i], Arms: o.arms}
		if file := s.memoryDir(comp, o) + taskFileExtension; runfolder.Exists(file) {
			b.Generated = file
		}
		s.built = append(s.built, b)
	}
	return memories, err
}

const taskFileExtension = ".tasks.json"

func (p *plan) memoryDir(comp *comparison, o memoryBuild) string {
	return filepath.Join(p.Out, "memories", runfolder.FileName(comp.info.Name), o.name())
}

func (s *session) build(ctx context.Context, comp *comparison, o memoryBuild) (*memory.Memory, error) {
	dir := s.memoryDir(comp, o)
	if runfolder.Exists(dir) {
		return memory.Open(dir)
	}
	draft, journal, err := s.draft(ctx, comp, o)
	if err != nil {
		return nil, err
	}
	cost, solved := journal.totals()
	draft.Builder, draft.Settings, draft.Env, draft.Cost = o.recipe.Builder, o.recipe.Settings, comp.info.Name, cost
	draft.Sources, draft.Models = slices.Concat(draft.Sources, solved, o.recipe.TrainTasks), map[string]string{}
	for role, m := range o.models {
		draft.Models[role] = m.Name
	}
	if len(draft.Generated) > 0 {
		if err := runfolder.WriteJSON(dir+taskFileExtension, TaskFile{Env: comp.info.Name, Tasks: draft.Generated}, "  "); err != nil {
			return nil, err
		}
	}
	m, err := draft.Save(dir)
	if err == nil && len(journal.practised) > 0 {
		err = runfolder.WriteJSON(s.folder.Path(buildlog.Path(m.Digest)), buildlog.Log{Tasks: journal.practised, Transcripts: journal.transcripts}, "  ")
	}
	return m, err
}

// draft runs a builder. If the provider refuses a training task, as a content filter may, the build could
// never finish. So up to a tenth of the training tasks may be left out, and the builder is then run again
// without them.
func (s *session) draft(ctx context.Context, comp *comparison, o memoryBuild) (*memory.Draft, *journal, error) {
	var notes []string
	for training := o.training; ; {
		lab, journal := s.lab(comp, o.models, training, o.replica)
		building, practised := buildlog.Collect(ctx)
		draft, err := o.builder.Build(building, lab)
		if err == nil { // the context is checked too, in case the builder ignored that the run was stopped
			draft.Notes, journal.practised = append(draft.Notes, notes...), practised()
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
func (comp *comparison) memoryOf(a *arm, trial int, built map[string]*memory.Memory) *memory.Memory {
	if a.build == nil {
		return a.given
	}
	return built[comp.memoryBuild(a, trial).name()]
}

func isEmpty(m *memory.Memory) bool { return len(m.Lessons) == 0 && m.State() == nil }

// dropEmpty removes the arms whose memory has no lessons, and names them in its error. It also removes
// their stored settings, so that the user can change them.
func (s *session) dropEmpty(comp *comparison, built map[string]*memory.Memory) (err error) {
	comp.arms = slices.DeleteFunc(comp.arms, func(a *arm) bool {
		for _, trial := range a.trials {
			if m := comp.memoryOf(a, trial, built); m != nil && isEmpty(m) {
				why := cmp.Or(strings.Join(m.Notes[:min(len(m.Notes), 3)], "; "), "the builder gave no reason")
				err = errors.Join(err, fmt.Errorf("%s was not run, because its memory has no lessons (%s): %s", a.Label, m.Dir, why), s.forget(comp, a))
				return true
			}
		}
		return false
	})
	return err
}
