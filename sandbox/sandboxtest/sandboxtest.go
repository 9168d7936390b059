// Package sandboxtest checks that a [sandbox.Backend] isolates as it must, and that a
// [sandbox.Shell] on it withstands what agents type.
//
// Some cases kill every process they can see, or use up memory and processes. Those that use up a
// resource are run only where the back end's Check says that the limit is enforced.
package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/agentrt-go/agentrt/sandbox"
)

// A Case is one rule that a back end must keep. Cases may run at the same time.
type Case struct {
	Name string
	Slow bool // it takes many seconds, or much of the machine
	run  func(*trial)
}

// Cases returns the whole suite.
func Cases() []Case { return slices.Concat(isolationCases(), shellCases(), limitCases()) }

// Check returns how backend breaks the rule, or nil.
func (c Case) Check(ctx context.Context, backend sandbox.Backend) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	t := &trial{ctx: ctx, backend: backend}
	c.run(t)
	for _, cleanup := range slices.Backward(t.cleanups) {
		t.ok(cleanup())
	}
	return errors.Join(t.errs...)
}

// A trial is one run of one Case. It reports its first fault, and runs no commands after it.
type trial struct {
	ctx      context.Context
	backend  sandbox.Backend
	errs     []error
	cleanups []func() error
}

func (t *trial) ok(err error) bool {
	if err != nil {
		t.errs = append(t.errs, err)
	}
	return len(t.errs) == 0
}

func (t *trial) expect(holds bool, format string, args ...any) {
	if !holds && len(t.errs) == 0 {
		t.ok(fmt.Errorf(format, args...))
	}
}

func (t *trial) shell(spec sandbox.Spec) *sandbox.Shell {
	shell := sandbox.NewShell(t.backend, spec)
	t.cleanups = append(t.cleanups, shell.Close)
	return shell
}

func (t *trial) enforces(limit string) bool {
	info, err := t.backend.Check(t.ctx, sandbox.Spec{})
	return t.ok(err) && !slices.Contains(info.Unenforced, limit)
}

func (t *trial) run(shell *sandbox.Shell, cmd sandbox.Command) sandbox.Result {
	if len(t.errs) > 0 {
		return sandbox.Result{}
	}
	result, err := shell.Run(t.ctx, cmd)
	t.expect(err == nil, "%.200q: %w", cmd.Script, err)
	return result
}

// want runs a script, whose standard output must be all that the pattern matches.
func (t *trial) want(shell *sandbox.Shell, script, pattern string) sandbox.Result {
	if len(t.errs) > 0 {
		return sandbox.Result{}
	}
	r := t.run(shell, sandbox.Command{Script: script})
	t.expect(!r.TimedOut && regexp.MustCompile(`^(?s:`+pattern+`)$`).MatchString(r.Stdout),
		"%.200q printed %.500q, want %q (status %d, timed out %t, stderr %.500q)", script, r.Stdout, pattern, r.Status, r.TimedOut, r.Stderr)
	return r
}

// healthy checks that the next command gets its own output and nothing else.
func (t *trial) healthy(shell *sandbox.Shell) {
	r := t.want(shell, "echo out; echo err >&2; exit 7", "out\n")
	t.expect(r.Stderr == "err\n" && r.Status == 7, "the next command gave %+v", r)
}

// until is bash that waits for a condition, so that no case depends on the machine's speed.
func until(condition string) string {
	return "until " + condition + "; do sleep 0.02; done; "
}
