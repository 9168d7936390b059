package retail

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs/tau2/internal/py"
)

type arguments map[string]gjson.Result

type tool struct {
	name       string
	run        func(*DB, arguments) (any, error)
	parameters []parameter
	about      string
}

// A parameter is a string or, if its name ends in "_ids", a list of strings.
type parameter struct{ name, about string }

// The names, the parameters and their order are tau2-bench's (Sierra Research, MIT licence). The
// descriptions are ours.
var (
	orderID  = parameter{"order_id", "The order's id, with its leading '#', like '#W1234567'."}
	userID   = parameter{"user_id", "The customer's user id, like 'ann_lee_1234'."}
	methodID = parameter{"payment_method_id", "The id of one of the customer's payment methods, like 'credit_card_1234567' or " +
		"'gift_card_1234567', for any charge or refund. The user's and the order's details list them."}
	oldItems = parameter{"item_ids", "The ids of the order's items to replace, like '1234567890'. Repeat an id for each copy."}
	newItems = parameter{"new_item_ids", "The id of each replacement, in the same order as item_ids. " +
		"Each must be a variant of the same product as the item it replaces. Ids may repeat."}
	addressParts = []parameter{
		{"address1", "The street line, like '12 Elm Street'."},
		{"address2", "The second line, like 'Suite 4', or '' if there is none."},
		{"city", "The city, like 'Portland'."},
		{"state", "The state, like 'OR'."},
		{"country", "The country, like 'USA'."},
		{"zip", "The zip code, like '97201'."},
	}
)

const confirm = " First tell the customer the details and get a clear yes."

var tools = []tool{
	{"calculate", (*DB).calculate,
		[]parameter{{"expression", "Numbers, + - * /, parentheses and spaces, like '(19.99 - 5) * 2'."}},
		"Work out an arithmetic expression."},
	{"cancel_pending_order", (*DB).cancel,
		[]parameter{orderID, {"reason", "Exactly 'no longer needed' or 'ordered by mistake'."}},
		"Cancel an order that is still pending; a processed or delivered one cannot be cancelled." + confirm +
			" The status becomes 'cancelled' and the payment is refunded: at once to a gift card, otherwise in 5 to 7 business days. Returns the order."},
	{"exchange_delivered_order_items", (*DB).exchange, []parameter{orderID, oldItems, newItems, methodID},
		"Exchange items of a delivered order for other variants of the same products. An order allows only one return or exchange." + confirm},
	{"find_user_id_by_name_zip", (*DB).findByName,
		[]parameter{{"first_name", "The customer's first name."}, {"last_name", "The customer's last name."}, addressParts[5]},
		"Look up a user id by name and zip code. Prefer the lookup by email; use this one when that finds nobody or the customer does not know their email."},
	{"find_user_id_by_email", (*DB).findByEmail, []parameter{{"email", "The customer's email address."}},
		"Look up a user id by email address. It is an error if nobody has that address."},
	{"get_order_details", func(db *DB, a arguments) (any, error) { return db.order(a) }, []parameter{orderID},
		"Show an order's status and details."},
	{"get_product_details", func(db *DB, a arguments) (any, error) { return db.product(a["product_id"]) },
		[]parameter{{"product_id", "The product's id, like '1234567890'. This is not an item id."}},
		"Show a product and the stock of its variants."},
	{"get_item_details", (*DB).item, []parameter{{"item_id", "The item's id, like '1234567890'. This is not a product id."}},
		"Show the options, availability and price of one item, that is, one variant of a product."},
	{"get_user_details", func(db *DB, a arguments) (any, error) { return db.user(a["user_id"]) }, []parameter{userID},
		"Show a customer's details, including the ids of their orders."},
	{"list_all_product_types", (*DB).listProducts, nil,
		"List the name and product id of each of the store's products, sorted by name. A product comes in several variants, each with its own item id and options."},
	{"modify_pending_order_address", (*DB).moveOrder, append([]parameter{orderID}, addressParts...),
		"Change where a pending order is shipped." + confirm},
	{"modify_pending_order_items", (*DB).modifyItems, []parameter{orderID, oldItems, newItems, methodID},
		"Replace items of a pending order with other variants of the same products. This can be done only once for an order." + confirm},
	{"modify_pending_order_payment", (*DB).modifyPayment, []parameter{orderID, methodID},
		"Change how a pending order is paid for." + confirm},
	{"modify_user_address", (*DB).moveUser, append([]parameter{userID}, addressParts...),
		"Change a customer's default address." + confirm},
	{"return_delivered_order_items", (*DB).returnItems,
		[]parameter{orderID, {"item_ids", "The ids of the items to return, like '1234567890'. Repeat an id for each copy."}, methodID},
		"Start a return of items of a delivered order." + confirm +
			" The status becomes 'return requested', and the customer gets an email on how and where to send them."},
	{"transfer_to_human_agents", func(*DB, arguments) (any, error) { return "Transfer successful", nil },
		[]parameter{{"summary", "The customer's problem, in brief."}},
		"Hand the customer over to a person. Do so only if they ask for one, or if the policy and your tools leave no way to solve their problem."},
}

