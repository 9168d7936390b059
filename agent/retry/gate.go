package retry

import (
	"context"
	"sync"
	"time"
)

// A gate lets calls through freely until one meets a rate limit. It then closes for a while, and
// afterwards keeps a gap between calls, which each further limit doubles and each success shrinks.
//
// Calls that were let through before the latest limit belong to an earlier round. Their refusals say
// nothing about the present gap, so a hundred refused together widen it once.
type gate struct {
	least, most time.Duration // the bounds of a gap that is not zero
	queue       chan struct{} // held by the one caller that waits on the clock; the rest line up behind

	mu     sync.Mutex
	round  int
	gap    time.Duration
	closed time.Time // until when
	last   time.Time // when a call was last let through
}

func newGate(least, most time.Duration) gate {
	return gate{least: least, most: most, queue: make(chan struct{}, 1)}
}

// enter waits for the caller's turn, and returns the round that it is in.
func (g *gate) enter(ctx context.Context) (int, error) {
	select {
	case g.queue <- struct{}{}:
		defer func() { <-g.queue }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		round, wait := g.admit()
		if wait <= 0 {
			return round, nil
		}
		_ = sleep(ctx, wait) // the loop sees a cancellation
	}
	return 0, ctx.Err()
}

func (g *gate) admit() (round int, wait time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	if wait = max(g.closed.Sub(now), g.last.Add(g.gap).Sub(now)); wait <= 0 {
		g.last = now
	}
	return g.round, wait
}

func (g *gate) limited(round int, pause time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if until := time.Now().Add(pause); until.After(g.closed) {
		g.closed = until
	}
	if round == g.round {
		g.round++
		g.gap = min(max(2*g.gap, g.least), g.most)
	}
}

// passed shrinks the gap whatever the round: a model that takes long to reply would otherwise never
// get a success in before the next limit.
func (g *gate) passed() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.gap = g.gap * 2 / 3; g.gap < g.least/4 {
		g.gap = 0
	}
}
