package e2e_test

import (
	"bufio"
	"context"
	"crypto/sha256"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/memory"
)

func guide(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../docs/guides/evaluate-your-method.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// guideMethod saves the guide's method, with these lines added to its class, and returns its path.
func guideMethod(t *testing.T, more ...string) string {
	t.Helper()
	testenv.Program(t, "python3")
	path, source := filepath.Join(t.TempDir(), "tips.py"), captured("(?s)```python\n(.*?)```", guide(t))
	for _, line := range more {
		source += "\n    " + line
	}
	if err := os.WriteFile(path, []byte(source+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAResearcherFollowsTheGuide(t *testing.T) {
	t.Parallel()
	bedroom := []string{"Desk: Book Pen CD", "Shelf", "Shelf: DeskLamp"}
	data := testgames.Write(t,
		testgames.Game{ID: testgames.LampTrain, Task: "look at pen under the desklamp.", Room: bedroom},
		testgames.Game{ID: testgames.LampTest, Task: "look at book under the desklamp.", Room: bedroom},
		testgames.Game{ID: testgames.LampTest + "1", Task: "look at book under the desklamp.", Room: bedroom},
	)
	company, dir := lampCompany(), filepath.Dir(guideMethod(t))
	var tips atomic.Int64
	var victim atomic.Pointer[exec.Cmd]
	flags := append(served(t, agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if !strings.HasPrefix(req.Messages[0].Text, "Give one tip") {
			return company.Complete(ctx, req)
		}
		if tips.Add(1) == 3 { // the frozen build asks once, so one order is half learnt
			_ = victim.Load().Process.Kill()
		}
		return agenttest.Say(company.lesson), nil
	})), "--data", data, "--sandbox", "none", "--trials", "2", "--concurrency", "1")

	var printed []string
	for _, line := range regexp.MustCompile(`(?m)^agentrt (.*)$`).FindAllStringSubmatch(guide(t), -1) {
		args := strings.Fields(line[1])
		if args[0] == "run" {
			args = append(args, flags...)
		}
		run := func() ([]byte, error) {
			cmd := process(args...)
			var output strings.Builder
			cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			victim.Store(cmd)
			err := cmd.Wait()
			return []byte(output.String()), err
		}
		output, err := run()
		if slices.Contains(args, "--dry-run") && tips.Load()+int64(len(company.heard)) > 0 {
			t.Error("the dry run called the model")
		} else if slices.Contains(args, "--online") && !slices.Contains(args, "--dry-run") {
			if err == nil {
				t.Fatal("the online run was not killed")
			}
			output, err = run()
		}
		if printed = append(printed, string(output)); err != nil {
			t.Fatalf("agentrt %s: %v\n%s", line[1], err, output)
		}
	}
	if tips.Load() != 1+4+1 {
		t.Errorf("%d tips were asked for, want one frozen, four online, and the one that the kill cut off", tips.Load())
	}
	table := printed[len(printed)-1]
	for _, want := range []string{"scripted, online", `python:tips.py & \textbf{100.0}`, `python:tips.py & \textbf{50.0}`, "python:tips.py last=2"} {
		if !strings.Contains(table, want) || !strings.Contains(printed[0], "python:tips.py") {
			t.Errorf("the table lacks %q:\n%s", want, table)
		}
	}
	for _, curve := range []string{"*online*_position.pdf", "*_sweep-last.svg"} {
		if found, _ := filepath.Glob(filepath.Join(dir, "figures", curve)); len(found) != 1 {
			t.Errorf("want one figure %s, got %v", curve, found)
		}
	}
	source, _ := os.ReadFile(filepath.Join(dir, "tips.py"))
	trials, _ := results.Find(filepath.Join(dir, "runs"))
	for _, trial := range trials {
		if own := string(trial.Treatment.Advise); strings.HasPrefix(trial.Arm, "python") {
			_, err := os.Stat(filepath.Join(trial.MemoryDir(), "state", "tips.json"))
			if !strings.Contains(own, fmt.Sprintf("%x", sha256.Sum256(source))) || !strings.Contains(own, `"last"`) || err != nil {
				t.Errorf("%s records %s, and its state: %v", trial.Dir, own, err)
			}
		}
	}
}

func TestAPythonMethodsFaultIsAnErrorAndNeverAZero(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		code   string
		status int
		want   []string
	}{
		{"def advise(self, task): return 1 / 0", 1, []string{"Traceback", "tips.py", "ZeroDivisionError"}},
		{"def learn(self, episode): print('noise'); raise KeyError('lost')", 1, []string{"Traceback", "KeyError: 'lost'"}},
		{"def learn(self, episode): import os; print('last words'); os._exit(7)", 1, []string{"exit status 7", "last words"}},
		{"def advise(self, task): return None", 1, []string{"must return a str"}},
		{"def learn(self, episode): self.embed(['a'])", 1, []string{"--embed-model"}},
		{"def save(self, folder): pass", 1, []string{"saved no file"}},
		{"def broken(:", 2, []string{"SyntaxError", "tips.py"}},
	}[:testenv.Soak(2, 7)] {
		d, out := newDesk(t), t.TempDir()
		d.run(t, c.status, out, "--method", "python:"+guideMethod(t, c.code), "--online", "--task", "test-0").says(t, c.want...)
		for _, rows := range rowsByArm(t, out) {
			if slices.ContainsFunc(rows, func(r results.Row) bool { return r.Status == results.StatusOK && !r.Success }) {
				t.Errorf("%s became a zero", c.code)
			}
		}
	}
}

func TestAPythonMethodMayBeMendedUntilItHasScores(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	d, out, path := newDesk(t), t.TempDir(), guideMethod(t, "def learn(self, episode): raise KeyError('lost')")
	args := []string{"--method", "python:" + path, "--train-limit", "1", "--task", "test-1"}
	d.run(t, 1, out, args...).says(t, "KeyError")
	for i, status := range []int{0, 2} {
		if err := os.Rename(guideMethod(t, fmt.Sprint("# edit ", i)), path); err != nil {
			t.Fatal(err)
		}
		d.run(t, status, out, args...)
	}
	if d.count("agent train-", "") != 1 {
		t.Error("the training episode was paid for again")
	}

	view := process("view", out, "--port", "0")
	output, _ := view.StdoutPipe()
	view.Stderr = view.Stdout
	if err := view.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = view.Process.Kill(), view.Wait() }()
	line, _ := bufio.NewReader(output).ReadString('\n')
	query := url.Values{"task": {"test-1"}}
	response, err := http.Get(captured(`(http://[\d.:]+)`, line) + "/compare?" + query.Encode())
	if err != nil {
		t.Fatal(line, err)
	}
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); !strings.Contains(html.UnescapeString(string(page)), d.writers.lesson) {
		t.Errorf("the viewer does not show the advice: %.2000s", page)
	}
}

