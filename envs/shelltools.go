package envs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/sandbox"
)

// ShellTools returns the tools bash and read, which work in shell. A zero timeout means 90 seconds.
func ShellTools(shell *sandbox.Shell, timeout time.Duration) []agent.Tool {
	timeout = cmp.Or(timeout, 90*time.Second)
	run := func(ctx context.Context, script string) (agent.Result, error) {
		result, err := shell.Run(ctx, sandbox.Command{Script: script, Timeout: timeout})
		if errors.Is(err, sandbox.ErrExhausted) {
			return agent.Result{Text: "Error: " + sandbox.ErrExhausted.Error() + ".", IsError: true, Stop: EndedByResources}, nil
		}
		return describeCommand(result, timeout), err
	}
	type bashArgs struct {
		Command string `json:"command" desc:"The bash script to run."`
	}
	type readArgs struct {
		Path string `json:"path" desc:"The file's path."`
	}
	return []agent.Tool{
		agent.NewTool("bash", "Run a bash script in a sandbox with no network. Each call is a new shell in the working folder; "+
			"files there and in /tmp last for the episode. Returns stdout, stderr and any non-zero exit status.",
			func(ctx context.Context, args bashArgs) (agent.Result, error) { return run(ctx, args.Command) }),
		agent.NewTool("read", "Read a text file in the sandbox. A long file is shown by its start and end; use bash for the rest.",
			func(ctx context.Context, args readArgs) (agent.Result, error) {
				return run(ctx, "cat -- '"+strings.ReplaceAll(args.Path, "'", `'\''`)+"'")
			}),
	}
}

func describeCommand(r sandbox.Result, timeout time.Duration) agent.Result {
	text := r.Stdout
	add := func(line string) {
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		text += line
	}
	if r.Stderr != "" {
		add("[stderr]\n" + r.Stderr)
	}
	switch {
	case r.TimedOut:
		add(fmt.Sprintf("[timed out after %s and was killed]", timeout))
	case r.OutOfMemory:
		add(fmt.Sprintf("[a process ran out of memory and was killed; exit status %d]", r.Status))
	case r.Status != 0:
		add(fmt.Sprintf("[exit status %d]", r.Status))
	}
	return agent.Result{Text: cmp.Or(text, "(no output)"), IsError: r.Status != 0 || r.TimedOut}
}
