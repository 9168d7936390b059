package e2e_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
)

type playLine struct {
	Prompt, Content      string
	Error, Done, Success bool
	Tools                []agent.ToolSpec
	Info                 map[string]any
}

func playJSON(t *testing.T, input string, args ...string) (lines []playLine) {
	t.Helper()
	r := runProgram(t.Context(), cli.Program{Stdin: strings.NewReader(input)}, append([]string{"envs", "play", "--json", "--sandbox", anySandbox(t)}, args...)...)
	for text := range strings.Lines(r.stdout) {
		var line playLine
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatal(err, r)
		}
		lines = append(lines, line)
	}
	if r.status != 0 {
		t.Fatal(r)
	}
	return lines
}

func TestPlayByScriptAndByHand(t *testing.T) {
	t.Parallel()
	data := testgames.Small(t)
	winning := []string{"go to desk 1", "take book 1 from desk 1", "go to shelf 2", "use desklamp 1"}
	input := "not json\r\n\r\n" + `{"name": "fly"}` + "\n"
	for _, command := range winning {
		input += fmt.Sprintf(`{"name": "act", "arguments": {"command": %q}}`+"\n", command)
	}
	lines := playJSON(t, input, "--env", "alfworld", "--data", data, "--task", testgames.LampTest)
	if len(lines) != 8 || !strings.Contains(lines[0].Prompt, "Your task is to") || lines[0].Tools[0].Name != "act" || !lines[1].Error || !lines[2].Error ||
		lines[5].Done || lines[5].Info["admissible"] == nil || !lines[6].Done || !lines[7].Success {
		t.Errorf("%+v", lines)
	}
	if practice := playJSON(t, "", "--env", "alfworld", "--data", data); strings.Contains(practice[0].Prompt, "Your task is to") || practice[1].Success {
		t.Errorf("the practice world: %+v", practice)
	}
	typed := strings.NewReader("?\n" + strings.Join(winning, "\n"))
	runProgram(t.Context(), cli.Program{Stdin: typed}, "envs", "play", "alfworld", "--data", data, "--task", testgames.LampTest).says(t, "admissible", "success: true")
}

func TestTau2sRecordedEpisodesThroughPlay(t *testing.T) {
	t.Parallel()
	testenv.Full(t)
	root, played := testenv.Data(t, "tau2"), 0
	for _, name := range []string{"gold.jsonl", "random.jsonl"} {
		f, err := os.Open(filepath.Join(root, "oracle", name))
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		rows := bufio.NewScanner(f)
		for rows.Buffer(nil, 16<<20); rows.Scan(); played++ {
			// Each episode loads the store anew, so the quick form plays a sample. Package tau2 replays all.
			if played%testenv.Soak(20, 1) != 0 {
				continue
			}
			var episode struct {
				Task  string `json:"task_id"`
				Hash  string `json:"db_hash"`
				Calls []json.RawMessage
			}
			if err := json.Unmarshal(rows.Bytes(), &episode); err != nil {
				t.Fatal(err)
			}
			input, args := "", []string{"--env", "tau2", "--data", root, "--raw"}
			for _, call := range episode.Calls {
				input += string(call) + "\n"
			}
			if episode.Task != "" {
				args = append(args, "--task", episode.Task)
			}
			lines := playJSON(t, input, args...)
			for i, call := range episode.Calls {
				var want struct {
					Result string
					Error  bool
				}
				if err := json.Unmarshal(call, &want); err != nil || lines[i+1].Content != want.Result || lines[i+1].Error != want.Error {
					t.Fatalf("%s: got %+v, %v", call, lines[i+1], err)
				}
			}
			if got := lines[len(lines)-1].Info["db_hash"]; got != episode.Hash {
				t.Fatalf("episode %d of %s ends with the hash %v", played, name, got)
			}
		}
	}
	if played != 414 {
		t.Errorf("%d episodes", played)
	}
}

func TestOracleWinsAndNopLoses(t *testing.T) {
	t.Parallel()
	for model, want := range map[string]bool{"oracle": true, "nop": false} {
		out := t.TempDir()
		agentrt(t, 0, "run", "--model", model, "--limit", "9", "--sandbox", anySandbox(t), "--out", out)
		rows := rowsByArm(t, out)["no-memory"]
		if len(rows) != 9 || slices.ContainsFunc(rows, func(r results.Row) bool { return r.Success != want }) {
			t.Errorf("%s: %+v", model, rows)
		}
	}
	agentrt(t, 0, "envs", "check", "--limit", "2", "--sandbox", anySandbox(t))
	agentrt(t, 0, "doctor").says(t, "OPENAI_API_KEY", "ops")
	agentrt(t, 0, "envs", "list").says(t, "automationbench", "[unverified]")
}

func TestFlagsBeatTheConfigHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	clean := "env: ops\nlimit: 5\ntrials: 2\nmethod: no-memory, kinj\nbudget: 3\nmodels:\n  agent: openai/gpt-5.4\n"
	var want string
	for _, text := range []string{
		clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"), "# My experiment\n---\n" + strings.Replace(clean, "limit", "Limit", 1),
		`{"env": "OPS", "limit": 5, "trials": 2, "method": ["no-memory", "insights-only"], "budget": "$3", "model": "openai/gpt-5.4"}`,
	} {
		config := filepath.Join(t.TempDir(), "my config.yaml")
		if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got := agentrt(t, 0, "run", "--config", config, "--limit", "3", "--dry-run", "--json", "--out", t.TempDir()).stdout
		if want == "" {
			want = got
		}
		if got != want || !strings.Contains(got, `"low": 6`) || !strings.Contains(got, `"budget_usd": 3`) || !strings.Contains(got, "insights-only") {
			t.Errorf("%q gave:\n%s", text, got)
		}
	}
}

func TestADryRunNamesAndPricesEveryModel(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--method wikitrace": "map[agent:openai/gpt-5.4-mini]",
		"--method wikitrace --embed-model openai/text-embedding-3-small": "map[agent:openai/gpt-5.4-mini embed:openai/text-embedding-3-small]",
		"--method wikitrace --embed-model openrouter/unpriced":           "map[agent:openai/gpt-5.4-mini embed:openrouter/unpriced]",
		"--method autoguide --effort agent-context=low":                  "map[agent:openai/gpt-5.4-mini agent-context:openai/gpt-5.4-mini]",
	} {
		args := strings.Fields("run --model openai/gpt-5.4-mini --aux-model openai/gpt-5.4 --dry-run --json " + flags)
		var estimate harness.Estimate
		if err := json.Unmarshal([]byte(agentrt(t, 0, append(args, "--out", t.TempDir())...).stdout), &estimate); err != nil {
			t.Fatal(err)
		}
		if tests := estimate.Lines[len(estimate.Lines)-1]; fmt.Sprint(tests.Models) != want || tests.Cost == nil || tests.Cost.Low <= 0 {
			t.Errorf("%s: %+v", flags, tests)
		}
	}
}

func TestDotenvAsItIsTyped(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, text := range []string{"OPENAI_API_KEY=sk-1", "\uFEFF# keys\r\n\r\nexport OPENAI_API_KEY = \"sk-1\"\r\n", "openai_api_key=sk-1\n"} {
		if err := os.WriteFile(".env", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if r := agentrt(t, 0, "run", "--dry-run"); strings.Contains(r.stdout+r.stderr, "OPENAI_API_KEY") {
			t.Errorf("%q: %v", text, r)
		}
	}
}

func TestAFileIsNotAMemory(t *testing.T) {
	t.Parallel()
	agentrt(t, 2, "memory", "show", "../memory/daedalus/testdata/bank.json").says(t, "is a file", "--memory FILE")
	agentrt(t, 2, "memory", "show", "no-such-folder").says(t, "no-such-folder: no such file")
}

func TestAnOutputThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o400); err != nil {
		t.Fatal(err)
	}
	for _, out := range []string{file, "/proc/agentrt"} {
		agentrt(t, 2, "run", "--model", "nop", "--sandbox", anySandbox(t), "--out", out).says(t, out, "--out")
	}

	out := t.TempDir()
	cmd := process("run", "--model", "nop", "--limit", "6", "--sandbox", anySandbox(t), "--out", out)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	cmd.Stdout, cmd.Stderr = writer, writer
	if err := cmd.Run(); err != nil || len(rowsByArm(t, out)["no-memory"]) != 6 {
		t.Errorf("with a closed pipe, the run did not finish: %v", err)
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	self := process()
	script := agentrt(t, 0, "completion", "bash").stdout + `
		try() { COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _agentrt; echo "${COMPREPLY[*]}"; }
		try doc; try memory chec; try run --env ops --train-l`
	cmd := exec.Command("bash", "-c", script, self.Path)
	cmd.Env = self.Env
	if got, err := cmd.CombinedOutput(); string(got) != "doctor\ncheck\n--train-limit\n" {
		t.Errorf("%q, %v", got, err)
	}
}
