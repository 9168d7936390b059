package report

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/harness/internal/summary"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/rundir"
)

// markdownMarks are the characters that can start markup, a link or a formula inside a line.
var markdownMarks = regexp.MustCompile("[\\\\`*_\\[\\]<>#~$&]")

// blockMark matches what would start a list or a rule at the start of a line.
var blockMark = regexp.MustCompile(`^\s*(\d*)([-+.)=])`)

func markdownText(text string) string {
	return markdownMarks.ReplaceAllString(display.Plain(text), `\$0`)
}

func markdownLine(text string) string { return blockMark.ReplaceAllString(markdownText(text), `$1\$2`) }

// Markdown writes the analysis as GitHub's Markdown.
func Markdown(w io.Writer, a stats.Analysis) error {
	var blocks []string
	for _, s := range summary.Of(a) {
		blocks = append(blocks, "## "+markdownText(s.Title), markdownLine(s.Subtitle))
		for _, t := range s.Tables {
			blocks = append(blocks, newTable(t, markdownText, labelWidth).RenderMarkdown())
		}
		var items []string
		for _, line := range sentences(s) {
			items = append(items, "- "+markdownLine(line))
		}
		if items != nil {
			blocks = append(blocks, strings.Join(items, "\n"))
		}
	}
	for _, line := range closing(a) {
		blocks = append(blocks, markdownLine(line))
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n\n")+"\n")
	return err
}

func sentences(s summary.Section) (verdicts []string) {
	for _, r := range s.Verdicts() {
		verdicts = append(verdicts, strings.TrimSpace(r.Sentence+" "+r.EffortSentence))
	}
	return slices.Concat(verdicts, s.Flags, s.Notes)
}

// latexMarks also braces [ and *, which would be taken for an argument of the \\ before them.
var latexMarks = strings.NewReplacer(
	`\`, `\textbackslash{}`, `{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `%`, `\%`, `_`, `\_`,
	`^`, `\textasciicircum{}`, `~`, `\textasciitilde{}`, `<`, `\textless{}`, `>`, `\textgreater{}`, `|`, `\textbar{}`,
	`[`, `{[}`, `]`, `{]}`, `*`, `{*}`, `±`, `$\pm$`,
)

// negative matches a hyphen that stands for a minus sign.
var negative = regexp.MustCompile(`(^|[ }])-(\d)`)

func latexText(text string) string {
	return negative.ReplaceAllString(latexMarks.Replace(display.Plain(text)), `$1$$-$$$2`)
}

// LaTeX writes the analysis as tabular environments, which need the booktabs package. They do not
// float, so any number of them compiles, and each can be pasted into a table of your own.
func LaTeX(w io.Writer, a stats.Analysis) error {
	var out strings.Builder
	row := func(cells []string) string {
		escaped := make([]string, len(cells))
		for i, cell := range cells {
			escaped[i] = latexText(cell)
		}
		return strings.Join(escaped, " & ") + ` \\` + "\n"
	}
	out.WriteString("% Needs \\usepackage{booktabs}\n")
	for _, s := range summary.Of(a) {
		fmt.Fprintf(&out, "\n\\subsubsection*{%s}\n", latexText(s.Title+" ("+s.Subtitle+")"))
		for _, t := range s.Tables {
			fmt.Fprintf(&out, "\n\\begin{center}\\footnotesize\n\\begin{tabular}{l%s}\n\\toprule\n%s\\midrule\n", strings.Repeat("r", len(t.Header)-1), row(t.Header))
			for _, cells := range t.Cells {
				out.WriteString(row(cells))
			}
			out.WriteString("\\bottomrule\n\\end{tabular}\n\\end{center}\n")
		}
		for _, line := range sentences(s) {
			fmt.Fprintf(&out, "\n\\noindent %s\n", latexText(line))
		}
	}
	for _, line := range closing(a) {
		fmt.Fprintf(&out, "\n\\medskip\\noindent %s\n", latexText(line))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

//go:embed report.html
var page string

// HTML writes the verdicts, tables and plots as one page that loads nothing and runs nothing. It names the
// run folders, and gives the date of their latest result and of the page itself.
func HTML(w io.Writer, a stats.Analysis) error {
	figures := map[string][]display.Figure{}
	for _, p := range Plots(a) {
		var svg bytes.Buffer
		if err := p.SVG(&svg); err != nil {
			return err
		}
		source := template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes()))
		figures[p.Section] = append(figures[p.Section], display.Figure{Title: p.Title, Source: source})
	}
	sections := summary.Of(a)
	for i, s := range sections {
		sections[i].Figures = figures[s.Title]
	}
	t, err := template.New("").Funcs(display.Funcs()).Parse(display.Templates + page)
	if err != nil {
		return err
	}
	var trials []string
	for _, r := range a.Rows {
		trials = append(trials, r.Dirs...)
	}
	name, written := rundir.Describe(trials)
	return t.Execute(w, map[string]any{
		"Style": template.CSS(display.Style), "Sections": sections, "Closing": closing(a), "Run": name, "Written": written.UTC(), "Saved": time.Now().UTC(),
	})
}
