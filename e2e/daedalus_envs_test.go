package e2e_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs/alfworld"
	"github.com/agentrt-go/agentrt/envs/appworld"
	"github.com/agentrt-go/agentrt/envs/automationbench"
	"github.com/agentrt-go/agentrt/envs/mcp"
	"github.com/agentrt-go/agentrt/envs/ops"
	"github.com/agentrt-go/agentrt/envs/tau2"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/test/testappworld"
	"github.com/agentrt-go/agentrt/internal/test/testautomationbench"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/internal/test/testmcp"
	"github.com/agentrt-go/agentrt/internal/test/testretail"
)

// briefPractice suits envs whose worlds are slow to open.
const briefPractice = `{"practice_tasks": 1, "successes": 1}`

// keepsSecrets checks that conditions and judges' reasons reached neither the memory nor a role that
// may not see them, and that the lesson reached no judge and no task writer.
func (tr *troupe) keepsSecrets(t *testing.T, summary harness.Summary) {
	t.Helper()
	for role, requests := range tr.requests {
		text := strings.Join(requests, "\n")
		if strings.Contains(text, secretReason) {
			t.Errorf("the role %q sees a judge's reason", role)
		}
		// The Explorer writes the conditions, and may be shown its own again.
		if sees := strings.Contains(text, secretCondition); role != "Explorer" && sees != (role == "Judge") {
			t.Errorf("the role %q sees the conditions: %v", role, sees)
		}
		if strings.Contains(text, tr.lesson) && role != "" && role != "Extractor" && role != "Consolidator" {
			t.Errorf("the role %q sees the lesson", role)
		}
	}
	dir := summary.Memories[0].Dir
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), "SECRET-") {
			t.Errorf("%s holds a secret", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestDaedalusOnOps(t *testing.T) {
	t.Parallel()
	tr := &troupe{
		lesson: "Timeouts are in milliseconds, and belong in the .local file.", ending: agenttest.Call("done", nil),
		draft: func(string) (string, map[string]any) {
			return draftOf("The first app should run with its idle timeout at 77 seconds.", "local:idle_timeout = 77000")
		},
		job: func(goal string, taught bool) []agent.Response {
			file, value := "$(ls etc/"+strings.Replace(captured(`The (\w+) app`, goal), "first", "*", 1)+".conf | head -n 1)", captured(`(\d+) seconds`, goal)
			if taught {
				file, value = file+".local", value+"000"
			}
			script := fmt.Sprintf(`sed -i 's/^%[1]s = .*/%[1]s = %s/' %s; grep -H %[1]s %[3]s`, captured(`its (\w+) timeout`, goal)+"_timeout", value, file)
			return []agent.Response{agenttest.Call("bash", map[string]string{"command": script})}
		},
	}
	c := harness.Comparison{Env: "ops", Tasks: []string{"test/timeout-1"}, Arms: []harness.Arm{{Method: "daedalus-trace", Build: []byte(`{"practice_tasks": 2}`)}}}
	summary := passesOnlyWithABank(t, tr.runtime(ops.Kind(), testbox.Any(t)), practiceExperiment(t.TempDir(), c, `{"practice_tasks": 2}`))
	if tr.keepsSecrets(t, summary); len(summary.Memories) != 1 {
		t.Fatalf("daedalus and daedalus-trace built %d memories", len(summary.Memories))
	}
	auditByDescending(t, tr, summary.Memories[0])
}

// auditByDescending audits a memory with an agent that first counts the files that have the troupe's lesson.
func auditByDescending(t *testing.T, tr *troupe, m harness.Built) {
	flags := served(t, agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if system := req.Messages[0].Text; strings.HasPrefix(system, "You are the Judge") {
			return tr.Complete(ctx, req)
		} else if repliesSoFar(req) == 0 {
			return agenttest.Call("bash", map[string]string{"command": fmt.Sprintf("ls /work/corpus/raw; echo found=$(grep -rlF %q /work/corpus | wc -l)", tr.lesson)}), nil
		} else if found := req.Messages[3].Text; strings.Contains(found, "found=0") == strings.Contains(system, tr.lesson) || !strings.Contains(found, "step-0000") {
			t.Errorf("the lesson should be in the files only if it is in the prompt, and the episodes always: %s", found)
		}
		req.Messages = slices.Delete(slices.Clone(req.Messages), 2, 4)
		return tr.Complete(ctx, req)
	}))
	agentrt(t, 0, append([]string{"memory", "audit", m.Dir, "--method", "daedalus-trace", "--train-suite", m.Generated, "--episodes", "16", "--out", t.TempDir()}, flags...)...).
		says(t, "with daedalus-trace", "Harms: 0. Helps: 1.")
}

