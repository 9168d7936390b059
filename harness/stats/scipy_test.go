package stats

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

func TestAgreesWithSciPy(t *testing.T) {
	testenv.Full(t)
	path := filepath.Join(t.TempDir(), "random.csv")
	oracle := exec.Command(testenv.Var(t, "AGENTRT_TEST_SCIPY"), "testdata/oracle.py", path)
	oracle.Stderr = os.Stderr
	out, err := oracle.Output()
	if err != nil {
		t.Fatal(err)
	}
	var want struct {
		Suites   map[string]map[string]float64
		Rankings []Ranking
		McNemar  [][3]float64
		Efforts  []effortCase
	}
	if err := json.Unmarshal(out, &want); err != nil {
		t.Fatal(err)
	}
	rows := slices.DeleteFunc(analyzePaths(t, Options{}, path).Rows, func(r Row) bool { return r.Arm != "arm" })
	if len(rows) != 12 || len(want.Rankings) < 150 || len(want.McNemar) != 50 || len(want.Efforts) != 8 {
		t.Fatalf("%d suites, %d rankings and %d tables", len(rows), len(want.Rankings), len(want.McNemar))
	}
	for _, r := range rows {
		for name, got := range map[string]*float64{
			"msr": r.MSR, "msr_se": r.MSRSE, "pass^2": r.PassK[2], "pass^2 se": r.PassKSE[2], "pass@2": r.PassAtK[2],
			"diff": r.Diff, "diff_lo": r.DiffLo, "diff_hi": r.DiffHi, "~p": r.P, "gain": r.Gain, "regression": r.Regression,
			"~gain_lo": r.GainLo, "~gain_hi": r.GainHi, "~regression_lo": r.RegressionLo, "~regression_hi": r.RegressionHi,
		} {
			tolerance := 1e-9
			if name == "~p" { // those marked come from two different random generators
				tolerance = 0.03
			} else if name[0] == '~' {
				tolerance = 0.007
			}
			if theirs, ok := want.Suites[r.Suite][name]; !ok || math.Abs(*got-theirs) > tolerance {
				t.Errorf("suite %s: %s is %v, and SciPy's is %v", r.Suite, name, *got, theirs)
			}
		}
	}
	for _, c := range want.Efforts {
		c.check(t)
	}
	for _, theirs := range want.Rankings {
		ours := Ranking{Values: theirs.Values}
		ours.kendall()
		near(t, "tau", ours.Tau, *theirs.Tau)
		near(t, "its p over SciPy's", new(*ours.P / *theirs.P), 1)
	}
	for _, c := range want.McNemar {
		d, _ := Paired(slices.Concat(slices.Repeat([]Pair{{Arm: 1}}, int(c[0])), slices.Repeat([]Pair{{Baseline: 1}, {}}, int(c[1]))), 0)
		near(t, "McNemar's p over SciPy's", new(d.P/c[2]), 1)
	}
}

// An effortCase is two arms' episodes, by task and trial, and SciPy's mean, bounds and p-value over
// all tasks and then over those that both passed.
type effortCase struct {
	Cluster int
	Steps   [2][][3]int
	Passed  [2][][3]bool
	Changes [][4]float64
}

func (c effortCase) check(t *testing.T) {
	var arms []testruns.Arm
	for side, method := range []string{"no-memory", "arm"} {
		a := trials(method, slices.Repeat([]string{passing(0, len(c.Steps[side]))}, 3)...)
		a.Row = func(r *results.Row) {
			i, _ := strconv.Atoi(strings.TrimPrefix(r.Task, "task-"))
			r.Steps, r.Success, r.Labels = c.Steps[side][i][r.Trial], c.Passed[side][i][r.Trial], map[string]string{"cluster": strconv.Itoa(i / c.Cluster)}
		}
		arms = append(arms, a)
	}
	steps := analyze(t, arms...).Rows[1].EffortChanges[0]
	for i, want := range c.Changes {
		ours := []Change{steps.All, steps.BothPassed}[i]
		near(t, "the change in steps", ours.Diff, want[0])
		near(t, "its lower bound", ours.Lo, want[1])
		near(t, "its upper bound", ours.Hi, want[2])
		near(t, "its p", ours.PHolm, want[3])
	}
}
