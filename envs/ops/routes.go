package ops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

func routes() []route {
	get := func(path string, handle func(*service, query) (any, *refusal), filters ...string) route {
		return route{method: "GET", path: path, optional: append(filters, "page"), handle: handle}
	}
	post := func(path string, handle func(*service, query) (any, *refusal), required ...string) route {
		return route{method: "POST", path: path, required: required, handle: handle}
	}
	list := []route{
		get("/billing/customers", (*service).listCustomers, "name"),
		{method: "GET", path: "/billing/invoices", required: []string{"customer_id"}, optional: []string{"status", "page"}, handle: (*service).listInvoices},
		post("/billing/refunds", (*service).refund, "customer_id", "amount"),
		get("/desk/staff", (*service).listStaff, "name"),
		get("/desk/tickets", (*service).listTickets, "owner_id", "status"),
		post("/desk/assign", (*service).assign, "owner_id", "ticket_ids"),
		get("/fleet/hosts", (*service).listHosts, "name"),
		post("/fleet/state", (*service).setState, "host_id", "state"),
		get("/stock/items", (*service).listItems, "name"),
		post("/stock/orders", (*service).order, "item_id", "quantity"),
		{method: "GET", path: "/handbook", optional: []string{"topic"}, handle: (*service).readHandbook},
	}
	for _, name := range []string{"billing", "fleet", "stock"} {
		for _, r := range []route{get("/"+name+"/changes", (*service).listChanges), post("/"+name+"/confirm", (*service).confirm, "change")} {
			r.unlisted = true
			list = append(list, r)
		}
	}
	return list
}

// The subjects of effects.
func refundedTo(customer string) string { return "billing: refunded to " + customer }
func ownerOf(ticket string) string      { return "desk: owner of " + ticket }
func stateOf(host string) string        { return "fleet: state of " + host }
func orderedOf(item string) string      { return "stock: ordered of " + item }

func pieces(n int) string { return fmt.Sprintf("%d pieces", n) }

func money(amount int, currency string) string { return currency + " " + major(amount, currency) }

func (s *service) listCustomers(q query) (any, *refusal) {
	return page(q, where(s.customers, func(c customer) bool { return q.matches("name", c.Name) }))
}

func (s *service) listInvoices(q query) (any, *refusal) {
	if _, refused := s.customer(q); refused != nil {
		return nil, refused
	}
	if !q.equals("status", "paid") && !q.equals("status", "unpaid") {
		return nil, refuse(400, "status is paid or unpaid")
	}
	return page(q, where(s.invoices, func(i invoice) bool { return q.equals("customer_id", i.customer) && q.equals("status", i.Status) }))
}

func (s *service) customer(q query) (customer, *refusal) {
	return byID(s.customers, "customer", q.Get("customer_id"), func(c customer) string { return c.ID })
}

func (s *service) refund(q query) (any, *refusal) {
	c, unknown := s.customer(q)
	amount, malformed := q.count("amount")
	if refused := cmp.Or(unknown, malformed); refused != nil {
		return nil, refused
	}
	return s.queue(q, fmt.Sprintf("refund %s to %s", money(amount, c.Currency), c.ID), func() {
		s.add(refundedTo(c.ID), amount, func(total int) string { return money(total, c.Currency) })
	})
}

func (s *service) listStaff(q query) (any, *refusal) {
	return page(q, where(s.staff, func(p person) bool { return q.matches("name", p.Name) }))
}

func (s *service) owner(q query) (person, *refusal) {
	return byID(s.staff, "member of staff", q.Get("owner_id"), func(p person) string { return p.ID })
}

func (s *service) listTickets(q query) (any, *refusal) {
	if _, refused := s.owner(q); refused != nil && q.Get("owner_id") != "" {
		return nil, refused
	}
	if !q.equals("status", "open") && !q.equals("status", "closed") {
		return nil, refuse(400, "status is open or closed")
	}
	tickets := slices.Clone(s.tickets)
	for i, t := range tickets {
		tickets[i].Owner = cmp.Or(s.effects[ownerOf(t.ID)], t.Owner)
	}
	return page(q, where(tickets, func(t ticket) bool { return q.equals("owner_id", t.Owner) && q.equals("status", t.Status) }))
}

