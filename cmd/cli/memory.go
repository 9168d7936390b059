package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

func (a *app) memoryCommand() *cli.Command {
	return &cli.Command{
		Name:  "memory",
		Usage: "read, check, change and share memories",
		Description: "MEMORY is a memory's folder, or a run folder that holds just one. STORE is a memory that keeps learning: an SQLite\n" +
			"file or a postgres:// address. show, search, export and serve take either.\n\nExample:\n  agentrt memory list runs",
		Subcommands: []*cli.Command{
			{
				Name: "list", Usage: "list the memories under some folders", ArgsUsage: "[DIR ...]", Flags: []cli.Flag{jsonFlag()}, Action: a.listMemories,
				Description: "Example:\n  agentrt memory list runs",
			},
			{
				Name: "show", Usage: "show a memory's lessons, or one lesson or episode with its evidence", ArgsUsage: "MEMORY [insight-NNNN|step-NNNN]",
				Flags: []cli.Flag{jsonFlag(), tenantFlag()}, Action: a.showMemory, Description: "Example:\n  agentrt memory show runs insight-0003",
			},
			{
				Name: "check", Usage: "verify every digest and link of some memories", ArgsUsage: "[DIR ...]", Action: a.checkMemories,
				Description: "Example:\n  agentrt memory check runs",
			},
			a.searchCommand(), a.auditCommand(), a.explainCommand(), a.forgetCommand(),
			a.importCommand(), a.exportMemoryCommand(), a.pullCommand(), a.serveMemoryCommand(),
			a.eraseCommand(), a.snapshotCommand(), a.retireCommand(), a.restoreCommand(),
		},
	}
}

// findMemories returns the memory folders at or under dirs, which default to the run folder, and the links that
// it could not follow. It follows no link inside a memory.
func findMemories(dirs ...string) (found []string, skipped []error, err error) {
	seen := map[string]bool{}
	if len(dirs) == 0 {
		dirs = []string{"runs"}
	}
	for _, dir := range dirs {
		if isStore(dir) {
			return nil, nil, input.Errorf("%s is a store, and this command takes a frozen memory: make one with `agentrt memory snapshot`", withoutSecrets(dir))
		} else if info, err := os.Stat(dir); err != nil {
			return nil, nil, input.Errorf("%w; name a memory's folder, or a run folder", err)
		} else if !info.IsDir() {
			return nil, nil, input.Errorf("%s is a file, and a memory is a folder; `agentrt run --memory FILE` keeps a bank file as one, in its run folder", dir)
		}
		err := input.Walk(dir, func(e input.Entry) error {
			switch {
			case e.Path != dir && strings.HasPrefix(filepath.Base(e.Path), "."), errors.Is(e.Err, input.ErrWalked), seen[e.Real]:
				return fs.SkipDir
			case e.Err != nil && e.Linked:
				skipped = append(skipped, fmt.Errorf("%s: %w", e.Path, e.Err))
				return nil
			case e.Err != nil || !e.Type.IsDir():
				return e.Err
			}
			for _, marker := range []string{"memory.json", "SHA256SUMS"} {
				if _, err := os.Lstat(filepath.Join(e.Path, marker)); err == nil {
					found, seen[e.Real] = append(found, filepath.Clean(e.Path)), true
					return fs.SkipDir
				}
			}
			return nil
		})
		if err != nil {
			return nil, nil, input.Errorf("looking for memories in %s: %w", dir, err)
		}
	}
	if len(found) == 0 {
		none := input.Errorf("there is no memory in %s; `agentrt build` and `agentrt memory import` make one", strings.Join(dirs, ", "))
		return nil, nil, errors.Join(none, errors.Join(skipped...))
	}
	return found, skipped, nil
}

// openMemory opens the memory at dir, or the only one under it.
func openMemory(dir string) (*memory.Memory, error) {
	found, _, err := findMemories(dir)
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		return nil, input.Errorf("%s holds %d memories; name one:\n  %s", dir, len(found), strings.Join(found, "\n  "))
	}
	return memory.Open(found[0])
}

func openWithFindings(dir string) (m *memory.Memory, findings audit.Findings, err error) {
	if m, err = openMemory(dir); err == nil {
		findings, err = audit.Load(m)
	}
	return m, findings, err
}

func (a *app) listMemories(c *cli.Context) error {
	dirs, skipped, err := findMemories(c.Args().Slice()...)
	if err != nil {
		return err
	}
	a.warnSkipped(skipped)
	type listed struct {
		Path string `json:"path"`
		memory.Manifest
		Lessons  int `json:"lessons"`
		Episodes int `json:"episodes"`
	}
	all, rows := []listed{}, [][]string{{"PATH", "BUILDER", "ENV", "LESSONS", "EPISODES", "DIGEST"}}
	for _, dir := range dirs {
		m, failure := memory.Open(dir)
		if err = errors.Join(err, failure); failure == nil {
			all = append(all, listed{dir, m.Manifest, len(m.Lessons), len(m.Episodes)})
			rows = append(rows, []string{dir, m.Builder, m.Env, fmt.Sprint(len(m.Lessons)), fmt.Sprint(len(m.Episodes)), m.Digest[:12]})
		}
	}
	if c.Bool("json") {
		return errors.Join(err, a.printJSON(map[string]any{"memories": all}))
	}
	return errors.Join(err, a.printf("%s", table(rows)))
}

