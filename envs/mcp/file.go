package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/envs/internal/folder"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	suiteTest      = "test"
	suiteTrain     = "train"
	defaultWorld   = "default"
	practicePrefix = "practice/"
)

// A file describes a server, its worlds and its tasks. Once read, its folders are absolute.
type file struct {
	path string

	Command   []string          `json:"command"`
	Env       map[string]string `json:"env"`
	Image     string            `json:"image"`
	Build     string            `json:"build"`
	BuildArgs map[string]string `json:"build_args"`
	Mounts    map[string]string `json:"mounts"` // the host's folder, by its path in the sandbox
	Timeout   float64           `json:"timeout_sec"`

	state
	Worlds map[string]state `json:"worlds"`

	Instructions string   `json:"instructions"`
	Tools        []string `json:"tools"`
	Tasks        []task   `json:"tasks"`
}

// A state is what a server finds when it starts. A world's state is applied on top of the file's default
// state.
type state struct {
	Files string `json:"files"`
	Setup string `json:"setup"`
}

type task struct {
	ID          string            `json:"id"`
	Instruction string            `json:"instruction"`
	Conditions  []string          `json:"conditions"`
	Check       string            `json:"check,omitempty"`
	Suite       string            `json:"suite"`
	World       string            `json:"world"`
	Labels      map[string]string `json:"labels"`
}

func readFile(path string) (*file, error) {
	f := &file{path: path, Timeout: 60}
	if err := input.ReadSettings(path, f); err != nil {
		if strings.Contains(err.Error(), `unknown setting "mcpServers"`) {
			return nil, input.Errorf("%s is an MCP client's configuration; write a file for one server, with its command and args in one list, as in `command: [python3, -m, my_server]`", path)
		}
		return nil, err
	}
	if len(f.Worlds) == 0 {
		f.Worlds = map[string]state{defaultWorld: {}}
	}
	if err := cmp.Or(f.checkServer(), f.findFolders(), f.checkTasks()); err != nil {
		return nil, input.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *file) worldNames() []string { return slices.Sorted(maps.Keys(f.Worlds)) }

func (f *file) timeout() time.Duration { return time.Duration(f.Timeout * float64(time.Second)) }

func (f *file) checkServer() error {
	_, unnamed := f.Worlds[""]
	switch {
	case len(f.Command) == 0 || f.Command[0] == "":
		return errors.New("command is missing; give the program and its arguments, as in `command: [python3, -m, my_server]`")
	case f.Image != "" && f.Build != "":
		return errors.New("it has both image and build; keep one")
	case f.Build == "" && len(f.BuildArgs) > 0:
		return errors.New("it has build_args but no build; name the Dockerfile's folder, or remove them")
	case f.Timeout <= 0 || f.Timeout > 86400:
		return errors.New("timeout_sec must be more than 0 and at most 86400")
	case unnamed:
		return errors.New("a world has an empty name")
	}
	return nil
}

// findFolders resolves the host's folders against the file's own.
func (f *file) findFolders() error {
	base, err := filepath.Abs(filepath.Dir(f.path))
	find := func(key, dir string) string {
		if dir == "" {
			return ""
		}
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(base, dir)
		}
		if info, missing := os.Stat(dir); missing != nil || !info.IsDir() {
			err = cmp.Or(err, fmt.Errorf("%s: %s is not a folder; paths start from this file's folder", key, dir))
		}
		return dir
	}
	f.Build, f.Files = find("build", f.Build), find("files", f.Files)
	for _, name := range f.worldNames() {
		f.Worlds[name] = state{find("worlds."+name+".files", f.Worlds[name].Files), f.Worlds[name].Setup}
	}
	for _, target := range slices.Sorted(maps.Keys(f.Mounts)) {
		if !path.IsAbs(target) || f.Mounts[target] == "" {
			return fmt.Errorf("mounts: %.200q must be an absolute path in the sandbox, with a folder of yours, as in `/opt/server: ./server`", target)
		}
		f.Mounts[target] = find("mounts."+target, f.Mounts[target])
	}
	return err
}

