// Package remote is what a run and its workers say to each other, whatever carries it.
//
// A run sends an episode as a dispatch. The worker that plays it asks the run for allowances, keeps
// a [Tab] of its calls where it outlives the worker, and answers with an [Outcome].
package remote

import (
	"context"
	"encoding/json"

	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/sandbox"
)

// Workers play a run's episodes.
type Workers interface {
	Open(ctx context.Context, run Run) (Link, error)
}

// A Run is the side that owns the folder and the budget.
type Run struct {
	// ID stays the same for as long as the folder has dispatches outstanding.
	ID string
	// Grant answers within seconds, if only to say that the worker must ask again.
	Grant func(ctx context.Context, ask Ask) (Grant, error)
	Warn  func(text string)
}

// A Link reaches the workers of one run. It is safe for concurrent use, and waits outages out.
type Link interface {
	// Place says, for people, where dispatches go. They can be collected only from the same place.
	Place() string
	Shelf() *Shelf
	// Send queues a job for a worker that meets needs, and for another if that one dies.
	Send(ctx context.Context, dispatch string, needs Needs, job Parcel) error
	// Await returns a dispatch's outcome, also to a later process. After an error it is still outstanding.
	Await(ctx context.Context, dispatch string) (Outcome, error)
	Peek(ctx context.Context, dispatch string) (Status, error)
	// Cancel asks for an early Outcome.
	Cancel(ctx context.Context, dispatch string) error
	Close()
}

// Needs say which workers may play a job.
type Needs struct {
	// Summary is for people, and Spec for the harness.
	Summary string          `json:"summary"`
	Spec    json.RawMessage `json:"spec"`
	Sandbox sandbox.Info    `json:"sandbox"`
	// Capped says that there is a budget, so that calls need an allowance.
	Capped bool `json:"capped"`
}

// A Station plays the jobs of one run's Needs on a worker. It is safe for concurrent use.
type Station interface {
	// Play returns the report of an attempt, even of one that failed or was cancelled. An error
	// means that another worker should try.
	Play(ctx context.Context, job Parcel, account ledger.Account) (report Parcel, err error)
	Close()
}

// A Tab holds the calls of all attempts at a dispatch.
type Tab struct {
	// Done only ever grows, so a count says which of them the ledger has.
	Done []ledger.Call `json:"done,omitempty"`
	// Open are the reservations of the calls in flight.
	Open []float64 `json:"open,omitempty"`
}

// Closed returns the calls of a Tab whose attempt has ended: those in flight were cut off.
func (t Tab) Closed() []ledger.Call {
	calls := t.Done[:len(t.Done):len(t.Done)]
	for _, reserved := range t.Open {
		calls = append(calls, ledger.Call{Reserved: reserved})
	}
	return calls
}

// An Outcome ends a dispatch.
type Outcome struct {
	Tab    Tab    `json:"tab"`
	Worker string `json:"worker,omitempty"`
	Report Parcel `json:"report"`
	// Lost, if not empty, says why there is no Report.
	Lost string `json:"lost,omitempty"`
}

// Status is how a dispatch stands.
type Status struct {
	Queued  bool // no worker has it
	Attempt int
	Tab     Tab
}

// An Ask gives up what is left of an allowance, and asks for one that covers a call.
type Ask struct {
	Dispatch string `json:"dispatch"`
	Turn
	Done  []ledger.Call `json:"done,omitempty"`
	Least float64       `json:"least"`
	Most  float64       `json:"most"`
}

// A Turn orders the asks of one dispatch, so that one that comes late changes nothing.
type Turn struct {
	Attempt int `json:"attempt,omitempty"`
	Serial  int `json:"serial,omitempty"`
}

// Before reports whether t is older than other.
func (t Turn) Before(other Turn) bool {
	return t.Attempt < other.Attempt || t.Attempt == other.Attempt && t.Serial < other.Serial
}

// A Grant answers an Ask. The zero value means: ask again.
type Grant struct {
	// Allowance is less than was asked only if it is all that the budget has left.
	Allowance float64 `json:"allowance,omitempty"`
	// Spent says that the budget is reached.
	Spent bool `json:"spent,omitempty"`
}
