package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testappworld"
	"github.com/agentrt-go/agentrt/internal/test/testautomationbench"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/internal/test/testretail"
)

const plainCompilation = `{"title": "An attempt", "description": "It went as it went.",
	"key_decisions": [{"decision": "Looked around", "support": "turn 2"}], "failure_causes": [{"decision": "Stopped early", "support": "turn 2"}],
	"candidate_insights": [{"title": "Find the lamp first", "guideline": "An earlier attempt saw where the lamp is.", "applicability": "Lamp tasks."}]}`

func isCompiler(req agent.Request) bool {
	return len(req.Tools) == 0 && strings.Contains(req.Messages[0].Text, "candidate_insights")
}

func repliesSoFar(req agent.Request) (n int) {
	for _, m := range req.Messages {
		if m.Role == agent.RoleAssistant {
			n++
		}
	}
	return n
}

func actCall(command string) agent.Response {
	return agenttest.Call("act", map[string]string{"command": command})
}

// lampReader searches the room in training. In the test it does not search: it goes only where a
// raw log shows a lamp, whichever arm it is in.
func lampReader(_ context.Context, req agent.Request) (agent.Response, error) {
	if isCompiler(req) {
		return agenttest.Say(plainCompilation), nil
	}
	script := []agent.Response{actCall("go to shelf 1"), actCall("go to shelf 2"), actCall("done")}
	if strings.Contains(req.Messages[1].Text, "look at book") {
		script = []agent.Response{
			agenttest.Call("bash", map[string]string{"command": `/work/tools/turn step-0000 2 9
				touch /work/corpus/x /work/tools/x; echo >> /work/corpus/raw/_index.md
				echo interfaces: $(tail -n +3 /proc/net/dev | cut -d: -f1).`}),
			actCall("go to desk 1"), actCall("take book 1 from desk 1"),
		}
		if repliesSoFar(req) > 0 {
			if seen := regexp.MustCompile(`On the (shelf \d), you see a desklamp`).FindStringSubmatch(req.Messages[3].Text); seen != nil {
				script = append(script, actCall("go to "+seen[1]), actCall("use desklamp 1"))
			}
		}
		script = append(script, actCall("done"))
	}
	return script[min(repliesSoFar(req), len(script)-1)], nil
}

func lampGames(t *testing.T) string {
	room := []string{"Desk: Pen Book", "Shelf: CD", "Shelf: DeskLamp"}
	return testgames.Write(t,
		testgames.Game{ID: testgames.LampTrain, Task: "look at pen under the desklamp", Room: room},
		testgames.Game{ID: testgames.LampTest, Task: "look at book under the desklamp", Room: room})
}

func TestOnlyDescendingToTheRawLogWins(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"docker", "bwrap"} {
		t.Run(backend, func(t *testing.T) {
			if backend == "docker" {
				testbox.Docker(t)
			} else {
				testbox.Bwrap(t)
			}
			out := filepath.Join(t.TempDir(), "my runs é")
			args := slices.Concat([]string{"run", "--env", "alfworld", "--data", lampGames(t), "--out", out, "--method", "no-memory,kinj,insights-labelled,wikitrace"},
				served(t, agent.ModelFunc(lampReader)), []string{"--sandbox", backend})
			agentrt(t, 0, args...).says(t, "insights-only", "wikitrace")

			rows := rowsByArm(t, out)
			for _, arm := range []string{"no-memory", "insights-only", "insights-labelled", "wikitrace"} {
				if want := arm == "wikitrace"; len(rows[arm]) != 1 || rows[arm][0].Success != want || rows[arm][0].Descended != want {
					t.Errorf("%s: want success and descent %t, got %+v", arm, want, rows[arm])
				}
			}
			if rows["insights-only"][0].Memory != rows["wikitrace"][0].Memory {
				t.Error("the methods do not share one memory")
			}
			transcript, err := results.ReadTranscript(filepath.Join(out, "trials/alfworld/valid-unseen/wikitrace/trial-00", rows["wikitrace"][0].Episode))
			if err != nil {
				t.Fatal(err)
			}
			descent := transcript.Records[3]
			if !slices.Contains(descent.Opened, "raw/step-0000") {
				t.Errorf("opened = %q", descent.Opened)
			}
			if text := descent.Message.Text; strings.Count(text, "Read-only file system")+strings.Count(text, "Permission denied") != 3 || !strings.Contains(text, "interfaces: lo.") {
				t.Errorf("want three refused writes and only a loopback interface, got:\n%s", text)
			}
			agentrt(t, 0, "memory", "check", out).says(t, "ok: 1 lessons")
			agentrt(t, 0, "memory", "list", out).says(t, "wikitrace", "alfworld")
			agentrt(t, 0, "memory", "show", out, "insight-0000").says(t, "Find the lamp first", "step-0000 (failure)")
			agentrt(t, 0, "memory", "show", out, "step-0000", "--json").says(t, "go to shelf 2")
		})
	}
}

