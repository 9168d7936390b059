// Package db gives a store one way to use SQLite and PostgreSQL. Both run the same SQL.
package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
)

// A DB is safe for concurrent use.
type DB struct {
	// Name is the file or address, with no password.
	Name     string
	pool     *sql.DB
	readOnly bool
	engine
}

// An engine is what differs between the databases.
type engine interface {
	write(ctx context.Context, w Writing, work func(*Tx) error) error
	// reader runs statements outside any transaction.
	reader() querier
	// explain returns the cause and the fix of a driver's error, or "" if it knows none.
	explain(err error) string
	scrub(ctx context.Context) error
	close() error
}

type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// IsPostgres reports whether source is a PostgreSQL address and not a file.
func IsPostgres(source string) bool {
	return strings.HasPrefix(source, "postgres://") || strings.HasPrefix(source, "postgresql://")
}

// Open opens or creates a database, and brings it to the current format. salt is kept by a new one.
// With readOnly it neither creates nor migrates, and Write fails.
func Open(ctx context.Context, source string, salt []byte, readOnly bool) (*DB, error) {
	open := openSQLite
	if IsPostgres(source) {
		open = openPostgres
	}
	d, err := open(ctx, source, readOnly)
	if err != nil {
		return nil, err
	}
	if err := d.migrate(ctx, salt); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close closes the connections.
func (d *DB) Close() error { return errors.Join(d.close(), d.pool.Close()) }

// Postgres reports whether the database is PostgreSQL.
func (d *DB) Postgres() bool {
	_, ok := d.engine.(*postgres)
	return ok
}

// Writing says what a transaction must be kept apart from. SQLite has one writer at a time anyway.
type Writing struct {
	// Tenant, if not empty, excludes that tenant's other writers.
	Tenant string
	// Conversation, if not empty, lets writers of the tenant's other conversations run alongside.
	Conversation string
	// Durable makes the commit survive a power cut. Every commit survives the end of the process.
	Durable bool
}

// Write runs work in a transaction, which is committed unless work or a statement fails.
func (d *DB) Write(ctx context.Context, w Writing, work func(*Tx) error) error {
	if d.readOnly {
		return input.Errorf("store %s was opened read-only", d.Name)
	}
	return d.wrap(ctx, d.write(ctx, w, work))
}

// Read runs statements that each see the latest commit.
func (d *DB) Read(ctx context.Context, work func(*Tx) error) error {
	return d.wrap(ctx, run(ctx, d.reader(), work))
}

// View runs statements that all see the same commit.
func (d *DB) View(ctx context.Context, work func(*Tx) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if d.Postgres() {
		options.Isolation = sql.LevelRepeatableRead
	}
	tx, err := d.pool.BeginTx(ctx, options)
	if err != nil {
		return d.wrap(ctx, failed(err))
	}
	defer func() { _ = tx.Rollback() }() // nothing was written
	return d.wrap(ctx, run(ctx, tx, work))
}

// Scrub removes what is left of deleted rows from the database's files, where a client can do so.
func (d *DB) Scrub(ctx context.Context) error { return d.wrap(ctx, failed(d.scrub(ctx))) }

// A failure is the database's error, as opposed to one that a transaction's work returned.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

func (d *DB) wrap(ctx context.Context, err error) error {
	f, ok := errors.AsType[failure](err)
	if !ok {
		return err
	}
	if ctx.Err() != nil {
		return fmt.Errorf("store %s: %w", d.Name, context.Cause(ctx))
	}
	if why := d.explain(f.error); why == damaged || why == notAStore {
		return input.Errorf("store %s: %s (%w)", d.Name, why, f.error)
	} else if why != "" {
		return fmt.Errorf("store %s: %s (%w)", d.Name, why, f.error)
	}
	return fmt.Errorf("store %s: %w", d.Name, f.error)
}

const (
	diskFull  = "its disk is full, so this was not saved; what was saved before is safe: free some space and try again"
	damaged   = "it is damaged: restore it from a backup"
	notAStore = "it is not a store, or it is damaged: check the name, or restore it from a backup"
)
