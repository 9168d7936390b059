package e2e_test

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/cmd/cli"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/alfworld"
	"github.com/agentrt-go/agentrt/envs/appworld"
	"github.com/agentrt-go/agentrt/envs/automationbench"
	"github.com/agentrt-go/agentrt/envs/plancraft"
	"github.com/agentrt-go/agentrt/envs/scienceworld"
	"github.com/agentrt-go/agentrt/envs/tau2"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/test/testappworld"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox"
)

// A presetCase is what a preset plans, and how to shrink it to a few episodes.
type presetCase struct {
	rows, episodes int // the pairs of a suite and an arm, and their test episodes
	shrink         []string
	shrunk         int // rows, if shrinking leaves fewer
}

func presetCases() map[string]presetCase {
	const wikiTasks, appTasks = 101 + 134 + 100 + 100 + 100 + 76 + 111 + 99, 168
	practice := briefly()[:4]
	return map[string]presetCase{
		"wikitrace-paper":        {rows: 8 * 6, episodes: wikiTasks * (6 + 5*3)},
		"wikitrace-equal-budget": {rows: 8 * 5, episodes: wikiTasks * 5 * 3},
		"wikitrace-glm":          {rows: 3 * 3, episodes: 300 * 3 * 3},
		"daedalus-paper":         {rows: 3 * 9, episodes: (appTasks + 40 + 70) * 9 * 5, shrink: briefly()},
		"daedalus-ablations":     {rows: 7, episodes: appTasks * 7 * 5, shrink: practice},
		"daedalus-retrieval":     {rows: 18, episodes: appTasks * 18 * 5, shrink: append([]string{"--embed-model", "embedder"}, practice...)},
		"daedalus-scaling":       {rows: 7, episodes: appTasks * 7 * 5, shrink: []string{"--practice-tasks", "5", "--build", "min_novelty=0", "--method", "no-memory,daedalus,practice-1,practice-5"}, shrunk: 4},
		"daedalus-small-aux":     {rows: 3, episodes: appTasks * 3 * 5, shrink: practice},
		"daedalus-transfer":      {rows: 12, episodes: appTasks * 12 * 5, shrink: practice, shrunk: 4},
		"daedalus-ranking":       {rows: 9, episodes: appTasks * 9 * 5, shrunk: 1},
		"head-to-head":           {rows: 3 * 7, episodes: (134 + 40 + appTasks) * 7 * 3, shrink: practice},
	}
}

func decoded[T any](t *testing.T, r ran) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &value); err != nil || r.status != 0 {
		t.Fatalf("%v: %v", err, r)
	}
	return value
}

func presetPlan(t *testing.T, args ...string) harness.Estimate {
	t.Helper()
	return decoded[harness.Estimate](t, agentrt(t, 0, append([]string{"run", "--dry-run", "--json", "--out", filepath.Join(t.TempDir(), "runs")}, args...)...))
}

func TestEveryPresetPlansWithNoKeyAndNothingInstalled(t *testing.T) {
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	files, err := os.ReadDir("../cmd/cli/presets")
	if err != nil || len(files) != len(presetCases()) {
		t.Fatalf("%d presets, and %d cases: %v", len(files), len(presetCases()), err)
	}
	for name, want := range presetCases() {
		plan, rows, episodes := presetPlan(t, "--preset", name), 0, 0
		for _, line := range plan.Lines {
			if line.Build == "" {
				rows, episodes = rows+1, episodes+line.Episodes.High
			}
		}
		if rows != want.rows || episodes != want.episodes || plan.Cost.Low <= 0 {
			t.Errorf("%s plans %d rows and %d episodes for %+v, want %d and %d", name, rows, episodes, plan.Cost, want.rows, want.episodes)
		}
		// An option that an env refuses would be listed here too.
		for _, missing := range plan.Missing {
			if !strings.Contains(missing, "envs install") && !strings.Contains(missing, "_API_KEY") && !strings.Contains(missing, "Docker") {
				t.Errorf("%s lacks more than keys and envs: %s", name, missing)
			}
		}
		if all := strings.Join(plan.Missing, "\n"); !strings.Contains(all, "envs install") && !strings.Contains(all, "start Docker") || !strings.Contains(all, "_API_KEY") {
			t.Errorf("%s does not say what to install and set: %s", name, all)
		}
		// Printed and given back as a config, it is the same plan.
		file := filepath.Join(t.TempDir(), "copy.yaml")
		if err := os.WriteFile(file, []byte(agentrt(t, 0, "presets", name).stdout), 0o644); err != nil {
			t.Fatal(err)
		}
		if copied := presetPlan(t, "--config", file); copied.Cost != plan.Cost || len(copied.Lines) != len(plan.Lines) {
			t.Errorf("a copy of %s costs %+v, and the preset %+v", name, copied.Cost, plan.Cost)
		}
	}
}

