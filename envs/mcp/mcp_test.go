package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/envs/mcp"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testmcp"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	mounted = "mounts: {/opt/toy: toy}\n"
	toy     = mounted + "command: [bash, /opt/toy/server.sh]\n"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write makes an env file, with the toy server and further files (name, text, ...) beside it.
func write(t *testing.T, text string, more ...string) string {
	t.Helper()
	dir := t.TempDir()
	script, err := os.ReadFile("testdata/server.sh")
	check(t, err)
	more = append(more, "env.yaml", text, "toy/server.sh", string(script))
	for i := 0; i < len(more); i += 2 {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, more[i])), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, more[i]), []byte(more[i+1]), 0o644))
	}
	return filepath.Join(dir, "env.yaml")
}

func load(t *testing.T, path string, backend sandbox.Backend) envs.Env {
	t.Helper()
	env, err := mcp.Kind().Load(t.Context(), envs.Source{Argument: path}, backend)
	check(t, err)
	return env
}

func open(t *testing.T, path, world string, host envs.Host) *envs.Driver {
	t.Helper()
	session, err := envs.Opener{Host: host}.Open(t.Context(), load(t, path, host.Backend), envs.Task{Context: world})
	check(t, err)
	t.Cleanup(func() { check(t, session.Close()) })
	return &envs.Driver{Seat: session}
}

func openToy(t *testing.T, more string) *envs.Driver {
	return open(t, write(t, toy+more), "default", envs.Host{Backend: testbox.Any(t)})
}

func act(t *testing.T, hand *envs.Driver, tool string, arguments any) agent.Result {
	t.Helper()
	result, err := hand.Act(t.Context(), tool, arguments)
	check(t, err)
	return result
}

func TestConformance(t *testing.T) {
	const tasks = `tasks:
- {id: a, instruction: Count once., conditions: [The count is 1.]}
- {id: b, instruction: Count twice., conditions: [The count is 2.], suite: train}`
	for _, more := range []string{"", tasks} {
		backend := testbox.Any(t)
		env := load(t, write(t, toy+"tools: [count, refuse, a.b]\n"+more), backend)
		if info := env.Info(); (info.Test == "") != (more == "") || (info.Train == "") != (more == "") {
			t.Errorf("got %+v", info)
		}
		_, err := envtest.Check(t.Context(), env, envtest.Config{Stage: envs.Opener{Host: envs.Host{Backend: backend}}})
		check(t, err)
	}
}

func TestCalls(t *testing.T) {
	hand := openToy(t, "instructions: Be brief.")
	if got := hand.Seat.Brief.Instructions; !strings.Contains(got, "Be brief.") || !strings.HasSuffix(got, "Count {{.things}}.") {
		t.Errorf("the instructions are %q", got)
	}
	for tool, want := range map[string]agent.Result{
		"echo":       {Text: "9007199254740993"},
		"read_2":     {Text: "the server's read"},
		"a_b":        {Text: "plain"},
		"a_b_2":      {Text: "dotted"},
		"refuse":     {Text: "Error: bad arguments", IsError: true},
		"fail":       {Text: "no", IsError: true},
		"picture":    {Text: "[an image, not shown]"},
		"structured": {Text: `{"n":1}`},
	} {
		if got := act(t, hand, tool, json.RawMessage(`{"n":9007199254740993}`)); got != want {
			t.Errorf("%s: got %+v, want %+v", tool, got, want)
		}
	}
	act(t, hand, "picture", json.RawMessage(`{"as":"gif"}`))
	if m := hand.Run.Messages[len(hand.Run.Messages)-1]; m.Text != "two" || len(m.Images) != 2 || m.Images[0].MediaType != "image/gif" {
		t.Errorf("the picture is %+v", m)
	} else if turns := memory.TurnsOf(hand.Run.Messages); turns[len(turns)-1].Result != "two\n[an image, not shown]\n[an image, not shown]" {
		t.Errorf("a learner gets %+v", turns[len(turns)-1])
	}
	if outcome, err := hand.Seat.World.Grade(t.Context(), hand.Run); err != nil || outcome.Success || outcome.Steps != 9 {
		t.Errorf("got %+v, %v", outcome, err)
	}
}

func TestWorldsAreFreshAndApartFromTheShell(t *testing.T) {
	t.Run("any", func(t *testing.T) { testWorlds(t, testbox.Any(t)) })
	t.Run("docker", func(t *testing.T) {
		testenv.Full(t)
		testWorlds(t, testbox.Docker(t))
	})
}

