package temporal

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/agentrt-go/agentrt/harness/internal/remote"
)

// The names of the workflows, the activity and the signal.
const (
	episodeWorkflow = "agentrt.episode"
	askWorkflow     = "agentrt.ask"
	blobWorkflow    = "agentrt.blob"
	noticeWorkflow  = "agentrt.notice" // never executed: it is there to be listed, read and signalled
	playActivity    = "agentrt.play"
	refusalSignal   = "refusal"
)

const (
	// A worker that is silent for heartbeatTimeout is taken for dead.
	heartbeatTimeout  = 15 * time.Second
	heartbeatInterval = 2 * time.Second
	// maxWorkers is how many workers may die or fail on one episode, which may be what kills them.
	maxWorkers = 10
	// An episode waits this long to be played and collected.
	episodeLife = 30 * 24 * time.Hour
	// A notice is renewed by its run, and so outlives a killed one by noticeLife at most.
	noticeLife = 30 * time.Minute
)

// A notice says what one kind of episode of one run needs. Its id is also its episodes' task queue.
type notice struct {
	remote.Needs
	// Home is the task queue that the run itself polls.
	Home string `json:"home"`
	// Probe, if the run has a store, is a blob that a worker must find in its own.
	Probe string `json:"probe,omitempty"`
}

type refusal struct {
	Worker string `json:"worker"`
	Reason string `json:"reason"`
}

type order struct {
	Dispatch string        `json:"dispatch"`
	Queue    string        `json:"queue"`
	Job      remote.Parcel `json:"job"`
}

// episode ends with an Outcome however its activity does, so that the calls made reach the ledger.
func episode(ctx workflow.Context, o order) (outcome remote.Outcome, _ error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: o.Queue, StartToCloseTimeout: episodeLife, HeartbeatTimeout: heartbeatTimeout, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1.2, MaximumAttempts: maxWorkers},
	})
	err := workflow.ExecuteActivity(ctx, playActivity, o).Get(ctx, &outcome)
	if err == nil {
		return outcome, nil
	}
	// Details that cannot be read leave the Tab empty, and the episode is lost either way.
	if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
		_ = timeout.LastHeartbeatDetails(&outcome.Tab)
	} else if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		_ = failed.Details(&outcome.Tab)
	}
	if failed, ok := errors.AsType[*temporal.ActivityError](err); ok && failed.Unwrap() != nil {
		err = failed.Unwrap()
	}
	outcome.Lost = err.Error()
	return outcome, nil
}

// ask carries a worker's request for money to the run.
func (l *link) ask(ctx workflow.Context, ask remote.Ask) (grant remote.Grant, err error) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Minute, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}})
	err = workflow.ExecuteLocalActivity(ctx, l.grant, ask).Get(ctx, &grant)
	return grant, err
}

// blob does nothing: its history is the storage.
func blob(workflow.Context, []byte) error { return nil }
