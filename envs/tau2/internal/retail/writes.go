package retail

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/envs/tau2/internal/py"
)

// Each tool makes its checks in upstream's order, and stores nothing until all have passed.

const notModifiable = refusal("Non-pending order cannot be modified")

// orderIn returns a copy of the order if its status is exactly the one given.
func (db *DB) orderIn(a arguments, status string, otherwise refusal) (*order, error) {
	o, err := db.order(a)
	if err == nil && o.Status != status {
		return nil, otherwise
	}
	return o, err
}

// looselyPending also accepts an order whose items have been modified.
func (db *DB) looselyPending(a arguments) (*order, error) {
	o, err := db.order(a)
	if err == nil && !strings.Contains(o.Status, "pending") {
		return nil, notModifiable
	}
	return o, err
}

func (db *DB) save(a arguments, o *order) (any, error) {
	db.replaced[key{"orders", a["order_id"].Str}] = o
	return o, nil
}

// settle adds entries to an order's history, moves their money on gift cards, and saves the order.
func (db *DB) settle(a arguments, o *order, entries ...payment) (any, error) {
	owner, err := db.user(text(o.UserID))
	if err != nil {
		return nil, err
	}
	owner.Methods = slices.Clone(owner.Methods)
	for _, entry := range entries {
		switch m := owner.Methods.Get(entry.Method); {
		case m == nil:
			return nil, refusal("Payment method not found")
		case m.Balance != nil && entry.Type == "refund":
			m.Balance = new(py.Round(*m.Balance + entry.Amount))
		case m.Balance != nil:
			m.Balance = new(py.Round(*m.Balance - entry.Amount))
		}
	}
	db.replaced[key{"users", o.UserID}] = owner
	o.History = slices.Concat(o.History, entries)
	return db.save(a, o)
}

func (db *DB) cancel(a arguments) (any, error) {
	o, err := db.orderIn(a, "pending", "Non-pending order cannot be cancelled")
	if err != nil {
		return nil, err
	}
	o.CancelReason, err = lookUp(a["reason"], func(reason string) *string {
		if reason != "no longer needed" && reason != "ordered by mistake" {
			return nil
		}
		return &reason
	}, "Invalid reason")
	if err != nil {
		return nil, err
	}
	refunds := slices.Clone(o.History) // upstream's quirk: earlier refunds are refunded too
	for i := range refunds {
		refunds[i].Type = "refund"
	}
	o.Status = "cancelled"
	return db.settle(a, o, refunds...)
}

func (o *order) firstLine(itemID string) *line {
	return &o.Items[slices.IndexFunc(o.Items, func(l line) bool { return l.ItemID == itemID })]
}

// held returns the ids if the order holds each as often as it is named. Otherwise it complains
// about the first that it does not.
func (o *order) held(itemIDs gjson.Result, complain func(id string) string) ([]string, error) {
	values, err := py.Iterate(itemIDs)
	if err != nil {
		return nil, err
	} else if itemIDs.IsObject() && len(values) > 0 {
		return nil, refusal("'dict' object has no attribute 'count'")
	}
	spare, ids := map[string]int{}, []string{}
	for _, l := range o.Items {
		spare[l.ItemID]++
	}
	for _, v := range values {
		if v.Type == gjson.String {
			spare[v.Str]--
		}
	}
	for _, v := range values {
		if v.Type != gjson.String || spare[v.Str] < 0 {
			return nil, refusal(complain(py.Str(v)))
		}
		ids = append(ids, v.Str)
	}
	return ids, nil
}

// A swap is a checked request to replace items.
type swap struct {
	old, new   []string
	last       *variant // of the last pair
	difference float64  // summed in the order of the pairs, and not rounded
	method     *method
}

// swapRules are what an exchange and a modification do differently.
type swapRules struct {
	absent, uneven string
	mustDiffer     bool
}

func (db *DB) checkSwap(o *order, a arguments, rules swapRules) (s swap, err error) {
	s.old, err = o.held(a["item_ids"], func(id string) string { return fmt.Sprintf(rules.absent, id) })
	if err != nil {
		return s, err
	}
	wanted, err := py.Iterate(a["new_item_ids"])
	if err != nil {
		return s, fmt.Errorf("object of type '%s' has no len()", py.Type(a["new_item_ids"]))
	} else if len(wanted) != len(s.old) {
		return s, refusal(rules.uneven)
	}
	for i, id := range wanted {
		if rules.mustDiffer && id.Type == gjson.String && id.Str == s.old[i] {
			return s, refusal("The new item id should be different from the old item id")
		}
		l := o.firstLine(s.old[i])
		p, err := db.product(text(l.ProductID))
		if err != nil {
			return s, err
		}
		if s.last, err = lookUp(id, p.Variants.Get, "Variant not found"); err != nil {
			return s, err
		} else if !s.last.Available {
			return s, refusal("New item " + id.Str + " not found or available")
		}
		s.new = append(s.new, id.Str)
		s.difference += s.last.Price - l.Price
	}
	s.method, err = db.method(o, a["payment_method_id"])
	return s, err
}

