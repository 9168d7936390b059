package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/cmd/internal/versions"
	"github.com/agentrt-go/agentrt/internal/display"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

func (a *app) forgetCommand() *cli.Command {
	return &cli.Command{
		Name: "forget", Usage: "write a new version of a memory without some lessons or episodes", ArgsUsage: "MEMORY [insight-NNNN|step-NNNN ...]",
		Description: "With an episode goes everything that was derived from it. The memory itself is not changed.\n\n" +
			"Example:\n  agentrt memory forget runs insight-0003 --out mended",
		Flags: []cli.Flag{
			toggle("harmful", "forget the lessons that an audit found to harm"),
			list("because", "the `ID` of a task that led to this change, which then counts among the memory's sources"),
			text("out", "the new memory's `DIR` (default: the next version, such as MEMORY-v2)"),
			toggle("dry-run", "say what would be forgotten, and write nothing"),
			jsonFlag(),
		},
		Action: a.forget,
	}
}

func (a *app) forget(c *cli.Context) error {
	args, err := arguments(c, 1, c.NArg())
	if err != nil {
		return err
	}
	m, findings, err := openWithFindings(args[0])
	if err != nil {
		return err
	}
	ids := strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(args[1:], " "), ",", " ")))
	switch {
	case c.Bool("harmful") && findings.Audit == nil:
		return input.Errorf("this memory has not been audited: run `agentrt memory audit` first")
	case c.Bool("harmful") && len(ids)+len(findings.Harmful()) == 0:
		return input.Errorf("the audit found no lesson that harms, so there is nothing to forget")
	case c.Bool("harmful"):
		ids = append(ids, findings.Harmful()...)
	case len(ids) == 0:
		return input.Errorf("name the lessons or episodes to forget, or give --harmful")
	}
	var because words
	for _, id := range c.StringSlice("because") {
		because = append(because, word(id))
	}
	change, err := audit.Forget(m, findings, ids, because.split())
	if err != nil {
		return err
	}
	beside := m.Dir + "-" + shortDigest(change)[:6]
	if newest, next, err := versions.Newest(m.Dir); err == nil && newest.Digest == m.Digest {
		beside = next // so that importing and learning go on from it
	}
	dir, verb := cmp.Or(c.String("out"), beside), "Would forget"
	if inside(m.Dir, dir) {
		return input.Errorf("%s lies in the memory, which is never changed: choose another --out", dir)
	}
	if !c.Bool("dry-run") {
		child, err := change.Draft.Save(dir)
		if err != nil {
			return err
		}
		if err := errors.Join(change.Findings.Save(child), inheritTasks(m, child)); err != nil {
			return err
		}
		verb = "Forgot"
	}
	if c.Bool("json") {
		return a.printJSON(struct {
			Path string `json:"path"`
			audit.Change
		}{dir, change})
	}
	return a.printf("%s %s", verb, describeChange(m, change, dir))
}

// inheritTasks gives a new version the generated tasks of its parent, which are what an audit plays.
func inheritTasks(parent, child *memory.Memory) error {
	tasks, err := os.ReadFile(ownTasks(parent))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(ownTasks(child), tasks, 0o644)
}

func inside(parent, path string) bool {
	path, _ = filepath.Abs(path) // it fails only with no working folder
	relative, err := filepath.Rel(parent, path)
	return err == nil && filepath.IsLocal(relative)
}

func describeChange(m *memory.Memory, c audit.Change, dir string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s and %s:\n", display.Count(len(c.Lessons), "lesson"), display.Count(len(c.Episodes), "episode"))
	for _, l := range m.Only(c.Lessons).Lessons {
		fmt.Fprintf(&out, "  %s  %s\n", l.ID, l.Heading())
	}
	for _, id := range c.Episodes {
		e, _ := m.Episode(id) // Forget found it there
		fmt.Fprintf(&out, "  %s  %s (%s)\n", id, e.Task, e.Outcome())
	}
	if n := len(c.Sources); n > 0 {
		fmt.Fprintf(&out, "Its sources gain %s that led to this, on which a test now needs --allow-seen: %.300s\n", display.Count(n, "task"), strings.Join(c.Sources, ", "))
	}
	fmt.Fprintf(&out, "The new version has %s, and is used with --memory %s\n", display.Count(len(c.Draft.Lessons), "lesson"), shortPath(dir))
	return out.String()
}
