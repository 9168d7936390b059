package agent_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/agent/retry"
)

// cycle is a model that gives its replies in turn, for ever.
func cycle(replies ...agent.Response) agent.Model {
	n := -1
	return agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
		n++
		return replies[n%len(replies)], nil
	})
}

func TestAStuckAgentIsWarnedAndThenStopped(t *testing.T) {
	fails := agent.NewTool("sh", "", func(context.Context, echoArgs) (agent.Result, error) { return agent.Errorf("no such file"), nil })
	sh := func(text string) agent.Response { return agenttest.Call("sh", echoArgs{Text: text}) }
	status := agenttest.Call("echo", echoArgs{Text: "pending"})
	for name, c := range map[string]struct {
		model agent.Model
		allow bool
		turns int // 40 is the limit
	}{
		"unknown tool":           {cycle(agenttest.Call("go", nil)), false, 6},
		"with other arguments":   {cycle(agenttest.Call("go", `{"a":1}`), agenttest.Call("go", `{"a":2}`)), false, 6},
		"broken arguments":       {cycle(agenttest.Call("echo", `{"te`)), false, 6},
		"unreadable calls":       {cycle(agent.Response{UnreadableCall: "no"}), false, 6},
		"failing call":           {cycle(sh("cat a")), false, 20},
		"two failing calls":      {cycle(sh("cat a"), sh("cat b")), false, 39},
		"polling":                {cycle(status), false, 40},
		"polling that fails":     {cycle(sh("sleep 5; cat done")), false, 40},
		"failures among success": {cycle(agenttest.Call("go", nil), status), false, 40},
		"a paper's limits":       {cycle(agenttest.Call("go", nil)), true, 40},
	} {
		run, _, requests := play(t, agent.Agent{Model: c.model, Tools: []agent.Tool{fails}, Limits: agent.Limits{Turns: 40, AllowRepeats: c.allow}})
		warned := strings.Contains(agenttest.Text(requests[len(requests)-1]), "Do something else")
		if stuck := c.turns < 40; run.Turns != c.turns || (run.EndedBy == agent.EndedByStuck) != stuck || warned != stuck {
			t.Errorf("%s: ended by %s after %d turns; warned: %v", name, run.EndedBy, run.Turns, warned)
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// The clock in these tests is synctest's, so no real time passes.
func TestTheTimeLimitBoundsRepliesAndCalls(t *testing.T) {
	nap := agent.NewTool("nap", "", func(ctx context.Context, _ struct{}) (agent.Result, error) {
		return agent.Result{Text: "awake"}, pause(ctx, time.Second)
	})
	whole := nap
	whole.Uninterruptible = true
	var twelve agent.Response
	for range 12 {
		twelve = agenttest.Together(twelve, agenttest.Call("nap", nil))
	}
	drips := agent.ModelFunc(func(ctx context.Context, _ agent.Request) (agent.Response, error) {
		return agent.Response{}, pause(ctx, time.Hour)
	})
	for name, c := range map[string]struct {
		model agent.Model
		tool  agent.Tool
		took  time.Duration
		awake int
	}{
		"calls":                 {agenttest.Script(twelve), nap, 2500 * time.Millisecond, 2},
		"uninterruptible calls": {agenttest.Script(twelve), whole, 3 * time.Second, 3},
		"a reply that drips":    {retry.New(retry.Config{}).Model(drips), nap, 2500 * time.Millisecond, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			run, _, _ := play(t, agent.Agent{Model: c.model, Tools: []agent.Tool{c.tool}, Limits: agent.Limits{Time: 2500 * time.Millisecond}})
			if run.EndedBy != agent.EndedByTime || time.Since(start) != c.took || strings.Count(results(run), "awake") != c.awake {
				t.Errorf("%s: ended by %s after %v, with %s", name, run.EndedBy, time.Since(start), results(run))
			}
		})
	}
}

func TestAnOutageDoesNotUseUpTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		flaky := agent.ModelFunc(func(ctx context.Context, _ agent.Request) (agent.Response, error) {
			if err := pause(ctx, time.Second); err != nil {
				return agent.Response{}, err
			}
			if tries++; tries < 5 {
				return agent.Response{}, &agent.Fault{Kind: agent.FaultRateLimit, RetryAfter: time.Minute}
			}
			return agenttest.Say("ok"), nil
		})
		if run, _, _ := play(t, agent.Agent{Model: retry.New(retry.Config{}).Model(flaky), Limits: agent.Limits{Time: 2 * time.Second}}); run.EndedBy != agent.EndedByAgent {
			t.Errorf("ended by %s", run.EndedBy)
		}
	})
}
