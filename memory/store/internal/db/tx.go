package db

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"fmt"
)

// A Tx runs statements. After the first that fails, the others do nothing and find nothing, and that
// failure is returned in place of whatever the work returns. So work need not check each statement.
type Tx struct {
	ctx context.Context
	q   querier
	err error
}

func run(ctx context.Context, q querier, work func(*Tx) error) error {
	tx := &Tx{ctx: ctx, q: q}
	if err := work(tx); tx.err == nil {
		return err
	}
	return failed(tx.err)
}

// Exec returns the number of rows that a statement changed.
func (tx *Tx) Exec(query string, args ...any) (changed int64) {
	if tx.err != nil {
		return 0
	}
	result, err := tx.q.ExecContext(tx.ctx, query, args...)
	if tx.err = err; err == nil {
		changed, tx.err = result.RowsAffected()
	}
	return changed
}

// A Query is a statement whose rows are still to be read.
type Query struct {
	tx   *Tx
	text string
	args []any
}

// Query returns a statement, which runs when its rows are asked for.
func (tx *Tx) Query(query string, args ...any) Query { return Query{tx, query, args} }

// Scan reads the only row into columns, and reports whether there was one.
func (q Query) Scan(columns ...any) (found bool) {
	q.Each(func() { found = true }, columns...)
	return found
}

// Each reads each row into columns and calls visit, which must run no statement.
func (q Query) Each(visit func(), columns ...any) {
	tx := q.tx
	if tx.err != nil {
		return
	}
	rows, err := tx.q.QueryContext(tx.ctx, q.text, q.args...)
	if tx.err = err; err != nil {
		return
	}
	defer rows.Close()
	for rows.Next() {
		if tx.err = rows.Scan(columns...); tx.err != nil {
			return
		}
		visit()
	}
	tx.err = rows.Err()
}

// Column returns the values of a query that has one column.
func Column[T any](q Query) (values []T) {
	var value T
	q.Each(func() { values = append(values, value) }, &value)
	return values
}

// Flag is a bool as both databases store it.
func Flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// JSON stores *value as JSON text, as an argument or as a column. Empty text is the zero value.
func JSON[T any](value *T) any { return jsonColumn[T]{value} }

type jsonColumn[T any] struct{ value *T }

func (c jsonColumn[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(c.value)
	return string(text), err
}

func (c jsonColumn[T]) Scan(column any) error {
	*c.value = *new(T)
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("%s: a column of text holds a %T", damaged, column)
	}
	if text == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(text), c.value); err != nil {
		return fmt.Errorf("%s: %w", damaged, err)
	}
	return nil
}
