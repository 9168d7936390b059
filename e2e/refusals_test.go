package e2e_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
)

// filtering is wanderer behind a filter that always refuses some requests.
func filtering(refuse func(agent.Request) bool) agent.Model {
	return agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if refuse(req) {
			return agent.Response{}, errors.New("filtered")
		}
		return wanderer(ctx, req)
	})
}

func TestTasksThatAreAlwaysRefusedHoldNoOthersUp(t *testing.T) {
	t.Parallel()
	out, refused := t.TempDir(), map[string]bool{}
	model := filtering(func(req agent.Request) bool {
		if task := req.Messages[1].Text; len(refused) < 7 {
			refused[task] = true
		}
		return refused[req.Messages[1].Text]
	})
	args := append([]string{"run", "--method", "no-memory", "--limit", "12", "--concurrency", "1", "--out", out}, served(t, model)...)
	agentrt(t, 1, args...).says(t, "errors in a row")
	agentrt(t, 1, args...).says(t, "7 episodes are left in error")
}

func TestAFewRefusalsDoNotBlockABuildAndManyDo(t *testing.T) {
	t.Parallel()
	data := testgames.Small(t)
	lamp := filtering(func(req agent.Request) bool { return strings.Contains(req.Messages[1].Text, "pen under the desklamp") })
	agentrt(t, 0, household(data, t.TempDir(), served(t, lamp)...)...).says(t, testgames.LampTrain+" was left out", "5 lessons from 5 episodes")

	var compilations atomic.Int64
	out := t.TempDir()
	flags := served(t, filtering(func(req agent.Request) bool { return isCompiler(req) && compilations.Add(1) <= 3 }))
	agentrt(t, 1, household(data, out, flags...)...).says(t, "filtered")
	agentrt(t, 0, household(data, out, flags...)...).says(t, "6 lessons from 6 episodes")
}

func TestAMistypedModelCanBeCorrected(t *testing.T) {
	t.Parallel()
	data, out := testgames.Small(t), t.TempDir()
	healthy, answered := counted(nil)
	flags := served(t, agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if agenttest.ModelName(ctx) == "typo" {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultFatal, Status: 404, Message: "no such model"}
		}
		return healthy.Complete(ctx, req)
	}))
	agentrt(t, 1, household(data, out, append(slices.Clip(flags), "--model", "typo")...)...)
	agentrt(t, 1, household(data, out, append(slices.Clip(flags), "--aux-model", "typo")...)...)
	agentrt(t, 2, household(data, out, append(slices.Clip(flags), "--model", "other")...)...).says(t, "scripted")
	agentrt(t, 0, household(data, out, flags...)...)
	if answered.Load() != householdCalls {
		t.Errorf("%d calls, want %d", answered.Load(), householdCalls)
	}
	agentrt(t, 2, household(data, out, append(slices.Clip(flags), "--temperature", "agnet=1")...)...).says(t, `"agent"?`)
}

func TestCallsOfUnknownCostCannotOutrunTheBudget(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{"", `{"choices": [{"message": {"content": "Hm."}}]}`} { // broken off; no usage
		var calls atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if calls.Add(1); answer == "" {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte(answer))
		}))
		defer server.Close()
		// A full reply costs 1.6 cents.
		agentrt(t, 3, "run", "--method", "no-memory", "--model", "m", "--base-url", server.URL, "--price", "1,1", "--budget", "0.04", "--sandbox", anySandbox(t), "--out", t.TempDir())
		if calls.Load() > 3 {
			t.Errorf("%d calls", calls.Load())
		}
	}
}

func TestAFailedClosingQuestionDoesNotCostTheEpisode(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	healthy, answered := counted(nil)
	model := agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if !strings.HasPrefix(req.Messages[len(req.Messages)-1].Text, "The episode is over") {
			return healthy.Complete(ctx, req)
		} else if asked.Add(1) == 1 {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultTransient, Status: 503, Message: "down"}
		}
		return agenttest.Say(`{"I": []}`), nil
	})
	agentrt(t, 0, household(testgames.Small(t), t.TempDir(), append(served(t, model), "--advise", "cite=true", "--attempts", "1")...)...)
	if answered.Load() != householdCalls || asked.Load() != 7 {
		t.Errorf("%d calls, and %d closing questions", answered.Load(), asked.Load())
	}
}

func TestAReplyCutOffByItsCapIsNamed(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	model := agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
		return agent.Response{Message: agent.Message{Text: "Let me think"}, Truncated: true}, nil
	})
	agentrt(t, 0, append([]string{"run", "--method", "no-memory", "--limit", "1", "--out", out}, served(t, model)...)...)
	if row := rowsByArm(t, out)["no-memory"][0]; row.EndedBy != "output_limit" {
		t.Errorf("%+v", row)
	}
}

func TestARunUnderNohupOutlivesAHangUp(t *testing.T) {
	t.Parallel()
	var cmd atomic.Pointer[exec.Cmd]
	started := make(chan struct{})
	model, _ := counted(func(n int64) error {
		if <-started; n == 1 {
			return cmd.Load().Process.Signal(syscall.SIGHUP)
		}
		return nil
	})
	self := process(household(testgames.Small(t), t.TempDir(), served(t, model)...)...)
	cmd.Store(exec.Command("nohup", self.Args...))
	cmd.Load().Env = self.Env
	if err := cmd.Load().Start(); err != nil {
		t.Fatal(err)
	}
	close(started)
	if err := cmd.Load().Wait(); err != nil {
		t.Error(err)
	}
}
