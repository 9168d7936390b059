package harness

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/harness/internal/dispatch"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/recording"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/internal/runner"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

const (
	tries = 2 // how often one process tries an episode or journaled call
	// maxStreak is how many attempts in a row may end in error before the run stops.
	maxStreak = 5
)

// A session is one process's work in a run folder.
type session struct {
	*plan
	runner      *runner.Runner
	ledger      *ledger.Ledger
	pool        *pool
	local       *pool                // limits builders' own calls; it is the same as pool unless there are workers
	dispatcher  *dispatch.Dispatcher // nil if episodes are played here
	workerNeeds sync.Map             // what a worker must have, by comparison and models
	flights     singleflight.Group
	stop        context.CancelCauseFunc
	inaction    inactionWatch
	watches     sync.Map // of *headroomWatch, by env, training suite and model
	// interrupted reports whether the caller, and not the run itself, has asked to stop.
	interrupted func() bool

	mu       sync.Mutex
	streak   int
	progress Progress
	built    []Built
}

// withSession plans an experiment, locks its folder, and runs work there. The context that work gets is
// cancelled when the run must stop, and the reason for stopping is then the error that is returned.
func (rt *Runtime) withSession(ctx context.Context, e Experiment, why purpose, work func(context.Context, *session) error) (Summary, error) {
	p, err := rt.plan(ctx, e, why)
	defer p.close()
	if err != nil {
		return Summary{}, err
	}
	lock, err := p.folder.Lock()
	if err != nil {
		return Summary{}, err
	}
	defer lock.Close()

	caller := ctx
	s := &session{plan: p, interrupted: func() bool { return caller.Err() != nil }}
	if s.ledger, err = ledger.Open(p.folder.Ledger(), p.budget()); err != nil {
		return Summary{}, input.Errorf("cannot use the run folder %s: %w", p.Out, err)
	}
	p.answered = s.ledger.Answered
	s.runner = &runner.Runner{
		Folder: p.folder, Backend: p.rt.Backend, Advisor: rt.advisor, Clients: p.clients, Account: s.ledger, Replay: p.Replay, Watch: rt.Watch, Instrument: rt.Instrument,
		Embeddings: &runner.EmbeddingCache{}, Mounts: &runner.MountCheck{},
	}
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

// report applies a change to the progress and passes the result to the runtime's Progress.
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

// withRetries runs attempt until it succeeds or has been tried often enough, and sets aside the files of
// each failure. It returns the name of the last attempt's files. It stops the whole run on an error that no
// retry can fix.
func (s *session) withRetries(ctx context.Context, name string, attempt func() error) (files string, err error) {
	if s.folder.Begun(name) {
		if _, err := s.folder.SetAside(name); err != nil {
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
		case errors.Is(err, recording.ErrMiss):
			s.stop(fmt.Errorf("%s: %w", name, err))
		case kind == agent.FaultFatal, errors.Is(err, memory.ErrBudget), runfolder.IsDiskFault(err), input.Is(err):
			s.stop(err)
		}
		aside, failure := s.folder.SetAside(name)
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

// count tracks how many attempts have failed in a row, and stops the run when there are too many.
func (s *session) count(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.streak = 0
	} else if s.streak++; s.streak >= maxStreak {
		s.stop(&streakError{err})
	}
}

// A streakError deliberately does not wrap the last error. It describes the whole run, so [agent.FaultOf]
// must not take it for the fault of one call.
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

// episode plays a job, with retries. The caller must hold a slot in the pool. It returns the name of the
// episode's files, which after an error are those of the last attempt.
func (s *session) episode(ctx context.Context, comp *comparison, j runner.Job) (result results.Result, files string, err error) {
	failedBefore := runfolder.Exists(s.folder.Path(runfolder.Failed(j.Name, 1) + runfolder.TranscriptExtension))
	files, err = s.withRetries(ctx, j.Name, func() (err error) {
		if s.dispatcher != nil {
			result, err = s.playRemotely(ctx, comp, j)
		} else {
			j.Journal = s.adviceJournal(comp, j.Models)
			result, err = s.runner.Play(ctx, comp.env, j)
		}
		return err
	})
	if err != nil {
		// A task that the provider has refused before does not count towards the streak. Otherwise a few such
		// tasks would stop every resume before it reached the others.
		if ctx.Err() == nil && (!failedBefore || !ask.Refused(err)) {
			s.count(err)
		}
		return results.Result{Status: results.StatusError, Error: err.Error(), Turns: result.Turns, Spend: result.Spend}, files, err
	}
	s.noteActions(j.Models[memory.RoleAgent].Name, result)
	return result, files, nil
}
