package viewer

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/buildlog"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
	"github.com/agentrt-go/agentrt/memory"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCitationsBecomeLinks(t *testing.T) {
	t.Parallel()
	links := regexp.MustCompile(`<a href="(\d)">(.*?)</a>`)
	for text, want := range map[string]string{
		"Turn 2 showed it. In turn 3: 'x'": "{2:Turn 2} showed it. In {3:turn 3}: &#39;x&#39;",
		"turns 2, 3 and 4; (turns 2–4)":    "{2:turns 2}, {3:3} and {4:4}; ({2:turns 2}–{4:4})",
		"[3] and turn [4], not items[2]":   "{3:[3]} and {4:turn [4]}, not items[2]",
		"turn 2, 3 orders; return 3":       "{2:turn 2}, 3 orders; return 3",
		"turn 23 <b>":                      "turn 23 &lt;b&gt;",
	} {
		html := new(textWriter).cited(turnLinks{2: "2", 3: "3", 4: "4"}, text)
		if got := links.ReplaceAllString(string(html), "{$1:$2}"); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestASystemPromptIsAResultOfItsOwn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	saveMemory(t, dir, "daedalus")
	h := open(t, dir)
	wiki := linkTo(t, get(t, h, "/"), "daedalus")
	page := get(t, h, wiki+"?q=kitchen", "1 result", "#turn-0", "System prompt", "<mark>kitchen</mark>", "given to 5 episodes")
	get(t, h, linkTo(t, page, "System prompt"), "<b>System prompt</b>", "<mark>kitchen</mark>")
	get(t, h, wiki+"?q=onerror", "Turn 6, result", "&lt;img src=x <mark>onerror</mark>=")
}

func TestAMemoryRecovers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	m := saveMemory(t, dir, "wikitrace")
	h := open(t, dir)
	wiki := linkTo(t, get(t, h, "/"), "wikitrace")
	file := filepath.Join(m.Dir, "raw", "step-0000", "solver.full.jsonl")
	whole, err := os.ReadFile(file)
	must(t, err)
	// The first damage is met on opening the memory, and the second on indexing it.
	for _, url := range []string{wiki, wiki + "?q=knife"} {
		must(t, os.WriteFile(file, []byte(strings.ReplaceAll(string(whole), "knife", "spoon")), 0o644))
		w := request(h, url)
		inOrder(t, url, w.Body.String(), "data-live", "no longer matches its digest")
		must(t, os.WriteFile(file, whole, 0o644))
		get(t, h, url, "Lessons (2)")
	}
	for _, move := range [][2]string{{m.Dir, m.Dir + "-renamed"}, {m.Dir + "-renamed", m.Dir}} {
		must(t, os.Rename(move[0], move[1]))
		get(t, h, wiki+"?q=knife", "Memory "+filepath.Base(move[1])+"<", "1 result", "Turn 2, result")
		get(t, h, wiki+"/episode/step-0000", "a knife 2")
	}
}

func TestALessonListsOnlyTheEpisodesThatMetIt(t *testing.T) {
	t.Parallel()
	dir := fixture(t)
	h := open(t, dir)
	wiki := linkTo(t, get(t, h, "/"), "wikitrace")
	page := get(t, h, wiki+"/lesson/insight-0000", "not the lesson's measured effect",
		"Read its evidence", "24 of 24 (100%)", "0 of 24 (0%)", "Shown the lesson", "63 of 72 (88%)", "32 of 72 (44%)", "task-007")
	if strings.Contains(page, "task-008") {
		t.Error("an episode that read nothing is listed among those that read the evidence")
	}
	get(t, h, wiki+"/lesson/insight-0000?show=shown", "task-023")
	get(t, h, wiki+"/lesson/insight-0001", "Shown the lesson (0)")
	get(t, open(t, filepath.Join(dir, "memories")), wiki+"/lesson/insight-0000", "No run in these folders has tested")
}

func TestALessonThatIsGivenTurnByTurnCountsAsShown(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	m := saveMemory(t, dir, "wikitrace")
	testruns.Write(t, dir, testruns.Arm{
		Key: results.Key{Method: "retrieved"}, Trials: []string{"101"},
		Trial: func(trial *results.Trial) { trial.Memory = &results.Memory{Digest: m.Digest, Path: m.Dir} },
		Row:   func(r *results.Row) { r.Episode = strings.Replace(r.Episode, "task-002", "lost/task-002", 1) },
		Transcript: func(row results.Row) []results.Record {
			note := agent.User("Remember:\n- " + m.Lessons[map[bool]int{true: 1}[row.Success]].Text)
			return []results.Record{{Start: &results.Start{Task: row.Task}}, {Event: agent.Event{Kind: agent.EventNote, Message: &note}}}
		},
	})
	lost, _ := filepath.Glob(filepath.Join(dir, "trials/*/*/*/*/episodes/lost"))
	must(t, os.RemoveAll(lost[0]))
	h := open(t, dir)
	get(t, h, linkTo(t, get(t, h, "/"), "wikitrace")+"/lesson/insight-0001", "1 episode whose transcript cannot be read", "1 of 1 (100%)", "no episodes", "task-000")
}

