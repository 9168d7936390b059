package daedalus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// versions returns a Solver for which each version of a task is too easy (E), too hard (H) or banked (B).
func versions(script string) func(string, memory.Attempt) (bool, error) {
	return func(_ string, a memory.Attempt) (bool, error) {
		_, number, _ := strings.Cut(a.Task.Instruction, "version ")
		kind := script[number[0]-'1']
		return kind == 'E' || kind == 'B' && a.Advice != "", nil
	}
}

func TestExplorerLoop(t *testing.T) {
	for script, want := range map[string][]string{
		"B":      {"1 banked", "!Make it"},
		"EB":     {"1 banked", "Make it harder"},
		"HB":     {"1 banked", "make it easier"},
		"EHEHEB": {"1 banked", "Make it harder", "version 5."},
		"HHHHHE": {"0 banked, 1 too easy", "Nothing was banked. The agent passed most"},
		"EEEEEH": {"0 too easy, 1 too hard", "Nothing was banked. The agent kept failing"},
	} {
		f := newFixture()
		f.solver = versions(script)
		draft := f.build(t, small(1))
		contains(t, script, strings.Join(draft.Notes, "\n")+f.last("explorer"), want...)
		if f.count("explore") != len(script) || len(draft.Lessons) != count(strings.HasSuffix(script, "B")) {
			t.Errorf("%s: %d versions, %d lessons", script, f.count("explore"), len(draft.Lessons))
		}
		if len(draft.Lessons) > 0 && (len(draft.Episodes) != 4 || draft.Episodes[0].Advice != "" || draft.Episodes[1].Advice != draft.Generated[0].Lesson) {
			t.Errorf("%s: the last version did not start afresh: %+v", script, draft.Episodes)
		}
	}
}

func TestAMissingRevisionKeepsTheVerdict(t *testing.T) {
	f := newFixture()
	f.solver = versions("E")
	first := f.roles["explorer"]
	f.roles["explorer"] = func(req agent.Request) agent.Response {
		if strings.Contains(req.Messages[1].Text, "<version") {
			return agenttest.Say("I cannot.")
		}
		return first(req)
	}
	contains(t, "notes", f.build(t, small(1)).Notes[0], "1 too easy")
}

func TestWhatEachRoleSees(t *testing.T) {
	f := newFixture()
	f.solver = versions("HB")
	draft := f.build(t, small(3))
	contains(t, "surveyor", f.last("surveyor"), "RULES", "OPENING", "!HINTS", "!HIDDEN")
	contains(t, "explorer", f.last("explorer"), "RULES", "HINTS", "REPORT", "DEFINITION", "#press [OVER: 100%", "#pull is far behind", "GUIDELINE",
		"- Please do TASK 2, version 2.", "TASK 3, version 1.", "observation │ EXPLORED", "!LESSON", "!TRACE", "!HIDDEN")
	contains(t, "extractor", f.last("extractor"), "RULES", "!HINTS", "goal gen-003", "TRACE", "!CONDITION", "!EXPLORED", "!HIDDEN", "!Please do", "!LESSON")
	contains(t, "a later extractor", f.requests["extractor"][len(f.requests["extractor"])-2], "after failure 6", "!after failure 5", "!CONDITION")
	contains(t, "guidelines", f.last("guidelines"), "GUIDELINE", "TASK 2, version 1", `verdict="too hard"`, "TRACE", "!LESSON", "!CONDITION")
	contains(t, "consolidator", f.last("consolidator"), "LESSON gen-001", "LESSON gen-003", "!Please do", "!TRACE", "!CONDITION")

	m := saved(t, draft)
	grep := m.Tools()[1]
	for marker, want := range map[string]bool{"TRACE": true, "LESSON gen-002": true, "CONDITION": false, "HIDDEN": false} {
		result, err := grep.Run(t.Context(), json.RawMessage(`{"text": "`+marker+`"}`))
		if err != nil || strings.Contains(result.Text, marker) != want {
			t.Errorf("%s in the memory: %s, %v", marker, result.Text, err)
		}
	}
	if len(m.Lessons) != 1 || len(m.Lessons[0].Evidence) != 12 || !slices.Contains(m.Sources, "w2") || draft.Generated[2].Labels["tags"] != "#press" {
		t.Errorf("lessons %+v, sources %v, generated %+v", m.Lessons, m.Sources, draft.Generated)
	}
}