func TestAPythonMethodIsBudgetedAndPaysNothingTwice(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	// It swallows errors, and has the time and a random id in its prompt, as libraries do.
	method := "python:" + guideMethod(t, "def learn(self, episode):",
		"    import datetime, uuid",
		"    try: self.tips.append(self.ask(f'Give one tip. {datetime.datetime.now().isoformat()} {uuid.uuid4()} {episode}'))",
		"    except Exception: return",
		"    again = self.attempt(episode, self.tips[-1])",
		"    assert again.success and again.task == episode.task")
	args, calm, d := []string{"--method", method, "--online", "--limit", "3"}, t.TempDir(), newDesk(t)
	newDesk(t).run(t, 0, calm, args...)
	out, asked := t.TempDir(), 0
	d.before = func(role, _ string) (*agent.Response, error) {
		if role == "learner" {
			if asked++; asked == 2 {
				return nil, &agent.Fault{Kind: agent.FaultFatal, Message: "the key was revoked"}
			}
		}
		return nil, nil
	}
	if r := d.runIn(t.Context(), nil, out, args...); r.status == 0 || !strings.Contains(r.stderr, "revoked") {
		t.Fatalf("a swallowed fault must stop the run: %v", r)
	}
	d.run(t, 3, out, append(args, "--budget", "0.0041")...)
	d.run(t, 0, out, args...).says(t, "on 9 calls")
	if d.count("learner", "") != 3 || d.count("agent", "") != 6 || d.count("", hiddenAnswer) > 0 || !reflect.DeepEqual(learntBy(t, out), learntBy(t, calm)) {
		t.Errorf("%d tips and %d episodes, want 3 and 6 and the results of an undisturbed run", d.count("learner", ""), d.count("agent", ""))
	}
	d.run(t, 2, out, append(args, "--advise", "last=many")...).says(t, "same type")
}

