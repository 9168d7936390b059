package harness

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A pool limits how much runs at once, and holds work back that the budget could start but not
// finish: otherwise a run near its cap would leave many episodes half done and none whole.
type pool struct {
	places *semaphore.Weighted
	left   func() float64 // the unspent budget

	mu       sync.Mutex
	admitted int
	claimed  map[*forecast]int // admitted episodes, by what they are expected to cost
	changed  chan struct{}
}

// A forecast is what an episode of some kind costs: a guess, until some have finished.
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

func newPool(places int, left func() float64) *pool {
	return &pool{places: semaphore.NewWeighted(int64(places)), left: left, claimed: map[*forecast]int{}, changed: make(chan struct{})}
}

// admit waits until the budget is likely to cover n more episodes beside those under way, or until
// none is. Each must be released.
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

// enter waits for a place, which leave gives back.
func (p *pool) enter(ctx context.Context) error {
	if p.places.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	return nil
}

func (p *pool) leave() { p.places.Release(1) }
