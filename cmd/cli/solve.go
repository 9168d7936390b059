package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/runlogs"
	"github.com/agentrt-go/agentrt/cmd/internal/versions"
	"github.com/agentrt-go/agentrt/cmd/internal/workspace"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/logs"
)

const maxTask = 1 << 20

func (a *app) solveCommand() *cli.Command {
	return &cli.Command{
		Name: "solve", Usage: "do one task of your own on a copy of a workspace, and show the changes", ArgsUsage: `"TASK"`,
		Description: "Nothing in the workspace changes without --apply. Repeating a command shows the same attempt for free, so read the diff, then\n" +
			"repeat it with --apply. A TASK of - is read from standard input.\n\n" +
			"Example:\n  agentrt solve \"make the tests pass\" --check 'make test' --memory notes --learn",
		Flags: slices.Concat(category("Task",
			text("workspace", "the `DIR` to copy (default: the current one)"),
			list("exclude", "neither copy nor change what matches this `PATTERN`, such as node_modules"),
			text("check", "a `COMMAND`, run in the sandbox afterwards, whose status 0 means success"),
			&cli.DurationFlag{Name: "check-timeout", Usage: "the `DURATION` after which the check fails", Value: 10 * time.Minute, Category: "Task"},
			list("toolchain", "show this `DIR` in the sandbox, read-only, and put its programs on the PATH"),
			toggle("apply", "make the changes in the workspace"),
			toggle("again", "make a new attempt, and do not show the last"),
		), category("Memory",
			list("memory", "the `PATH` of a memory or bank file to take advice from"),
			list("method", "the `METHOD` that gives the advice (default: wikitrace, or daedalus for its memories)"),
			list("advise", "an advisor's setting, as `KEY=VALUE`"),
			toggle("learn", "compile the episode into the next version of --memory, which need not exist yet"),
		), flagsWithout(modelFlags(), "user-model"), sandboxFlags(), flagsWithout(limitFlags(), "max-steps", "nudges"), flagsWithout(spendFlags(), "concurrency")),
		Action: a.solve,
	}
}

func (a *app) solve(c *cli.Context) error {
	task, err := a.taskText(c)
	if err != nil {
		return err
	}
	s, err := a.setUp(c)
	if err != nil {
		return err
	}
	defer s.close()
	given := s.experiment.Comparisons[0]
	arm, m, next, err := a.solverMemory(c, s)
	if err != nil {
		return err
	}
	w, err := workspace.Open(cmp.Or(c.String("workspace"), "."), c.StringSlice("exclude"), s.experiment.Out)
	if err != nil {
		return err
	}
	// The job is identified by the memory's name and not its digest, so that it stays the same job after
	// --learn adds a version.
	job := workspace.Job{Workspace: w, Task: task, Check: c.String("check"), CheckTimeout: c.Duration("check-timeout")}
	if job.Toolchains, err = workspace.Toolchains(c.StringSlice("toolchain")); err != nil {
		return err
	}
	identity := []any{task, w.Digest(), job.Check, job.CheckTimeout, arm.Memory, c.StringSlice("method"), arm.Advise,
		given.Models[memory.RoleAgent].Model, given.Limits, given.Prompts, c.String("sandbox"), c.String("image")}
	for _, dir := range job.Toolchains {
		identity = append(identity, dir)
	}
	key := shortDigest(identity)
	attempt := workspace.Latest(filepath.Join(s.experiment.Out, "solve"), key, c.Bool("again"))
	s.experiment.Out, job.Keep = attempt.Dir, attempt.KeepResult

	episode, result, finished, err := attempt.Outcome()
	var bill harness.Bill
	if finished {
		a.log.say("this was already attempted, so here is that attempt; --again makes another")
	} else if bill, err = a.attemptJob(c.Context, s, job, attempt, memory.Attempt{Memory: m, Method: arm.Method, Settings: arm.Advise}); err == nil {
		episode, result, _, err = attempt.Outcome()
	}
	if err != nil {
		return err
	}
	report := solved{
		Success: result.Passed, CheckOutput: result.CheckOutput, EndedBy: episode.EndedBy, Files: []string{}, Notes: result.Notes,
		Diff: workspace.Diff(result.Changes), Patch: attempt.PatchFile(), Transcript: attempt.Transcript(),
	}
	for _, change := range result.Changes {
		report.Files = append(report.Files, change.Name)
	}
	// Whatever fails from here on, the user still gets the diff.
	if c.Bool("apply") {
		err = w.Apply(result.Changes)
		report.Applied = err == nil
	}
	if result.CheckError != "" && err == nil {
		err = input.Errorf("%s. Its output:\n%s", result.CheckError, indent(result.CheckOutput))
	}
	if c.Bool("learn") && err == nil {
		report.Memory, err = a.learn(c.Context, s, logs.Record{Episode: episode, Place: "the episode", Graded: result.Passed != nil}, m, next, &bill)
	}
	return cmp.Or(a.printSolved(report, bill, c.Bool("json")), err)
}

