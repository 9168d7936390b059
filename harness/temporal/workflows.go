package temporal

import (
	"cmp"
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
	noticeWorkflow  = "agentrt.notice" // it never runs; it exists to be listed, read and signalled
	playActivity    = "agentrt.play"
	refusalSignal   = "refusal"
)

const (
	defaultHeartbeat = 2 * time.Second
	// maxWorkers is how many workers may die or fail on one episode. There is a limit because the episode
	// itself may be what kills them.
	maxWorkers = 10
	// An episode waits this long to be played and collected.
	episodeLife = 30 * 24 * time.Hour
	// A run renews its notices, so the notice of a killed run expires within noticeLife.
	noticeLife = 30 * time.Minute
)

// A notice advertises to workers what one kind of episode of one run needs. Its id is also the task queue
// of those episodes.
type notice struct {
	remote.Needs
	// RunQueue is the task queue that the run itself polls.
	RunQueue string `json:"home"`
	// Probe is set if the run has a store. It is the digest of a blob that a worker must find in its own
	// store, which proves that the two are the same.
	Probe string `json:"probe,omitempty"`
}

type refusal struct {
	Worker string `json:"worker"`
	Reason string `json:"reason"`
}

type episodeInput struct {
	Dispatch string         `json:"dispatch"`
	Queue    string         `json:"queue"`
	Job      remote.Payload `json:"job"`
	// Heartbeat is zero in a workflow that an earlier release started.
	Heartbeat time.Duration `json:"heartbeat,omitempty"`
}

func (o episodeInput) heartbeat() time.Duration { return cmp.Or(o.Heartbeat, defaultHeartbeat) }

// heartbeatTimeout is the silence after which a worker is considered dead: three heartbeats, and some time for
// a busy server.
func (o episodeInput) heartbeatTimeout() time.Duration { return 3*o.heartbeat() + 9*time.Second }

// episode is the workflow of one dispatch. It returns an Outcome even if its activity fails, so that the
// calls that were made reach the ledger.
func episode(ctx workflow.Context, o episodeInput) (outcome remote.Outcome, _ error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: o.Queue, StartToCloseTimeout: episodeLife, HeartbeatTimeout: o.heartbeatTimeout(), WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1.2, MaximumAttempts: maxWorkers},
	})
	err := workflow.ExecuteActivity(ctx, playActivity, o).Get(ctx, &outcome)
	if err == nil {
		return outcome, nil
	}
	// If the details cannot be read, the charges stay empty. The episode is lost either way.
	if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
		_ = timeout.LastHeartbeatDetails(&outcome.Charges)
	} else if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		_ = failed.Details(&outcome.Charges)
	}
	if failed, ok := errors.AsType[*temporal.ActivityError](err); ok && failed.Unwrap() != nil {
		err = failed.Unwrap()
	}
	outcome.Lost = err.Error()
	return outcome, nil
}

// ask is the workflow that carries a worker's request for an allowance to the run.
func (l *link) ask(ctx workflow.Context, ask remote.AllowanceRequest) (grant remote.Grant, err error) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Minute, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}})
	err = workflow.ExecuteLocalActivity(ctx, l.grant, ask).Get(ctx, &grant)
	return grant, err
}

// blob is a workflow that does nothing. Its history stores its argument.
func blob(workflow.Context, []byte) error { return nil }
