package e2e_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs/alfworld"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/memory"
)

const fiveInPairs = `{"practice_tasks": 5, "wave": 2, "successes": 2}`

// buildLamps builds with a troupe, and returns the memory.
func buildLamps(t *testing.T, tr *troupe, e harness.Experiment) *memory.Memory {
	t.Helper()
	summary, err := tr.runtime(alfworld.Kind(), nil).Build(t.Context(), e)
	if err != nil {
		t.Fatal(err)
	}
	return summary.Memories[0].Memory
}

func TestDaedalusGivesOneBankHoweverItIsRun(t *testing.T) {
	t.Parallel()
	c, whole := lampComparison(t), lampTroupe()
	e := practiceExperiment(t.TempDir(), c, fiveInPairs)
	e.Concurrency = 1
	want := buildLamps(t, whole, e)
	if last := want.Lessons[len(want.Lessons)-1].Text; !strings.Contains(last, "task 5 after 4, Guideline") || !strings.Contains(last, "#rare") {
		t.Fatalf("the last task shows nothing of the earlier ones: %s", last)
	}

	t.Run("concurrently", func(t *testing.T) {
		e.Out, e.Concurrency = t.TempDir(), 16
		if got := buildLamps(t, lampTroupe(), e); got.Digest != want.Digest {
			t.Errorf("%+v\nwant %+v", got.Lessons, want.Lessons)
		}
	})
	t.Run("from its recording", func(t *testing.T) {
		replay, tr := e, lampTroupe()
		replay.Out, replay.Replay = t.TempDir(), os.DirFS(want.Dir+"/../../..")
		if got := buildLamps(t, tr, replay); got.Digest != want.Digest || tr.count > 0 {
			t.Errorf("%d requests gave %+v\nwant %+v", tr.count, got.Lessons, want.Lessons)
		}
	})
	t.Run("interrupted at random", func(t *testing.T) {
		e.Out, e.Concurrency = t.TempDir(), 3
		random, stops := rand.New(rand.NewPCG(6, 0)), 0
		for ; ; stops++ {
			ctx, cancel := context.WithCancel(t.Context())
			tr, last := lampTroupe(), 1+random.IntN(30)
			tr.before = func(n int) {
				if n == last {
					cancel()
				}
			}
			_, err := tr.runtime(alfworld.Kind(), nil).Build(ctx, e)
			if cancel(); err == nil {
				break
			} else if !errors.Is(err, context.Canceled) || stops > 200 {
				t.Fatalf("after %d stops: %v", stops, err)
			}
		}
		if got := buildLamps(t, lampTroupe(), e); got.Digest != want.Digest || stops < 3 {
			t.Errorf("after %d stops: %+v\nwant %+v", stops, got.Lessons, want.Lessons)
		}
	})
}

func TestExtendingDaedalusRepeatsNothing(t *testing.T) {
	t.Parallel()
	c, out, before, after := lampComparison(t), t.TempDir(), lampTroupe(), lampTroupe()
	short := buildLamps(t, before, practiceExperiment(out, c, strings.Replace(fiveInPairs, "5", "3", 1)))
	long := buildLamps(t, after, practiceExperiment(out, c, fiveInPairs))
	for role, requests := range after.requests {
		for _, request := range requests {
			if slices.Contains(before.requests[role], request) {
				t.Fatalf("the role %q was asked again: %.300s", role, request)
			}
		}
	}
	// Task 3 was begun when it was past the half of three tasks, and so keeps its demanded tag.
	if len(long.Lessons) != 6 || long.Lessons[3].Text != short.Lessons[3].Text || !strings.Contains(long.Lessons[3].Text, "#rare") {
		t.Errorf("%+v\ndoes not extend %+v", long.Lessons, short.Lessons)
	}
}

func TestWhatDaedalusBankedIsUsableAtTheBudgetsEnd(t *testing.T) {
	t.Parallel()
	tr, c, out := lampTroupe(), lampComparison(t), t.TempDir()
	rt, e := tr.runtime(alfworld.Kind(), nil), practiceExperiment(out, c, fiveInPairs)
	e.Budget = new(0.09)
	_, err := rt.Run(t.Context(), e)
	if !errors.Is(err, memory.ErrBudget) {
		t.Fatal(err)
	}
	finished, explored := captured(`--build consolidate_first=(\d+)`, err.Error()), len(tr.requests["Explorer"])
	if finished == "" {
		t.Fatal(err)
	}
	e = practiceExperiment(out, c, strings.Replace(fiveInPairs, "{", `{"consolidate_first": `+finished+", ", 1))
	e.Budget = new(0.11)
	if passesOnlyWithABank(t, rt, e); len(tr.requests["Explorer"]) != explored {
		t.Error("it went on practising")
	}
}

func TestDaedalusDoesNotRetryATaskThatItGaveUp(t *testing.T) {
	t.Parallel()
	tr, c, out, refusals := lampTroupe(), lampComparison(t), t.TempDir(), 0
	rt := tr.runtime(alfworld.Kind(), nil)
	rt.Connect = func(harness.Model) (harness.Connection, error) {
		return harness.Connection{Model: agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
			if strings.HasPrefix(req.Messages[0].Text, "You are the Judge") && strings.Contains(req.Messages[1].Text, "(task 2 ") {
				refusals++
				return agent.Response{}, &agent.Fault{Kind: agent.FaultRejected, Message: "filtered"}
			}
			return tr.Complete(ctx, req)
		})}, nil
	}
	for _, tasks := range []string{"2", "3"} {
		summary, err := rt.Build(t.Context(), practiceExperiment(out, c, strings.Replace(fiveInPairs, "5", tasks, 1)))
		if err != nil {
			t.Fatal(err)
		}
		if note := summary.Memories[0].Notes[0]; refusals != 1 || !strings.Contains(note, "0 too hard, 1 given up") {
			t.Errorf("%d refusals: %s", refusals, note)
		}
	}
}

func TestABuildThatBanksNothingIsNotRun(t *testing.T) {
	t.Parallel()
	tr := lampTroupe()
	tr.lesson = "" // which is in every prompt
	summary, err := tr.runtime(alfworld.Kind(), nil).Run(t.Context(), practiceExperiment(t.TempDir(), lampComparison(t), `{"practice_tasks": 1, "refinements": 1}`))
	if err == nil || !strings.Contains(err.Error(), "The agent passed most tasks with no lesson") || len(summary.Trials) != 1 {
		t.Errorf("%d trials: %v", len(summary.Trials), err)
	}
}
