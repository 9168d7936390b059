package e2e_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testupstream"
	"github.com/agentrt-go/agentrt/memory/store"
)

// offline runs the calling test again in a network namespace that has only loopback, so that no client's
// telemetry goes anywhere. It reports whether this is that second run.
func offline(t *testing.T) bool {
	const inside = "AGENTRT_TEST_OFFLINE"
	if os.Getenv(inside) != "" {
		return true
	}
	self, _ := os.Executable() // if it fails, so does starting the process
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "bwrap"), "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/",
		self, "-test.v", "-test.run", "^"+t.Name()+"$/("+os.Getenv("CLIENT")+")")
	cmd.Env = append(os.Environ(), inside+"=1")
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+"/") {
		t.Fatal("it did not pass:", err)
	}
	return false
}

// Every task in these tests says "Please". The provider answers one with two calls and then with words.
func codingScript(r testupstream.Request) testupstream.Reply {
	history := r.Get("messages").Raw + r.Get("input").Raw
	task := history[max(strings.LastIndex(history, "Please"), 0):]
	results := len(regexp.MustCompile(`"tool_call_id"|"tool_use_id"|_call_output"`).FindAllString(task, -1))
	has := func(tool string) bool { return strings.Contains(r.Body, `"name":"`+tool+`"`) }
	switch {
	case results >= 2 && has("bash"):
		return testupstream.Reply{Tool: "bash", Arguments: `{"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}`}
	case results >= 2, r.Get("previous_response_id").Str != "", strings.Contains(r.Get("messages.@reverse.0").Raw, "Respond with TEXT ONLY"), strings.Contains(task, "NOT USER INPUT"):
	case has("Agent") && results == 0 && strings.HasPrefix(task, "Please delegate"):
		return testupstream.Reply{Tool: "Agent", Arguments: `{"description": "Look", "prompt": "Please look around.", "subagent_type": "general-purpose"}`}
	case has("exec"):
		return testupstream.Reply{Tool: "exec", Arguments: `text(await tools.exec_command({cmd: "echo checked"}))`, Custom: true}
	default:
		for _, tool := range []string{"Bash", "bash", "run"} {
			if has(tool) {
				return testupstream.Reply{Tool: tool, Arguments: `{"command": "echo checked"}`}
			}
		}
	}
	return testupstream.Reply{Text: "All is done."}
}

// A realClient is a program that knows nothing of the gateway. The task is its last argument.
type realClient struct {
	name    string
	command []string
	// resume goes on with its last session, and later are the further requests of the user's.
	resume []string
	later  [][2]string // each with the goal of the task that it should be part of
}

func TestRealSDKsThroughTheGateway(t *testing.T) {
	t.Parallel()
	python := testenv.Var(t, "AGENTRT_TEST_SDKS")
	if offline(t) {
		for _, name := range []string{"openai_chat", "openai_responses", "anthropic"} {
			realClient{name: name, command: []string{python, clientFile(t, "sdk.py"), name}}.try(t)
		}
	}
}

// `make try-clients` installs these and sets the variables.
func TestRealAgentsThroughTheGateway(t *testing.T) {
	python, modules := os.Getenv("AGENTRT_TEST_AGENTS"), os.Getenv("CLIENT_MODULES")
	if python == "" {
		t.Skip("run make try-clients")
	} else if !offline(t) {
		return
	}
	claude := []string{filepath.Join(modules, ".bin/claude"), "--allowedTools=Bash", "-p"}
	codex := []string{filepath.Join(modules, ".bin/codex"), "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access"}
	later := [][2]string{{"No, that is the wrong folder. Please use src.", "Please tidy the notes."}, {"Please count the tests.", "Please count the tests."}}
	for _, c := range []realClient{
		{name: "openai_agents", command: []string{python, clientFile(t, "sdk.py"), "openai_agents"}},
		{name: "ai_openai", command: []string{"node", clientFile(t, "ai.mjs"), "openai"}},
		{name: "ai_anthropic", command: []string{"node", clientFile(t, "ai.mjs"), "anthropic"}},
		{name: "mini_swe_agent", command: []string{filepath.Join(filepath.Dir(python), "mini"), "--model", "openai/gpt-4o", "--yolo", "--exit-immediately", "--task"}},
		{name: "codex", command: codex, resume: append(slices.Clone(codex), "resume", "--last"), later: later},
		{name: "claude_code", command: claude, resume: append(slices.Clone(claude), "--continue"), later: append(later,
			[2]string{"/compact", ""}, [2]string{"Please delegate a search.", "Please delegate a search."})},
	} {
		c.try(t)
	}
}