func TestNarrowingTransferToOneAgentKeepsEachBanksOwnBuilder(t *testing.T) {
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	const qwen = "openrouter/qwen/qwen3.6-35b-a3b"
	var builders, arms []string
	for _, line := range presetPlan(t, "--preset", "daedalus-transfer", "--model", qwen).Lines {
		if line.Build != "" {
			builders = append(builders, line.Models["agent"])
		} else if line.Episodes.High > 0 && line.Models["agent"] == qwen {
			arms = append(arms, line.Arms...)
		}
	}
	if !slices.Equal(builders, []string{"openai/gpt-5.4-mini", qwen, "openrouter/deepseek/deepseek-v4-flash-0731"}) || len(arms) != 4 {
		t.Errorf("the banks are practised by %q, for %q", builders, arms)
	}
}

// An understudy stands in for a benchmark, under its name and with its suites. Every training suite
// has an easy and a hard task, and every test suite a hard one.
type understudy struct{ info envs.Info }

func understudies() (program cli.Program) {
	for _, kind := range []envs.Kind{alfworld.Kind(), tau2.Kind(), appworld.Kind(), scienceworld.Kind(), plancraft.Kind(), automationbench.Kind()} {
		kind.Load = func(context.Context, envs.Source, sandbox.Backend) (envs.Env, error) {
			return understudy{kind.Info}, nil
		}
		program.Envs = append(program.Envs, kind)
	}
	return program
}

func (u understudy) Info() envs.Info { return u.info }

func (understudy) Tasks(_ context.Context, suite string) ([]envs.Task, error) {
	if strings.HasSuffix(suite, "train") {
		return []envs.Task{{ID: "easy"}, {ID: "hard"}}, nil
	}
	return []envs.Task{{ID: suite}}, nil
}

func (understudy) Practice(context.Context) ([]envs.Task, error) {
	return []envs.Task{{ID: "yard", Context: "yard"}}, nil
}

func (understudy) Open(_ context.Context, task envs.Task, _ envs.Host) (envs.World, error) {
	return &gate{goal: cmp.Or(task.Instruction, "Open the "+task.ID+" gate.")}, nil
}

// A gate opens if it is pulled.
type gate struct {
	goal string
	open bool
}

func (g *gate) Brief() envs.Brief {
	type move struct {
		How string `json:"how"`
	}
	return envs.Brief{Instructions: "Open gates.", Opening: g.goal, EndsOnText: true, Tools: []agent.Tool{
		agent.NewTool("move", "Move the gate.", func(_ context.Context, m move) (agent.Result, error) {
			g.open = m.How == "pull"
			return agent.Result{Text: map[bool]string{true: "It swings.", false: "It sticks."}[g.open]}, nil
		}),
	}}
}

func (g *gate) Grade(context.Context, agent.Run) (envs.Outcome, error) {
	return envs.Outcome{Success: g.open, Score: map[bool]float64{true: 1}[g.open], Steps: 1}, nil
}

func (*gate) Close() error { return nil }

func gateCompany() *company {
	return enlist(&troupe{
		lesson: "A gate must be pulled, and never pushed.", ending: agenttest.Say("Finished."),
		draft: func(brief string) (string, map[string]any) {
			return draftOf("Open the gate of yard "+captured(`task number (\d+)`, brief)+".", "It swings.")
		},
		job: func(_ string, taught bool) []agent.Response {
			return []agent.Response{agenttest.Call("move", map[string]string{"how": map[bool]string{true: "pull", false: "push"}[taught]})}
		},
	}, "easy gate")
}

