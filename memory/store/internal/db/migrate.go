package db

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/agentrt-go/agentrt/internal/input"
)

// Format is the number of the last migration.
const Format = 1

const formatTable = "agentrt_format"

//go:embed migrations
var migrations embed.FS

// migrate lets processes race. A migration is one transaction, so the loser fails whole, and finds the
// work done when it looks again.
func (d *DB) migrate(ctx context.Context, salt []byte) error {
	for attempt := 1; ; attempt++ {
		format, err := d.format(ctx)
		switch {
		case err != nil:
			return err
		case format > Format:
			return input.Errorf("store %s has format %d, and this agentrt reads up to format %d: upgrade agentrt", d.Name, format, Format)
		case format == Format:
			return nil
		case d.readOnly:
			return input.Errorf("%s holds no store that this user can read: check its name; `agentrt gateway` and `agentrt memory import --store` make one", d.Name)
		}
		if err = d.applyMigrations(ctx, salt); err != nil && attempt == 20 {
			return d.wrap(ctx, failed(err))
		} else if err != nil {
			time.Sleep(rand.N(200 * time.Millisecond))
		}
	}
}

func (d *DB) format(ctx context.Context) (format int, err error) {
	exists := `SELECT 1 FROM sqlite_schema WHERE name = $1`
	if d.Postgres() {
		exists = `SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = $1`
	}
	err = d.Read(ctx, func(tx *Tx) error {
		if tx.Query(exists, formatTable).Scan(new(int)) {
			tx.Query(`SELECT coalesce(max(version_id), 0) FROM ` + formatTable).Scan(&format)
		}
		return nil
	})
	return format, err
}

func (d *DB) applyMigrations(ctx context.Context, salt []byte) error {
	dialect, types := goose.DialectSQLite3, strings.NewReplacer("SERIAL", "INTEGER PRIMARY KEY AUTOINCREMENT", "BYTES", "BLOB")
	if p, ok := d.engine.(*postgres); ok {
		dialect, types = goose.DialectPostgres, strings.NewReplacer("SERIAL", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "BYTES", "BYTEA")
		if err := p.createSchema(ctx); err != nil {
			return err
		}
	}
	var steps []*goose.Migration
	for version := int64(1); version <= Format; version++ {
		text, err := migrations.ReadFile(fmt.Sprintf("migrations/%03d.sql", version))
		if err != nil {
			return err
		}
		steps = append(steps, goose.NewGoMigration(version, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, types.Replace(string(text)))
			if err == nil && version == 1 {
				_, err = tx.ExecContext(ctx, `INSERT INTO store (salt) VALUES ($1)`, salt)
			}
			return err
		}}, nil))
	}
	provider, err := goose.NewProvider(dialect, d.pool, nil, goose.WithGoMigrations(steps...), goose.WithTableName(formatTable), goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}
