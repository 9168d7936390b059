package workspace

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/sandbox"
)

// startGit makes the copy a repository with one commit, and reports whether the sandbox could. The user's
// history stays out, because it may hold secrets. The repository's own folder is outside the copy.
func startGit(ctx context.Context, shell *sandbox.Shell) (bool, error) {
	result, err := shell.Run(ctx, sandbox.Command{Script: `git init -q --separate-git-dir /tmp/.project.git &&
git config user.name agent && git config user.email agent@localhost && git config gc.auto 0 &&
git add -A && git commit -q --allow-empty -m "The project before the task" || { rm -rf .git /tmp/.project.git; exit 1; }`})
	return err == nil && result.Status == 0 && !result.TimedOut, err
}

// withoutIgnored leaves out the changes to files that Git ignores, and returns a note that names them.
func (w *Workspace) withoutIgnored(ctx context.Context, changes []Change) (kept []Change, notes []string) {
	if len(changes) == 0 {
		return changes, nil
	}
	var names strings.Builder
	for _, c := range changes {
		names.WriteString("./" + c.Name + "\x00") // so that no name is taken for a pattern
	}
	listed, err := w.checkIgnore(ctx, names.String())
	if err != nil {
		if w.files[".gitignore"] != nil {
			notes = []string{fmt.Sprintf("the diff may hold files that .gitignore names, because git could not list them: %v", err)}
		}
		return changes, notes
	}
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(listed, "\x00") {
		ignored[strings.TrimPrefix(name, "./")] = true
	}
	var left []string
	kept = slices.DeleteFunc(changes, func(c Change) bool {
		if ignored[c.Name] {
			left = append(left, c.Name)
		}
		return ignored[c.Name]
	})
	if len(left) > 0 {
		notes = []string{fmt.Sprintf("changes to files that Git ignores are left out (%d): %.300s", len(left), strings.Join(left, ", "))}
	}
	return kept, notes
}

// checkIgnore asks the user's own Git, which knows all of their rules and which files are tracked in spite
// of them. It reads only the original folder, so the agent cannot hide a change by editing .gitignore.
func (w *Workspace) checkIgnore(ctx context.Context, names string) (string, error) {
	git := func(names string, args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
		cmd.Dir, cmd.Stdin = w.dir, strings.NewReader(names)
		out, err := cmd.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 { // nothing is ignored
			return "", nil
		} else if ok {
			err = errors.New(strings.TrimSpace(string(exit.Stderr)))
		}
		return string(out), err
	}
	if itself, err := git("", "check-ignore", "."); err == nil && itself == "" {
		return git(names, "check-ignore", "--stdin", "-z")
	}
	// The folder is in no repository, or in one that ignores all of it, so only its own rules count.
	empty, err := scratch.New("", "git")
	if err != nil {
		return "", err
	}
	defer empty.Remove()
	if _, err := git("", "init", "-q", "--bare", empty.Path); err != nil {
		return "", err
	}
	return git(names, "--git-dir", empty.Path, "--work-tree", ".", "check-ignore", "--stdin", "-z")
}
