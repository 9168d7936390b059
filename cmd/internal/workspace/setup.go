package workspace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

const agentsFile = "AGENTS.md"

// guidance returns the text of the project's AGENTS.md, and the names of those in its folders.
func (w *Workspace) guidance() (text string, nested []string) {
	const most = 32 << 10
	file := w.files[agentsFile]
	if file != nil && file.Mode == fs.ModeSymlink { // often to another agent's file
		file = w.files[path.Clean(string(file.Data))]
	}
	if file != nil && file.Mode != fs.ModeSymlink {
		text = agent.Clip(strings.TrimSpace(strings.ToValidUTF8(string(file.Data), "\uFFFD")), most)
	}
	nested = slices.DeleteFunc(slices.Sorted(maps.Keys(w.files)), func(name string) bool {
		return !strings.HasSuffix(name, "/"+agentsFile) || strings.Contains(name, "node_modules/")
	})
	return text, nested[:min(len(nested), 50)]
}

// Toolchains checks folders of programs that the user wants in the sandbox, and makes their paths absolute.
func Toolchains(dirs []string) (absolute []string, err error) {
	home, _ := os.UserHomeDir() // with none, there is none to protect
	for _, given := range dirs {
		dir, err := filepath.Abs(given)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || strings.Contains(dir, ":") {
			return nil, input.Errorf("--toolchain %s must be a folder with no colon in its path, such as /usr/local/go", given)
		} else if rest, err := filepath.Rel(dir, home); err == nil && filepath.IsLocal(rest) || dir == "/tmp" || dir == "/work" {
			return nil, input.Errorf("--toolchain %s would show the model far more than a toolchain; name the toolchain's own folder", given)
		}
		if !slices.Contains(absolute, dir) {
			absolute = append(absolute, dir)
		}
	}
	return absolute, nil
}

// spec shows each toolchain at its own path, which its scripts may hold, and puts it first on the PATH.
func (j Job) spec(ctx context.Context, backend sandbox.Backend) (sandbox.Spec, error) {
	spec := sandbox.Spec{Dir: copyDir}
	if len(j.Toolchains) == 0 {
		return spec, nil
	}
	var folders []string
	for _, dir := range j.Toolchains {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Target: dir, Dir: dir})
		if info, err := os.Stat(filepath.Join(dir, "bin")); err == nil && info.IsDir() {
			dir = filepath.Join(dir, "bin")
		}
		folders = append(folders, dir)
	}
	plain := sandbox.NewShell(backend, sandbox.Spec{}) // only the image knows its PATH
	defer plain.Close()
	own, err := plain.Run(ctx, sandbox.Command{Script: `printf %s "$PATH"`})
	spec.Env = []string{"PATH=" + strings.Join(append(folders, own.Stdout), ":")}
	return spec, err
}
