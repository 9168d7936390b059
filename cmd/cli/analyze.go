package cli

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/harness/report"
	"github.com/agentrt-go/agentrt/harness/stats"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
)

func (a *app) analyzeCommand() *cli.Command {
	return &cli.Command{
		Name:      "analyze",
		Usage:     "say whether each memory helped, from run folders, CSV files or a store",
		ArgsUsage: "[DIR|CSV ...] | STORE",
		Description: "Reads runs/ by default, finished or not. A CSV has the columns\n" +
			"benchmark,suite,method,trial,sample_id,outcome and, if you like, value and model.\n\n" +
			"Example:\n  agentrt analyze runs --html report.html",
		Flags: []cli.Flag{
			jsonFlag(),
			&cli.StringFlag{Name: "format", Value: "table", Usage: "print a table, a full one with every interval, markdown, latex, paper (one LaTeX table of methods by benchmarks) or json"},
			&cli.StringFlag{Name: "html", Usage: "also write a report with plots to `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "csv", Usage: "also write CSV files in WikiTrace's layouts to `DIR`", TakesFile: true},
			&cli.StringFlag{Name: "plots", Usage: "also write each plot as SVG and PDF to `DIR`", TakesFile: true},
			&cli.StringFlag{Name: "baseline", Usage: "compare with this `ARM`", DefaultText: "no-memory"},
			&cli.StringFlag{Name: "rank", Usage: "compare how two suites, `A,B`, rank the models (Kendall's tau)"},
			&cli.Uint64Flag{Name: "seed", Usage: "of the bootstrap and the permutation test"},
			tenantFlag(),
		},
		Action: a.analyze,
	}
}

// runFolders returns the paths that a command was given, or where `run` writes by default.
func runFolders(c *cli.Context) []string {
	if c.NArg() == 0 {
		return []string{"runs"}
	}
	return c.Args().Slice()
}

func (a *app) analyze(c *cli.Context) error {
	formats := map[string]func(io.Writer, stats.Analysis) error{
		"table": report.Table, "full": report.FullTable, "markdown": report.Markdown, "latex": report.LaTeX, "paper": report.Paper,
		"json": func(_ io.Writer, analysis stats.Analysis) error { return a.printJSON(analysis) },
	}
	format := strings.ToLower(c.String("format"))
	if formats[format] == nil {
		return input.Unknown("--format", format, slices.Sorted(maps.Keys(formats)))
	} else if c.Bool("json") {
		if c.IsSet("format") && format != "json" {
			return input.Errorf("--json and --format %s both say what to print: give one", format)
		}
		format = "json"
	}
	if slices.ContainsFunc(c.Args().Slice(), isStore) {
		return a.analyzeStore(c, format)
	}
	if err := errors.Join(checkNoStoreFlags(c), checkExports(c)); err != nil {
		return err
	}
	options := stats.Options{Baseline: c.String("baseline"), Seed: c.Uint64("seed")}
	if c.IsSet("rank") {
		options.Rank = strings.Split(c.String("rank"), ",")
	}
	data, err := stats.Load(runFolders(c)...)
	if err != nil {
		return err
	}
	a.warnSkipped(data.Skipped())
	analysis, err := stats.Analyze(data, options)
	if err != nil {
		return err
	}
	// Files come first, so that a reader who leaves the pipe early still gets them.
	for _, export := range []struct {
		flag string
		save func(path string) error
	}{
		{"html", func(path string) error { return saveReport(path, analysis) }},
		{"csv", func(dir string) error { return report.SaveCSV(dir, data, analysis) }},
		{"plots", func(dir string) error { return report.SavePlots(dir, analysis) }},
	} {
		if path := c.String(export.flag); path != "" {
			if err := export.save(path); err != nil {
				return input.Errorf("--%s %s cannot be written: %w", export.flag, path, err)
			}
			a.log.say("wrote %s", path)
		}
	}
	return formats[format](a.Stdout, analysis)
}

// warnSkipped warns of links that were not followed.
func (a *app) warnSkipped(links []error) {
	a.sayFirst(20, links, "warning: skipped %v", "warning: skipped %d more links")
}

// sayFirst names the first problems, each by one format, and counts the rest by another.
func (a *app) sayFirst(most int, problems []error, each, rest string) {
	for _, problem := range problems[:min(len(problems), most)] {
		a.log.say(each, problem)
	}
	if len(problems) > most {
		a.log.say(rest, len(problems)-most)
	}
}

// checkExports refuses to overwrite results, which arguments in the wrong order would otherwise do.
func checkExports(c *cli.Context) error {
	html := c.String("html")
	if info, err := os.Stat(html); err == nil && (!info.Mode().IsRegular() || !strings.HasPrefix(strings.ToLower(filepath.Ext(html)), ".htm")) {
		return input.Errorf("--html names the report to write, and %s exists and is not an .html file: try --html report.html", html)
	}
	for _, flag := range []string{"csv", "plots"} {
		if info, err := os.Stat(c.String(flag)); err == nil && !info.IsDir() {
			return input.Errorf("--%s names a folder to write to, and %s is a file; a file to read needs no flag", flag, c.String(flag))
		}
	}
	if written, err := os.Stat(filepath.Join(c.String("csv"), "samples.csv")); err == nil && c.String("csv") != "" {
		for _, path := range runFolders(c) {
			if read, err := os.Stat(path); err == nil && os.SameFile(read, written) {
				return input.Errorf("--csv %s would write over %s, which is being read: choose another folder", c.String("csv"), path)
			}
		}
	}
	return nil
}

func saveReport(path string, analysis stats.Analysis) error {
	var page bytes.Buffer
	if err := report.HTML(&page, analysis); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return scratch.WriteFile(path, page.Bytes(), 0o644)
}
