package setup

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

// Try starts the sandbox and sees that its program is there, which is a Spec's own Command or a Shell, and
// that it can read a file of each mount.
func Try(ctx context.Context, backend sandbox.Backend, spec sandbox.Spec) error {
	spec, err := Resolve(spec)
	if err != nil {
		return err
	}
	files := mountedFiles(spec.Mounts)
	if len(spec.Command) == 0 {
		shell := sandbox.NewShell(backend, spec)
		result, err := shell.Run(ctx, sandbox.Command{Script: readFiles, Env: []string{files}})
		if err == nil && result.Status == unreadable {
			err = unreadableError(result.Stderr)
		}
		return errors.Join(err, shell.Close())
	}
	program := spec.Command[0]
	spec.Command, spec.Stderr = []string{"sh", "-c", readFiles + `; command -v "$0" >/dev/null`, program}, nil
	spec.Env = append(slices.Clip(spec.Env), files)
	process, err := backend.Start(ctx, spec)
	if err != nil {
		return err
	}
	exit, err := process.Wait(ctx)
	if err == nil && exit.Status == unreadable {
		err = unreadableError(exit.Stderr)
	} else if err == nil && exit.Status != 0 {
		err = input.Errorf("cannot run %q in the sandbox: %s", program, cmp.Or(strings.TrimSpace(exit.Stderr), "there is no such program"))
	}
	return errors.Join(err, process.Close())
}

// readFiles opens each line of AGENTRT_FILES for reading, and exits with the status unreadable if it cannot.
const (
	readFiles  = "set -f; IFS='\n'; for file in $AGENTRT_FILES; do true <\"$file\" || exit 77; done"
	unreadable = 77
)

func unreadableError(stderr string) error {
	return input.Errorf("a sandbox cannot read the files that are mounted in it (%.500s); a security policy such as SELinux or AppArmor "+
		"may forbid that, so allow it, or choose the other back end with --sandbox", strings.TrimSpace(stderr))
}

// mountedFiles returns the variable that lists one file of each mount, by its path in the sandbox. The mounts
// are those of a resolved Spec.
func mountedFiles(mounts []sandbox.Mount) string {
	var paths []string
	for i, m := range mounts {
		files := m.FS
		if files == nil {
			files = os.DirFS(m.Dir)
		}
		name, found := FirstFile(files)
		file := path.Join(m.Target, name)
		covers := func(inner sandbox.Mount) bool { return strings.HasPrefix(file, inner.Target+"/") }
		if found != nil && !strings.Contains(file, "\n") && !slices.ContainsFunc(mounts[i+1:], covers) {
			paths = append(paths, file)
		}
	}
	return "AGENTRT_FILES=" + strings.Join(paths, "\n")
}

// FirstFile returns the first regular file of a tree, or "." and nil if it finds none.
func FirstFile(files fs.FS) (first string, info fs.FileInfo) {
	first = "."
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil // Mounting the tree reports what cannot be listed.
		}
		if info, err = entry.Info(); err == nil {
			first = name
		}
		return fs.SkipAll
	})
	return first, info
}
