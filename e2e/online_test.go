package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
)

// A desk is an env with its model. The agent passes ticket 0 unaided, and any other once its prompt holds the
// learners' lesson or an earlier ticket's result. The desk logs requests and grades in the order they happen.
type desk struct {
	writers *company
	url     string
	// before may fail or answer a request.
	before func(role, text string) (*agent.Response, error)

	mu       sync.Mutex
	log      []heard
	embedded []string
}

const deskTasks, hiddenAnswer = 6, "HIDDEN-ANSWER"

func ticket(id string) string { return "<" + id + ">" }

func newDesk(t *testing.T) *desk {
	d := &desk{writers: lampCompany()}
	server := httptest.NewServer(agenttest.Handler(d))
	t.Cleanup(server.Close)
	d.url = server.URL + "/v1"
	return d
}

func (d *desk) note(role, text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.log = append(d.log, heard{role, text})
}

func (d *desk) count(role, text string) (n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, h := range d.log {
		if strings.HasPrefix(h.role, role) && strings.Contains(h.text, text) {
			n++
		}
	}
	return n
}

func (d *desk) Embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.embedded = append(d.embedded, texts...)
	return agenttest.Embedder{}.Embed(ctx, texts)
}

func (d *desk) Complete(ctx context.Context, req agent.Request) (reply agent.Response, err error) {
	role, text := "learner", agenttest.Text(req)
	id := captured(`^You serve ticket <(.*?)>`, req.Messages[0].Text)
	if id != "" {
		role = "agent " + id
	}
	if d.before != nil {
		if reply, err := d.before(role, text); err != nil {
			return agent.Response{}, err
		} else if reply != nil {
			d.note(role, text)
			return *reply, nil
		}
	}
	d.note(role, text)
	switch {
	case id != "":
		taught := strings.Contains(text, d.writers.lesson) || strings.Contains(text, "It was filed")
		reply = agenttest.Call("file", map[string]bool{"stamped": taught || strings.HasSuffix(id, "-0")})
	case strings.HasPrefix(text, "Give one tip"):
		reply = agenttest.Say(d.writers.lesson)
	case strings.Contains(text, "has done what the user asked for"):
		reply = agenttest.Say(`{"success": true, "reason": "It looks done."}`)
	default:
		if role, reply, err = d.writers.answer(ctx, req); role == "agent" {
			reply = agenttest.Say("I do not know.")
		}
	}
	reply.Usage, reply.Cost = agent.Usage{Input: 10, Output: 10}, new(0.001)
	return reply, err
}

func (d *desk) env() envs.Kind {
	tasks := func(prefix string) (all []envs.Task) {
		for i := range deskTasks {
			all = append(all, envs.Task{ID: fmt.Sprint(prefix, i), Data: json.RawMessage(`"` + hiddenAnswer + `"`)})
		}
		return all
	}
	type arguments struct {
		Stamped bool `json:"stamped"`
	}
	return envs.KindOf(envs.New(envs.Definition{Name: "desk", Train: tasks("train-"), Test: tasks("test-"), Open: func(_ context.Context, task envs.Task, _ envs.Host) (envs.Scene, error) {
		stamped := false
		file := agent.NewTool("file", "File the ticket.", func(_ context.Context, a arguments) (agent.Result, error) {
			stamped = a.Stamped
			return agent.Result{Text: "It was filed as " + ticket(task.ID), Stop: envs.EndedByDone}, nil
		})
		return envs.Scene{
			Brief: envs.Brief{Instructions: "You serve ticket " + ticket(task.ID) + ".", Opening: "File the ticket " + ticket(task.ID) + ".", Tools: []agent.Tool{file}},
			Success: func(context.Context, agent.Run) (bool, error) {
				d.note("graded "+task.ID, "")
				return stamped, nil
			},
		}, nil
	}}))
}

func (d *desk) runIn(ctx context.Context, getenv func(string) string, out string, args ...string) ran {
	flags := []string{"run", "--env", "desk", "--model", "scripted", "--base-url", d.url, "--sandbox", "none", "--attempts", "1", "--out", out}
	return runProgram(ctx, cli.Program{Envs: []envs.Kind{d.env()}, Getenv: getenv}, append(flags, args...)...)
}

func (d *desk) run(t *testing.T, status int, out string, args ...string) ran {
	t.Helper()
	r := d.runIn(t.Context(), nil, out, args...)
	if r.status != status {
		t.Fatalf("%v: want exit %d, got %v", args, status, r)
	}
	return r
}

