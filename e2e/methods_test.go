package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/ops"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/internal/test/testretail"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/baselines"
	"github.com/agentrt-go/agentrt/memory/daedalus"
	"github.com/agentrt-go/agentrt/memory/wikitrace"
)

// A venue is an env in which a company's agent fails the test task unless it is advised.
type venue struct {
	company *company
	program cli.Program
	flags   []string
	task    string
	// giveaway is in the test task's opening, and in no other task's.
	giveaway string
	// hidden is in the tasks' hidden data, which only a simulated customer may see.
	hidden string
}

func lampVenue(t *testing.T) venue {
	bedroom := []string{"Desk: Book Pen CD", "Shelf", "Shelf: DeskLamp"}
	data := testgames.Write(t,
		testgames.Game{ID: testgames.LampTrain, Task: "look at pen under the desklamp.", Room: bedroom},
		testgames.Game{ID: strings.Replace(testgames.LampTrain, "Pen", "CD", 1), Task: "look at cd under the desklamp.", Room: bedroom},
		testgames.Game{ID: testgames.LampTest, Task: "look at book under the desklamp.", Room: bedroom},
	)
	return venue{
		company: lampCompany(), flags: []string{"--env", "alfworld", "--data", data}, task: testgames.LampTest,
		giveaway: "look at book", hidden: "(:goal",
	}
}

// twoTimeouts is ops with two training tasks, both of the kind that the company can do.
type twoTimeouts struct {
	envs.Env
	envs.Practicer
}

func (e twoTimeouts) Tasks(ctx context.Context, suite string) ([]envs.Task, error) {
	tasks, err := e.Env.Tasks(ctx, suite)
	return slices.DeleteFunc(tasks, func(t envs.Task) bool {
		return suite == "train" && t.ID != "train/timeout-1" && t.ID != "train/timeout-2"
	}), err
}

func opsVenue(t *testing.T) venue {
	env := ops.New()
	goal := func(id string) string {
		seat, err := envs.Opener{Host: envs.Host{Backend: testbox.Any(t)}}.Open(t.Context(), env, envs.Task{ID: id})
		if err != nil {
			t.Fatal(err)
		}
		defer seat.Close()
		return captured(`(The \w+ app.*seconds)`, seat.Brief.Goal)
	}
	tr := &troupe{
		lesson: "Timeouts are in milliseconds, and belong in the .local file.", ending: agenttest.Call("done", nil),
		draft: func(string) (string, map[string]any) {
			return draftOf("The first app should run with its idle timeout at 77 seconds.", "local:idle_timeout = 77000")
		},
		job: func(goal string, taught bool) []agent.Response {
			app, key := strings.Replace(captured(`The (\w+) app`, goal), "first", "*", 1), captured(`its (\w+) timeout`, goal)+"_timeout"
			edit := "s/^$/&/"
			if taught {
				edit = fmt.Sprintf("s/^%s = .*/%[1]s = %s000/", key, captured(`(\d+) seconds`, goal))
			}
			return []agent.Response{agenttest.Call("bash", map[string]string{"command": fmt.Sprintf(`for f in etc/%s.conf.local; do sed -i '%s' $f; grep -H %s $f; done`, app, edit, key)})}
		},
	}
	return venue{
		company: enlist(tr, goal("train/timeout-1")), program: cli.Program{Envs: []envs.Kind{envs.KindOf(twoTimeouts{env, env.(envs.Practicer)})}},
		flags: []string{"--env", "ops"}, task: "test/timeout-1", giveaway: goal("test/timeout-1"),
	}
}