func sorted(ids []string) *[]string { return new(slices.Sorted(slices.Values(ids))) }

func (db *DB) exchange(a arguments) (any, error) {
	o, err := db.orderIn(a, "delivered", "Non-delivered order cannot be exchanged")
	if err != nil {
		return nil, err
	}
	s, err := db.checkSwap(o, a, swapRules{"Number of %s not found.", "The number of items to be exchanged should match.", false})
	if err != nil {
		return nil, err
	} else if !s.method.covers(py.Round(s.difference)) {
		return nil, refusal("Insufficient gift card balance to pay for the price difference")
	}
	o.Status, o.ExchangeItems, o.ExchangeNewItems = "exchange requested", sorted(s.old), sorted(s.new)
	o.ExchangeMethod, o.ExchangeDifference = new(a["payment_method_id"].Str), py.Round(s.difference)
	if len(s.old) == 0 {
		o.ExchangeDifference = 0 // upstream's sum of nothing is an int
	}
	return db.save(a, o)
}

func (db *DB) modifyItems(a arguments) (any, error) {
	o, err := db.orderIn(a, "pending", notModifiable)
	if err != nil {
		return nil, err
	}
	s, err := db.checkSwap(o, a, swapRules{"%s not found", "The number of items to be exchanged should match", true})
	if err != nil {
		return nil, err
	} else if !s.method.covers(s.difference) {
		return nil, refusal("Insufficient gift card balance to pay for the new item")
	}
	o.Status, o.Items = "pending (item modified)", slices.Clone(o.Items)
	for i, id := range s.old {
		// Upstream's quirks: every line gets the last pair's price and options, and a later pair
		// may find a line that an earlier one has just changed.
		l := o.firstLine(id)
		l.ItemID, l.Price, l.Options = s.new[i], s.last.Price, s.last.Options
	}
	entry := payment{"refund", math.Abs(s.difference), a["payment_method_id"].Str}
	if s.difference > 0 {
		entry.Type = "payment"
	}
	return db.settle(a, o, entry)
}

func (db *DB) modifyPayment(a arguments) (any, error) {
	o, err := db.looselyPending(a)
	if err != nil {
		return nil, err
	}
	id, paid := a["payment_method_id"], o.History[0]
	switch m, err := db.method(o, id); {
	case err != nil:
		return nil, err
	case len(o.History) != 1 || paid.Type != "payment":
		return nil, refusal("There should be exactly one payment for a pending order")
	case paid.Method == id.Str:
		return nil, refusal("The new payment method should be different from the current one")
	case !m.covers(paid.Amount):
		return nil, refusal("Insufficient gift card balance to pay for the order")
	}
	return db.settle(a, o, payment{"payment", paid.Amount, id.Str}, payment{"refund", paid.Amount, paid.Method})
}

func (db *DB) returnItems(a arguments) (any, error) {
	o, err := db.orderIn(a, "delivered", "Non-delivered order cannot be returned")
	if err != nil {
		return nil, err
	}
	id := a["payment_method_id"]
	if m, err := db.method(o, id); err != nil {
		return nil, err
	} else if m.Balance == nil && id.Str != o.History[0].Method {
		return nil, refusal("Payment method should be the original payment method")
	}
	ids, err := o.held(a["item_ids"], func(string) string { return "Some item not found" })
	if err != nil {
		return nil, err
	}
	o.Status, o.ReturnItems, o.ReturnMethod = "return requested", sorted(ids), &id.Str
	return db.save(a, o)
}

func (db *DB) moveOrder(a arguments) (any, error) {
	o, err := db.looselyPending(a)
	if err != nil {
		return nil, err
	}
	if o.Address, err = newAddress(a); err != nil {
		return nil, err
	}
	return db.save(a, o)
}

func (db *DB) moveUser(a arguments) (any, error) {
	u, err := db.user(a["user_id"])
	if err != nil {
		return nil, err
	}
	if u.Address, err = newAddress(a); err != nil {
		return nil, err
	}
	db.replaced[key{"users", a["user_id"].Str}] = u
	return u, nil
}

// newAddress refuses anything but strings, in pydantic's words.
func newAddress(a arguments) (address, error) {
	var faults []string
	field := func(name string) string {
		if v := a[name]; v.Type != gjson.String {
			shown := py.Repr(v)
			if len(shown) > 50 {
				shown = strings.ToValidUTF8(shown[:25]+"..."+shown[len(shown)-24:], "")
			}
			faults = append(faults, fmt.Sprintf("\n%s\n  Input should be a valid string [type=string_type, input_value=%s, input_type=%s]\n"+
				"    For further information visit https://errors.pydantic.dev/2.12/v/string_type", name, shown, py.Type(v)))
		}
		return a[name].Str
	}
	made := address{field("address1"), field("address2"), field("city"), field("country"), field("state"), field("zip")}
	switch len(faults) {
	case 0:
		return made, nil
	case 1:
		return made, refusal("1 validation error for UserAddress" + faults[0])
	}
	return made, fmt.Errorf("%d validation errors for UserAddress%s", len(faults), strings.Join(faults, ""))
}