// learntBy returns all that an online run decides: each episode's position, result and advice, and each memory.
func learntBy(t *testing.T, out string) map[string]string {
	t.Helper()
	trials, err := results.Find(out)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]string{}
	for _, trial := range trials {
		rows, err := trial.Rows()
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range rows {
			transcript, err := results.ReadTranscript(filepath.Join(trial.Dir, r.Episode))
			if err != nil {
				t.Fatal(err)
			}
			advice, _ := json.Marshal(transcript.Start.Advice)
			if r.Position != nil {
				all[fmt.Sprint(r.Key, *r.Position)] = fmt.Sprint(r.Task, r.Status, r.Success, string(advice))
			}
		}
		if trial.Memory != nil {
			all[fmt.Sprint(trial.Key, trial.Conditions.Online != nil)] = trial.Memory.Digest
		}
	}
	return all
}

func TestNothingOfATaskReachesAPromptBeforeItIsGraded(t *testing.T) {
	t.Parallel()
	for i, method := range []string{"insights-only", "insights-labelled", "wikitrace", "ace", "awm", "reasoningbank", "exprag", "store", "python"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			if method == "python" {
				method = "python:" + guideMethod(t)
			}
			d, out, batch := newDesk(t), t.TempDir(), 1+i%2
			d.run(t, 0, out, "--method", method, "--online", "--online-batch", fmt.Sprint(batch), "--seed", "3")
			rows := rowsByArm(t, out)[method]
			if len(rows) != deskTasks || d.count("", hiddenAnswer) > 0 || d.count("", "<train-") > 0 {
				t.Fatalf("%d rows; no prompt may hold hidden data or a training task", len(rows))
			}
			for position, r := range rows {
				graded := slices.IndexFunc(d.log, func(h heard) bool { return h.role == "graded "+r.Task })
				for _, h := range d.log[:graded] {
					if h.role != "agent "+r.Task && strings.Contains(h.text, ticket(r.Task)) {
						t.Errorf("%s reached a prompt of %s before it was graded", r.Task, h.role)
					}
				}
				// AWM learns only from successes, so it is taught from the first on.
				teaches := func(r results.Row) bool { return method != "awm" || r.Success }
				want := r.Task == "test-0" || slices.ContainsFunc(rows[:position/batch*batch], teaches)
				if *r.Position != position || r.Success != want {
					t.Errorf("%s at %d has position %d and success %v", r.Task, position, *r.Position, r.Success)
				}
				if method != "exprag" && teaches(r) && d.count("learner", ticket(r.Task)) == 0 {
					t.Errorf("nothing was learnt from %s", r.Task)
				}
			}
			if m, err := memory.Open(onlyMemory(t, out)); err != nil || len(m.Sources) != deskTasks {
				t.Errorf("the saved memory must name every test task as a source: %v", err)
			}
		})
	}
}

func TestOnlineResultsDoNotDependOnConcurrencyFaultsOrStops(t *testing.T) {
	t.Parallel()
	args := []string{"--method", "no-memory,wikitrace,ace,exprag,store", "--online", "--online-batch", "2", "--trials", "2", "--embed-model", "vectors"}
	calm, calmOut := newDesk(t), t.TempDir()
	calm.run(t, 0, calmOut, append(args, "--concurrency", "1")...).says(t, "test (online)", "95% interval")
	want := learntBy(t, calmOut)
	orders := map[string][]int{}
	for _, rows := range rowsByArm(t, calmOut) {
		for trial := range 2 {
			order := fmt.Sprint(mapped(rows[trial*deskTasks:][:deskTasks], func(r results.Row) string { return r.Task }))
			orders[order] = append(orders[order], trial)
		}
	}
	if len(orders) != 2 {
		t.Errorf("want one order for each trial, shared by the arms: %v", orders)
	}
	if n := len(slices.DeleteFunc(calm.embedded, func(text string) bool { return text != "File the ticket <test-1>." })); n > 3 {
		t.Errorf("one text was embedded %d times, where once as a query and once in each order is enough", n)
	}

	d, out, requests := newDesk(t), t.TempDir(), 0
	var mu sync.Mutex
	d.before = func(string, string) (*agent.Response, error) {
		mu.Lock()
		defer mu.Unlock()
		if requests++; requests%25 > 20 {
			return nil, &agent.Fault{Kind: agent.FaultTransient, Message: "down"}
		}
		return nil, nil
	}
	d.run(t, 3, out, append(args, "--budget", "0.008")...)
	for try := 0; d.runIn(t.Context(), nil, out, append(args, "--concurrency", "9")...).status != 0; try++ {
		if try > 30 {
			t.Fatal("it never finished")
		}
	}
	if got := learntBy(t, out); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	asked := len(d.log)
	if d.run(t, 0, out, args...); len(d.log) != asked {
		t.Error("repeating a finished run called the model")
	}
	replayed, asked := t.TempDir(), calm.count("learner", "")+calm.count("agent", "")
	calm.run(t, 0, replayed, "--replay", calmOut)
	if calm.count("learner", "")+calm.count("agent", "") != asked || len(learntBy(t, replayed)) != len(want) {
		t.Error("the replay called the model, or is incomplete")
	}
}