// An online trial names the memory as it ended, in which an id may have passed to another lesson.
func TestAnOnlineEpisodeLinksOnlyToLessonsThatItWasShown(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	draft := memory.Draft{Lessons: []memory.Lesson{{Text: "Open the fridge."}, {Text: "Rinse it."}, {Text: "Rinse it. Then dry it."}}}
	m, err := draft.Save(filepath.Join(dir, "memories", "ops", "learnt"))
	must(t, err)
	testruns.Write(t, dir, testruns.Arm{
		Key: results.Key{Method: "learner"}, Trials: []string{"1"},
		Trial: func(trial *results.Trial) {
			trial.Memory, trial.Conditions.Online = &results.Memory{Digest: m.Digest, Path: m.Dir}, &results.Online{}
		},
		Transcript: func(row results.Row) []results.Record {
			advice := memory.Advice{Before: "- Rinse it.\n  Then dry it.", Shown: []string{"insight-0000"}}
			return []results.Record{{Start: &results.Start{Task: row.Task, Advice: advice}}}
		},
	})
	h := open(t, dir)
	page := get(t, h, "/compare?task=task-000", "/lesson/insight-0002")
	wantNowhere(t, map[string]string{"the episode": page}, "/lesson/insight-0000", "/lesson/insight-0001")
	lessons := linkTo(t, page, "Open the memory") + "/lesson/"
	get(t, h, lessons+"insight-0001", "No graded episode was shown it")
	get(t, h, lessons+"insight-0002", "Shown the lesson (1)")
}

func TestTheStoryOfATaskThatBankedNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	m := saveMemory(t, dir, "daedalus")
	log := buildlog.Log{Transcripts: map[string]string{"a": "journal/a.jsonl", "outside": "../a.jsonl"}, Tasks: []buildlog.Task{
		{Name: "practice task 1", Verdict: "no better than the control", Reason: "LUCK", Versions: []buildlog.Version{
			{ID: "v1", Goal: "EASY", Verdict: "too easy", Reason: "NO NEED", Attempts: []buildlog.Attempt{{Key: "a", Success: true}}},
			{ID: "v2", Goal: "HARDER", Conditions: []string{markup}, Verdict: "no better than the control", Attempts: []buildlog.Attempt{
				{Key: "outside"}, {Lesson: "FIRST"}, {Lesson: "SECOND", Success: true}, {Pair: 1, Success: true}, {Pair: 1, Lesson: "SECOND"},
			}},
		}},
		{Name: "practice task 2", Verdict: "not submitted", Reason: "NOTHING"},
	}}
	testruns.Append(t, filepath.Join(dir, buildlog.Path(m.Digest)), log)
	for _, r := range play(results.Row{Result: results.Result{Success: true, Info: map[string]any{"verdicts": []any{map[string]any{"reason": "WELL DONE"}}}}}) {
		testruns.Append(t, filepath.Join(dir, "journal", "a.jsonl"), r)
	}
	h := open(t, dir)
	wiki := linkTo(t, get(t, h, "/"), "daedalus")
	page := get(t, h, linkTo(t, get(t, h, wiki+"?show=tasks", "HARDER", "2 versions", "NOTHING", "not submitted"), "HARDER"),
		"Version 1", "EASY", "Attempt 1", "WELL DONE", "too easy", "NO NEED", "Version 2", "&lt;img", "first lesson, written after attempt 1", "FIRST",
		"rewrite 1 of the lesson, written after attempt 2", "SECOND", "Control pair 1, without the lesson", "passed", "Control pair 1, with the lesson", "failed",
		"Verdict", "no better than the control", "LUCK", "no lesson cites this task")
	get(t, h, linkTo(t, page, "Attempt 1"), "clean mug 1 with sinkbasin 1")
	get(t, h, linkTo(t, page, "Next"), "Practice task 2", "NOTHING")
	if w := request(h, wiki+"/attempt?key=outside"); w.Code != http.StatusNotFound {
		t.Errorf("a transcript outside the run has status %d", w.Code)
	}
}

// A memory of the first release has no log, and nor has one that was copied out of its run.
func TestTheStoryOfATaskWithNoLog(t *testing.T) {
	t.Parallel()
	dir, d := t.TempDir(), memory.Draft{Origin: memory.Origin{Builder: "daedalus"}}
	for _, advice := range []string{"", "LESSON", "", "LESSON", "", "LESSON"} {
		d.Add(memory.Episode{Task: "checked", Advice: advice, Success: advice != ""})
	}
	d.Lessons = []memory.Lesson{{Text: "MERGED", Evidence: []string{"step-0001", d.Add(memory.Episode{Task: "once", Goal: "ONCE"})}}}
	m, err := d.Save(filepath.Join(dir, "bank"))
	must(t, err)
	testruns.Append(t, m.Dir+".tasks.json", map[string]any{"env": "ops", "tasks": []any{
		map[string]any{"id": "once", "instruction": "ONCE", "conditions": []string{"CONDITION"}, "lesson": "UNTESTED"},
	}})
	h := open(t, dir)
	wiki := linkTo(t, get(t, h, "/"), "bank")
	get(t, h, wiki+"/attempts?task=checked", "no build log", "Attempt 2", "Control pair 1, without", "Control pair 2, with the", "banked", "MERGED")
	get(t, h, linkTo(t, get(t, h, wiki+"/lesson/insight-0000", "How it was learnt"), "ONCE"), "CONDITION", "Attempt 1", "banked", "UNTESTED", "MERGED")
}
