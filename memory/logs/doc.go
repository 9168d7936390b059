// Package logs turns other agents' logs, and our own, into a memory. [Read] finds the conversations
// in files of several formats, and an [Import] masks, grades and compiles them.
//
// # Formats
//
// Formats are told apart by content. A folder is searched for .json, .jsonl and .ndjson files, and those that
// hold no log are passed over. A file may be up to 1 GiB.
//
//   - OpenAI-style messages. One conversation is: a line or list item with "messages", or a whole file of
//     messages. Its outcome comes from: "success", "outcome", "reward" or "score", beside "messages" or in
//     "metadata".
//   - ATIF 1.0 to 1.8. One conversation is: a trajectory. Its outcome comes from: "success" or "reward" in
//     "extra", or the verifier/reward.* of a Harbor trial.
//   - tau2 results. One conversation is: a simulation. Its outcome comes from: its reward.
//   - an agentrt run, or one transcript. One conversation is: a graded test episode. Its outcome comes from:
//     its grade.
//   - a corpus from WikiTrace's reference code. One conversation is: a raw/step-NNNN folder. Its outcome
//     comes from: its metadata.md.
//
// The first user message is taken as the task; in tau2 results and our own transcripts, all that the customer
// said is. The compiler also sees the system prompt and the tools' definitions, where a log has them. Chat
// Completions' tool calls and the Responses API's items are read. Images and audio are replaced by their
// type's name, and an ATIF subagent's own steps are left out.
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
// # Outcomes
//
// An outcome is true or false, yes or no, success or failure, pass or fail, or a number from 0 to 1, of which
// only 1 is a success. Each episode's graded_by says where it came from. The first of these decides:
//
//  1. A labels file, of at most 64 MiB, given with --labels: CSV with the columns below, JSON objects with
//     those keys, or one JSON object of outcomes by id. An id is a record's "id" or task id, a file's name,
//     or FILE:LINE.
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
// To start from another memory, add --from MEMORY.
//
// Paid calls are kept in support-memory.journal, so an import that was interrupted or reached its budget goes
// on where it stopped. The budget covers all imports that share that folder. You can delete it once the
// import has finished, or name it with --journal for a new import to reuse.
package logs
