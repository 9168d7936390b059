package retry_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/retry"
)

// These tests run on synctest's clock, so the default waits take no time.

func failing(fail func() error) agent.Model {
	return agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) { return agent.Response{}, fail() })
}

func TestHowLongEachFaultIsTried(t *testing.T) {
	for name, c := range map[string]struct {
		err         error
		kind        agent.FaultKind
		least, most time.Duration
	}{
		"outage":       {&agent.Fault{Kind: agent.FaultTransient}, agent.FaultTransient, 4 * time.Minute, 9 * time.Minute},
		"rate limit":   {&agent.Fault{Kind: agent.FaultRateLimit}, agent.FaultRateLimit, 59 * time.Minute, 61 * time.Minute},
		"a day's wait": {&agent.Fault{Kind: agent.FaultRateLimit, RetryAfter: 24 * time.Hour}, agent.FaultRateLimit, 0, 0},
		"charged":      {&agent.Fault{Kind: agent.FaultTransient, Usage: agent.Usage{Input: 1}}, agent.FaultTransient, 20 * time.Second, 40 * time.Second},
		"unreached":    {&agent.Fault{Kind: agent.FaultTransient, Unreached: true}, agent.FaultFatal, time.Second, 3 * time.Second},
		"overflow":     {&agent.Fault{Kind: agent.FaultOverflow}, agent.FaultOverflow, 0, 0},
		"fatal":        {&agent.Fault{Kind: agent.FaultFatal}, agent.FaultFatal, 0, 0},
		"no fault":     {errors.New("budget"), "", 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := retry.New(retry.Config{}).Model(failing(func() error { return c.err })).Complete(t.Context(), agent.Request{})
			if took := time.Since(start); err == nil || agent.FaultOf(err) != c.kind || took < c.least || took > c.most {
				t.Errorf("%s: %v after %v", name, err, took)
			}
		})
	}
}

func TestRateLimitPausesOtherCallersUntilCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := retry.New(retry.Config{}), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		limited := r.Model(failing(func() error { return &agent.Fault{Kind: agent.FaultRateLimit, RetryAfter: time.Minute} }))
		if _, err := limited.Complete(ctx, agent.Request{}); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if _, err := r.Model(failing(func() error { return nil })).Complete(t.Context(), agent.Request{}); err != nil || time.Since(start) != time.Minute {
			t.Errorf("another caller got %v after %v", err, time.Since(start))
		}
	})
}

func TestCallsAreSpacedAfterRateLimitsAndThenRecover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := 6
		model := retry.New(retry.Config{}).Model(failing(func() error {
			if limits--; limits >= 0 {
				return &agent.Fault{Kind: agent.FaultRateLimit}
			}
			return nil
		}))
		var waits []time.Duration
		for range 20 {
			start := time.Now()
			if _, err := model.Complete(t.Context(), agent.Request{}); err != nil {
				t.Fatal(err)
			}
			waits = append(waits, time.Since(start))
		}
		if waits[1] < 100*time.Millisecond || waits[2] >= waits[1] || waits[19] != 0 {
			t.Errorf("the calls waited %v", waits)
		}
	})
}

func TestCrowdSettlesNearTheAllowedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers, each, perSecond = 256, 10, 10
		var mu sync.Mutex
		used, refused, start := map[int64]int{}, 0, time.Now()
		model := retry.New(retry.Config{}).Model(failing(func() error {
			mu.Lock()
			used[time.Now().Unix()]++
			if used[time.Now().Unix()] > perSecond {
				refused++
				mu.Unlock()
				return &agent.Fault{Kind: agent.FaultRateLimit}
			}
			mu.Unlock()
			time.Sleep(3 * time.Second)
			return nil
		}))
		var wg sync.WaitGroup
		for range callers {
			wg.Go(func() {
				for range each {
					if _, err := model.Complete(t.Context(), agent.Request{}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		t.Logf("%d refusals in %v", refused, time.Since(start))
		if ideal := callers * each / perSecond * time.Second; refused > callers*each || time.Since(start) > 2*ideal {
			t.Errorf("the allowed rate would take %v", ideal)
		}
	})
}

func TestStrayRateLimitsDoNotBringARunToACrawl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, start := rand.New(rand.NewPCG(1, 2)), time.Now()
		model := retry.New(retry.Config{}).Model(failing(func() error {
			if random.Float64() < 0.3 {
				return &agent.Fault{Kind: agent.FaultRateLimit}
			}
			return nil
		}))
		for range 1000 {
			if _, err := model.Complete(t.Context(), agent.Request{}); err != nil {
				t.Fatal(err)
			}
		}
		if each := time.Since(start) / 1000; each > 500*time.Millisecond {
			t.Errorf("each call waited %v", each)
		}
	})
}

func Example() {
	faults := 2
	flaky := agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
		if faults--; faults >= 0 {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultTransient, Message: "overloaded"}
		}
		return agent.Response{Message: agent.Message{Text: "Hello."}}, nil
	})
	r := retry.New(retry.Config{FirstWait: time.Millisecond, OnRetry: func(err error, _ time.Duration) { fmt.Println("retrying:", err) }})
	reply, err := r.Model(flaky).Complete(context.Background(), agent.Request{})
	fmt.Println(reply.Message.Text, err)
	// Output:
	// retrying: overloaded
	// retrying: overloaded
	// Hello. <nil>
}
