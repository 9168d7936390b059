// Package search ranks a memory's lessons, and fits advice to a limit on tokens.
//
// [Lessons] ranks a memory's lessons for a task or a question. [Advise] holds any method's advice
// to a number of tokens, by showing the best of them and giving the agent a tool for the rest.
// Neither needs a harness or a sandbox.
//
// # What the agent sees
//
// Advice that fits is unchanged, byte for byte. Otherwise the agent gets:
//
//   - the method's usual advice, made from as many of the best lessons for this task as fit;
//   - an outline of the whole memory by topic;
//   - the tool memory_search, which returns the eight best lessons for a query.
//
// A method that descends still does, to the whole memory. One that picks its own lessons keeps its first
// picks. Notes that a method adds between turns are cut, at the end of a line, to the room that is left. What
// the agent fetches with a tool is not counted.
//
// A token is counted as three bytes, tool descriptions included, so English text takes fewer real tokens than
// the bound. A bound with no room for one lesson is an error. ExpeL's examples count too, and its
// example_bytes shortens them.
//
// run.json records the bound, each row has lessons_shown, and the transcript starts with their ids and the
// exact text.
//
// # With no bound
//
// A memory that cannot fit the model's context is refused before anything is spent, and one that fills more
// than half of it gets a warning. A memory that the run builds is checked before the first test episode:
// repeat the command with --memory-tokens, and the build is not paid for again. If the context is unknown,
// there is only a warning, above 64,000 tokens. State it in a config, as in "models: {agent: {name: my-model,
// context: 32000}}".
//
// # Search
//
// The search scores each lesson's title, text and applicability by BM25. The 20 best matches then vote for
// their topics, which lifts other matches of the same kind. With --embed-model, that ranking is fused with
// one by meaning (reciprocal rank fusion). The task's labels are not used.
//
// If no lesson's own text matches, the search tries their ids, topics and the tasks that they came from.
//
// Text is compared without letter case and in Unicode's form NFKC. English and Russian words are stemmed,
// and a word typed without accents finds it with them. Chinese, Japanese, Korean, Thai, Lao, Khmer and Burmese
// are matched by pairs of characters, so a word that shares only a pair is a weak match.
//
// An identifier, which is parts joined by hyphens with a digit among them, matches only as a whole. Words in
// quotes match only together and in order, and lessons that have them come first. A task's own quotes are
// ignored.
//
// A lesson is collapsed into a better one only if it is a copy: it has the same topic, and the same words and
// signs in the same order, apart from letter case, punctuation and English articles. One word more or less
// keeps it, because that word may be a negation in any language. Paraphrases are therefore not collapsed.
package search
