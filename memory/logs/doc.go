// Package logs turns other agents' logs, and our own, into a memory. [Read] finds the conversations
// in files of several formats, and an [Import] masks, grades and compiles them.
//
// # Formats
//
// Formats are told apart by content. A folder is searched for .json, .jsonl, .ndjson and .eval files. Every file
// that is passed over is counted, and --json lists it under "skipped". Text must be UTF-8, or UTF-16 with a
// byte-order mark. Links are followed, except those that a Harbor trial's container made, and a file is read once
// however many paths lead to it.
//
//   - Claude Code and Codex sessions. Each task is a conversation, as described below. They state no outcome.
//   - Messages in the form of Chat Completions, Responses or Anthropic's Messages, and mini-swe-agent's
//     trajectories. A conversation is a line or list item with "messages" or "input", or a whole file of
//     messages. Its outcome is "success", "outcome", "reward" or "score", beside "messages" or in "metadata".
//   - Model calls: a "request" with its "response", OpenTelemetry GenAI spans (as OTLP JSON or console output),
//     and Langfuse's traces and observations (as JSON). A conversation is a call that no other call in its
//     file goes on from. Its outcome is under one of the keys above, or is a Langfuse score of that name.
//   - Inspect logs, as .eval or JSON. Each sample is a conversation, and its scorers must agree on the
//     outcome. Its target and metadata are not read, since they may hold the answer.
//   - ATIF 1.0 to 1.8. A conversation is a trajectory with its continuations. A Harbor trial's other
//     files, such as summaries, are passed over. The outcome is "success" or "reward" in "extra", or a Harbor
//     trial's verifier/reward.* file.
//   - tau2 results. Each simulation is a conversation, and its reward is the outcome.
//   - An agentrt run, or one transcript. Each graded test episode is a conversation, with its grade.
//   - A corpus from WikiTrace's reference code. Each raw/step-NNNN folder is a conversation, and its
//     metadata.md has the outcome.
//
// The first user message is taken as the task; in tau2 results and our own transcripts, all that the customer
// said is. The compiler also sees the system prompt and the tools' definitions, where a log has them. Images
// and audio are replaced by their type's name, and a subagent's own steps are left out.
//
// A log's "user", or its metadata's "user_id", becomes the label "subject", which a store takes as the subject.
// The rest of "metadata" becomes labels.
//
// Nothing is taken from a tau2 file's tasks or from any grader's detail. Our own episodes lose the advice
// that they were given. The memory records the task ids of our runs and of tau2 retail, so a later run
// refuses to test on them.
//
// A WikiTrace corpus keeps the lessons in its compilations.jsonl, and then needs no model. Its task ids are
// not ours, except on AppWorld, so keeping its tasks out of your test set is up to you.
//
// A record that cannot be used is reported with its file and its line or position, and the rest go on. The
// command exits 2 only if none can be used. --json lists them all under "problems".
//
// # Sessions
//
// A session is split by rules, with no model. /clear ends a task, and a slash command that the agent answers
// begins one. Any other prompt begins a task unless it continues the last: it starts as a reply does ("no",
// "actually", "use", and the like in ten languages), finds fault, comes while the agent is working, is a word
// or two, or briefly answers the agent's question. After an hour's silence only its wording counts. The rules
// can take a correction for a new task, so the compiler is also shown the request and the reply before a task.
// A task with more than 8 MiB of text goes on in another episode.
//
// A model reads about 100 kB of a conversation. In a longer one, long texts are shortened, and then the turns
// farthest from the user's messages are left out. The user's messages stay, each cut is marked, and --json lists
// such conversations under "shortened". The evidence is kept whole.
//
// # Size
//
// A [Scanner] holds one line, list item or document at a time, of up to 1 GiB. In a file of model calls it also
// holds the longest call of each conversation. A dry run and an import into a store keep no more than that, but
// a folder is saved at once, so its episodes must fit in memory. Standard input is copied to a temporary file.
//
// # Outcomes
//
// An outcome is true or false, yes or no, success or failure, pass or fail, or a number from 0 to 1, of which
// only 1 is a success. If some records score above 1 under a key, those that score 1 under it are left out too,
// until they are labelled. Each episode's graded_by says where it came from. The first of these decides:
//
//  1. A labels file, of at most 64 MiB, given with --labels: CSV with the columns below, JSON objects with
//     those keys, or one JSON object of outcomes by id. An id is a record's "id" or task id, a file's name,
//     or FILE:LINE. A session's id or file names all its tasks, and SESSION/2 the second. A row that cannot be
//     read is an error that names its line.
//
//     id,success
//     chat-1,true
//     monday.jsonl:14,false
//
//  2. The log.
//
//  3. A judge, which reads the conversation and is marked "judge (model-labelled)". It cannot know what the
//     right answer was, so prefer real outcomes. --no-judge leaves such conversations out.
//
// # Importing more
//
// Repeat the command with more logs. A memory is never changed in place, so the result is support-memory-v2,
// then -v3, each naming its parent. A conversation that is already in the newest version is skipped,
// whichever file it is in, and costs nothing. If its outcome now differs, that is reported and the old one
// stands; to relabel, import into a new folder.
//
// If a session or a log of calls has grown, only its new turns become an episode, under the same request.
//
// To start from another memory, add --from MEMORY.
//
// Paid calls are kept in support-memory.journal, so an import that was interrupted or reached its budget goes
// on where it stopped. The budget covers all imports that share that folder. You can delete it once the
// import has finished, or name it with --journal for a new import to reuse.
package logs
