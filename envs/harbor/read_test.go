package harbor

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox"
)

// files are edits to a task: "" removes a file, and "-> TARGET" makes it a link.
type files map[string]string

// write makes a copy of the task greet at dir, with edits.
func write(t *testing.T, dir string, edits files) string {
	t.Helper()
	check(t, os.CopyFS(dir, os.DirFS("testdata/tasks/greet")))
	for name, text := range edits {
		path := filepath.Join(dir, name)
		check(t, os.RemoveAll(path))
		if target, link := strings.CutPrefix(text, "-> "); link {
			check(t, os.Symlink(target, path))
		} else if text != "" {
			check(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
	return dir
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustLoad(t *testing.T, dir, options string, backend sandbox.Backend) envs.Env {
	t.Helper()
	e, err := Kind().Load(t.Context(), envs.Source{Argument: dir, Options: []byte(options)}, backend)
	check(t, err)
	return e
}

func ids(t *testing.T, e envs.Env, suite string) (list []string) {
	t.Helper()
	tasks, err := e.Tasks(t.Context(), suite)
	check(t, err)
	for _, task := range tasks {
		list = append(list, task.ID)
	}
	return list
}

// A reading is all that decides how a task is played.
type reading struct {
	Instruction, Image, Workdir, Network string
	MemoryMB                             int64
	LooseFiles                           bool
	Users                                [2]string
	Timeouts                             [3]float64
	Envs                                 [3][]string
}

func readingOf(dir string) *reading {
	t := readTask(dir)
	if t.fault != nil {
		return nil
	}
	c := t.config
	r := &reading{
		Instruction: t.instruction, Image: c.Environment.DockerImage, Workdir: c.Environment.Workdir, Network: c.agentNetwork(),
		MemoryMB: c.Environment.MemoryMB, LooseFiles: t.looseFiles(),
		Users:    [2]string{userName(c.Agent.User), userName(c.Verifier.User)},
		Timeouts: [3]float64{c.Agent.Timeout, c.Verifier.Timeout, c.Environment.BuildTimeout},
	}
	for i, variables := range []map[string]string{c.Environment.Env, c.Verifier.Env, c.Solution.Env} {
		r.Envs[i], _ = expand(variables, nil)
	}
	return r
}

func TestOldFormat(t *testing.T) {
	want := &reading{Instruction: "Write the word hello to /app/greeting.txt.\n", Network: "no-network", MemoryMB: 512, Timeouts: [3]float64{300, 120, 600}}
	windows := files{}
	for _, name := range []string{"task.toml", "instruction.md"} {
		data, err := os.ReadFile("testdata/tasks/greet/" + name)
		check(t, err)
		windows[name] = "\uFEFF" + strings.ReplaceAll(string(data), "\n", "\r\n")
	}
	for _, edits := range []files{nil, windows} {
		if diff := cmp.Diff(want, readingOf(write(t, t.TempDir(), edits))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestHarborReadsTasksAsWeDo(t *testing.T) {
	testenv.Full(t)
	dirs, err := filepath.Glob("testdata/tasks/*")
	check(t, err)
	for _, edits := range []files{
		{"task.toml": "\n"},
		{"task.toml": "[environment]\nmemory = ' 1536k'\nunheard_of = 1\nos = 'Linux'\ngpus = 0\nmcp_servers = []"},
		{"task.toml": "[environment]\nmemory = '2G'\nmemory_mb = 2048\nallow_internet = false\nnetwork_mode = 'public'"},
		{"task.toml": "[environment]\nmemory = 512\ndocker_image = 'beside-a-dockerfile'\nbuild_timeout_sec = 5"},
		{"task.toml": "[environment]\ndocker_image = 'alone'", "environment": ""},
		{"task.toml": "[agent]\nnetwork_mode = 'no-network'\nuser = 0\n[verifier.env]\nA = 'x${HOME}'\nB = '${NOT_SET_HERE:-}'"},
		{"instruction.md": "# CANARY one\r\n  <!-- canary two -->\r\n \r\n# canary three\r\nGo.\r"},
		{"instruction.md": "\n# canary\nGo."},
		{"solution": ""},
		// Both refuse the rest.
		{"task.toml": "[environment]\nmemory = '2GB'"},
		{"task.toml": "[environment]\nmemory = '2G'\nmemory_mb = 1"},
		{"task.toml": "[verifier]\ntimeout_sec = 'long'"},
		{"task.toml": "[verifier.env]\nN = 1"},
		{"task.toml": "[agent"},
		{"instruction.md": ""},
		{"tests/test.sh": ""},
		{"environment": ""},
		{"tests/out": "-> ../.."},
	} {
		dirs = append(dirs, write(t, t.TempDir(), edits))
	}
	python := testenv.Program(t, filepath.Join(testenv.Var(t, "AGENTRT_CI_CACHE"), "venv-harbor/bin/python"))
	command := exec.CommandContext(t.Context(), python, append([]string{"-W", "ignore", "testdata/read_tasks.py"}, dirs...)...)
	command.Stderr = t.Output()
	out, err := command.Output()
	check(t, err)
	var theirs []*reading
	check(t, json.Unmarshal(out, &theirs))
	if len(theirs) != len(dirs) || theirs[0] == nil {
		t.Fatalf("Harbor printed %s", out)
	}
	for i, dir := range dirs {
		if diff := cmp.Diff(theirs[i], readingOf(dir)); diff != "" {
			t.Errorf("task %d, %s (-Harbor +ours):\n%s", i, dir, diff)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "private")
	check(t, os.WriteFile(outside, []byte("not the task's"), 0o600))
	for want, edits := range map[string]files{
		"not supported: steps":                               {"task.toml": "[[steps]]\nname = 'a'"},
		"a separate verifier environment":                    {"task.toml": "[verifier.environment]"},
		"verifier.collect":                                   {"task.toml": "[[verifier.collect]]\ncommand = 'x'"},
		`environment.gpus, environment.os "windows"`:         {"task.toml": "[environment]\ngpus = 1\nos = 'windows'"},
		"environment.healthcheck, environment.mcp_servers":   {"task.toml": "[environment.healthcheck]\ncommand = 'x'\n[[environment.mcp_servers]]"},
		"environment.skills_dir, environment.tpu":            {"task.toml": "[environment]\nskills_dir = '/s'\ntpu = {type = 'v4'}"},
		`schema_version "2.0"`:                               {"task.toml": "schema_version = '2.0'"},
		"docker-compose.yaml":                                {"environment/docker-compose.yaml": "services:"},
		"ENTRYPOINT":                                         {"environment/Dockerfile": "FROM x\nENTRYPOINT [\"/start\"]"},
		".harborignore":                                      {"tests/.harborignore": "*.pyc"},
		"Terminal-Bench 1":                                   {"task.toml": "", "task.yaml": "instruction: x"},
		"task.toml is missing":                               {"task.toml": ""},
		"task.toml, line 2":                                  {"task.toml": "[agent]\ntimeout_sec = 'x'"},
		"task.toml, line 1":                                  {"task.toml": "a = " + strings.Repeat("[", 50_000)},
		"larger than the limit of 64 KiB":                    {"task.toml": strings.Repeat("#", 2<<20)},
		"timeout_sec of NaN":                                 {"task.toml": "[verifier]\ntimeout_sec = nan"},
		"must be an absolute path":                           {"task.toml": "[environment]\nworkdir = 'app'"},
		"names no docker_image":                              {"environment": ""},
		"instruction.md is empty":                            {"instruction.md": "# canary\n"},
		"tests/test.sh has Windows line endings":             {"tests/test.sh": "#!/bin/bash\r\n"},
		"instruction.md is a link that leads out":            {"instruction.md": "-> " + outside},
		"tests is a link that leads out":                     {"tests": "-> " + filepath.Dir(outside)},
		"tests/want is a link that leads out of faulty/test": {"tests/want": "-> ../instruction.md"},
		`variable "HOME"; to hand it over`:                   {"task.toml": "[environment.env]\nH = '${HOME}'"},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "faulty"), edits)
		write(t, filepath.Join(dir, "sound"), files{"tests/alias": "-> test.sh"})
		e := mustLoad(t, dir, "", nil)
		err := e.(envs.Checker).Check(t.Context(), []envs.Task{{ID: "sound"}, {ID: "faulty"}})
		if !input.Is(err) || !strings.HasPrefix(err.Error(), "1 of the tasks") || !strings.Contains(err.Error(), "/faulty") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.500v\nwant %q", err, want)
		}
	}
}

func TestHostVariablesNeedConsent(t *testing.T) {
	t.Setenv("SECRET", "s")
	variables := map[string]string{"A": "${SECRET:-none}"}
	without, _ := expand(variables, nil)
	with, _ := expand(variables, []string{"SECRET"})
	if got := fmt.Sprint(without, with); got != "[A=none] [A=s]" {
		t.Errorf("got %s", got)
	}
}

func TestSeededSplit(t *testing.T) {
	dir := t.TempDir()
	for i := range 12 {
		category := "common"
		if i < 2 {
			category = "rare"
		}
		write(t, filepath.Join(dir, fmt.Sprintf("%s%d", category, i)), files{"task.toml": fmt.Sprintf("[metadata]\ncategory = %q", category)})
	}
	check(t, os.Mkdir(filepath.Join(dir, "notes"), 0o755))
	e := mustLoad(t, dir, "", nil)
	train, test := ids(t, e, "train"), ids(t, e, "test")
	if len(train) != 6 || !slices.Equal(slices.Sorted(slices.Values(slices.Concat(train, test))), ids(t, e, "all")) ||
		!strings.HasPrefix(train[5], "rare") || !strings.HasPrefix(test[5], "rare") {
		t.Errorf("train is %v and test %v", train, test)
	}
	fewer := mustLoad(t, dir, fmt.Sprintf(`{"exclude": [%q]}`, test[0]), nil)
	if !slices.Equal(ids(t, fewer, "train"), train) || !slices.Equal(ids(t, fewer, "test"), test[1:]) {
		t.Error("excluding a task moved others")
	}
	if slices.Equal(ids(t, mustLoad(t, dir, `{"split_seed": 1}`, nil), "train"), train) {
		t.Error("the seed made no difference")
	}
	whole := mustLoad(t, dir, `{"train_share": 0}`, nil)
	if _, practises := whole.(envs.Practicer); practises || whole.Info().Train != "" || len(ids(t, whole, "test")) != 12 {
		t.Errorf("with no training share, got %+v", whole.Info())
	}
	if _, err := (envs.Opener{}).Open(t.Context(), e, envs.Task{Context: test[0]}); err == nil || !strings.Contains(err.Error(), "unknown harbor task") {
		t.Errorf("practising on a test task gave %v", err)
	}
}

func TestPracticeSkipsFaultyMachines(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "test/a"), nil)
	write(t, filepath.Join(dir, "train/b"), files{"task.toml": "[environment]\ngpus = 1"})
	if _, err := mustLoad(t, dir, "", nil).(envs.Practicer).Practice(t.Context()); !input.Is(err) {
		t.Errorf("with no sound machine, got %v", err)
	}
	write(t, filepath.Join(dir, "train/c"), nil)
	if worlds, err := mustLoad(t, dir, "", nil).(envs.Practicer).Practice(t.Context()); err != nil || len(worlds) != 1 || worlds[0].Context != "c" {
		t.Errorf("got %v, %v", worlds, err)
	}
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct{ tasks, argument, options, want string }{
		{"one", "one", "", "test [one]"},
		{"train/a train/b test/c", ".", "", "test [c] train [a b]"},
		{"test/a", ".", "", "test [a]"},
		{"train/a test/a", ".", "", "would have the same id"},
		{"train/a test/b c", ".", "", "neither train nor test"},
		{"train/a", ".", "", "no folder of tasks named test"},
		{"tasks/a", ".", "", "did you mean"},
		{"", ".", "", "holds no Harbor task"},
		{"", "absent", "", "no such file"},
		{"a", ".", `{"exclude": ["b"]}`, `unknown task "b"`},
		{"a", ".", `{"exclude": ["*"]}`, "leaves no test task"},
		{"a", ".", `{"verifier-network": true}`, `did you mean "verifier_network"`},
		{"a", ".", `{"train_share": 50}`, "less than 1"},
	} {
		dir := t.TempDir()
		for _, name := range strings.Fields(c.tasks) {
			write(t, filepath.Join(dir, name), nil)
		}
		e, err := Kind().Load(t.Context(), envs.Source{Argument: filepath.Join(dir, c.argument), Options: []byte(c.options)}, nil)
		got := fmt.Sprint(err)
		if err == nil {
			if got = fmt.Sprint("test ", ids(t, e, "test")); e.Info().Train != "" {
				got += fmt.Sprint(" train ", ids(t, e, "train"))
			}
		}
		if got != c.want && (!input.Is(err) || !strings.Contains(got, c.want)) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestVersionFollowsContentAndOptionsButNotPlace(t *testing.T) {
	version := func(edits files, options string) map[string]string {
		return mustLoad(t, write(t, filepath.Join(t.TempDir(), "task"), edits), options, nil).Info().Version
	}
	plain := version(nil, "")
	if !maps.Equal(plain, version(files{".DS_Store": "x"}, "")) || plain["agent_network"] != "none" {
		t.Errorf("the version %v depends on the place", plain)
	}
	for _, other := range []map[string]string{
		version(files{"tests/test.sh": "true"}, ""), version(nil, `{"verifier_network": true}`), version(nil, `{"keep_processes": ["*"]}`),
		version(nil, `{"build_args": {"A": "b"}}`), version(nil, `{"reward_key": "a"}`),
	} {
		if maps.Equal(plain, other) {
			t.Errorf("a change left the version at %v", other)
		}
	}
}

func TestBubblewrapIsRefusedByName(t *testing.T) {
	e := mustLoad(t, "testdata/tasks", "", testbox.Bwrap(t))
	for _, id := range []string{"greet", "loose"} {
		err := e.(envs.Checker).Check(t.Context(), []envs.Task{{ID: id}})
		if !input.Is(err) || !strings.Contains(err.Error(), "task "+id) || !strings.Contains(err.Error(), "--sandbox docker") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRewards(t *testing.T) {
	for _, c := range []struct{ name, text, key, want string }{
		{"reward.txt", " 0.5\n", "", "0.5"},
		{"reward.txt", "", "", "not a number"},
		{"reward.txt", "nan", "", "not between"},
		{"reward.txt", "100", "", "not between"},
		{"reward.json", `{"passed": true}`, "", "1"},
		{"reward.json", `{"a": 7, "reward": 0}`, "", "0"},
		{"reward.json", `{"a": 1, "b": 0.25}`, "b", "0.25"},
		{"reward.json", `{"a": 1, "b": 1}`, "", `reward_key to one of "a, b"`},
		{"reward.json", `{"reward": null}`, "", "not a number"},
		{"reward.json", `{}`, "", "not an object"},
	} {
		var n float64
		rewards, err := parseRewards(c.name, []byte(c.text))
		if err == nil {
			n, err = score(rewards, c.key)
		}
		if err == nil && fmt.Sprint(n) != c.want || err != nil && (len(c.want) < 5 || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: got %v, %v", c, n, err)
		}
	}
}

func FuzzConfig(f *testing.F) {
	for _, name := range []string{"greet", "tally", "loose"} {
		data, _ := os.ReadFile("testdata/tasks/" + name + "/task.toml")
		f.Add(string(data))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := parseConfig(text); err == nil && (seconds(c.Verifier.Timeout) < 0 || c.Environment.MemoryMB<<20 < 0) {
			t.Errorf("accepted %+v", c)
		}
	})
}