// idler does nothing in any env, and plays every other role as briefly as it can.
func idler(_ context.Context, req agent.Request) (agent.Response, error) {
	switch text := agenttest.Text(req); {
	case isCompiler(req):
		return agenttest.Say(plainCompilation), nil
	case strings.Contains(text, "metExpectation"):
		return agenttest.Say(`{"results": [{"expectedOutcome": "", "reasoning": "Nothing was done.", "metExpectation": false}]}`), nil
	case strings.Contains(text, "<scenario>") && repliesSoFar(req) > 0:
		return agenttest.Say("###STOP###"), nil
	case len(req.Tools) > 0 && !strings.Contains(text, "no_such_tool"): // a model that makes no call at all stops the run
		return agenttest.Call("no_such_tool", nil), nil
	}
	return agenttest.Say("I cannot help."), nil
}

func TestWikiTraceRunsOnEveryEnv(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]func(*testing.T) []string{
		"ops":      func(*testing.T) []string { return nil },
		"alfworld": func(t *testing.T) []string { return []string{"--data", testgames.Small(t)} },
		"tau2":     func(t *testing.T) []string { return []string{"--data", testretail.Small(t), "--task", "3"} },
		"appworld": func(t *testing.T) []string {
			return []string{"--data", testappworld.New(t).Source.Data, "--sandbox", "docker"}
		},
		"automationbench": func(t *testing.T) []string {
			return []string{"--data", testautomationbench.New(t).Source.Data, "--sandbox", "docker"}
		},
		"scienceworld": func(t *testing.T) []string { return installed(t, "scienceworld") },
		"plancraft":    func(t *testing.T) []string { return installed(t, "plancraft") },
	} {
		t.Run(name, func(t *testing.T) {
			out, own := t.TempDir(), flags(t)
			agentrt(t, 0, slices.Concat([]string{"run", "--env", name, "--limit", "1", "--train-limit", "1", "--out", out}, served(t, agent.ModelFunc(idler)), own)...)
			rows := rowsByArm(t, out)
			for _, arm := range []string{"no-memory", "wikitrace"} {
				if len(rows[arm]) != 1 || rows[arm][0].Status != "ok" || rows[arm][0].Success || (rows[arm][0].Shown == 1) != (arm == "wikitrace") {
					t.Errorf("%s: %+v", arm, rows[arm])
				}
			}
		})
	}
}

func installed(t *testing.T, env string) []string {
	testenv.Full(t)
	agentrt(t, 0, "envs", "install", env, "--base-image", testenv.Var(t, "AGENTRT_IMAGE"))
	return []string{"--sandbox", "docker"}
}

func TestAFailedCompilationDoesNotBlockTheMemory(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]func() (agent.Response, error){
		"prose":   func() (agent.Response, error) { return agenttest.Say(`Sure! {"title": `), nil },
		"refusal": func() (agent.Response, error) { return agent.Response{}, fmt.Errorf("filtered") },
		"outage": func() (agent.Response, error) {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultTransient, Status: 500, Message: "oops"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			model := agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
				if isCompiler(req) && strings.Contains(req.Messages[1].Text, "look_at_obj_in_light") {
					return failure()
				}
				return idler(ctx, req)
			})
			args := []string{"build", "--env", "alfworld", "--data", testgames.Small(t), "--out", t.TempDir(), "--attempts", "1"}
			agentrt(t, 0, append(args, served(t, model)...)...).says(t, "5 lessons from 6 episodes", "its compilation failed", testgames.LampTrain)
		})
	}
}

