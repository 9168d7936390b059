package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/ops"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/memory"
)

const wrongLampLesson = "A lamp task ends when the lamp is on, so there is no need to hold the object."

// lampPlay takes the object to the lamp, unless it has been told not to bother.
func lampPlay(req agent.Request) agent.Response {
	object := "pen"
	if strings.Contains(req.Messages[1].Text, "look at book") {
		object = "book"
	}
	script := []string{"go to desk 1", "take " + object + " 1 from desk 1", "go to shelf 2", "use desklamp 1", "done"}
	if strings.Contains(agenttest.Text(req), wrongLampLesson) {
		script = script[2:]
	}
	return actCall(script[min(repliesSoFar(req), len(script)-1)])
}

// plantedMemory has n harmless lessons, and the wrong one as insight-0004.
func plantedMemory(t *testing.T, n int) string {
	draft := memory.Draft{Origin: memory.Origin{Builder: "wikitrace", Env: "alfworld"}}
	source := draft.Add(memory.Episode{Task: testgames.LampTrain, Goal: "look at pen under the desklamp", Turns: []memory.Turn{
		{Turn: 0, Type: "function_call", Role: agent.RoleAssistant, Name: "act", Arguments: []byte(`{"command":"use desklamp 1"}`), Result: "You turn on the desklamp 1."},
	}})
	for i := range n {
		draft.Lessons = append(draft.Lessons, memory.Lesson{Text: fmt.Sprintf("Cabinet %d has to be opened first, and often holds mugs or plates.", i), Topic: "kitchens"})
	}
	draft.Lessons = slices.Insert(draft.Lessons, 4, memory.Lesson{Title: "Leave the object under the desklamp", Text: wrongLampLesson, Topic: "lamps", Evidence: []string{source}})
	m, err := draft.Save(filepath.Join(t.TempDir(), "my memory"))
	if err != nil {
		t.Fatal(err)
	}
	return m.Dir
}

func printedJSON[T any](t *testing.T, r ran) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &value); err != nil {
		t.Fatalf("%v: %v", err, r)
	}
	return value
}

func TestAWrongLessonIsFoundExplainedAndForgotten(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	dir, data, out := plantedMemory(t, 7), lampGames(t), t.TempDir()
	common := append(served(t, agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		calls.Add(1)
		return lampPlay(req), nil
	})), "--data", data, "--price", "1,1")
	command := func(status int, args ...string) ran {
		t.Helper()
		return agentrt(t, status, slices.Concat(args, common)...)
	}
	passes := func(memory string, more ...string) bool {
		t.Helper()
		out := t.TempDir()
		command(0, append([]string{"run", "--env", "alfworld", "--method", "wikitrace", "--memory", memory, "--out", out}, more...)...)
		return rowsByArm(t, out)["wikitrace"][0].Success
	}
	auditing := []string{"memory", "audit", dir, "--out", out, "--episodes", "64"}
	command(0, append(auditing, "--dry-run")...).says(t, "64 episodes on 8 lessons can find a lesson that shifts success by 43 points")
	command(0, "memory", "explain", dir, "--task", testgames.LampTest, "--out", out, "--dry-run").says(t, "explain", "nothing was spent")
	command(2, append(auditing, "--train-suite", "valid-unseen")...).says(t, "never plays test tasks")
	command(2, append(auditing, "--fdr", "5")...).says(t, "such as 0.05")
	command(2, "memory", "explain", dir, "--out", out).says(t, "--task")
	agentrt(t, 2, "memory", "forget", dir, "--harmful").says(t, "has not been audited")
	agentrt(t, 2, "memory", "forget", dir, "insight-0099").says(t, "insight-0099")
	agentrt(t, 2, "memory", "forget", dir, "insight-0001", "--out", filepath.Join(dir, "new")).says(t, "never changed")
	if calls.Load() != 0 {
		t.Fatalf("%d calls were made before any work was asked for", calls.Load())
	}
	if passes(dir) {
		t.Fatal("the wrong lesson does not break the task")
	}

	command(3, append(auditing, "--budget", "0.03")...).says(t, "larger --budget")
	report := printedJSON[auditReport](t, command(0, append(auditing, "--json")...))
	if got := report.harmful(); !slices.Equal(got, []string{"insight-0004"}) || !slices.Equal(report.Tasks, []string{testgames.LampTrain}) {
		t.Fatalf("the audit accuses %v: %+v", got, report)
	}
	paid := calls.Load()
	command(0, auditing...).says(t, "Harms: 1. Helps: 0. Unknown at this budget: 7.")
	if trials, _ := results.Find(out); calls.Load() != paid || len(trials) > 0 {
		t.Errorf("repeating the audit made %d calls, and it wrote %d trials", calls.Load()-paid, len(trials))
	}
	mended := filepath.Join(t.TempDir(), "mended")
	agentrt(t, 0, "memory", "forget", dir, "--harmful", "--out", mended).says(t, "Forgot 1 lesson", "insight-0004")
	if !passes(mended) {
		t.Error("forgetting what the audit found does not restore the task")
	}

	explained := command(0, "memory", "explain", dir, "--task", testgames.LampTest, "--out", out, "--trials", "4")
	explained.says(t, "only insight-0004 ", wrongLampLesson, "step-0000 (failure)")
	agentrt(t, 0, "memory", "show", dir).says(t, "Audit: harms: -100.0 points", "Regression: makes "+testgames.LampTest+" fail")
	tainted := printedJSON[struct{ Path string }](t, agentrt(t, 0, "memory", "forget", dir, "insight-0004", "--json")).Path
	command(2, "run", "--env", "alfworld", "--memory", tainted, "--out", t.TempDir()).says(t, "--allow-seen")
	if !passes(tainted, "--allow-seen") {
		t.Error("forgetting what the explanation named does not restore the task")
	}
	agentrt(t, 0, "memory", "check", dir).says(t, "ok: 8 lessons")
}

