package stats

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

func trials(method string, outcomes ...string) testruns.Arm {
	return testruns.Arm{Key: results.Key{Method: method}, Trials: outcomes}
}

// passing returns the outcomes of n tasks of which the first k pass.
func passing(k, n int) string { return strings.Repeat("1", k) + strings.Repeat("0", n-k) }

func analyzePaths(t *testing.T, options Options, paths ...string) Analysis {
	t.Helper()
	data, err := Load(paths...)
	if err != nil {
		t.Fatal(err)
	}
	a, err := Analyze(data, options)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(a); err != nil { // as it would for NaN
		t.Fatal(err)
	}
	return a
}

func analyze(t *testing.T, arms ...testruns.Arm) Analysis {
	t.Helper()
	return analyzePaths(t, Options{}, testruns.Write(t, t.TempDir(), arms...))
}

func near(t *testing.T, name string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is nil, want %v", name, want)
	} else if !(math.Abs(*got-want) <= 5e-6) {
		t.Errorf("%s is %v, want %v", name, *got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestDAEDALUSFigures(t *testing.T) {
	r := analyze(t, trials("no-memory", passing(25, 168), passing(42, 168), passing(84, 168))).Rows[0]
	near(t, "pass^3", r.PassK[3], 0.14881)
	near(t, "its error", r.PassKSE[3], 0.02754)
	near(t, "pass^2", r.PassK[2], (25+17./3)/168)
	near(t, "pass@2", r.PassAtK[2], (42+42*2./3)/168)
	near(t, "pass@3", r.PassAtK[3], 0.5)
	near(t, "MSR", r.MSR, 151./504)
	near(t, "its error", r.MSRSE, math.Sqrt((25*25+42*42+84*84-151*151/3.)/2/3)/168)
	near(t, "the cost of a trial", r.TrialCost, 1.68)
}

func TestPublishedRankCorrelation(t *testing.T) {
	text, err := os.ReadFile(testenv.Data(t, "daedalus", "correlation.json"))
	if err != nil {
		t.Fatal(err)
	}
	type scores struct{ Real, Generated float64 }
	var file struct{ Models []struct{ MSR, Pass3 scores } }
	if err := json.Unmarshal(text, &file); err != nil {
		t.Fatal(err)
	}
	var byMSR, byPass Ranking
	for _, m := range file.Models {
		byMSR.Values = [2][]float64{append(byMSR.Values[0], m.MSR.Real), append(byMSR.Values[1], m.MSR.Generated)}
		byPass.Values = [2][]float64{append(byPass.Values[0], m.Pass3.Real), append(byPass.Values[1], m.Pass3.Generated)}
	}
	for _, r := range []Ranking{byMSR, byPass} {
		r.kendall()
		near(t, "tau", r.Tau, 32./36)
		near(t, "p times 9!", new(*r.P*362880), 88)
	}
}

func TestRankingsOfModels(t *testing.T) {
	var arms []testruns.Arm
	for i, model := range []string{"a", "b", "c", "d"} {
		for suite, k := range map[string]int{"test": i, "generated": []int{0, 2, 1, 3}[i]} {
			arms = append(arms, testruns.Arm{Key: results.Key{Suite: suite, Model: model, Method: "no-memory"}, Trials: []string{passing(k, 4), passing(k, 4)}})
		}
	}
	dir := testruns.Write(t, t.TempDir(), arms...)
	for _, chosen := range [][]string{nil, {"generated", "ops/test"}} {
		got := analyzePaths(t, Options{Rank: chosen}, dir).Rankings
		if len(got) != 2 || got[0].Metric != "msr" || got[1].Metric != "pass^2" || got[0].Concordant != 5 {
			t.Fatalf("rankings: %+v", got)
		}
		near(t, "tau", got[0].Tau, 4./6)
		near(t, "p", got[0].P, 8./24)
	}
	data, _ := Load(dir)
	for _, chosen := range [][]string{{"test"}, {"test", "generate"}} {
		if _, err := Analyze(data, Options{Rank: chosen}); !input.Is(err) {
			t.Errorf("ranking %v gives %v", chosen, err)
		}
	}
}

func TestGainAndRegression(t *testing.T) {
	a := analyze(t,
		trials("no-memory", "11100", "11010", "10000", "01100"), // passes the first two; the last trial is the floor
		trials("wikitrace", "11110", "10100", "10101", "00000")) // the last trial is left out
	floor, r := a.Rows[0], a.Rows[1]
	near(t, "gain", r.Gain, (1+1./3+1./3)/3)
	near(t, "regression", r.Regression, (0+2./3)/2)
	near(t, "score", r.Score, 9./15)
	near(t, "the floor's gain", floor.Gain, 1./3)
	near(t, "the floor's regression", floor.Regression, 0.5)

	r = analyze(t, trials("no-memory", "1100", "1010"), trials("wikitrace", "0111")).Rows[1]
	if r.GainTasks != 1 || r.RegressionTasks != 1 || r.GainLo != nil || r.Undefined["gain_lo"] == "" {
		t.Errorf("with two trials, ties must be left out, and one task gives no interval: %+v", r.Flips)
	}
}

func TestAggregates(t *testing.T) {
	on := func(env, suite, method, outcomes string) testruns.Arm {
		return testruns.Arm{Key: results.Key{Env: env, Suite: suite, Method: method}, Trials: []string{outcomes}}
	}
	a := analyze(t, on("a", "x", "no-memory", "001"), on("a", "x", "m", "101"), on("a", "y", "no-memory", "00001"), on("a", "y", "m", "11110"),
		on("b", "z", "no-memory", "00"), on("b", "z", "m", "00"))
	near(t, "pooled gain", a.Benchmarks[1].Gain, 5./6)
	near(t, "average gain", a.Averages[1].Gain, (0.5+1+0)/3)
	near(t, "average difference", a.Averages[1].Diff, (1./3+3./5+0)/3)
	if a.Averages[1].Regression != nil {
		t.Error("a suite with no eligible task must leave the average undefined")
	}
}

func TestErrorsNeitherCountNorVanish(t *testing.T) {
	r := analyze(t, trials("no-memory", "0001", "0001"), trials("wikitrace", "1EE.", "1E0.")).Rows[1]
	if r.Planned != 8 || r.Graded != 3 || r.Errored != 3 || r.Pairs != 2 {
		t.Errorf("counts: %+v", r)
	}
	near(t, "pass^2", r.PassK[2], 1)
	near(t, "pass^2 with errors as failures", r.StrictPassK[2], 1./3)
	near(t, "MSR with errors as failures", r.StrictMSR, 1./3)
	near(t, "diff", r.Diff, 0.5)
	contains(t, strings.Join(r.Flags, "\n"), "3 of 8 episodes in error", "33.3%", "no result for 2 of 8")
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		baseline, arm string
		others        int
		verdict       Verdict
		says          string
	}{
		"a clear gain":      {passing(10, 40), passing(30, 40), 0, Better, "by 50.0 points on 40 tasks"},
		"a clear loss":      {passing(30, 40), passing(10, 40), 0, Worse, "is worse than no-memory"},
		"every task gained": {passing(0, 12), passing(12, 12), 0, Better, "+47.1 to +100.0"},
		"no change":         {passing(20, 40), passing(20, 40), 0, Indistinguishable, "-8.8 to +8.8); a run like this detects about 21 points"},
		"three equal tasks": {"000", "000", 0, Indistinguishable, "no difference could be detected"},
		"three tasks":       {"000", "111", 0, Indistinguishable, "no difference could be detected"},
		"five differ":       {passing(0, 12), passing(5, 12), 0, Indistinguishable, "too few tasks differ"},
		"six differ":        {passing(0, 40), passing(6, 40), 0, Better, "by 15.0 points"},
		"six, of many arms": {passing(0, 40), passing(6, 40), 2, Indistinguishable, "with 3 arms compared, that could be chance (corrected p = 0.094)"},
		"one task":          {"0", "1", 0, "", "at least 2 independent tasks"},
		"nothing in common": {"1.", ".1", 0, "", "no task in common"},
		"all errors":        {"11", "EE", 0, "", "no task in common"},
		"not started":       {"..", "..", 0, "", "no task in common"},
	} {
		arms := []testruns.Arm{trials("no-memory", c.baseline), trials("a", c.arm)}
		for i := range c.others {
			arms = append(arms, trials(strings.Repeat("z", i+1), c.baseline))
		}
		r := analyze(t, arms...).Rows[1]
		if contains(t, r.Sentence, c.says); r.Verdict != c.verdict {
			t.Errorf("%s: verdict %q, want %q", name, r.Verdict, c.verdict)
		}
		if r.DiffLo == nil && r.Undefined["diff"]+r.Undefined["diff_lo"] == "" || r.DiffLo != nil && *r.DiffLo >= *r.DiffHi {
			t.Errorf("%s: an interval must have width, or a reason for its absence: %+v", name, r)
		}
	}
}

func TestBaselineChoice(t *testing.T) {
	labelled := func(label string) testruns.Arm {
		return testruns.Arm{Key: results.Key{Method: "no-memory", Arm: label}, Trials: []string{"01"}}
	}
	otherModel := testruns.Arm{Key: results.Key{Method: "w", Model: "n"}, Trials: []string{"01"}}
	for name, c := range map[string]struct {
		arms         []testruns.Arm
		option, want string
	}{
		"the only one":       {[]testruns.Arm{labelled("plain"), trials("w", "11")}, "", "plain"},
		"the one so named":   {[]testruns.Arm{labelled("again"), labelled("no-memory"), trials("w", "11")}, "", "no-memory"},
		"ambiguous":          {[]testruns.Arm{labelled("a"), labelled("b"), trials("w", "11")}, "", ""},
		"chosen":             {[]testruns.Arm{labelled("no-memory"), trials("insights-only", "00"), trials("w", "11")}, "kinj", "insights-only"},
		"only another model": {[]testruns.Arm{labelled("no-memory"), otherModel}, "", ""},
	} {
		rows := analyzePaths(t, Options{Baseline: c.option}, testruns.Write(t, t.TempDir(), c.arms...)).Rows
		if r := rows[slices.IndexFunc(rows, func(r Row) bool { return r.Arm == "w" })]; r.Baseline != c.want || (r.Diff == nil) != (c.want == "") {
			t.Errorf("%s: baseline %q, want %q", name, r.Baseline, c.want)
		}
	}
}

func TestCosts(t *testing.T) {
	priced := func(method, outcomes string, cost, build *float64) testruns.Arm {
		outcomes = strings.Repeat(outcomes, 25)
		a := trials(method, outcomes, outcomes)
		a.Row = func(r *results.Row) { r.Cost, r.Descended = cost, r.Task == testruns.Task(0) }
		a.Trial = func(t *results.Trial) { t.Memory = &results.Memory{Digest: "shared by both trials", Cost: build} }
		return a
	}
	rows := analyze(t, trials("no-memory", strings.Repeat("1100", 25)), priced("a", "1100", new(0.008), new(1.0)), priced("b", "1111", new(0.015), new(1.0)), priced("c", "1111", nil, nil)).Rows
	near(t, "cost ratio", rows[1].CostRatio, 0.8)
	near(t, "build cost", rows[1].BuildCost, 1)
	near(t, "payback", rows[1].Payback, 500)
	near(t, "descent", rows[1].Descent, 0.01)
	near(t, "cached", rows[1].Cached, 0.5)
	near(t, "payback per success", rows[2].PaybackPerSuccess, 200)
	contains(t, rows[2].Undefined["payback_tasks"], "never")
	if r := rows[3]; r.Cost != nil || r.BuildCost != nil || r.CostRatio != nil || r.Payback != nil {
		t.Errorf("an unknown cost must stay unknown: %+v", r.Effort)
	}
}

func TestFlags(t *testing.T) {
	odd := trials("wikitrace", "111", "111")
	odd.Row = func(r *results.Row) { r.SeenInBuild = r.Task == testruns.Task(0) }
	odd.Trial = func(t *results.Trial) {
		t.Conditions.Limits.Turns, t.Conditions.Replay, t.Floor, t.Licence = 10+t.Trial, true, 0.05, "keep it private"
	}
	a := analyze(t, trials("no-memory", "00"), odd)
	contains(t, strings.Join(a.Rows[1].Flags, "\n"), "is a replay", "built from (1 of 3)", "limits.turns is 11, not 10", "more than the method: limits.turns is 10, not 0", "other tasks")
	near(t, "floor", a.Rows[1].Floor, 0.05)
	if a.Rows[0].Flags != nil || !slices.Equal(a.Licences, []string{"keep it private"}) {
		t.Errorf("flags %q, licences %q", a.Rows[0].Flags, a.Licences)
	}
}

func TestPublishedFiguresNeedEverySuite(t *testing.T) {
	on := func(suite, outcomes string) testruns.Arm {
		return testruns.Arm{Key: results.Key{Suite: suite, Method: "no-memory"}, Trials: []string{outcomes}, Trial: func(t *results.Trial) {
			t.SuiteSize, t.Published = 4, []results.Published{{Metric: "msr", Value: 0.1}, {Metric: "score", Value: 0.2, Over: []string{"ops/x", "ops/y"}}}
		}}
	}
	if got := analyze(t, on("x", "1000")).Published; len(got) != 1 || got[0].Metric != "msr" || got[0].Sample != "" {
		t.Errorf("with one suite: %+v", got)
	}
	got := analyze(t, on("x", "1000"), on("y", "11"), on("z", "0000")).Published
	if len(got) != 4 || got[1].Metric != "score" || got[1].Sample != "6 of 8 tasks" {
		t.Fatalf("with both suites: %+v", got)
	}
	near(t, "our average", got[1].Ours, 0.625)
}

func TestSeveralRunFolders(t *testing.T) {
	dir := t.TempDir()
	first := testruns.Write(t, filepath.Join(dir, "first"), trials("no-memory", "10"))
	later := testruns.Write(t, filepath.Join(dir, "later"), testruns.Arm{Key: results.Key{Method: "no-memory", Trial: 1}, Trials: []string{"11"}})
	again := testruns.Write(t, filepath.Join(dir, "again"), trials("no-memory", "00"))
	rows := analyzePaths(t, Options{}, first, first, later, again).Rows
	if len(rows) != 2 || rows[0].Trials != 2 || rows[0].Graded != 4 || rows[1].Arm != "no-memory (again)" || rows[1].Baseline != "no-memory" {
		t.Errorf("rows: %+v", rows)
	}
	if _, err := Load(t.TempDir()); !input.Is(err) {
		t.Errorf("an empty folder gives %v", err)
	}
}