func (a *app) taskText(c *cli.Context) (string, error) {
	if c.NArg() != 1 {
		return "", input.Errorf(`give the task as one argument, in quotes: %s "TASK"`, c.Command.HelpName)
	}
	task := c.Args().First()
	if task == "-" {
		data, err := io.ReadAll(io.LimitReader(input.Text(a.Stdin), maxTask+1))
		if task = string(data); err != nil {
			return "", err
		}
	}
	if task = strings.TrimSpace(task); task == "" || len(task) > maxTask {
		return "", input.Errorf("the task must be some text, of at most 1 MiB")
	}
	return task, nil
}

// solverMemory returns the arm, its memory if it has one, and with --learn the next version's folder.
func (a *app) solverMemory(c *cli.Context, s *setup) (arm harness.Arm, m *memory.Memory, next string, err error) {
	arms := s.experiment.Comparisons[0].Arms
	arm = arms[len(arms)-1]
	switch {
	case len(s.experiment.Comparisons) > 1 || c.IsSet("method") && len(arms) > 1:
		return arm, nil, "", input.Errorf("solve takes one method; `agentrt run` compares several")
	case arm.Memory == "" && (c.Bool("learn") || c.IsSet("method") && arm.Method != results.Baseline):
		return arm, nil, "", input.Errorf("--learn and --method need a memory: name its folder with --memory")
	case arm.Memory == "":
		return harness.Arm{}, nil, "", nil
	}
	dir := arm.Memory
	if found, _, _ := findMemories(dir); len(found) == 1 {
		dir = found[0]
	}
	if c.Bool("learn") {
		m, next, err = versions.Newest(dir)
	} else if _, missing := os.Stat(dir); missing != nil {
		err = input.Errorf("there is no memory at %s; add --learn to start one", dir)
	} else {
		m, err = openMemory(dir)
	}
	if m != nil {
		if !c.IsSet("method") && strings.HasPrefix(m.Builder, "daedalus") {
			arm.Method = "daedalus"
		}
		a.log.say("using %d lessons from %s", len(m.Lessons), shortPath(m.Dir))
	}
	return arm, m, next, err
}

// attemptJob has the agent do a job in the attempt's own run folder, and shows its steps.
func (a *app) attemptJob(ctx context.Context, s *setup, job workspace.Job, attempt workspace.Attempt, advice memory.Attempt) (harness.Bill, error) {
	rt, e, given := *s.rt, s.experiment, s.experiment.Comparisons[0]
	rt.Envs, rt.Progress, rt.Watch = []envs.Kind{envs.KindOf(job.Env())}, nil, a.showStep
	rt.Instrument = a.streamSpeech
	e.Comparisons = []harness.Comparison{{Env: workspace.EnvName, Models: given.Models, Limits: given.Limits, Prompts: given.Prompts}}
	advice.Task.ID = "solve-" + shortDigest(job.Task)
	summary, err := rt.Study(ctx, e, func(ctx context.Context, lab *memory.Lab, _ []envs.Task) error {
		episode, err := lab.Solve(ctx, "episode", advice)
		if err != nil {
			return err
		}
		transcript, err := results.ReadTranscript(attempt.Transcript())
		if err != nil {
			return err
		}
		episode.Turns, episode.GradedBy = memory.TurnsOf(runlogs.Plain(transcript)), "check command"
		for _, turn := range episode.Turns {
			if turn.IsCall() {
				episode.Steps++
			}
		}
		return attempt.Finish(episode)
	})
	return summary.Bill, s.explain(err, summary.Bill)
}

// learn adds an episode to parent, which may be nil, and returns the folder of the memory that has it.
func (a *app) learn(ctx context.Context, s *setup, r logs.Record, parent *memory.Memory, next string, bill *harness.Bill) (string, error) {
	found := &logs.Found{}
	if err := found.Add(r, ""); err != nil {
		return "", fmt.Errorf("nothing can be learnt from the episode: %w", err)
	}
	im, err := logs.Prepare(found, parent, true)
	if err != nil {
		return "", err
	} else if a.warnOfEach(im.Problems); len(im.Records) == 0 {
		return parent.Dir, nil
	}
	s.rt.Progress = nil
	a.log.say("learning from the episode")
	m, spent, err := a.compileLogs(ctx, s, im, next)
	if *bill = spent; err != nil {
		return "", err
	}
	return m.Dir, nil
}
