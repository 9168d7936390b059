package cli

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestALargeHeapGrowsByLessThanHalf(t *testing.T) {
	percent := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before, restore := percent(), paceCollector()
	held := make([]byte, 160<<20)
	for deadline := time.Now().Add(time.Minute); percent() > 40 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		runtime.GC()
	}
	paced := percent()
	runtime.KeepAlive(held)
	if restore(); paced > 40 || percent() != before {
		t.Errorf("the percentage went from %d to %d and then %d", before, paced, percent())
	}
}