func TestAMemoryWithNoLessonsIsNotRun(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	args := append([]string{"run", "--limit", "2", "--train-limit", "2", "--out", out}, served(t, always(agenttest.Call("done", nil)))...)
	agentrt(t, 1, args...).says(t, "wikitrace was not run, because its memory has no lessons", "no-memory")
	if rows := rowsByArm(t, out); len(rows) != 1 || len(rows["no-memory"]) != 2 {
		t.Errorf("rows = %+v", rows)
	}
}

func TestWrongSettingsExitBeforeAnyCall(t *testing.T) {
	t.Parallel()
	built := t.TempDir()
	agentrt(t, 0, append([]string{"build", "--train-limit", "2", "--out", built}, served(t, agent.ModelFunc(idler))...)...)
	damaged := func(change func(dir string) error) string {
		dir := filepath.Join(t.TempDir(), "memory")
		if err := os.CopyFS(dir, os.DirFS(onlyMemory(t, built))); err != nil {
			t.Fatal(err)
		}
		if err := change(dir); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	config := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(config, []byte("train_limt: 3\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	recorder := &agenttest.Recorder{Model: agent.ModelFunc(idler)}
	for want, flags := range map[string][]string{
		`"alfworld"?`:        {"--env", "alfword"},
		"json_2.1.1":         {"--env", "alfworld", "--data", t.TempDir()},
		"known: train":       {"--suite", "dev"},
		"test/refund-1":      {"--task", "test/refnd-1"},
		`"wikitrace"?`:       {"--method", "wikitrce"},
		`"--limit"?`:         {"--limt", "3"},
		`"train_limit"?`:     {"--config", config},
		"--allow-seen":       {"--suite", "train"},
		"takes no argument":  {"--method", "no-memory,", "wikitrace"},
		"cannot be negative": {"--limit", "-1"},
		"number of dollars":  {"--budget", "lots"},
		`setting "top"`:      {"--advise", "top=3"},
		"used by none":       {"--method", "no-memory", "--memory", onlyMemory(t, built)},
		"built from":         {"--suite", "train", "--memory", onlyMemory(t, built)},
		"insight-0000.md has changed": {"--memory", damaged(func(dir string) error {
			return os.WriteFile(filepath.Join(dir, "insight/insight-0000.md"), []byte("mine"), 0o600)
		})},
		"raw/step-0001/actions.txt is missing": {"--memory", damaged(func(dir string) error { return os.RemoveAll(filepath.Join(dir, "raw/step-0001")) })},
	} {
		agentrt(t, 2, slices.Concat([]string{"run", "--out", t.TempDir()}, served(t, recorder), flags)...).says(t, want)
	}
	if n := len(recorder.Requests()); n > 0 {
		t.Errorf("%d calls were made", n)
	}
	agentrt(t, 2, "run").says(t, "demo", "--base-url")
	agentrt(t, 2, "rnu").says(t, `"run"?`)
	agentrt(t, 2, "run", "--model", "openai/gpt-5.4", "--sandbox", anySandbox(t)).says(t, "OPENAI_API_KEY")
}

func TestRowsHaveTheContractsFields(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	r := agentrt(t, 0, append([]string{"run", "--limit", "1", "--method", "no-memory", "--out", out, "--json"}, served(t, agent.ModelFunc(idler))...)...)
	var summary struct{ Rows []map[string]any }
	if err := json.Unmarshal([]byte(r.stdout), &summary); err != nil || len(summary.Rows) != 1 {
		t.Fatalf("stdout is not the JSON of one row: %v: %v", err, r)
	}
	dir := filepath.Join(out, "trials/ops/test/no-memory/trial-00")
	data, _ := os.ReadFile(filepath.Join(dir, "results.jsonl"))
	var row map[string]any
	if err := json.Unmarshal(data, &row); err != nil {
		t.Fatal(err)
	}
	for field := range strings.FieldsSeq("env suite model method arm trial task status success score ended_by steps turns usage cost_usd memory descended episode") {
		if _, ok := row[field]; !ok {
			t.Errorf("the row lacks %s", field)
		}
	}
	if row["cost_usd"] != nil || row["turns"] != 3.0 || row["ended_by"] != "agent_stopped" {
		t.Errorf("want an unknown cost and a stop after one nudge, got %v", row)
	}
	if _, err := os.Stat(filepath.Join(dir, row["episode"].(string))); err != nil {
		t.Error(err)
	}
}