func TestDaedalusOnTau2(t *testing.T) {
	t.Parallel()
	type object = map[string]any
	actions := func(goal, reason string) []object {
		email, user, order := "ada@example.com", "ada_park_1", "#W0000001"
		if strings.Contains(goal, "ben@") {
			email, user, order = "ben@example.com", "ben_ortiz_2", "#W0000003"
		}
		return []object{
			{"name": "find_user_id_by_email", "arguments": object{"email": email}},
			{"name": "get_user_details", "arguments": object{"user_id": user}},
			{"name": "cancel_pending_order", "arguments": object{"order_id": order, "reason": reason}},
		}
	}
	tr := &troupe{
		lesson: "Give a mistake as the reason for cancelling.", ending: agenttest.Say("It is cancelled."),
		draft: func(string) (string, map[string]any) {
			_, form := draftOf("", "ordered by mistake")
			form["purpose"], form["actions"] = "The reason for cancelling.", actions("", "ordered by mistake")
			form["scenario"] = object{
				"reason_for_call": "You want to cancel your pending order, which you ordered by mistake.",
				"known_info":      "Your email is ada@example.com.", "behavior": "SECRET-SCENARIO: give the reason only if asked.",
			}
			return "", form
		},
		job: func(goal string, taught bool) (replies []agent.Response) {
			for _, a := range actions(goal, map[bool]string{true: "ordered by mistake", false: "no longer needed"}[taught]) {
				replies = append(replies, agenttest.Call(a["name"].(string), a["arguments"]))
			}
			return replies
		},
	}
	rt, c := tr.runtime(tau2.Kind(), nil), harness.Comparison{Env: tau2.Kind().Info.Name, Data: testretail.Small(t), Tasks: []string{"3"}}
	tr.keepsSecrets(t, passesOnlyWithABank(t, rt, practiceExperiment(t.TempDir(), c, `{"practice_tasks": 2}`)))
	for role, want := range map[string]bool{"customer": true, "Extractor": false, "": false} {
		if strings.Contains(strings.Join(tr.requests[role], ""), "SECRET-SCENARIO") != want {
			t.Errorf("the role %q sees the scenario: %v", role, !want)
		}
	}
}

// lampTroupe plays in a bedroom. Each task shows what its writer knew, so that a bank shows any
// change in the order of practice, and every third task starts out too easy.
func lampTroupe() *troupe {
	act := func(command string) agent.Response {
		return agenttest.Call("act", map[string]string{"command": command})
	}
	return &troupe{
		lesson: "The lamp is on the second shelf.", ending: act("done"),
		draft: func(brief string) (string, map[string]any) {
			number := captured(`task number (\d+)`, brief)
			observed := "You turn on the desklamp"
			if strings.ContainsAny(number, "147") {
				observed = "You pick up the pen"
			}
			return draftOf(fmt.Sprintf("look at pen under the desklamp (task %s%s after %d, %s %s).", number, captured(`(?s)<version.*?\(task (\d+)`, brief),
				strings.Count(brief, "\n- look at"), captured(`(Guideline \d+)`, brief), captured(`(#\w+) is far behind`, brief)), observed)
		},
		job: func(goal string, taught bool) []agent.Response {
			shelf := map[bool]string{true: "2", false: "1"}[taught]
			return []agent.Response{act("go to desk 1"), act("take " + captured(`look at (\w+)`, goal) + " 1 from desk 1"), act("go to shelf " + shelf), act("use desklamp 1")}
		},
	}
}

func lampComparison(t *testing.T) harness.Comparison {
	bedroom := []string{"Desk: Book Pen", "Shelf", "Shelf: DeskLamp"}
	return harness.Comparison{Env: "alfworld", Tasks: []string{testgames.LampTest}, Data: testgames.Write(t,
		testgames.Game{ID: testgames.LampTrain, Task: "look at pen under the SECRET-GOAL.", Room: bedroom},
		testgames.Game{ID: testgames.LampTest, Task: "look at book under the desklamp.", Room: bedroom},
	)}
}

