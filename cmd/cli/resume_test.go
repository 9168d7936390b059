package cli

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/memory"
)

func put(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// idleServer returns the flags of a model that gives up at once, and writes one lesson when asked.
func idleServer(t *testing.T) string {
	server := httptest.NewServer(agenttest.Handler(agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		if len(req.Tools) > 0 {
			return agenttest.Call("act", `{"command": "done"}`), nil
		}
		return agenttest.Say(`{"title": "Gave up", "description": "It stopped.", "failure_causes": [{"decision": "Stopping.", "support": "done"}],
			"candidate_insights": [{"title": "Go on", "guideline": "Do not stop.", "applicability": "Always."}]}`), nil
	})))
	t.Cleanup(server.Close)
	return " --model m --base-url " + server.URL + "/v1"
}

func TestARefusalToResumeNamesWhatTheUserChanged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	given, err := (&memory.Draft{Lessons: []memory.Lesson{{Text: "Go on."}}}).Save(filepath.Join(dir, "given"))
	if err != nil {
		t.Fatal(err)
	}
	put(t, filepath.Join(dir, "prompts/episode/nudge.tmpl"), "Act.")
	config := func(text string) string { return "--config " + put(t, filepath.Join(t.TempDir(), "c.yaml"), text) }
	base := "run --env alfworld --sandbox none --limit 1 --data " + testgames.Small(t) + idleServer(t) + " --out " + dir
	frozen, online, practice := base+"/frozen --method wikitrace --train-limit 1 ", base+"/online --method wikitrace --online ", "build"+base[3:]+"/practice --method daedalus "
	saying(t, 0, frozen)
	saying(t, 0, online)
	saying(t, 3, practice+"--price 1,1 --max-output 100 --max-output aux=100 --budget 0")
	practice += "--max-output 100 --max-output aux=100 "

	// Each setting has a command that changes it, and the one line that must then be printed.
	changes := map[string][2]string{
		"command_timeout":  {frozen + "--command-timeout 2m", "--command-timeout (command_timeout in a config) was 90s, and is now 2m"},
		"max_time":         {frozen + "--max-time 45", "--max-time (max_time in a config) was not set, and is now 45s"},
		"max_turns":        {frozen + "--max-turns 7", ", and is now 7"},
		"max_steps":        {frozen + config("max_steps: 7"), "was not set, and is now 7"},
		"max_tool_output":  {frozen + config("max_tool_output: 500"), "was 20000, and is now 500"},
		"nudges":           {frozen + "--nudges 0", "was 1, and is now 0"},
		"allow_repeats":    {frozen + "--allow-repeats", "was false, and is now true"},
		"judges":           {practice + "--judges 3", ", and is now 3"},
		"seed":             {frozen + "--seed 4", "was 0, and is now 4"},
		"train_limit":      {frozen + "--train-limit 2", "was 1, and is now 2"},
		"train_suite":      {frozen + "--train-suite valid-seen", `, and is now "valid-seen"`},
		"option":           {frozen + "--option admissible=true", "--option admissible (option.admissible in a config) was false, and is now true"},
		"build":            {frozen + "--build lessons=1", "--build lessons (build.lessons in a config) was"},
		"advise":           {frozen + "--advise descend=false", "--advise descend (advise.descend in a config) was true, and is now false"},
		"memory_per_trial": {frozen + "--memory-per-trial", "was false, and is now true"},
		"memory_tokens":    {frozen + "--memory-tokens 4000", "was not set, and is now 4000"},
		"memory":           {frozen + "--memory " + given.Dir, "was not set, and is now \"" + given.Digest},
		"method":           {frozen + config("arms: [{label: wikitrace, method: insights-only}]"), `was "wikitrace", and is now "insights-only"`},
		"control":          {practice + "--control", "was false, and is now true"},
		"holdout":          {practice + "--holdout", "was false, and is now true"},
		"online_batch":     {online + "--online-batch 2", "was 1, and is now 2"},
		"feedback":         {online + "--feedback none", `was "grade", and is now "none"`},
		"limit":            {online + "--limit 2", `was "1 tasks`},
		"model":            {frozen + "--model other", `was "m", and is now "other"`},
		"aux_model":        {frozen + "--aux-model other", `was "m", and is now "other"`},
		"user_model":       {frozen + "--user-model other", `was "m", and is now "other"`},
		"judge_model":      {frozen + "--judge-model other", `was "m", and is now "other"`},
		"embed_model":      {frozen + "--embed-model other", `was not set, and is now "other"`},
		"models":           {frozen + config("models: {compiler: other}"), `models.compiler.name in a config was not set, and is now "other"`},
		"effort":           {frozen + "--effort compiler=high", `--effort of the role compiler (effort or models.compiler.effort in a config) was not set, and is now "high"`},
		"max_output":       {frozen + "--max-output 99", "was not set, and is now 99"},
		"temperature":      {frozen + "--temperature 0", "was not set, and is now 0"},
		"prompts":          {frozen + "--prompts " + filepath.Join(dir, "prompts"), "the folder episode in --prompts"},
	}
	for key, change := range changes {
		said := saying(t, 2, change[0], "begun with other settings", change[1])
		lines := strings.Split(strings.TrimSpace(said[strings.Index(said, "other settings:"):]), "\n")
		if len(lines) != 3 || !strings.Contains(lines[1], "--"+strings.ReplaceAll(key, "_", "-")) && !strings.Contains(lines[1], key) {
			t.Errorf("a change of %s is reported as:\n%s", key, said)
		}
		saying(t, 0, change[0]+" --dry-run", "This run cannot start", strings.TrimSpace(lines[1]))
	}
	if said := saying(t, 0, frozen+"--dry-run --trials 2"); strings.Contains(said, "cannot start") {
		t.Errorf("a run that can be resumed is said not to start:\n%s", said)
	}

	// These may change, or choose other trials or arms. Package harness tests the names of the last four.
	others := strings.Fields(`description preset out budget concurrency attempts env suite task arms trials trial allow_seen practice_tasks online sweep
		base_url price comparisons data sandbox image hosts`)
	for field := range reflect.TypeFor[settings]().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); changes[key][0] == "" && !slices.Contains(others, key) {
			t.Errorf("add the setting %s to this test", key)
		}
	}
}

