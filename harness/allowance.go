package harness

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/memory"
)

// This file holds the budget across workers. Only an episode that is being played has an allowance,
// and it gives that up whenever it asks for more. So the ledger treats it as it does a local call.

// grantTime is how long one ask waits for room in the budget.
const grantTime = 5 * time.Second

// settle records a dispatch's new calls, and frees its allowance. The caller holds x.mu.
func (d *dispatcher) settle(x *dispatch, calls []ledger.Call) (err error) {
	if len(calls) > x.recorded {
		err = d.ledger.Record(x.ID, x.Name, calls[x.recorded:])
		x.recorded = len(calls)
	}
	d.ledger.Return(x.Allowance)
	x.Allowance = 0
	return err
}

// grant lends enough for the next call, and a share of the free budget so that asking is rare while
// money is plenty.
func (d *dispatcher) grant(ctx context.Context, ask remote.Ask) (remote.Grant, error) {
	x := d.find(ask.Dispatch)
	if x == nil {
		return remote.Grant{}, errors.New("the run no longer wants this episode")
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.Back || ask.Before(x.Turn) {
		return remote.Grant{}, errors.New("the run no longer wants this attempt")
	}
	x.Turn = ask.Turn
	if err := d.settle(x, ask.Done); err != nil {
		d.stop(err)
		return remote.Grant{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, grantTime)
	defer cancel()
	allowance, err := d.ledger.Lend(waiting, ask.Least, ask.Most, 0.5/float64(d.Concurrency))
	if err != nil {
		go d.reclaim()
		return remote.Grant{Spent: errors.Is(err, memory.ErrBudget)}, nil
	}
	x.Allowance = allowance
	// The new line replaces the old allowance, so what was spent of that must be safe first.
	if err := cmp.Or(d.ledger.Sync(), d.log.Write(dispatchLine{ID: x.ID, Turn: x.Turn, Allowance: allowance}), d.log.Sync()); err != nil {
		d.stop(err)
		return remote.Grant{}, err
	}
	return remote.Grant{Allowance: allowance}, nil
}

// reclaim frees the allowances of dead workers. Their episodes may be queued behind the very ones
// that wait for this money.
func (d *dispatcher) reclaim() {
	if !d.reclaiming.TryLock() {
		return
	}
	defer d.reclaiming.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), recallTime)
	defer cancel()
	for _, x := range d.dispatches() {
		if !x.mu.TryLock() { // it is asking, or being collected
			continue
		}
		if x.Allowance > 0 {
			if status, err := d.link.Peek(ctx, x.ID); err == nil && status.Attempt > x.Attempt {
				if err := d.settle(x, status.Tab.Done); err != nil {
					d.stop(err)
				}
			}
		}
		x.mu.Unlock()
	}
}
