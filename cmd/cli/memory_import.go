package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/runlogs"
	"github.com/agentrt-go/agentrt/cmd/internal/versions"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/logs"
)

func (a *app) importCommand() *cli.Command {
	return &cli.Command{
		Name: "import", Usage: "compile existing logs into a memory or a store", ArgsUsage: "FILE|DIR ...",
		Description: "It reads Claude Code and Codex sessions, OpenAI and Anthropic messages, OpenTelemetry spans, Langfuse exports, Inspect logs,\n" +
			"mini-swe-agent, ATIF, tau2 results, agentrt's runs and WikiTrace's corpora, and masks keys and tokens. A FILE of - is standard input.\n" +
			"If DIR is already a memory, what is new goes into its next version, DIR-v2.\n\n" +
			"Example:\n  agentrt memory import --out support-memory logs/ --model openai/gpt-5.4-mini",
		Flags: slices.Concat(category("Import",
			text("out", "the memory's folder `DIR`"),
			text("store", "learn into this `STORE` in place of a folder; --budget then counts all that it has spent"),
			tenantFlag(),
			text("subject", "in a store, the `PERSON` whom the conversations are about, where a log names no user (default: none, so every agent may read them)"),
			text("from", "start from the lessons and episodes of this `MEMORY`; a store also takes a bank file, and needs no logs"),
			text("labels", "a CSV or JSON `FILE` of outcomes, with id and success; they beat the logs'"),
			toggle("no-judge", "leave out a conversation with no outcome, and ask no judge"),
			text("journal", "the `DIR` that keeps the paid calls, for resuming (default: beside the memory)"),
			toggle("dry-run", "read and check the logs, and spend nothing"),
		), flagsWithout(modelFlags(), "user-model"), flagsWithout(spendFlags(), "out")),
		Action: a.importLogs,
	}
}

func flagsWithout(flags []cli.Flag, names ...string) []cli.Flag {
	return slices.DeleteFunc(flags, func(f cli.Flag) bool { return slices.Contains(names, f.Names()[0]) })
}

var errNoConversation = input.Errorf("no conversation could be imported")

// imported is the summary of an import.
type imported struct {
	Path     string `json:"path"` // empty for a dry run
	Digest   string `json:"digest"`
	Parent   string `json:"parent,omitempty"`
	Lessons  int    `json:"lessons"`
	Episodes int    `json:"episodes"`
	Added    int    `json:"added"`
	Judged   int    `json:"judged"`
	// Passed and Failed count the outcomes that the logs and labels give.
	Passed   int      `json:"passed"`
	Failed   int      `json:"failed"`
	Known    int      `json:"known"`
	Masked   int      `json:"secrets_masked"`
	Problems []string `json:"problems"`
	// Skipped are the files that hold no log, and Shortened the conversations that a model reads only in part.
	Skipped   []string `json:"skipped"`
	Shortened []string `json:"shortened"`
}

func (a *app) importLogs(c *cli.Context) error {
	out := c.String("out")
	if c.IsSet("store") {
		return a.importToStore(c)
	} else if err := checkNoStoreFlags(c); err != nil {
		return err
	} else if c.IsSet("embed-model") {
		return input.Errorf("--embed-model is for a store; a folder's lessons are embedded when they are searched")
	}
	if c.NArg() == 0 || out == "" {
		return input.Errorf("usage: %s --out DIR %s", c.Command.HelpName, c.Command.ArgsUsage)
	}
	parent, dir, err := versions.Newest(out)
	if err != nil {
		return input.Errorf("--out must be a new folder, or a memory to add to: %w", err)
	}
	if from := c.String("from"); from != "" {
		if parent, err = openMemory(from); err != nil {
			return err
		}
	}
	im, err := logs.Prepare(&logs.Found{}, parent, !c.Bool("no-judge"))
	if err != nil {
		return err
	}
	var result imported
	if err := a.readLogs(c, im, &result, func(records []logs.Record) (keep bool, _ error) {
		result.count(records...)
		return !c.Bool("dry-run"), nil
	}); err != nil {
		return err
	}
	if result.Added == 0 && (parent == nil || im.Known == 0) {
		return errNoConversation
	}
	m, bill := parent, harness.Bill{}
	if len(im.Records) > 0 {
		var s *setup
		if im.NeedsModel() {
			if s, err = a.setUp(c); err != nil {
				return err
			}
			defer s.close()
			s.experiment.Out = cmp.Or(c.String("journal"), versions.BaseName(dir)+".journal")
			s.rt.Progress = func(p harness.Progress) {
				p.Stage, p.Total = "compiling the conversations", max(p.Done, result.Added+result.Judged)
				a.log.progress(p)
			}
		}
		before := len(im.Draft.Episodes)
		if m, bill, err = a.compileLogs(c.Context, s, im, dir); err != nil {
			return err
		}
		result.Judged -= result.Added - (len(m.Episodes) - before)
		result.Added = len(m.Episodes) - before
	}
	for _, problem := range im.Problems {
		result.Problems = append(result.Problems, problem.Error())
	}
	if m != nil && !c.Bool("dry-run") {
		result.Path, result.Digest, result.Parent, result.Lessons, result.Episodes = m.Dir, m.Digest, m.Parent, len(m.Lessons), len(m.Episodes)
	}
	if c.Bool("json") {
		return a.printJSON(result)
	}
	return a.printf("%s%s", result, describeBill(bill))
}