func TestADryRunSaysWhyARunCannotStart(t *testing.T) {
	t.Parallel()
	testbox.Bwrap(t)
	dir, harbor := t.TempDir(), " --env harbor:../../envs/harbor/testdata/tasks --task greet"
	run := "run --model nop --limit 1 --sandbox bwrap --out " + dir + "/runs"
	saying(t, 0, run)
	busy := flock.New(put(t, filepath.Join(dir, "busy/.lock"), ""))
	if err := busy.Lock(); err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	put(t, filepath.Join(dir, "away/dispatched.jsonl"), `{"id": "1", "name": "episode"}`+"\n")
	for flags, why := range map[string]string{
		harbor:                                "start Docker and use --sandbox docker",
		" --env appworld":                     "appworld",
		" --sandbox podman":                   `unknown sandbox "podman"`,
		" --image debian":                     "bubblewrap has no images",
		" --model openai/gpt-5.4-mini":        "OPENAI_API_KEY",
		" --seed 1":                           "--seed (seed in a config) was 0, and is now 1",
		" --out " + dir + "/busy":             "another process is using the run folder",
		" --out " + dir + "/busy/.lock/under": "cannot write to the run folder",
		" --out " + dir + "/away":             "still with workers",
		" --task-queue mine":                  "add --temporal",
		" --env alfworld --sandbox none --temporal unused:1 --data " + testgames.Small(t): "--sandbox none cannot use them",
	} {
		saying(t, 2, run+flags, why)
		saying(t, 0, run+flags+" --dry-run", "total", "This run cannot start", why)
	}
	saying(t, 0, run+harbor+" --dry-run --json", `"can_start": false`, "warning: This run cannot start")
	saying(t, 0, "build"+run[3:]+" --dry-run", "This run cannot start", "has a memory to build")
	saying(t, 0, run+" --dry-run --json", `"can_start": true`)
	onWorkers := fmt.Sprintf("run --dry-run --json --model openai/gpt-5.4-mini --temporal unused:1 --out %s/new ", dir)
	saying(t, 0, onWorkers+"--method no-memory", `"can_start": true`)
	saying(t, 0, onWorkers+"--method wikitrace", `"can_start": false`, "makes its own calls on this machine")
	saying(t, 0, onWorkers+"--method no-memory --online", `"can_start": false`, "cannot use workers")
}
