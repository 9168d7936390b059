// Package ops is the built-in env: terminal work for a small company, which needs no download.
//
// Each world is a company made from a seed, with files in the agent's shell and services whose
// state stays on the host. Every company keeps the same conventions, which the prompt does not
// state. The env is a demonstration of how a memory carries them from task to task; its scores
// are not evidence for any method.
//
// The suites house-train and house-test are another company, whose rules are drawn from a seed and
// cannot be looked up. The option "house" gives the seed, and makes those the env's only suites and
// the source of its practice worlds.
//
// # Suites
//
// "train" and "test" have 36 tasks each: four from each of nine families, with ids such as test/refund-2. The
// id seeds the whole company (names, ids, tokens, amounts and files), so the suites share conventions but no
// instance. There are eight practice worlds, made from other seeds.
//
//	Family    Request                                     Graded on
//	refund    Refund a customer                           billing
//	balance   Total a customer's unpaid invoices          out/answer.txt
//	handover  Move someone's open tickets                 the help desk
//	drain     Drain the host that logged the most errors  the fleet
//	order     Order stock                                 stock
//	errors    Count a day's server errors                 out/answer.txt
//	timeout   Change an app's timeout                     the settings in effect
//	spend     Total the payments to a vendor              out/answer.txt
//	restore   Restore a lost file                         the file
//
// # Tools and grading
//
// Beside "bash" and "read", the agent has "api(request, token)" and done(). A step is one "api" call. The
// limits are 40 steps and 30 turns. The tasks need only bash, coreutils, grep, sed, awk, tar and gzip.
//
// The host grades the end state, as 0 or 1. The services must show the requested change and no other, so a
// mistake that was undone, or never confirmed, costs nothing. Only the files that the request concerns are
// read. "oracle" scores 100% and "nop" 0%. Replies from the services, and the seeded files and their times,
// are the same on every run.
//
// # Conventions
//
// The prompt states none of these. Each shows in ordinary output, and "GET /handbook" explains them all.
// Where a convention has an exception, a lesson drawn from one episode can be too general, and its evidence
// shows how far it holds.
//
//   - Each service has its own token, in etc/tokens: The fleet's was rotated into etc/tokens.local.
//   - Lists come five rows at a time, from page 1, and never say that more follow: The desk counts pages from
//     0.
//   - A write is only queued until it is confirmed: The desk applies writes at once.
//   - Money is in cents: Yen are whole.
//   - An order counts packs: Loose items count pieces.
//   - A record with "see" is retired. It has a look-alike id and still accepts writes: .
//   - NAME.local overrides NAME, and times are in milliseconds: The mailer's are in seconds.
//   - Logs are rotated into .1 and .2.gz, and are in UTC: The mailer's are in local time.
//   - A ledger row with a higher "rev" replaces the earlier one: .
//   - Only a backup with an .ok file is complete, and the newest has none: Sometimes the newest has one.
//
// The exceptions for currencies, loose items, the mailer and backups fall on each family's fourth task.
//
// # House rules
//
// house-train (12 tasks) and house-test (24) are another company, whose rules cannot be looked up. They test
// whether a memory carries what was learnt from a complaint. We wrote them for that, so they do not show how
// often it helps elsewhere.
//
// The option "house" ("option: {house: 7}" in a config) is the seed of the rules. It makes these the only
// suites, and gives eight practice worlds with the training rules. --suite house-test alone means seed 1. The
// seed is in run.json and in every task's id. A run never reuses another seed's memory, and warns if --memory
// gives it one.
//
// A task takes three calls: "list", one action and "done". The limits are 40 steps (calls other than "done")
// and 15 turns. Each action has an optional argument with a default, and a rule says when it needs another
// value. An action is final. One that breaks a rule takes effect, and its result has a notice that states the
// whole rule. A task passes if its record got the right action and value, and no other record was touched. A
// generated task always fails on a notice.
//
//   - "refund". Rule, with the seed's choices in italics: Over <an amount>, use <a method>. Detail: <One
//     plan> has <another>.
//   - "deploy". Rule, with the seed's choices in italics: <Two languages> use <a runner pool>. Detail: <One
//     region> has <another>.
//   - "grant". Rule, with the seed's choices in italics: Access to <two apps> lasts <so many days>. Detail:
//     <One office> has <another term>.
//   - "order". Rule, with the seed's choices in italics: Charge the team's cost centre. Detail: <A table> of
//     96 teams.
//   - "escalate". Rule, with the seed's choices in italics: Use the queue of the ticket's area. Detail: <A
//     table> of 14 areas.
//   - "announce". Rule, with the seed's choices in italics: Maintenance over <a length> goes to <a channel>.
//     Detail: Withdrawn in the test, where the default is right.
//
// Training meets every rule and exception, and one row of each table; the test needs three other rows.
// Training, test and practice share no record. A quarter of each suite touches no rule, and there a value
// that nobody asked for fails. On the test, an agent that sets only what it is asked to passes 9 tasks, and
// one that keeps the training rules perfectly passes 21. A grade's info.rule is "none", "rule", "exception",
// "table" or "changed". Tasks that share a rule tend to pass or fail together, so an interval over tasks
// describes these six rules, not rules in general.
package ops
