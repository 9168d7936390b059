package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
)

// This file plays online comparisons. No learner's state is stored between tasks. A resumed trial gives a
// new learner the finished episodes again, and the journal answers its calls, so each task adds only its own
// transcript and calls to the folder.

// order returns the tasks in the order of one trial. It depends only on their ids, the seed and the trial.
func (comp *comparison) order(trial int) []envs.Task {
	tasks := slices.SortedFunc(slices.Values(comp.tasks), func(a, b envs.Task) int { return cmp.Compare(a.ID, b.ID) })
	rand.New(rand.NewPCG(uint64(comp.Seed), uint64(trial))).Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
	return tasks
}

// An onlineTrial is one arm's pass over one order.
type onlineTrial struct {
	*activeTrial
	learner memory.Online // nil if the arm has no memory
	lab     *memory.Lab
	journal *onlineJournal
	// halted says that a fault has ended the pass for now. Going on without that task would give every later
	// task another memory.
	halted bool
}

// testOnline plays a comparison's trials side by side, and returns how many episodes are left in error.
func (s *session) testOnline(ctx context.Context, comp *comparison) (left int, err error) {
	scratch := s.folder.Scratch()
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return 0, err
	}
	var orders [][]*onlineTrial
	defer func() {
		for _, o := range slices.Concat(orders...) {
			err = errors.Join(err, o.log.Close())
		}
		err = errors.Join(err, os.RemoveAll(scratch))
	}()
	progress := Progress{Stage: fmt.Sprintf("testing online on %s %s", comp.info.Name, comp.suite.Name)}
	for _, a := range comp.arms {
		for _, trial := range a.trials {
			active, err := s.openTrial(comp, a, trial, nil)
			if active != nil {
				at := slices.IndexFunc(orders, func(order []*onlineTrial) bool { return order[0].Trial.Trial == trial })
				if at < 0 {
					at, orders = len(orders), append(orders, nil)
				}
				orders[at] = append(orders[at], &onlineTrial{activeTrial: active})
			}
			if err != nil {
				return 0, err
			}
			if a.given != nil {
				active.seen, active.Twins = comp.seen(a, a.given.Sources), comp.twinsOf(a, a.given.Sources)
			}
			for _, task := range comp.tasks {
				if progress.Total++; active.done[task.ID] {
					progress.Done++
				}
			}
		}
	}
	s.report(func(p *Progress) { *p = progress })
	t := &testRound{session: s, comp: comp, forecast: s.forecast(comp, comp.arms[0].models)}
	// Each open order has its learners, which may be processes, so no more are open than can be kept busy.
	open, before := newPool(s.Concurrency, nil), len(s.built)
	_, _ = memory.Wave(len(orders), func(i int) (struct{}, error) { // a failure stops the run
		if open.enter(ctx) == nil {
			defer open.leave()
			t.playOrder(ctx, orders[i], scratch)
		}
		return struct{}{}, nil
	})
	slices.SortStableFunc(s.built[before:], func(a, b Built) int { return slices.Compare(a.Arms, b.Arms) })
	return int(t.failed.Load()), context.Cause(ctx)
}

// playOrder takes the arms through one order in step, so that a stopped run has paired results. A learner's
// failure stops the run, as a builder's does.
func (t *testRound) playOrder(ctx context.Context, trials []*onlineTrial, scratch string) {
	each := func(work func(*onlineTrial) error) {
		_, _ = memory.Wave(len(trials), func(i int) (struct{}, error) {
			if o := trials[i]; !o.halted && ctx.Err() == nil {
				if err := work(o); err != nil {
					t.stop(fmt.Errorf("%s, trial %d: %w", o.Arm, o.Trial.Trial, err))
				}
			}
			return struct{}{}, nil
		})
	}
	defer func() {
		for _, o := range trials {
			if o.learner != nil {
				_ = o.learner.Close() // what it learnt is saved, or is in the journal
			}
		}
	}()
	each(func(o *onlineTrial) error { return t.startLearner(ctx, o, scratch) })
	position := 0
	for batch := range slices.Chunk(t.comp.order(trials[0].Trial.Trial), t.comp.online.Batch) {
		each(func(o *onlineTrial) error { return t.playBatch(ctx, o, batch, position) })
		position += len(batch)
	}
	each(func(o *onlineTrial) error { return t.saveLearnt(ctx, o) })
}

func (t *testRound) startLearner(ctx context.Context, o *onlineTrial, scratch string) (err error) {
	unplayed := slices.ContainsFunc(t.comp.tasks, func(task envs.Task) bool { return !o.done[task.ID] })
	if o.arm.learner == nil || o.Memory != nil && !unplayed {
		return nil
	}
	lab, inner := t.lab(t.comp, o.arm.models, selection{}, o.Trial.Trial)
	o.journal = &onlineJournal{journal: inner, hideGrades: t.comp.online.Feedback == results.FeedbackNone}
	lab.Journal, lab.Scratch, o.lab = o.journal, scratch, lab
	learner, err := o.arm.learner.learner.Start(ctx, lab, o.arm.given, o.arm.method.Advisor)
	if err == nil {
		o.learner = learner
	}
	return err
}

