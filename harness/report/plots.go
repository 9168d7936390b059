package report

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/internal/summary"
	"github.com/agentrt-go/agentrt/harness/stats"
)

// A Plot is one figure, which is drawn when it is written.
type Plot struct {
	// Name is unique in its analysis, and safe in a file name or an address.
	Name string
	// Section names the env, suite and model, and Title what is plotted.
	Section, Title string

	x, y   string // the axes' labels; a plot with no y has a row for each arm
	series []series
	joined bool   // a series' points are joined by lines, and x is a whole number unless there are ticks
	ticks  []tick // of the x axis
}

// A series is one arm's points. Its style is the same in every plot.
type series struct {
	label  string
	style  int
	points []point
}

type point struct{ x, y span }

// A span is a value and its error bar.
type span struct{ at, lo, hi float64 }

func percentSpan(at, lo, hi *float64) span {
	if lo == nil {
		lo, hi = at, at
	}
	return span{100 * *at, 100 * *lo, 100 * *hi}
}

func errorSpan(at, se *float64) span {
	if se == nil {
		return percentSpan(at, nil, nil)
	}
	return percentSpan(at, new(max(*at-*se, 0)), new(min(*at+*se, 1)))
}

func exact(x float64) span { return span{x, x, x} }

// A chart says how to make one kind of plot from rows.
type chart struct {
	name, title, x, y string
	points            func(stats.Row) []point
}

func successAgainst(x *float64, r stats.Row) []point {
	if x == nil || r.MSR == nil {
		return nil
	}
	se := r.MSRSE
	if se == nil {
		se = r.TaskSE
	}
	return []point{{exact(*x), errorSpan(r.MSR, se)}}
}

func charts() []chart {
	const success = "Success (%) ± standard error"
	return []chart{
		{"position", "Success as the memory learns", "Task number, in the order of play", successWithInterval, positionPoints},
		{"difference", "Difference from the baseline", "Points of success, with 95% interval", "", func(r stats.Row) []point {
			if r.Diff == nil {
				return nil
			}
			return []point{{x: percentSpan(r.Diff, r.DiffLo, r.DiffHi)}}
		}},
		{"gain-regression", "Gain against Regression", "Regression (%), lower is better", "Gain (%), higher is better", func(r stats.Row) []point {
			if r.Gain == nil || r.Regression == nil {
				return nil
			}
			return []point{{percentSpan(r.Regression, r.RegressionLo, r.RegressionHi), percentSpan(r.Gain, r.GainLo, r.GainHi)}}
		}},
		{"cost", "Success against cost", "Agent cost per task (US$), without the build", success, func(r stats.Row) []point {
			if r.AgentCost != nil && *r.AgentCost == 0 {
				return nil
			}
			return successAgainst(r.AgentCost, r)
		}},
		{"turns", "Success against turns", "Turns per task", success, func(r stats.Row) []point { return successAgainst(r.Turns, r) }},
		{"pass-k", "Passing all of k trials", "k", "pass^k (%)", func(r stats.Row) (points []point) {
			for k := 1; r.Trials > 1 && r.Graded+r.Errored == r.Planned && r.PassK[k] != nil; k++ {
				points = append(points, point{exact(float64(k)), exact(100 * *r.PassK[k])})
			}
			return points
		}},
	}
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// Plots returns every figure that the analysis has data for.
func Plots(a stats.Analysis) (plots []Plot) {
	var arms []string
	taken := map[string]bool{}
	styleOf := func(arm string) int {
		arms = withItem(arms, arm)
		return slices.Index(arms, arm)
	}
	add := func(section string, rows []stats.Row) {
		stem := fmt.Sprintf("%.120s", strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(section), "-"), "-"))
		for n, first := 2, stem; taken[stem]; n++ {
			stem = fmt.Sprintf("%s-%d", first, n)
		}
		taken[stem] = true
		replay := ""
		if slices.ContainsFunc(rows, func(r stats.Row) bool { return r.Replay }) {
			replay = " (replay)"
		}
		for _, c := range charts() {
			p := Plot{Name: stem + "_" + c.name, Section: section, Title: c.title + replay, x: c.x, y: c.y, joined: c.name == "pass-k" || c.name == "position"}
			for _, r := range rows {
				label, style := r.Arm, styleOf(r.Arm)
				if c.name == "gain-regression" && r.Arm == r.Baseline {
					label += " (rerun)"
				}
				if points := c.points(r); points != nil {
					p.series = append(p.series, series{label, style, points})
				}
			}
			if c.name == "position" {
				p.separate()
			}
			if p.series != nil {
				plots = append(plots, p)
			}
		}
		for _, p := range sweepPlots(rows, styleOf) {
			p.Name, p.Section, p.Title = stem+"_"+p.Name, section, p.Title+replay
			plots = append(plots, p)
		}
	}
	for _, rows := range summary.Comparisons(a) {
		add(summary.Title(rows[0].Key), rows)
	}
	for _, averages := range summary.Averaged(a.Averages) {
		var rows []stats.Row
		for _, b := range averages {
			replay := slices.ContainsFunc(a.Rows, func(r stats.Row) bool { return r.Replay && r.Model == b.Model && r.Arm == b.Arm })
			r := stats.Row{Key: stats.Key{Arm: b.Arm}, Flips: b.Flips, Diff: b.Diff, DiffLo: b.DiffLo, DiffHi: b.DiffHi, Replay: replay}
			if b.Baseline {
				r.Baseline = b.Arm
			}
			rows = append(rows, r)
		}
		add(summary.AverageTitle(averages[0]), rows)
	}
	return plots
}

// SavePlots writes each plot into dir as NAME.svg and NAME.pdf.
func SavePlots(dir string, a stats.Analysis) error {
	for _, p := range Plots(a) {
		for extension, write := range map[string]func(io.Writer) error{".svg": p.SVG, ".pdf": p.PDF} {
			var out bytes.Buffer
			if err := write(&out); err != nil {
				return fmt.Errorf("drawing %s: %w", p.Name+extension, err)
			}
			if err := save(dir, p.Name+extension, out.Bytes()); err != nil {
				return err
			}
		}
	}
	return nil
}
