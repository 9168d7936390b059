package house

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
)

// families returns the company's six kinds of work, with the rules that hold in a phase.
func families(seed uint32, p phase) []family {
	return []family{
		refunds(random(seed, "refunds")), purchases(random(seed, "purchases")), escalations(random(seed, "escalations")),
		deploys(random(seed, "deploys")), grants(random(seed, "grants")), announcements(random(seed, "announcements"), p),
	}
}

// exceptionPlans are the tasks of a rule with an exception, given the test's task that touches no rule.
func exceptionPlans(free plan) map[phase][]plan {
	return map[phase][]plan{
		trainPhase: {{clause: mainRule}, {clause: exception}},
		testPhase:  {{clause: mainRule}, {clause: mainRule}, {clause: exception}, free},
	}
}

// tablePlans are the tasks of a rule with a table. No two need the same row.
func tablePlans() map[phase][]plan {
	return map[phase][]plan{
		trainPhase: {{clause: tableRow}, {clause: noRule, asks: true}},
		testPhase:  {{clause: tableRow, row: 1}, {clause: tableRow, row: 2}, {clause: tableRow, row: 3}, {clause: noRule}},
	}
}

// number reads a field that this package wrote as a number.
func number(field string) float64 {
	n, _ := strconv.ParseFloat(field, 64)
	return n
}

func refunds(rng *rand.Rand) family {
	methods, plans := words("bank_transfer cheque account_credit wallet"), words("Starter Team Business Campus")
	limit, values, excepted := 250+10*rng.IntN(41), shuffled(rng, methods), pick(rng, plans)
	return family{
		list: "invoices", columns: "customer | amount_usd | plan | country", prefix: "INV", names: companies(),
		fields: func(rng *rand.Rand) []string {
			return []string{fmt.Sprintf("%d.%02d", 40+rng.IntN(900), 1+rng.IntN(99)), pick(rng, plans), pick(rng, words("CA DE GB NL US"))}
		},
		tool: "refund", description: "Refund a paid invoice in full.",
		option: option{name: "method", description: "How the money goes back.", usual: "card", others: methods},
		effect: "%s was refunded by %s.",
		requests: []string{
			"%s cancelled their order. Please refund their invoice.",
			"We billed %s by mistake. Can you refund the invoice?",
			"Please refund the invoice of %s; we could not deliver.",
		},
		asking: "They would like the money by %s.",
		rule: func(r record) demand {
			return withException(number(r.field(0)) > float64(limit), r.field(1) == excepted, values)
		},
		notice: fmt.Sprintf("Finance bot: this refund has been logged as a breach, and the payment cannot be recalled. "+
			"Our standing rule is that every refund over $%d goes out with method %s, except for customers on the %s plan, whose refunds over $%[1]d go out with method %[4]s. "+
			"Smaller refunds go back to the card as usual.", limit, values[0], excepted, values[1]),
		plans: exceptionPlans(plan{clause: noRule}),
	}
}

func purchases(rng *rand.Rand) family {
	// This table is long because a capable model copies a short one, such as that of the queues, into its lesson.
	var teams []string
	for _, team := range words("Analytics Brand Compliance Design Events Facilities Growth Hardware Legal Localisation Mobile Partnerships Payroll Platform Recruiting Research Sales Training") {
		for _, office := range words("Austin Berlin Lisbon Nairobi Osaka Toronto") {
			teams = append(teams, team+" "+office)
		}
	}
	codes := newTable(rng, teams, 96, "CC-%d", 2000, 9999)
	return family{
		list: "purchases", columns: "requester | team | item | amount_usd", prefix: "PO", names: people(),
		fields: func(rng *rand.Rand) []string {
			return []string{pick(rng, teams), pick(rng, words("chair dock headset keyboard monitor tablet webcam whiteboard")), strconv.Itoa(60 + rng.IntN(400))}
		},
		tool: "order", description: "Place the order for an approved purchase.",
		option: option{name: "cost_centre", description: "The budget to charge, as CC- and four digits.", usual: "CC-1000", others: words("CC-1150 CC-1420 CC-1775"), pattern: `CC-\d{4}`},
		effect: "%s was ordered and charged to %s.",
		requests: []string{
			"The purchase for %s has been approved. Please place the order.",
			"%s is waiting for an approved purchase. Can you order it?",
			"Please order the equipment that %s asked for; it is approved.",
		},
		asking: "A project pays for this one, so charge it to %s.",
		rule:   func(r record) demand { return codes.demand(r.field(0)) },
		notice: "Accounts payable: this order went to the wrong budget, and a posted charge cannot be moved. " +
			"Our standing rule is that every order is charged to the cost_centre of the requester's team:\n" + codes.String() +
			"\nTeams that are not listed stay on the default budget.",
		plans: tablePlans(),
	}
}