func testWorlds(t *testing.T, backend sandbox.Backend) {
	const text = toy + `env: {GREETING: hi}
files: base
setup: |
  echo this is not MCP; read -r line || true
  echo "it's set up" >> a.txt
worlds:
  plain:
  extra: {files: extra, setup: echo last > c.txt}`
	path := write(t, text, "base/a.txt", "base\n", "extra/b.txt", "extra\n")
	for world, want := range map[string]string{"plain": "base it's set up hi", "extra": "base it's set up extra last hi"} {
		hand := open(t, path, world, envs.Host{Backend: backend})
		if got, count := act(t, hand, "cat", nil).Text, act(t, hand, "count", nil).Text; got != want || count != "1" {
			t.Errorf("%s: got %q and the count %s", world, got, count)
		}
		if got := act(t, hand, "bash", map[string]string{"command": "ls a.txt || ls /opt/toy"}); !got.IsError {
			t.Errorf("the agent's shell sees %s", got.Text)
		}
	}
}

func TestBuiltImage(t *testing.T) {
	testenv.Full(t)
	backend := testbox.Docker(t)
	path := write(t, "build: toy\nbuild_args: {BASE: '"+backend.Image()+"'}\ncommand: [bash, server.sh]\nsetup: echo written > a.txt",
		"toy/Dockerfile", "ARG BASE\nFROM $BASE\nENV GREETING=built\nWORKDIR /app\nCOPY server.sh .\n")
	if got := act(t, open(t, path, "default", envs.Host{Backend: backend}), "cat", nil).Text; got != "written built" {
		t.Errorf("got %q", got)
	}
}