func TestWhatAPythonAdvisorAsksWhileLoadingIsPaidOnce(t *testing.T) {
	t.Parallel()
	method := "python:" + guideMethod(t, "def load(self, folder): self.tips = [self.ask('Give one tip. Loading.')]")
	d, out := newDesk(t), t.TempDir()
	args := []string{"--method", method, "--train-limit", "1", "--limit"}
	d.run(t, 0, out, append(args, "1")...)
	d.run(t, 0, out, append(args, "3")...)
	rows := rowsByArm(t, out)[method]
	if d.count("learner", "Loading") != 1 || len(rows) != 3 || slices.ContainsFunc(rows, func(r results.Row) bool { return !r.Success || *r.Cost != 0.001 }) {
		t.Errorf("loading asked %d times, and the rows are %+v", d.count("learner", "Loading"), rows)
	}
	d.run(t, 0, t.TempDir(), append(args, "3", "--replay", out)...)
	onlyItsLessons := []string{"memory", "audit", onlyMemory(t, out), "--env", "alfworld", "--method", method, "--dry-run"}
	agentrt(t, 2, onlyItsLessons...).says(t, "advises from files of its own")
}

func TestTheExamplesRunTheRealPackages(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]func(lesson, text string) agent.Response{
		"mem0": func(lesson, _ string) agent.Response {
			return agenttest.Say(fmt.Sprintf(`{"memory": [{"id": "0", "text": %q}]}`, "File the ticket: "+lesson))
		},
		"ace": func(lesson, text string) agent.Response {
			switch {
			case !strings.Contains(text, "REFLECTED"):
				return agenttest.Call("final_result", map[string]string{"reasoning": "REFLECTED", "correct_approach": "Stamp it.", "key_insight": "REFLECTED"})
			case !strings.Contains(text, "skill_id\":"):
				return agenttest.Call("add_skill", map[string]any{"section": "context", "issue": "Filing", "keywords": []string{"file"}, "insight": lesson})
			}
			return agenttest.Call("final_result", map[string]string{"reasoning": "It is added."})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			python, d, out := testenv.Var(t, "AGENTRT_TEST_"+strings.ToUpper(name)), newDesk(t), t.TempDir()
			d.before = func(role, text string) (*agent.Response, error) {
				if role != "learner" {
					return nil, nil
				}
				return new(answer(d.writers.lesson, text)), nil
			}
			method := "python:../examples/7-python/" + name + ".py"
			run := func(out string, args ...string) []results.Row {
				getenv := func(key string) string { return map[string]string{"AGENTRT_PYTHON": python}[key] }
				if r := d.runIn(t.Context(), getenv, out, append(args, "--method", method, "--embed-model", "vectors")...); r.status != 0 {
					t.Fatal(r)
				}
				return rowsByArm(t, out)[method]
			}
			if rows := run(out, "--online", "--task", "test-1,test-2"); rows[0].Success || !rows[1].Success {
				t.Errorf("it must fail the first task and pass the second: %+v", rows)
			}
			if m, err := memory.Open(onlyMemory(t, out)); err != nil || len(m.Lessons) == 0 || !strings.Contains(m.Lessons[0].Text, d.writers.lesson) {
				t.Errorf("its memory lacks the lesson: %v", err)
			}
			if rows := run(t.TempDir(), "--memory", onlyMemory(t, out), "--task", "test-3"); !rows[0].Success {
				t.Error("the loaded memory gave no advice")
			}
		})
	}
}