func clientFile(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata/clients", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// try plays two conversations. Each must be one in the store, and the first must teach the second.
func (c realClient) try(t *testing.T) {
	t.Run(c.name, func(t *testing.T) {
		provider := &testupstream.Server{Script: codingScript}
		g := startGateway(t, provider, "--compare", "0")
		// CLIENT_HOMES keeps the logs that the clients write.
		home := filepath.Join(cmp.Or(os.Getenv("CLIENT_HOMES"), t.TempDir()), c.name)
		if err := cmp.Or(os.MkdirAll(filepath.Join(home, ".codex"), 0o700), os.MkdirAll(filepath.Join(home, "project"), 0o700),
			os.WriteFile(filepath.Join(home, ".codex/config.toml"), []byte(`openai_base_url = "`+g.url+`/v1"`), 0o600)); err != nil {
			t.Fatal(err)
		}
		const key = "made-up-key-of-the-client"
		run := func(command []string, task string) {
			t.Helper()
			cmd := exec.CommandContext(t.Context(), command[0], append(slices.Clone(command[1:]), task)...)
			cmd.Dir, cmd.Env = filepath.Join(home, "project"), []string{
				"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CLIENT_MODULES=" + os.Getenv("CLIENT_MODULES"),
				"MSWEA_CONFIGURED=1", "MSWEA_COST_TRACKING=ignore_errors", "LITELLM_LOCAL_MODEL_COST_MAP=True",
				"OPENAI_BASE_URL=" + g.url + "/v1", "ANTHROPIC_BASE_URL=" + g.url, "OPENAI_API_KEY=" + key, "ANTHROPIC_API_KEY=" + key, "CODEX_API_KEY=" + key,
			}
			if out, err := cmd.CombinedOutput(); err != nil || task[0] != '/' && !regexp.MustCompile("All is done|COMPLETE_TASK").Match(out) {
				t.Fatalf("%v: %s\n%s", err, agent.Clip(string(out), 4000), g.log())
			}
		}
		whole := func(count int, goal string) string {
			t.Helper()
			all := g.conversations()
			if len(all) != count || !strings.Contains(all[0].Goal, goal) {
				t.Fatalf("want %d conversations, the last for %q, and got %+v", count, goal, all)
			}
			text := g.transcript(all[0].ID)
			if !regexp.MustCompile(`(?s)observation │ .*checked.*(All is done|COMPLETE_TASK)`).MatchString(text) || strings.Contains(text, "agentrt_memory") {
				t.Fatalf("the store has\n%s", text)
			}
			return all[0].ID
		}
		run(c.command, "Please list the files.")
		g.teach(whole(1, "Please list the files."))
		before := len(provider.Requests())
		run(c.command, "Please tidy the notes.")
		whole(2, "Please tidy the notes.")
		for _, step := range c.later {
			run(c.resume, step[0])
			all := g.conversations()
			task := all[max(slices.IndexFunc(all, func(c store.Conversation) bool { return c.Goal == step[1] }), 0)]
			if text := g.transcript(task.ID); step[1] != "" && (task.Goal != step[1] || !strings.Contains(text, "user │ "+step[0])) || strings.Contains(text, "TEXT ONLY") {
				t.Errorf("after %q the store has %+v, with\n%s", step[0], all, text)
			}
		}
		advice := map[string]bool{}
		for _, r := range provider.Requests()[before:] {
			if r.Method == "POST" && strings.Contains(r.Body, `"tools"`) {
				advice[regexp.MustCompile(`agentrt_memory.*/agentrt_memory`).FindString(r.Body)] = true
			}
		}
		for text := range advice {
			if len(advice) > 1 || !strings.Contains(text, gatewayLesson) {
				t.Errorf("of %d kinds of advice, one is %q", len(advice), text)
			}
		}
		t.Logf("%d requests are %d tasks", len(provider.Requests()), len(g.conversations()))
		if g.stop(); strings.Contains(g.files()+g.log(), key) || strings.Contains(g.log(), "WARN") {
			t.Errorf("the key was kept, or there is a warning: %s", g.log())
		}
	})
}
