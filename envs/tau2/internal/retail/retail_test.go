package retail

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/envs/tau2/internal/py"
	"github.com/agentrt-go/agentrt/internal/test/testretail"
)

func small(t testing.TB) *Store {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testretail.Small(t), "data/tau2/domains/retail/db.json"))
	if err != nil {
		t.Fatal(err)
	}
	store, err := Load(string(text))
	if err != nil {
		t.Fatal(err)
	}
	return store
}

// plainHash hashes the whole database with none of Hash's short cuts.
func plainHash(db *DB) string {
	var tables py.Map[py.Map[any]]
	for k := range db.store.records {
		if tables.Get(k.table) == nil {
			tables = append(tables, py.Entry[py.Map[any]]{Key: k.table})
		}
		*tables.Get(k.table) = append(*tables.Get(k.table), py.Entry[any]{Key: k.id, Value: db.get(k)})
	}
	return fmt.Sprintf("%x", sha256.Sum256(py.AppendSorted(nil, tables)))
}

const (
	pending   = `"order_id": "#W0000001"`
	delivered = `"order_id": "#W0000002"`
	card      = `"payment_method_id": "credit_card_1"`
	place     = `"address1": "é<", "address2": "", "city": "c", "state": "s", "country": "u"`
)

// Each script is lines of a tool's name and its arguments, with what the last result must contain.
var scripts = map[string]string{
	`get_order_details "order_id": 1`:                                          "Error: Order not found",
	`get_order_details "order_id": []`:                                         "Error: unhashable type: 'list'",
	`get_order_details "z": 1, "a": 2`:                                         "unexpected keyword argument 'z'",
	`get_order_details "order_id": 1, ` + pending:                              `"cancel_reason": null`,
	`get_item_details "item_id": "1000000013"`:                                 `{"size": "large", "color": "green"}, "available": false, "price": 30.0}`,
	`list_all_product_types `:                                                  `{"Kettle": "2000000002", "Lamp": "2000000001"}`,
	`return_delivered_order_items `:                                            "3 required positional arguments: 'order_id', 'item_ids', and 'payment_method_id'",
	`find_user_id_by_email "email": "ADA@example.com"`:                         "ada_park_1",
	`find_user_id_by_name_zip "first_name": "x", "last_name": 1, "zip": ""`:    "User not found",
	`find_user_id_by_name_zip "first_name": "ada", "last_name": 1, "zip": ""`:  "'int' object has no attribute 'lower'",
	`calculate "expression": "1e3"`:                                            "Invalid characters",
	`modify_user_address "user_id": "ada_park_1", "zip": 1, ` + place:          "1 validation error for UserAddress\nzip",
	`modify_pending_order_address "zip": "1", ` + pending + ", " + place:       `"address1": "\u00e9<", "address2": "", "city": "c", "country": "u"`,
	`return_delivered_order_items "item_ids": "", ` + delivered + ", " + card:  `"return_items": []`,
	`return_delivered_order_items "item_ids": [1], ` + delivered + ", " + card: "Some item not found",

	`modify_user_address "user_id": "ada_park_1", "zip": "1", ` + place + `
	find_user_id_by_name_zip "first_name": "Ada", "last_name": "PARK", "zip": "1"`: "ada_park_1",

	`exchange_delivered_order_items "item_ids": [], "new_item_ids": [], ` + delivered + ", " + card: `"exchange_price_difference": 0,`,

	`exchange_delivered_order_items "item_ids": ["1000000011"], "new_item_ids": ["1000000012"], ` + delivered + ", " + card: `"exchange_price_difference": 5.2,`,

	`modify_pending_order_items "item_ids": ["1000000011"], "new_item_ids": ["1000000012"], ` + pending + ", " + card: `"amount": 5.199999999999999,`,

	`modify_pending_order_items "item_ids": ["1000000011", "1000000021"], "new_item_ids": ["1000000012", "1000000022"], ` + pending + ", " + card: `"item_id": "1000000012", "price": 35.5, "options": {"material": "glass"}`,

	`modify_pending_order_items "order_id": "#W0000003", "item_ids": ["1000000011"], "new_item_ids": ["1000000012"], "payment_method_id": "gift_card_2"`: "Insufficient gift card balance",

	`modify_pending_order_payment "payment_method_id": "gift_card_1", ` + pending + `
	cancel_pending_order "reason": "no longer needed", ` + pending + `
	get_user_details "user_id": "ada_park_1"`: `"balance": 100.0`,

	`modify_pending_order_payment "order_id": "#W0000003", "payment_method_id": "paypal_2"
	cancel_pending_order "order_id": "#W0000003", "reason": "ordered by mistake"
	get_user_details "user_id": "ben_ortiz_2"`: `"balance": 63.3`,
}

// play checks what must hold for any calls, and returns the last result.
func play(t *testing.T, store *Store, script string) (last string) {
	db, fresh := store.Open(), store.Open().Hash()
	for line := range strings.Lines(script) {
		name, arguments, _ := strings.Cut(strings.TrimLeft(line, "\t"), " ")
		before := db.Hash()
		result := db.Call(name, json.RawMessage("{"+arguments+"}"))
		if after := db.Hash(); after != plainHash(db) || (result.IsError || !Writes(name)) && after != before {
			t.Errorf("%s gave %q and took the hash from %s to %s", line, result.Text, before, after)
		}
		last = result.Text
	}
	if plainHash(store.Open()) != fresh || db.Changed() == (db.Hash() == fresh) || db.Changed() == (db.Describe() == "") {
		t.Errorf("%s changed the shared store, or its change is misreported", script)
	}
	return last
}

func TestToolsKeepUpstreamsQuirks(t *testing.T) {
	store := small(t)
	for script, want := range scripts {
		if got := play(t, store, script); !strings.Contains(got, want) {
			t.Errorf("%s\ngave %s\nwant %s", script, got, want)
		}
	}
}

func FuzzCall(f *testing.F) {
	store := small(f)
	for script := range scripts {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) { play(t, store, script) })
}