func TestTheExplorerMustCarryOutItsTask(t *testing.T) {
	const task = "Press the button once."
	call := func(name string) agent.Response { return agenttest.Call(name, nil) }
	for name, c := range map[string]struct {
		replies []agent.Response
		want    []string // in the notes and the last request
	}{
		"no calls":         {[]agent.Response{submit(task), submit(task, 1), call("press"), submit(task, 1)}, []string{"1 banked", "is empty", "you have made 0 calls"}},
		"a failed call":    {[]agent.Response{call("jam"), submit(task, 1), submit(task, 1), submit(task, 1)}, []string{"1 rejected", "call 1, which failed", "The Explorer seldom"}},
		"a short task":     {[]agent.Response{call("press"), submit("Go.", 1), submit(task, 1)}, []string{"1 banked", "a whole request"}},
		"an ended world":   {[]agent.Response{agenttest.Together(call("press"), call("done"), call("press")), call("reset_world"), call("press"), submit(task, 3)}, []string{"1 banked", "press was not run", "[call 3]\nEXPLORED 1"}},
		"out of turns":     {slices.Repeat([]agent.Response{agenttest.Say("Hm.")}, 4), []string{"1 not submitted", "Nobody reads", "your last reply"}},
		"grace, once":      {[]agent.Response{call("pull"), call("pull"), call("pull"), submit(task), call("pull"), submit(task)}, []string{"1 rejected", "2 more replies"}},
		"grace, then done": {[]agent.Response{call("pull"), call("pull"), call("pull"), submit(task), submit(task, 2)}, []string{"1 banked"}},
	} {
		f, asked := newFixture(), 0
		f.roles["explorer"] = func(req agent.Request) agent.Response {
			if asked++; (len(req.Tools) == 1) != (asked == 4 || asked == 6) {
				t.Errorf("%s: request %d offers %d tools", name, asked, len(req.Tools))
			}
			return c.replies[asked-1]
		}
		draft := f.build(t, small(1, func(b *Builder) { b.ExplorerTurns, b.GraceTurns = 4, 2 }))
		contains(t, name, strings.Join(draft.Notes, "\n")+f.last("explorer"), c.want...)
		if asked != len(c.replies) {
			t.Errorf("%s: %d requests, want %d", name, asked, len(c.replies))
		}
	}
}

// strict is an env in which the Solver has two steps, and "press" may be called once in a reply.
type strict struct{ toy }

func (strict) Info() envs.Info { return envs.Info{Name: "strict", Turns: 150, Steps: 2} }
func (strict) Open(ctx context.Context, task envs.Task, host envs.Host) (envs.World, error) {
	host.Steps = cmp.Or(host.Steps, 2)
	return envs.New(envs.Definition{Open: func(context.Context, envs.Task, envs.Host) (envs.Scene, error) {
		brief := new(toyWorld).Brief()
		brief.Tools[0].OncePerTurn = true
		return envs.Scene{Brief: brief, Success: func(context.Context, agent.Run) (bool, error) { return false, nil }}, nil
	}}).Open(ctx, task, host)
}

