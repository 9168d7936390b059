package e2e_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testretail"
)

func always(reply agent.Response) agent.Model {
	return agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) { return reply, nil })
}

// oneEpisode plays one task with no memory, and returns the command's output, its row and its folder.
func oneEpisode(t *testing.T, flags ...string) (ran, results.Row, string) {
	t.Helper()
	out := t.TempDir()
	r := agentrt(t, 0, append([]string{"run", "--method", "no-memory", "--limit", "1", "--out", out}, flags...)...)
	return r, rowsByArm(t, out)["no-memory"][0], out
}

func TestCallsAsTextAreRunAndRecorded(t *testing.T) {
	t.Parallel()
	r, row, _ := oneEpisode(t, append(served(t, always(agenttest.Say(`{"name": "bash", "arguments": {"command": "true"}}`))), "--max-turns", "2")...)
	if r.says(t, "writes tool calls as text"); row.Calls != 2 || row.TextCalls != 2 {
		t.Errorf("%+v", row)
	}
}

func TestAModelThatNeverActsStopsTheRunBeforeTheBuildIsPaid(t *testing.T) {
	t.Parallel()
	model := &agenttest.Recorder{Model: always(agenttest.Say("I would look around."))}
	flags := served(t, model)
	agentrt(t, 1, append([]string{"run", "--concurrency", "1", "--out", t.TempDir()}, flags...)...).says(t, "called no tool in 3 of 3", "--jinja")
	if n := len(model.Requests()); n != 6 { // each episode is nudged once
		t.Errorf("%d calls were paid for", n)
	}

	agentrt(t, 1, append([]string{"build", "--method", "daedalus", "--build", "survey_turns=3", "--build", "explorer_turns=3", "--concurrency", "1", "--out", t.TempDir()}, flags...)...).says(t, "called no tool in 3 of 3")
	if n := len(model.Requests()); n > 40 {
		t.Errorf("%d calls were paid for, of 90 practice tasks", n)
	}

	args := append([]string{"run", "--method", "no-memory", "--limit", "5", "--concurrency", "1", "--out", t.TempDir()}, flags...)
	agentrt(t, 1, args...).says(t, "repeat the command")
	agentrt(t, 0, args...).says(t, "called no tool in 2 of 2")
}

func TestAStuckAgentIsGraded(t *testing.T) {
	t.Parallel()
	flags := append(served(t, always(agenttest.Call("no_such_tool", nil))), "--max-turns", "9")
	if _, row, _ := oneEpisode(t, flags...); row.Status != "ok" || row.EndedBy != "stuck" || row.Turns != 6 {
		t.Errorf("%+v", row)
	}
	if _, row, _ := oneEpisode(t, append(flags, "--allow-repeats")...); row.EndedBy != "turn_limit" {
		t.Errorf("%+v", row)
	}
}

func TestMaxTimeEndsACommandAndAResponseThatDrips(t *testing.T) {
	t.Parallel()
	sleep := agenttest.Call("bash", map[string]string{"command": "sleep 600"})
	if _, row, _ := oneEpisode(t, append(served(t, always(agenttest.Together(sleep, sleep))), "--max-time", "1s")...); row.Status != "ok" || row.EndedBy != "time_limit" {
		t.Errorf("%+v", row)
	}

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, " ")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	_, row, out := oneEpisode(t, "--model", "m", "--base-url", server.URL, "--sandbox", anySandbox(t), "--max-time", "200ms")
	if row.Status != "ok" || row.EndedBy != "time_limit" {
		t.Errorf("%+v", row)
	}
	agentrt(t, 0, "run", "--replay", out, "--out", t.TempDir())
}

func TestACustomersThinkingNeitherEndsTheCallNorReachesTheAgent(t *testing.T) {
	t.Parallel()
	var heard atomic.Value
	model := agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		switch {
		case len(req.Tools) > 0:
			heard.Store(req.Messages[len(req.Messages)-1].Text)
			return agenttest.Say("Which order?"), nil
		case strings.Contains(agenttest.Text(req), "metExpectation"):
			return agenttest.Say(`<think>{"results": [{"metExpectation": true}]}</think>{"results": [{"expectedOutcome": "a", "reasoning": "b", "metExpectation": false}]}`), nil
		case len(req.Messages) <= 4:
			return agenttest.Say("Too soon for ###STOP###.\n</think>\nThe kettle."), nil
		}
		return agenttest.Say("###STOP###"), nil
	})
	if _, row, _ := oneEpisode(t, append(served(t, model), "--env", "tau2", "--data", testretail.Small(t))...); row.Turns != 2 || row.Success || heard.Load() != "The kettle." {
		t.Errorf("the agent heard %q in %+v", heard.Load(), row)
	}
}

func TestARunOfTheFirstReleaseIsShownAndNeverContinued(t *testing.T) {
	t.Parallel()
	if anySandbox(t) != "bwrap" {
		t.Skip("the stored run was played under bubblewrap")
	}
	out, model := t.TempDir(), &agenttest.Recorder{Model: always(agenttest.Call("done", nil))}
	if err := os.CopyFS(out, os.DirFS("../internal/arch/testdata/format-1")); err != nil {
		t.Fatal(err)
	}
	with := func(args string) []string {
		return append(append(strings.Fields(args), "--train-limit", "1", "--out", out), served(t, model)...)
	}
	agentrt(t, 0, with("run --limit 1")...).says(t, "earlier version", "no-memory", "Memory of wikitrace: 1 lessons")
	agentrt(t, 0, with("build --method wikitrace")...).says(t, "earlier version", "wikitrace-d4705793")
	agentrt(t, 2, with("run --limit 1 --max-turns 3")...).says(t, "other settings")
	for _, more := range []string{"--limit 2", "--limit 1 --trials 2", "--limit 1 --method insights-only"} {
		agentrt(t, 2, with("run "+more)...).says(t, "cannot add to it")
	}
	for _, finished := range []string{"trials", "memories"} {
		if err := os.RemoveAll(filepath.Join(out, finished)); err != nil {
			t.Fatal(err)
		}
	}
	agentrt(t, 2, with("run --limit 1")...).says(t, "the memory of wikitrace", "cannot add to it")
	if n := len(model.Requests()); n > 0 {
		t.Errorf("%d calls were paid for", n)
	}
}
