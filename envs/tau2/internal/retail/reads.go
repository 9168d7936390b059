package retail

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/envs/tau2/internal/py"
)

// A refusal is one of upstream's messages, word for word.
type refusal string

func (r refusal) Error() string { return string(r) }

// lookUp finds id as Python would in a dict or set of strings.
func lookUp[T any](id gjson.Result, get func(string) *T, absent refusal) (*T, error) {
	if id.Type == gjson.JSON {
		return nil, fmt.Errorf("unhashable type: '%s'", py.Type(id))
	}
	if found := get(id.Str); found != nil && id.Type == gjson.String {
		return found, nil
	}
	return nil, absent
}

func text(s string) gjson.Result { return gjson.Result{Type: gjson.String, Str: s} }

// copies returns a function that gets a shallow copy of a table's record, or nil.
func copies[T any](db *DB, table string) func(string) *T {
	return func(id string) *T {
		if found, ok := db.get(key{table, id}).(*T); ok {
			return new(*found)
		}
		return nil
	}
}

func (db *DB) order(a arguments) (*order, error) {
	return lookUp(a["order_id"], copies[order](db, "orders"), "Order not found")
}

func (db *DB) user(id gjson.Result) (*user, error) {
	return lookUp(id, copies[user](db, "users"), "User not found")
}

func (db *DB) product(id gjson.Result) (*product, error) {
	return lookUp(id, copies[product](db, "products"), "Product not found")
}

func (db *DB) method(o *order, id gjson.Result) (*method, error) {
	owner, err := db.user(text(o.UserID))
	if err != nil {
		return nil, err
	}
	return lookUp(id, owner.Methods.Get, "Payment method not found")
}

func (db *DB) item(a arguments) (any, error) {
	return lookUp(a["item_id"], func(id string) *variant {
		for _, p := range db.store.tables.Products {
			if v := p.Value.Variants.Get(id); v != nil {
				return v
			}
		}
		return nil
	}, "Item not found")
}

func (db *DB) listProducts(arguments) (any, error) {
	var names py.Map[string]
	for _, p := range db.store.tables.Products {
		if id := names.Get(p.Value.Name); id != nil {
			*id = p.Value.ID
		} else {
			names = append(names, py.Entry[string]{Key: p.Value.Name, Value: p.Value.ID})
		}
	}
	return string(py.AppendSorted(nil, names)), nil
}

func lower(v gjson.Result) (string, error) {
	if v.Type != gjson.String {
		return "", fmt.Errorf("'%s' object has no attribute 'lower'", py.Type(v))
	}
	return py.Lower(v.Str), nil
}

func (db *DB) findByEmail(a arguments) (any, error) {
	email, err := lower(a["email"])
	if err != nil {
		return nil, err
	}
	for i := range db.store.tables.Users {
		if u := &db.store.tables.Users[i]; py.Lower(u.Value.Email) == email {
			return u.Key, nil
		}
	}
	return nil, refusal("User not found")
}

func (db *DB) findByName(a arguments) (any, error) {
	first, err := lower(a["first_name"])
	if err != nil {
		return nil, err
	}
	for i := range db.store.tables.Users {
		entry := &db.store.tables.Users[i]
		if py.Lower(entry.Value.Name.First) != first {
			continue
		}
		last, err := lower(a["last_name"]) // its type matters only once a first name has matched
		if err != nil {
			return nil, err
		}
		u := db.get(key{"users", entry.Key}).(*user)
		if py.Lower(u.Name.Last) == last && a["zip"].Type == gjson.String && u.Address.Zip == a["zip"].Str {
			return entry.Key, nil
		}
	}
	return nil, refusal("User not found")
}

func (*DB) calculate(a arguments) (any, error) {
	const allowed, invalid = "0123456789+-*/(). ", refusal("Invalid characters in expression")
	expression := a["expression"]
	if expression.Type == gjson.String {
		if strings.Trim(expression.Str, allowed) != "" {
			return nil, invalid
		}
		return py.Calculate(expression.Str)
	}
	parts, err := py.Iterate(expression)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		if part.Type != gjson.String {
			return nil, fmt.Errorf("'in <string>' requires string as left operand, not %s", py.Type(part))
		} else if !strings.Contains(allowed, part.Str) {
			return nil, invalid
		}
	}
	return nil, refusal("eval() arg 1 must be a string, bytes or code object")
}
