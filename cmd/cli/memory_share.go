package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/share"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/daedalus"
	"github.com/agentrt-go/agentrt/memory/logs"
	"github.com/agentrt-go/agentrt/memory/store"
)

func (a *app) exportMemoryCommand() *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "write a memory as an Agent Skills folder, an AGENTS.md section or a DAEDALUS bank", ArgsUsage: "MEMORY",
		Description: "Example:\n  agentrt memory export support-memory --lessons-only --out .claude/skills/support-lessons",
		Flags: []cli.Flag{
			text("format", "`skill`, agents-md or bank (default: by the ending of --out, .md or .json, and otherwise skill)"),
			text("out", "the skill's folder, the AGENTS.md, or the bank's file: a `PATH` (default: AGENTS.md, or for a bank standard output)"),
			text("description", "the `TEXT` that tells an agent when to load the skill (default: the lessons' titles)"),
			toggle("lessons-only", "leave out the conversations, which are otherwise copied whole as evidence"),
			tenantFlag(), readerFlag(),
		},
		Action: a.exportMemory,
	}
}

func (a *app) exportMemory(c *cli.Context) error {
	args, err := arguments(c, 1, 1)
	if err != nil {
		return err
	}
	var m *memory.Memory
	if isStore(args[0]) {
		var remove func()
		if m, remove, err = a.temporarySnapshot(c, args[0]); err != nil {
			return err
		}
		defer remove()
	} else if m, err = argumentMemory(c); err != nil {
		return err
	}
	out := c.String("out")
	format := cmp.Or(c.String("format"), map[string]string{".md": "agents-md", ".json": "bank"}[strings.ToLower(filepath.Ext(out))], "skill")
	about := share.About{Description: c.String("description"), Licences: a.warnOfLicences(m), LessonsOnly: c.Bool("lessons-only")}
	done := share.Exported{Lessons: len(m.Lessons)}
	switch strings.ToLower(format) {
	case "skill", "skills":
		if out == "" {
			return input.Errorf("name the skill's folder with --out, such as --out skills/my-lessons")
		}
		done, err = share.Skill(m, out, about)
	case "agents-md", "agents.md", "agents":
		if info, err := os.Stat(out); err == nil && info.IsDir() || filepath.Ext(out) == "" {
			out = filepath.Join(out, "AGENTS.md")
		}
		done, err = share.AgentsFile(m, out, about)
	case "bank":
		if out == "" || out == "-" {
			return daedalus.WriteBank(a.Stdout, m)
		}
		var bank bytes.Buffer
		if err = daedalus.WriteBank(&bank, m); err == nil {
			err = share.WriteFile(out, "items", bank.Bytes())
		}
	default:
		return input.Unknown("format", format, []string{"skill", "agents-md", "bank"})
	}
	if err != nil {
		return err
	}
	for _, dir := range done.Transcripts {
		a.log.say("warning: %s holds whole transcripts, with any personal data in them. Read them before you commit or share it; --lessons-only writes none", shortPath(dir))
	}
	if copies := len(m.Lessons) - done.Lessons; copies > 0 {
		out += fmt.Sprintf(" (copies collapsed: %d)", copies)
	}
	return a.printf("Wrote %d lessons to %s\n", done.Lessons, out)
}

func argumentMemory(c *cli.Context) (*memory.Memory, error) {
	args, err := arguments(c, 1, 1)
	if err := cmp.Or(err, checkNoStoreFlags(c)); err != nil {
		return nil, err
	}
	return openMemory(args[0])
}

// warnOfLicences shows and returns the warnings of the envs that a memory's text comes from.
func (a *app) warnOfLicences(m *memory.Memory) (licences []string) {
	sources := map[string]bool{m.Env: true}
	for _, e := range m.Episodes {
		sources[e.Labels[logs.LabelEnv]] = true
	}
	for _, kind := range a.runtime().Envs {
		if kind.Licence != "" && sources[kind.Info.Name] && !slices.Contains(licences, kind.Licence) {
			a.log.say("warning: %s", kind.Licence)
			licences = append(licences, kind.Licence)
		}
	}
	return licences
}

