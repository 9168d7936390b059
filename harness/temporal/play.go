package temporal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/agentrt-go/agentrt/harness/internal/remote"
)

// An episode that needs an allowance waits this long for a run that does not answer. It waits longer once
// it has spent money, because giving up means starting again.
const (
	grantTimeout              = time.Minute
	grantTimeoutAfterSpending = 10 * time.Minute
)

// An episodeActivity plays the episodes of one notice.
type episodeActivity struct {
	*workLoop
	notice       notice
	remoteWorker remote.Worker
}

// play is the Temporal activity that plays one episode.
func (p *episodeActivity) play(ctx context.Context, o episodeInput) (remote.Outcome, error) {
	var earlier remote.Charges
	if activity.HasHeartbeatDetails(ctx) {
		if err := activity.GetHeartbeatDetails(ctx, &earlier); err != nil {
			return remote.Outcome{}, err
		}
	}
	info := activity.GetInfo(ctx)
	playing, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	// Heartbeats are sent through the client, for two reasons. The activity's own heartbeats are batched,
	// which would let a call be sent before its reservation is saved. They also abandon an episode at the
	// first outage.
	due := time.NewTicker(o.heartbeat())
	defer due.Stop()
	save := func(ctx context.Context, charges remote.Charges) error {
		due.Reset(o.heartbeat()) // the heartbeat that saves a reservation postpones the next regular one
		err := retryOutages(ctx, func() error { return p.cluster.client.RecordActivityHeartbeat(ctx, info.TaskToken, charges) })
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("the episode was cancelled: %w", err)
			stop(err)
		}
		return err
	}
	var ask func(context.Context, remote.AllowanceRequest) (remote.Grant, error)
	if p.notice.Capped {
		ask = func(ctx context.Context, ask remote.AllowanceRequest) (remote.Grant, error) {
			ask.Dispatch, ask.Attempt = o.Dispatch, int(info.Attempt)
			grant, err := p.askRun(ctx, ask)
			if err != nil {
				stop(err)
			}
			return grant, err
		}
	}
	account := remote.NewAccount(earlier, save, ask)
	beating, silence := context.WithCancel(ctx)
	defer silence()
	go func() {
		for {
			select {
			case <-due.C:
				_ = account.Save(beating) // save stops the episode on a failure
			case <-beating.Done():
				return
			}
		}
	}()

	outcome, err := p.inSlot(playing, o, account)
	outcome.Charges = account.Charges()
	if err != nil {
		// The next attempt reads the charges from the heartbeat. After the last attempt, the workflow reads them
		// from the error.
		_ = account.Save(ctx)
		return remote.Outcome{}, temporal.NewApplicationError(fmt.Sprintf("%v (on the worker %s)", err, p.cluster.identity), "", outcome.Charges)
	}
	return outcome, nil
}

// inSlot plays an episode once the worker has a free slot. All the runs that it serves share the same
// slots.
func (p *episodeActivity) inSlot(ctx context.Context, o episodeInput, account *remote.Account) (outcome remote.Outcome, err error) {
	if !p.slots.TryAcquire(1) {
		waiting, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(p.ctx, cancel)()
		if p.slots.Acquire(waiting, 1) != nil {
			return outcome, errors.New("the worker gave the episode back before starting it")
		}
	}
	defer p.slots.Release(1)
	outcome.Worker = p.cluster.identity
	if outcome.Report, err = p.remoteWorker.Play(ctx, o.Job, account); err != nil && ctx.Err() == nil {
		p.log("giving an episode back: %v", err)
	}
	return outcome, err
}

func (p *episodeActivity) askRun(ctx context.Context, ask remote.AllowanceRequest) (grant remote.Grant, err error) {
	options := client.StartWorkflowOptions{
		ID: fmt.Sprintf("%s/ask/%s-%d-%d", p.notice.RunQueue, ask.Dispatch, ask.Attempt, ask.Serial), TaskQueue: p.notice.RunQueue, WorkflowExecutionTimeout: grantTimeout,
	}
	if len(ask.Done) > 0 {
		options.WorkflowExecutionTimeout = grantTimeoutAfterSpending
	}
	run, err := p.cluster.start(ctx, options, askWorkflow, ask)
	if err == nil {
		err = retryOutages(ctx, func() error { return run.Get(ctx, &grant) })
	}
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the run did not grant an allowance from its budget: %w", err)
	}
	return grant, err
}
