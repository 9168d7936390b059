package retail

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/envs/tau2/internal/py"
)

// checkpoint is the distance in bytes between saved states of the hash.
const checkpoint = 16 << 10

// A Store is the database as it is on disk. It never changes, and any number of [DB]s share it.
type Store struct {
	tables struct {
		Products py.Map[product] `py:"products"`
		Users    py.Map[user]    `py:"users"`
		Orders   py.Map[order]   `py:"orders"`
	}
	records map[key]record
	ids     map[string]bool

	// text is the whole database as upstream hashes it, and states[i] the hash of its first i checkpoints.
	text   []byte
	states []hash.Cloner
}

type key struct{ table, id string }

// A record is a *product, *user or *order, with its place in the Store's text.
type record struct {
	value      any
	start, end int
}

// Load reads db.json, which must be valid JSON.
func Load(text string) (*Store, error) {
	s := &Store{records: map[key]record{}, ids: map[string]bool{}}
	if err := py.Load(gjson.Parse(text), &s.tables); err != nil {
		return nil, fmt.Errorf("db%w", err)
	}
	s.text = append(s.text, '{')
	addTable(s, 0, "orders", s.tables.Orders)
	addTable(s, 1, "products", s.tables.Products)
	addTable(s, 2, "users", s.tables.Users)
	s.text = bytes.Clone(append(s.text, '}'))

	h := sha256.New().(hash.Cloner)
	for at := 0; at <= len(s.text); at += checkpoint {
		state, err := h.Clone()
		if err != nil {
			return nil, err
		}
		s.states = append(s.states, state)
		h.Write(s.text[at:min(at+checkpoint, len(s.text))])
	}
	return s, s.index()
}

func addTable[T any](s *Store, place int, name string, table py.Map[T]) {
	sorted := make([]*py.Entry[T], len(table))
	for i := range table {
		sorted[i] = &table[i]
	}
	slices.SortFunc(sorted, func(a, b *py.Entry[T]) int { return strings.Compare(a.Key, b.Key) })
	s.text = append(py.AppendKey(s.text, place, name), '{')
	for i, entry := range sorted {
		s.text = py.AppendKey(s.text, i, entry.Key)
		start := len(s.text)
		s.text = py.AppendSorted(s.text, &entry.Value)
		s.records[key{name, entry.Key}] = record{&entry.Value, start, len(s.text)}
		s.ids[strings.ToLower(strings.TrimPrefix(entry.Key, "#"))] = true
	}
	s.text = append(s.text, '}')
}

// index notes the ids that are not a table's keys, and checks what the tools rely on.
func (s *Store) index() error {
	for _, p := range s.tables.Products {
		for _, v := range p.Value.Variants {
			s.ids[strings.ToLower(v.Key)] = true
		}
	}
	for _, u := range s.tables.Users {
		for _, m := range u.Value.Methods {
			s.ids[strings.ToLower(m.Key)] = true
			if (m.Value.Source == "gift_card") != (m.Value.Balance != nil) {
				return fmt.Errorf("db.users.%s.payment_methods.%s: a gift card, and nothing else, must have a balance", u.Key, m.Key)
			}
		}
	}
	for _, o := range s.tables.Orders {
		if len(o.Value.History) == 0 {
			return fmt.Errorf("db.orders.%s.payment_history is empty", o.Key)
		}
	}
	if len(s.tables.Users) == 0 {
		return errors.New("db.users is empty")
	}
	return nil
}

// IsID reports whether word is the id of a user, order, product, item or payment method, in any
// letter case. An order's goes without its "#".
func (s *Store) IsID(word string) bool { return s.ids[strings.ToLower(word)] }

// A DB is one world's database: the Store, and the records that its tools have replaced.
type DB struct {
	store    *Store
	replaced map[key]any
}

// Open returns a fresh database.
func (s *Store) Open() *DB { return &DB{store: s, replaced: map[key]any{}} }

func (db *DB) get(k key) any {
	if value, ok := db.replaced[k]; ok {
		return value
	}
	return db.store.records[k].value
}

// A change is a record that differs from the Store's, and its text.
type change struct {
	key
	text []byte
}

// changes are in the order of the Store's text.
func (db *DB) changes() (changes []change) {
	byPlace := func(a, b key) int { return cmp.Compare(db.store.records[a].start, db.store.records[b].start) }
	for _, k := range slices.SortedFunc(maps.Keys(db.replaced), byPlace) {
		was := db.store.records[k]
		if text := py.AppendSorted(nil, db.replaced[k]); !bytes.Equal(text, db.store.text[was.start:was.end]) {
			changes = append(changes, change{k, text})
		}
	}
	return changes
}

// Changed reports whether the database differs from a fresh one.
func (db *DB) Changed() bool { return len(db.changes()) > 0 }

// Equal reports whether two databases of one Store have the same hash, without computing it.
func (db *DB) Equal(other *DB) bool {
	return slices.EqualFunc(db.changes(), other.changes(), func(a, b change) bool {
		return a.key == b.key && bytes.Equal(a.text, b.text)
	})
}

// Hash is upstream's hash of the whole database. It resumes from the last checkpoint before the
// first change.
func (db *DB) Hash() string {
	s, changes := db.store, db.changes()
	at := len(s.text)
	if len(changes) > 0 {
		at = s.records[changes[0].key].start
	}
	h, _ := s.states[at/checkpoint].Clone() // Load has shown that it can be cloned
	at -= at % checkpoint
	for _, c := range changes {
		was := s.records[c.key]
		h.Write(s.text[at:was.start])
		h.Write(c.text)
		at = was.end
	}
	h.Write(s.text[at:])
	return hex.EncodeToString(h.Sum(nil))
}
