package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/demo"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/input"
)

func (a *app) demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "replay an experiment in which memory helps, with no key and no download",
		Description: "The sandbox, the env, the builders and the grader really run. The model's replies are replayed from a recording.\n\n" +
			"Example:\n  agentrt demo",
		Flags:  append(sandboxFlags()[:2], text("out", "keep the run in `DIR` (default: a new temporary folder)")),
		Action: a.demo,
	}
}

func (a *app) demo(c *cli.Context) error {
	config, err := parseSettings(demo.Config)
	if err != nil {
		return err
	}
	flags, err := flagSettings(c)
	if err != nil {
		return err
	}
	if flags.Out == "" {
		if flags.Out, err = demoFolder(); err != nil {
			return err
		}
	}
	a.log.say("Replaying a model's recorded replies in an env that we wrote. All else runs for real.")
	s, err := a.setUpLayers(c.Context, []layer{{settings: config}, {settings: flags}}, demo.Recording(), false, true)
	if err != nil {
		return err
	}
	defer s.close()
	s.rt.Progress = nil // the story comes first on the screen
	summary, err := s.rt.Run(c.Context, s.experiment)
	if err != nil {
		return fmt.Errorf("the demo did not go as it was recorded: %w", err)
	}
	story, err := demo.Story(summary.Trials)
	if err != nil {
		return err
	}
	return cmp.Or(a.printf("\n%s\n", story), a.printSummary(summary, false), a.printf(`
The replies are a recording of a real model, played once. We wrote this env so that its rules cannot
be looked up, so it shows that a memory can help, and not how much it helps elsewhere.

Read the transcripts side by side:
  agentrt view %s
See what a live run would cost. Then set OPENAI_API_KEY or OPENROUTER_API_KEY, and leave out --dry-run:
  agentrt run --suite house-test --method no-memory,wikitrace --dry-run
`, flags.Out))
}

func demoFolder() (dir string, err error) {
	if runtime.GOOS == "darwin" { // where an engine's virtual machine may see only the home folder
		if dir, err = fetch.CacheDir(); err == nil {
			err = os.MkdirAll(dir, 0o755)
		}
	}
	if err == nil {
		dir, err = os.MkdirTemp(dir, "agentrt-demo-")
	}
	if err != nil {
		return "", input.Errorf("cannot make a folder for the demo; name one with --out: %w", err)
	}
	return dir, nil
}
