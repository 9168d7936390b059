// Package summary turns an analysis into sections of tables and sentences, for the terminal,
// Markdown, LaTeX, the report and the viewer to lay out. Its text is raw: each of them escapes it.
package summary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/display"
)

// A Section is one comparison, or something that spans several.
type Section struct {
	Title, Subtitle string
	Tables          []Table
	// Rows are the arms of a comparison, which carry the verdicts.
	Rows []stats.Row
	// Flags call for caution, and Notes only inform.
	Flags, Notes []string
	// Figures and Link, which leads to the tasks, are for a page to fill in.
	Figures []display.Figure
	Link    string
}

// A Table has a label in its first column and figures in the rest.
type Table struct {
	Caption string
	Header  []string
	Cells   [][]string
	// Detail marks a table that the terminal leaves out by default.
	Detail bool
	// repeats is the heading of a column, if any, whose figures another table has too.
	repeats string
}

// Short returns the table without a column that only repeats another's figures.
func (t Table) Short() Table {
	i := slices.Index(t.Header, t.repeats)
	if i < 0 {
		return t
	}
	without := func(cells []string) []string { return slices.Concat(cells[:i], cells[i+1:]) }
	short := Table{Caption: t.Caption, Header: without(t.Header), Detail: t.Detail}
	for _, cells := range t.Cells {
		short.Cells = append(short.Cells, without(cells))
	}
	return short
}

// Verdicts returns the rows that have a sentence worth reading: all but the baseline's.
func (s Section) Verdicts() []stats.Row {
	return slices.DeleteFunc(slices.Clone(s.Rows), func(r stats.Row) bool { return r.Arm == r.Baseline })
}

// Of returns the sections of an analysis.
func Of(a stats.Analysis) []Section {
	var sections []Section
	for _, rows := range Comparisons(a) {
		sections = append(sections, comparison(rows))
	}
	return slices.Concat(sections, averages(a.Averages), published(a.Published), rankings(a.Rankings))
}

