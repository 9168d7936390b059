package retail

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/envs/tau2/internal/py"
)

const pageSize = 40

// Describe lists each field that differs from a fresh database, one to a line.
func (db *DB) Describe() string {
	var b strings.Builder
	for _, c := range db.changes() {
		before := gjson.Parse(py.Dumps(db.store.records[c.key].value)).Map()
		for _, field := range py.Items(gjson.Parse(py.Dumps(db.get(c.key)))) {
			if was := before[field.Key].Raw; was != field.Value.Raw {
				fmt.Fprintf(&b, "%s.%s.%s: %s -> %s\n", c.table, c.id, field.Key, was, field.Value.Raw)
			}
		}
	}
	return b.String()
}

// Read returns the value at a dotted path. For a whole table it returns one page of a list of its
// records, from the offset-th on.
func (db *DB) Read(path string, offset int) (string, error) {
	t, parts := db.store.tables, strings.Split(strings.Trim(path, ". "), ".")
	switch {
	case parts[0] == "":
		return fmt.Sprintf("products: %d records\nusers: %d records\norders: %d records", len(t.Products), len(t.Users), len(t.Orders)), nil
	case len(parts) == 1 && parts[0] == "products":
		return page(db, "products", t.Products, offset, func(p *product) string { return p.Name }), nil
	case len(parts) == 1 && parts[0] == "users":
		return page(db, "users", t.Users, offset, func(u *user) string { return fmt.Sprintf("%d orders", len(u.Orders)) }), nil
	case len(parts) == 1 && parts[0] == "orders":
		return page(db, "orders", t.Orders, offset, func(o *order) string { return o.Status + ", " + o.UserID }), nil
	case len(parts) == 1 || db.get(key{parts[0], parts[1]}) == nil:
		return "", fmt.Errorf("nothing is at %.200q; read products, users or orders for the ids", path)
	}
	value := gjson.Parse(py.Dumps(db.get(key{parts[0], parts[1]})))
	for i, part := range parts[2:] {
		if n, err := strconv.Atoi(part); value.IsArray() && err == nil && n >= 0 && n < len(value.Array()) {
			value = value.Array()[n]
		} else if value = value.Map()[part]; !value.Exists() {
			return "", fmt.Errorf("%s has no %.200q", strings.Join(parts[:i+2], "."), part)
		}
	}
	return value.Raw, nil
}

func page[T any](db *DB, name string, table py.Map[T], offset int, summary func(*T) string) string {
	start := min(max(offset, 0), len(table))
	end := min(start+pageSize, len(table))
	text := fmt.Sprintf("%d of %d %s, from offset %d:", end-start, len(table), name, start)
	for _, entry := range table[start:end] {
		text += "\n" + entry.Key + ": " + summary(db.get(key{name, entry.Key}).(*T))
	}
	return text
}
