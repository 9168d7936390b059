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

// An episode that needs money waits this long for a run that does not answer: longer once it has
// spent some, because it starts again if it gives up.
const (
	patience      = time.Minute
	patienceSpent = 10 * time.Minute
)

// A player plays the episodes of one notice.
type player struct {
	*shift
	notice  notice
	station remote.Station
}

// play is the activity.
func (p *player) play(ctx context.Context, o order) (remote.Outcome, error) {
	var earlier remote.Tab
	if activity.HasHeartbeatDetails(ctx) {
		if err := activity.GetHeartbeatDetails(ctx, &earlier); err != nil {
			return remote.Outcome{}, err
		}
	}
	info := activity.GetInfo(ctx)
	playing, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	// Heartbeats go through the client. The activity's own are batched, which would let a call be
	// sent before its reservation is saved, and they give an episode up at the first outage.
	save := func(ctx context.Context, tab remote.Tab) error {
		err := patiently(ctx, func() error { return p.cluster.client.RecordActivityHeartbeat(ctx, info.TaskToken, tab) })
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("the episode was called off: %w", err)
			stop(err)
		}
		return err
	}
	var ask func(context.Context, remote.Ask) (remote.Grant, error)
	if p.notice.Capped {
		ask = func(ctx context.Context, ask remote.Ask) (remote.Grant, error) {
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
	first := time.AfterFunc(heartbeatInterval, func() {
		every(beating, heartbeatInterval, func() { _ = account.Save(beating) }) // save stops the episode on a failure
	})
	defer first.Stop()

	outcome, err := p.inSlot(playing, o, account)
	outcome.Tab = account.Tab()
	if err != nil {
		// The next attempt inherits the heartbeat's Tab, and the workflow reads the last one's from the error.
		_ = account.Save(ctx)
		return remote.Outcome{}, temporal.NewApplicationError(fmt.Sprintf("%v (on the worker %s)", err, p.cluster.identity), "", outcome.Tab)
	}
	return outcome, nil
}

// inSlot plays an episode once the worker has room, which the queues of several runs share.
func (p *player) inSlot(ctx context.Context, o order, account *remote.Account) (outcome remote.Outcome, err error) {
	if !p.slots.TryAcquire(1) {
		waiting, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(p.ctx, cancel)()
		if p.slots.Acquire(waiting, 1) != nil {
			return outcome, errors.New("it was given back before it began")
		}
	}
	defer p.slots.Release(1)
	outcome.Worker = p.cluster.identity
	if outcome.Report, err = p.station.Play(ctx, o.Job, account); err != nil && ctx.Err() == nil {
		p.log("giving an episode back: %v", err)
	}
	return outcome, err
}

func (p *player) askRun(ctx context.Context, ask remote.Ask) (grant remote.Grant, err error) {
	options := client.StartWorkflowOptions{
		ID: fmt.Sprintf("%s/ask/%s-%d-%d", p.notice.Home, ask.Dispatch, ask.Attempt, ask.Serial), TaskQueue: p.notice.Home, WorkflowExecutionTimeout: patience,
	}
	if len(ask.Done) > 0 {
		options.WorkflowExecutionTimeout = patienceSpent
	}
	run, err := p.cluster.start(ctx, options, askWorkflow, ask)
	if err == nil {
		err = patiently(ctx, func() error { return run.Get(ctx, &grant) })
	}
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the run did not grant the money to go on: %w", err)
	}
	return grant, err
}
