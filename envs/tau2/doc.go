// Package tau2 is the retail domain of tau2-bench (Sierra Research), played natively on upstream's
// data files: an agent serves a simulated customer under a policy, and is graded on the final
// database and on what it told them.
//
// [Kind] installs and loads the env, which is an [envs.Checker], an [envs.Practicer], an
// [envs.Drafter] and an [envs.TwinFinder]. [Export] writes episodes in upstream's results format.
//
// # Installing
//
// This is tau2-bench v1.0.1 (fc0055dc), which WikiTrace calls tau3. Scores from before v1.0.0 are not
// comparable, because the tasks and the reward changed.
//
// The install fetches five files and checks their digests. On a machine that is offline, give --from the
// tag's zip or tar.gz, or each of the five files. --data DIR uses a checkout instead. Results record the
// data's digest, and name any file that differs from the release, so a run with changed customer guidelines
// says so.
//
// # Suites
//
//	Suite            Tasks  Passed by doing nothing  Memory is built from
//	test (default)   40     2 (5.0%)                 train
//	train            74     4 (5.4%)
//	base (both)      114    6 (5.3%)
//	wikitrace-test   76     5 (6.6%)                 wikitrace-train
//	wikitrace-train  38     1 (2.6%)
//
// Doing nothing passes tasks 10, 12, 25, 50, 57 and 65, which expect no change and have no assertions. Read
// any score against that floor. WikiTrace's split cuts across upstream's, and 56 of its 76 test tasks share a
// customer with a training task. "base" contains every training task, so use it without a memory.
//
// Five pairs of tasks are twins, whose gold writes leave the same database: 36/37, 41/42, 71/72, 83/84 and
// 96/97. WikiTrace's split separates all five pairs, and upstream's all but 83/84. The comparison counts the
// test tasks whose twin is among a memory's sources, and gives the difference without them.
//
// # Score
//
// An episode scores 1 if all of these hold, and otherwise 0:
//
//  1. The customer ended the conversation, before step 200 and before the tenth failed call.
//  2. The database equals the one that the task's gold actions produce. As upstream, gold actions that fail
//     are passed over: there are 18, in 15 tasks.
//  3. A judge model finds each of the task's assertions met. Only 40 tasks have any; the others make no call.
//
// A step is one message from the customer or the agent, or the running of one message's calls. So an exchange
// with the customer costs two steps, and so does a reply with calls. "bash", "read" and a method's own tools
// cost no steps, and their failures do not count.
//
// With no model to play the customer or the judge ("envs play", "oracle", "nop"), the opening shows the
// customer's reason for calling and the database decides. Assertions are then listed as unchecked, and fail
// only if the agent made no call.
//
// The outcome's "info" holds:
//
//   - db_hash, db_match: Upstream's hash of the final database, and whether it is the gold one.
//   - termination_reason, "errors": Upstream's name for the ending, and the number of failed calls.
//   - reward_breakdown, nl_assertions, "unchecked": The parts of the score, the judge's verdicts, and
//     assertions that no judge saw.
//   - action_matches, communicate_met: Upstream's other checks, which no retail task's score uses.
//   - only_pair_order_differs: The agent changed the right items, but listed them in another order than the
//     gold action. Upstream gives every changed item the last one's price and options, so order decides tasks
//     20, 21, 36, 37 and 100. The episode still scores 0.
//   - confirmed_while_leaving: The database is wrong, and the customer's last message holds both a word of
//     agreement and the stop token, so the agent may have had no chance to act. It still scores 0.
//
// # Errors and pass^k
//
// A task with c successes in n trials has a pass^k of C(c,k)/C(n,k), and a suite's is the mean over its
// tasks. There are two ways to treat an episode that ended in an error, such as a provider's outage:
//
//   - Upstream's. Rule: Drop it. A task with no trial left vanishes, and k stops at the smallest n left.
//     pass^1 for one success and three errors: 100%.
//   - Errors as failures. Rule: Keep it in n. pass^1 for one success and three errors: 25%.
//
// They agree only when no episode is in error. Running the same command again retries those that are. If any
// remain, publish the planned, graded and errored counts with both figures.
//
// # Options
//
//	Option      Default  Meaning
//	max_errors  10       The number of failed calls that ends an episode
//
// The prompts are the templates in prompts/tau2, which --prompts overrides. Upstream uses gpt-4.1-2025-04-14
// at temperature 0 as both customer and judge. Use the same to compare with its figures.
//
// # Practice
//
// There is one practice world: a fresh database with no customer and no limit on errors, and one more tool,
// read_db. "envs play --env tau2" opens it.
//
// A drafted task is a scenario with reference actions. It is accepted only if the actions replay without
// error, each argument can be found out, the customer gives away no id, something is changed or asserted, and
// no call changes several items of a pending order. The simulated customer then plays it, without read_db. It
// is judged on its success conditions and its assertions together.
//
// # Upstream's results format
//
// tau2.Export writes episodes as one upstream results file. It leaves out calls that never reached the store,
// such as "bash", and writes an episode in error as an infrastructure_error. The first user message is
// exported as the agent saw it, with any advice that a method added. Messages carry no times, costs or token
// counts of their own.
//
// # Departures from upstream
//
//   - The agent's instructions, the tools' descriptions and the judge's prompt are in our own words, which
//     can move scores. The policy, the customer's prompt and the tools' names, parameters and results are
//     upstream's.
//   - The agent also has "bash" and "read". The customer and the judge see nothing of them, nor of a method's
//     advice.
//   - The judge must give one verdict for each assertion; upstream passes an empty list. JSON inside prose or
//     a fence is accepted. After three unusable answers the grading is an error, not a score.
//   - Upstream restarts an episode after a blank message or arguments that are not a JSON object. Here such
//     arguments are a failed call, an agent that stays silent scores 0, and a customer whose reply is blank
//     or cut off is asked up to three times before the episode is an error.
//   - No seed is sent to the models.
//   - "calculate" refuses more than 10,000 characters, and integers of more than 131,072 bits. A float power
//     is rounded correctly, which the C library's occasionally is not.
//   - Where an error's text comes from Python itself, as for a rare bad expression, ours may be worded
//     differently. Half of a surrogate pair in an argument becomes U+FFFD.
//   - A task with an initial_state, environment assertions, no list of gold actions or one that names no tool
//     is refused before the run. None of upstream's retail tasks is.
//
// # Credit
//
// tau2-bench, its data, and its tools' names and parameters are by Sierra Research, under the MIT licence.
// The ids of the "wikitrace" suites are from WikiTrace (https://github.com/yukyeongleee/wikitrace) (Lee,
// Choi, Baek and Hwang; Apache-2.0). The form and the checks of a drafted task follow DAEDALUS
// (https://github.com/illuin-tech/daedalus).
package tau2
