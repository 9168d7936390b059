package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

func load(t *testing.T, path string) (stats.Data, stats.Analysis) {
	t.Helper()
	data, err := stats.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	a, err := stats.Analyze(data, stats.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return data, a
}

// run has two suites, a baseline with a fourth trial, and an arm with that label and unknown costs.
func run(t *testing.T, label string) (stats.Data, stats.Analysis) {
	t.Helper()
	var arms []testruns.Arm
	for _, suite := range []string{"seen", "unseen"} {
		arms = append(arms, testruns.Arm{
			Key:    results.Key{Suite: suite, Method: "no-memory"},
			Trials: []string{"000000001111", "000000001111", "000000001110", "100000001101"},
		}, testruns.Arm{
			Key:    results.Key{Suite: suite, Method: "wikitrace", Arm: label},
			Trials: []string{"111111111110", "11111111111E", "111111101111"},
			Row:    func(r *results.Row) { r.Cost = nil },
			Trial: func(t *results.Trial) {
				t.Memory, t.Floor, t.SuiteSize, t.Licence, t.Conditions.Replay = &results.Memory{}, 0.05, 40, "Do not publish the text.", true
				t.Published = []results.Published{{Source: "A paper", Metric: "score", Value: 0.902, Over: []string{"ops/seen", "ops/unseen"}, Departures: []string{"other prompts"}}}
			},
		})
	}
	return load(t, testruns.Write(t, t.TempDir(), arms...))
}

func written(t *testing.T, write func(io.Writer, stats.Analysis) error, a stats.Analysis) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, a); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEveryFormatSaysItAll(t *testing.T) {
	_, a := run(t, "mine")
	for name, write := range map[string]func(io.Writer, stats.Analysis) error{"table": Table, "markdown": Markdown, "latex": LaTeX, "html": HTML} {
		got := strings.Join(strings.Fields(written(t, write, a)), " ")
		for _, want := range []string{
			"Planned", "Graded", "Errored", "93.1", "0.0100", "unknown", "mine is better than no-memory", "is a replay", "does nothing passes 5.0",
			"the floor that chance alone gives", "Average over suites", "Published figures: A paper", "90.2", "24 of 80 tasks", "other prompts", "Do not publish",
		} {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
		if empty := written(t, write, stats.Analysis{}); !strings.Contains(empty, noResults) {
			t.Errorf("%s of nothing is %q", name, empty)
		}
	}
}

// busyRun has a customer, twins, an arm that saves effort, and one that its budget stopped.
func busyRun(t *testing.T, label string) (stats.Data, stats.Analysis) {
	t.Helper()
	arm := func(method, outcomes string, steps int) testruns.Arm {
		return testruns.Arm{
			Key: results.Key{Method: method}, Trials: []string{outcomes},
			Row: func(r *results.Row) {
				r.Steps = steps + int(r.Task[len(r.Task)-1])%(steps/5)
				own := results.Spend{Usage: agent.Usage{Input: 9000 * r.Steps, Cached: 9000 * r.Steps}, Cost: new(float64(r.Steps) / 1000)}
				r.Roles = map[string]results.Spend{"agent": own, "user": {Cost: new(0.5)}}
				r.Usage, r.Cost, r.Descended = own.Usage, new(*own.Cost+0.5), method != "no-memory"
			},
			Trial: func(t *results.Trial) {
				if t.Stopped = results.StoppedByBudget; method != "no-memory" {
					t.Memory, t.Twins = &results.Memory{Cost: new(0.9)}, map[string]string{testruns.Task(11): "source"}
				}
			},
		}
	}
	return load(t, testruns.Write(t, t.TempDir(), arm("no-memory", "111111110000", 20), arm(label, "111111111111", 10), arm("stopped", "1111000E....", 20)))
}

func TestEveryFormatGivesEffortTwinsAndWhatIsMissing(t *testing.T) {
	_, a := busyRun(t, "mine")
	for name, write := range map[string]func(io.Writer, stats.Analysis) error{"table": Table, "full": FullTable, "markdown": Markdown, "latex": LaTeX, "html": HTML} {
		got := strings.Join(strings.Fields(written(t, write, a)), " ")
		for _, want := range []string{
			"Env cost", "0.5000", "0.50x", "mine saves steps, tokens and money", "on the 8 that both passed", "mine repays its build after about",
			"has twins: 1 of its 12", "57.1 vs 100.0", "reached its budget", "the provider answered 500",
		} {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
		if short := name == "table"; strings.Contains(got, "Change where both passed") == short || strings.Contains(got, "Score") == short || strings.Contains(got, "stopped repays") {
			t.Errorf("%s must claim no payback for the stopped arm, and only the short table may leave out intervals:\n%.5000s", name, got)
		}
	}
}

func TestTableFitsATerminal(t *testing.T) {
	_, a := run(t, strings.Repeat("a-long-label-記憶-", 9))
	_, busy := busyRun(t, strings.Repeat("a-long-label-", 3))
	for line := range strings.Lines(written(t, FullTable, a) + written(t, FullTable, busy)) {
		if text.StringWidth(strings.TrimSuffix(line, "\n")) > width {
			t.Errorf("too wide: %s", line)
		}
	}
}

const hostile = "=1+1 <b>|[a](b)\x1b[2J\u202e\n\\input{x}$&%_"

func TestLabelsStayText(t *testing.T) {
	_, a := run(t, hostile)
	for name, c := range map[string]struct {
		write      func(io.Writer, stats.Analysis) error
		has, lacks []string
	}{
		"table":    {Table, []string{`\x1b[2J\u202e\n`}, []string{"\x1b", "\u202e"}},
		"markdown": {Markdown, []string{`| =1+1 \<b\>\|\[a\](b)\\x1b\[2J\\u202e\\n\\input{x}\$\&%\_ |`, `- \=1+1`}, []string{"\x1b", "<b>"}},
		"latex":    {LaTeX, []string{`\textbackslash{}input\{x\}\$\&\%\_ & 36`}, []string{"\x1b", `\input`}},
		"html":     {HTML, []string{"&lt;b&gt;"}, []string{"<b>", "<script", "http:", "https:"}},
	} {
		got := written(t, c.write, a)
		for _, part := range c.has {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %q:\n%.1500s", name, part, got)
			}
		}
		for _, part := range c.lacks {
			if strings.Contains(got, part) {
				t.Errorf("%s has %q", name, part)
			}
		}
	}
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestCSVLayouts(t *testing.T) {
	const label = `=HYPERLINK("a,b")`
	data, a := run(t, label)
	dir := t.TempDir()
	if err := SaveCSV(dir, data, a); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][2]string{
		"samples":                   {"benchmark,suite,method,trial,sample_id,outcome,value", "ops,seen,no-memory,0,task-000,0,0"},
		"gain_regression_suite":     {"metric,benchmark,suite,method,eligible_tasks,estimate,ci_lo,ci_hi", "gain,ops,seen,floor,8,12.5000,0.0000,"},
		"gain_regression_benchmark": {"metric,benchmark,method,eligible_tasks,estimate,ci_lo,ci_hi", "gain,ops,floor,16,12.5000,"},
		"gain_regression_average":   {"metric,method,suites,estimate,ci_lo,ci_hi", "gain,floor,2,12.5000,"},
	} {
		got := string(readFile(t, dir, name+".csv"))
		if !strings.HasPrefix(got, want[0]+"\n") || !strings.Contains(got, "\n"+want[1]) {
			t.Errorf("%s lacks %q:\n%s", name, want, got)
		}
		if strings.Contains(got, `,"=`) || !strings.Contains(got, `,"'=HYPERLINK(""a,b"")",`) {
			t.Errorf("%s has a formula:\n%s", name, got)
		}
	}
	if notice := string(readFile(t, dir, "NOTICE.txt")); !strings.Contains(notice, "replay") || !strings.Contains(notice, "Do not publish") {
		t.Errorf("NOTICE.txt is %q", notice)
	}
	_, back := load(t, filepath.Join(dir, "samples.csv"))
	if got, want := back.Rows[3], a.Rows[3]; got.Sentence != want.Sentence || *got.GainLo != *want.GainLo || *got.MSR != *want.MSR {
		t.Errorf("read back as %+v, want %+v", got, want)
	}
}

func TestPlotFiles(t *testing.T) {
	_, a := run(t, "記憶 é "+hostile)
	_, tiny := load(t, testruns.Write(t, t.TempDir(),
		testruns.Arm{Key: results.Key{Suite: "../x", Method: "no-memory"}, Trials: []string{"0"}},
		testruns.Arm{Key: results.Key{Suite: "../x", Method: "a"}, Trials: []string{"0"}}))
	for want, a := range map[int]stats.Analysis{5 + 5 + 2: a, 3: tiny} {
		dir := t.TempDir()
		if err := SavePlots(dir, a); err != nil {
			t.Fatal(err)
		}
		if files, _ := os.ReadDir(dir); len(files) != 2*want {
			t.Errorf("%d files, want %d", len(files), 2*want)
		}
		for _, p := range Plots(a) {
			svg := readFile(t, dir, p.Name+".svg")
			var err error
			for d := xml.NewDecoder(bytes.NewReader(svg)); err == nil; {
				_, err = d.Token()
			}
			if !errors.Is(err, io.EOF) || bytes.Contains(svg, []byte("<b>")) || bytes.Contains(svg, []byte("NaN")) || !bytes.Contains(svg, []byte(p.Title)) {
				t.Errorf("%s.svg is not sound: %v", p.Name, err)
			}
			if !bytes.HasPrefix(readFile(t, dir, p.Name+".pdf"), []byte("%PDF")) {
				t.Errorf("%s.pdf is no PDF", p.Name)
			}
		}
	}
}