func TestRolesAreToldTheTrueLimits(t *testing.T) {
	f := newFixture()
	f.build(t, small(1))
	contains(t, "with no limits", f.last("explorer"), "calls can share a reply", "!is stopped after")

	f = newFixture()
	f.env = strict{}
	f.build(t, small(1))
	for _, role := range []string{"surveyor", "explorer"} {
		contains(t, role, f.last(role), "stopped after 2 steps", "150 replies if that comes first", "only one call to press", "!can share a reply")
	}
	lab := f.lab()
	lab.Turns, lab.Steps = 9, 7
	if _, err := small(1).Build(t.Context(), lab); err != nil {
		t.Fatal(err)
	}
	contains(t, "with the user's limits", f.last("explorer"), "stopped after 7 steps", "after 9 replies")
}

func TestTheProofIsReplayedAndJudged(t *testing.T) {
	const task = "Press the button twice."
	press, pull := agenttest.Call("press", nil), agenttest.Call("pull", nil)
	for name, c := range map[string]struct {
		calls []int
		want  string
	}{
		"the solution":          {[]int{2, 3}, "1 banked"},
		"a look around":         {[]int{1}, "do not meet your conditions: REASON"},
		"only its last call":    {[]int{3}, "do not meet your conditions"},
		"too long for a Solver": {[]int{1, 2, 3}, "ended (step_limit) before call 3"},
	} {
		f := newFixture()
		f.env = strict{}
		f.roles["explorer"] = func(req agent.Request) agent.Response {
			return []agent.Response{pull, press, press, submit(task, c.calls...)}[len(req.Messages)/2-1]
		}
		f.roles["judge"] = func(req agent.Request) agent.Response {
			return sayJSON(map[string]any{"reason": "REASON", "success": strings.Contains(agenttest.Text(req), "EXPLORED 2")})
		}
		contains(t, name, strings.Join(f.build(t, small(1, func(b *Builder) { b.Rejections = 1 })).Notes, "\n"), c.want)
	}
}

// formal is an env with a form of its own.
type formal struct{ toy }

func (formal) DraftForm(h envs.Host) (agent.ToolSpec, error) { return plainDrafter{}.DraftForm(h) }
func (formal) Validate(ctx context.Context, world envs.Task, draft json.RawMessage) (envs.Task, string, error) {
	return plainDrafter{}.Validate(ctx, world, draft)
}

func TestAFaultyDraftIsRevisedAsSuch(t *testing.T) {
	f := newFixture()
	f.env, f.solver = formal{}, versions("HB")
	f.roles["judge"] = func(agent.Request) agent.Response {
		return agenttest.Say(`{"reason": "REASON", "cause": "spec_defect"}`)
	}
	f.build(t, small(1))
	contains(t, "triage", f.last("judge"), "CONDITION", "TRACE", "!LESSON")
	contains(t, "explorer", f.last("explorer"), "was faulty", "its own form", "!REASON")
}

func TestAblations(t *testing.T) {
	for row, want := range map[string]string{
		"A": "survey 0, scout 1, explore 0, attempt 0, guidelines 0: [SCOUTED one SCOUTED two]",
		"B": "survey 0, scout 3, explore 0, attempt 0, guidelines 0: [MERGED]",
		"c": "survey 0, scout 0, explore 3, attempt 3, guidelines 0: [MERGED]",
		"D": "survey 0, scout 0, explore 6, attempt 21, guidelines 0: [MERGED]",
		"E": "survey 0, scout 0, explore 6, attempt 21, guidelines 2: [MERGED]",
		"F": "survey 1, scout 0, explore 6, attempt 21, guidelines 2: [MERGED]",
	} {
		f := newFixture()
		f.solver = versions("EB")
		m := saved(t, f.build(t, small(3, func(b *Builder) { b.Ablation = row })))
		if got := fmt.Sprintf("survey %d, scout %d, explore %d, attempt %d, guidelines %d: %v",
			f.count("survey"), f.count("scout"), f.count("explore"), f.count("attempt"), f.count("guidelines"), lessonTexts(m.Lessons)); got != want {
			t.Errorf("%s: %s\nwant %s", row, got, want)
		}
		if row == "B" {
			contains(t, "the last scout", f.last("explorer"), "- SCOUTED one")
		}
	}
}