func (f *file) checkTasks() error {
	seen := map[string]bool{}
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	for i := range f.Tasks {
		t := &f.Tasks[i]
		t.Suite = cmp.Or(t.Suite, suiteTest)
		if len(f.Worlds) == 1 {
			t.World = cmp.Or(t.World, f.worldNames()[0])
		}
		var err error
		switch _, known := f.Worlds[t.World]; {
		case blank(t.ID) || seen[t.ID] || strings.HasPrefix(t.ID, practicePrefix):
			err = fmt.Errorf("it needs an id of its own, which does not start with %q", practicePrefix)
		case blank(t.Instruction):
			err = errors.New("it has no instruction")
		case t.Check != "" && len(t.Conditions) > 0:
			err = errors.New("it has both a check and conditions; keep one")
		case len(t.Check) > maxCheck:
			err = fmt.Errorf("its check is larger than %d KiB; put the script in a folder under mounts", maxCheck>>10)
		case blank(t.Check) && len(t.Conditions) == 0 || slices.ContainsFunc(t.Conditions, blank):
			err = errors.New("it needs conditions, a list of what must be true for it to count as done, or a script as its check")
		case t.Suite != suiteTest && t.Suite != suiteTrain:
			err = input.Unknown("suite", t.Suite, []string{suiteTest, suiteTrain})
		case t.World == "":
			err = fmt.Errorf("it must name its world, one of: %s", strings.Join(f.worldNames(), ", "))
		case !known:
			err = input.Unknown("world", t.World, f.worldNames())
		}
		if err != nil {
			return fmt.Errorf("task %d (%.60q): %w", i+1, t.ID, err)
		}
		seen[t.ID] = true
	}
	return nil
}

// version digests the settings and the contents of the folders, but not where those lie. Tasks
// stand apart, so that it shows when only they have changed.
func (f *file) version() (map[string]string, error) {
	var err error
	content := func(dir string) (digest string) {
		if dir != "" && err == nil {
			digest, err = folder.Digest(dir, nil)
		}
		return digest
	}
	placeless := *f
	placeless.path, placeless.Tasks = "", nil
	placeless.Build, placeless.Files = content(f.Build), content(f.Files)
	placeless.Mounts, placeless.Worlds = map[string]string{}, map[string]state{}
	for target, dir := range f.Mounts {
		placeless.Mounts[target] = content(dir)
	}
	for name, world := range f.Worlds {
		placeless.Worlds[name] = state{content(world.Files), world.Setup}
	}
	return map[string]string{"server": folder.Sum(placeless), "tasks": folder.Sum(f.Tasks)}, err
}

// spec describes the server's sandbox. An image runs as its author meant; without one, the sandbox
// is the default. Files and setup go through sh, with their output kept off the protocol's stream.
func (f *file) spec(image, world string) sandbox.Spec {
	spec := sandbox.Spec{Image: image, AsImage: image != "", Command: f.Command, Env: folder.Assignments(f.Env)}
	for target, dir := range f.Mounts {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Target: target, Dir: dir})
	}
	var script string
	var setups []string
	for i, s := range []state{f.state, f.Worlds[world]} {
		if s.Files != "" {
			target := "/.agentrt-files-" + strconv.Itoa(i)
			spec.Mounts = append(spec.Mounts, sandbox.Mount{Target: target, Dir: s.Files})
			script += "cp -RP " + target + "/. . || exit; "
		}
		if s.Setup != "" {
			setups = append(setups, s.Setup)
			script += `sh -ec "$1" </dev/null >&2 || { echo "setup failed with status $?" >&2; exit 1; }; shift; `
		}
	}
	if script != "" {
		spec.Command = slices.Concat([]string{"sh", "-c", script + `exec "$@"`, "sh"}, setups, f.Command)
	}
	return spec
}