// retailVenue has two training tasks, in which Ada and Ben cancel orders. The test is Ben's again,
// in other words, and its customer's opening is all that sets it apart.
func retailVenue(t *testing.T) venue {
	type object = map[string]any
	actions := func(goal, reason string) (list []object) {
		email, user, order := "ada@example.com", "ada_park_1", "#W0000001"
		if strings.Contains(goal, "ben@") {
			email, user, order = "ben@example.com", "ben_ortiz_2", "#W0000003"
		}
		for i, arguments := range []object{{"email": email}, {"user_id": user}, {"order_id": order, "reason": reason}} {
			list = append(list, object{"name": []string{"find_user_id_by_email", "get_user_details", "cancel_pending_order"}[i], "arguments": arguments})
		}
		return list
	}
	const hidden, mistake = "SECRET-SCENARIO", "ordered by mistake"
	var tasks []object
	for id, email := range []string{"easy_ada@example.com", "ben@example.com", "unseen_ben@example.com"} {
		tasks = append(tasks, object{
			"id":                  fmt.Sprint(id),
			"user_scenario":       object{"instructions": object{"domain": "retail", "reason_for_call": "You want to cancel an order.", "known_info": email, "task_instructions": hidden}},
			"evaluation_criteria": object{"actions": actions(email, mistake), "reward_basis": []string{"DB"}},
		})
	}
	data := testretail.Small(t)
	writeJSONFile(t, filepath.Join(data, "data/tau2/domains/retail/tasks.json"), tasks)
	writeJSONFile(t, filepath.Join(data, "data/tau2/domains/retail/split_tasks.json"), object{"train": []string{"0", "1"}, "test": []string{"2"}})
	tr := &troupe{
		lesson: "Give a mistake as the reason for cancelling.", ending: agenttest.Say("It is cancelled."),
		draft: func(string) (string, map[string]any) {
			_, form := draftOf("", mistake)
			form["purpose"], form["actions"] = "The reason for cancelling.", actions("", mistake)
			form["scenario"] = object{"reason_for_call": "Cancel what you " + mistake + ".", "known_info": "You are ada@example.com.", "behavior": "Give the reason only if asked."}
			return "", form
		},
		job: func(goal string, taught bool) (replies []agent.Response) {
			for _, a := range actions(goal, map[bool]string{true: mistake, false: "no longer needed"}[taught]) {
				replies = append(replies, agenttest.Call(a["name"].(string), a["arguments"]))
			}
			return replies
		},
	}
	return venue{company: enlist(tr, "easy_ada"), flags: []string{"--env", "tau2", "--data", data}, task: "2", giveaway: "unseen_ben", hidden: hidden}
}

// run runs a command in the venue, with the least practice that banks a lesson.
func (v venue) run(t *testing.T, out string, args ...string) ran {
	t.Helper()
	r := runProgram(t.Context(), v.program, slices.Concat(args, v.flags, served(t, v.company), []string{"--out", out})...)
	if r.status != 0 {
		t.Fatal(r)
	}
	return r
}

func briefly() []string {
	return []string{"--practice-tasks", "1", "--build", "successes=1", "--build", "cycles=1", "--build", "cycle_tasks=1"}
}

func TestEveryMethodDiffersOnlyByItsAdviceAndSeesNoTestData(t *testing.T) {
	t.Parallel()
	names := []string{results.Baseline}
	for _, m := range slices.Concat(wikitrace.Methods(), daedalus.Methods(), baselines.Methods()) {
		names = append(names, m.Name)
	}
	for name, open := range map[string]func(*testing.T) venue{"ops": opsVenue, "alfworld": lampVenue, "tau2": retailVenue} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v, out := open(t), t.TempDir()
			args := append(briefly(), "--method", strings.Join(names, ","), "--task", v.task, "--advise", "selected=1")
			v.run(t, out, append([]string{"build"}, args...)...)
			if roles := v.company.roles(v.giveaway); v.giveaway == "" || roles != nil {
				t.Errorf("the test task %q reached %q while memories were built", v.giveaway, roles)
			}
			v.run(t, out, append([]string{"run"}, args...)...)
			if roles := v.company.roles(v.giveaway); !slices.Contains(roles, "agent") || !slices.Contains(roles, "You rank heuristics") {
				t.Errorf("the agent and an advisor should see the test task's opening; those who did: %q", roles)
			}
			if roles := v.company.roles(v.hidden); v.hidden != "" && roles != nil && !slices.Equal(roles, []string{"customer"}) {
				t.Errorf("hidden data reached %q", roles)
			}
			checkMemoriesAreClean(t, v, out)
			checkArmsAreAlike(t, out, len(names))
		})
	}
}

