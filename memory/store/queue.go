package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store/internal/db"
)

const (
	poll = 500 * time.Millisecond
	// pause is how long a worker rests after a fault that every job would meet.
	pause = 30 * time.Second
)

// errLost means that a job was erased, or that its lease lapsed and another worker has it.
var errLost = errors.New("the job is no longer this worker's")

// A job is claimed for a lease, which its worker renews. Each of its writes checks the claim, so a
// worker that stalled cannot commit what another has redone.
type job struct {
	*Store
	model         agent.Model
	id            int64
	tenant, claim string
	conversation  int64
	lesson        int
	failures      int
	// erasures is the tenant's count when the job last read other conversations' lessons.
	erasures int64
}

func (s *Store) startLearning() {
	if s.opts.Model != nil {
		for range s.opts.Workers {
			s.running.Go(s.work)
		}
	}
	if s.opts.Model != nil && s.opts.Embedder != nil {
		s.running.Go(func() {
			for wait := poll; sleep(s.background, wait, nil); {
				wait = poll
				if err := s.embedMissing(s.background); err != nil && s.background.Err() == nil {
					s.opts.Log.Warn("some lessons are found by words alone, because they could not be embedded", "error", err)
					wait = pause
				}
			}
		})
	}
}

func (s *Store) wakeWorker() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// sleep reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func (s *Store) work() {
	ctx, said := s.background, ""
	for ctx.Err() == nil {
		j, _, err := s.claim(ctx, false)
		if j != nil {
			s.wakeWorker() // there may be more
			err = j.run(ctx, s.opts.Model)
		}
		if err != nil && ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			s.opts.Log.Warn("learning has stopped for now, and its work stays queued", "error", err)
		}
		switch {
		case errors.Is(err, memory.ErrBudget), agent.FaultOf(err) == agent.FaultFatal:
			sleep(ctx, pause, nil)
		case err != nil:
			sleep(ctx, poll, nil)
		case j == nil:
			sleep(ctx, poll, s.wake)
		}
	}
}

// Learn does all the work that is ready, one piece at a time in the order in which it was queued, and
// waits for what other workers hold. A nil model means [Options.Model]. Work that fails stays queued,
// and what it has paid for is kept. At the budget, the error wraps [memory.ErrBudget].
//
// If no other worker runs, the lessons depend only on the order of the conversations and on the replies.
func (s *Store) Learn(ctx context.Context, model agent.Model) error {
	if model == nil {
		model = s.opts.Model
	}
	if model == nil {
		return input.Errorf("learning needs a model")
	}
	for {
		j, ready, err := s.claim(ctx, true)
		switch {
		case err != nil:
			return err
		case !ready:
			return s.embedMissing(ctx)
		case j == nil:
			sleep(ctx, 20*time.Millisecond, nil)
		default:
			if err := j.run(ctx, model); err != nil {
				return err
			}
		}
	}
}

// claim takes the first job that is due and free. With inOrder it takes only the very first that is
// due, even one that is resting after a failure. ready says that there was one to try for.
func (s *Store) claim(ctx context.Context, inOrder bool) (j *job, ready bool, err error) {
	first, free := `SELECT id FROM jobs WHERE due <= $1 AND lease <= $1 ORDER BY due, id LIMIT 1`, `lease <= $1`
	if inOrder {
		first, free = `SELECT id FROM jobs WHERE due <= $1 ORDER BY due, id LIMIT 1`, `(lease <= $1 OR claim = '')`
	}
	// Reading first spares an idle store the write lock.
	err = s.db.Read(ctx, func(tx *db.Tx) error { ready = tx.Query(first, now()).Scan(new(int64)); return nil })
	if err != nil || !ready {
		return nil, false, err
	}
	if s.db.Postgres() && !inOrder {
		first += ` FOR UPDATE SKIP LOCKED`
	}
	j, found := &job{Store: s, claim: rand.Text()}, false
	err = s.db.Write(ctx, db.Writing{}, func(tx *db.Tx) error {
		found = tx.Query(`UPDATE jobs SET claim = $2, lease = $3 WHERE id = (`+first+`) AND `+free+` RETURNING id, tenant, conversation, lesson, failures`,
			now(), j.claim, now()+s.opts.lease.Milliseconds()).Scan(&j.id, &j.tenant, &j.conversation, &j.lesson, &j.failures)
		return nil
	})
	if err != nil || !found {
		return nil, true, err
	}
	return j, true, nil
}

func (j *job) run(ctx context.Context, model agent.Model) error {
	j.model = model
	working, done := context.WithCancel(ctx)
	defer done()
	go func() {
		for sleep(working, j.opts.lease/4, nil) {
			// A renewal that fails is made up for by the next, or else the claim lapses.
			_ = j.db.Write(working, db.Writing{}, func(tx *db.Tx) error {
				tx.Exec(`UPDATE jobs SET lease = $3 WHERE id = $1 AND claim = $2`, j.id, j.claim, now()+j.opts.lease.Milliseconds())
				return nil
			})
		}
	}()
	err := errStale
	for errors.Is(err, errStale) {
		if j.lesson != 0 {
			err = j.rewrite(ctx)
		} else {
			err = j.learn(ctx)
		}
	}
	if err == nil || errors.Is(err, errLost) {
		return nil
	}
	j.release(ctx, err)
	return err
}

// release returns a job to the queue, to rest for longer after each failure.
func (j *job) release(ctx context.Context, cause error) {
	interrupted := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	// If this fails too, the claim lapses by itself.
	_ = j.write(ctx, func(tx *db.Tx) error {
		retry := int64(0)
		if !interrupted {
			tx.Exec(`UPDATE tenants SET problem = $2 WHERE name = $1`, j.tenant, storable(agent.Clip(cause.Error(), 500)))
		}
		if !interrupted && !errors.Is(cause, memory.ErrBudget) {
			retry, j.failures = now()+1000<<min(j.failures, 9), j.failures+1
		}
		tx.Exec(`UPDATE jobs SET claim = '', lease = $2, failures = $3 WHERE id = $1`, j.id, retry, j.failures)
		return nil
	})
}

// write runs work for the job's tenant, if the job is still this worker's.
func (j *job) write(ctx context.Context, work func(*db.Tx) error) error {
	return j.db.Write(ctx, db.Writing{Tenant: j.tenant}, func(tx *db.Tx) error {
		if !j.held(tx) {
			return errLost
		}
		return work(tx)
	})
}

// held renews the lease, which also locks the job's row against other claims until the commit.
func (j *job) held(tx *db.Tx) bool {
	return tx.Exec(`UPDATE jobs SET lease = $3 WHERE id = $1 AND claim = $2`, j.id, j.claim, now()+j.opts.lease.Milliseconds()) == 1
}

// commit ends the job together with the changes that it makes.
func (j *job) commit(ctx context.Context, change func(*editor) error) error {
	return j.write(ctx, func(tx *db.Tx) error {
		ed := edit(tx, j.tenant)
		if ed.erasures != j.erasures {
			return errStale
		}
		err := change(ed)
		ed.save()
		tx.Exec(`DELETE FROM replies WHERE job = $1`, j.id)
		tx.Exec(`DELETE FROM jobs WHERE id = $1`, j.id)
		tx.Exec(`UPDATE tenants SET problem = '' WHERE name = $1 AND problem <> ''`, j.tenant)
		return err
	})
}
