// Package retry repeats model calls that fail for a passing reason.
//
// A [Retrier] waits longer after each failure, obeys the provider's Retry-After, and makes all of
// its callers pause and slow down when one of them meets a rate limit. Use one for each account.
//
// Only the last attempt's result is returned. A failed attempt may be charged for, so whatever
// counts money belongs inside the wrapper.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/agentrt-go/agentrt/agent"
)

// Config says how long to keep trying. Its zero value suits a long run that nobody watches.
type Config struct {
	// Attempts is the most tries of one call that may meet a transient fault. Zero means 20, which
	// outlasts an outage of about six minutes; 1 means no retries of any kind.
	Attempts int
	// FirstWait is about how long the first wait is; each is twice the one before. Zero means 250 ms.
	FirstWait time.Duration
	// MaxWait is about how long the waits become. Zero means 30 s. A provider may ask for more.
	MaxWait time.Duration
	// RateLimitWait is how long one call may wait out rate limits, which do not count as attempts.
	// Zero means an hour. A provider that asks for a longer wait fails the call at once.
	RateLimitWait time.Duration
	// UnreachedWait is how long to try a server that has never answered. Zero means 3 s.
	UnreachedWait time.Duration

	// OnRetry is told of each failure that will be retried, possibly from several goroutines at once.
	OnRetry func(err error, wait time.Duration)
}

// chargedAttempts bounds the failures of one call that cost tokens, such as replies that break off: the
// server is up, so waiting minutes would only spend more.
const chargedAttempts = 8

// A Retrier wraps models. It is safe for concurrent use.
type Retrier struct {
	config Config
	gate   gate
}

// New returns a Retrier.
func New(config Config) *Retrier {
	config.Attempts = max(cmp.Or(config.Attempts, 20), 1)
	config.FirstWait = cmp.Or(max(config.FirstWait, 0), 250*time.Millisecond)
	config.MaxWait = cmp.Or(max(config.MaxWait, 0), 30*time.Second)
	config.FirstWait = min(config.FirstWait, config.MaxWait)
	config.RateLimitWait = cmp.Or(config.RateLimitWait, time.Hour)
	config.UnreachedWait = cmp.Or(config.UnreachedWait, 3*time.Second)
	return &Retrier{config: config, gate: newGate(config.FirstWait/25, config.MaxWait/4)}
}

// Model returns m with retries. Wrappers are cheap, and all share r's knowledge of rate limits.
//
// Faults that cannot pass, and errors that are not faults, come back at once. When the retries run
// out, the last fault comes back with its kind; but a server that was never reached is
// [agent.FaultFatal], because no other call will do better. The listener of a streamed request
// gets an [agent.DeltaRestart] as soon as an attempt of which it has seen something fails.
func (r *Retrier) Model(m agent.Model) agent.Model {
	return agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		listener, seen := req.OnDelta, false
		if listener != nil {
			req.OnDelta = func(d agent.Delta) {
				seen = d.Kind != agent.DeltaRestart
				listener(d)
			}
		}
		return do(ctx, r, func() (agent.Response, error) {
			reply, err := m.Complete(ctx, req)
			if err != nil && seen {
				req.OnDelta(agent.Delta{Kind: agent.DeltaRestart})
			}
			return reply, err
		})
	})
}

// Embedder returns e with retries, as [Retrier.Model] does.
func (r *Retrier) Embedder(e agent.Embedder) agent.Embedder { return embedder{r, e} }

type embedder struct {
	retrier *Retrier
	inner   agent.Embedder
}

func (e embedder) Embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	return do(ctx, e.retrier, func() (agent.Embeddings, error) { return e.inner.Embed(ctx, texts) })
}

func do[T any](ctx context.Context, r *Retrier, attempt func() (T, error)) (T, error) {
	var none T
	c := call{config: &r.config, start: time.Now(), waits: backoff.ExponentialBackOff{
		InitialInterval: r.config.FirstWait, MaxInterval: r.config.MaxWait, Multiplier: 2, RandomizationFactor: 0.25,
	}}
	for {
		resume := agent.Waiting(ctx)
		round, err := r.gate.enter(ctx)
		resume()
		if err != nil {
			return none, err
		}
		result, err := attempt()
		if err == nil {
			r.gate.passed()
			return result, nil
		}
		fault, ok := errors.AsType[*agent.Fault](err)
		if !ok || fault.Kind != agent.FaultTransient && fault.Kind != agent.FaultRateLimit {
			return result, err
		}
		wait, final := c.failed(fault, err)
		if final != nil {
			return none, final
		}
		if fault.Kind == agent.FaultRateLimit {
			// The others pause as long as the provider asks, but not for this call's own back-off.
			r.gate.limited(round, cmp.Or(fault.RetryAfter, r.config.FirstWait))
		}
		if r.config.OnRetry != nil {
			r.config.OnRetry(err, wait)
		}
		resume = agent.Waiting(ctx)
		err = sleep(ctx, wait)
		resume()
		if err != nil {
			return none, err
		}
	}
}

// A call is the failures so far of one request.
type call struct {
	config                    *Config
	start                     time.Time
	waits                     backoff.ExponentialBackOff
	tries, transient, charged int
	firstLimit                time.Time
}

// failed returns how long to wait after a fault, or the error with which to give up.
func (c *call) failed(fault *agent.Fault, err error) (time.Duration, error) {
	c.tries++
	if fault.Kind == agent.FaultTransient {
		c.transient++
	} else if c.firstLimit.IsZero() {
		c.firstLimit = time.Now()
	}
	if fault.Usage != (agent.Usage{}) {
		c.charged++
	}
	wait := max(c.waits.NextBackOff(), fault.RetryAfter)
	spent := c.config.Attempts == 1 || c.transient >= c.config.Attempts || c.charged >= chargedAttempts
	switch {
	case fault.Unreached && (spent || time.Since(c.start)+wait > c.config.UnreachedWait):
		fatal := *fault
		fatal.Kind, fatal.Message = agent.FaultFatal, fault.Message+"; check the address, and that the server is running"
		return 0, &fatal
	case fault.RetryAfter > c.config.RateLimitWait:
		return 0, fmt.Errorf("%w; it asks for a wait of %v, so try again later", err, fault.RetryAfter.Round(time.Second))
	case spent && c.tries == 1:
		return 0, err
	case spent, fault.Kind == agent.FaultRateLimit && time.Since(c.firstLimit)+wait > c.config.RateLimitWait:
		return 0, fmt.Errorf("%w; gave up after %d attempts in %v", err, c.tries, time.Since(c.start).Round(time.Second))
	}
	return wait, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
