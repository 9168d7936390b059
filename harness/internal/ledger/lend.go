package ledger

import (
	"context"

	"github.com/agentrt-go/agentrt/internal/jsonl"
)

// This file supports calls that workers make. The ledger lends a worker an allowance, and records its calls
// afterwards.

// A Call is a model call that a worker has finished. If it has no Charge, it was cut off.
type Call struct {
	Reserved float64 `json:"reserved_usd,omitempty"`
	*Charge
}

// Lend reserves an allowance for several calls, and writes nothing to the ledger. The allowance is what
// Reserve would hold, plus the given share of the budget that is still free after that. It must be given
// back with Return.
func (l *Ledger) Lend(ctx context.Context, least, most, share float64) (float64, error) {
	return l.hold(ctx, least, most, share)
}

// Owe holds an allowance that an earlier process lent, whether or not the budget still covers it.
func (l *Ledger) Owe(allowance float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if allowance > 0 {
		l.inFlight++
		l.reserved += allowance
	}
}

// Return frees an allowance. What was spent of it must have been recorded first.
func (l *Ledger) Return(allowance float64) { l.release(Hold{Amount: allowance}, func(*Totals) {}) }

// Record writes a worker's calls to the ledger, as if they had been made here for the episode named what.
// The last line of each call names the dispatch, so that after a crash [Recorded] can tell which calls have
// been written.
func (l *Ledger) Record(dispatch, what string, calls []Call) error {
	var entries []any
	l.mu.Lock()
	for _, c := range calls {
		l.calls++
		if c.Charge == nil {
			l.totals.CutOff++
			l.totals.CutOffMost += c.Reserved
			entries = append(entries, Entry{Call: l.calls, Reserved: c.Reserved, Dispatch: dispatch})
			continue
		}
		if c.Reserved > 0 {
			entries = append(entries, Entry{Call: l.calls, Reserved: c.Reserved})
		}
		charge := *c.Charge
		charge.For = what
		l.totals.add(charge)
		entries = append(entries, Entry{Call: l.calls, Charge: &charge, Dispatch: dispatch})
	}
	l.mu.Unlock()
	return l.log.Write(entries...)
}

// Recorded counts the calls of each dispatch in the ledger at path.
func Recorded(path string) (map[string]int, error) {
	counts := map[string]int{}
	return counts, jsonl.Read(path, func(e Entry) error {
		counts[e.Dispatch]++
		return nil
	})
}
