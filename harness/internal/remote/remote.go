// Package remote is the protocol between a run and its workers, independent of the transport that carries
// it. Package harness/temporal is such a transport.
//
// A run sends an episode as a dispatch. The worker that plays it asks the run for allowances, saves its
// [Charges] where they outlive the worker, and answers with an [Outcome].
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

// A Run describes the process that owns the run folder and the budget.
type Run struct {
	// ID stays the same for as long as the folder has dispatches outstanding.
	ID string
	// Grant answers a request for an allowance within seconds. The answer may be that the worker must ask
	// again.
	Grant func(ctx context.Context, ask AllowanceRequest) (Grant, error)
	Warn  func(text string)
}

// A Link is a run's connection to its workers. It is safe for concurrent use. During an outage its methods
// wait instead of failing.
type Link interface {
	// Place describes in words where dispatches are sent. They can be collected only from the same place.
	Place() string
	Packer() *Packer
	// Send queues a job for a worker that meets needs. If that worker dies, the job goes to another.
	Send(ctx context.Context, dispatch string, needs Needs, job Payload) error
	// Await waits for a dispatch's outcome, even if an earlier process sent it. After an error the dispatch is
	// still outstanding.
	Await(ctx context.Context, dispatch string) (Outcome, error)
	Peek(ctx context.Context, dispatch string) (Status, error)
	// Cancel asks the worker to stop. The dispatch still ends with an Outcome.
	Cancel(ctx context.Context, dispatch string) error
	Close()
}

// Needs say which workers may play a job.
type Needs struct {
	// Summary describes the needs in words, and Spec is a [Spec] as JSON.
	Summary string          `json:"summary"`
	Spec    json.RawMessage `json:"spec"`
	Sandbox sandbox.Info    `json:"sandbox"`
	// Capped says that there is a budget, so that calls need an allowance.
	Capped bool `json:"capped"`
}

// A Worker plays the jobs of one run that have the same Needs. It is safe for concurrent use.
type Worker interface {
	// Play returns the report of an attempt, even of one that failed or was cancelled. An error
	// means that another worker should try.
	Play(ctx context.Context, job Payload, account ledger.Account) (report Payload, err error)
	Close()
}

// Charges lists one remote episode's model calls, across retries.
type Charges struct {
	// Done lists the finished calls. It only grows, so a count is enough to say which of them are in the
	// ledger.
	Done []ledger.Call `json:"done,omitempty"`
	// Open are the reservations of the calls in flight.
	Open []float64 `json:"open,omitempty"`
}

// Closed returns all the calls of an attempt that has ended. Those that were still in flight count as cut
// off.
func (t Charges) Closed() []ledger.Call {
	calls := t.Done[:len(t.Done):len(t.Done)]
	for _, reserved := range t.Open {
		calls = append(calls, ledger.Call{Reserved: reserved})
	}
	return calls
}

// An Outcome is the final result of a dispatch.
type Outcome struct {
	Charges Charges `json:"tab"`
	Worker  string  `json:"worker,omitempty"`
	Report  Payload `json:"report"`
	// Lost, if not empty, says why there is no Report.
	Lost string `json:"lost,omitempty"`
}

// Status is the present state of a dispatch.
type Status struct {
	Queued  bool // no worker has it
	Attempt int
	Charges Charges
}

// An AllowanceRequest gives back what is left of an allowance, and asks for a new one that covers a call.
type AllowanceRequest struct {
	Dispatch string `json:"dispatch"`
	Sequence
	Done  []ledger.Call `json:"done,omitempty"`
	Least float64       `json:"least"`
	Most  float64       `json:"most"`
}

// A Sequence orders the allowance requests of one dispatch, so that a request that arrives late changes
// nothing.
type Sequence struct {
	Attempt int `json:"attempt,omitempty"`
	Serial  int `json:"serial,omitempty"`
}

// Before reports whether t is older than other.
func (t Sequence) Before(other Sequence) bool {
	return t.Attempt < other.Attempt || t.Attempt == other.Attempt && t.Serial < other.Serial
}

// A Grant answers an AllowanceRequest. The zero value means that the worker must ask again.
type Grant struct {
	// Allowance is less than was asked only if it is all that the budget has left.
	Allowance float64 `json:"allowance,omitempty"`
	// Spent says that the budget is reached.
	Spent bool `json:"spent,omitempty"`
}