func TestBubblewrapRefusesImagesByName(t *testing.T) {
	for _, line := range []string{"image: python:3", "build: toy"} {
		err := load(t, write(t, toy+line), testbox.Bwrap(t)).(envs.Checker).Check(t.Context(), nil)
		if !input.Is(err) || !strings.Contains(err.Error(), "env.yaml") || !strings.Contains(err.Error(), "--sandbox docker") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestFloodsEndTheEpisode(t *testing.T) {
	for _, tool := range []string{"flood", "chatter"} {
		if got := act(t, openToy(t, ""), tool, nil); got.Stop != envs.EndedByResources {
			t.Errorf("%s: got %+v", tool, got)
		}
	}
}

func TestCrashIsAnError(t *testing.T) {
	hand := openToy(t, "")
	for _, tool := range []string{"crash", "count"} {
		if _, err := hand.Act(t.Context(), tool, nil); err == nil || !strings.Contains(err.Error(), `status 3; its standard error ends "last words`) {
			t.Errorf("%s: got %v", tool, err)
		}
	}
}

func TestSilence(t *testing.T) {
	if got := act(t, openToy(t, "timeout_sec: 0.05"), "silent", nil); !got.IsError || !strings.Contains(got.Text, "within 50ms") {
		t.Errorf("got %+v", got)
	}
	hand := openToy(t, "")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := hand.Act(ctx, "silent", nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the caller's own deadline gave %v", err)
	}
}

func TestStepLimit(t *testing.T) {
	hand := open(t, write(t, toy), "default", envs.Host{Backend: testbox.Any(t), Steps: 1})
	if first, second := act(t, hand, "count", nil), act(t, hand, "count", nil); first.Stop != "" || second.Stop != envs.EndedBySteps {
		t.Errorf("got %+v, then %+v", first, second)
	}
}

func TestServersThatDoNotStart(t *testing.T) {
	for text, want := range map[string]string{
		"command: [no-such-program]":                             "no-such-program",
		toy + "setup: |\n  ls /absent\n  true":                   "setup failed with status 2",
		toy + "tools: [cuont]":                                   `did you mean "count"`,
		"command: [sh, -c, 'echo Listening; sleep 100']":         "logs must go to standard error",
		mounted + "command: [bash, /opt/toy/server.sh, endless]": "more than 4 MiB",
	} {
		err := load(t, write(t, text), testbox.Any(t)).(envs.Checker).Check(t.Context(), nil)
		if !input.Is(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "env.yaml") {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestFaultyFiles(t *testing.T) {
	const task = "tasks:\n- {id: a, instruction: x, conditions: [y]"
	for text, want := range map[string]string{
		"":                                        "the file is empty",
		"{}":                                      "command is missing",
		"comand: [x]":                             `did you mean "command"`,
		"command: python server.py":               "must be a list",
		`{"mcpServers": {}}`:                      "client's configuration",
		toy + "image: a\nbuild: toy":              "keep one",
		toy + "files: absent":                     "absent is not a folder",
		toy + "timeout_sec: 0":                    "timeout_sec",
		"command: [x]\nmounts: {./toy: /opt}":     "absolute path in the sandbox",
		toy + "tasks: [{id: a, instruction: x}]":  `task 1 ("a"): it needs conditions`,
		toy + task + "}\n- {id: a}":               `task 2 ("a"): it needs an id of its own`,
		toy + task + ", suite: tset}":             "unknown suite",
		toy + task + ", world: w}":                "unknown world",
		toy + "worlds: {a: , b: }\n" + task + "}": "must name its world, one of: a, b",
	} {
		_, err := mcp.Kind().Load(t.Context(), envs.Source{Argument: write(t, text)}, nil)
		if !input.Is(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "env.yaml") {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestVersionFollowsContentButNotPlace(t *testing.T) {
	version := func(text, seed string) map[string]string {
		return load(t, write(t, text, "seed/a", seed), nil).Info().Version
	}
	const text = toy + "files: seed\n"
	plain := version(text, "1")
	if windows := "\uFEFF# A comment\r\n" + strings.ReplaceAll(text, "\n", "\r\n"); !maps.Equal(plain, version(windows, "1")) {
		t.Error("the version depends on the place or the layout of the file")
	}
	if maps.Equal(plain, version(text, "2")) || maps.Equal(plain, version(text+"setup: x", "1")) {
		t.Error("a change left the version as it was")
	}
}

func TestRealGitServer(t *testing.T) {
	path, host := testmcp.File(t), envs.Host{Backend: testbox.Bwrap(t)}
	hand := open(t, path, "default", host)
	for _, c := range []struct {
		tool      string
		arguments map[string]any
		want      string
	}{
		{"git_status", map[string]any{}, "todo.txt"},
		{"git_add", map[string]any{"files": []string{"todo.txt"}}, "staged"},
		{"git_commit", map[string]any{"message": "Add the list"}, "committed"},
		{"git_log", map[string]any{}, "Add the list"},
	} {
		c.arguments["repo_path"] = testmcp.Repo
		if got := act(t, hand, c.tool, c.arguments); got.IsError || !strings.Contains(got.Text, c.want) {
			t.Errorf("%s: got %+v", c.tool, got)
		}
	}
	log := act(t, open(t, path, "default", host), "git_log", map[string]string{"repo_path": testmcp.Repo}).Text
	if !strings.Contains(log, "Add the notes") || strings.Contains(log, "Add the list") {
		t.Errorf("a second world's log is %q", log)
	}
	_, err := envtest.Check(t.Context(), load(t, path, host.Backend), envtest.Config{Stage: envs.Opener{Host: host}})
	check(t, err)
}

func TestAServerThatExitsOnDiscoverIsStartedAgain(t *testing.T) {
	hand := open(t, write(t, mounted+"command: [bash, /opt/toy/server.sh, old]\n"), "default", envs.Host{Backend: testbox.Any(t)})
	if got := act(t, hand, "count", struct{}{}); got.Text != "1" {
		t.Errorf("got %+v", got)
	}
}

func TestAScriptGradesATask(t *testing.T) {
	backend := testbox.Any(t)
	env := load(t, write(t, toy+`tasks:
- {id: saved, instruction: Save., check: "test -e saved\nprintf '%s\\n' \"$ANSWER\" | grep \"it's \\$(done)\""}
- {id: broken, instruction: Save., check: "! nosuchprogram"}
`), backend)
	tasks, err := env.Tasks(t.Context(), "test")
	check(t, err)
	grade := func(task envs.Task, tool, answer string) (envs.Outcome, error) {
		seat, err := envs.Opener{Host: envs.Host{Backend: backend}}.Open(t.Context(), env, task)
		check(t, err)
		defer seat.Close()
		act(t, &envs.Driver{Seat: seat}, "count", map[string]string{"then": tool})
		return seat.World.Grade(t.Context(), agent.Run{Messages: []agent.Message{{Role: agent.RoleAssistant, Text: answer}}})
	}
	for _, c := range []struct {
		tool, answer string
		want         bool
	}{{"save", "Yes,\nit's $(done) \\c.", true}, {"nothing", "it's $(done)", false}, {"save", "No.", false}} {
		if got, err := grade(tasks[0], c.tool, c.answer); err != nil || got.Success != c.want || (got.Score == 1) != c.want || len(tasks[0].Conditions) > 0 {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
	if _, err := grade(tasks[1], "save", ""); err == nil || !strings.Contains(err.Error(), "nosuchprogram") {
		t.Errorf("a check that cannot run gave %v", err)
	}
}