func (r *imported) count(records ...logs.Record) {
	for _, record := range records {
		switch r.Added++; {
		case !record.Graded:
			r.Judged++
		case record.Success:
			r.Passed++
		default:
			r.Failed++
		}
	}
}

func (r imported) String() string {
	text := fmt.Sprintf("New conversations: %d (%d passed, %d failed, %d for a judge to grade). Already known: %d. Left out: %d. Secrets masked: %d.\n",
		r.Added, r.Passed, r.Failed, r.Judged, r.Known, len(r.Problems), r.Masked)
	if len(r.Skipped) > 0 {
		text += fmt.Sprintf("Files passed over: %d, which --json lists.\n", len(r.Skipped))
	}
	if r.Path == "" {
		return text
	}
	return strings.Replace(text, "for a judge to grade", "graded by a judge", 1) + fmt.Sprintf("Memory: %d lessons from %d episodes\n  %s\n", r.Lessons, r.Episodes, shortPath(r.Path))
}

// readLogs adds the command's logs to im, and gives take the new records a few at a time. Those that it does not
// keep leave im. It then reports what was left out or cut.
func (a *app) readLogs(c *cli.Context, im *logs.Import, result *imported, take func([]logs.Record) (keep bool, _ error)) (err error) {
	scanner, paths, file := logs.Scanner{Runs: runlogs.Runs, Stdin: a.Stdin}, c.Args().Slice(), c.String("labels")
	if file != "" {
		if scanner.Labels, err = logs.ReadLabels(file); err != nil {
			return err
		}
		own, _ := os.Stat(file) // it was just read
		paths = slices.DeleteFunc(paths, func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && os.SameFile(own, info)
		})
	}
	found, err := scanner.Scan(func(records []logs.Record) error {
		before := len(im.Records)
		im.Add(&logs.Found{Records: records})
		keep, err := take(im.Records[before:])
		if !keep {
			im.Records = nil
		}
		return cmp.Or(err, context.Cause(c.Context))
	}, paths...)
	if err != nil {
		return err
	}
	im.Add(found)
	if a.warnOfEach(im.Problems); len(found.Unused) > 0 {
		a.log.say("warning: %d ids in %s name no conversation, such as %.80q", len(found.Unused), file, found.Unused[0])
	}
	if n := len(im.Shortened); n > 0 {
		a.log.say("warning: conversations too long for a model to read whole: %d, which --json lists, such as %.300s. Long texts are shortened, and then turns far from the user's words "+
			"are left out. The user's corrections stay, and the evidence is kept whole", n, im.Shortened[0])
	}
	result.Known, result.Masked, result.Shortened, result.Skipped, result.Problems = result.Known+im.Known, im.Masked, append([]string{}, im.Shortened...), []string{}, []string{}
	for _, skipped := range found.Skipped {
		result.Skipped = append(result.Skipped, skipped.Error())
	}
	return nil
}

func (a *app) warnOfEach(problems []error) {
	a.sayFirst(50, problems, "left out: %.600s", "left out: %d more, which --json lists")
}

// compileLogs finishes an import in the run folder of s, which may be nil if it needs no model, and
// saves the memory in dir.
func (a *app) compileLogs(ctx context.Context, s *setup, im *logs.Import, dir string) (m *memory.Memory, bill harness.Bill, err error) {
	d := im.Draft
	problems, notes, lessons := len(im.Problems), len(d.Notes), len(d.Lessons)
	if s == nil {
		err = im.Compile(ctx, nil)
	} else {
		e, given := s.experiment, s.experiment.Comparisons[0]
		e.Comparisons = []harness.Comparison{{Models: given.Models, Prompts: given.Prompts}}
		compiler := cmp.Or(given.Models["compiler"].Name, given.Models[memory.RoleAux].Name, given.Models[memory.RoleAgent].Name)
		if compiler == harness.ModelOracle || compiler == harness.ModelNop {
			return nil, bill, input.Errorf("%s is not a model, and cannot compile an episode", compiler)
		}
		models := map[string]string{}
		maps.Copy(models, d.Models)
		models["compiler"], d.Models = compiler, models
		var summary harness.Summary
		summary, err = s.rt.Study(ctx, e, func(ctx context.Context, lab *memory.Lab, _ []envs.Task) error { return im.Compile(ctx, lab) })
		a.log.clear()
		bill, err = summary.Bill, s.explain(err, summary.Bill)
	}
	if err != nil {
		return nil, bill, err
	}
	a.warnOfEach(im.Problems[problems:])
	for _, note := range slices.Concat(im.Notes, d.Notes[notes:]) {
		a.log.say("warning: %.600s", note)
	}
	if len(d.Lessons) == lessons {
		return nil, bill, errors.New("no lesson came of it, so no memory was saved; try a stronger --aux-model")
	}
	m, err = d.Save(dir)
	return m, bill, err
}
