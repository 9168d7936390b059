package alfworld

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/internal/test/testplay"
)

func TestKeepsTheRulesOfAnEnv(t *testing.T) {
	env := mustLoad(t, testgames.Small(t), "")
	for _, suite := range []string{"train", "valid-unseen"} {
		if report := testplay.Sound(t, env, envtest.Config{Suite: suite}); len(report.Tasks) != 6 {
			t.Errorf("%s: played %d tasks, want 6", suite, len(report.Tasks))
		}
	}
}

func lampFile(root string) string {
	return filepath.Join(root, dataFolder, testgames.LampTest, gameFile)
}

func edit(t *testing.T, file string, change func(string) string) {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	if change(string(data)) == string(data) {
		t.Fatal("the edit changes nothing")
	}
	must(t, os.WriteFile(file, []byte(change(string(data))), 0o644))
}

func replacing(old, with string) func(string) string {
	return func(s string) string { return strings.Replace(s, old, with, 1) }
}

func TestWrongSettingsAreExplained(t *testing.T) {
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	root := testgames.Small(t)
	for _, c := range []struct{ data, options, want string }{
		{"", "", "agentrt envs install alfworld"},
		{t.TempDir(), "", "json_2.1.1/<split>/<task folder>/<trial folder>/"},
		{filepath.Join(root, "missing"), "", "holds no ALFWorld games"},
		{lampFile(root), "", "holds no ALFWorld games"},
		{filepath.Join(root, dataFolder), "", "the folder above it"},
		{root, `{"trimm": true}`, `did you mean "trim"`},
	} {
		_, err := Kind().Load(t.Context(), envs.Source{Data: c.data, Options: []byte(c.options)}, nil)
		wantRefusal(t, err, c.want)
	}
	env := mustLoad(t, root, "")
	_, err := env.Tasks(t.Context(), "valid_seen")
	wantRefusal(t, err, `did you mean "valid-seen"`)
	_, err = env.Tasks(t.Context(), wikiTrain)
	wantRefusal(t, err, "too few games", "(train, valid-seen, valid-unseen,")
	_, err = env.Open(t.Context(), envs.Task{ID: "train/../" + testgames.LampTest}, envs.Host{})
	wantRefusal(t, err, "no playable game")
}

func TestABadGameIsListedAndRefusedByName(t *testing.T) {
	for want, change := range map[string]func(string) string{
		`"forall" is neither`:     replacing("(exists (?a", "(forall (?a"),
		`":derived"`:              replacing("(:action look", "(:derived look"),
		"not a complete JSON":     func(s string) string { return s[:len(s)/2] },
		`no "pddl_domain"`:        func(string) string { return "{}" },
		"#carry# is not defined":  replacing("#carried#", "#carry#"),
		"{o.upper()}":             replacing("use {o}", "use {o.upper()}"),
		"no prompt fits":          replacing("move {o} to", "drop {o} on"),
		"larger than the limit":   func(s string) string { return strings.Repeat(" ", maxGameBytes) + s },
		`"lavalamptype" is not d`: replacing("?lamp DeskLampType", "?lamp LavaLampType"),
	} {
		root := testgames.Small(t)
		edit(t, lampFile(root), change)
		env := mustLoad(t, root, "")
		wantRefusal(t, env.(envs.Checker).Check(t.Context(), mustTasks(t, env, "valid-unseen")), lampFile(root), want)
		must(t, env.(envs.Checker).Check(t.Context(), mustTasks(t, env, "train")))
	}
}