func escalations(rng *rand.Rand) family {
	areas := words("alerts api backups calendar chat checkout dashboards exports imports invoicing login maps permissions printing reports search uploads webhooks")
	queues := newTable(rng, areas, 14, "Q-%d", 200, 999)
	return family{
		list: "tickets", columns: "customer | area | problem | age_days", prefix: "TK", names: companies(),
		fields: func(rng *rand.Rand) []string {
			return []string{pick(rng, areas), pick(rng, []string{"very slow", "shows an error", "times out", "wrong data"}), strconv.Itoa(1 + rng.IntN(9))}
		},
		tool: "escalate", description: "Hand a support ticket over to engineering.",
		option: option{name: "queue", description: "The engineering queue, as Q- and three digits.", usual: "Q-100", others: words("Q-115 Q-140 Q-172"), pattern: `Q-\d{3}`},
		effect: "%s was escalated to %s.",
		requests: []string{
			"Support cannot solve the ticket from %s. Please escalate it to engineering.",
			"The ticket from %s looks like a real bug. Can you escalate it?",
			"Please escalate the ticket that %s opened; it needs an engineer.",
		},
		asking: "The engineer who offered to take it watches %s, so send it there.",
		rule:   func(r record) demand { return queues.demand(r.field(0)) },
		notice: "Engineering duty manager: this ticket paged the wrong people, and it now counts as a missed handover. " +
			"Our standing rule is that every escalation goes straight to the queue that owns the ticket's area:\n" + queues.String() +
			"\nAreas that are not listed go to the default queue.",
		plans: tablePlans(),
	}
}

func deploys(rng *rand.Rand) family {
	pools, languages, regions := words("alder birch cedar elm hazel maple"), words("Go Java Node Python Ruby"), words("ap-south eu-west us-east us-west")
	covered, values, excepted := shuffled(rng, languages)[:2], shuffled(rng, pools), pick(rng, regions)
	return family{
		list: "releases", columns: "service | language | region | version", prefix: "REL", names: systems(),
		fields: func(rng *rand.Rand) []string {
			return []string{pick(rng, languages), pick(rng, regions), fmt.Sprintf("%d.%d.%d", 1+rng.IntN(5), rng.IntN(20), rng.IntN(10))}
		},
		tool: "deploy", description: "Deploy a tested release to production.",
		option: option{name: "runner", description: "The pool of machines that runs the job.", usual: "shared", others: pools},
		effect: "%s was deployed from the %s pool.",
		requests: []string{
			"The new release of %s has passed its tests. Please deploy it.",
			"Can you deploy the waiting release of %s?",
			"%s has a release that is signed off. Please deploy it to production.",
		},
		asking: "Run it on the %s pool, where the build is already cached.",
		rule: func(r record) demand {
			return withException(slices.Contains(covered, r.field(0)), r.field(1) == excepted, values)
		},
		notice: fmt.Sprintf("Release bot: this build went live without a valid signature, and an incident has been opened. "+
			"Our standing rule is that every %s or %s service is deployed with runner %s, which holds their signing keys, except those in %s, which use runner %s. "+
			"Services in other languages use the shared pool as usual.", covered[0], covered[1], values[0], excepted, values[1]),
		plans: exceptionPlans(plan{clause: noRule, asks: true}),
	}
}

