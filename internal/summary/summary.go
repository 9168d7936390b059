// Package summary words an analysis once, as sections of tables and sentences, for the terminal,
// Markdown, LaTeX, the report and the viewer to lay out. Its text is raw: each of them escapes it.
package summary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/harness/stats"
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
	Figures []Figure
	Link    string
}

// A Table has a label in its first column and figures in the rest.
type Table struct {
	Caption string
	Header  []string
	Cells   [][]string
	// Detail marks a table that the terminal leaves out.
	Detail bool
}

// Verdicts returns the rows that have a sentence worth reading: all but the baseline's.
func (s Section) Verdicts() []stats.Row {
	return slices.DeleteFunc(slices.Clone(s.Rows), func(r stats.Row) bool { return r.Arm == r.Baseline })
}

// Legend explains the columns.
const Legend = "Rates are in percent. Success ± its standard error over trials (* over tasks, with one trial). " +
	"Difference is paired by task, with a 95% interval. Gain is success where the baseline fails, " +
	"and Regression failure where it passes."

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
	return strings.TrimSuffix(k.Env+" / "+k.Suite+" / "+k.Model, " / ")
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
		if !slices.ContainsFunc(rows, func(r T) bool { return c.cell(r) != None }) {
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
	outcomes := table("Outcomes", rows, arm,
		figure{"Planned", func(r stats.Row) string { return strconv.Itoa(r.Planned) }},
		figure{"Graded", func(r stats.Row) string { return strconv.Itoa(r.Graded) }},
		figure{"Errored", func(r stats.Row) string { return strconv.Itoa(r.Errored) }},
		figure{"Success", success},
		figure{"Difference", func(r stats.Row) string { return withInterval("%+.1f", r.Diff, r.DiffLo, r.DiffHi) }})
	flips := table("Gain and Regression", rows, arm,
		figure{"Score", func(r stats.Row) string { return withInterval("%.1f", r.Score, r.ScoreLo, r.ScoreHi) }},
		figure{"Gain", func(r stats.Row) string { return withInterval("%.1f", r.Gain, r.GainLo, r.GainHi) }},
		figure{"Regression", func(r stats.Row) string { return withInterval("%.1f", r.Regression, r.RegressionLo, r.RegressionHi) }},
		figure{"Scenarios", func(r stats.Row) string { return percent(r.Scenarios) }})
	if !slices.ContainsFunc(rows, func(r stats.Row) bool {
		return r.Gain != nil || r.Regression != nil || r.Scenarios != nil || percent(r.Score) != percent(r.MSR)
	}) {
		flips = Table{} // it would only repeat Success
	}
	var tasks, trials []int
	for _, r := range rows {
		tasks, trials = append(tasks, r.Tasks), append(trials, r.Trials)
	}
	s.Subtitle = counts(tasks, "task") + ", " + counts(trials, "trial")
	if slices.ContainsFunc(rows, func(r stats.Row) bool { return r.Replay }) {
		s.Subtitle += ", replay"
	}
	tests := table("Tests", rows, arm,
		figure{"p", func(r stats.Row) string { return pValue(r.P) }},
		figure{"Corrected p", func(r stats.Row) string { return pValue(r.PHolm) }},
		figure{"Detectable", func(r stats.Row) string { return percent(r.Detectable) }})
	tests.Detail = true
	s.Tables = slices.DeleteFunc([]Table{outcomes, flips, reliability(rows, arm, trials), effort(rows, arm), tests},
		func(t Table) bool { return len(t.Header) < 2 })
	s.Flags, s.Notes = flags(rows), notes(rows)
	return s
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

func reliability(rows []stats.Row, arm figure, trials []int) Table {
	if trials = slices.DeleteFunc(slices.Clone(trials), func(n int) bool { return n < 2 }); len(trials) == 0 {
		return Table{}
	}
	n, columns := slices.Min(trials), []figure{arm} // the most that all arms can be compared at
	for _, k := range slices.Compact([]int{2, min(3, n), min(5, n), n}) {
		columns = append(columns, figure{fmt.Sprintf("pass^%d", k), func(r stats.Row) string {
			return strings.TrimSuffix(percent(r.PassK[k])+" ± "+percent(r.PassKSE[k]), " ± "+None)
		}})
	}
	last := figure{fmt.Sprintf("pass@%d", n), func(r stats.Row) string { return percent(r.PassAtK[n]) }}
	return table("Reliability", rows, append(columns, last)...)
}

func effort(rows []stats.Row, arm figure) Table {
	// measured shows a figure that a run should have had as unknown, and nothing for a CSV.
	measured := func(heading string, cell func(stats.Row) string) figure {
		return figure{heading, func(r stats.Row) string {
			if r.Steps == nil {
				return None
			}
			return cell(r)
		}}
	}
	return table("Effort per task", rows, arm,
		measured("Steps", func(r stats.Row) string { return number("%.1f", r.Steps, 1) }),
		measured("Turns", func(r stats.Row) string { return number("%.1f", r.Turns, 1) }),
		measured("Tokens", func(r stats.Row) string {
			if r.Tokens == nil {
				return "unknown"
			}
			return Tokens(*r.Tokens)
		}),
		measured("Cached", func(r stats.Row) string { return number("%.0f%%", r.Cached, 100) }),
		measured("Descent", func(r stats.Row) string {
			if r.Memories == 0 && *r.Descent == 0 {
				return None
			}
			return number("%.0f%%", r.Descent, 100)
		}),
		measured("Cost/task", func(r stats.Row) string { return Dollars(r.Cost) }),
		measured("Ratio", func(r stats.Row) string { return number("%.2fx", r.CostRatio, 1) }),
		figure{"Build cost", func(r stats.Row) string {
			if r.Memories == 0 {
				return None
			}
			return Dollars(r.BuildCost)
		}})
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
		if r.CostRatio == nil || r.BuildCost == nil || *r.BuildCost == 0 {
			continue
		}
		sentence := r.Arm + " never repays its build by cheaper tasks"
		if r.Payback != nil {
			sentence = r.Arm + " repays its build after " + Count(int(*r.Payback), "task")
		}
		if r.PaybackPerSuccess != nil {
			sentence += "; by cost per success, it does after " + Count(int(*r.PaybackPerSuccess), "task")
		}
		sentences = append(sentences, sentence+".")
	}
	if first := rows[0]; first.Arm == first.Baseline && (first.Gain != nil || first.Regression != nil) {
		sentences = append(sentences, "Gain and Regression of "+first.Arm+" come from its reruns: the floor that chance alone gives.")
	}
	if i := slices.IndexFunc(rows, func(r stats.Row) bool { return r.Floor != nil }); i >= 0 {
		sentences = append(sentences, "An agent that does nothing passes "+percent(rows[i].Floor)+"% of the whole suite.")
	}
	return sentences
}
