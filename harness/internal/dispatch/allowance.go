package dispatch

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/memory"
)

// This file keeps the budget across workers. Only an episode that is being played has an allowance, and it
// gives its allowance back whenever it asks for more. The ledger can therefore treat an allowance like the
// reservation of a local call.

// grantTime is how long one request for an allowance waits for room in the budget.
const grantTime = 5 * time.Second

// settle records a dispatch's new calls, and frees its allowance. The caller holds x.mu.
func (d *Dispatcher) settle(x *dispatch, calls []ledger.Call) (err error) {
	if len(calls) > x.recorded {
		err = d.Ledger.Record(x.ID, x.Name, calls[x.recorded:])
		x.recorded = len(calls)
	}
	d.Ledger.Return(x.Allowance)
	x.Allowance = 0
	return err
}

// grant gives a worker enough for its next call. It adds a share of the free budget, so that workers rarely
// need to ask while there is plenty of money.
func (d *Dispatcher) grant(ctx context.Context, ask remote.AllowanceRequest) (remote.Grant, error) {
	x := d.find(ask.Dispatch)
	if x == nil {
		return remote.Grant{}, errors.New("the run no longer wants this episode")
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.Back || ask.Before(x.Sequence) {
		return remote.Grant{}, errors.New("the run no longer wants this attempt")
	}
	x.Sequence = ask.Sequence
	if err := d.settle(x, ask.Done); err != nil {
		d.Stop(err)
		return remote.Grant{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, grantTime)
	defer cancel()
	allowance, err := d.Ledger.Lend(waiting, ask.Least, ask.Most, 0.5/float64(d.Concurrency))
	if err != nil {
		go d.reclaim()
		return remote.Grant{Spent: errors.Is(err, memory.ErrBudget)}, nil
	}
	x.Allowance = allowance
	// The new line replaces the old allowance, so the charges against the old one must be on disk first.
	if err := cmp.Or(d.Ledger.Sync(), d.log.Write(dispatchLine{ID: x.ID, Sequence: x.Sequence, Allowance: allowance}), d.log.Sync()); err != nil {
		d.Stop(err)
		return remote.Grant{}, err
	}
	return remote.Grant{Allowance: allowance}, nil
}

// reclaim frees the allowances of workers that have died. Their episodes may be queued behind the episodes
// that are waiting for this money, in which case neither could go on.
func (d *Dispatcher) reclaim() {
	if !d.reclaiming.TryLock() {
		return
	}
	defer d.reclaiming.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), recallTime)
	defer cancel()
	for _, x := range d.dispatches() {
		if !x.mu.TryLock() { // it is asking for an allowance, or being collected
			continue
		}
		if x.Allowance > 0 {
			if status, err := d.link.Peek(ctx, x.ID); err == nil && status.Attempt > x.Attempt {
				if err := d.settle(x, status.Charges.Done); err != nil {
					d.Stop(err)
				}
			}
		}
		x.mu.Unlock()
	}
}
