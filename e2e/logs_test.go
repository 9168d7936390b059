package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs/appworld"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testretail"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/daedalus"
)

const archivistsLesson = "Write hello in capitals."

// archivist compiles and judges, at a cent a call, and leaves every other request to rest.
func archivist(rest func(agent.Request) agent.Response) *agenttest.Recorder {
	return &agenttest.Recorder{Model: agent.ModelFunc(func(_ context.Context, req agent.Request) (reply agent.Response, _ error) {
		switch system := req.Messages[0].Text; {
		case strings.Contains(system, "candidate_insights"):
			reply = agenttest.Say(`{"title": "t", "description": "d", "key_decisions": [{}], "failure_causes": [{}], "candidate_insights": [{"title": "Case", "guideline": "` + archivistsLesson + `"}]}`)
		case strings.Contains(system, "You are the Judge"):
			reply = agenttest.Say(`{"success": true}`)
		default:
			reply = rest(req)
		}
		reply.Cost = new(0.01)
		return reply, nil
	})}
}

// unboxed is served, for a command that has no sandbox.
func unboxed(t *testing.T, model agent.Model) []string {
	server := httptest.NewServer(agenttest.Handler(model))
	t.Cleanup(server.Close)
	return []string{"--model", "scripted", "--base-url", server.URL + "/v1"}
}

func putText(t *testing.T, dir, name, text string) string {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, name)
}

