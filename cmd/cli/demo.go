package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/demo"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/fetch"
	"github.com/agentrt-go/agentrt/internal/input"
)

func (a *app) demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "see the whole product work, with no key and no download",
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
	a.log.say("Replaying a recording: the sandbox, env, builders and grader run for real, and no model is called.")
	s, err := a.setUpLayers(c.Context, []layer{{settings: config}, {settings: flags}}, demo.Recording(), false, true)
	if err != nil {
		return err
	}
	defer s.close()
	summary, err := s.rt.Run(c.Context, s.experiment)
	a.log.clear()
	if err != nil {
		return fmt.Errorf("the demo did not go as it was recorded: %w", err)
	}
	m := summary.Memories[slices.IndexFunc(summary.Memories, func(b harness.Built) bool { return b.Builder == "wikitrace" })]
	return cmp.Or(a.printf("\n"), a.printSummary(summary, false), a.printf(`
One lesson, with its link to the evidence:

%s
This was a replay of model-written replies, on a demonstration env, and is far too small to prove anything.
The daedalus arm is the paper's ablation C, on two practice tasks.

Read the transcripts side by side:
  agentrt view %s
Run it live, with OPENAI_API_KEY or OPENROUTER_API_KEY set:
  agentrt run --method no-memory,wikitrace --limit 9 --train-limit 9
`, describeLesson(m.Memory, m.Lessons[0], true), flags.Out))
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
