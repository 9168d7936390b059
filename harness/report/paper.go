package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/display"
)

// Paper writes the one table that papers print, as a LaTeX tabular that needs no package: arms by
// benchmarks, with standard errors, the best of each column in bold, and an average. Each model's frozen
// arms, and its online arms, are a block of rows with a best and an average of their own.
func Paper(w io.Writer, a stats.Analysis) error {
	if len(a.Rows) == 0 {
		_, err := io.WriteString(w, noResults+"\n")
		return err
	}
	var benchmarks []string
	var blocks []*paperBlock
	for _, r := range a.Rows {
		title, benchmark := r.Model, r.Env+" "+r.Suite
		if r.Online {
			title, benchmark = strings.TrimPrefix(title+", online", ", "), strings.TrimSuffix(benchmark, " (online)")
		}
		at := slices.IndexFunc(blocks, func(b *paperBlock) bool { return b.title == title })
		if at < 0 {
			at, blocks = len(blocks), append(blocks, &paperBlock{title: title, cells: map[[2]string]paperCell{}})
		}
		benchmarks = withItem(benchmarks, benchmark)
		blocks[at].add(benchmark, r)
	}
	var out strings.Builder
	out.WriteString("% With the booktabs package, it has that package's rules.\n")
	out.WriteString(`\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}` + "\n")
	for _, r := range a.Rows {
		for _, flag := range r.Flags {
			fmt.Fprintf(&out, "%% %s\n", strings.Join(strings.Fields(display.Plain(r.Env+" "+r.Suite+": "+r.Arm+" "+flag)), " "))
		}
	}
	fmt.Fprintf(&out, "\\begin{tabular}{l%s}\n\\toprule\nMethod", strings.Repeat("r", len(benchmarks)+1))
	for _, benchmark := range benchmarks {
		out.WriteString(" & " + latexText(benchmark))
	}
	out.WriteString(" & Average \\\\\n")
	for _, b := range blocks {
		b.write(&out, benchmarks)
	}
	legend := "Success (\\%) $\\pm$ standard error over trials. Bold is the highest mean, not a test."
	if strings.Contains(out.String(), overTasks) {
		legend += " " + overTasks + "One trial: the error is over tasks."
	}
	if strings.Contains(out.String(), caution) {
		legend += " " + caution + "Unfinished, replayed, or tested on tasks that the memory was built from."
	}
	fmt.Fprintf(&out, "\\bottomrule\n\\end{tabular}\n\n{\\footnotesize %s\\par}\n", legend)
	_, err := io.WriteString(w, out.String())
	return err
}

const overTasks, caution = `$^{*}$`, `$^{\dagger}$`

func withItem(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

type paperBlock struct {
	title            string
	arms, benchmarks []string
	cells            map[[2]string]paperCell // by arm and benchmark; the average's benchmark is ""
}

type paperCell struct {
	mean, se           float64 // se is NaN if there is none
	overTasks, caution bool
}

func (b *paperBlock) add(benchmark string, r stats.Row) {
	b.arms, b.benchmarks = withItem(b.arms, r.Arm), withItem(b.benchmarks, benchmark)
	if r.MSR != nil {
		b.cells[[2]string{r.Arm, benchmark}] = paperCell{
			mean: *r.MSR, se: *cmp.Or(r.MSRSE, r.TaskSE, new(math.NaN())),
			overTasks: r.MSRSE == nil && r.TaskSE != nil, caution: r.Graded < r.Planned || r.Replay || r.SeenInBuild > 0,
		}
	}
}

// average weighs the block's benchmarks equally. An arm that lacks one of them has no average.
func (b *paperBlock) average(arm string) {
	var sum paperCell
	n := float64(len(b.benchmarks))
	for _, benchmark := range b.benchmarks {
		c, ok := b.cells[[2]string{arm, benchmark}]
		if !ok {
			return
		}
		sum = paperCell{sum.mean + c.mean/n, math.Hypot(sum.se, c.se/n), sum.overTasks || c.overTasks, sum.caution || c.caution}
	}
	b.cells[[2]string{arm, ""}] = sum
}

func (b *paperBlock) write(out *strings.Builder, benchmarks []string) {
	for _, arm := range b.arms {
		b.average(arm)
	}
	best := map[string]float64{}
	for key, c := range b.cells {
		best[key[1]] = max(best[key[1]], c.mean)
	}
	if out.WriteString("\\midrule\n"); b.title != "" {
		fmt.Fprintf(out, "\\multicolumn{%d}{l}{\\emph{%s}} \\\\\n", len(benchmarks)+2, latexText(b.title))
	}
	percent := func(x float64) string { return fmt.Sprintf("%.1f", 100*x) }
	for _, arm := range b.arms {
		out.WriteString(latexText(arm))
		for _, benchmark := range append(slices.Clip(benchmarks), "") {
			c, ok := b.cells[[2]string{arm, benchmark}]
			text := percent(c.mean)
			if !ok {
				out.WriteString(" & --")
				continue
			} else if text == percent(best[benchmark]) {
				text = `\textbf{` + text + `}`
			}
			if !math.IsNaN(c.se) {
				text += ` $\pm$ ` + percent(c.se)
			}
			if c.overTasks {
				text += overTasks
			}
			if c.caution {
				text += caution
			}
			out.WriteString(" & " + text)
		}
		out.WriteString(" \\\\\n")
	}
}