func (s *service) assign(q query) (any, *refusal) {
	owner, refused := s.owner(q)
	if refused != nil {
		return nil, refused
	}
	var tickets []ticket
	for id := range strings.SplitSeq(q.Get("ticket_ids"), ",") {
		t, refused := byID(s.tickets, "ticket", id, func(t ticket) string { return t.ID })
		if refused != nil {
			refused.Error += "; separate ids with commas"
			return nil, refused
		}
		tickets = append(tickets, t)
	}
	for _, t := range tickets {
		s.set(ownerOf(t.ID), owner.ID, t.Owner)
	}
	return map[string]string{"summary": fmt.Sprintf("assign %d to %s", len(tickets), owner.ID), "state": applied}, nil
}

func (s *service) listHosts(q query) (any, *refusal) {
	hosts := where(s.hosts, func(h machine) bool { return q.matches("name", h.Name) })
	for i, h := range hosts {
		hosts[i].State = cmp.Or(s.effects[stateOf(h.ID)], h.State)
	}
	return page(q, hosts)
}

func (s *service) setState(q query) (any, *refusal) {
	h, refused := byID(s.hosts, "host", q.Get("host_id"), func(h machine) string { return h.ID })
	if refused != nil {
		return nil, refused
	}
	state := strings.ToLower(q.Get("state"))
	if state != "serving" && state != "drained" {
		return nil, refuse(400, "state is serving or drained")
	}
	return s.queue(q, fmt.Sprintf("set %s to %s", h.ID, state), func() { s.set(stateOf(h.ID), state, h.State) })
}

func (s *service) listItems(q query) (any, *refusal) {
	return page(q, where(s.items, func(i item) bool { return q.matches("name", i.Name) }))
}

// piecesEach is the number of pieces that a quantity of one orders.
func (i item) piecesEach() int {
	if i.Loose {
		return 1
	}
	return i.Pack
}

func (s *service) order(q query) (any, *refusal) {
	it, unknown := byID(s.items, "item", q.Get("item_id"), func(i item) string { return i.ID })
	quantity, malformed := q.count("quantity")
	if refused := cmp.Or(unknown, malformed); refused != nil {
		return nil, refused
	}
	n := quantity * it.piecesEach()
	return s.queue(q, fmt.Sprintf("order %s of %s", pieces(n), it.ID), func() { s.add(orderedOf(it.ID), n, pieces) })
}

func (s *service) changesOf(q query) []*change {
	return where(s.changes, func(c *change) bool { return c.service == q.service })
}

func (s *service) listChanges(q query) (any, *refusal) { return page(q, s.changesOf(q)) }

func (s *service) confirm(q query) (any, *refusal) {
	c, refused := byID(s.changesOf(q), q.service+" change", q.Get("change"), func(c *change) string { return c.ID })
	if refused != nil {
		return nil, refused
	}
	if c.State == queued {
		c.State = applied
		c.apply()
	}
	return c, nil
}

// handbook states every convention, so that each can be found out.
func handbook() map[string]string {
	return map[string]string{
		"backups": "A backup is good only if a .ok file of the same name lies beside it. Without one the job was interrupted: the archive opens, but rows are missing.",
		"changes": "A write to billing, fleet or stock is only queued, and is dropped unless confirmed with POST /<service>/confirm?change=<id>. Leave a mistaken one unconfirmed. GET /<service>/changes lists them. The desk applies writes at once.",
		"config":  "Settings in etc/<name>.local override those in etc/<name>. Times are in milliseconds, except in the mailer's config, where they are in seconds.",
		"ledgers": "Ledgers are only appended to. A row with a higher rev replaces the earlier row of the same entry.",
		"lists":   "Lists come five rows at a time; ask for more with page=. Pages count from 1, except at the desk, where they count from 0.",
		"logs":    "Older lines are rotated into .1 and .2.gz. Times are in UTC, except in the mailer's logs, which are in local time.",
		"money":   "Amounts in billing and in ledgers are in the currency's smallest unit: cents for USD, but whole yen for JPY.",
		"records": "A record with a see field is retired, though it still accepts writes. Use the record that see names.",
		"stock":   "An order's quantity counts packs, except for loose items, where it counts pieces.",
		"tokens":  "Each service takes its own token, from etc/tokens. A rotated token is in etc/tokens.local.",
	}
}

func (s *service) readHandbook(q query) (any, *refusal) {
	pages := handbook()
	topics := slices.Sorted(maps.Keys(pages))
	topic := strings.ToLower(q.Get("topic"))
	if topic == "" {
		return map[string]any{"topics": topics}, nil
	}
	if pages[topic] == "" {
		return nil, refuse(404, "no such topic; there are: %s", strings.Join(topics, ", "))
	}
	return map[string]string{topic: pages[topic]}, nil
}
