// Package report writes a [stats.Analysis] for people: as a terminal table, Markdown, LaTeX, CSV files
// in WikiTrace's layouts, plots, and one HTML file that works offline.
//
// In each of them, text from labels and envs stays text.
package report

import (
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/agentrt-go/agentrt/harness/internal/summary"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/display"
)

const (
	width      = 100
	labelWidth = 24 // a longer label wraps, so that the figures still fit
	noResults  = "There are no results yet."
)

// Table writes the main tables and the verdicts for a terminal of 100 columns.
func Table(w io.Writer, a stats.Analysis) error { return terminal(w, a, false) }

// FullTable is [Table] with every interval on effort, and the tests' p-values.
func FullTable(w io.Writer, a stats.Analysis) error { return terminal(w, a, true) }

func terminal(w io.Writer, a stats.Analysis, full bool) error {
	var out strings.Builder
	paragraph := func(mark, words string) {
		indent := strings.Repeat(" ", len(mark))
		for line := range strings.Lines(text.WrapSoft(display.Plain(words), width-len(mark))) {
			out.WriteString(mark + strings.TrimRight(line, " \n") + "\n")
			mark = indent
		}
	}
	for _, s := range summary.Of(a) {
		paragraph("", s.Title+" ("+s.Subtitle+")")
		out.WriteString("\n")
		for _, t := range s.Tables {
			if full {
				out.WriteString(terminalTable(t) + "\n")
			} else if !t.Detail {
				out.WriteString(terminalTable(t.Short()) + "\n")
			}
		}
		before := out.Len()
		for _, r := range s.Verdicts() {
			paragraph("> ", r.Sentence)
			if r.EffortSentence != "" {
				paragraph("  ", r.EffortSentence)
			}
		}
		for _, flag := range s.Flags {
			paragraph("! ", flag)
		}
		for _, note := range s.Notes {
			paragraph("- ", note)
		}
		if out.Len() > before {
			out.WriteString("\n")
		}
	}
	for i, line := range closing(a) {
		if i == 0 && !full && slices.ContainsFunc(a.Rows, func(r stats.Row) bool { return r.EffortChanges != nil }) {
			line += " `agentrt analyze --format full` has every interval."
		}
		paragraph("", line)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// closing returns the paragraphs that end every format.
func closing(a stats.Analysis) []string {
	if len(a.Rows) == 0 {
		return []string{noResults}
	}
	return slices.Concat([]string{display.Legend}, a.Licences)
}

// newTable aligns labels left and figures right, after escaping each cell.
func newTable(t summary.Table, escape func(string) string, labelWidth int) table.Writer {
	row := func(cells []string) (r table.Row) {
		for _, cell := range cells {
			r = append(r, escape(cell))
		}
		return r
	}
	w := table.NewWriter()
	w.AppendHeader(row(t.Header))
	for _, cells := range t.Cells {
		w.AppendRow(row(cells))
	}
	columns := []table.ColumnConfig{{Number: 1, Align: text.AlignLeft, WidthMax: labelWidth, WidthMaxEnforcer: text.WrapHard}}
	for i := range t.Header[1:] {
		columns = append(columns, table.ColumnConfig{Number: i + 2, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	w.SetColumnConfigs(columns)
	w.SetStyle(table.StyleLight)
	w.Style().Format.Header = text.FormatDefault
	return w
}

// terminalTable shortens the labels until the table fits, provided that they can be shortened that much.
func terminalTable(t summary.Table) (rendered string) {
	for labels := labelWidth; labels >= labelWidth/2; labels-- {
		w := newTable(t, display.Plain, labels)
		w.Style().Options = table.Options{SeparateHeader: true}
		w.SuppressTrailingSpaces()
		if rendered = w.Render() + "\n"; text.LongestLineLen(rendered) <= width {
			break
		}
	}
	return rendered
}
