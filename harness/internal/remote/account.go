package remote

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/memory"
)

// An Account is the [ledger.Account] of one attempt on a worker. It spends only what the run has
// lent, and sends no call before its reservation is saved, so a worker that dies or is cut off leaves
// unknown no more than a killed run does: the cost of its latest calls.
type Account struct {
	save func(context.Context, Tab) error
	ask  func(context.Context, Ask) (Grant, error)

	reserving sync.Mutex
	saving    sync.Mutex // so that an older Tab never replaces a newer
	serial    int

	mu      sync.Mutex
	left    float64
	calls   int64
	done    []ledger.Call
	open    map[int64]float64
	settled chan struct{} // closed when a call ends
}

// NewAccount continues the Tab of earlier attempts. save stores a Tab, and fails if the attempt is no
// longer wanted. With no ask there is no budget.
func NewAccount(earlier Tab, save func(context.Context, Tab) error, ask func(context.Context, Ask) (Grant, error)) *Account {
	a := &Account{save: save, ask: ask, done: earlier.Closed(), open: map[int64]float64{}, settled: make(chan struct{})}
	if ask == nil {
		a.left = math.Inf(1)
	}
	return a
}

// Tab returns the calls so far.
func (a *Account) Tab() Tab {
	a.mu.Lock()
	defer a.mu.Unlock()
	return Tab{Done: slices.Clip(a.done), Open: slices.Sorted(maps.Values(a.open))}
}

// Save stores the Tab.
func (a *Account) Save(ctx context.Context) error {
	a.saving.Lock()
	defer a.saving.Unlock()
	return a.save(ctx, a.Tab())
}

// Reserve holds less than most only where the run's own ledger would, so the size of an allowance
// never shortens a reply.
func (a *Account) Reserve(ctx context.Context, least, most float64) (ledger.Hold, error) {
	if most == 0 {
		return ledger.Hold{}, nil
	}
	a.reserving.Lock()
	defer a.reserving.Unlock()
	if err := a.cover(ctx, least, most); err != nil {
		return ledger.Hold{}, err
	}
	a.mu.Lock()
	a.calls++
	hold := ledger.Hold{Call: a.calls, Amount: min(most, a.left)}
	a.left -= hold.Amount
	a.open[hold.Call] = hold.Amount
	a.mu.Unlock()
	if err := a.Save(ctx); err != nil {
		a.end(hold, hold.Amount, nil)
		return ledger.Hold{}, err
	}
	return hold, nil
}

// cover returns once the allowance covers most, or is the last of the budget.
func (a *Account) cover(ctx context.Context, least, most float64) error {
	for {
		a.mu.Lock()
		covered, idle, settled := most <= a.left, len(a.open) == 0, a.settled
		a.mu.Unlock()
		if covered {
			return nil
		} else if idle {
			return a.renew(ctx, least, most)
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// renew holds nothing while it waits, so episodes that wait for money never wait for each other.
func (a *Account) renew(ctx context.Context, least, most float64) error {
	a.setLeft(0)
	for {
		// What the run is told must also be what a later attempt inherits.
		done := a.Tab().Done
		if err := a.Save(ctx); err != nil {
			return err
		}
		a.serial++
		grant, err := a.ask(ctx, Ask{Turn: Turn{Serial: a.serial}, Done: done, Least: least, Most: most})
		switch {
		case err != nil:
			return err
		case grant.Spent:
			return memory.ErrBudget
		case grant.Allowance > 0:
			a.setLeft(grant.Allowance)
			return nil
		}
	}
}

func (a *Account) setLeft(left float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.left = left
}

// Settle notes what a call took.
func (a *Account) Settle(hold ledger.Hold, charge ledger.Charge) error {
	charge.For = "" // the run knows
	unspent := hold.Amount
	if charge.Cost != nil {
		unspent -= *charge.Cost
	}
	a.end(hold, unspent, &ledger.Call{Reserved: hold.Amount, Charge: &charge})
	return nil
}

// Abandon notes a call whose answer never came.
func (a *Account) Abandon(hold ledger.Hold) {
	if hold.Amount > 0 {
		a.end(hold, hold.Amount, &ledger.Call{Reserved: hold.Amount})
	}
}

func (a *Account) end(hold ledger.Hold, unspent float64, call *ledger.Call) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.open, hold.Call)
	a.left = max(a.left+unspent, 0)
	if call != nil {
		a.done = append(a.done, *call)
	}
	close(a.settled)
	a.settled = make(chan struct{})
}
