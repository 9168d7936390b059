// Package cli is the agentrt command. It reads flags, calls the library and prints the results. It is the only
// package that knows every env, method and back end. A program of your own gets every command, with its own
// envs and methods added, by calling [Main].
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/agent/tracing"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/python"
)

// version is set by the linker in `make build` and in releases, and names the commit.
var version string

// The exit statuses.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitBudget      = 3
	exitInterrupted = 130
)

// A Program is the agentrt command. The zero value is the stock one.
type Program struct {
	// Envs and Methods are offered beside the built-in ones, and replace any of the same name.
	Envs    []envs.Kind
	Methods []memory.Method

	// These default to the process's own.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
}

// Main runs p with the process's arguments, and exits. The first interrupt stops it cleanly, and the
// second at once.
func Main(p Program) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed output pipe must not kill a run that is being paid for
	os.Exit(p.Run(ctx, os.Args[1:]))
}

// parsing guards the flag library's own globals, to which it writes as it reads a command line.
var parsing sync.Mutex

// Run carries out one command and returns its exit status: 0 finished, 1 failed or episodes left in
// error, 2 wrong usage or settings, 3 budget reached, 130 interrupted (ctx was cancelled). Several
// may run at once.
func (p Program) Run(ctx context.Context, args []string) int {
	a := &app{Program: p}
	a.Stdin, a.Stdout = cmp.Or[io.Reader](p.Stdin, os.Stdin), cmp.Or[io.Writer](p.Stdout, os.Stdout)
	a.log = newConsole(cmp.Or[io.Writer](p.Stderr, os.Stderr))
	a.Stderr = a.log
	if a.Getenv == nil {
		a.Getenv = os.Getenv
	}
	a.dotenv = sync.OnceValues(readDotenv)
	methods := &python.Loader{Interpreter: a.Getenv("AGENTRT_PYTHON")}
	defer methods.Close()
	a.loadMethod = func(name string) (memory.Method, error) { return methods.Load(ctx, name) }
	flush, err := a.startTracing(ctx)
	if err != nil {
		a.log.say("warning: no traces are exported: %v", err)
	}
	defer flush()

	parsing.Lock()
	parsed := sync.OnceFunc(parsing.Unlock)
	defer parsed()
	root := a.root(parsed)
	args, err = arrange(root.Commands, args)
	if err == nil {
		err = root.RunContext(ctx, append([]string{root.Name}, args...))
	}
	a.log.clear()
	switch {
	case err == nil, errors.Is(err, syscall.EPIPE) && errors.As(err, new(*os.PathError)):
		return 0
	case ctx.Err() != nil:
		a.log.say("agentrt: interrupted; repeat the command to go on")
		return exitInterrupted
	}
	a.log.say("agentrt: %v", err)
	switch {
	case errors.Is(err, memory.ErrBudget):
		return exitBudget
	case input.Is(err):
		return exitUsage
	}
	return exitFailed
}

// app is one run of a Program.
type app struct {
	Program
	log        *console
	dotenv     func() (map[string]string, error)
	loadMethod func(name string) (memory.Method, error)
	tracer     *tracing.Tracer // nil unless traces are exported
}

func (a *app) commands() []*cli.Command {
	return []*cli.Command{
		a.demoCommand(),
		a.runCommand(),
		a.buildCommand(),
		a.analyzeCommand(),
		a.viewCommand(),
		a.exportCommand(),
		a.solveCommand(),
		a.memoryCommand(),
		a.gatewayCommand(),
		a.daedalusCommand(),
		a.envsCommand(),
		a.methodsCommand(),
		a.presetsCommand(),
		a.promptsCommand(),
		a.pricesCommand(),
		a.doctorCommand(),
		a.completionCommand(),
		a.workerCommand(),
	}
}

// root returns every command. Each calls parsed before it acts.
func (a *app) root(parsed func()) *cli.App {
	root := &cli.App{
		Name:        "agentrt",
		Usage:       "give an LLM agent a sandbox and a memory, and measure whether the memory helps",
		Description: "Start with `agentrt demo`, which needs no key.",
		Version:     programVersion(),
		Commands:    a.commands(),
		Reader:      a.Stdin, Writer: a.Stdout, ErrWriter: a.Stderr,
		DisableSliceFlagSeparator: true, // a path or a JSON value may hold a comma
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	var adopt func([]*cli.Command)
	adopt = func(commands []*cli.Command) {
		for _, c := range commands {
			c.OnUsageError, c.HideHelpCommand = usageError, true
			if action := c.Action; action != nil {
				c.Action = func(c *cli.Context) error {
					parsed()
					return action(c)
				}
			}
			adopt(c.Subcommands)
		}
	}
	adopt(root.Commands)
	return root
}

func usageError(c *cli.Context, err error, _ bool) error {
	return input.Errorf("%w; see `%s --help`", err, c.Command.HelpName)
}

func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Path == "github.com/agentrt-go/agentrt" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return cmp.Or(version, "(devel)")
}

func (a *app) printJSON(value any) error {
	enc := json.NewEncoder(a.Stdout)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}

// printf writes results to standard output as plain text, whatever models or envs put in them.
func (a *app) printf(format string, args ...any) error {
	_, err := io.WriteString(a.Stdout, printable(fmt.Sprintf(format, args...)))
	return err
}

func jsonFlag() cli.Flag { return toggle("json", "print JSON") }