// The agent is misled by the wrong lesson's text or title, and looks for them all over its memory.
func TestALessonThatIsLeftOutCannotBeReachedByDescending(t *testing.T) {
	t.Parallel()
	dir, data := plantedMemory(t, 4), lampGames(t)
	var searches atomic.Int64
	flags := served(t, agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		if !strings.Contains(req.Messages[0].Text, "# Memory") {
			return lampPlay(req), nil
		} else if repliesSoFar(req) > 0 {
			found := req.Messages[3].Text
			if searches.Add(1); !strings.Contains(found, "You turn on the desklamp 1") {
				t.Errorf("the evidence cannot be read: %s", found)
			}
			req.Messages = slices.Delete(slices.Clone(req.Messages), 2, 4)
			if strings.Contains(found, "Leave the object") || strings.Contains(found, "insight-0004") {
				req.Messages[0].Text += wrongLampLesson
			}
			return lampPlay(req), nil
		} else if slices.ContainsFunc(req.Tools, func(tool agent.ToolSpec) bool { return tool.Name == "bash" }) {
			return agenttest.Call("bash", map[string]string{"command": "grep -r -e desklamp -e insight-0004 /work/corpus"}), nil
		}
		return agenttest.Call("memory_grep", map[string]string{"text": "desklamp"}), nil
	}))
	out := t.TempDir()
	common := append(flags, "--method", "wikitrace", "--data", data, "--out", out)
	agentrt(t, 0, slices.Concat([]string{"memory", "explain", dir, "--task", testgames.LampTest, "--trials", "3"}, common)...).
		says(t, "with wikitrace", "only insight-0004      0 of 3", "all the other lessons  3 of 3")
	report := printedJSON[auditReport](t, agentrt(t, 0, slices.Concat([]string{"memory", "audit", dir, "--episodes", "40", "--json"}, common, []string{"--sandbox", "none"})...))
	if got := report.harmful(); !slices.Equal(got, []string{"insight-0004"}) || report.Method != "wikitrace" || searches.Load() == 0 {
		t.Errorf("the audit accuses %v: %+v", got, report)
	}
	if left, _ := filepath.Glob(filepath.Join(out, ".saving-*")); len(left) > 0 {
		t.Errorf("episodes left their memories behind: %v", left)
	}
}