func TestEveryPresetRunsToItsReport(t *testing.T) {
	t.Parallel()
	for name, c := range presetCases() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v, out := venue{company: gateCompany(), program: understudies()}, t.TempDir()
			v.run(t, out, append([]string{"run", "--preset", name, "--limit", "1", "--trials", "1"}, c.shrink...)...).says(t, results.Baseline)
			analysis := decoded[stats.Analysis](t, agentrt(t, 0, "analyze", "--json", out))
			if len(analysis.Rows) != cmp.Or(c.shrunk, c.rows) || len(analysis.Published) > 0 {
				t.Errorf("%d rows, want %d; and beside a scripted model, %d published figures", len(analysis.Rows), cmp.Or(c.shrunk, c.rows), len(analysis.Published))
			}
			for _, row := range analysis.Rows {
				// In a bank of two lessons no word is rare enough for BM25 to retrieve by.
				advised := row.Method != results.Baseline && !strings.HasPrefix(row.Arm, "bm25")
				if row.MSR == nil || (*row.MSR == 1) != advised {
					t.Errorf("%s on %s %s should pass: %v", row.Arm, row.Env, row.Suite, advised)
				}
			}
		})
	}
}

// hostedBy returns a program with understudies, whose OpenAI and OpenRouter are one loopback server.
func hostedBy(t *testing.T, model agent.Model) (cli.Program, []string) {
	server, program := httptest.NewServer(agenttest.Handler(model)), understudies()
	t.Cleanup(server.Close)
	program.Getenv = func(name string) string {
		switch name {
		case "OPENROUTER_BASE_URL", "OPENAI_BASE_URL":
			return server.URL
		case "OPENROUTER_API_KEY", "OPENAI_API_KEY":
			return "not-a-key"
		}
		return withoutKeys(name)
	}
	return program, []string{"--sandbox", anySandbox(t), "--out", t.TempDir(), "--json"}
}

func TestPublishedFiguresNeedThePapersModelAndSuites(t *testing.T) {
	t.Parallel()
	program, flags := hostedBy(t, gateCompany())
	run := func(args ...string) []stats.Published {
		return decoded[stats.Analysis](t, runProgram(t.Context(), program, slices.Concat([]string{"run", "--preset", "wikitrace-glm", "--trials", "1"}, args, flags)...)).Published
	}
	if figures := run("--env", "plancraft"); len(figures) > 0 {
		t.Errorf("an average over three suites is shown beside two: %+v", figures)
	}
	want, figures := map[string]float64{"no-memory": 0.712, "insights-only": 0.909, "wikitrace": 0.927}, run()
	for _, f := range figures {
		if math.Abs(f.Value-want[f.Arm]) > 1e-9 || len(f.Over) != 3 || len(f.Departures) == 0 || f.Ours == nil {
			t.Errorf("%+v", f)
		}
	}
	if len(figures) != len(want) {
		t.Errorf("%d published figures, want %d", len(figures), len(want))
	}
}

// A paper's presets run here with all of their own models, in one folder, so none may clash with another.
func TestOnePapersPresetsShareAFolderAndShowTheirFigures(t *testing.T) {
	t.Parallel()
	testenv.Full(t)
	for _, names := range [][]string{
		{"wikitrace-paper", "wikitrace-equal-budget"},
		{"daedalus-paper", "daedalus-ablations", "daedalus-retrieval", "daedalus-scaling", "daedalus-small-aux", "daedalus-transfer", "daedalus-ranking"},
	} {
		program, flags := hostedBy(t, gateCompany())
		var analysis stats.Analysis
		for _, name := range names {
			// The server speaks Chat Completions, which OpenAI's models do only through OpenRouter.
			text := strings.ReplaceAll(agentrt(t, 0, "presets", name).stdout, " openai/", " openrouter/openai/")
			file := filepath.Join(t.TempDir(), "copy.yaml")
			if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
			shrink := presetCases()[name].shrink
			if name == "daedalus-retrieval" || name == "daedalus-scaling" {
				shrink = append(briefly()[:4], map[string][]string{"daedalus-scaling": {"--method", "daedalus,practice-1"}}[name]...)
			}
			analysis = decoded[stats.Analysis](t, runProgram(t.Context(), program, slices.Concat([]string{"run", "--config", file, "--trials", "1"}, shrink, flags)...))
		}
		for _, row := range analysis.Rows {
			if !slices.ContainsFunc(analysis.Published, func(p stats.Published) bool {
				return p.Arm == row.Arm && p.Model == row.Model && slices.Contains(p.Over, row.Env+"/"+row.Suite) && p.Ours != nil && len(p.Departures) > 0
			}) {
				t.Errorf("%s on %s %s has no published figure beside it", row.Arm, row.Env, row.Suite)
			}
		}
		if want := map[int]int{2: 8 * 9, 7: 9 + 5 + 16 + 1 + 1 + 10 + 8}[len(names)]; len(analysis.Rows) != want {
			t.Errorf("%s and the rest left %d rows, want %d", names[0], len(analysis.Rows), want)
		}
	}
}

