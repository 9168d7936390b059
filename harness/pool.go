package harness

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A pool limits how much runs at once. It also delays work that the budget could start but not finish.
// Otherwise a run near its cap would leave many episodes half done and none finished.
type pool struct {
	slots *semaphore.Weighted
	left  func() float64 // the unspent budget

	mu       sync.Mutex
	admitted int
	claimed  map[*forecast]int // admitted episodes, by what they are expected to cost
	changed  chan struct{}
}

// A forecast is the expected cost of one kind of episode. It is a guess until some have finished, and their
// mean cost after that.
type forecast struct {
	guess, sum float64
	count      int
}

func (f *forecast) cost() float64 {
	if f.count == 0 {
		return f.guess
	}
	return f.sum / float64(f.count)
}

func newPool(slots int, left func() float64) *pool {
	return &pool{slots: semaphore.NewWeighted(int64(slots)), left: left, claimed: map[*forecast]int{}, changed: make(chan struct{})}
}

// admit waits until the budget is likely to cover n more episodes in addition to those that are running, or
// until none is running. The caller must call release once for each of the n.
func (p *pool) admit(ctx context.Context, f *forecast, n int) error {
	for {
		p.mu.Lock()
		need, changed := float64(n)*f.cost(), p.changed
		for other, count := range p.claimed {
			need += float64(count) * other.cost()
		}
		if p.admitted == 0 || need == 0 || need <= p.left() {
			p.admitted += n
			p.claimed[f] += n
			p.mu.Unlock()
			return nil
		}
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// release ends one admitted episode. cost is nil if it did not finish.
func (p *pool) release(f *forecast, cost *float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cost != nil {
		f.sum += *cost
		f.count++
	}
	p.admitted--
	p.claimed[f]--
	close(p.changed)
	p.changed = make(chan struct{})
}

// enter waits for a free slot. The caller gives it back with leave.
func (p *pool) enter(ctx context.Context) error {
	if p.slots.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	return nil
}

func (p *pool) leave() { p.slots.Release(1) }