func mapped[T, U any](items []T, f func(T) U) (out []U) {
	for _, item := range items {
		out = append(out, f(item))
	}
	return out
}

func TestAnOrderGoesOnWithoutATaskThatTheProviderRefuses(t *testing.T) {
	t.Parallel()
	d, out := newDesk(t), t.TempDir()
	d.before = func(role, _ string) (*agent.Response, error) {
		if role == "agent test-2" {
			return nil, &agent.Fault{Kind: agent.FaultRejected, Message: "filtered"}
		}
		return nil, nil
	}
	d.run(t, 1, out, "--method", "exprag", "--online").says(t, "goes on without test-2")
	d.before = nil
	d.run(t, 1, out, "--method", "exprag", "--online")
	for _, r := range rowsByArm(t, out)["exprag"] {
		if (r.Status == results.StatusError) != (r.Task == "test-2") {
			t.Errorf("%s is %s", r.Task, r.Status)
		}
	}
	if d.count("graded", "") != deskTasks-1 {
		t.Errorf("%d episodes were graded", d.count("graded", ""))
	}
}

func TestWithNoFeedbackLearnersJudgeForThemselves(t *testing.T) {
	t.Parallel()
	d, out := newDesk(t), t.TempDir()
	d.run(t, 0, out, "--method", "wikitrace,awm,exprag,store,ace,reasoningbank,python:"+guideMethod(t), "--online", "--feedback", "none", "--task", "test-1,test-2")
	trials, _ := results.Find(out)
	for _, trial := range trials {
		m, err := memory.Open(trial.MemoryDir())
		if rows, _ := trial.Rows(); err != nil || len(m.Episodes) != 2 || rows[0].Success {
			t.Fatalf("%s must fail its first task, and keep both: %v", trial.Arm, err)
		}
		for _, e := range m.Episodes { // the judge always says success
			if e.Outcome() == "failure" || !e.Ungraded && e.GradedBy == "" {
				t.Errorf("%s knows the grade of %s", trial.Arm, e.Task)
			}
		}
	}
	if d.count("learner", "Succeeded: None") != 2 {
		t.Error("the Python method was told a grade")
	}
}

func TestOnlineStartsFromAGivenMemory(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"wikitrace", "exprag", "python:" + guideMethod(t)} {
		d, frozen, out := newDesk(t), t.TempDir(), t.TempDir()
		d.run(t, 0, frozen, "--method", method, "--train-limit", "1", "--task", "test-1")
		if method == "wikitrace" {
			method += ",store"
		}
		d.run(t, 0, out, "--method", method, "--online", "--memory", onlyMemory(t, frozen), "--task", "test-1")
		for _, dir := range []string{frozen, out} {
			for arm, rows := range rowsByArm(t, dir) {
				if !rows[0].Success {
					t.Errorf("%s had no advice for its first task", arm)
				}
			}
		}
		if strings.HasPrefix(method, "exprag") {
			d.run(t, 2, t.TempDir(), "--method", method, "--memory", onlyMemory(t, out), "--task", "test-1").says(t, "--allow-seen")
		}
	}
}

