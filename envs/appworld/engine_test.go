package appworld_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/appworld"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/test/testappworld"
)

// These tests run AppWorld's real apps and evaluator. Each world and each grade costs seconds, so
// one world serves several checks.

type player struct {
	*testing.T
	envs.Driver
}

func play(t *testing.T, env envs.Env, task envs.Task) *player {
	t.Helper()
	session, err := envs.Opener{}.Open(t.Context(), env, task)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return &player{t, envs.Driver{Seat: session}}
}

func (p *player) exec(code string) agent.Result {
	p.Helper()
	result, err := p.Act(p.Context(), "exec", map[string]string{"code": code})
	if err != nil {
		p.Fatal(err)
	}
	return result
}

func (p *player) grade() envs.Outcome {
	p.Helper()
	outcome, err := p.Seat.World.Grade(p.Context(), p.Driver.Run)
	if err != nil {
		p.Fatal(err)
	}
	return outcome
}

// has checks that text holds each part, or lacks it if the part starts with "!".
func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, lacks := strings.CutPrefix(part, "!"); strings.Contains(text, part) == lacks {
			t.Errorf("contains %q is %t, in: %.1500s", part, lacks, text)
		}
	}
}

// work returns the code that does a task, short of reporting it done.
func work(id string) string {
	for _, task := range testappworld.Tasks() {
		if task.ID == id {
			return strings.TrimSuffix(task.Code, "apis.supervisor.complete_task()")
		}
	}
	panic(id)
}

