package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// paceCollector lets the heap grow by 32 MB and 20% between collections, and to at least 128 MB. Go's default,
// which is to double, collects a small heap every few large requests, and doubles what open streams take. The
// runtime has no setting for the fixed parts, so the percentage is set anew after each collection.
func paceCollector() (restore func()) {
	var mu sync.Mutex
	var pace func(struct{})
	before, stopped := debug.SetGCPercent(100), false
	pace = func(struct{}) {
		mu.Lock()
		defer mu.Unlock()
		if stopped {
			return
		}
		held := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
		metrics.Read(held)
		live := max(held[0].Value.Uint64()+held[1].Value.Uint64(), 8<<20)
		goal := max(live+live/5+32<<20, 128<<20)
		debug.SetGCPercent(int(100 * (goal - live) / live))
		runtime.AddCleanup(new(*int), pace, struct{}{}) // the next collection frees it
	}
	pace(struct{}{})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		debug.SetGCPercent(before)
	}
}
