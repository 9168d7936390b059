package gateway

import (
	"context"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestOnlyRecordingHasALowerPriority(t *testing.T) {
	niceness := func() int { return 20 - must(syscall.Getpriority(syscall.PRIO_PROCESS, syscall.Gettid())) }
	usual, recording := niceness(), 0
	var q queue
	q.start(func(context.Context, *exchange) { recording = niceness() }, true)
	q.push(&exchange{thread: &thread{}})
	if check(q.close(ctx)); recording != min(usual+10, 19) {
		t.Errorf("recording had the niceness %d, and the program has %d", recording, usual)
	}
	var others sync.WaitGroup
	for range 50 {
		others.Go(func() {
			_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(5*time.Millisecond))), nil) // so that more threads are needed
			if got := niceness(); got != usual {
				t.Errorf("another goroutine has the niceness %d, not %d", got, usual)
			}
		})
	}
	others.Wait()
}