// Specs describes the tools, in upstream's order.
func Specs() (specs []agent.ToolSpec) {
	for _, t := range tools {
		var properties py.Map[any]
		var required []string
		for _, p := range t.parameters {
			property := py.Map[any]{{Key: "description", Value: p.about}, {Key: "type", Value: "string"}}
			if strings.HasSuffix(p.name, "_ids") {
				property = py.Map[any]{property[0], {Key: "type", Value: "array"}, {Key: "items", Value: property[1:]}}
			}
			properties, required = append(properties, py.Entry[any]{Key: p.name, Value: property}), append(required, p.name)
		}
		schema := fmt.Sprintf(`{"type": "object", "properties": %s, "required": %s}`, py.Dumps(properties), py.Dumps(required))
		specs = append(specs, agent.ToolSpec{Name: t.name, Description: t.about, Parameters: json.RawMessage(schema)})
	}
	return specs
}

// IsTool reports whether name is one of the domain's tools.
func IsTool(name string) bool {
	return slices.ContainsFunc(tools, func(t tool) bool { return t.name == name })
}

// NoSuchTool is the answer to a call of any other.
func NoSuchTool(name string) agent.Result { return agent.Errorf("Tool '%s' not found.", name) }

// Call runs a tool. As upstream, the arguments are not checked against its schema: one of the wrong
// type fails where it is first used, if at all. A failed call changes nothing.
func (db *DB) Call(name string, object json.RawMessage) agent.Result {
	i := slices.IndexFunc(tools, func(t tool) bool { return t.name == name })
	if i < 0 {
		return NoSuchTool(name)
	}
	args, err := tools[i].bind(object)
	var value any
	if err == nil {
		value, err = tools[i].run(db, args)
	}
	if err != nil {
		return agent.Errorf("%v", err)
	} else if text, ok := value.(string); ok {
		return agent.Result{Text: text}
	}
	return agent.Result{Text: py.Dumps(value)}
}

func (t tool) bind(object json.RawMessage) (arguments, error) {
	given := gjson.ParseBytes(object)
	if !json.Valid(object) || !given.IsObject() {
		return nil, errors.New("the arguments are not a JSON object")
	}
	args := arguments{}
	for _, item := range py.Items(given) {
		if !slices.ContainsFunc(t.parameters, func(p parameter) bool { return p.name == item.Key }) {
			return nil, fmt.Errorf("RetailTools.%s() got an unexpected keyword argument '%s'", t.name, item.Key)
		}
		args[item.Key] = item.Value
	}
	var missing []string
	for _, p := range t.parameters {
		if _, ok := args[p.name]; !ok {
			missing = append(missing, "'"+p.name+"'")
		}
	}
	var list string
	n := len(missing)
	switch n {
	case 0:
		return args, nil
	case 1:
		list = "argument: " + missing[0]
	case 2:
		list = "arguments: " + missing[0] + " and " + missing[1]
	default:
		list = "arguments: " + strings.Join(missing[:n-1], ", ") + ", and " + missing[n-1]
	}
	return nil, fmt.Errorf("RetailTools.%s() missing %d required positional %s", t.name, n, list)
}

// Writes reports whether the tool of that name can change the database.
func Writes(name string) bool {
	verb, _, _ := strings.Cut(name, "_")
	return IsTool(name) && slices.Contains([]string{"cancel", "exchange", "modify", "return"}, verb)
}
