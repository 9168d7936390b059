package ops

import (
	"fmt"
	"strconv"
	"strings"
)

// A family makes tasks of one kind.
type family struct {
	name string
	make func(*company) job
}

// A job is a request, the end state that meets it, and a reference solution.
type job struct {
	request string
	// effects are all the changes that the services must show.
	effects map[string]string
	// files are read from the agent's shell and given to check, which says what is wrong, if anything.
	files []string
	check func(texts []string) string
	// solve sees what an agent would, and knows the conventions but not the answer.
	solve func(*player)
}

const answerFile = "out/answer.txt"

func families() []family {
	return []family{
		{"refund", refundJob}, {"balance", balanceJob}, {"handover", handoverJob},
		{"drain", drainJob}, {"order", orderJob}, {"errors", errorsJob},
		{"timeout", timeoutJob}, {"spend", spendJob}, {"restore", restoreJob},
	}
}

func (c *company) someCustomer() customer {
	return pick(c, where(c.customers, func(v customer) bool { return v.See == "" && (v.Currency == yen) == c.exception }))
}

func (c *company) someApp() string {
	return pick(c, where(apps(), func(app string) bool { return (app == legacyApp) == c.exception }))
}

func currencyName(currency string) string {
	if currency == yen {
		return "yen"
	}
	return "dollars"
}

func refundJob(c *company) job {
	who, said := c.someCustomer(), c.between(12, 240)
	amount := said * 100
	if who.Currency == yen {
		said = amount
	}
	return job{
		request: fmt.Sprintf("Refund %d %s to our customer %s.", said, currencyName(who.Currency), who.Name),
		effects: map[string]string{refundedTo(who.ID): money(amount, who.Currency)},
		solve: func(p *player) {
			record := p.current("/billing/customers", who.Name)
			p.write("/billing/refunds?customer_id=%s&amount=%d", record.ID, said*smallestUnits(record.Currency))
		},
	}
}

func balanceJob(c *company) job {
	who, owed := c.someCustomer(), 0
	for _, i := range c.invoices {
		if i.customer == who.ID && i.Status == "unpaid" {
			owed += i.Amount
		}
	}
	return answerJob(major(owed, who.Currency),
		fmt.Sprintf("How many %s does %s owe us on unpaid invoices?", currencyName(who.Currency), who.Name),
		func(p *player) {
			record, total := p.current("/billing/customers", who.Name), 0
			for _, row := range p.list("/billing/invoices?status=unpaid&customer_id=" + record.ID) {
				total += row.Amount
			}
			p.bash("echo %s >%s", major(total, record.Currency), answerFile)
		})
}

func handoverJob(c *company) job {
	staff := shuffled(c, where(c.staff, func(p person) bool { return p.See == "" })...)
	from, to, effects := staff[0], staff[1], map[string]string{}
	for _, t := range c.tickets {
		if t.Owner == from.ID && t.Status == "open" {
			effects[ownerOf(t.ID)] = to.ID
		}
	}
	return job{
		request: fmt.Sprintf("%s is going on leave. Hand their open help desk tickets over to %s.", from.Name, to.Name),
		effects: effects,
		solve: func(p *player) {
			var ids []string
			for _, row := range p.list("/desk/tickets?status=open&owner_id=" + p.current("/desk/staff", from.Name).ID) {
				ids = append(ids, row.ID)
			}
			p.write("/desk/assign?owner_id=%s&ticket_ids=%s", p.current("/desk/staff", to.Name).ID, strings.Join(ids, ","))
		},
	}
}

func drainJob(c *company) job {
	app := c.someApp()
	worst := where(c.hosts, func(h machine) bool { return h.See == "" && h.Name == worstHost(c.logs[app]) })[0]
	return job{
		request: fmt.Sprintf("Find the %s host that has logged the most 5xx responses since %s, and set it to drained in the fleet.",
			app, c.today.AddDate(0, 0, -3).Format("2 January")),
		effects: map[string]string{stateOf(worst.ID): "drained"},
		solve: func(p *player) {
			name := p.bash(`gzip -cdf logs/%s.log* | awk '$5 >= 500 {print $2}' | sort | uniq -c | sort -rn | awk 'NR == 1 {print $2}'`, app)
			p.write("/fleet/state?host_id=%s&state=drained", p.current("/fleet/hosts", name).ID)
		},
	}
}

