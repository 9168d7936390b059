// Package baselines implements the methods that WikiTrace and DAEDALUS are compared with: AWM,
// ExpeL, AutoGuide, ERL, ReasoningBank, ACE and PREPING.
//
// Each is its paper's algorithm with prompts of our own, frozen before testing.
//
// # Rules for all seven
//
//   - The prompts are our own, ask for JSON, and are the same in every env. "agentrt prompts" prints them.
//   - Their learners see the env's instructions and tools, whether or not the originals' do.
//   - Advice ends the system prompt, except AutoGuide's. Each lesson links to its episodes, which the agent
//     cannot descend to.
//   - A builder asks three times for a usable reply. If it gets none, or the provider refuses the request, it
//     leaves that piece out and notes it in the memory. An outage stops the build, which then resumes.
//   - trace_bytes (100000) bounds the episodes in one request. They are shortened further if the model's
//     context is too small.
//   - A config's models: can give any role a model. Roles that start with "agent" default to the agent's, and
//     the rest to --aux-model.
//   - "passes" (1) has AWM, ExpeL or ReasoningBank read the same episodes again, with no new attempts. It is
//     our reading of WikiTrace's equal-budget control, whose code is not published.
//
// # AWM
//
// Agent Workflow Memory (https://arxiv.org/abs/2409.07429), in its offline form. The "extractor" reads
// successful episodes and writes the sub-routines that they share, with variables in place of values. A
// workflow with fewer than two steps is dropped.
//
// Settings: "batch" (25 episodes a request), "passes".
//
// Departures: it learns from the agent's own successes, and the original from people's demonstrations. One
// env stands for one website. The original sends all examples at once, as bare actions; here they go in
// batches, with short excerpts of their results, and each batch sees the workflows so far and may revise one
// by name. No worked example is added to the workflows.
//
// # ExpeL
//
// ExpeL (https://arxiv.org/abs/2308.10144) attempts each task until it succeeds, and each retry sees the
// agent's reflections on its failures. The "extractor" then edits one list of rules: first from pairs of a
// success and a failure, then from shuffled batches of successes. A new rule has two votes. Agreeing or
// editing adds one. Removing takes one, or three from a list that is five beyond full, and a rule with none
// left goes. The agent gets the rules, most votes first, and the most similar successes.
//
// Settings: "tries" (4), "pairs" (3 a task), "batch" (3), "rules" (20, from which the prompt urges removal),
// "passes". Advisor: "examples" (2), example_bytes (30000 each).
//
// Departures: similarity is by --embed-model or BM25, and not all-mpnet-base-v2. Long examples are shortened.
//
// # AutoGuide
//
// AutoGuide (https://arxiv.org/abs/2403.08978) gathers episodes as ExpeL does. For each pair it finds the
// first action that differs. The role agent-context describes the situation up to there and matches it to the
// known contexts, and the "extractor" writes a guideline from the contrast. Before each turn of a test,
// agent-context describes and matches the situation again, and picks among the guidelines if there are too
// many. They are shown for that turn only. With no match, or no usable reply, nothing is shown.
//
// Settings: "tries" (4), "pairs" (3). Advisor: guidelines_per_turn (3), trace_bytes.
//
// Departures: two messages to a customer count as the same action unless nothing else differs, or every pair
// would part at its first sentence. Matches are remembered within an episode only, so that it replays alone.
//
// # ERL
//
// ERL (https://arxiv.org/abs/2603.24639) has the "extractor" turn each episode and its outcome into an
// analysis, a trigger and an action. Nothing is checked or merged. For each test task, the "ranker" reads the
// whole pool and picks. A pool that is small enough is not ranked; after two unusable replies, the first
// heuristics are taken.
//
// Advisor's setting: "selected" (20).
//
// Departure: on tau2 the ranker reads the customer's opening. In DAEDALUS's comparison it reads the hidden
// scenario.
//
// # ReasoningBank
//
// ReasoningBank (https://arxiv.org/abs/2509.25140) takes training tasks in waves. Each attempt gets the items
// of the most similar task of earlier waves. The role agent-reviewer judges it with no ground truth, and
// distils items with one prompt for successes and another for failures. The outcomes in this memory are those
// judgements, and are marked so.
//
// Settings: "wave" (5), "items" (3), "passes". A later pass sees an episode's items and adds what they miss.
//
// Departures: there is no test-time scaling, and no learning from test tasks. A task's text is known only
// from its world, so each is opened once more to be read; on tau2 that costs a call to the customer. Tasks
// that gave no items are never the nearest.
//
// # ACE
//
// ACE (https://arxiv.org/abs/2510.04618) attempts the training tasks one after another with the playbook so
// far. The "reflector" diagnoses each episode and the "curator" adds entries, and neither is told the
// outcome. The playbook has eight sections and only grows. Entries for other sections are dropped.
//
// Setting: trace_bytes (2000000, so that episodes are normally whole).
//
// Departures: as in DAEDALUS's comparison, there is one pass, and entries are never scored, merged or pruned.
// The playbook has no limit, so it must fit the agent's context.
//
// # PREPING
//
// PREPING (https://arxiv.org/abs/2605.13880) works in cycles. The "proposer" writes tasks, knowing the
// earlier ones, their verdicts and the latest summaries of the env. The agent attempts each once with the
// playbook so far. The "validator" scores feasibility and completion from 1 to 5. Feasible attempts go
// through a "reflector" and a "curator" into four sections; the rest inform only the proposer. The agent gets
// each distinct entry.
//
// Settings: "cycles" (10), cycle_tasks (10), proposer_turns (30), "summaries" (10), "feasibility" (5),
// "completion" (4), learn_from_failures ("true").
//
// Departures: the original's proposer reads API documentation. Ours sits in one practice world a cycle, with
// its tools, because most envs keep their documentation there and a tau2 task must name real records. It is
// told to look and not to rehearse, but it can see data that the original cannot. On tau2 the env also
// refuses a task whose actions do not replay. The validator writes the summaries. Only exact repeats of a
// task are refused; the original's optional oversampling is left out.
package baselines