func (a *app) serveMemoryCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "offer a memory's lessons and evidence as an MCP server on stdio", ArgsUsage: "MEMORY",
		Description: "A folder is only read. A store also takes the agent's episodes, and learns from them if you name a --model.\n\n" +
			"Example:\n  agentrt memory serve /path/to/support-memory",
		Flags: slices.Concat([]cli.Flag{tenantFlag(), readerFlag(), toggle("read-only", "offer no tool that records an episode in the store")},
			flagsWithout(modelFlags(), "user-model"), flagsWithout(spendFlags(), "out")),
		Action: a.serveMemory,
	}
}

func (a *app) serveMemory(c *cli.Context) error {
	serve := func(server *mcp.Server, lessons int) error {
		a.log.say("serving %d lessons over MCP, on standard input and output", lessons)
		if err := server.Run(c.Context, &mcp.IOTransport{Reader: io.NopCloser(a.Stdin), Writer: keptOpen{a.Stdout}}); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}
	learns := c.IsSet("model") || c.IsSet("aux-model") || c.IsSet("config")
	if c.IsSet("embed-model") && !learns {
		return input.Errorf("--embed-model is for a store that learns, so name the learner with --model")
	}
	if source := c.Args().First(); c.NArg() == 1 && (isStore(source) || learns && namedAsStore(source)) {
		return a.serveStore(c, source, learns, serve)
	} else if learns {
		return input.Errorf("only a store learns while it is served: name one, such as team.db, or leave out the model")
	}
	m, err := argumentMemory(c)
	if err != nil {
		return err
	}
	if notice := share.Outdated(m); notice != "" {
		a.log.say("warning: %s", notice)
	}
	return serve(share.Server(m, programVersion(), a.warnOfLicences(m)), len(m.Lessons))
}

// serveStore serves a tenant. A server that learns may start the store or the tenant.
func (a *app) serveStore(c *cli.Context, source string, learns bool, serve func(*mcp.Server, int) error) (err error) {
	use := func(s *store.Store, tenant string) error {
		r, err := s.Report(c.Context, tenant)
		if err != nil {
			return err
		}
		tools := s.Tools(tenant, c.String("subject"))
		if !c.Bool("read-only") {
			if tools = append(tools, share.RecordTool(s, tenant, c.String("subject"))); !learns {
				a.log.say("recorded episodes will wait to be learnt, because no --model is named")
			}
		}
		return serve(share.ToolServer("A memory of lessons from earlier attempts at tasks, which keeps learning.", tools, programVersion(), nil), r.Lessons)
	}
	if !learns {
		return a.changeTenant(c, source, use)
	}
	options, err := a.learnerOptions(c)
	if err != nil {
		return err
	}
	s, err := store.Open(c.Context, source, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if c.IsSet("tenant") {
		return use(s, c.String("tenant"))
	}
	return useTenant(c, s, use)
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

func (a *app) pullCommand() *cli.Command {
	return &cli.Command{
		Name: "pull", Usage: "fetch a shared memory from GitHub, and verify it", ArgsUsage: "OWNER/REPO[/FOLDER][@REF]",
		Description: "The address of a repository, folder or tag may be pasted as it is. GITHUB_TOKEN opens private repositories, and GITHUB_API_URL names another server.\n\nExample:\n  agentrt memory pull OWNER/REPO@v1 --out support-memory",
		Flags: []cli.Flag{
			text("out", "the new folder `DIR` (default: named after the repository or folder)"),
			text("digest", "refuse a memory whose digest does not begin with this `HEX`"),
		},
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 1, 1)
			if err != nil {
				return err
			}
			remotes, err := share.ParseRemote(args[0])
			if err != nil {
				return err
			}
			m, published, err := share.Pull(c.Context, remotes, c.String("out"), c.String("digest"))
			if err != nil {
				return err
			}
			if a.warnOfLicences(m); published != m.Digest {
				a.log.say("warning: its pages differed from those that this agentrt renders from its lessons and logs, so they were rendered again. The result is a new version of %s", published)
			}
			return a.printf("%s: ok: %d lessons, %d episodes, digest %s\n", shortPath(m.Dir), len(m.Lessons), len(m.Episodes), m.Digest)
		},
	}
}
