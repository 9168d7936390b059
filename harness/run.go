package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/internal/runner"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/memory"
)

// Run builds what memory is missing, and plays every test episode that the folder lacks. Everything
// that can be checked is checked before the first model call.
//
// The Summary is valid beside an error, once the run has begun. The error wraps [memory.ErrBudget]
// if the budget stopped it; it is not nil if any episode is left in error.
func (rt *Runtime) Run(ctx context.Context, e Experiment) (Summary, error) {
	var trials []results.Trial
	summary, err := rt.withSession(ctx, e, toRun, func(ctx context.Context, s *session) error {
		finished, err := s.finishedEarlier()
		if err == nil && !finished {
			err = s.storeTrials()
		}
		if err != nil {
			return err
		}
		if !finished {
			err = s.runComparisons(ctx)
		}
		if err != nil {
			err = errors.Join(err, s.noteStop(ctx, err))
		}
		for _, dir := range s.suiteDirs() {
			found, failure := results.Find(dir)
			trials, err = append(trials, found...), errors.Join(err, failure)
		}
		if finished && err == nil {
			return s.listMemories(trials)
		}
		return err
	})
	summary.Trials = trials
	return summary, err
}

// noteStop records in each unfinished trial why the run ended, so that a later analysis can say so.
func (s *session) noteStop(ctx context.Context, cause error) error {
	why := results.StoppedByError
	if cause = errors.Join(cause, context.Cause(ctx)); errors.Is(cause, memory.ErrBudget) {
		why = results.StoppedByBudget
	} else if s.interrupted() {
		why = results.StoppedByInterrupt
	}
	for _, comp := range s.comparisons {
		for _, a := range comp.arms {
			for _, trial := range a.trials {
				t, err := results.ReadTrial(s.folder.Path(comp.trialDir(a, trial)))
				if errors.Is(err, fs.ErrNotExist) {
					continue // its arm was refused, and its settings forgotten
				} else if err != nil {
					return err
				}
				if rows, err := t.Rows(); err != nil || len(rows) >= len(t.Tasks) {
					continue // rows that cannot be read are reported by whatever reads them next
				}
				t.Stopped = why
				if err := runfolder.WriteTrial(t); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *session) suiteDirs() (dirs []string) {
	for _, comp := range s.comparisons {
		if dir := s.folder.Path(comp.suiteDir()); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (s *session) runComparisons(ctx context.Context) (err error) {
	for _, comp := range s.comparisons {
		if comp.online != nil {
			left, failure := s.testOnline(ctx, comp)
			if failure != nil {
				return failure
			}
			if left > 0 {
				err = errors.Join(err, fmt.Errorf("%s %s: %d episodes are left in error, and an arm that learns waits at its first; "+
					"repeat the command to try again any that the provider did not refuse", comp.info.Name, comp.suite.Name, left))
			}
			continue
		}
		memories, failure := s.buildAll(ctx, comp)
		if failure != nil {
			return failure
		}
		err = errors.Join(err, s.dropEmpty(comp, memories))
		if failure := s.checkBuiltFit(ctx, comp, memories); failure != nil {
			return errors.Join(err, failure)
		}
		left, failure := s.test(ctx, comp, memories)
		if failure != nil {
			return failure
		}
		if left > 0 {
			err = errors.Join(err, fmt.Errorf("%s %s: %d episodes are left in error; repeat the command to try them again", comp.info.Name, comp.suite.Name, left))
		}
	}
	return err
}

// An activeTrial is one trial of one arm, with its results.jsonl open for writing.
type activeTrial struct {
	results.Trial
	arm    *arm
	memory *memory.Memory
	seen   map[string]bool
	done   map[string]bool
	log    *jsonl.Writer
}

// row returns a task's row, without its result.
func (active *activeTrial) row(task envs.Task) results.Row {
	row := results.Row{
		Key: active.Key, Task: task.ID, Labels: task.Labels, EnvVersion: active.Conditions.EnvVersion, SeenInBuild: active.seen[task.ID],
		Episode: "episodes/" + runfolder.FileName(task.ID) + runfolder.TranscriptExtension,
	}
	if active.memory != nil {
		row.Memory = active.memory.Digest
	}
	return row
}

func (s *session) openTrial(comp *comparison, a *arm, trial int, m *memory.Memory) (active *activeTrial, err error) {
	active = &activeTrial{Trial: s.describeTrial(comp, a, trial), arm: a, memory: m}
	if m != nil {
		if err := comp.checkSeen(a, m.Sources); err != nil {
			return nil, err
		}
		active.seen, active.Twins = comp.seen(a, m.Sources), comp.twinsOf(a, m.Sources)
		active.Memory = &results.Memory{Digest: m.Digest, Path: runfolder.RelativeInside(s.Out, active.Dir, m.Dir), Lessons: len(m.Lessons), Cost: m.Cost}
	}
	if active.Trial, err = s.folder.StoreTrial(active.Trial); err != nil {
		return nil, err
	}
	if active.log, err = runfolder.AppendResults(active.Trial); err != nil {
		return nil, err
	}
	active.done, err = runfolder.Graded(active.Trial)
	return active, err
}

// test plays a comparison's missing episodes, trial by trial and task by task, and returns how many are
// left in error.
func (s *session) test(ctx context.Context, comp *comparison, memories map[string]*memory.Memory) (left int, err error) {
	var trials []*activeTrial
	defer func() {
		for _, active := range trials {
			err = errors.Join(err, active.log.Close())
		}
	}()
	progress := Progress{Stage: fmt.Sprintf("testing on %s %s", comp.info.Name, comp.suite.Name)}
	for _, a := range comp.arms {
		for _, trial := range a.trials {
			active, err := s.openTrial(comp, a, trial, comp.memoryOf(a, trial, memories))
			if active != nil {
				trials = append(trials, active)
			}
			if err != nil {
				return 0, err
			}
			for _, task := range comp.tasks {
				if progress.Total++; active.done[task.ID] {
					progress.Done++
				}
			}
		}
	}
	if len(trials) == 0 {
		return 0, nil
	}
	s.report(func(p *Progress) { *p = progress })

	t := &testRound{session: s, comp: comp, forecast: s.forecast(comp, comp.arms[0].models)}
	slices.SortStableFunc(trials, func(a, b *activeTrial) int { return a.Trial.Trial - b.Trial.Trial })
	// Tasks that ended in error come last, so that they cannot hold up the others if they fail again.
	for _, retrying := range []bool{false, true} {
		for start, end := 0, 0; start < len(trials); start = end {
			for end < len(trials) && trials[end].Trial.Trial == trials[start].Trial.Trial {
				end++
			}
			for _, task := range comp.tasks {
				failed := func(active *activeTrial) bool { done, tried := active.done[task.ID]; return tried && !done }
				if ctx.Err() == nil && slices.ContainsFunc(trials[start:end], failed) == retrying {
					t.start(ctx, task, trials[start:end])
				}
			}
		}
	}
	t.running.Wait()
	return int(t.failed.Load()), context.Cause(ctx)
}

// A testRound plays one comparison's test episodes.
type testRound struct {
	*session
	comp     *comparison
	forecast *forecast
	running  sync.WaitGroup
	failed   atomic.Int64
}

// start begins one task in every arm of a trial, and returns once they all have a slot in the pool. Their
// rows are written together when the last one has ended, so a run that is stopped has only complete pairs.
// An episode that ended before such a stop is found by its transcript, and is not played again.
func (t *testRound) start(ctx context.Context, task envs.Task, trials []*activeTrial) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(active *activeTrial) bool { return active.done[task.ID] })
	rows := make([]results.Row, len(trials))
	var unplayed []int
	for i, active := range trials {
		rows[i] = active.row(task)
		var done bool
		if rows[i].Result, done = t.folder.Finished(t.job(active, task).Name); done {
			t.report(func(p *Progress) { p.Done++ })
		} else {
			unplayed = append(unplayed, i)
		}
	}
	if len(unplayed) > 0 && t.pool.admit(ctx, t.forecast, len(unplayed)) != nil {
		return
	}
	var group sync.WaitGroup
	for _, i := range unplayed {
		if t.pool.enter(ctx) != nil {
			t.pool.release(t.forecast, nil)
			continue
		}
		group.Go(func() {
			defer t.pool.leave()
			result, files, err := t.episode(ctx, t.comp, t.job(trials[i], task))
			t.pool.release(t.forecast, finalCost(result))
			t.reportEnd(ctx, trials[i].Arm+" "+task.ID, result)
			if err == nil || !errors.Is(err, context.Cause(ctx)) {
				rows[i].Result, rows[i].Episode = result, "episodes/"+path.Base(files)+runfolder.TranscriptExtension
			}
		})
	}
	t.running.Go(func() {
		group.Wait()
		t.write(rows, trials)
	})
}

func (t *testRound) job(active *activeTrial, task envs.Task) runner.Job {
	name := path.Join(t.comp.trialDir(active.arm, active.Trial.Trial), "episodes", runfolder.FileName(task.ID))
	return t.comp.job(name, active.arm.models, memory.Attempt{Task: task, Memory: active.memory, Method: active.arm.Method, Settings: active.arm.advise, MemoryTokens: active.arm.MemoryTokens})
}

func (t *testRound) write(rows []results.Row, trials []*activeTrial) {
	whole := !slices.ContainsFunc(rows, func(r results.Row) bool { return r.Status == "" })
	for i, row := range rows {
		if row.Status == results.StatusError {
			t.failed.Add(1)
		} else if !whole {
			continue
		}
		if err := trials[i].log.Write(row); err != nil {
			t.stop(err)
		}
	}
}