// playBatch plays some tasks with the same memory, and only then lets it learn from them.
func (t *testRound) playBatch(ctx context.Context, o *onlineTrial, batch []envs.Task, position int) error {
	var current *memory.Memory
	var advisor memory.Advisor
	if o.learner != nil {
		var err error
		if current, advisor, err = o.learner.Current(); err != nil {
			return err
		}
	}
	played, err := memory.Wave(len(batch), func(i int) (attempted, error) { return t.playOnline(ctx, o, batch[i], position+i, current, advisor) })
	var tasks []envs.Task
	for i, p := range played {
		if p.row.Status == results.StatusError {
			t.failed.Add(1)
		}
		if p.row.Status != "" && p.fresh {
			err = errors.Join(err, o.log.Write(p.row))
		}
		if p.row.Status == results.StatusOK {
			tasks = append(tasks, batch[i])
		} else if !p.refused && o.learner != nil {
			o.halted = true
		}
	}
	if err != nil || o.halted || o.learner == nil || len(tasks) == 0 {
		return err
	}
	episodes := make([]memory.Episode, len(tasks))
	for i, task := range tasks {
		transcript, err := results.ReadTranscript(t.folder.Path(t.job(o.activeTrial, task).Name + runfolder.TranscriptExtension))
		if err == nil && transcript.End == nil {
			err = errors.New("it has no end")
		}
		if err != nil {
			return fmt.Errorf("later tasks depend on the transcript of %s; restore it, or choose another --out: %w", task.ID, err)
		}
		episodes[i] = o.journal.shown(transcript.Episode())
	}
	o.lab.Tasks = tasks
	if err := o.learner.Learn(ctx, episodes); err != nil {
		return fmt.Errorf("learning from %s: %w", strings.Join(taskIDs(tasks), ", "), err)
	}
	return nil
}

// attempted is how a task of an online trial stands. Its row has no status if it was not played.
type attempted struct {
	row     results.Row
	fresh   bool // the row is not yet written
	refused bool
}

func (t *testRound) playOnline(ctx context.Context, o *onlineTrial, task envs.Task, position int, current *memory.Memory, advisor memory.Advisor) (attempted, error) {
	job, a := t.job(o.activeTrial, task), attempted{row: o.row(task)}
	a.row.Position = &position
	if o.done[task.ID] {
		a.row.Status = results.StatusOK
		return a, nil
	}
	// A task that the provider refuses could block its order for ever, so the order goes on without it. It is
	// never tried again, because the tasks after it were played without its lesson.
	mark := filepath.Join(o.Dir, "refused", path.Base(job.Name)+".json")
	if data, err := os.ReadFile(mark); err == nil {
		_, written := o.done[task.ID]
		a.refused, a.fresh = true, !written
		return a, json.Unmarshal(data, &a.row)
	}
	if a.row.Result, a.fresh = t.folder.Finished(job.Name); a.fresh {
		t.report(func(p *Progress) { p.Done++ })
		return a, nil
	}
	if t.pool.admit(ctx, t.forecast, 1) != nil {
		return a, nil
	}
	if t.pool.enter(ctx) != nil {
		t.pool.release(t.forecast, nil)
		return a, nil
	}
	defer t.pool.leave()
	if current != nil {
		job.Memory, job.Advisor = current, o.journal.advisor(o.lab, advisor)
	}
	result, files, err := t.episode(context.WithValue(ctx, holdsSlot{}, true), t.comp, job)
	t.pool.release(t.forecast, finalCost(result))
	t.reportEnd(ctx, o.Arm+" "+task.ID, result)
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		return a, nil
	}
	a.row.Result, a.row.Episode, a.fresh = result, "episodes/"+path.Base(files)+runfolder.TranscriptExtension, true
	if a.refused = ask.Refused(err) && o.learner != nil; a.refused {
		t.rt.warn("%s goes on without %s, which the provider refused; it stays in error and is not tried again", o.Arm, task.ID)
		return a, runfolder.WriteJSON(mark, a.row, "")
	}
	return a, nil
}

// saveLearnt saves what a finished pass has learnt as an ordinary memory, whose sources are the test tasks.
func (t *testRound) saveLearnt(ctx context.Context, o *onlineTrial) error {
	if o.learner == nil {
		return nil
	}
	name := fmt.Sprintf("online-%s-%s-trial-%02d", runfolder.ReadableName(o.Arm), runfolder.Digest(o.Key, o.Conditions, o.Treatment)[:8], o.Trial.Trial)
	dir := filepath.Join(t.Out, "memories", runfolder.FileName(o.Env), name)
	if !runfolder.Exists(dir) {
		draft, err := o.learner.Draft(ctx)
		if err != nil {
			return err
		}
		draft.Builder, draft.Settings, draft.Env, draft.Parent = o.arm.learner.plan.Name, o.Treatment.Build, o.Env, o.Treatment.GivenMemory
		draft.Sources, draft.Models = slices.Concat(draft.Sources, o.arm.sources(), o.Tasks), map[string]string{}
		for role, m := range o.arm.models {
			draft.Models[role] = m.Name
		}
		draft.Cost, _ = o.journal.totals()
		if _, err := draft.Save(dir); err != nil {
			return err
		}
	}
	m, err := memory.Open(dir)
	if err != nil {
		return err
	}
	o.Memory = &results.Memory{Digest: m.Digest, Path: runfolder.RelativeInside(t.Out, o.Dir, m.Dir), Lessons: len(m.Lessons), Cost: m.Cost}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.built = append(t.built, Built{Memory: m, Arms: []string{fmt.Sprintf("%s (online, trial %d)", o.Arm, o.Trial.Trial)}})
	return runfolder.WriteTrial(o.Trial)
}
