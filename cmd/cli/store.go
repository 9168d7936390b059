package cli

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/agent/retry"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

func tenantFlag() cli.Flag {
	return text("tenant", "in a store, whose memory it is: a `TENANT` (default: default, or the only one)")
}

func readerFlag() cli.Flag {
	return text("subject", "from a store, include the episodes of this `PERSON` (default: only those that have no subject)")
}

// checkNoStoreFlags refuses flags that would promise a privacy that a folder does not have.
func checkNoStoreFlags(c *cli.Context) error {
	if c.IsSet("tenant") || c.IsSet("subject") {
		return input.Errorf("--tenant and --subject are for a store; a folder or a CSV has neither")
	}
	return nil
}

func isAddress(source string) bool {
	return strings.HasPrefix(source, "postgres://") || strings.HasPrefix(source, "postgresql://")
}

func namedAsStore(source string) bool {
	return slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, strings.ToLower(filepath.Ext(source)))
}

// isStore reports whether source is a PostgreSQL address, or a file that is or is named as SQLite's.
func isStore(source string) bool {
	if !isFile(source) {
		return isAddress(source)
	}
	if namedAsStore(source) {
		return true
	}
	const magic = "SQLite format 3\x00"
	f, err := os.Open(source)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, int64(len(magic)))) // whoever reads the file next reports a failure
	return string(start) == magic
}

// withStore opens a store for a command that does not learn, with the tenant that --tenant names, or else the
// default or only one.
func (a *app) withStore(c *cli.Context, source string, readOnly bool, use func(s *store.Store, tenant string) error) error {
	if !isStore(source) {
		return input.Errorf("%s is not a store: name an SQLite file or a postgres:// address; `agentrt memory import --store` makes one", withoutSecrets(source))
	}
	s, err := store.Open(c.Context, source, store.Options{ReadOnly: readOnly, Log: a.storeLog()})
	if err != nil {
		return err
	}
	return errors.Join(useTenant(c, s, use), s.Close())
}

// readTenant needs no right to write to the store.
func (a *app) readTenant(c *cli.Context, source string, use func(s *store.Store, tenant string) error) error {
	return a.withStore(c, source, true, use)
}

// changeTenant reads the store first, because opening a mistyped address for writing would create a store there.
func (a *app) changeTenant(c *cli.Context, source string, use func(s *store.Store, tenant string) error) error {
	if err := a.readTenant(c, source, func(*store.Store, string) error { return nil }); err != nil {
		return err
	}
	return a.withStore(c, source, false, use)
}

func useTenant(c *cli.Context, s *store.Store, use func(s *store.Store, tenant string) error) error {
	tenants, err := s.Tenants(c.Context)
	switch tenant := cmp.Or(c.String("tenant"), "default"); {
	case err != nil:
		return err
	case slices.Contains(tenants, tenant), len(tenants) == 0 && !c.IsSet("tenant"):
		return use(s, tenant)
	case c.IsSet("tenant"):
		return input.Unknown("tenant", tenant, tenants)
	case len(tenants) == 1:
		return use(s, tenants[0])
	}
	return input.Errorf("%s has %d tenants, so name one with --tenant: %.500s", s, len(tenants), strings.Join(tenants, ", "))
}

func (a *app) storeLog() *slog.Logger {
	return slog.New(slog.NewTextHandler(a.Stderr, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}}))
}

// learnerOptions returns the models, budget, workers and prompts that a command's flags give a store.
func (a *app) learnerOptions(c *cli.Context) (o store.Options, err error) {
	s, err := a.setUp(c)
	if err != nil {
		return o, err
	}
	defer s.close()
	e, given := s.experiment, s.experiment.Comparisons[0]
	var m harness.Model
	for _, role := range []string{memory.RoleAgent, memory.RoleAux, "compiler"} {
		if given.Models[role].Name != "" {
			m = given.Models[role]
		}
	}
	if m.Name == harness.ModelOracle || m.Name == harness.ModelNop {
		return o, input.Errorf("%s is not a model, and cannot compile an episode", m.Name)
	} else if c.IsSet("judge-model") {
		return o, input.Errorf("a store has one model, which also judges: leave out --judge-model")
	}
	connection, err := a.connect(m)
	if err := cmp.Or(err, connection.Unusable); err != nil {
		return o, input.Errorf("%w", err)
	}
	e.Retry.Attempts = cmp.Or(e.Retry.Attempts, 9)
	o = store.Options{Model: retry.New(e.Retry).Model(connection.Model), Workers: e.Concurrency, Prompts: given.Prompts, Log: a.storeLog()}
	var embedding harness.Connection
	if m := given.Models[memory.RoleEmbed]; m.Name != "" {
		embedding, err = a.connect(m)
		if err := cmp.Or(err, embedding.Unusable); err != nil {
			return o, input.Errorf("%w", err)
		}
		o.Embedder, o.EmbedderName = retry.New(e.Retry).Embedder(embedding.Embedder), m.Name
	}
	isPriced := func(c harness.Connection) bool { return c.Price != nil || c.Billed }
	if embedding.Hosted && !isPriced(embedding) {
		m.Name, connection = o.EmbedderName, embedding // so that the refusal below names it
	}
	switch budget, priced := *cmp.Or(e.Budget, new(10.0)), isPriced(connection); {
	case math.IsInf(budget, 1):
	case budget == 0:
		return o, input.Errorf("a --budget of 0 allows no learning: give a larger one, or none")
	case !priced && connection.Hosted:
		return o, input.Errorf("the price of %s is not known, so no budget can be kept: give --price %[1]s=INPUT,OUTPUT in dollars per million tokens, or --budget none", m.Name)
	case priced || e.Budget != nil:
		o.Budget = budget
	}
	return o, nil
}

// temporarySnapshot saves a tenant in a folder that only this user can read, for a command that needs a
// folder. It has only the episodes that an agent for --subject may read.
func (a *app) temporarySnapshot(c *cli.Context, source string) (m *memory.Memory, remove func(), err error) {
	var draft *memory.Draft
	err = a.readTenant(c, source, func(s *store.Store, tenant string) error {
		m, err := s.Snapshot(c.Context, tenant, "")
		if err == nil {
			draft, err = m.Draft()
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	private := map[string]bool{}
	for _, e := range draft.Episodes {
		if subject := e.Labels["subject"]; subject != "" && subject != c.String("subject") {
			private[e.ID], private["task "+e.Task] = true, true
		}
	}
	before := len(draft.Episodes)
	draft.Episodes = slices.DeleteFunc(draft.Episodes, func(e memory.Episode) bool { return private[e.ID] })
	draft.Parent, draft.Sources = "", slices.DeleteFunc(draft.Sources, func(task string) bool { return private["task "+task] })
	for i, l := range draft.Lessons {
		draft.Lessons[i].Evidence = slices.DeleteFunc(slices.Clone(l.Evidence), func(id string) bool { return private[id] })
	}
	if n := before - len(draft.Episodes); n > 0 {
		a.log.say("left out: %d episodes that belong to a subject; their lessons are included", n)
	}
	dir, err := scratch.New("", "snapshot")
	if err != nil {
		return nil, nil, err
	}
	if m, err = draft.Save(filepath.Join(dir.Path, "store")); err != nil {
		dir.Remove()
	}
	return m, dir.Remove, err
}
