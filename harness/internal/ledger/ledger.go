// Package ledger records every charge of an experiment and keeps it within its budget.
//
// A call first reserves the most that it can cost, and waits while the calls in flight leave no room for
// that. The budget therefore holds at any concurrency.
package ledger

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/jsonl"
	"github.com/agentrt-go/agentrt/memory"
)

// An Entry is one line of ledger.jsonl. A call that can cost money has two: a reservation, written
// before it is sent, and a charge. A reservation with no charge is a call that was cut off.
type Entry struct {
	Call     int64   `json:"call"`
	Reserved float64 `json:"reserved_usd,omitempty"`
	*Charge
	// Dispatch is set on the last line of a call that a worker made.
	Dispatch string `json:"dispatch,omitempty"`
}

// A Charge is the tokens and cost of one call.
type Charge struct {
	For   string      `json:"for"` // the episode or journaled call
	Role  string      `json:"role"`
	Model string      `json:"model"`
	Usage agent.Usage `json:"usage"`
	Cost  *float64    `json:"cost_usd"`
}

// Totals sum a ledger up.
type Totals struct {
	Spent    float64
	ByRole   map[string]float64
	Calls    int // that were answered or billed
	Unpriced int // of those, the ones whose cost is unknown
	// CutOff counts calls that were in flight when a run was stopped. They may have been billed, and
	// CutOffMost is the most that they can have cost.
	CutOff     int
	CutOffMost float64

	answered map[string]bool // by model
}

// Answered reports whether a call to this model has been answered.
func (t Totals) Answered(model string) bool { return t.answered[model] }

// A Ledger is safe for concurrent use.
type Ledger struct {
	log    *jsonl.Writer
	budget float64

	mu       sync.Mutex
	totals   Totals
	calls    int64
	inFlight int
	reserved float64
	// uncertain is the most that calls which broke off, or reported no usage, may have cost since Open. It
	// counts against the budget, because such calls could otherwise go on without end.
	uncertain float64
	changed   chan struct{} // closed when a call ends
}

// Read sums up the ledger at path, which need not exist.
func Read(path string) (totals Totals, lastCall int64, err error) {
	totals.ByRole, totals.answered = map[string]float64{}, map[string]bool{}
	open := map[int64]float64{}
	err = jsonl.Read(path, func(e Entry) error {
		lastCall = max(lastCall, e.Call)
		if e.Charge == nil {
			open[e.Call] = e.Reserved
		} else {
			delete(open, e.Call)
			totals.add(*e.Charge)
		}
		return nil
	})
	for _, reserved := range open {
		totals.CutOff++
		totals.CutOffMost += reserved
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return totals, lastCall, err
}

func (t *Totals) add(c Charge) {
	if c.Cost == nil {
		t.Unpriced++
	} else {
		t.Spent = Add(t.Spent, *c.Cost)
		t.ByRole[c.Role] = Add(t.ByRole[c.Role], *c.Cost)
	}
	if c.Cost == nil || *c.Cost > 0 || c.Usage != (agent.Usage{}) {
		t.Calls++
		t.answered[c.Model] = true
	}
}

// Add sums dollars in whole billionths, so that a total does not depend on the order of its parts.
func Add(a, b float64) float64 { return (math.Round(a*1e9) + math.Round(b*1e9)) / 1e9 }

// Open continues the ledger at path. The budget covers what it already holds, and may be infinite.
func Open(path string, budget float64) (*Ledger, error) {
	log, err := jsonl.Append(path)
	if err != nil {
		return nil, err
	}
	l := &Ledger{log: log, budget: budget, changed: make(chan struct{})}
	if l.totals, l.calls, err = Read(path); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return l, nil
}

// Totals returns the sums so far.
func (l *Ledger) Totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	totals := l.totals
	totals.ByRole = maps.Clone(totals.ByRole)
	return totals
}

// Answered reports whether the ledger holds a call that this model answered or billed.
func (l *Ledger) Answered(model string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals.answered[model]
}

// Left returns the budget that has not been spent.
func (l *Ledger) Left() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.budget - l.totals.Spent - l.uncertain
}

// A Hold is money reserved for one call. It must be settled or abandoned.
type Hold struct {
	Call   int64
	Amount float64
}

// Reserve reserves the amount most for a call, and waits for calls in flight to end if there is no room for
// it. If none is in flight and there is still too little, it reserves all that is left, provided that this
// is no less than the amount least. Otherwise it returns [memory.ErrBudget].
func (l *Ledger) Reserve(ctx context.Context, least, most float64) (Hold, error) {
	amount, err := l.hold(ctx, least, most, 0)
	if err != nil {
		return Hold{}, err
	}
	l.mu.Lock()
	l.calls++
	hold := Hold{Call: l.calls, Amount: amount}
	l.mu.Unlock()
	if amount == 0 {
		return hold, nil
	}
	if err = l.log.Write(Entry{Call: hold.Call, Reserved: hold.Amount}); err != nil {
		l.release(hold, func(*Totals) {})
	}
	return hold, err
}

// hold sets money aside as Reserve describes. It also sets aside the given share of the budget that is
// still free after that.
func (l *Ledger) hold(ctx context.Context, least, most, share float64) (float64, error) {
	const slack = 1e-12 // allows for floating-point rounding
	for {
		l.mu.Lock()
		left, changed := l.budget-l.totals.Spent-l.uncertain-l.reserved+slack, l.changed
		switch {
		case most <= left || most == 0 || l.inFlight == 0 && least <= left:
			amount := max(min(most, left), 0)
			if share > 0 && left > amount && !math.IsInf(left, 1) {
				amount += share * (left - amount)
			}
			if amount > 0 {
				l.inFlight++
				l.reserved += amount
			}
			l.mu.Unlock()
			return amount, nil
		case l.inFlight == 0:
			l.mu.Unlock()
			return 0, memory.ErrBudget
		}
		l.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

// Settle records what a call cost, and frees its hold.
func (l *Ledger) Settle(hold Hold, charge Charge) error {
	l.release(hold, func(t *Totals) {
		if t.add(charge); charge.Cost == nil {
			l.uncertain += hold.Amount
		}
	})
	return l.log.Write(Entry{Call: hold.Call, Charge: &charge})
}

// Abandon frees the hold of a call whose answer never came.
func (l *Ledger) Abandon(hold Hold) {
	l.release(hold, func(t *Totals) {
		if hold.Amount > 0 {
			t.CutOff++
			t.CutOffMost += hold.Amount
			l.uncertain += hold.Amount
		}
	})
}

func (l *Ledger) release(hold Hold, update func(*Totals)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	update(&l.totals)
	if hold.Amount == 0 {
		return
	}
	l.reserved -= hold.Amount
	if l.inFlight--; l.inFlight == 0 {
		l.reserved = 0
	}
	close(l.changed)
	l.changed = make(chan struct{})
}

// Sync writes the ledger to disk, so that it survives a loss of power.
func (l *Ledger) Sync() error { return l.log.Sync() }

// Close syncs and closes the ledger.
func (l *Ledger) Close() error { return errors.Join(l.log.Sync(), l.log.Close()) }
