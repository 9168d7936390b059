package workspace

import (
	"bytes"
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

const addAToolchain = "add it with --toolchain DIR, or name an image that has it with --image"

var (
	firstProgram = regexp.MustCompile(`^\s*([A-Za-z][\w.+-]*)(?:$|\s+[^\s(])`)
	// lacking matches how shells, make, env and Python say that a program is not there.
	lacking = regexp.MustCompile(`(?m)(?:(?:line \d+|sh|sh: \d+|\.sh: \d+): ([^\s:/]+): (?:command )?not found|^make(?:\[\d+\])?: ([^\s:/]+): (?:No such file|[Cc]ommand not found)` +
		`|env: ['‘]([^\s:/]+)['’]: No such file|^\S*python[\d.]*: No module named (\S+)$)`)
	unstartable = regexp.MustCompile(`([^\s:]+): (?:No such file|not found|Permission denied|cannot execute|Is a directory)`)
)

// tryCheck refuses, before anything is spent, a check that begins with a program that the sandbox lacks.
func (j Job) tryCheck(ctx context.Context, shell *sandbox.Shell) error {
	match := firstProgram.FindStringSubmatch(j.Check)
	if match == nil || strings.Contains(j.Check, "||") {
		return nil
	}
	result, err := shell.Run(ctx, sandbox.Command{Script: "command -v " + match[1]})
	if err == nil && result.Status != 0 {
		return input.Errorf("the check cannot run, because the sandbox has no %s: %s", match[1], addAToolchain)
	}
	return err
}

// runCheck fills in r's outcome, or the reason that it has none.
func (j Job) runCheck(ctx context.Context, shell *sandbox.Shell, r *Result) error {
	check, err := shell.Run(ctx, sandbox.Command{Script: "exec 2>&1\n" + j.Check, Timeout: j.CheckTimeout, Output: 8 << 10})
	if errors.Is(err, sandbox.ErrExhausted) {
		r.CheckOutput = sandbox.ErrExhausted.Error()
		return nil
	}
	if r.CheckOutput, *r.Passed = check.Stdout, check.Status == 0 && !check.TimedOut; check.TimedOut {
		r.CheckOutput += "\n[timed out after " + j.CheckTimeout.String() + "]"
	} else if program := j.missingProgram(check, r.Changes); program != "" {
		r.Passed, r.CheckError = nil, "the check could not run "+program+", so the attempt has no outcome: "+addAToolchain
	}
	return err
}

// missingProgram names what a check could not start. It returns "" where that is the agent's own failure: it
// was asked for the program, or it wrote the call.
func (j Job) missingProgram(check sandbox.Result, changes []Change) string {
	for _, match := range lacking.FindAllStringSubmatch(check.Stdout, -1) {
		name := strings.Join(match[1:], "")
		word := regexp.MustCompile(`(?:^|\W)` + regexp.QuoteMeta(name) + `(?:\W|$)`)
		switch {
		case match[4] != "" && word.MatchString(j.Task) && name != "pytest": // a module that it was to write
		case check.Status == 0: // as in "go test | tail"
			if word.MatchString(j.Check) && !strings.Contains(j.Check, "||") {
				return name
			}
		case word.MatchString(j.Check) || !slices.ContainsFunc(changes, func(c Change) bool {
			return c.New != nil && word.Match(c.New.Data) && (c.Old == nil || !word.Match(c.Old.Data))
		}):
			return name
		}
	}
	if match := unstartable.FindStringSubmatch(check.Stdout); match != nil && (check.Status == 126 || check.Status == 127) {
		name := path.Base(match[1])
		if !strings.Contains(j.Task, name) && !slices.ContainsFunc(changes, func(c Change) bool {
			return path.Base(c.Name) == name || c.New != nil && bytes.Contains(c.New.Data, []byte(match[1]))
		}) {
			return match[1]
		}
	}
	return ""
}
