package ops

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing/fstest"
	"time"
)

// A company is everything in one world, as it is before the agent acts.
type company struct {
	rng *rand.Rand
	// exception says that the task should meet the exception to a convention.
	exception bool
	today     time.Time
	ids       map[string]bool

	tokens    map[string]string // by service
	expired   string            // the fleet's token before it was rotated
	customers []customer
	invoices  []invoice
	staff     []person
	tickets   []ticket
	hosts     []machine
	items     []item

	files  fstest.MapFS
	logs   map[string][]logLine // by app
	ledger []payment
	lost   lostFile
}

// A record with See set is retired. It stays listed, ahead of its successor, under a look-alike id.
type (
	customer struct {
		ID       string `json:"id"`
		Name     string `json:"name"`
		Currency string `json:"currency"`
		See      string `json:"see,omitempty"`
	}
	invoice struct {
		ID       string `json:"id"`
		customer string
		Amount   int    `json:"amount"`
		Currency string `json:"currency"`
		Status   string `json:"status"`
	}
	person struct {
		ID   string `json:"id"`
		Name string `json:"name"`
		See  string `json:"see,omitempty"`
	}
	ticket struct {
		ID      string `json:"id"`
		Owner   string `json:"owner"`
		Status  string `json:"status"`
		Subject string `json:"subject"`
	}
	machine struct {
		ID    string `json:"id"`
		Name  string `json:"name"`
		State string `json:"state"`
		See   string `json:"see,omitempty"`
	}
	item struct {
		ID    string `json:"id"`
		Name  string `json:"name"`
		Pack  int    `json:"pack"`
		Loose bool   `json:"loose,omitempty"`
		See   string `json:"see,omitempty"`
	}
)

const (
	dollars = "USD"
	yen     = "JPY"
	// legacyApp differs from the other apps: its config uses seconds, and its logs use local time.
	legacyApp    = "mailer"
	hostsEachApp = 3
)

func apps() []string { return []string{"shop", "search", legacyApp} }

func newCompany(seed string, exception bool) *company {
	c := &company{
		rng:       rand.New(rand.NewChaCha8(sha256.Sum256([]byte("ops " + seed)))),
		exception: exception,
		ids:       map[string]bool{},
		tokens:    map[string]string{},
	}
	c.today = time.Date(2025, time.Month(c.between(2, 11)), c.between(6, 26), 0, 0, 0, 0, time.UTC)
	for _, service := range []string{"billing", "desk", "fleet", "stock"} {
		c.tokens[service] = c.token()
	}
	c.expired = c.token()
	c.addBilling()
	c.addDesk()
	c.addFleet()
	c.addStock()
	c.addFiles()
	return c
}

func (c *company) token() string { return fmt.Sprintf("tk%06x", c.rng.IntN(1<<24)) }

// between returns a number from lo to hi, both included.
func (c *company) between(lo, hi int) int { return lo + c.rng.IntN(hi-lo+1) }

func pick[T any](c *company, from []T) T { return from[c.rng.IntN(len(from))] }

func shuffled[T any](c *company, list ...T) []T {
	list = slices.Clone(list)
	c.rng.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

// newID returns an unused id, and its look-alike with the last two digits swapped.
func (c *company) newID(prefix string) (id, twin string) {
	for {
		head, a, b := c.between(10, 99), c.rng.IntN(10), c.rng.IntN(10)
		id, twin = fmt.Sprintf("%s-%d%d%d", prefix, head, a, b), fmt.Sprintf("%s-%d%d%d", prefix, head, b, a)
		if a != b && !c.ids[id] {
			c.ids[id], c.ids[twin] = true, true
			return id, twin
		}
	}
}

func (c *company) addBilling() {
	places := shuffled(c, "Alder", "Birchway", "Cobalt", "Dunmore", "Elmfield", "Fathom", "Garnet", "Halcyon", "Inkwell", "Juniper", "Kestrel", "Larkspur")
	trades := shuffled(c, "Tools", "Foods", "Optics", "Textiles", "Marine", "Press", "Cycles", "Ceramics")
	for i, currency := range shuffled(c, dollars, dollars, dollars, yen) {
		id, twin := c.newID("C")
		name := places[i] + " " + trades[i]
		c.customers = append(c.customers, customer{twin, name, currency, id}, customer{id, name, currency, ""})
		bill := func(customer, status string) {
			id, _ := c.newID("I")
			c.invoices = append(c.invoices, invoice{id, customer, c.between(200, 4000) * 25, currency, status})
		}
		bill(twin, "paid")
		for _, status := range shuffled(c, "unpaid", "unpaid", "unpaid", "unpaid", "unpaid", "unpaid", "paid", "paid", pick(c, []string{"paid", "unpaid"})) {
			bill(id, status)
		}
	}
}

func (c *company) addDesk() {
	given := shuffled(c, "Amara", "Bo", "Carmen", "Dev", "Elif", "Farid", "Greta", "Hana", "Ivo", "Jun")
	family := shuffled(c, "Okafor", "Lind", "Reyes", "Malik", "Novak", "Sato", "Baird", "Costa", "Weiss", "Haddad")
	subjects := []string{"login fails", "late parcel", "wrong size", "invoice copy", "new address", "broken link", "card declined", "missing part"}
	for i := range 3 {
		id, twin := c.newID("U")
		name := given[i] + " " + family[i]
		c.staff = append(c.staff, person{twin, name, id}, person{id, name, ""})
		for _, status := range shuffled(c, "open", "open", "open", "open", "open", "open", "closed", "closed", pick(c, []string{"open", "closed"})) {
			number, _ := c.newID("T")
			c.tickets = append(c.tickets, ticket{number, id, status, pick(c, subjects)})
		}
	}
}

func hostName(app string, n int) string { return fmt.Sprintf("%s-%02d", app, n+1) }

func (c *company) addFleet() {
	for _, app := range apps() {
		for n := range hostsEachApp {
			id, twin := c.newID("H")
			c.hosts = append(c.hosts, machine{twin, hostName(app, n), "serving", id}, machine{id, hostName(app, n), "serving", ""})
		}
	}
}

func (c *company) addStock() {
	names := shuffled(c, "patch cables", "label rolls", "toner cartridges", "badge holders", "rack screws", "tape rolls", "power strips", "mailing tubes")
	for i, loose := range shuffled(c, false, false, false, true) {
		id, twin := c.newID("S")
		pack := pick(c, []int{6, 8, 12, 20})
		c.items = append(c.items, item{twin, names[i], pack, loose, id}, item{id, names[i], pack, loose, ""})
	}
}

func where[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(v T) bool { return !keep(v) })
}

// major writes an amount that is kept in a currency's smallest unit as people say it.
func major(amount int, currency string) string {
	if currency == yen {
		return fmt.Sprint(amount)
	}
	return fmt.Sprintf("%d.%02d", amount/100, amount%100)
}
