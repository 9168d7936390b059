package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/sync/singleflight"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/tape"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/memory"
)

const (
	tries = 2 // of one episode or journaled call, in one process
	// maxStreak is how many attempts in a row may end in error before the run stops.
	maxStreak = 5
)

// A session is one process's work in a run folder.
type session struct {
	*plan
	desk     *desk
	ledger   *ledger.Ledger
	pool     *pool
	local    *pool       // for builders' own calls: pool, unless there are workers
	workers  *dispatcher // nil if episodes are played here
	flights  singleflight.Group
	stop     context.CancelCauseFunc
	inaction inactionWatch
	watches  sync.Map // of *headroomWatch, by env, training suite and model
	// interrupted reports whether the caller, and not the run itself, has asked to stop.
	interrupted func() bool

	mu       sync.Mutex
	streak   int
	progress Progress
	built    []Built
}

// within plans an experiment, takes its folder, and runs work there. The context that work gets is
// cancelled when the run must stop, and the reason is then the error.
func (rt *Runtime) within(ctx context.Context, e Experiment, why purpose, work func(context.Context, *session) error) (Summary, error) {
	p, err := rt.plan(ctx, e, why)
	defer p.close()
	if err != nil {
		return Summary{}, err
	}
	lock := flock.New(filepath.Join(p.Out, ".lock"))
	locked, err := false, os.MkdirAll(p.Out, 0o755)
	if err == nil {
		locked, err = lock.TryLock()
	}
	if err != nil {
		return Summary{}, input.Errorf("cannot write to the run folder %s; choose another with --out: %w", p.Out, err)
	} else if !locked {
		return Summary{}, input.Errorf("another process is using the run folder %s: wait for it, or choose another with --out", p.Out)
	}
	defer lock.Close()

	caller := ctx
	s := &session{plan: p, interrupted: func() bool { return caller.Err() != nil }}
	if s.ledger, err = ledger.Open(filepath.Join(p.Out, "ledger.jsonl"), p.budget()); err != nil {
		return Summary{}, input.Errorf("cannot use the run folder %s: %w", p.Out, err)
	}
	s.desk = &desk{rt: rt, dir: p.Out, models: p.models, account: s.ledger, replay: p.Replay, embeddings: &embeddingStore{}}
	s.pool = newPool(p.Concurrency, s.ledger.Left)
	s.local = s.pool
	ctx, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	s.watchModels()
	defer s.warnOfInaction()
	if err = s.withWorkers(ctx, work); err != nil && ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) {
		err = context.Cause(ctx)
	}
	t := s.ledger.Totals()
	summary := Summary{Memories: s.built, Bill: Bill{Spent: t.Spent, ByRole: t.ByRole, Calls: t.Calls, Unpriced: t.Unpriced, CutOff: t.CutOff, CutOffMost: t.CutOffMost}}
	return summary, errors.Join(err, s.ledger.Close())
}

func (rt *Runtime) warn(format string, args ...any) {
	if rt.Warn != nil {
		rt.Warn(fmt.Sprintf(format, args...))
	}
}

// report changes the progress and passes it on.
func (s *session) report(change func(*Progress)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress.Finished = ""
	change(&s.progress)
	if s.rt.Progress != nil {
		s.progress.Spent = s.ledger.Totals().Spent
		s.rt.Progress(s.progress)
	}
}

// persist runs attempt until it passes or must be given up, setting the files of each failure aside.
// It returns the name of the last attempt's files, and stops the run on what no retry can mend.
func (s *session) persist(ctx context.Context, name string, attempt func() error) (files string, err error) {
	if exists(s.desk.path(name+tape.Extension)) || exists(s.desk.path(name+transcriptExtension)) {
		if _, err := s.desk.setAside(name); err != nil {
			s.stop(err)
			return name, err
		}
	}
	for try := 1; ; try++ {
		if err = attempt(); err == nil {
			s.count(nil)
			return name, s.syncLedger()
		}
		kind := agent.FaultOf(err)
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, tape.ErrMiss):
			s.stop(fmt.Errorf("%s: %w", name, err))
		case kind == agent.FaultFatal, errors.Is(err, memory.ErrBudget), isDiskFault(err), input.Is(err):
			s.stop(err)
		}
		aside, failure := s.desk.setAside(name)
		if failure != nil {
			s.stop(failure)
		}
		if ctx.Err() != nil {
			return aside, context.Cause(ctx)
		}
		if try == tries || ask.Refused(err) {
			return aside, err
		}
		s.count(err)
		s.rt.warn("%s failed and is tried again: %v", filepath.Base(name), err)
	}
}

// count keeps the streak of failed attempts, and stops the run when it is too long.
func (s *session) count(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.streak = 0
	} else if s.streak++; s.streak >= maxStreak {
		s.stop(&streakError{err})
	}
}

// A streakError hides its last fault from [agent.FaultOf], as it is the run's and not one call's.
type streakError struct{ last error }

func (e *streakError) Error() string {
	return fmt.Sprintf("stopped after %d errors in a row; the last: %v", maxStreak, e.last)
}

func (s *session) syncLedger() error {
	err := s.ledger.Sync()
	if err != nil {
		s.stop(err)
	}
	return err
}

func isDiskFault(err error) bool {
	_, ours := errors.AsType[*fs.PathError](err)
	return ours && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EFBIG))
}

// finished returns the result of an episode that has already been played to its end.
func (s *session) finished(name string) (results.Result, bool) {
	var last results.Record
	if !jsonl.Last(s.desk.path(name+transcriptExtension), &last) || last.End == nil || last.End.Status != results.StatusOK {
		return results.Result{}, false
	}
	return *last.End, true
}

// episode plays a job, with retries, in a place that the caller holds in the pool. It returns the
// name of its files, which for an error are those of the last attempt.
func (s *session) episode(ctx context.Context, part *part, j job) (result results.Result, files string, err error) {
	failedBefore := exists(s.desk.path(j.Name + ".failed-1" + transcriptExtension))
	files, err = s.persist(ctx, j.Name, func() (err error) {
		if s.workers != nil {
			result, err = s.workers.play(ctx, part, j)
		} else {
			result, err = s.desk.play(ctx, part.env, j)
		}
		return err
	})
	if err != nil {
		// A few tasks that are always refused must not stop every resume before it reaches the others.
		if ctx.Err() == nil && (!failedBefore || !ask.Refused(err)) {
			s.count(err)
		}
		return results.Result{Status: results.StatusError, Error: err.Error(), Turns: result.Turns, Spend: result.Spend}, files, err
	}
	s.noteActions(j.Models[memory.RoleAgent].Name, result)
	return result, files, nil
}

// writeJSON replaces a file whole, so that a crash leaves the old content or the new.
func writeJSON(path string, value any, indent string) error {
	data, err := json.Marshal(value)
	if indent != "" {
		data, err = json.MarshalIndent(value, "", indent)
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