// Comparisons splits the rows by env, suite and model.
func Comparisons(a stats.Analysis) (groups [][]stats.Row) {
	for i, r := range a.Rows {
		if i == 0 || Title(r.Key) != Title(a.Rows[i-1].Key) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

// Title names a comparison.
func Title(k stats.Key) string {
	return display.Title(k.Env, k.Suite, k.Model)
}

// A column is a heading, and the way to get its cell from a row.
type column[T any] struct {
	heading string
	cell    func(T) string
}

// table leaves out columns in which every figure is undefined.
func table[T any](caption string, rows []T, columns ...column[T]) Table {
	t := Table{Caption: caption, Cells: make([][]string, len(rows))}
	for _, c := range columns {
		if !slices.ContainsFunc(rows, func(r T) bool { return c.cell(r) != display.None }) {
			continue
		}
		t.Header = append(t.Header, c.heading)
		for i, r := range rows {
			t.Cells[i] = append(t.Cells[i], c.cell(r))
		}
	}
	return t
}

type figure = column[stats.Row]

func comparison(rows []stats.Row) Section {
	s := Section{Title: Title(rows[0].Key), Rows: rows}
	arm := figure{"Arm", func(r stats.Row) string { return r.Arm }}
	flips := table("Gain and Regression", rows, arm,
		figure{"Score", func(r stats.Row) string { return withInterval("%.1f", r.Score, r.ScoreLo, r.ScoreHi) }},
		figure{"Gain", func(r stats.Row) string { return withInterval("%.1f", r.Gain, r.GainLo, r.GainHi) }},
		figure{"Regression", func(r stats.Row) string { return withInterval("%.1f", r.Regression, r.RegressionLo, r.RegressionHi) }},
		figure{"Scenarios", func(r stats.Row) string { return percent(r.Scenarios) }})
	if !slices.ContainsFunc(rows, func(r stats.Row) bool { return percent(r.Score) != percent(r.MSR) }) {
		if flips.repeats = "Score"; len(flips.Short().Header) < 2 {
			flips = Table{} // it would only repeat Success
		}
	}
	var tasks, trials, planned []int
	for _, r := range rows {
		tasks, trials, planned = append(tasks, r.Tasks), append(trials, r.Trials), append(planned, r.PlannedTrials)
	}
	s.Subtitle = counts(tasks, "task") + ", " + counts(trials, "trial")
	if slices.ContainsFunc(rows, unfinished) {
		s.Subtitle = "unfinished: " + counts(tasks, "task") + " so far, " + counts(planned, "trial") + " planned"
	}
	if slices.ContainsFunc(rows, func(r stats.Row) bool { return r.Replay }) {
		s.Subtitle += ", replay"
	}
	tests := table("Tests", rows, arm,
		figure{"p", func(r stats.Row) string { return pValue(r.P) }},
		figure{"Corrected p", func(r stats.Row) string { return pValue(r.PHolm) }},
		figure{"Detectable", func(r stats.Row) string { return percent(r.Detectable) }})
	tests.Detail = true
	s.Tables = slices.DeleteFunc(slices.Concat([]Table{outcomes(rows, arm), flips, reliability(rows, arm), effort(rows, arm)}, effortChanges(rows), []Table{tests}),
		func(t Table) bool { return len(t.Header) < 2 })
	s.Flags, s.Notes = flags(rows), notes(rows)
	return s
}

func unfinished(r stats.Row) bool { return r.Graded+r.Errored < r.Planned }

// outcomes counts episodes only if some lack a grade. Where a difference is over other tasks than
// the two rows' Success, it shows the two rates that the difference is made of.
func outcomes(rows []stats.Row, arm figure) Table {
	columns := []figure{arm}
	if slices.ContainsFunc(rows, func(r stats.Row) bool { return r.Graded < r.Planned }) {
		columns = append(columns,
			figure{"Planned", func(r stats.Row) string { return strconv.Itoa(r.Planned) }},
			figure{"Graded", func(r stats.Row) string { return strconv.Itoa(r.Graded) }},
			figure{"Errored", func(r stats.Row) string { return strconv.Itoa(r.Errored) }})
	}
	return table("Outcomes", rows, append(columns,
		figure{"Success", success},
		figure{"Paired", func(r stats.Row) string {
			if !onOtherTasks(r, rows[0]) {
				return display.None
			}
			return percent(r.PairedMSR) + " vs " + percent(r.BaselineMSR)
		}},
		figure{"Difference", func(r stats.Row) string { return withInterval("%+.1f", r.Diff, r.DiffLo, r.DiffHi) }})...)
}

// onOtherTasks reports whether an arm and its baseline are shown on different tasks.
func onOtherTasks(r, baseline stats.Row) bool {
	return r.Pairs > 0 && (r.Pairs != r.Tasks || r.Pairs != baseline.Tasks)
}

func success(r stats.Row) string {
	switch {
	case r.MSRSE != nil:
		return percent(r.MSR) + " ± " + percent(r.MSRSE)
	case r.TaskSE != nil:
		return percent(r.MSR) + " ± " + percent(r.TaskSE) + "*"
	}
	return percent(r.MSR)
}

// reliability leaves out unfinished arms, where the tasks that have every trial may be very few.
func reliability(rows []stats.Row, arm figure) Table {
	rows = slices.DeleteFunc(slices.Clone(rows), unfinished)
	var trials []int
	for _, r := range rows {
		if r.Trials > 1 {
			trials = append(trials, r.Trials)
		}
	}
	if len(trials) == 0 {
		return Table{}
	}
	n, columns := slices.Min(trials), []figure{arm} // the most that all arms can be compared at
	if slices.ContainsFunc(rows, func(r stats.Row) bool { return r.PassKTasks < r.Tasks }) {
		columns = append(columns, figure{"Tasks", func(r stats.Row) string { return strconv.Itoa(r.PassKTasks) }})
	}
	for _, k := range slices.Compact([]int{2, min(3, n), min(5, n), n}) {
		columns = append(columns, figure{fmt.Sprintf("pass^%d", k), func(r stats.Row) string {
			return strings.TrimSuffix(percent(r.PassK[k])+" ± "+percent(r.PassKSE[k]), " ± "+display.None)
		}})
	}
	last := figure{fmt.Sprintf("pass@%d", n), func(r stats.Row) string { return percent(r.PassAtK[n]) }}
	return table("Reliability", rows, append(columns, last)...)
}

// flags words each flag once, however many arms share it.
func flags(rows []stats.Row) (sentences []string) {
	var order []string
	arms := map[string][]string{}
	for _, r := range rows {
		for _, flag := range r.Flags {
			if arms[flag] == nil {
				order = append(order, flag)
			}
			arms[flag] = append(arms[flag], r.Arm)
		}
	}
	for _, flag := range order {
		subject := arms[flag][0]
		if n := len(arms[flag]); n == len(rows) && n > 1 {
			subject = "Every arm"
		} else if n > 1 {
			subject = "Each of " + strings.Join(arms[flag], ", ")
		}
		sentences = append(sentences, subject+" "+flag+".")
	}
	return sentences
}

func notes(rows []stats.Row) (sentences []string) {
	for _, r := range rows {
		if onOtherTasks(r, rows[0]) {
			sentences = append(sentences, fmt.Sprintf("%s and %s have %s in common. Paired is their success on those, and the Difference and the Ratio use only those.",
				r.Arm, r.Baseline, display.Count(r.Pairs, "task")))
		}
		if sentence := payback(r); sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	if rows[0].Online {
		sentences = append(sentences, "Each trial is one order of the tasks, in which an arm learns from each task once it is graded. "+
			"Cost/task leaves out the learning, which is counted as the build.")
	}
	if slices.ContainsFunc(rows, hasEnvCost) {
		sentences = append(sentences, "Tokens, Cost/task and Ratio are the agent's, with its advisor's. Env cost is the customer's and the grader's.")
	}
	if slices.ContainsFunc(rows, func(r stats.Row) bool { return r.Trials > 3 }) {
		sentences = append(sentences, "Score, Gain and Regression use an arm's first three trials, and Success all of them.")
	}
	if first := rows[0]; first.Arm == first.Baseline && (first.Gain != nil || first.Regression != nil) {
		sentences = append(sentences, "Gain and Regression of "+first.Arm+" come from its reruns: the floor that chance alone gives.")
	}
	if i := slices.IndexFunc(rows, func(r stats.Row) bool { return r.Floor != nil }); i >= 0 {
		sentences = append(sentences, "An agent that does nothing passes "+percent(rows[i].Floor)+"% of the whole suite.")
	}
	return sentences
}
