package harbor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	root = "0"
	// keptOutput is how much of the end of a script's output goes into an outcome.
	keptOutput = 2000
	// solveTimeout bounds the reference solution of a task that gives its agent no limit.
	solveTimeout = time.Hour
)

// A world is a task's machine. A practice world has no tests.
type world struct {
	options  options
	task     *task
	machine  machine
	practice bool
	shell    *sandbox.Shell
	brief    envs.Brief
	info     map[string]any
}

// A solvable world has solution/solve.sh.
type solvable struct{ *world }

func (e *env) Open(ctx context.Context, wanted envs.Task, host envs.Host) (envs.World, error) {
	t, err := e.find(wanted)
	if err != nil {
		return nil, err
	}
	m, err := e.prepare(ctx, host.Backend, t)
	if err != nil {
		return nil, err
	}
	instructions, err1 := host.Prompts.Render("harbor/instructions", nil)
	explore, err2 := host.Prompts.Render("harbor/explore", nil)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	w := &world{
		options: e.options, task: t, machine: m, practice: wanted.Context != "", shell: host.Shell(m.spec),
		brief: envs.Brief{Instructions: instructions, Opening: t.instruction, EndsOnText: true, Time: seconds(t.config.Agent.Timeout)},
		info:  map[string]any{"image": m.digest, "agent_network": "none", "agent_network_asked": t.config.agentNetwork()},
	}
	if err := w.asRoot(func(admin *sandbox.Shell) error { return w.furnish(ctx, admin) }); err != nil {
		return nil, err
	}
	if w.practice {
		w.brief.Opening = cmp.Or(wanted.Instruction, explore)
	} else if exists(t.path(solveScript)) {
		return solvable{w}, nil
	}
	return w, nil
}

// asRoot calls a function with a root shell, and then closes the shell so that the agent cannot reach it.
func (w *world) asRoot(use func(admin *sandbox.Shell) error) error {
	admin := w.shell.As(root)
	return errors.Join(use(admin), admin.Close())
}

func (w *world) furnish(ctx context.Context, admin *sandbox.Shell) error {
	if w.task.looseFiles() {
		if err := admin.Put(ctx, ".", os.DirFS(w.task.path("environment"))); err != nil {
			return err
		}
	}
	_, err := must(ctx, admin, "mkdir -p /logs/{agent,artifacts,verifier} && chmod 777 /logs/{agent,artifacts,verifier}")
	return err
}

// upload replaces /tests or /solution with the task's folder, and makes its script runnable by anyone.
func (w *world) upload(ctx context.Context, admin *sandbox.Shell, script string) error {
	dir, _, _ := strings.Cut(script, "/")
	if _, err := must(ctx, admin, "rm -rf /"+dir); err != nil {
		return err
	}
	if err := admin.Put(ctx, "/"+dir, os.DirFS(w.task.path(dir))); err != nil {
		return err
	}
	_, err := must(ctx, admin, fmt.Sprintf("chmod -R a+rX /%s && chmod a+x /%s", dir, script))
	return err
}

// must runs a script of ours, whose failure is an error, and returns its output.
func must(ctx context.Context, shell *sandbox.Shell, script string) (string, error) {
	result, err := shell.Run(ctx, sandbox.Command{Script: script})
	if err == nil && (result.Status != 0 || result.TimedOut) {
		err = fmt.Errorf("%q ended with status %d: %.500q", script, result.Status, result.Stderr)
	}
	return result.Stdout, err
}

// runLogged runs a script with its output in a file, as Harbor does, and returns the end of that
// file as the result's Stdout.
func runLogged(ctx context.Context, shell *sandbox.Shell, script, log string, env []string, timeout time.Duration) (sandbox.Result, error) {
	result, err := shell.Run(ctx, sandbox.Command{Script: fmt.Sprintf("/%s >%s 2>&1", script, log), Env: env, Timeout: timeout})
	if err != nil {
		return result, err
	}
	tail, err := shell.Run(ctx, sandbox.Command{Script: fmt.Sprintf("tail -c %d %s", keptOutput, log), Output: 4 * keptOutput})
	result.Stdout = tail.Stdout + result.Stderr
	return result, err
}

func (w *world) Brief() envs.Brief { return w.brief }

func (w *world) Close() error { return nil }

// Solve runs solve.sh under the task's time limit, not the one for a single command. As in
// Harbor, the tests decide the grade even if it fails.
func (w solvable) Solve(ctx context.Context, act func(string, any) (agent.Result, error)) error {
	const log = "/logs/agent/oracle.txt"
	env, err := expand(w.task.config.Solution.Env, w.options.HostEnv)
	if err != nil {
		return err
	}
	if err := w.asRoot(func(admin *sandbox.Shell) error { return w.upload(ctx, admin, solveScript) }); err != nil {
		return err
	}
	env = append([]string{"DEBIAN_FRONTEND=noninteractive"}, env...)
	result, err := runLogged(ctx, w.shell, solveScript, log, env, cmp.Or(w.brief.Time, solveTimeout))
	if err != nil {
		return err
	}
	if result.Status != 0 || result.TimedOut {
		w.info["solution_failed"] = fmt.Sprintf("status %d, timed out %v: %s", result.Status, result.TimedOut, result.Stdout[max(0, len(result.Stdout)-keptOutput/4):])
	}
	_, err = act("bash", map[string]string{"command": "cat " + log + " # the output of /" + solveScript})
	return err
}