// auditReport is the part of `memory audit --json` that these tests read.
type auditReport struct {
	Method  string
	Planned int `json:"planned_episodes"`
	Tasks   []string
	Effects []struct{ Lesson, Verdict string }
}

func (r auditReport) harmful() (ids []string) {
	for _, e := range r.Effects {
		if e.Verdict == "harms" {
			ids = append(ids, e.Lesson)
		}
	}
	return ids
}

func TestAnAuditSizedByItsBudgetKeepsThatSize(t *testing.T) {
	t.Parallel()
	args := slices.Concat([]string{"memory", "audit", plantedMemory(t, 4), "--data", lampGames(t), "--out", t.TempDir(), "--price", "1,1", "--json"},
		served(t, agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) { return actCall("done"), nil })))
	first := printedJSON[auditReport](t, agentrt(t, 0, append(args, "--budget", "2")...))
	again := printedJSON[auditReport](t, agentrt(t, 0, append(args, "--budget", "200")...))
	const fullSize = 1100 // the episodes that detect 10 points among five lessons
	if first.Planned >= fullSize || again.Planned != first.Planned {
		t.Errorf("planned %d episodes, and then %d", first.Planned, again.Planned)
	}
}

func TestAReviewIsMarkedModelLabelled(t *testing.T) {
	t.Parallel()
	dir := plantedMemory(t, 4)
	args := slices.Concat([]string{"memory", "audit", dir, "--review", "--out", t.TempDir()}, served(t, agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		if strings.Contains(req.Messages[1].Text, `<lesson id="insight-0004">`) {
			return agenttest.Say(`{"label": "contradicted", "reason": "The lamp was on, and the task failed.", "citations": [{"episode": "step-0000", "turn": 0, "quote": "You turn on"}]}`), nil
		}
		return agenttest.Say(`{"label": "unsupported", "reason": "There are no episodes."}`), nil
	})))
	agentrt(t, 0, append(args, "--dry-run", "--price", "1,1")...).says(t, "review", "5-7", "$0.02-$0.14")
	agentrt(t, 0, args...).says(t, "Model-labelled by scripted", "1 contradicted", "4 with no evidence")
	agentrt(t, 0, "memory", "show", dir, "insight-0004").says(t, "Review (model-labelled): contradicted", `step-0000, turn 0: "You turn on"`)
}

func TestAMemoryLargerThanTheContext(t *testing.T) {
	t.Parallel()
	var largest atomic.Int64
	dir, out, config := plantedMemory(t, 400), t.TempDir(), filepath.Join(t.TempDir(), "small.yaml")
	if err := os.WriteFile(config, []byte("models: {agent: {name: scripted, context: 8000}}\narms: [{method: no-memory}, {method: wikitrace}, {method: daedalus}]"), 0o644); err != nil {
		t.Fatal(err)
	}
	args := slices.Concat([]string{"run", "--env", "alfworld", "--data", lampGames(t), "--memory", dir, "--out", out, "--config", config},
		served(t, agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
			largest.Store(max(largest.Load(), int64(len(agenttest.Text(req)))))
			if repliesSoFar(req) == 0 && strings.Contains(req.Messages[0].Text, "kitchens (400)") {
				return agenttest.Call("memory_search", map[string]string{"query": "cabinet 387"}), nil
			}
			return actCall("done"), nil
		})))
	agentrt(t, 2, args...).says(t, "401 lessons", "context of 8000", "--memory-tokens 2000")
	agentrt(t, 2, append(args, "--memory-tokens", "50")...).says(t, "no room for a lesson")
	if largest.Load() > 0 {
		t.Fatal("a model was called before the memory was found too large")
	}
	agentrt(t, 0, append(args, "--memory-tokens", "2000")...)
	for _, arm := range []string{"wikitrace", "daedalus"} {
		row, trial := rowsByArm(t, out)[arm][0], filepath.Join(out, "trials/alfworld/valid-unseen", arm, "trial-00")
		transcript, err := results.ReadTranscript(filepath.Join(trial, row.Episode))
		if err != nil {
			t.Fatal(err)
		}
		stored, _ := results.ReadTrial(trial)
		if shown := transcript.Start.Advice.Shown; row.Shown != len(shown) || row.Shown > 100 || !slices.Contains(shown, "insight-0004") || stored.Treatment.MemoryTokens != 2000 || row.Descended {
			t.Errorf("%s was shown %v: %+v", arm, shown, row)
		}
		if found := transcript.Messages()[3].Text; !strings.HasPrefix(found, "[insight-0388]") {
			t.Errorf("%s's search gave %q", arm, found)
		}
	}
	agentrt(t, 2, append(args, "--memory-tokens", "1900")...).says(t, "--memory-tokens (memory_tokens in a config) was 2000")
	agentrt(t, 0, "memory", "search", dir, "cabinet", "387", "--top", "1").says(t, "insight-0388")
	server := args[slices.Index(args, "--base-url")+1]
	agentrt(t, 0, "memory", "search", dir, "zebra", "--embed-model", "scripted", "--base-url", server, "--out", t.TempDir()).says(t, "insight-")
	agentrt(t, 0, "memory", "search", dir, "zebra").says(t, "No lesson matches")
}

