package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agentrt-go/agentrt/envs"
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
	summary, err := rt.within(ctx, e, toRun, func(ctx context.Context, s *session) error {
		finished, err := s.finishedEarlier()
		if err == nil && !finished {
			err = s.storeTrials()
		}
		if err != nil {
			return err
		}
		if !finished {
			err = s.runParts(ctx)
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
	for _, part := range s.parts {
		for _, a := range part.arms {
			for _, trial := range a.trials {
				t, err := results.ReadTrial(s.desk.path(part.trialDir(a, trial)))
				if errors.Is(err, fs.ErrNotExist) {
					continue // its arm was refused, and its settings forgotten
				} else if err != nil {
					return err
				}
				if rows, err := t.Rows(); err != nil || len(rows) >= len(t.Tasks) {
					continue // rows that cannot be read are reported by whatever reads them next
				}
				t.Stopped = why
				if err := writeJSON(filepath.Join(t.Dir, "run.json"), t, "  "); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *session) suiteDirs() (dirs []string) {
	for _, part := range s.parts {
		if dir := s.desk.path(part.suiteDir()); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (s *session) runParts(ctx context.Context) (err error) {
	for _, part := range s.parts {
		memories, failure := s.buildAll(ctx, part)
		if failure != nil {
			return failure
		}
		err = errors.Join(err, s.dropEmpty(part, memories))
		if failure := s.checkBuiltFit(ctx, part, memories); failure != nil {
			return errors.Join(err, failure)
		}
		left, failure := s.test(ctx, part, memories)
		if failure != nil {
			return failure
		}
		if left > 0 {
			err = errors.Join(err, fmt.Errorf("%s %s: %d episodes are left in error; repeat the command to try them again", part.info.Name, part.suite.Name, left))
		}
	}
	return err
}

// A column is one trial of one arm, open for results.
type column struct {
	results.Trial
	arm    *arm
	memory *memory.Memory
	seen   map[string]bool
	done   map[string]bool
	log    *jsonl.Writer
}

func (s *session) openColumn(part *part, a *arm, trial int, m *memory.Memory) (c *column, err error) {
	c = &column{Trial: s.describeTrial(part, a, trial), arm: a, memory: m, done: map[string]bool{}}
	if m != nil {
		if err := part.checkSeen(a, m.Sources); err != nil {
			return nil, err
		}
		c.seen, c.Twins = part.seen(a, m.Sources), part.twinsOf(a, m.Sources)
		c.Memory = &results.Memory{Digest: m.Digest, Path: relativeInside(s.Out, c.Dir, m.Dir), Lessons: len(m.Lessons), Cost: m.Cost}
	}
	if c.Trial, err = s.storeTrial(c.Trial); err != nil {
		return nil, err
	}
	if c.log, err = jsonl.Append(filepath.Join(c.Dir, "results.jsonl")); err != nil {
		return nil, err
	}
	rows, err := c.Rows()
	for _, row := range rows {
		c.done[row.Task] = row.Status == results.StatusOK
	}
	return c, err
}

// relativeInside returns target as a path from dir if it lies inside root, so that a run folder can
// be moved.
func relativeInside(root, dir, target string) string {
	root, _ = filepath.Abs(root) // it fails only with no working folder, and target then stays absolute
	dir, _ = filepath.Abs(dir)
	if inside, err := filepath.Rel(root, target); err == nil && filepath.IsLocal(inside) {
		if relative, err := filepath.Rel(dir, target); err == nil {
			return filepath.ToSlash(relative)
		}
	}
	return target
}

// test plays a part's missing episodes, trial by trial and task by task, and returns how many are
// left in error.
func (s *session) test(ctx context.Context, part *part, memories map[string]*memory.Memory) (left int, err error) {
	var columns []*column
	defer func() {
		for _, c := range columns {
			err = errors.Join(err, c.log.Close())
		}
	}()
	progress := Progress{Stage: fmt.Sprintf("testing on %s %s", part.info.Name, part.suite.Name)}
	for _, a := range part.arms {
		for _, trial := range a.trials {
			c, err := s.openColumn(part, a, trial, part.memoryOf(a, trial, memories))
			if c != nil {
				columns = append(columns, c)
			}
			if err != nil {
				return 0, err
			}
			for _, task := range part.tasks {
				if progress.Total++; c.done[task.ID] {
					progress.Done++
				}
			}
		}
	}
	if len(columns) == 0 {
		return 0, nil
	}
	s.report(func(p *Progress) { *p = progress })

	t := &testRound{session: s, part: part, forecast: s.forecast(part, part.arms[0].models)}
	slices.SortStableFunc(columns, func(a, b *column) int { return a.Trial.Trial - b.Trial.Trial })
	// Tasks that ended in error come last, so that failing again they cannot hold up the others.
	for _, retrying := range []bool{false, true} {
		for start, end := 0, 0; start < len(columns); start = end {
			for end < len(columns) && columns[end].Trial.Trial == columns[start].Trial.Trial {
				end++
			}
			for _, task := range part.tasks {
				failed := func(c *column) bool { done, tried := c.done[task.ID]; return tried && !done }
				if ctx.Err() == nil && slices.ContainsFunc(columns[start:end], failed) == retrying {
					t.start(ctx, task, columns[start:end])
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
	part     *part
	forecast *forecast
	running  sync.WaitGroup
	failed   atomic.Int64
}

// start begins one task in every arm of a trial, and returns once all have a place in the pool. Their
// rows are written together when the last has ended, so a run that stops holds complete pairs. An
// episode that ended before such a stop is found by its transcript, and not played again.
func (t *testRound) start(ctx context.Context, task envs.Task, columns []*column) {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return c.done[task.ID] })
	rows := make([]results.Row, len(columns))
	var unplayed []int
	for i, c := range columns {
		rows[i] = results.Row{
			Key: c.Key, Task: task.ID, Labels: task.Labels, EnvVersion: c.Conditions.EnvVersion, SeenInBuild: c.seen[task.ID],
			Episode: "episodes/" + fileName(task.ID) + transcriptExtension,
		}
		if c.memory != nil {
			rows[i].Memory = c.memory.Digest
		}
		var done bool
		if rows[i].Result, done = t.finished(t.job(c, task).Name); done {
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
			result, files, err := t.episode(ctx, t.part, t.job(columns[i], task))
			t.pool.release(t.forecast, finalCost(result))
			t.reportEnd(ctx, columns[i].Arm+" "+task.ID, result)
			if err == nil || !errors.Is(err, context.Cause(ctx)) {
				rows[i].Result, rows[i].Episode = result, "episodes/"+path.Base(files)+transcriptExtension
			}
		})
	}
	t.running.Go(func() {
		group.Wait()
		t.write(rows, columns)
	})
}

func (t *testRound) job(c *column, task envs.Task) job {
	name := path.Join(t.part.trialDir(c.arm, c.Trial.Trial), "episodes", fileName(task.ID))
	return t.part.job(name, c.arm.models, memory.Attempt{Task: task, Memory: c.memory, Method: c.arm.Method, Settings: c.arm.advise, MemoryTokens: c.arm.MemoryTokens})
}

func (t *testRound) write(rows []results.Row, columns []*column) {
	whole := !slices.ContainsFunc(rows, func(r results.Row) bool { return r.Status == "" })
	for i, row := range rows {
		if row.Status == results.StatusError {
			t.failed.Add(1)
		} else if !whole {
			continue
		}
		if err := columns[i].log.Write(row); err != nil {
			t.stop(err)
		}
	}
}
