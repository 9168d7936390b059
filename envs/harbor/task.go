package harbor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/internal/folder"
	"github.com/agentrt-go/agentrt/internal/input"
)

const (
	maxConfig = 64 << 10 // the parser compares each key with every other
	maxText   = 1 << 20  // instruction.md and the Dockerfile
	maxScript = 64 << 20

	testScript  = "tests/test.sh"
	solveScript = "solution/solve.sh"
	dockerfile  = "environment/Dockerfile"
)

type task struct {
	id, dir     string
	digest      string
	config      config
	instruction string
	// fault is why the task cannot be played. It is reported only if the task is chosen.
	fault   error
	machine *folder.Once[machine]
}

func (t *task) path(name string) string { return filepath.Join(t.dir, name) }

func (t *task) labels() map[string]string {
	labels := map[string]string{}
	for key, label := range map[string]string{"category": envs.LabelType, "difficulty": "difficulty"} {
		if value, _ := t.config.Metadata[key].(string); value != "" {
			labels[label] = value
		}
	}
	return labels
}

func readTask(dir string) *task {
	t := &task{id: filepath.Base(dir), dir: dir, machine: folder.NewOnce[machine]()}
	if t.digest, t.fault = folder.Digest(dir, t.checkEntry); t.fault != nil {
		return t
	}
	if err := t.read(); err != nil {
		t.fault = input.Errorf("%s: %w", dir, err)
	}
	return t
}

// checkEntry refuses a link that would let a downloaded task read the host's files, or whose target would be
// missing in the sandbox.
func (t *task) checkEntry(name string, entry fs.DirEntry) error {
	part, _, nested := strings.Cut(name, "/")
	uploaded := nested && (part == "tests" || part == "solution")
	readByHost := name == dockerfile || name == "environment/.dockerignore" ||
		!nested && strings.Contains(" task.toml instruction.md environment tests solution ", " "+name+" ")
	switch {
	case !uploaded && !readByHost:
		return nil
	case entry.Name() == ".harborignore":
		return fmt.Errorf("%s is not supported; remove it, and the files that it names", name)
	case entry.IsDir() || entry.Type().IsRegular():
		return nil
	case entry.Type()&fs.ModeSymlink == 0:
		return fmt.Errorf("%s is not a file, a folder or a link", name)
	}
	within := "."
	if uploaded {
		within = part
	}
	root, err := os.OpenRoot(t.path(within))
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(strings.TrimPrefix(name, within+"/")); err != nil {
		return fmt.Errorf("%s is a link that leads out of %s, or nowhere; put a copy in its place", name, filepath.Join(t.id, within))
	}
	return nil
}

func (t *task) read() error {
	if !exists(t.path("task.toml")) && exists(t.path("task.yaml")) {
		return errors.New("task.yaml is the format of Terminal-Bench 1; convert the task with Harbor's migrate command")
	}
	text, err := t.text("task.toml", maxConfig)
	if err != nil {
		return err
	}
	if t.config, err = parseConfig(text); err != nil {
		return err
	}
	if err := t.checkEnvironment(); err != nil {
		return err
	}
	if text, err = t.text("instruction.md", maxText); err != nil {
		return err
	}
	if t.instruction = stripCanary(text); strings.TrimSpace(t.instruction) == "" {
		return errors.New("instruction.md is empty")
	} else if !utf8.ValidString(text) {
		return errors.New("instruction.md is not UTF-8; save it as UTF-8")
	}
	if err := t.checkScript(testScript); err != nil || !exists(t.path(solveScript)) {
		return err
	}
	return t.checkScript(solveScript)
}

func (t *task) text(name string, limit int64) (string, error) {
	if !exists(t.path(name)) {
		return "", fmt.Errorf("%s is missing", name)
	}
	return input.ReadText(t.path(name), limit)
}

func (t *task) checkScript(name string) error {
	text, err := t.text(name, maxScript)
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return fmt.Errorf("%s has Windows line endings, which bash cannot run; save it with LF", name)
	}
	return err
}

var (
	stage      = regexp.MustCompile(`(?im)^[ \t]*FROM\s`)
	entrypoint = regexp.MustCompile(`(?m)^[ \t]*ENTRYPOINT[ \t]+(?:[^\[\s]|\[\s*")`)
)

func (t *task) checkEnvironment() error {
	if exists(t.path("environment/docker-compose.yaml")) {
		return errors.New("not supported: environment/docker-compose.yaml (a task has one container)")
	}
	if t.config.Environment.DockerImage != "" && !exists(t.path(dockerfile)) {
		return nil
	}
	text, err := t.text(dockerfile, maxText)
	if err != nil {
		return fmt.Errorf("%w, and task.toml names no docker_image", err)
	}
	if stages := stage.Split(text, -1); entrypoint.MatchString(stages[len(stages)-1]) {
		return errors.New("not supported: ENTRYPOINT in environment/Dockerfile (it would not be run)")
	}
	return nil
}

// looseFiles reports whether the environment folder is to be copied into the working folder.
func (t *task) looseFiles() bool {
	return t.config.Environment.DockerImage != "" && isFolder(t.path("environment")) && !exists(t.path(dockerfile))
}

var canary = regexp.MustCompile(`(?i)^(<!--.*canary.*-->|#.*canary.*)$`)

// stripCanary drops the leading comments by which benchmarks mark their text, as Harbor does.
func stripCanary(text string) string {
	lines := strings.Split(input.Newlines(text), "\n")
	for len(lines) > 0 && canary.MatchString(strings.TrimSpace(lines[0])) {
		lines = lines[1:]
	}
	for len(lines) > 0 && strings.TrimSpace(lines[0]) == "" {
		lines = lines[1:]
	}
	return strings.Join(lines, "\n")
}
