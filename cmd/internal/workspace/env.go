package workspace

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	// EnvName is the name of the env in which a Job is done.
	EnvName = "solve"
	// copyDir is in the scratch space, beside the memory's mounts.
	copyDir = "/work/project"
)

// A Job is one task in a copy of a workspace.
type Job struct {
	Workspace *Workspace
	Task      string
	// Check, if any, is a command whose status 0 means success. The agent is not shown it.
	Check        string
	CheckTimeout time.Duration
	// Toolchains are folders of programs to add to the sandbox, as [Toolchains] returns them.
	Toolchains []string
	// Keep is given the Result before the episode is marked finished.
	Keep func(Result) error
}

// A Result is what a Job left.
type Result struct {
	// Changes are as the agent left them, before the check ran.
	Changes []Change `json:"changes"`
	Notes   []string `json:"notes,omitempty"`
	// Passed is nil if there was no check, or if it could not run, which CheckError then explains.
	Passed      *bool  `json:"passed"`
	CheckOutput string `json:"check_output,omitempty"`
	CheckError  string `json:"check_error,omitempty"`
}

// Env returns an env in which any task is the Job's.
func (j Job) Env() envs.Env {
	return envs.New(envs.Definition{Name: EnvName, Open: func(ctx context.Context, _ envs.Task, host envs.Host) (envs.Scene, error) {
		spec, err := j.spec(ctx, host.Backend)
		if err != nil {
			return envs.Scene{}, err
		}
		shell := host.Shell(spec)
		if err := shell.Put(ctx, copyDir, view{os.DirFS(j.Workspace.dir).(fs.ReadLinkFS), j.Workspace}); err != nil {
			return envs.Scene{}, err
		} else if err := j.tryCheck(ctx, shell); err != nil {
			return envs.Scene{}, err
		}
		git, err := startGit(ctx, shell)
		if err != nil {
			return envs.Scene{}, err
		}
		guidance, nested := j.Workspace.guidance()
		instructions, err := host.Prompts.Render("solve/instructions", map[string]any{"Dir": copyDir, "Git": git, "Guidance": guidance, "Nested": nested})
		scene := envs.Scene{
			Brief: envs.Brief{Instructions: instructions, Opening: j.Task, EndsOnText: true},
			Success: func(ctx context.Context, _ agent.Run) (bool, error) {
				result, err := j.finish(ctx, shell)
				if err != nil {
					return false, err
				}
				return result.Passed != nil && *result.Passed, j.Keep(result)
			},
		}
		return scene, err
	}})
}

func (j Job) finish(ctx context.Context, shell *sandbox.Shell) (r Result, err error) {
	if j.Check != "" {
		r.Passed = new(false)
	}
	var archive bytes.Buffer
	if err = shell.KillAll(ctx); err == nil {
		err = shell.Archive(ctx, copyDir, &archive, 3*maxBytes)
	}
	switch {
	case errors.Is(err, sandbox.ErrExhausted):
		r.Notes = []string{"the agent's changes are lost: " + sandbox.ErrExhausted.Error()}
		return r, nil
	case errors.Is(err, sandbox.ErrTooLarge):
		return r, input.Errorf("the changed workspace is %w", err)
	case err != nil:
		return r, err
	}
	if r.Changes, r.Notes, err = j.Workspace.Changes(&archive); err != nil {
		return r, err
	}
	kept, notes := j.Workspace.withoutIgnored(ctx, r.Changes)
	if r.Changes, r.Notes = kept, append(r.Notes, notes...); j.Check != "" {
		err = j.runCheck(ctx, shell, &r)
	}
	return r, err
}
