package report

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/harness/internal/summary"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/scratch"
)

// SaveCSV writes WikiTrace's four layouts into dir: samples.csv, which [stats.Load] reads back, and
// gain_regression_suite.csv, gain_regression_benchmark.csv and gain_regression_average.csv. With
// several models, each gains a first column named model. NOTICE.txt holds any flags and licences.
func SaveCSV(dir string, data stats.Data, a stats.Analysis) error {
	several := slices.ContainsFunc(a.Rows, func(r stats.Row) bool { return r.Model != a.Rows[0].Model })
	sheets := map[string][][]string{}
	add := func(name, model string, cells ...string) {
		if several {
			cells = append([]string{model}, cells...)
		}
		for i, cell := range cells {
			cells[i] = inert(cell)
		}
		sheets[name] = append(sheets[name], cells)
	}
	const samples, suites, benchmarks, averages = "samples", "gain_regression_suite", "gain_regression_benchmark", "gain_regression_average"
	add(samples, "model", "benchmark", "suite", "method", "trial", "sample_id", "outcome", "value")
	add(suites, "model", "metric", "benchmark", "suite", "method", "eligible_tasks", "estimate", "ci_lo", "ci_hi")
	add(benchmarks, "model", "metric", "benchmark", "method", "eligible_tasks", "estimate", "ci_lo", "ci_hi")
	add(averages, "model", "metric", "method", "suites", "estimate", "ci_lo", "ci_hi")
	for s := range data.Samples() {
		outcome := "0"
		if s.Success {
			outcome = "1"
		}
		add(samples, s.Model, s.Env, s.Suite, s.Arm, strconv.Itoa(s.Trial), s.Task, outcome, strconv.FormatFloat(s.Score, 'f', -1, 64))
	}
	for _, metric := range []string{"gain", "regression"} {
		for _, r := range a.Rows {
			if f, ok := flipOf(metric, r.Arm, r.Arm == r.Baseline, r.Flips); ok {
				add(suites, r.Model, metric, r.Env, r.Suite, f.method, f.eligible, f.estimate, f.lo, f.hi)
			}
		}
		for _, b := range a.Benchmarks {
			if f, ok := flipOf(metric, b.Arm, b.Baseline, b.Flips); ok {
				add(benchmarks, b.Model, metric, b.Env, f.method, f.eligible, f.estimate, f.lo, f.hi)
			}
		}
		for _, b := range a.Averages {
			if f, ok := flipOf(metric, b.Arm, b.Baseline, b.Flips); ok {
				add(averages, b.Model, metric, f.method, strconv.Itoa(len(b.Suites)), f.estimate, f.lo, f.hi)
			}
		}
	}
	for name, rows := range sheets {
		var out bytes.Buffer
		if err := csv.NewWriter(&out).WriteAll(rows); err != nil {
			return err
		}
		if err := save(dir, name+".csv", out.Bytes()); err != nil {
			return err
		}
	}
	return saveNotice(dir, a)
}

// A flip holds the CSV cells of Gain or Regression, in percent. An undefined figure is an empty cell.
type flip struct{ method, eligible, estimate, lo, hi string }

// flipOf labels the baseline's later trials "floor", and leaves out a baseline that has no later trials.
func flipOf(metric, arm string, baseline bool, f stats.Flips) (flip, bool) {
	cell := func(x *float64) string {
		if x == nil {
			return ""
		}
		return strconv.FormatFloat(100**x, 'f', 4, 64)
	}
	if baseline {
		arm = "floor"
	}
	shown := !baseline || f.GainTasks+f.RegressionTasks > 0
	if metric == "gain" {
		return flip{arm, strconv.Itoa(f.GainTasks), cell(f.Gain), cell(f.GainLo), cell(f.GainHi)}, shown
	}
	return flip{arm, strconv.Itoa(f.RegressionTasks), cell(f.Regression), cell(f.RegressionLo), cell(f.RegressionHi)}, shown
}

// inert keeps a spreadsheet from running a cell as a formula.
func inert(cell string) string {
	cell = display.Plain(cell)
	if rest := strings.TrimSpace(cell); rest != "" && strings.ContainsRune("=+-@", rune(rest[0])) {
		return "'" + rest
	}
	return cell
}

func saveNotice(dir string, a stats.Analysis) error {
	var out strings.Builder
	for _, s := range summary.Of(a) {
		for _, flag := range s.Flags {
			out.WriteString(display.Plain(s.Title+": "+flag) + "\n")
		}
	}
	for _, licence := range a.Licences {
		out.WriteString(display.Plain(licence) + "\n")
	}
	if out.Len() == 0 {
		out.WriteString("No arm is flagged, and no env has a licence warning.\n")
	}
	return save(dir, "NOTICE.txt", []byte(out.String()))
}

func save(dir, name string, content []byte) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return scratch.WriteFile(filepath.Join(dir, name), content, 0o644)
}