func (a *app) checkMemories(c *cli.Context) error {
	dirs, skipped, err := findMemories(c.Args().Slice()...)
	a.warnSkipped(skipped)
	for _, dir := range dirs {
		m, failure := memory.Open(dir)
		if failure == nil {
			failure = a.printf("%s: ok: %d lessons, %d episodes, digest %s\n", dir, len(m.Lessons), len(m.Episodes), m.Digest[:12])
		}
		err = errors.Join(err, failure)
	}
	return err
}

func (a *app) showMemory(c *cli.Context) error {
	args, err := arguments(c, 1, 2)
	if err != nil {
		return err
	}
	if isStore(args[0]) {
		return a.showStore(c, args)
	} else if err := checkNoStoreFlags(c); err != nil {
		return err
	}
	m, findings, err := openWithFindings(args[0])
	if err != nil {
		return err
	}
	if len(args) == 1 && c.Bool("json") {
		return a.printJSON(struct {
			memory.Manifest
			Lessons  []memory.Lesson  `json:"lessons"`
			Episodes []memory.Episode `json:"episodes"`
			Findings audit.Findings   `json:"findings,omitzero"`
		}{m.Manifest, m.Lessons, m.Episodes, findings})
	} else if len(args) == 1 {
		return a.printf("%s", describeMemory(m, findings))
	}
	if i := slices.IndexFunc(m.Lessons, func(l memory.Lesson) bool { return l.ID == args[1] }); i >= 0 && c.Bool("json") {
		return a.printJSON(m.Lessons[i])
	} else if i >= 0 {
		return a.printf("%s", describeLesson(m, m.Lessons[i], true)+describeRemarks(findings.Remarks()[args[1]]))
	}
	e, ok := m.Episode(args[1])
	if !ok {
		known := m.LessonIDs()
		for _, e := range m.Episodes {
			known = append(known, e.ID)
		}
		return input.Unknown("lesson or episode", args[1], known)
	}
	if e.Turns, err = m.Turns(e.ID); err != nil {
		return err
	} else if c.Bool("json") {
		return a.printJSON(e)
	}
	return a.printf("%s (%s): %s\n%s\n%s\n", e.ID, e.Outcome(), e.Task, describeAnalysis(e), memory.Render(e.Turns, math.MaxInt32))
}

func describeMemory(m *memory.Memory, findings audit.Findings) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%d lessons from %d episodes, by %s on %s, built for %s\ndigest %s\n",
		shortPath(m.Dir), len(m.Lessons), len(m.Episodes), m.Builder, cmp.Or(m.Env, "no env"), dollars(m.Cost), m.Digest)
	if m.Parent != "" {
		fmt.Fprintf(&out, "parent %s\n", m.Parent)
	}
	for _, note := range m.Notes {
		fmt.Fprintf(&out, "note: %s\n", note)
	}
	if findings.Audit != nil {
		out.WriteString(describeAuditRun(*findings.Audit))
	}
	remarks := findings.Remarks()
	for _, l := range m.Lessons {
		out.WriteString("\n" + describeLesson(m, l, false) + describeRemarks(remarks[l.ID]))
	}
	return out.String()
}

func describeLesson(m *memory.Memory, l memory.Lesson, whole bool) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n", strings.TrimSpace(l.ID+"  "+l.Title), indent(l.Text))
	if l.When != "" {
		fmt.Fprintln(&out, indent("Applies: "+l.When))
	}
	if !whole && len(l.Evidence) > 0 {
		fmt.Fprintln(&out, indent("Evidence: "+strings.Join(l.Evidence, ", ")))
	}
	for i := 0; i < len(l.Evidence) && whole; i++ {
		e, _ := m.Episode(l.Evidence[i]) // Open checked the link
		fmt.Fprintf(&out, "\n  Evidence: %s (%s), in %s\n%s\n", e.ID, e.Outcome(), shortPath(filepath.Join(m.Dir, "raw", e.ID)), indent(indent("Task: "+e.Goal+describeAnalysis(e))))
	}
	return out.String()
}

func describeAnalysis(e memory.Episode) (text string) {
	if e.Analysis == nil {
		return ""
	}
	text = "\n" + cmp.Or(e.Analysis.Description, e.Analysis.Title)
	for _, p := range e.Analysis.Points {
		text += "\n- " + p.Decision + "\n  Support: " + p.Support
	}
	return text + "\n"
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ")
}