func TestListsWhatUpstreamLists(t *testing.T) {
	long := `,"walkthrough":["` + strings.Repeat("x", 5000) + `"]}`
	utf16 := func(s string) string {
		s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return s
	}
	for name, c := range map[string]struct {
		change func(string) string
		listed bool
	}{
		"unsolvable":            {replacing(`"solvable":true`, `"solvable":false`), false},
		"unmarked":              {replacing(`,"solvable":true`, ``), false},
		"mark only in a string": {replacing(`"solvable":true`, `"note":"\"solvable\":true"`), false},
		"far mark, false":       {replacing(`true}`, `false`+long), false},
		"far mark":              {replacing(`true}`, `true`+long), true},
		"byte-order mark":       {func(s string) string { return "\ufeff" + s + "\r\n" }, true},
		"CRLF in the rules":     {func(s string) string { return strings.ReplaceAll(s, `)\n`, `)\r\n`) }, true},
		"UTF-16":                {utf16, true},
	} {
		root := testgames.Small(t)
		edit(t, lampFile(root), c.change)
		env := mustLoad(t, root, "")
		tasks := mustTasks(t, env, "valid-unseen")
		if listed := tasks[0].ID == testgames.LampTest; listed != c.listed {
			t.Errorf("%s: listed is %v", name, listed)
		}
		must(t, env.(envs.Checker).Check(t.Context(), tasks))
	}

	room := []string{"Desk: Apple AppleSliced", "Bed"}
	root := testgames.Write(t,
		testgames.Game{ID: "train/pick_and_place_simple-Apple-None-Bed-1/kept", Room: room},
		testgames.Game{ID: "train/pick_and_place_simple-Apple-None-Bed-1/no_trajectory", Room: room},
		testgames.Game{ID: "train/pick_and_place_simple-AppleSliced-None-Bed-1/trial", Room: room},
		testgames.Game{ID: "train/pick_and_place_with_movable_recep-Apple-Bowl-Bed-1/trial", Room: room})
	folder := filepath.Join(root, dataFolder, "train/pick_and_place_simple-Apple-None-Bed-1")
	must(t, os.Remove(filepath.Join(folder, "no_trajectory", trajectoryFile)))
	must(t, os.WriteFile(filepath.Join(folder, ".DS_Store"), nil, 0o644))
	want := []envs.Task{{ID: "train/pick_and_place_simple-Apple-None-Bed-1/kept", Labels: map[string]string{"type": "pick_and_place_simple"}}}
	if got := mustTasks(t, mustLoad(t, root, ""), "train"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

// Regenerated games word the same task differently.
func TestTheSentenceAndHashComeFromTheFile(t *testing.T) {
	root := testgames.Small(t)
	env := mustLoad(t, root, "")
	before := env.Info().Version
	must(t, env.(envs.Checker).Check(t.Context(), mustTasks(t, env, "train")))
	if elsewhere := mustLoad(t, testgames.Small(t), "").Info().Version; !maps.Equal(before, env.Info().Version) || !maps.Equal(before, elsewhere) {
		t.Errorf("the version depends on the selection or the path: %v, %v", before, elsewhere)
	}
	edit(t, lampFile(root), replacing("look at book under", "examine the book with"))
	env = mustLoad(t, root, "")
	p := testplay.Open(t, env, envs.Task{ID: testgames.LampTest}, envs.Host{})
	data, err := os.ReadFile(lampFile(root))
	must(t, err)
	if goal := p.Seat.Brief.Goal; goal != "examine the book with the desklamp." || p.Grade().Info["game_sha256"] != fmt.Sprintf("%x", sha256.Sum256(data)) {
		t.Errorf("got %q and %v", goal, p.Grade())
	}
	if env.Info().Version["games"] == before["games"] || before["wording"] != "move" {
		t.Errorf("before %v, after %v", before, env.Info().Version)
	}
}

func TestWikiTraceTraining(t *testing.T) {
	var paper, others []entry
	counts, scenes := map[string]int{}, map[string]bool{}
	for id := range strings.FieldsSeq(wikiIDs) {
		e := entryOf(id)
		paper, counts[e.kind], scenes[e.scene] = append(paper, e), counts[e.kind]+1, true
		others = append(others, entryOf(id+"_other"), entryOf(fmt.Sprintf("train/%s-Pen-None-Bed-999/trial_%d", e.kind, len(paper))))
	}
	for i, want := range []int{9, 9, 8, 8, 8, 8} {
		if counts[kinds[i]] != want || len(scenes) != 49 {
			t.Errorf("%d games of %s, want %d; %d scenes", counts[kinds[i]], kinds[i], want, len(scenes))
		}
	}
	if got := wikiTraining(slices.Concat(others, paper)); !slices.Equal(got, paper) {
		t.Errorf("with the paper's games present, got %v", got)
	}
	got := wikiTraining(slices.Concat(others, paper[1:]))
	if got[0].id != paper[0].id+"_other" || !slices.Equal(got[1:], paper[1:]) {
		t.Errorf("with one missing, got %v", got)
	}
	if got := wikiTraining(paper[1:]); got != nil {
		t.Errorf("with too few, got %v", got)
	}
}

func TestInstallFromFiles(t *testing.T) {
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	games := os.DirFS(testgames.Small(t))
	archive := func(name, only string) string {
		file, err := os.Create(filepath.Join(t.TempDir(), name))
		must(t, err)
		w := zip.NewWriter(file)
		names, _ := fs.Glob(games, "*/*/*/*/"+only)
		for _, name := range names {
			data, _ := fs.ReadFile(games, name)
			entry, _ := w.Create(name)
			_, err = entry.Write(data)
			must(t, err)
		}
		must(t, w.Close())
		must(t, file.Close())
		return file.Name()
	}
	trajectories := archive("json_2.1.1_json.zip", trajectoryFile)
	whole := envs.Install{From: []string{archive("json_2.1.3_tw-pddl.zip", gameFile), trajectories}}
	wantRefusal(t, Kind().Install(t.Context(), whole), "should be 25171f16")
	unpinned := archives()
	unpinned[0].SHA256 = ""
	wantRefusal(t, install(t.Context(), whole, unpinned), "should be 5df77ea7")
	unpinned[1].SHA256 = ""

	err := install(t.Context(), envs.Install{From: []string{trajectories, archive("json_2.1.3_tw-pddl.zip", trajectoryFile)}}, unpinned)
	wantRefusal(t, err, "do not hold ALFWorld's games")
	_, err = Kind().Load(t.Context(), envs.Source{}, nil)
	wantRefusal(t, err, "not installed")

	must(t, install(t.Context(), whole, unpinned))
	if env := mustLoad(t, "", ""); len(mustTasks(t, env, "train")) != 6 || env.Info().Version["data"] != "2.1.3" {
		t.Errorf("installed %v", env.Info().Version)
	}
}
