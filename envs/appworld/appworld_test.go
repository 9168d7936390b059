package appworld

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

// sketch makes a folder with the layout of AppWorld's data, and some files replaced.
func sketch(t *testing.T, replaced map[string]string) string {
	t.Helper()
	files := fstest.MapFS{}
	for _, set := range []map[string]string{{
		"api_docs/a": "", "base_dbs/a": "", "datasets/train.txt": "a_1\n", "tasks/a_1/dbs/a": "",
		"tasks/a_1/specs.json":                 `{"db_version": "0.1.0", "instruction": "the real task"}`,
		"tasks/a_1/ground_truth/evaluation.py": "", "tasks/a_1/ground_truth/test_data.json": "", "tasks/a_1/ground_truth/answer.json": "",
	}, replaced} {
		for name, text := range set {
			files["data/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	root := t.TempDir()
	if err := os.CopyFS(root, files); err != nil {
		t.Fatal(err)
	}
	return root
}

func wantInputError(t *testing.T, err error, want string) {
	t.Helper()
	if !input.Is(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want the user told %q", err, want)
	}
}

func TestSuiteFiles(t *testing.T) {
	for text, want := range map[string]string{
		"\uFEFFa_1\r\n\r\n b_12 \r\n": "", "a_1\nb_12": "",
		"": "is empty", "a_1\na_1": "entry 2", "../a_1": "entry 1", "a_1,b_12": "scenario_1",
	} {
		root := sketch(t, map[string]string{"datasets/train.txt": text})
		for _, dir := range []string{root, filepath.Join(root, "data")} {
			data, err := findData(dir)
			if err != nil {
				t.Fatal(err)
			}
			tasks, err := data.tasks("train")
			if want != "" {
				wantInputError(t, err, want)
			} else if err != nil || len(tasks) != 2 || tasks[1].ID != "b_12" || tasks[1].Labels[envs.LabelCluster] != "b" {
				t.Errorf("%q gave %v, %v", text, tasks, err)
			}
		}
	}
}

func TestFaultyTasksAreNamedBeforeAnySpending(t *testing.T) {
	for want, c := range map[string]struct{ id, specs string }{
		"lacks":             {"b_1", ""},
		"not an AppWorld":   {"../tasks/a_1", ""},
		"not a JSON object": {"a_1", "["},
		"version 0.2.0":     {"a_1", `{"db_version": "0.2.0"}`},
	} {
		data, _ := findData(sketch(t, map[string]string{"tasks/a_1/specs.json": c.specs}))
		wantInputError(t, env{data: data}.Check(t.Context(), []envs.Task{{ID: c.id}}), want)
	}
}

func TestLoadNamesTheFix(t *testing.T) {
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	for want, source := range map[string]envs.Source{
		"`agentrt envs install appworld`": {},
		"has no data/api_docs":            {Data: t.TempDir()},
		"--sandbox docker":                {Data: sketch(t, nil)},
		`mean "lenient"`:                  {Options: json.RawMessage(`{"score": "Lenient"}`)},
		"worked, short":                   {Options: json.RawMessage(`{"prompt": "long"}`)},
		"from 1 to 3600":                  {Options: json.RawMessage(`{"timeout_seconds": 0}`)},
	} {
		_, err := Kind().Load(t.Context(), source, nil)
		wantInputError(t, err, want)
	}
}

func TestOnlyTheGraderOfAnOfficialTaskSeesGroundTruth(t *testing.T) {
	data, _ := findData(sketch(t, nil))
	official, practice := envs.Task{ID: "a_1"}, envs.Task{ID: "x", Context: "a_1"}
	sees := func(task envs.Task, grader bool) bool {
		return strings.Contains(fmt.Sprint(data.mounts(task, grader)), "ground_truth")
	}
	if sees(official, false) || sees(practice, false) || sees(practice, true) || !sees(official, true) {
		t.Error("ground truth is mounted in the wrong places")
	}
	if sent, err := data.read(practice); err != nil || strings.Contains(string(sent), "the real task") {
		t.Errorf("a practice world is opened with %s, %v", sent, err)
	}
}

func TestTheImageOfTheFirstReleaseStaysInstalled(t *testing.T) {
	if got := adapter().Tag(); got != "agentrt-env-appworld:b4240e35cce137e2" {
		t.Errorf("the tag is %s; see bridge's equivalent.go", got)
	}
}

func TestOperations(t *testing.T) {
	got := operations(agent.Call{Name: "exec", Arguments: `{"code": "t = apis.venmo.login(a=apis.supervisor.show_profile())\nmyapis.x.y()"}`})
	if want := []string{"venmo.login", "supervisor.show_profile"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWikiTraceSuitesHaveTheirSizesAndDoNotOverlap(t *testing.T) {
	seen := map[string]bool{}
	for name := range wikiTraceScenarios {
		suite, err := Kind().Info.Suite(name)
		if ids := wikiTraceIDs(name); err != nil || len(ids) != suite.Size {
			t.Errorf("%s has %d tasks: %v", name, len(ids), err)
		}
		for _, id := range wikiTraceIDs(name) {
			seen[id] = true
		}
	}
	if len(seen) != 54+111+99 {
		t.Errorf("there are %d distinct tasks", len(seen))
	}
}

func TestWikiTraceSuitesMatchThePublishedSplit(t *testing.T) {
	text, err := os.ReadFile(testenv.Data(t, "wikitrace", "appworld_splits.json"))
	var published map[string]json.RawMessage
	if err != nil || json.Unmarshal(text, &published) != nil {
		t.Fatal("unreadable split", err)
	}
	for theirs, ours := range map[string]string{"train": "wikitrace_train", "seen_test": "wikitrace_test_normal", "unseen_test": "wikitrace_test_challenge"} {
		var tasks []envs.Task
		if err := json.Unmarshal(published[theirs], &tasks); err != nil {
			t.Fatal(err)
		}
		if !slices.EqualFunc(tasks, wikiTraceIDs(ours), func(t envs.Task, id string) bool { return t.ID == id }) {
			t.Errorf("%s differs from the published %s", ours, theirs)
		}
	}
}