func TestDaedalusOnALFWorld(t *testing.T) {
	t.Parallel()
	tr, c := lampTroupe(), lampComparison(t)
	rt := tr.runtime(alfworld.Kind(), nil)
	summary := passesOnlyWithABank(t, rt, practiceExperiment(t.TempDir(), c, `{"practice_tasks": 3, "control": true, "judges": 3, "holdout": true}`))
	tr.keepsSecrets(t, summary)
	if text := tr.requests["Judge"][0]; !strings.Contains(text, "<changes_in_the_world>") || strings.Contains(strings.Join(tr.requests["Explorer"], ""), "SECRET-GOAL") {
		t.Errorf("a vote lacks the world's changes, or the Explorer sees the training task:\n%s", text)
	}

	// The generated tasks are a suite, graded by the judge, on which their own memory is refused.
	c.Tasks, c.Suite = nil, summary.Memories[0].Generated
	e := practiceExperiment(t.TempDir(), c, "")
	e.Comparisons[0].Arms[1].Memory = summary.Memories[0].Dir
	if _, err := rt.Run(t.Context(), e); err == nil || !strings.Contains(err.Error(), "--allow-seen") {
		t.Errorf("testing a memory on its own practice gave %v", err)
	}
	e.Comparisons[0].AllowSeen = true
	passesOnlyWithABank(t, rt, e)
}

func TestDaedalusOnAppWorld(t *testing.T) {
	t.Parallel()
	fixture := testappworld.New(t)
	exec := func(code string) agent.Response { return agenttest.Call("exec", map[string]string{"code": code}) }
	tr := &troupe{
		lesson: "Pass pinned=True to simple_note.update_note.", ending: exec("apis.supervisor.complete_task()"),
		draft: func(string) (string, map[string]any) {
			return draftOf(`Pin my note called "Soup recipe".`, "pinned: True")
		},
		job: func(goal string, taught bool) []agent.Response {
			return []agent.Response{exec(testappworld.Login + fmt.Sprintf(`notes = apis.simple_note.search_notes(access_token=token, page_limit=20)
note = next(n["note_id"] for n in notes if n["title"] == %q)
apis.simple_note.update_note(access_token=token, note_id=note, pinned=%s)
print("pinned:", apis.simple_note.show_note(access_token=token, note_id=note)["pinned"])`, captured(`called "(.*)"`, goal), map[bool]string{true: "True", false: "False"}[taught]))}
		},
	}
	c := harness.Comparison{Env: "appworld", Data: fixture.Source.Data, Tasks: []string{"memory_1"}}
	tr.keepsSecrets(t, passesOnlyWithABank(t, tr.runtime(appworld.Kind(), fixture.Backend), practiceExperiment(t.TempDir(), c, briefPractice)))
}

func TestDaedalusOnAutomationBenchsStandIn(t *testing.T) {
	t.Parallel()
	fixture := testautomationbench.New(t)
	tr := &troupe{
		lesson: "Post the quoted text exactly, in both apps.", ending: agenttest.Say("Posted."),
		draft: func(string) (string, map[string]any) {
			return draftOf(`Tell everyone "Lunch is here".`, "Lunch is here")
		},
		job: func(goal string, taught bool) []agent.Response {
			text := map[bool]string{true: captured(`"(.*)"`, goal), false: "Hello"}[taught]
			return []agent.Response{agenttest.Call("api_fetch", testautomationbench.Post("chat", text)), agenttest.Call("api_fetch", testautomationbench.Post("mail_pro", text))}
		},
	}
	c := harness.Comparison{Env: "automationbench", Data: fixture.Source.Data, Limit: 1}
	tr.keepsSecrets(t, passesOnlyWithABank(t, tr.runtime(automationbench.Kind(), fixture.Backend), practiceExperiment(t.TempDir(), c, briefPractice)))
}

func TestDaedalusOnAnMCPServerWithNoTasks(t *testing.T) {
	t.Parallel()
	c := harness.Comparison{Env: "mcp:" + testmcp.File(t)}
	git := func(tool, key string, value any) agent.Response {
		return agenttest.Call(tool, map[string]any{"repo_path": testmcp.Repo, key: value})
	}
	tr := &troupe{
		lesson: "Stage a new file with git_add before git_commit.", ending: agenttest.Say("Committed."),
		draft: func(string) (string, map[string]any) {
			return draftOf("Put my to-do list under version control.", "+second")
		},
		job: func(_ string, taught bool) []agent.Response {
			job := []agent.Response{git("git_add", "files", []string{"todo.txt"}), git("git_commit", "message", "Add the list"), git("git_show", "revision", "HEAD")}
			if !taught {
				return job[1:]
			}
			return job
		},
	}
	rt, e := tr.runtime(mcp.Kind(), testbox.Bwrap(t)), practiceExperiment(t.TempDir(), c, briefPractice)
	summary, err := rt.Build(t.Context(), e)
	if err != nil {
		t.Fatal(err)
	}
	tr.keepsSecrets(t, summary)
	e.Comparisons[0].Suite, e.Comparisons[0].AllowSeen = summary.Memories[0].Generated, true
	passesOnlyWithABank(t, rt, e)
}
