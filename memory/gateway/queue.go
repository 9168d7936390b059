package gateway

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// lanes is how many conversations are recorded at once.
const lanes = 4

// A queue holds answered requests until they are recorded. Each lane keeps its order.
type queue struct {
	lanes   [lanes]chan entry
	stopped <-chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
	// length and bytes count what is waiting or being recorded.
	length, bytes atomic.Int64
}

// An entry is an exchange, or else a channel that is told when the lane has come to it.
type entry struct {
	x       *exchange
	reached chan<- struct{}
}

func (q *queue) start(record func(context.Context, *exchange), lowPriority bool) {
	ctx, stop := context.WithCancel(context.Background())
	q.stopped, q.stop = ctx.Done(), stop
	for i := range q.lanes {
		q.lanes[i] = make(chan entry, maxQueued)
		q.running.Go(func() {
			if lowPriority {
				lowerPriority()
			}
			for ctx.Err() == nil {
				select {
				case <-ctx.Done():
				case e := <-q.lanes[i]:
					if e.x == nil {
						e.reached <- struct{}{}
					} else if record(ctx, e.x); ctx.Err() == nil {
						q.count(e.x, -1)
					}
				}
			}
		})
	}
}

func (q *queue) count(x *exchange, n int64) (fits bool) {
	length, bytes := q.length.Add(n), q.bytes.Add(n*int64(x.size))
	return length <= maxQueued && bytes <= maxQueuedBytes
}

// push never waits. It reports whether there was room.
func (q *queue) push(x *exchange) bool {
	if q.count(x, 1) {
		select {
		case q.lanes[x.thread.lane] <- entry{x: x}:
			return true
		default:
		}
	}
	q.count(x, -1)
	return false
}

// flush waits for all that was pushed before it.
func (q *queue) flush(ctx context.Context) error {
	if q.length.Load() == 0 {
		return nil
	}
	reached := make(chan struct{}, lanes)
	for sent, seen := 0, 0; seen < lanes; {
		var lane chan entry
		if sent < lanes {
			lane = q.lanes[sent]
		}
		select {
		case lane <- entry{reached: reached}:
			sent++
		case <-reached:
			seen++
		case <-q.stopped:
			return context.Canceled
		case <-ctx.Done():
			return fmt.Errorf("earlier requests are still to be recorded: %w", ctx.Err())
		}
	}
	return nil
}

func (q *queue) close(ctx context.Context) error {
	err := q.flush(ctx)
	q.stop()
	q.running.Wait()
	if left := q.length.Load(); err != nil && left > 0 {
		return fmt.Errorf("%d answered requests were not recorded, because the store did not take them in time", left)
	}
	return nil
}
