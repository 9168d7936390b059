package db

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"hash/fnv"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/agentrt-go/agentrt/internal/input"
)

const defaultSchema = "agentrt"

type postgres struct {
	pool *sql.DB
	// schema holds the tables, apart from those of other programs.
	schema string
}

func openPostgres(_ context.Context, source string, readOnly bool) (*DB, error) {
	// Neither error is shown, as it may quote the password.
	address, err := url.Parse(source)
	config, errConfig := pgx.ParseConfig(source)
	if err != nil || errConfig != nil {
		return nil, input.Errorf("the store's address is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	p := &postgres{schema: cmp.Or(config.RuntimeParams["search_path"], defaultSchema)}
	config.RuntimeParams["search_path"] = pgx.Identifier{p.schema}.Sanitize()
	// A machine that vanishes in a transaction must not keep its tenant locked.
	const idle = "idle_in_transaction_session_timeout"
	config.RuntimeParams[idle] = cmp.Or(config.RuntimeParams[idle], "60s")
	p.pool = stdlib.OpenDB(*config)
	p.pool.SetMaxOpenConns(10)
	p.pool.SetMaxIdleConns(10)
	name := "postgres://" + address.Host + address.Path
	if p.schema != defaultSchema { // one database may hold several stores
		name += "?search_path=" + url.QueryEscape(p.schema)
	}
	return &DB{Name: name, pool: p.pool, readOnly: readOnly, engine: p}, nil
}

func (p *postgres) reader() querier { return p.pool }

func (p *postgres) write(ctx context.Context, w Writing, work func(*Tx) error) error {
	tx, err := p.pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return failed(err)
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	err = run(ctx, tx, func(tx *Tx) error {
		switch {
		case w.Conversation != "":
			tx.Exec(`SELECT pg_advisory_xact_lock_shared($1), pg_advisory_xact_lock($2)`, p.lock(w.Tenant), p.lock(w.Tenant+"\x00"+w.Conversation))
		case w.Tenant != "":
			tx.Exec(`SELECT pg_advisory_xact_lock($1)`, p.lock(w.Tenant))
		}
		return work(tx)
	})
	if err != nil {
		return err
	}
	return failed(tx.Commit())
}

func (p *postgres) lock(name string) int64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, p.schema+"\x00"+name) // a hash takes any input
	return int64(h.Sum64() >> 1)
}

// createSchema looks first, because even IF NOT EXISTS needs the right to create one.
func (p *postgres) createSchema(ctx context.Context) error {
	return run(ctx, p.pool, func(tx *Tx) error {
		if !tx.Query(`SELECT 1 FROM pg_namespace WHERE nspname = $1`, p.schema).Scan(new(int)) {
			tx.Exec(`CREATE SCHEMA IF NOT EXISTS ` + pgx.Identifier{p.schema}.Sanitize())
		}
		return nil
	})
}

func (p *postgres) scrub(context.Context) error { return nil }

func (p *postgres) close() error { return nil }

func (p *postgres) explain(err error) string {
	const lost = "the connection to the server failed; what was acknowledged is safe: check the server and the address, and try again"
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch {
		case e.Code == "53100":
			return diskFull
		case e.Code == "XX001", e.Code == "XX002":
			return damaged
		case strings.HasPrefix(e.Code, "08"), strings.HasPrefix(e.Code, "57P"):
			return lost
		case strings.HasPrefix(e.Code, "28"), e.Code == "3D000", e.Code == "42501":
			return "the server refused: check the user, the password, the database and the user's right to create a schema in it"
		}
		return ""
	}
	_, network := errors.AsType[net.Error](err)
	_, connect := errors.AsType[*pgconn.ConnectError](err)
	if network || connect || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrConnClosed) {
		return lost
	}
	return ""
}