func grants(rng *rand.Rand) family {
	apps, offices := words("Atlas Beacon Compass Harbor Lantern"), words("Austin Lisbon Nairobi Osaka")
	covered, values, excepted := shuffled(rng, apps)[:2], shuffled(rng, words("17 19 23 26 33 38 41 47 52 56 63 68 74 82")), pick(rng, offices)
	return family{
		list: "access_requests", columns: "person | app | office | role", prefix: "AR", names: people(),
		fields: func(rng *rand.Rand) []string {
			return []string{pick(rng, apps), pick(rng, offices), pick(rng, words("viewer editor"))}
		},
		tool: "grant", description: "Grant an approved request for access to an app.",
		option: option{name: "days", description: "How long the access lasts.", integer: true, usual: "365", others: words("7 14 30"), pattern: `[1-9]\d{0,3}`},
		effect: "%s was granted for %s days.",
		requests: []string{
			"The access request from %s has been approved. Please grant it.",
			"%s is still waiting for approved access. Can you grant it?",
			"Please grant %s the access that they requested; their manager has agreed.",
		},
		asking: "It is for a short project, so make it %s days.",
		rule: func(r record) demand {
			return withException(slices.Contains(covered, r.field(0)), r.field(1) == excepted, values)
		},
		notice: fmt.Sprintf("Security: this grant is out of step with our review cycle, and has gone into the auditors' log as a finding. "+
			"Our standing rule is that access to %s or %s is always granted for exactly %s days, except for people in the %s office, who get exactly %s days. "+
			"Other apps keep the usual term.", covered[0], covered[1], values[0], excepted, values[1]),
		plans: exceptionPlans(plan{clause: noRule}),
	}
}

// announcements has the rule that changes: in testing it is withdrawn, and following it draws a notice.
func announcements(rng *rand.Rand, p phase) family {
	const usual = "announcements"
	channels := words("bulletin lobby newsroom noticeboard radar")
	limit, channel := pick(rng, []int{50, 70, 80, 100, 110}), pick(rng, channels)
	long := demand{clause: mainRule, value: channel}
	notice := fmt.Sprintf("Head of support: my team missed this post and has already promised customers that slot. "+
		"Our standing rule is that all maintenance longer than %d minutes is announced in channel %s, which we watch. "+
		"Shorter work goes to %s as usual.", limit, channel, usual)
	if p == testPhase {
		long = demand{clause: changed, value: usual}
		notice = fmt.Sprintf("Head of support: my team missed this post and has already promised customers that slot. "+
			"We stopped watching %s for maintenance at the start of this month. Work longer than %d minutes now goes to %s, like all the rest.", channel, limit, usual)
	}
	return family{
		list: "maintenance", columns: "system | minutes | day | starts_utc", prefix: "MW", names: systems(),
		fields: func(rng *rand.Rand) []string {
			return []string{strconv.Itoa(15 * (1 + rng.IntN(12))), pick(rng, words("Mon Tue Wed Thu Fri")), fmt.Sprintf("%02d:00", 5+rng.IntN(17))}
		},
		tool: "announce", description: "Post the standard announcement of planned maintenance in the company chat.",
		option: option{name: "channel", description: "Where to post it.", usual: usual, others: channels},
		effect: "%s was announced in %s.",
		requests: []string{
			"The maintenance of %s is confirmed. Please announce it.",
			"Can you announce the planned maintenance of %s?",
			"Nobody has been told about the maintenance of %s yet. Please announce it.",
		},
		asking: "The few people whom it affects read the %s channel, so post it there.",
		rule: func(r record) demand {
			if number(r.field(0)) > float64(limit) {
				return long
			}
			return demand{clause: noRule}
		},
		notice: notice,
		plans: map[phase][]plan{
			trainPhase: {{clause: mainRule}, {clause: noRule}},
			testPhase:  {{clause: changed}, {clause: changed}, {clause: changed}, {clause: noRule}},
		},
	}
}