func TestAnotherModelInOneRoleIsAskedOnlyThatRolesCalls(t *testing.T) {
	t.Parallel()
	v, out := lampVenue(t), t.TempDir()
	v.flags = append(v.flags, briefly()...)
	build := func(label string, flags ...string) []string {
		var arms []map[string]string
		for _, m := range slices.Concat(wikitrace.Methods(), daedalus.Methods(), baselines.Methods()) {
			arms = append(arms, map[string]string{"method": m.Name, "label": m.Name + label})
		}
		config, _ := json.Marshal(map[string]any{"arms": arms})
		file := filepath.Join(t.TempDir(), "arms.json")
		if err := os.WriteFile(file, config, 0o600); err != nil {
			t.Fatal(err)
		}
		v.company.heard = nil
		v.run(t, out, append([]string{"build", "--config", file}, flags...)...)
		return v.company.roles("")
	}
	if roles := build(""); len(roles) < 15 {
		t.Fatalf("the first builds asked only %q", roles)
	}
	if roles := build(" again", "--effort", "consolidator=high", "--effort", "compiler=high", "--user-model", "other"); !slices.Equal(roles, []string{"Consolidator", compilerRole}) {
		t.Errorf("with another consolidator and compiler, these were asked: %q", roles)
	}
}

func checkMemoriesAreClean(t *testing.T, v venue, out string) {
	t.Helper()
	const built = 10 // three of the thirteen methods use another's
	found := 0
	err := filepath.WalkDir(filepath.Join(out, "memories"), func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || strings.HasSuffix(path, ".tasks.json") { // generated tasks lie beside a memory
			return err
		}
		data, err := os.ReadFile(path)
		for _, secret := range []string{v.giveaway, v.hidden, secretCondition, secretReason} {
			if secret != "" && strings.Contains(string(data), secret) {
				t.Errorf("%s holds %q", path, secret)
			}
		}
		if err != nil || d.Name() != "memory.json" {
			return err
		}
		found++
		m, err := memory.Open(filepath.Dir(path))
		if err == nil && (slices.Contains(m.Sources, v.task) || slices.ContainsFunc(m.Lessons, func(l memory.Lesson) bool { return len(l.Evidence) == 0 })) {
			t.Errorf("the memory of %s comes from the test task, or has a lesson with no evidence: %v %+v", m.Builder, m.Sources, m.Lessons)
		}
		return err
	})
	if err != nil || found != built {
		t.Errorf("found %d memories, want %d: %v", found, built, err)
	}
}

// checkArmsAreAlike checks that each arm's one episode began as the baseline's did, but for its
// advice, and that it passed if and only if it had some.
func checkArmsAreAlike(t *testing.T, out string, arms int) {
	t.Helper()
	trials, err := results.Find(out)
	if err != nil || len(trials) != arms {
		t.Fatalf("%d trials, want %d: %v", len(trials), arms, err)
	}
	baseline := trials[slices.IndexFunc(trials, func(tr results.Trial) bool { return tr.Method == results.Baseline })]
	_, plain := onlyEpisode(t, baseline)
	for _, trial := range trials {
		row, episode := onlyEpisode(t, trial)
		if row.Success != (trial.Method != results.Baseline) {
			t.Errorf("%s: %+v", trial.Arm, row.Result)
		}
		advice, start := episode.Start.Advice, episode.Start
		if start.Advice = plain.Start.Advice; !reflect.DeepEqual(start, plain.Start) || !reflect.DeepEqual(trial.Conditions, baseline.Conditions) {
			t.Errorf("%s has other instructions, tools or conditions than the baseline", trial.Arm)
		}
		want, got := plain.Messages(), episode.Messages()
		opening := slices.IndexFunc(want, func(m agent.Message) bool { return m.Role == agent.RoleUser })
		want[0].Text, want[opening].Text = advice.SystemPrompt(want[0].Text), advice.FirstMessage(want[opening].Text)
		if !reflect.DeepEqual(got[:opening+1], want[:opening+1]) {
			t.Errorf("%s opens with more than the baseline's messages and its advice:\n%+v", trial.Arm, got[:opening+1])
		}
	}
}

func onlyEpisode(t *testing.T, trial results.Trial) (results.Row, results.Transcript) {
	t.Helper()
	rows, err := trial.Rows()
	if err != nil || len(rows) != 1 {
		t.Fatalf("%s has %d rows: %v", trial.Arm, len(rows), err)
	}
	transcript, err := results.ReadTranscript(filepath.Join(trial.Dir, rows[0].Episode))
	if err != nil {
		t.Fatal(err)
	}
	return rows[0], transcript
}
