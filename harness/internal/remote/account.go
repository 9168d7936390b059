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

// An Account is the [ledger.Account] of one attempt on a worker. It spends only what the run has lent it,
// and sends no call before the call's reservation is saved. If a worker dies or loses its connection, only
// the cost of its latest calls is unknown, as it is when a local run is killed.
type Account struct {
	save func(context.Context, Charges) error
	ask  func(context.Context, AllowanceRequest) (Grant, error)

	reserving sync.Mutex
	saving    sync.Mutex // so that an older list of charges never replaces a newer one
	serial    int

	mu      sync.Mutex
	left    float64
	calls   int64
	done    []ledger.Call
	open    map[int64]float64
	settled chan struct{} // closed when a call ends
}

// NewAccount returns an Account that continues the charges of earlier attempts. save stores the charges,
// and fails if the run no longer wants the attempt. ask requests an allowance. If it is nil, there is no
// budget.
func NewAccount(earlier Charges, save func(context.Context, Charges) error, ask func(context.Context, AllowanceRequest) (Grant, error)) *Account {
	a := &Account{save: save, ask: ask, done: earlier.Closed(), open: map[int64]float64{}, settled: make(chan struct{})}
	if ask == nil {
		a.left = math.Inf(1)
	}
	return a
}

// Charges returns the calls so far.
func (a *Account) Charges() Charges {
	a.mu.Lock()
	defer a.mu.Unlock()
	return Charges{Done: slices.Clip(a.done), Open: slices.Sorted(maps.Values(a.open))}
}

// Save stores the charges so far.
func (a *Account) Save(ctx context.Context) error {
	a.saving.Lock()
	defer a.saving.Unlock()
	return a.save(ctx, a.Charges())
}

// Reserve holds less than most only when the run's own ledger would do so too. The size of an allowance
// therefore never shortens a reply.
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

// cover waits until the allowance covers the amount most, or is all that is left of the budget.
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

// renew asks for a new allowance. It gives up the old one first, so that episodes that are waiting for
// money never block each other.
func (a *Account) renew(ctx context.Context, least, most float64) error {
	a.setLeft(0)
	for {
		// The charges are saved before the run is told of them, so that a later attempt starts from the same
		// list.
		done := a.Charges().Done
		if err := a.Save(ctx); err != nil {
			return err
		}
		a.serial++
		grant, err := a.ask(ctx, AllowanceRequest{Sequence: Sequence{Serial: a.serial}, Done: done, Least: least, Most: most})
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

// Settle records what a call cost.
func (a *Account) Settle(hold ledger.Hold, charge ledger.Charge) error {
	charge.For = "" // the run fills this in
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