// textBelow returns all that a file, or the files in a folder, hold.
func textBelow(t *testing.T, root string) (text string) {
	t.Helper()
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			data, _ := os.ReadFile(path)
			text += string(data)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func memoryAt(t *testing.T, dir string) *memory.Memory {
	t.Helper()
	m, err := memory.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func deployLog(n int, result string) string {
	return fmt.Sprintf(`{"id": "chat-%d", "messages": [{"role": "user", "content": "Deploy build %[1]d."}, {"role": "assistant", "tool_calls": [{"id": "c", "function":`+
		`{"name": "sh", "arguments": "{\"cmd\": \"login %s\"}"}}]}, {"role": "tool", "tool_call_id": "c", "content": "Welcome, %[2]s."}]}`+"\n", n, result)
}

func TestImportMasksResumesAndPaysOnlyForWhatIsNew(t *testing.T) {
	t.Parallel()
	dir, model, key := t.TempDir(), archivist(nil), "ghp_"+"k7Qz2Xw9Rt4Vb6Nm1Lp8Jh3Gf5Ds0CxZqWvB"
	out := filepath.Join(dir, "out", "m")
	log := putText(t, dir, "a.jsonl", deployLog(1, key)+"{broken\n"+deployLog(2, "ann")+deployLog(3, "bob"))
	command := slices.Concat([]string{"memory", "import", "--out", out, log, "--labels", putText(t, dir, "l.csv", "id,success\nchat-1,no\nchat-2,yes\n")}, unboxed(t, model))

	agentrt(t, 0, append(command, "--dry-run")...).says(t, "New conversations: 3 (1 passed, 1 failed, 1 for a judge to grade)", "a.jsonl, line 2", "Secrets masked: 1")
	agentrt(t, 3, append(command, "--budget", "0.02", "--concurrency", "1")...).says(t, "larger --budget")
	agentrt(t, 0, command...).says(t, "3 lessons from 3 episodes")
	first := memoryAt(t, out)
	var grades []string
	for _, e := range first.Episodes {
		grades = append(grades, e.Outcome()+" by "+e.GradedBy)
	}
	if want := []string{"failure by labels file", "success by labels file", "success by judge (model-labelled)"}; !slices.Equal(grades, want) || len(model.Requests()) != 4 || *first.Cost != 0.04 {
		t.Errorf("%q after %d calls, for %v", grades, len(model.Requests()), *first.Cost)
	}
	if all := fmt.Sprint(model.Requests()) + textBelow(t, filepath.Dir(out)); strings.Contains(all, key[4:]) || !strings.Contains(all, "login [masked:github-pat]") {
		t.Error("the key was not masked")
	}

	agentrt(t, 0, command...).says(t, "New conversations: 0", "Already known: 3")
	agentrt(t, 0, append(command, putText(t, dir, "b.jsonl", deployLog(4, "cy")))...).says(t, "4 lessons from 4 episodes", "m-v2")
	if len(model.Requests()) != 6 || memoryAt(t, out+"-v2").Parent != memoryAt(t, out).Digest {
		t.Errorf("%d calls", len(model.Requests()))
	}

	agentrt(t, 0, "memory", "forget", out+"-v2", "step-0003").says(t, "m-v3")
	agentrt(t, 0, append(command, putText(t, dir, "c.jsonl", deployLog(5, "di")))...).says(t, "4 lessons from 4 episodes", "m-v4")

	bank := filepath.Join(dir, "bank.json")
	agentrt(t, 0, "memory", "export", out, "--out", bank)
	agentrt(t, 0, "memory", "export", out+"-v2", "--out", bank)
	agentrt(t, 2, "memory", "export", out, "--out", putText(t, dir, "package.json", `{"name": "mine"}`)).says(t, "choose another --out")

	fresh := []string{"memory", "import", "--out", filepath.Join(dir, "other")}
	agentrt(t, 2, append(fresh, "--no-judge", log)...).says(t, "it has no outcome")
	agentrt(t, 2, append(fresh, log)...).says(t, "no model is named")
	agentrt(t, 2, append(fresh, log, "--labels", putText(t, dir, "m.csv", "id,success\n1,no"))...).says(t, "chat-1")
	agentrt(t, 2, "memory", "import", "--out", dir, log).says(t, "a new folder")
}

func TestRealTau2ConversationsImportWithTheirOutcomes(t *testing.T) {
	t.Parallel()
	dir, model := testenv.Data(t, "tau2", "trajectories"), archivist(nil)
	out, file := filepath.Join(t.TempDir(), "m"), filepath.Join(dir, "gpt-4.1_retail_test.json")
	agentrt(t, 0, append([]string{"memory", "import", "--out", out, file}, unboxed(t, model)...)...).says(t, "40 lessons from 40 episodes", "Secrets masked: 0")
	want := map[string]bool{}
	gjson.ForEachLine(textBelow(t, filepath.Join(dir, "regraded_v1.0.1.jsonl")), func(row gjson.Result) bool {
		want[row.Get("task_id").String()] = row.Get("recorded_reward").Num == 1
		return true
	})
	successes, calls := 0, 0
	for _, e := range memoryAt(t, out).Episodes {
		if success, ok := want[e.Task]; !ok || success != e.Success {
			t.Errorf("task %s is a %s", e.Task, e.Outcome())
		} else if calls += e.Steps; success {
			successes++
		}
	}
	if successes != 34 || calls != 299 || len(model.Requests()) != 40 {
		t.Errorf("%d successes, %d calls of tools, %d requests", successes, calls, len(model.Requests()))
	}
	scenario := gjson.Get(textBelow(t, file), "tasks.0.user_scenario.instructions.reason_for_call").Str
	if strings.Contains(fmt.Sprint(model.Requests())+textBelow(t, out), scenario) {
		t.Error("a customer's scenario was imported")
	}
	agentrt(t, 2, append([]string{"run", "--env", "tau2", "--data", filepath.Dir(dir), "--memory", out}, served(t, model)...)...).says(t, "40 of the test tasks")
}

func TestATIFSamples(t *testing.T) {
	t.Parallel()
	for name, status := range map[string]int{"minimal-v1.0.json": 0, "embedded-subagent-v1.7.json": 0, "non-sequential-step-id.json": 2} {
		r := agentrt(t, status, append([]string{"memory", "import", "--out", filepath.Join(t.TempDir(), "m"), testenv.Data(t, "atif", name)}, unboxed(t, archivist(nil))...)...)
		r.says(t, map[int]string{0: "1 lessons from 1 episodes", 2: "its step_id is 3 and should be 2"}[status])
	}
}

// exportedRun runs two arms on a small tau2, and returns the run's folder and the data's.
func exportedRun(t *testing.T) (out, data string) {
	model := archivist(func(req agent.Request) agent.Response {
		if len(req.Tools) == 0 {
			return agenttest.Say(map[bool]string{false: "Cancel my order.", true: "###STOP###"}[strings.Contains(agenttest.Text(req), "It is cancelled.")])
		} else if req.Messages[len(req.Messages)-1].Role == agent.RoleTool {
			return agenttest.Say("It is cancelled.")
		}
		return agenttest.Together(agenttest.Call("bash", "{oops"), agenttest.Call("cancel_pending_order", `{"order_id": "#W0000003", "reason": "ordered by mistake"}`))
	})
	out, data = t.TempDir(), testretail.Small(t)
	agentrt(t, 0, append([]string{"run", "--env", "tau2", "--data", data, "--task", "3", "--train-limit", "1", "--out", out}, served(t, model)...)...)
	return out, data
}

func TestARunExportsAndImportsWithoutItsAdvice(t *testing.T) {
	t.Parallel()
	out, data := exportedRun(t)
	dir := t.TempDir()
	file, trajectories := filepath.Join(dir, "tau2.json"), filepath.Join(dir, "atif")
	command := []string{"export", "--format", "tau2", "--data", data, "--out", file, out}
	agentrt(t, 2, command...).says(t, "--arm", "no-memory", "wikitrace")
	agentrt(t, 0, append(command, "--arm", "wikitrace")...).says(t, "1 episodes")
	text := textBelow(t, file)
	if s := gjson.Get(text, "simulations.0"); s.Get("reward_info.reward").Num != 1 || s.Get("messages.1.content").Str != "Cancel my order." ||
		s.Get("user_cost").Num != 0.02 || strings.Contains(text, archivistsLesson) {
		t.Error(s.Raw)
	}
	agentrt(t, 0, "export", "--out", trajectories, out).says(t, "2 episodes")
	if !strings.Contains(textBelow(t, trajectories), archivistsLesson) {
		t.Error("the ATIF lacks what the agent was shown")
	}

	// Without their advice both arms did the same, in the run and in its export: one conversation, four times.
	model := archivist(nil)
	agentrt(t, 0, append([]string{"memory", "import", "--out", filepath.Join(dir, "m"), trajectories, out}, unboxed(t, model)...)...).says(t, "Left out: 0")
	m := memoryAt(t, filepath.Join(dir, "m"))
	if m.Env != "tau2" || !slices.Equal(m.Sources, []string{"3"}) || len(m.Episodes) != 1 || !m.Episodes[0].Success || strings.Contains(fmt.Sprint(model.Requests()), archivistsLesson) {
		t.Errorf("%+v", m)
	}
}

func realPython(t *testing.T, venv string) string {
	testenv.Full(t)
	return testenv.Program(t, filepath.Join(testenv.Var(t, "AGENTRT_CI_CACHE"), venv, "bin/python"))
}

func TestHarborValidatesOurATIF(t *testing.T) {
	t.Parallel()
	python, dir, played := realPython(t, "venv-harbor"), t.TempDir(), t.TempDir()
	out, _ := exportedRun(t)
	agentrt(t, 0, "run", "--model", "oracle", "--limit", "2", "--sandbox", anySandbox(t), "--out", played)
	agentrt(t, 0, "export", "--out", dir, out)
	agentrt(t, 0, "export", "--out", dir, played)
	files, _ := filepath.Glob(filepath.Join(dir, "*/*/*/*/*.json"))
	verdicts, _ := exec.Command(python, slices.Concat([]string{"testdata/validate_atif.py", testenv.Data(t, "atif", "non-sequential-step-id.json")}, files)...).CombinedOutput()
	if text := string(verdicts); strings.Count(text, "valid "+dir) != 4 || strings.Count(text, "refused ") != 1 {
		t.Error(text)
	}
}

func importedDeploys(t *testing.T) string {
	dir := t.TempDir()
	agentrt(t, 0, append([]string{"memory", "import", "--out", filepath.Join(dir, "m"), putText(t, dir, "a.jsonl", deployLog(1, "ann"))}, unboxed(t, archivist(nil))...)...)
	return filepath.Join(dir, "m")
}

func TestTheOfficialMCPClientUsesMemoryServe(t *testing.T) {
	t.Parallel()
	python := realPython(t, "venv-mcp-git")
	server := process("memory", "serve", importedDeploys(t))
	client := exec.Command(python, append([]string{"testdata/mcp_client.py"}, server.Args...)...)
	client.Env = server.Env
	out, err := client.CombinedOutput()
	ran{stdout: fmt.Sprint(string(out), err)}.says(t, "tool memory_lessons True", "memory_search error: False insight-0000", archivistsLesson, "Welcome, ann.", "memory_read error: True")
}

func TestEveryExportOfALicensedMemoryWarns(t *testing.T) {
	t.Parallel()
	draft, err := memoryAt(t, importedDeploys(t)).Draft()
	if err != nil {
		t.Fatal(err)
	}
	dir, licence := t.TempDir(), appworld.Kind().Licence
	draft.Env = "appworld"
	m, err := draft.Save(filepath.Join(dir, "m"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"skills/deploys", "AGENTS.md", "bank.json"} {
		agentrt(t, 0, "memory", "export", m.Dir, "--out", filepath.Join(dir, name)).says(t, licence, "Wrote 1 lessons")
		if text := textBelow(t, filepath.Join(dir, name)); !strings.Contains(text, archivistsLesson) || name != "bank.json" && !strings.Contains(text, licence) {
			t.Errorf("%s: %s", name, text)
		}
	}
	if bank, err := daedalus.ReadBank(filepath.Join(dir, "bank.json")); err != nil || len(bank.Lessons) != 1 {
		t.Errorf("the bank: %v", err)
	}
	if r := agentrt(t, 0, "memory", "export", m.Dir, "--format", "bank"); !json.Valid([]byte(r.stdout)) {
		t.Error(r)
	}
	if r := agentrt(t, 0, "memory", "serve", m.Dir); r.stdout != "" || !strings.Contains(r.stderr, licence) {
		t.Error(r)
	}
	agentrt(t, 2, "memory", "export", m.Dir, "--format", "skil").says(t, `did you mean "skill"`)
	agentrt(t, 2, "memory", "pull", "just-a-name").says(t, "OWNER/REPO")
}
