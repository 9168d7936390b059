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

	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/summary"
)

const (
	width      = 100
	labelWidth = 24 // a longer label wraps, so that the figures still fit
	noResults  = "There are no results yet."
)

// Table writes the analysis for a terminal of 100 columns.
func Table(w io.Writer, a stats.Analysis) error {
	var out strings.Builder
	paragraph := func(mark, words string) {
		indent := strings.Repeat(" ", len(mark))
		for line := range strings.Lines(text.WrapSoft(summary.Plain(words), width-len(mark))) {
			out.WriteString(mark + strings.TrimRight(line, " \n") + "\n")
			mark = indent
		}
	}
	for _, s := range summary.Of(a) {
		paragraph("", s.Title+" ("+s.Subtitle+")")
		out.WriteString("\n")
		for _, t := range s.Tables {
			if !t.Detail {
				out.WriteString(terminalTable(t) + "\n")
			}
		}
		before := out.Len()
		for _, r := range s.Verdicts() {
			paragraph("> ", r.Sentence)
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
	for _, line := range closing(a) {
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
	return slices.Concat([]string{summary.Legend}, a.Licences)
}

// newTable aligns labels left and figures right, after escaping each cell.
func newTable(t summary.Table, escape func(string) string) table.Writer {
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

func terminalTable(t summary.Table) string {
	w := newTable(t, summary.Plain)
	w.Style().Options = table.Options{SeparateHeader: true}
	w.SuppressTrailingSpaces()
	return w.Render() + "\n"
}