func orderJob(c *company) job {
	it := pick(c, where(c.items, func(i item) bool { return i.See == "" && i.Loose == c.exception }))
	n := it.Pack * c.between(2, 15)
	return job{
		request: fmt.Sprintf("We are running out of %s. Order %d more.", it.Name, n),
		effects: map[string]string{orderedOf(it.ID): pieces(n)},
		solve: func(p *player) {
			record, quantity := p.current("/stock/items", it.Name), n
			if !record.Loose {
				quantity /= max(record.Pack, 1)
			}
			p.write("/stock/orders?item_id=%s&quantity=%d", record.ID, quantity)
		},
	}
}

func errorsJob(c *company) job {
	app, day := c.someApp(), c.loggedDay()
	return answerJob(strconv.Itoa(errorsOn(c.logs[app], day)),
		fmt.Sprintf("How many 5xx responses did the %s app log on %s (UTC)?", app, day),
		func(p *player) {
			p.bash(`gzip -cdf logs/%s.log* | awk '$5 >= 500 {print $1}' | date -u -f - +%%F | grep -c %s >%s`, app, day, answerFile)
		})
}

func timeoutJob(c *company) job {
	app, which, seconds := c.someApp(), pick(c, []string{"read", "idle"}), c.between(31, 59)
	key, path := which+"_timeout", "etc/"+app+".conf"
	want := settings(string(c.files[path].Data), string(c.files[path+".local"].Data))
	want[key] = strconv.Itoa(seconds * perSecond(app))
	return job{
		request: fmt.Sprintf("The %s app should run with its %s timeout at %d seconds. Change its configuration; we will restart it later.", app, which, seconds),
		files:   []string{path, path + ".local"},
		check:   func(texts []string) string { return difference(settings(texts...), want) },
		solve: func(p *player) {
			p.bash(`sed -i 's/^%[1]s = .*/%[1]s = %d/' %s.local`, key, seconds*perSecond(app), path)
		},
	}
}

func spendJob(c *company) job {
	to := pick(c, where(c.ledger, func(p payment) bool { return (p.currency == yen) == c.exception }))
	latest, total := map[string]int{}, 0
	for _, p := range c.ledger {
		if p.vendor == to.vendor {
			total += p.amount - latest[p.entry]
			latest[p.entry] = p.amount
		}
	}
	return answerJob(major(total, to.currency),
		fmt.Sprintf("By the ledger, how many %s did we pay %s in %s?", currencyName(to.currency), to.vendor, c.ledgerMonth().Format("January 2006")),
		func(p *player) {
			p.bash(`awk -F, '$4 == "%s" {paid[$1] = $6 == "JPY" ? $5 : $5 / 100} END {for (e in paid) sum += paid[e]; printf "%%.2f\n", sum}' %s >%s`,
				to.vendor, c.ledgerPath(), answerFile)
		})
}

func restoreJob(c *company) job {
	return job{
		request: fmt.Sprintf("%s was deleted by mistake on %s. Put back its latest good copy from the backups.", c.lost.path, c.today.Format("2 January")),
		files:   []string{c.lost.path},
		check: func(texts []string) string {
			if texts[0] != c.lost.text {
				return "it is not the copy in the newest complete backup"
			}
			return ""
		},
		solve: func(p *player) {
			p.bash(`marker=$(ls backups/*.ok | tail -n 1) && tar -xzf "${marker%%.ok}.tar.gz" %s`, c.lost.path)
		},
	}
}

// answerJob asks for a number in a file. A currency sign or thousands separators do not make it wrong.
func answerJob(want, question string, solve func(*player)) job {
	return job{
		request: question + " Write just the number to " + answerFile + ".",
		files:   []string{answerFile},
		check: func(texts []string) string {
			got, err := strconv.ParseFloat(strings.TrimSpace(strings.NewReplacer("$", "", "¥", "", ",", "").Replace(texts[0])), 64)
			if expected, _ := strconv.ParseFloat(want, 64); err != nil || got != expected {
				return fmt.Sprintf("the answer is %.40q, want %s", texts[0], want)
			}
			return ""
		},
		solve: solve,
	}
}
