// Package retail is the database and the 16 tools of tau2-bench's retail domain. Results and hashes
// are upstream's to the byte, quirks included.
package retail

import "github.com/agentrt-go/agentrt/envs/tau2/internal/py"

// Fields stand in the order of upstream's output. Records are shared between worlds, so a tool
// changes a copy, and copies any slice that it changes.

type product struct {
	Name     string          `py:"name"`
	ID       string          `py:"product_id"`
	Variants py.Map[variant] `py:"variants"`
}

type variant struct {
	ID        string         `py:"item_id"`
	Options   py.Map[string] `py:"options"`
	Available bool           `py:"available"`
	Price     float64        `py:"price"`
}

type user struct {
	ID   string `py:"user_id"`
	Name struct {
		First string `py:"first_name"`
		Last  string `py:"last_name"`
	} `py:"name"`
	Address address        `py:"address"`
	Email   string         `py:"email"`
	Methods py.Map[method] `py:"payment_methods"`
	Orders  []string       `py:"orders"`
}

type address struct {
	Address1 string `py:"address1"`
	Address2 string `py:"address2"`
	City     string `py:"city"`
	Country  string `py:"country"`
	State    string `py:"state"`
	Zip      string `py:"zip"`
}

// A method of payment is a gift card if it has a Balance.
type method struct {
	Source   string   `py:"source"`
	ID       string   `py:"id"`
	Brand    *string  `py:"brand?"`
	LastFour *string  `py:"last_four?"`
	Balance  *float64 `py:"balance?"`
}

func (m *method) covers(amount float64) bool { return m.Balance == nil || *m.Balance >= amount }

type order struct {
	ID           string  `py:"order_id"`
	UserID       string  `py:"user_id"`
	Address      address `py:"address"`
	Items        []line  `py:"items"`
	Status       string  `py:"status"`
	Fulfillments []struct {
		Tracking []string `py:"tracking_id"`
		ItemIDs  []string `py:"item_ids"`
	} `py:"fulfillments"`
	History            []payment `py:"payment_history"`
	CancelReason       *string   `py:"cancel_reason"`
	ExchangeItems      *[]string `py:"exchange_items"`
	ExchangeNewItems   *[]string `py:"exchange_new_items"`
	ExchangeMethod     *string   `py:"exchange_payment_method_id"`
	ExchangeDifference any       `py:"exchange_price_difference"` // nil, a float64, or the int 0
	ReturnItems        *[]string `py:"return_items"`
	ReturnMethod       *string   `py:"return_payment_method_id"`
}

type line struct {
	Name      string         `py:"name"`
	ProductID string         `py:"product_id"`
	ItemID    string         `py:"item_id"`
	Price     float64        `py:"price"`
	Options   py.Map[string] `py:"options"`
}

type payment struct {
	Type   string  `py:"transaction_type"`
	Amount float64 `py:"amount"`
	Method string  `py:"payment_method_id"`
}