func TestNovelty(t *testing.T) {
	// Against "a" alone, "a b" shares one pair, of idf 1, and has two more, of idf 1 + ln 2.
	idf := 1 + math.Ln2
	if got, want := novelty([]string{"a", "b"}, [][]string{{"a"}}), 1-1/math.Sqrt(2*(1+2*idf*idf)); math.Abs(got-want) > 1e-12 {
		t.Errorf("novelty is %v, want %v", got, want)
	}
	f := newFixture()
	draft := f.build(t, small(3, func(b *Builder) { b.MinNovelty = 0.05 }))
	if contains(t, "notes", draft.Notes[0], "1 banked", "2 too like another"); f.count("003/version-1/attempt") > 0 {
		t.Error("a task like an earlier wave's was attempted")
	}
}

func TestExclude(t *testing.T) {
	draft := newFixture().build(t, small(1, func(b *Builder) { b.Exclude = []string{"Press"} }))
	contains(t, "an excluded operation", draft.Notes[0], "1 out of bounds")
	draft = newFixture().build(t, small(2, raw, func(b *Builder) { b.Exclude = []string{"gen-001", "ress"} }))
	if len(draft.Lessons) != 1 || len(draft.Generated) != 2 || len(draft.Episodes) != 4 {
		t.Errorf("a lesson that names an excluded part goes, and its task stays: %+v", draft)
	}
	draft = newFixture().build(t, small(1, func(b *Builder) { b.Ablation, b.Exclude = "A", []string{"two"} }))
	if got := fmt.Sprint(lessonTexts(draft.Lessons)); got != "[SCOUTED one]" {
		t.Errorf("one excluded lesson of a scout's left %s", got)
	}
}

func TestSurveysMerge(t *testing.T) {
	first := survey{"first", validTags([]tag{{"A", "", 0.5}, {"#a", "", 0.9}, {" ", "", 0.1}, {"zero", "", 0}, {"much", "", 30}})}
	got := mergeSurveys([]survey{{}, first, {"second", []tag{{"#a", "", 0.25}, {"#b", "", 0.25}}}})
	if want := []tag{{"#a", "", 0.75}, {"#b", "", 0.25}}; got.Report != "first" || !slices.Equal(got.Tags, want) {
		t.Errorf("merged into %v", got)
	}
}

func TestVariantsAndExtensionsShareThePractice(t *testing.T) {
	f := newFixture()
	f.solver = versions("EB")
	three := f.build(t, small(3, raw))
	five := f.build(t, small(5, raw))
	if !slices.Equal(lessonTexts(five.Lessons[:3]), lessonTexts(three.Lessons)) || len(five.Lessons) != 5 {
		t.Errorf("%v does not extend %v", five.Lessons, three.Lessons)
	}
	first := f.build(t, small(5, func(b *Builder) { b.ConsolidateFirst, b.Holdout = 3, true }))
	if len(first.Generated) != 3 || f.count("explore") != 10 || len(slices.Compact(slices.Sorted(slices.Values(f.worked)))) != len(f.worked) {
		t.Errorf("%d tasks; the work was %v", len(first.Generated), f.worked)
	}
}

func TestTheBudgetsEnd(t *testing.T) {
	f := newFixture()
	f.refuse = func(key string) error {
		if strings.HasPrefix(key, "practice/004/version-1/attempt") {
			return memory.ErrBudget
		}
		return nil
	}
	_, err := small(6).Build(t.Context(), f.lab())
	if !errors.Is(err, memory.ErrBudget) {
		t.Fatal(err)
	}
	contains(t, "the error", err.Error(), "3 of 6 practice tasks: 3 banked", "--build consolidate_first=3")
	before := len(f.worked)
	if draft := f.build(t, small(6, func(b *Builder) { b.ConsolidateFirst = 3 })); len(draft.Generated) != 3 || len(f.worked) != before+1 {
		t.Errorf("%d tasks, for the work %v", len(draft.Generated), f.worked[before:])
	}
}