func TestSolutionWinsBesideAWorldThatExhaustsItsSandboxAndCloses(t *testing.T) {
	t.Parallel()
	env := testappworld.New(t).Load(t, "")
	if got := env.Info().Version["adapter"]; got != "0ba6e6c6035bc1dd" {
		t.Errorf("the adapter's digest is %s, so runs of the first release cannot be resumed; see bridge's equivalent.go", got)
	}
	solver, greedy := play(t, env, envs.Task{ID: "count_1"}), play(t, env, envs.Task{ID: "pin_1"})
	greedy.exec(work("pin_1") + "\nnote_count = len(notes)")
	if r := greedy.exec(`hoard = b"x" * (3 << 30)`); r.Stop != envs.EndedByResources {
		t.Errorf("got %+v", r)
	}
	// It is graded as it stood: the note is pinned, but the task was never reported done.
	if got := greedy.grade(); got.Success || got.Info["passed"] != 2.0 || fmt.Sprint(got.Info["failed"]) != "[assert answers match.]" {
		t.Errorf("outcome = %+v", got)
	}
	greedy.Seat.Close()

	if got := solver.grade(); got.Success || got.Score != 0 || got.Info["passed"] != 2.0 {
		t.Errorf("doing nothing got %+v", got)
	}
	brief := solver.Seat.Brief
	has(t, brief.Instructions, "- gmail: ", "complete_task", "!How many notes")
	has(t, brief.Hints, "show_account_passwords", "An example follows")
	has(t, brief.Opening, "test.user@example.com", "Task: How many notes do I have?")
	if err := solver.PlayOracle(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := solver.grade(); !got.Success || got.Score != 1 || got.Steps != 1 || solver.Driver.Run.EndedBy != envs.EndedByDone {
		t.Errorf("the solution ended by %q and got %+v", solver.Driver.Run.EndedBy, got)
	}
}

func TestCodeSeesNoGroundTruthAndAStrayAnswerPassesOnlyLeniently(t *testing.T) {
	t.Parallel()
	p := play(t, testappworld.New(t).Load(t, `{"score": "lenient", "prompt": "short"}`), envs.Task{ID: "memory_1"})
	has(t, p.Seat.Brief.Hints, "show_account_passwords", "!An example follows")
	if _, ok := p.Seat.World.(envs.Oracle); ok {
		t.Error("a test task has no solution")
	}
	has(t, p.exec(`from pathlib import Path; print(Path("/proc/self/mountinfo").read_text())`).Text, "/data/dbs", "!ground_truth", "!memory_2")
	has(t, p.exec(`import os; print(os.path.exists("/tmp/appworld/data/tasks/task_1/ground_truth"))`).Text, "False")
	for _, code := range []string{
		"1/0", "x = '\x00'", "exit()",
		// These raise out of AppWorld itself: from its syntax check, from its parser, and from the code.
		"from math import *", "from . import x", "x = " + strings.Repeat("1+", 5000) + "1", strings.Repeat("-", 20000) + "1",
		"raise KeyboardInterrupt", "raise BaseException",
	} {
		if r := p.exec(code); !r.IsError || r.Stop != "" {
			t.Errorf("%.40q gave %+v", code, r)
		}
	}
	if r := p.exec(`print("x" * 40_000_000)`); len(r.Text) > 2<<20 || r.Stop != "" {
		t.Errorf("a flood gave %d bytes and the stop %q", len(r.Text), r.Stop)
	}
	p.exec(work("memory_1"))
	if r := p.exec(`apis.supervisor.complete_task(answer="done", status="fail")`); r.Stop != envs.EndedByGaveUp {
		t.Errorf("giving up gave %+v", r)
	}
	if got := p.grade(); !got.Success || got.Info["official"] != false {
		t.Errorf("outcome = %+v", got)
	}
}

func TestBrokenEvaluatorIsAnErrorAndSlowCodeIsNot(t *testing.T) {
	t.Parallel()
	p := play(t, testappworld.New(t).Load(t, `{"timeout_seconds": 2}`), envs.Task{ID: "broken_1"})
	if r := p.exec("while True: pass"); !r.IsError || r.Stop != "" || !strings.Contains(r.Text, "timed out") {
		t.Errorf("got %+v", r)
	}
	_, err := p.Seat.World.Grade(t.Context(), p.Driver.Run)
	has(t, fmt.Sprint(err), "a_package_that_is_not_installed")
}

func TestPracticeWorlds(t *testing.T) {
	t.Parallel()
	env := testappworld.New(t).Load(t, "")
	worlds, err := env.(envs.Practicer).Practice(t.Context())
	if err != nil || len(worlds) != 2 {
		t.Fatal(worlds, err)
	}
	const look = `print(apis.supervisor.show_active_task()); print(apis.api_docs.show_app_descriptions())
print(apis.supervisor.show_account_passwords()); print(list(apis))
print([doc["app_name"] for doc in apis.api_docs.search_api_docs(query="send email order product")])`
	explorer := play(t, env, worlds[0])
	brief := explorer.Seat.Brief
	has(t, brief.Instructions+brief.Hints+brief.Opening, "spotify", "!gmail", "!amazon", "!Packing list", "!complete_task")
	has(t, explorer.exec(look).Text, "spotify", "!gmail", "!amazon", "!Packing list")
	if r := explorer.exec(`apis.supervisor.complete_task()`); r.IsError || r.Stop != "" {
		t.Errorf("an explorer was stopped: %+v", r)
	}

	task := worlds[0]
	task.ID, task.Instruction, task.Conditions = "practice/memory 1", "Pin the note about presents.", []string{"It is pinned."}
	solver := play(t, env, task)
	has(t, solver.Seat.Brief.Opening, task.Instruction)
	has(t, solver.exec(look).Text, task.Instruction, "gmail", "!Packing list")
	// What the code did is saved, although what it raises escapes AppWorld.
	solver.exec(work("memory_1") + "\napis.supervisor.complete_task()\nraise GeneratorExit")
	changes, err := solver.Seat.World.(envs.Describer).Changes(t.Context())
	if has(t, changes, "updated pinned, updated_at in simple_note.Note", "Gift ideas", "status success", "!Packing list"); err != nil {
		t.Error(err)
	}
}

func TestInstallFromALoopbackServer(t *testing.T) {
	fixture := testappworld.New(t)
	want := fixture.Load(t, "").Info().Version["data"]
	bundle, err := os.ReadFile(fixture.Bundle)
	if err != nil {
		t.Fatal(err)
	}
	receipts, err := fetch.CacheDir("images")
	if err != nil {
		t.Fatal(err)
	}
	cache := filepath.Join(t.TempDir(), "memory")
	if err := os.CopyFS(filepath.Join(cache, "images"), os.DirFS(receipts)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AGENTRT_CACHE", cache)
	server := httptest.NewServer(http.FileServer(http.Dir(fixture.Source.Data)))
	defer server.Close()
	how, source := envs.Install{Backend: fixture.Backend}, fetch.Source{URL: server.URL + "/data.bundle", SHA256: fmt.Sprintf("%x", sha256.Sum256(nil))}

	if err := appworld.InstallFrom(t.Context(), how, source); err == nil {
		t.Error("a bundle with another digest was installed")
	}
	_, err = appworld.Kind().Load(t.Context(), envs.Source{}, fixture.Backend)
	has(t, fmt.Sprint(err), "`agentrt envs install appworld`")

	source.SHA256 = fmt.Sprintf("%x", sha256.Sum256(bundle))
	if err := appworld.InstallFrom(t.Context(), how, source); err != nil {
		t.Fatal(err)
	}
	fixture.Source.Data = ""
	if got := fixture.Load(t, "").Info().Version["data"]; got != want {
		t.Errorf("the installed data has the digest %s, not %s", got, want)
	}
}
