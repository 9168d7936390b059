package agent

import (
	"context"
	"sync"
	"time"
)

// A clock times one request or call, and cancels it when the run's time is up.
type clock struct {
	mu    sync.Mutex
	start time.Time
	left  time.Duration
	timer *time.Timer // nil if there is no limit
}

type clockKey struct{}

// timed returns a context for one request or call, which ends with a cause of the kind
// [FaultTimeLimit] when the run's time is up, and a function that releases it and returns its time.
func (c *conversation) timed(ctx context.Context) (_ context.Context, stop func() time.Duration) {
	k := &clock{start: time.Now(), left: c.agent.Limits.Time - c.Elapsed}
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, clockKey{}, k))
	if c.agent.Limits.Time > 0 {
		k.timer = time.AfterFunc(k.left, func() { cancel(&Fault{Kind: FaultTimeLimit, Message: "the time limit was reached"}) })
	}
	return ctx, func() time.Duration {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.timer != nil {
			k.timer.Stop()
			k.timer = nil
		}
		cancel(nil)
		return time.Since(k.start)
	}
}

func (c *conversation) outOfTime() bool {
	return c.agent.Limits.Time > 0 && c.Elapsed >= c.agent.Limits.Time
}

// timeIsUp reports whether the run's time limit ended ctx.
func timeIsUp(ctx context.Context) bool { return FaultOf(context.Cause(ctx)) == FaultTimeLimit }

// Waiting is for a decorator of a [Model] that is about to wait for a reason that is not the agent's
// doing, such as an outage, a rate limit or a budget. The time of the request in ctx stops counting
// against [Limits.Time], and starts again from zero when done is called.
func Waiting(ctx context.Context) (done func()) {
	k, ok := ctx.Value(clockKey{}).(*clock)
	if !ok {
		return func() {}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	stopped := k.timer != nil && k.timer.Stop()
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.start = time.Now(); stopped && k.timer != nil {
			k.timer.Reset(k.left)
		}
	}
}
