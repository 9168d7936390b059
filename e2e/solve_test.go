package e2e_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

// greeter writes in capitals only after it has read, in the mounted evidence, what it wrote before.
func greeter(req agent.Request) agent.Response {
	bash := func(command string) agent.Response {
		return agenttest.Call("bash", map[string]string{"command": command})
	}
	switch last := req.Messages[len(req.Messages)-1]; {
	case last.Role == agent.RoleUser && strings.Contains(last.Text, archivistsLesson):
		return bash("/work/tools/actions step-0000")
	case last.Role == agent.RoleUser:
		return bash(`ls -A; printf '\033[2J'; echo hello >greeting`)
	case strings.Contains(last.Text, "outcome: failure"):
		return bash("echo HELLO >greeting")
	}
	return agenttest.Say("Done.")
}

func TestSolveShowsLearnsAndApplies(t *testing.T) {
	t.Parallel()
	dir, model := t.TempDir(), archivist(greeter)
	file, notes := putText(t, dir, "greeting", "hi\n"), filepath.Join(dir, "notes")
	putText(t, dir, ".env", "OPENAI_API_KEY=x\n")
	command := slices.Concat([]string{"solve", "Greet.", "--workspace", dir, "--out", filepath.Join(dir, "runs"), "--check", "grep HELLO greeting || ! echo too quiet", "--memory", notes}, served(t, model))

	agentrt(t, 2, command...).says(t, "add --learn")
	r := agentrt(t, 0, append(command, "--learn")...)
	r.says(t, "[1] bash: ls -A", "The check failed", "too quiet", "with this episode")
	if r.stdout != "diff --git a/greeting b/greeting\n--- a/greeting\n+++ b/greeting\n@@ -1 +1 @@\n-hi\n+hello\n" || strings.Contains(r.stderr, ".env") || strings.Contains(r.stderr, "\033") {
		t.Error(r)
	}
	if agentrt(t, 0, append(command, "--learn")...).says(t, "already attempted"); len(model.Requests()) != 3 {
		t.Errorf("%d calls", len(model.Requests()))
	}

	agentrt(t, 0, append(command, "--learn", "--again")...).says(t, "using 1 lessons", "The check passed", "notes-v2")
	if m := memoryAt(t, notes+"-v2"); !m.Episodes[1].Success || m.Episodes[1].Steps != 2 || strings.Contains(textBelow(t, filepath.Join(m.Dir, "raw")), archivistsLesson) {
		t.Errorf("%+v", m.Episodes)
	}
	if textBelow(t, file) != "hi\n" {
		t.Fatal("the workspace changed without --apply")
	}
	paid := len(model.Requests())
	report := gjson.Parse(agentrt(t, 0, append(command, "--apply", "--json")...).stdout)
	if textBelow(t, file) != "HELLO\n" || len(model.Requests()) != paid || !report.Get("applied").Bool() || !report.Get("success").Bool() {
		t.Errorf("after %d more calls: %s", len(model.Requests())-paid, report.Raw)
	}
	agentrt(t, 0, "export", "--out", filepath.Join(t.TempDir(), "t.json"), report.Get("transcript").Str)
}

func TestSolveWithNoCheckIsGradedOnlyToLearn(t *testing.T) {
	t.Parallel()
	dir, out := t.TempDir(), t.TempDir()
	command := slices.Concat([]string{"solve", "Greet.", "--workspace", dir, "--out", out}, served(t, archivist(greeter)))
	if report := agentrt(t, 0, append(command, "--json")...).stdout; gjson.Get(report, "success").Type != gjson.Null || gjson.Get(report, "files.0").Str != "greeting" {
		t.Error(report)
	}
	agentrt(t, 2, append(command, "--learn")...).says(t, "--memory")
	agentrt(t, 2, append(command, "in", "capitals")...).says(t, "in quotes")
	agentrt(t, 0, append(command, "--learn", "--memory", filepath.Join(out, "notes"))...)
	if e := memoryAt(t, filepath.Join(out, "notes")).Episodes[0]; e.GradedBy != "judge (model-labelled)" {
		t.Errorf("%+v", e)
	}
}

func TestSolveLearnsNothingFromACheckThatCannotRun(t *testing.T) {
	t.Parallel()
	dir, out, model := t.TempDir(), t.TempDir(), archivist(greeter)
	putText(t, dir, "test.sh", "nosuchgo test\n")
	command := slices.Concat([]string{"solve", "Greet.", "--workspace", dir, "--out", out, "--learn", "--memory", filepath.Join(out, "notes")}, served(t, model))
	if agentrt(t, 2, append(command, "--check", "nosuchgo test")...).says(t, "has no nosuchgo", "--toolchain"); len(model.Requests()) > 0 {
		t.Error("the attempt was paid for")
	}
	agentrt(t, 2, append(command, "--check", "bash test.sh")...).says(t, "could not run nosuchgo", "Files changed: 1")
	if found, _ := filepath.Glob(filepath.Join(out, "notes*")); len(found) > 0 || len(model.Requests()) != 2 {
		t.Errorf("%d calls, and %q", len(model.Requests()), found)
	}
}