func TestALastingFaultGivesUpOneTaskForGood(t *testing.T) {
	f, refused := newFixture(), "attempt"
	f.refuse = func(key string) error {
		if strings.Contains(key, refused) {
			return fmt.Errorf("judge: %w: REASON", memory.ErrUnusable)
		}
		return nil
	}
	if _, err := small(3).Build(t.Context(), f.lab()); !errors.Is(err, memory.ErrUnusable) {
		t.Fatalf("a whole wave of faults gave %v", err)
	}
	refused = "001/version-1/attempt"
	draft := f.build(t, small(3))
	contains(t, "notes", strings.Join(draft.Notes, "\n"), "2 banked, 0 too easy, 0 too hard, 1 given up", "!REASON")
	f.refuse = nil
	if saved(t, f.build(t, small(3))).Digest != saved(t, draft).Digest {
		t.Error("the bank changed when the fault went away")
	}
}

func TestControlAndJudges(t *testing.T) {
	f := newFixture()
	f.solver = func(key string, a memory.Attempt) (bool, error) {
		if a.Judges != 3 {
			t.Errorf("%s has %d judges", key, a.Judges)
		}
		return a.Advice != "" || strings.Contains(key, "version-1/control"), nil
	}
	draft := f.build(t, small(1, func(b *Builder) { b.Control, b.Judges = true, 3 }))
	contains(t, "the revision", f.last("explorer"), "Make it harder")
	if f.count("version-1/control") != 8 || f.count("version-2/control") != 6 || len(draft.Lessons[0].Evidence) != 10 {
		t.Errorf("the work was %v", f.worked)
	}
}

func TestCurated(t *testing.T) {
	f := newFixture()
	f.solver = func(_ string, a memory.Attempt) (bool, error) {
		return a.Task.ID == "easy" || a.Task.ID == "fit" && a.Advice != "", nil
	}
	lab := f.lab()
	lab.Tasks = []envs.Task{{ID: "easy"}, {ID: "fit"}, {ID: "hard"}}
	if _, err := lab.TrainAll(t.Context()); err != nil {
		t.Fatal(err)
	}
	draft, err := NewCurated().Build(t.Context(), lab)
	if err != nil {
		t.Fatal(err)
	}
	contains(t, "notes", draft.Notes[0], "1 banked, 1 too easy, 1 too hard")
	if f.count("train/") != 3 || f.count("attempt") != 2+3+7 || len(draft.Lessons) != 1 || len(draft.Sources) != 3 || len(draft.Generated) > 0 {
		t.Errorf("%+v, for the work %v", draft, f.worked)
	}
}

func TestBadSettingsAreRefusedBeforeAnyCall(t *testing.T) {
	for settings, want := range map[string]string{
		`{"practice_tasks": 0}`:                     "practice_tasks is 0",
		`{"ablation": "G"}`:                         "known: A, B",
		`{"consolidation": "dedupe"}`:               `did you mean "dedup"`,
		`{"consolidate_first": 91}`:                 "raise practice_tasks",
		`{"control": true, "ablation": "C"}`:        "needs the Solver loop",
		`{"control_margin": 7}`:                     "from 1 to 6",
		`{"holdout": true, "consolidation": "raw"}`: "has none",
		`{"min_novelty": 5}`:                        "from 0 to 1",
	} {
		b := NewBuilder()
		if err := input.Settings([]byte(settings), &b); err != nil {
			t.Fatal(err)
		}
		if _, err := b.Plan(0); !input.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", settings, err, want)
		}
	}
	_, err := NewBuilder().Build(t.Context(), &memory.Lab{Env: struct{ envs.Env }{toy{}}})
	if !input.Is(err) || !strings.Contains(err.Error(), "daedalus-curated") {
		t.Errorf("an env with no practice worlds gave %v", err)
	}
}
