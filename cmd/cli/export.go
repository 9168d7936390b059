package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/runlogs"
	"github.com/agentrt-go/agentrt/cmd/internal/share"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
)

func (a *app) exportCommand() *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "write a run's transcripts as ATIF, or as a tau2 results file", ArgsUsage: "RUN",
		Description: "RUN is a run folder, a part of one or, for ATIF, one transcript.\n\nExample:\n  agentrt export --format atif --out trajectories runs",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "`atif` or tau2", Value: "atif"},
			text("out", "the `PATH` of a folder for ATIF, or of a file for tau2 or a single transcript"),
			text("arm", "export only the arm with this `LABEL`"),
			text("data", "tau2's data `DIR`, if the run had one"),
		},
		Action: a.exportRun,
	}
}

func (a *app) exportRun(c *cli.Context) error {
	args, err := arguments(c, 1, 1)
	if err != nil {
		return err
	}
	run, out, format := args[0], c.String("out"), strings.ToLower(c.String("format"))
	if formats := []string{"atif", "tau2"}; !slices.Contains(formats, format) {
		return input.Unknown("format", format, formats)
	} else if out == "" {
		return input.Errorf("say where to write with --out")
	}
	if info, err := os.Stat(run); err == nil && !info.IsDir() && format == "atif" {
		return a.exportTranscript(run, out)
	}
	trials, err := exportedTrials(run, c.String("arm"))
	if err != nil {
		return err
	}
	var written, faults int
	if format == "tau2" {
		written, err = share.Tau2(trials, c.String("data"), out)
	} else {
		a.warnOfTrials(trials)
		written, faults, err = share.ATIF(run, trials, out)
	}
	if err != nil {
		return err
	} else if faults > 0 {
		a.log.say("warning: %d episodes are in error, and are left out; repeat the run's command to finish them", faults)
	}
	return a.printf("Wrote %d episodes to %s\n", written, out)
}

func exportedTrials(run, arm string) ([]results.Trial, error) {
	trials, err := results.Find(run)
	if err != nil {
		return nil, err
	} else if len(trials) == 0 {
		return nil, input.Errorf("there are no test episodes in %s; name the folder that `agentrt run` wrote", run)
	}
	var arms []string
	for _, t := range trials {
		arms = append(arms, t.Arm)
	}
	if slices.Sort(arms); arm != "" && !slices.Contains(arms, arm) {
		return nil, input.Unknown("arm", arm, slices.Compact(arms))
	}
	return slices.DeleteFunc(trials, func(t results.Trial) bool { return arm != "" && t.Arm != arm }), nil
}

func (a *app) exportTranscript(path, out string) error {
	transcript, err := results.ReadTranscript(path)
	if err != nil {
		return input.Errorf("%w", err)
	} else if transcript.Start.Task == "" {
		return input.Errorf("%s is not an episode's transcript", path)
	}
	if info, err := os.Stat(out); err == nil && info.IsDir() || filepath.Ext(out) == "" {
		out = filepath.Join(out, strings.TrimSuffix(filepath.Base(path), ".jsonl")+".json")
	} else if filepath.Ext(out) == ".jsonl" {
		return input.Errorf("ATIF is one JSON document: end --out with .json")
	}
	trial := runlogs.TrialOf(path)
	if kind, _, err := a.runtime().Env(trial.Env); err == nil && trial.Licence == "" {
		trial.Licence = kind.Licence
	}
	a.warnOfTrials([]results.Trial{trial})
	if err := share.WriteATIF(out, transcript, trial); err != nil {
		return err
	}
	return a.printf("Wrote the episode to %s\n", out)
}

func (a *app) warnOfTrials(trials []results.Trial) {
	said := map[string]bool{"": true}
	for _, t := range trials {
		if !said[t.Licence] {
			said[t.Licence] = true
			a.log.say("warning: %s", t.Licence)
		}
	}
}
