package viewer

import (
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/rundir"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

func open(t *testing.T, dirs ...string) http.Handler {
	t.Helper()
	h, err := New(dirs)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func request(h http.Handler, url string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost:8000"+url, nil))
	return w
}

// get returns a page that must exist and hold each of some texts, in that order.
func get(t *testing.T, h http.Handler, url string, texts ...string) string {
	t.Helper()
	w := request(h, url)
	if w.Code != http.StatusOK {
		t.Fatalf("%s: status %d\n%s", url, w.Code, w.Body)
	}
	inOrder(t, url, w.Body.String(), texts...)
	return w.Body.String()
}

func inOrder(t *testing.T, name, page string, texts ...string) {
	t.Helper()
	rest := page
	for _, text := range texts {
		_, after, found := strings.Cut(rest, text)
		if !found {
			t.Fatalf("%s lacks %q, or has it too early:\n%s", name, text, page)
		}
		rest = after
	}
}

// linkTo returns the address of the link with that text.
func linkTo(t *testing.T, page, text string) string {
	t.Helper()
	m := regexp.MustCompile(`href="([^"]*)"[^>]*>` + regexp.QuoteMeta(text)).FindStringSubmatch(page)
	if m == nil {
		t.Fatalf("no link to %q in\n%s", text, page)
	}
	url, _, _ := strings.Cut(html.UnescapeString(m[1]), "#")
	return url
}

func TestEveryLinkWorksAndTextStaysText(t *testing.T) {
	dir := fixture(t)
	odd := results.Key{Env: "e/" + markup, Suite: "s&t=" + markup, Model: "m #?" + markup, Method: "no-memory", Arm: "a" + markup}
	testruns.Write(t, dir, testruns.Arm{Key: odd, Trials: []string{"1"}, Transcript: play, Row: func(r *results.Row) { r.Task = "../a b&c#" + markup }})
	h := open(t, dir)
	queue, seen := []string{"/"}, map[string]bool{"/": true, "/example": true}
	links, dull := regexp.MustCompile(`(?:href|src)="(/[^"]*)`), regexp.MustCompile(`task=task-0(0[1-9]|1[0-24-9]|2[0-2])|left-trial=[12]|show=.*task=|arm=.*&left`)
	for ; len(queue) > 0; queue = queue[1:] {
		body := get(t, h, queue[0])
		if strings.HasPrefix(queue[0], "/transcript") || strings.HasSuffix(queue[0], "/raw") {
			continue // it is served as plain text
		} else if strings.Contains(body, "<img src=x") {
			t.Fatalf("%s has markup from the run", queue[0])
		}
		for _, m := range links.FindAllStringSubmatch(body, -1) {
			if url, _, _ := strings.Cut(html.UnescapeString(m[1]), "#"); !seen[url] && !dull.MatchString(url) && !strings.Contains(url, "task=task-023") {
				seen[url], queue = true, append(queue, url)
			}
		}
	}
	for _, kind := range []string{"/tasks?", "/compare?", "/transcript?", "/plot/", "/lesson/", "/episode/", "/attempts?", "/report.html"} {
		found := false
		for url := range seen {
			found = found || strings.Contains(url, kind)
		}
		if !found {
			t.Errorf("no link leads to %s", kind)
		}
	}
}

func TestGridFilters(t *testing.T) {
	h := open(t, fixture(t))
	for query, want := range map[string]string{
		"show=gains":              "000 001 002 003 004 005 006 007 008 009 010 011",
		"show=gains&arm=daedalus": "000 001 002",
		"show=regressions":        "012",
		"show=errors":             "013",
		"q=TASK-02":               "020 021 022 023",
		"show=errors&q=none":      "",
	} {
		var got []string
		for _, m := range regexp.MustCompile(`data-item>task-(\d+)`).FindAllStringSubmatch(get(t, h, "/tasks?"+query), -1) {
			got = append(got, m[1])
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s lists %v, want %s", query, got, want)
		}
	}
}

func TestSideBySide(t *testing.T) {
	h := open(t, fixture(t))
	page := get(t, h, request(h, "/example").Header().Get("Location"),
		"task-000", ">no-memory<", "failed", ">wikitrace<", "passed", "No advice", "1 descent", "Advice received: 1 lesson",
		"2 actions that are the same", "Mugs are usually", "$0.0011", "Read the memory", "go to sinkbasin 1",
		"First differing action", "move mug 1 to sinkbasin 1", "clean mug 1 with sinkbasin 1", "may not be published")
	get(t, h, linkTo(t, page, "compilation/step-0000.md"), "Compilation: Rinsing is not cleaning")
	get(t, h, linkTo(t, page, "Clean with the sinkbasin"), "Tasks that ask for a clean thing.", "Evidence")
	get(t, h, "/compare?task=task-012&show=regressions", ">no-memory<", "passed", ">wikitrace<", "failed")
	get(t, h, "/compare?task=task-013&show=errors", ">daedalus<", "the provider answered 500")
	get(t, h, "/compare?task=task-015", "the same actions")
	get(t, h, "/compare?task=task-023&right=daedalus&right-trial=2", "has not started")
}

func TestNextStaysWithinTheFilter(t *testing.T) {
	t.Parallel()
	arm := func(method string, trials ...string) testruns.Arm {
		return testruns.Arm{Key: results.Key{Method: method}, Trials: trials, Transcript: play}
	}
	h := open(t, testruns.Write(t, t.TempDir(), arm("no-memory", "1110", "1010"), arm("a", "0110", "1111"), arm("b", "1101", "1111")))
	// Arm a regresses on task 0 and b on task 2, whichever arms and trials the reader has been looking at.
	for _, chosen := range []string{"", "&right=a&right-trial=1&left=no-memory", "&right=b", "&left=b&right=no-memory"} {
		page := get(t, h, "/compare?task=task-000&show=regressions"+chosen, "regressions: 1 of 2")
		page = get(t, h, linkTo(t, page, "Next"), "task-002", "regressions: 2 of 2")
		inOrder(t, chosen, page, `class="name passed"`, ">no-memory</summary>", `class="name failed"`, ">b</summary>")
	}
	get(t, h, linkTo(t, get(t, h, "/compare?task=task-000&left=a&right=b"), "Next"), ">a</summary>", ">b</summary>")
	get(t, h, "/compare?task=task-002&show=regressions&arm=b&q=002", "regressions of b that match “002”: 1 of 1")
}

func TestALostTranscriptIsNoDifference(t *testing.T) {
	t.Parallel()
	dir := testruns.Write(t, t.TempDir(),
		testruns.Arm{Key: results.Key{Method: "no-memory"}, Trials: []string{"1"}, Transcript: play},
		testruns.Arm{Key: results.Key{Method: "lost"}, Trials: []string{"1"}},
		testruns.Arm{Key: results.Key{Method: "cut"}, Trials: []string{"1"}, Transcript: func(r results.Row) []results.Record { return play(r)[:5] }})
	for arm, why := range map[string]string{"lost": "cannot be read", "cut": "lacks its end"} {
		if page := get(t, open(t, dir), "/compare?task=task-000&right="+arm, why); strings.Contains(page, "First differing") || strings.Contains(page, "the same actions") {
			t.Errorf("a transcript that is %s is compared", arm)
		}
	}
}

func TestEveryPageSaysWhyARunStopped(t *testing.T) {
	t.Parallel()
	for stopped, want := range map[string]string{
		results.StoppedByBudget: "a larger <code>--budget", results.StoppedByInterrupt: "was interrupted", results.StoppedByError: "fix the cause",
	} {
		dir := testruns.Write(t, t.TempDir(), testruns.Arm{Key: results.Key{Method: "no-memory"}, Trials: []string{"1."}, Trial: func(t *results.Trial) { t.Stopped = stopped }})
		saveMemory(t, dir, "wikitrace")
		startRun(t, dir) // another command is at work in the folder, on other trials
		h := open(t, dir)
		wiki := linkTo(t, get(t, h, "/"), "wikitrace")
		for _, url := range []string{"/", "/tasks", "/compare?task=task-001", wiki, wiki + "/lesson/insight-0000", wiki + "/episode/step-0000", "/search", "/none"} {
			inOrder(t, url, request(h, url).Body.String(), `id="progress"`, want, "<main")
		}
	}
}

func TestFirstDifference(t *testing.T) {
	look := func() *script { return new(script).call("", "act", "look", "a room") }
	shell := func(command string) *script { return new(script).call("", "bash", command, "") }
	spelt := func(arguments string) *script {
		s := &script{}
		s.add(agent.Message{Role: agent.RoleAssistant, Calls: []agent.Call{{Name: "find", Arguments: arguments}}})
		return s
	}
	for name, c := range map[string]struct {
		left, right *script
		over        bool
		row         int // from 1; zero for none
	}{
		"equal":                           {look(), look(), true, 0},
		"a descent is no action":          {look(), new(script).call("", "bash", "ls /work/corpus", "").call("", "act", "look", "a room"), true, 0},
		"a descent beside an action":      {shell("./deploy.sh"), shell("cat /work/corpus/raw/_index.md; ./deploy.sh"), true, 0},
		"a descent beside another action": {shell("./deploy.sh"), shell("ls /work/corpus && ./undo.sh"), true, 1},
		"one stops early":                 {look(), look().call("", "act", "go", ""), true, 2},
		"one is still running":            {look(), look().call("", "act", "go", ""), false, 0},
		"calls before wording":            {look().say("Hi", "x").call("", "act", "a", ""), look().say("Hello", "x").call("", "act", "b", ""), true, 3},
		"wording if nothing else":         {look().say("It is 4", ""), look().say("It is 5", ""), true, 2},
		"a reply against a call":          {look().say("Done", ""), look().call("", "act", "go", ""), true, 2},
		"the order of JSON's keys":        {spelt(`{"a":1,"b":2}`), spelt(`{"b": 2, "a": 1}`), true, 0},
	} {
		blocks, differs := align(stepsOf(results.Transcript{Records: c.left.records}), stepsOf(results.Transcript{Records: c.right.records}), c.over, c.over)
		var pairs []pair
		for _, b := range blocks {
			pairs = append(pairs, b.Pairs...)
		}
		if row := 1 + slices.IndexFunc(pairs, func(p pair) bool { return p.First }); row != c.row || differs != (row > 0) {
			t.Errorf("%s: the first difference is in row %d, want %d", name, row, c.row)
		}
	}
}

func TestMemoryPages(t *testing.T) {
	dir := fixture(t)
	h := open(t, filepath.Join(dir, "memories", "ops", "daedalus"), filepath.Join(dir, "memories", "ops", "wikitrace"))
	home := get(t, h, "/")
	tasks := get(t, h, linkTo(t, get(t, h, linkTo(t, home, "daedalus")), "Tasks (2)"))
	get(t, h, linkTo(t, tasks, goal), "With no lesson", "Attempt 1", "failed", "the first lesson", "Use the sink.", "Attempt 2",
		"rewrite 1", "hold it", "Attempt 3", "passed", "Attempt 4", "Verdict", "banked", "In the memory", "insight-0000")
	wiki := linkTo(t, home, "wikitrace")
	get(t, h, wiki+"?q=Crockery", "1 result", "Look on counters first", "<mark>Crockery</mark>")
	get(t, h, wiki+"?q=knife", "1 result", "/episode/step-0000?q=knife#turn-2", "you see a mug 1 and a <mark>knife</mark> 2")
	get(t, h, wiki+"?q=zebra", "0 results")
	get(t, h, wiki+"?q=%22a+knife+2%22", "1 result", "you see a mug 1 and <mark>a knife 2</mark>")
	get(t, h, wiki+"?q=%22knife+mug%22+mug-2", "0 results")
}

func TestLiveRun(t *testing.T) {
	dir := t.TempDir()
	h := open(t, dir)
	get(t, h, "/", "data-live", "no results here yet")
	var trial results.Trial
	testruns.Write(t, dir, testruns.Arm{Key: results.Key{Method: "no-memory"}, Trials: []string{"1.."}, Transcript: play, Trial: func(t *results.Trial) { trial = *t }})
	run := startRun(t, dir)
	row := results.Row{Task: "task-001", Episode: "episodes/task-001.jsonl", Result: results.Result{Status: results.StatusOK}}
	records := play(row)
	testruns.Append(t, filepath.Join(trial.Dir, row.Episode), records[0], records[3])
	get(t, h, "/tasks", "data-live", "Trial 0: passed", "Trial 0: running", "Trial 0: waiting")
	get(t, h, "/compare?task=task-001", "data-live", "go to countertop 1")
	testruns.Append(t, filepath.Join(trial.Dir, "results.jsonl"), row)
	get(t, h, "/tasks", "is going", "2 of 3 episodes", "Trial 0: passed", "Trial 0: failed", "Trial 0: waiting")

	// An attempt that was set aside is not the one that is running.
	records = play(results.Row{Task: "task-002"})
	testruns.Append(t, filepath.Join(trial.Dir, "episodes", "task-002.failed-1.jsonl"), records[0], records[3])
	get(t, h, "/tasks?q=002", "Trial 0: waiting")
	testruns.Append(t, filepath.Join(trial.Dir, "episodes", "task-002.jsonl"), records[0], records[5])
	get(t, h, "/compare?task=task-002", "running", "take mug 1")

	// A kill changes no file.
	before := get(t, h, "/version")
	run.Close()
	if get(t, h, "/version") == before {
		t.Error("an open page would not learn that the run has ended")
	}
	get(t, h, "/tasks", "is not running", "probably killed", "Trial 0: stopped")
	get(t, h, "/compare?task=task-002", "cut short", "take mug 1")
}

// startRun locks a run folder, as a run does.
func startRun(t *testing.T, dir string) io.Closer {
	t.Helper()
	lock := flock.New(filepath.Join(dir, rundir.LockFile))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { lock.Close() })
	return lock
}

func TestTenThousandEpisodesComeInPages(t *testing.T) {
	h := open(t, testruns.Write(t, t.TempDir(),
		testruns.Arm{Key: results.Key{Method: "no-memory"}, Trials: slices.Repeat([]string{strings.Repeat("01", 500)}, 5)},
		testruns.Arm{Key: results.Key{Method: "wikitrace"}, Trials: slices.Repeat([]string{strings.Repeat("1", 1000)}, 5)}))
	page := get(t, h, "/tasks?show=gains", "Gains (500)", "1 to 100 of 500")
	if len(page) > 500_000 {
		t.Errorf("a page has %d bytes", len(page))
	}
	get(t, h, linkTo(t, page, "Next"), "task-200", "101 to 200 of 500")
	get(t, h, "/tasks?page=9999999999999999999", "901 to 1000 of 1000")
}

func TestServesOnlyWhatItWasGiven(t *testing.T) {
	parent := t.TempDir()
	secret := filepath.Join(parent, "private.jsonl")
	testruns.Append(t, secret, results.Record{Start: &results.Start{Task: "task-003", Goal: "PRIVATE"}})
	elsewhere := saveMemory(t, parent, "wikitrace")
	paths := []string{secret, strings.Repeat("../", 6) + "private.jsonl", "episodes/link.jsonl"}
	var trialDir string
	dir := testruns.Write(t, filepath.Join(parent, "run"), testruns.Arm{
		Key: results.Key{Method: "no-memory"}, Trials: []string{"111."},
		Row: func(r *results.Row) { r.Episode, paths = paths[0], paths[1:] },
		Trial: func(t *results.Trial) {
			trialDir, t.Memory = t.Dir, &results.Memory{Digest: "another", Path: elsewhere.Dir}
		},
	})
	if err := os.Mkdir(filepath.Join(trialDir, "episodes"), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"link.jsonl", "task-003.jsonl"} {
		if err := os.Symlink(secret, filepath.Join(trialDir, "episodes", name)); err != nil {
			t.Fatal(err)
		}
	}
	h := open(t, dir)
	for i := range 4 {
		if strings.Contains(get(t, h, "/compare?task="+testruns.Task(i)), "PRIVATE") {
			t.Errorf("task %d shows a file outside the run", i)
		}
		if w := request(h, "/transcript?task="+testruns.Task(i)); w.Code != http.StatusNotFound {
			t.Errorf("the transcript of task %d has status %d", i, w.Code)
		}
	}
	if strings.Contains(get(t, h, "/"), "/memory/") {
		t.Error("a memory that the trial did not use is listed")
	}
	for _, url := range []string{"/%2e%2e/private.jsonl", "/memory/..%2f..", "/plot/..%2frun.json", "/compare?task=none", "/tasks?env=other", "/tasks?arm=none"} {
		if w := request(h, url); w.Code != http.StatusNotFound {
			t.Errorf("%s has status %d", url, w.Code)
		}
	}
}

func TestForeignHost(t *testing.T) {
	h := open(t, t.TempDir())
	for host, want := range map[string]int{
		"localhost": 200, "LOCALHOST:9": 200, "127.0.0.1:8000": 200, "[::1]:8000": 200,
		"example.com": 403, "localhost.example.com:8000": 403, "127.0.0.1.example.com": 403, "": 403,
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
		r.Host = host
		if h.ServeHTTP(w, r); w.Code != want {
			t.Errorf("Host %q has status %d, want %d", host, w.Code, want)
		}
	}
	if _, err := New([]string{filepath.Join(t.TempDir(), "none")}); !input.Is(err) {
		t.Errorf("a missing folder gives %v", err)
	}
}
