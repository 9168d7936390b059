package db

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/agentrt-go/agentrt/internal/input"
)

// lockWait is how long a writer waits for other processes, one of which may be scrubbing the file.
const lockWait = 2 * time.Minute

var errBusy = errors.New("another program is reading it")

type sqlite struct {
	readers *prepared
	// writers holds the one connection that writes, so that goroutines queue for it and do not poll.
	writers chan *writer
}

type writer struct {
	*prepared
	conn    *sql.Conn
	durable bool
	closed  bool
}

func openSQLite(ctx context.Context, path string, readOnly bool) (*DB, error) {
	if scheme, _, ok := strings.Cut(path, "://"); ok {
		return nil, input.Errorf("a store is a file or a postgres:// address, not %.20s://", scheme)
	}
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() || err != nil && readOnly {
		return nil, input.Errorf("store %q is not a file: name one, such as team.db", path)
	}
	// It holds people's words, so only its owner may read it. SQLite gives its other files the same mode.
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = f.Close() // it is empty
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, input.Errorf("the store cannot be created: %w", err)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite's own wait for a lock cannot be cancelled, so it is short, and writers repeat it.
	settings := url.Values{"_pragma": {"busy_timeout(20)", "synchronous(FULL)"}}
	pool, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: absolute, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(16)
	pool.SetMaxIdleConns(16)
	s := &sqlite{readers: &prepared{on: pool, patient: true}, writers: make(chan *writer, 1)}
	d := &DB{Name: path, pool: pool, readOnly: readOnly, engine: s}
	var conn *sql.Conn
	if err := whileBusy(ctx, func() (err error) { conn, err = pool.Conn(ctx); return err }); err != nil {
		return nil, errors.Join(d.wrap(ctx, failed(err)), pool.Close())
	}
	s.writers <- &writer{prepared: &prepared{on: conn}, conn: conn, durable: true}
	var tables, ours int
	err = d.Read(ctx, func(tx *Tx) error {
		tx.Query(`SELECT count(*), count(CASE WHEN name = $1 THEN 1 END) FROM sqlite_schema`, formatTable).Scan(&tables, &ours)
		return nil
	})
	if err == nil && tables > 0 && ours == 0 {
		err = input.Errorf("%s is another program's database, not a store: name a new file", path)
	}
	if err == nil && !readOnly {
		err = d.wrap(ctx, failed(whileBusy(ctx, func() error {
			_, err := conn.ExecContext(ctx, `PRAGMA journal_mode = WAL; PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 67108864`)
			return err
		})))
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (s *sqlite) reader() querier { return s.readers }

func (s *sqlite) withWriter(ctx context.Context, work func(*writer) error) error {
	select {
	case w := <-s.writers:
		defer func() { s.writers <- w }()
		if w.closed {
			return failed(errors.New("it is closed"))
		}
		return work(w)
	case <-ctx.Done():
		return failed(ctx.Err())
	}
}

func (s *sqlite) write(ctx context.Context, how Writing, work func(*Tx) error) error {
	return s.withWriter(ctx, func(w *writer) error {
		// A transaction that has begun is short, and is left to end.
		steady := context.WithoutCancel(ctx)
		exec := func(query string) error { _, err := w.ExecContext(steady, query); return err }
		if w.durable != how.Durable {
			level := map[bool]string{true: "FULL", false: "NORMAL"}[how.Durable]
			if _, err := w.conn.ExecContext(steady, "PRAGMA synchronous = "+level); err != nil {
				return failed(err)
			}
			w.durable = how.Durable
		}
		if err := whileBusy(ctx, func() error { return exec("BEGIN IMMEDIATE") }); err != nil {
			return failed(err)
		}
		committed := false
		defer func() {
			if !committed {
				_ = exec("ROLLBACK") // after some errors SQLite has already rolled back
			}
		}()
		if err := run(steady, w, work); err != nil {
			return err
		}
		err := exec("COMMIT")
		committed = err == nil
		return failed(err)
	})
}

// scrub writes the file anew and empties the write-ahead log. SQLite's secure_delete is not enough,
// because it misses copies of a row that were left behind when pages were rearranged.
func (s *sqlite) scrub(ctx context.Context) error {
	return s.withWriter(ctx, func(w *writer) error {
		w.durable = true
		err := whileBusy(ctx, func() error {
			_, err := w.conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA synchronous = FULL; VACUUM")
			return err
		})
		if err != nil {
			return err
		}
		return whileBusy(ctx, func() error {
			var busy, pages, copied int
			err := w.conn.QueryRowContext(context.WithoutCancel(ctx), "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &pages, &copied)
			if err == nil && busy != 0 {
				return errBusy
			}
			return err
		})
	})
}

func (s *sqlite) close() error {
	w := <-s.writers
	defer func() { s.writers <- w }()
	if w.closed {
		return nil
	}
	w.closed = true
	return errors.Join(w.release(), s.readers.release(), w.conn.Close())
}

func code(err error) int {
	if e, ok := errors.AsType[*driver.Error](err); ok {
		return e.Code() & 0xff
	}
	if errors.Is(err, errBusy) {
		return codes.SQLITE_BUSY
	}
	return codes.SQLITE_OK
}

func whileBusy(ctx context.Context, try func() error) error {
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := try(); code(err) != codes.SQLITE_BUSY || time.Since(start) > lockWait {
			return err
		}
	}
}

func (s *sqlite) explain(err error) string {
	switch code(err) {
	case codes.SQLITE_FULL:
		return diskFull
	case codes.SQLITE_CORRUPT:
		return damaged
	case codes.SQLITE_NOTADB:
		return notAStore
	case codes.SQLITE_BUSY:
		return "another program has kept it locked for two minutes: end that program and try again"
	case codes.SQLITE_IOERR:
		return "its disk failed or is full, so this was not saved: check the disk and try again"
	case codes.SQLITE_READONLY, codes.SQLITE_CANTOPEN, codes.SQLITE_PERM:
		return "it cannot be opened for writing: check the permissions of the file and of its folder"
	}
	return ""
}

// prepared parses each statement once.
type prepared struct {
	on interface {
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	// patient repeats a query that finds the file locked, as it is while another process recovers it.
	patient    bool
	statements sync.Map
}

func (p *prepared) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := p.statements.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	stmt, err := p.on.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if known, raced := p.statements.LoadOrStore(query, stmt); raced {
		return known.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

func (p *prepared) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	stmt, err := p.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(ctx, args...)
}

func (p *prepared) QueryContext(ctx context.Context, query string, args ...any) (rows *sql.Rows, err error) {
	try := func() error {
		stmt, err := p.statement(ctx, query)
		if err == nil {
			rows, err = stmt.QueryContext(ctx, args...)
		}
		return err
	}
	if p.patient {
		err = whileBusy(ctx, try)
	} else {
		err = try()
	}
	return rows, err
}

func (p *prepared) release() (err error) {
	for _, stmt := range p.statements.Range {
		err = errors.Join(err, stmt.(*sql.Stmt).Close())
	}
	return err
}
