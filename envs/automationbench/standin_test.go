package automationbench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/automationbench"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/fetch"
	standin "github.com/agentrt-go/agentrt/internal/test/testautomationbench"
)

func open(t *testing.T, env envs.Env, task envs.Task) (*envs.Driver, func(tool string, arguments any) agent.Result) {
	t.Helper()
	session, err := envs.Opener{}.Open(t.Context(), env, task)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	hand := &envs.Driver{Seat: session}
	return hand, func(tool string, arguments any) agent.Result {
		t.Helper()
		result, err := hand.Act(t.Context(), tool, arguments)
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

func TestTaskIsPlayedAndGraded(t *testing.T) {
	t.Parallel()
	const id = "hr.only"
	hand, act := open(t, standin.New(t).Load(t), envs.Task{ID: id})
	brief := hand.Seat.Brief
	if !strings.HasPrefix(brief.Instructions, "You are the stand-in's") || !strings.HasPrefix(brief.Opening, `Post "hr.only"`) || !brief.EndsOnText {
		t.Errorf("brief = %+v", brief)
	}
	if fetch := brief.Tools[1]; fetch.Description != "Call an endpoint." || strings.Contains(string(fetch.Parameters), "world") ||
		!strings.Contains(string(fetch.Parameters), `"body": {"type": "string"}}, "required": ["method", "url"]`) {
		t.Errorf("api_fetch is %s: %s", fetch.Description, fetch.Parameters)
	}
	if r := act("api_search", map[string]any{"query": "post"}); r.IsError {
		t.Errorf("searching gave %+v", r)
	}
	if r := act("api_fetch", map[string]any{"method": "GET"}); !r.IsError || !strings.HasPrefix(r.Text, "TypeError") {
		t.Errorf("a call with no address gave %+v", r)
	}
	// An app is allowed if it is seeded, granted, or the longest to begin an assertion's type.
	for app, allowed := range map[string]bool{"chat": true, "sheets": true, "mail_pro": true, "mail": false, "chat_pro": false} {
		arguments := standin.Post(app, "hello")
		arguments["params"] = map[string]any{}
		if r := act("api_fetch", arguments); r.IsError || strings.Contains(r.Text, "hello") != allowed {
			t.Errorf("%s gave %+v", app, r)
		}
	}
	for _, step := range []struct {
		app   string
		score float64
	}{{"sheets", 0}, {"chat", 0.5}, {"mail_pro", 1}} {
		act("api_fetch", standin.Post(step.app, id))
		if got, err := hand.Seat.World.Grade(t.Context(), hand.Run); err != nil || got.Score != step.score || got.Success != (step.score == 1) {
			t.Errorf("after posting in %s: %+v, %v", step.app, got, err)
		}
	}
	if r, err := hand.Act(t.Context(), "api_fetch", standin.Post("broken", id)); err == nil {
		t.Errorf("a broken installation was passed to the agent as %+v", r)
	}
}

func TestPracticeWorldKeepsNothingOfItsTask(t *testing.T) {
	t.Parallel()
	env := standin.New(t).Load(t)
	worlds, err := env.(envs.Practicer).Practice(t.Context())
	if err != nil || len(worlds) != 30 {
		t.Fatal(worlds, err)
	}
	if tasks, err := env.Tasks(t.Context(), env.Info().Test); err != nil || len(tasks) != 70 {
		t.Fatal(tasks, err)
	}
	hand, act := open(t, env, worlds[0])
	if got := hand.Seat.Brief.Opening; got != "The company uses these apps: chat." {
		t.Errorf("opening = %q", got)
	}
	act("api_fetch", standin.Post("chat", "hello"))
	changes, err := hand.Seat.World.(envs.Describer).Changes(t.Context())
	if err != nil || !strings.HasPrefix(changes, "added /chat/messages/") || !strings.Contains(changes, "hello") || strings.Contains(changes, "\n") {
		t.Error(changes, err)
	}
}

func TestKeepsTheRules(t *testing.T) {
	t.Parallel()
	fixture := standin.New(t)
	config := envtest.Config{Stage: envs.Opener{Host: envs.Host{Backend: fixture.Backend}}, Limit: 1}
	if _, err := envtest.Check(t.Context(), fixture.Load(t), config); err != nil {
		t.Error(err)
	}
}

func TestInstallFromAnArchive(t *testing.T) {
	fixture := standin.New(t)
	want := fixture.Load(t).Info().Version
	receipts, err := fetch.CacheDir("images")
	if err != nil {
		t.Fatal(err)
	}
	cache := t.TempDir()
	if err := os.CopyFS(filepath.Join(cache, "images"), os.DirFS(receipts)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AGENTRT_CACHE", cache)
	archive := filepath.Join(t.TempDir(), "checkout.tar.gz")
	parent, name := filepath.Split(fixture.Source.Data)
	if out, err := exec.Command("tar", "-C", parent, "-czf", archive, name).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if err := automationbench.Kind().Install(t.Context(), envs.Install{Backend: fixture.Backend, From: []string{archive}}); err != nil {
		t.Fatal(err)
	}
	fixture.Source.Data = ""
	if got := fixture.Load(t).Info().Version; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the installed version is %v, not %v", got, want)
	}
}
