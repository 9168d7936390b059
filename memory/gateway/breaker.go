package gateway

import (
	"errors"
	"sync"
	"time"
)

var errResting = errors.New("the store has just failed several times")

// A breaker spares requests the wait for a store that keeps failing. After three failures in a row, it
// lets one request at a time try the store.
type breaker struct {
	mu       sync.Mutex
	failures int
	next     time.Time
}

// allow returns an error if the store is not to be tried. A try may take as long as timeout.
func (b *breaker) allow(timeout time.Duration) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failures < 3 {
		return nil
	} else if time.Now().Before(b.next) {
		return errResting
	}
	b.next = time.Now().Add(timeout)
	return nil
}

func (b *breaker) note(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.failures = 0
	} else if !errors.Is(err, errResting) {
		b.failures, b.next = b.failures+1, time.Now().Add(time.Second)
	}
}