func TestWrongOnlineAndSweepSettingsAreRefusedBeforeSpending(t *testing.T) {
	t.Parallel()
	d, begun := newDesk(t), t.TempDir()
	d.run(t, 0, begun, "--method", "no-memory", "--online", "--limit", "2")
	asked := len(d.log)
	for args, want := range map[string]string{
		"--method wikitrace,daedalus --online":                 "daedalus cannot learn online",
		"--method expel --online":                              "expel cannot learn online",
		"--method store":                                       "add --online",
		"--feedback none":                                      "add --online",
		"--online --feedback some":                             "feedback",
		"--online --online-batch 0":                            "at least 1",
		"--sweep lessons":                                      "KEY=A,B,C",
		"--sweep lessons=1,1":                                  "repeats",
		"--sweep lesions=1,2":                                  "none of these arms",
		"--sweep lessons=1,many":                               "lessons",
		"--sweep train-limit=0,1":                              "from 1",
		"--sweep train-limit=1,7":                              "only 6 training tasks",
		"--sweep train-limit=1,2 --online":                     "none of these arms",
		"--sweep lessons=1 --sweep similar=1":                  "one setting",
		"--env ops":                                            "ops needs a sandbox",
		"--image debian":                                       "--image",
		"--method python:absent.py":                            "absent.py",
		"--method ruby:a.rb":                                   "python:FILE",
		"--method no-memory --online --limit 3 --out " + begun: "the set of test tasks",
		"--method exprag --online --limit 3 --out " + begun:    "the set of test tasks",
	} {
		d.run(t, 2, t.TempDir(), strings.Fields(args)...).says(t, want)
	}
	if len(d.log) != asked {
		t.Error("a refused command called the model")
	}
}

func TestASweepSharesWhatIsPaidFor(t *testing.T) {
	t.Parallel()
	d, out := newDesk(t), t.TempDir()
	d.run(t, 0, out, "--limit", "2", "--sweep", "train-limit=1,2,4")
	d.run(t, 0, out, "--limit", "2", "--train-limit", "4", "--sweep", "similar=1,2")
	if episodes, calls := d.count("agent train-", ""), d.count("learner", ""); episodes != 4 || calls != 4 {
		t.Errorf("%d training episodes and %d compilations, where 4 of each serve every arm", episodes, calls)
	}
	d.run(t, 0, out, "--limit", "2", "--train-limit", "4", "--sweep", "lessons=1,3")
	if episodes, calls := d.count("agent train-", ""), d.count("learner", ""); episodes != 4 || calls != 8 {
		t.Errorf("%d training episodes and %d compilations, where only lessons=1 compiles again", episodes, calls)
	}
	trials, _ := results.Find(out)
	for _, trial := range trials {
		if s := trial.Sweep; s != nil && s.Setting == "train_limit" && (fmt.Sprint(trial.Memory.Lessons) != s.Value || trial.Arm != "wikitrace train_limit="+s.Value) {
			t.Errorf("%s has %d lessons", trial.Arm, trial.Memory.Lessons)
		}
	}
	figures := t.TempDir()
	agentrt(t, 0, "analyze", out, "--plots", figures)
	svg, err := os.ReadFile(filepath.Join(figures, "desk-test-scripted_sweep-train-limit.svg"))
	if len(trials) != 8 || err != nil || !strings.Contains(string(svg), "Training tasks") {
		t.Errorf("%d arms; the plot of training size: %v", len(trials), err)
	}
}

func TestWithNoSandboxThePresetOffersOnlyTheEnvsTools(t *testing.T) {
	t.Parallel()
	v, out := retailVenue(t), t.TempDir()
	r := runProgram(t.Context(), v.program, slices.Concat([]string{"run", "--preset", "daedalus-paper", "--method", "no-memory,insights-only,wikitrace", "--trials", "1",
		"--task", v.task, "--out", out, "--aux-model", "scripted", "--user-model", "scripted", "--embed-model", "scripted"}, v.flags, served(t, v.company), []string{"--sandbox", "none"})...)
	trials, _ := results.Find(out)
	if r.status != 0 || len(trials) != 3 {
		t.Fatal(r)
	}
	for _, trial := range trials {
		_, transcript := onlyEpisode(t, trial)
		offered := mapped(transcript.Start.Tools, func(tool agent.ToolSpec) string { return tool.Name })
		descends := len(transcript.Start.Advice.Tools) > 0
		if slices.Contains(offered, "bash") || slices.Contains(offered, "read") || !slices.Contains(offered, "cancel_pending_order") ||
			descends != (trial.Arm == "wikitrace") || trial.Conditions.Sandbox != "none" {
			t.Errorf("%s was offered %v, and memory tools: %v", trial.Arm, offered, descends)
		}
	}
}