func TestAMethodNamedOnceIsRunOnceInAPresetWithTwoComparisons(t *testing.T) {
	t.Setenv("AGENTRT_CACHE", t.TempDir())
	for methods, want := range map[string]string{"no-memory": "no-memory", "no-memory,small-aux": "no-memory small-aux", "small-aux": "small-aux"} {
		var arms []string
		for _, line := range presetPlan(t, "--preset", "daedalus-small-aux", "--method", methods).Lines {
			if line.Build == "" {
				arms = append(arms, line.Arms...)
			}
		}
		if strings.Join(arms, " ") != want {
			t.Errorf("--method %s plans %q", methods, arms)
		}
	}
}

func TestRankingModelsOnGeneratedTasks(t *testing.T) {
	t.Parallel()
	built := decoded[struct {
		Memories []struct {
			Tasks string `json:"generated_tasks"`
		}
	}](t, venue{company: gateCompany(), program: understudies()}.run(t, t.TempDir(),
		"build", "--json", "--preset", "daedalus-paper", "--env", "appworld", "--method", "daedalus", "--practice-tasks", "1"))

	c := gateCompany()
	program, flags := hostedBy(t, agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		if strings.Contains(agenttest.ModelName(ctx), "deepseek") { // the one that has the knack
			req.Messages = append(slices.Clone(req.Messages), agent.User(c.lesson))
		}
		return c.Complete(ctx, req)
	}))
	args := append([]string{"run", "--preset", "daedalus-ranking", "--trials", "1", "--method", "gpt-oss-120b,mimo-v2.5,deepseek-v4-flash", "--aux-model", "openrouter/judge"}, flags...)
	decoded[stats.Analysis](t, runProgram(t.Context(), program, args...))
	if generated := decoded[stats.Analysis](t, runProgram(t.Context(), program, append(args, "--suite", built.Memories[0].Tasks)...)); len(generated.Published) > 0 {
		t.Errorf("figures from the real test are shown beside generated tasks: %+v", generated.Published)
	}
	rankings := decoded[stats.Analysis](t, agentrt(t, 0, "analyze", "--json", flags[3])).Rankings
	if len(rankings) != 1 || len(rankings[0].Models) != 3 || rankings[0].Tau == nil || math.Abs(*rankings[0].Tau-1) > 1e-9 {
		t.Errorf("want three models ranked alike, got %+v", rankings)
	}
}

func TestPresetsOnRealEnvs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		venue func(*testing.T) venue
		args  []string
		arms  int
	}{
		{lampVenue, []string{"--preset", "wikitrace-paper", "--suite", "valid-unseen"}, 6},
		{retailVenue, append([]string{"--preset", "daedalus-paper"}, briefly()...), 9},
	} {
		out := t.TempDir()
		c.venue(t).run(t, out, append([]string{"run", "--trials", "1"}, c.args...)...)
		checkArmsAreAlike(t, out, c.arms)
	}
}

func TestPrepingOnAppWorldAsDaedalusPaperSetsItUp(t *testing.T) {
	t.Parallel()
	fixture, task := testappworld.New(t), testappworld.Tasks()[2]
	c := enlist(&troupe{
		lesson: "Log in first.", ending: agenttest.Call("exec", map[string]string{"code": "apis.supervisor.complete_task()"}),
		draft: func(string) (string, map[string]any) { return draftOf(`Pin my note called "Soup recipe".`, "") },
		job: func(_ string, taught bool) []agent.Response {
			return []agent.Response{agenttest.Call("exec", map[string]string{"code": map[bool]string{true: task.Code, false: "print(1)"}[taught]})}
		},
	}, "no task is easy")
	out := t.TempDir()
	agentrt(t, 0, append([]string{
		"run", "--sandbox", "docker", "--out", out, "--preset", "daedalus-paper", "--env", "appworld", "--data", fixture.Source.Data,
		"--task", task.ID, "--trials", "1", "--method", "no-memory,preping", "--build", "cycles=1", "--build", "cycle_tasks=1",
	}, served(t, c)[:4]...)...)
	checkArmsAreAlike(t, out, 2)
}