func TestABuiltMemoryThatIsTooLargeIsReportedBeforeAnyTest(t *testing.T) {
	t.Parallel()
	var tested, compiled atomic.Int64
	config := filepath.Join(t.TempDir(), "small.yaml")
	if err := os.WriteFile(config, []byte("models: {agent: {name: scripted, context: 8000}}"), 0o644); err != nil {
		t.Fatal(err)
	}
	args := slices.Concat([]string{"run", "--env", "alfworld", "--data", lampGames(t), "--out", t.TempDir(), "--config", config},
		served(t, agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
			if isCompiler(req) {
				compiled.Add(1)
				long := fmt.Sprintf(`{"title": "Long", "guideline": %q}, `, strings.Repeat("Look around. ", 3000))
				return agenttest.Say(strings.Replace(plainCompilation, `"candidate_insights": [`, `"candidate_insights": [`+long, 1)), nil
			}
			if strings.Contains(req.Messages[1].Text, "look at book") {
				tested.Add(1)
			}
			return actCall("done"), nil
		})))
	if agentrt(t, 2, args...).says(t, "--memory-tokens"); tested.Load() > 0 {
		t.Error("a test episode was played")
	}
	if agentrt(t, 0, append(args, "--memory-tokens", "2000")...); compiled.Load() != 1 || tested.Load() == 0 {
		t.Errorf("compiled %d times, with %d test calls", compiled.Load(), tested.Load())
	}
}

func TestAnAuditPlaysTheMemorysOwnPracticeTasks(t *testing.T) {
	t.Parallel()
	draft := memory.Draft{Origin: memory.Origin{Builder: "daedalus", Env: "ops"}, Lessons: []memory.Lesson{{Text: "Read the runbook."}}}
	m, err := draft.Save(filepath.Join(t.TempDir(), "bank"))
	if err != nil {
		t.Fatal(err)
	}
	env, err := ops.Kind().Load(t.Context(), envs.Source{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	worlds, err := env.(envs.Practicer).Practice(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	task := worlds[0]
	task.ID, task.Instruction, task.Conditions = "generated/1", "Say hello.", []string{"It said hello."}
	data, _ := json.Marshal(harness.TaskFile{Env: "ops", Tasks: []memory.Generated{{Task: task}}})
	if err := os.WriteFile(m.Dir+".tasks.json", data, 0o644); err != nil {
		t.Fatal(err)
	}
	args := slices.Concat([]string{"memory", "audit", m.Dir, "--episodes", "16", "--out", t.TempDir(), "--json"},
		served(t, agent.ModelFunc(func(context.Context, agent.Request) (agent.Response, error) {
			return agenttest.Say(`{"reason": "It did.", "success": true}`), nil
		})))
	if r := printedJSON[auditReport](t, agentrt(t, 0, args...)); r.Method != "daedalus" || !slices.Equal(r.Tasks, []string{"generated/1"}) {
		t.Errorf("%+v", r)
	}
}
