// Package daedalus implements DAEDALUS (arXiv 2610.08048): a memory from self-set practice, which
// needs no training tasks and no verifier.
//
// [Builder] surveys an env's practice worlds, has an Explorer write tasks, and lets the agent
// attempt each one while an Extractor rewrites a lesson after every failure. A lesson is banked when
// it brings a run of successes, and the banked lessons are then consolidated. [Curated] learns in
// the same way from training tasks. [Advisor] gives the bank to an agent, whole or by retrieval.
// [ReadBank] and [WriteBank] exchange banks with the authors' code.
//
// # Roles
//
//   - "surveyor". Sees: the env's instructions and tools. Never sees: its hints.
//   - "explorer". Sees: those and the hints, the survey and tally, accepted tasks, guidelines, its earlier
//     versions and their verdicts. Never sees: lessons, attempts, the Judge's reasons for failing the Solver.
//   - "agent". Sees: the task and its current lesson. Never sees: conditions, other lessons, earlier
//     attempts.
//   - "judge". Sees: the task, its conditions, the attempt. Never sees: the lesson; the Explorer's solution,
//     except when that is the attempt.
//   - "extractor". Sees: the attempt, whether it passed, the current lesson, the agent's instructions and
//     tools. Never sees: conditions, the Judge's reason, hidden data such as tau2's scenario.
//   - "guidelines". Sees: tasks that missed, and each version's last attempt. Never sees: conditions,
//     lessons.
//   - "consolidator". Sees: the banked lessons. Never sees: tasks, attempts.
//
// Every role but the agent defaults to --aux-model; a config's models: gives one its own. The prompts are in
// prompts/daedalus and prompts/judge, and --prompts replaces them.
//
// The memory keeps every attempt at each banked task, with the lesson that was in force. It holds no success
// condition and no reason of the Judge's. A build that banks nothing says why, and its arm is not run.
//
// # Settings
//
// Give them as --build KEY=VALUE, or under an arm's build:. daedalus-curated has those from "successes" on.
// All are recorded in the memory and with the results.
//
//   - practice_tasks (default 90): Tasks asked of the Explorer. Also --practice-tasks.
//   - "ablation" (default F): See Variants below.
//   - "refinements" (default 5): Revisions of one task.
//   - explorer_turns, grace_turns (default 40, 10): The Explorer's replies, and those added once if its last
//     submission is rejected.
//   - "rejections" (default 3): Rejected submissions before the Explorer is stopped.
//   - "coverage", "guidelines" (default on): The survey with its tally, and the guideline writer.
//   - survey_worlds, survey_turns (default 1, 100): Several surveys' shares are averaged and scaled to add up
//     to 1.
//   - escalate_after, escalate_ratio (default 0.5, 0.5): After this share of the tasks, a tag below this
//     share of its target is demanded.
//   - min_novelty (default 0): Drop a task whose solution is nearer than this to an accepted one's: 1 minus
//     the tf-idf cosine of their pairs of operations. The paper used 0.05 on AppWorld.
//   - "exclude" (default none): Names, such as ["gmail","amazon"], that no task may use and no lesson may
//     hold.
//   - "successes", "failures" (default 3, 8): The successes in a row, and the failures in all, that end the
//     Solver loop.
//   - "wave" (default 5; curated 20): Tasks practised side by side.
//   - trace_bytes (default 100,000): The most of an attempt that one request shows; halved while the model
//     refuses it as too long. The Judge always starts from 100,000.
//   - "consolidation" (default "merge"): Or "dedup" (only delete duplicate lines), "hierarchical" (merge
//     "pools" pools, by default 8, in pairs) or "raw" (none).
//   - consolidate_first (default all): Stop after this many tasks, and consolidate what they banked.
//   - "control", control_pairs, control_margin (default off, 6, 3): See Beyond the paper, below.
//   - "judges" (default 1): How many judges vote.
//   - "holdout", holdout_attempts (default off, 3): Whether merges are checked on the practice tasks, and
//     with how many attempts.
//
// # Stopping, resuming and extending
//
// Tasks go in waves. Each sees what earlier waves banked and nothing of its own wave, so the bank is the same
// at any --concurrency and after any interruption. A concurrency above "wave" gains little; raise both to go
// faster.
//
//   - To extend a build, repeat the command with a larger --practice-tasks. Nothing is repeated, and each
//     task keeps the total that it was begun under, which decides when tags are demanded.
//   - At the budget's end, the error says how many tasks are finished and banked. Raise --budget to go on, or
//     also add --build consolidate_first=N to use those N and practise no more.
//   - A fault is never the Solver's failure. An outage stops the build, to be resumed. If a provider refuses
//     a request, or the Judge or the Extractor gives no usable reply, that one task is given up and noted. If
//     that happens to a whole wave, the build stops.
//
// # Variants
//
//	model: openai/gpt-5.4-mini
//	aux_model: openai/gpt-5.4
//	arms:
//	  - {method: no-memory}
//	  - {method: daedalus}
//	  - {method: daedalus, label: raw, build: {consolidation: raw}}
//	  - {method: daedalus, label: first-10, build: {consolidate_first: 10}}
//	  - {method: daedalus, label: ablation-D, build: {ablation: D}}
//	  - {method: daedalus, label: bm25-top-10, advise: {retriever: bm25, top_k: 10}}
//	  - {method: daedalus, label: for-nano, memory_of: daedalus, models: {agent: openai/gpt-5.4-nano}}
//
// The ablations of the paper practise as follows:
//
//	ablation  Practice
//	A         One exploration of survey_turns replies, which ends with the bank
//	B         practice_tasks explorations, each shown the lessons so far
//	C         Generated tasks, one attempt at each, and a lesson whatever the outcome
//	D         The Solver loop and revisions
//	E         D with guidelines
//	F         E with the survey: the whole method
//
// The advisor's settings are given as --advise KEY=VALUE, or under advise:.
//
//   - "retriever": at_start; or, before each turn, bm25, "dense" (needs --embed-model), "random",
//     all_every_turn.
//   - top_k: 5.
//   - "policy": cumulative_dedup (those of the best k that are new stay in the history), cumulative_verbatim
//     (all stay), cumulative_no_replacement (the best k not yet shown), "transient" (none stays).
//   - "query": pre_generation (the latest user message and thought, 500 characters of each),
//     reason_then_retrieve (the agent's model writes one, at a call a turn).
//   - query_prefix: None; an instruction for embedding models that want one.
//
// # Beyond the paper
//
// Each is off by default.
//
// --control. Three successes in a row come easily by chance, so the paper's rule banks a useless lesson on a
// coin-flip task 53% of the time. With the control, a lesson that the rule would bank gets up to 6 fresh
// pairs of attempts, with and without it, and is banked once those with it are 3 successes ahead. Otherwise
// the task is revised as too easy.
//
//	Success without the lesson, and with it  Banked  With --control  Attempts a task  With --control
//	50%, 50%                                 52.9%   4.7%            9.1              13.3
//	30%, 90%                                 97.3%   80.5%           5.0              13.5
//
// These are 2,000 seeded coin-flip tasks a cell through the Solver loop, with no model: "go test
// ./memory/daedalus -run Simulation -v". The rates are for one version of a task; each revision is another
// chance.
//
// --judges N. A strict majority of N judges decides, so choose an odd number. Repeat --judge-model to vote
// across models. With more than one, the judges also see what changed in the world, where the env can
// describe it.
//
// --holdout. Each accepted task is attempted 3 times with the consolidated bank. If most attempts fail, it is
// attempted 3 times more with the merges that cite it undone: those lessons go, and the raw lessons that they
// came from return. If all then pass, the undoing stays. The tasks are those that the lessons were learnt on,
// so this finds distortion, and does not measure transfer.
//
// # Bank files
//
// --memory FILE reads a bank in the format of the authors' code (pool.json, consolidated_pool.json), and
// "agentrt memory export" writes any memory as one. Order and text are kept exactly.
//
//	{"items": [{"memory_id": "m_1a2b3c4d", "type": "reflection", "text": "Amounts are in cents.", "tags": {"topic": "Money"}}]}
//
// Only "text" is required here. The other keys are source_task_id, source_trajectory_success and
// extraction_timestamp; any further key is refused, as the authors' loader does, so an export puts titles and
// evidence ids in "tags". A file is UTF-8, or UTF-16 with a byte-order mark, of at most 16 MiB and 20,000
// items. It has no episodes, so daedalus-trace cannot use one. Tasks named in source_task_id count as seen.
//
// # Departures from the paper
//
// The agent loop, the tools and the wording of every prompt are ours, so scores will not reproduce the
// paper's exactly.
//
//   - In the authors' code, five Explorers run freely on shared state and reload the guidelines before a
//     revision. Here they work in waves of five, start from different tags, and get new guidelines between
//     waves. That gives the same bank every time, and lets a build resume exactly.
//   - Their Explorer declares a solution, of which one call must have run on AppWorld. Ours cites the numbers
//     of its own calls, which are run again in a fresh world within the Solver's limit on steps, and the
//     Judge checks the conditions. On tau2 the env replays the draft's actions instead, and no Judge reads
//     them. The reason is that an unsolvable task wastes many attempts. A solution that needs an id or token
//     which differs in every fresh world cannot be proved in this way.
//   - Their Explorer's and Extractor's prompts differ by benchmark. Here each has one prompt, and an env adds
//     only its own form of a task, so that the method works on any env.
//   - They hide AppWorld's gmail and amazon from the Explorer, and allow ten rejections. Here the setting
//     "exclude" forbids names without hiding them and is empty by default, and "rejections" is 3, because the
//     method knows no env by name.
//   - They choose AutomationBench's survey worlds by reading training assertions. We take the first
//     survey_worlds worlds, so that no grader's detail shapes a memory.
//   - Their Extractor sees the Solver's instructions and hints, and on tau2 neither. Ours sees the
//     instructions and the tools in every env and never the hints, as every method's learner does.
//   - Their Extractor reads tau2's hidden scenario. Ours reads the conversation, so that no hidden data
//     enters a memory.
//   - They count an unreadable verdict and some faults as failures, and an empty extraction erases the
//     lesson. We ask again and then give the task up, because these say nothing about the Solver.
//   - Their Extractor also runs after the last failure. Ours does not, because that lesson would be
//     discarded.
//   - They cut AppWorld's outputs to 500 characters for the Judge and the Extractor, and the Explorer's to
//     3,000 or 4,000 elsewhere. We cut attempts only to fit 100,000 bytes, and the Explorer's results at
//     20,000, because the deciding fact is often in the rest.
//   - Their consolidated lessons lose their sources. Ours cite them, so that each links to its evidence. A
//     lesson that cites none is sent back twice and then rejected, and a source that no lesson cites is
//     reported.
//   - With "dedup", their model writes out the lessons that remain. Ours names their numbers, so that no text
//     can change.
//   - Their retrieval query on AppWorld is the latest thought alone. Ours is the same in every env, and uses
//     the calls when there is no thought, because tool-calling models often write none.
//   - Their counterfactual interval is a bootstrap. Ours is Student's, paired by task, which holds with few
//     tasks.
//   - They do not run ALFWorld. Our practice worlds there are training games with no task sentence and no
//     goal, graded by the Judge.
//
// Two further choices are ours. The tally flags a tag UNDER or OVER when it is more than a quarter off its
// target. Ablation B's lessons are consolidated, and A's are not.
package daedalus
