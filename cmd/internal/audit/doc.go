// Package audit finds the lessons of a memory that do harm, and takes them out.
//
// [Measure] estimates every lesson's effect from episodes, [Review] has a model read each lesson
// beside its evidence, and [Explain] finds the lessons behind one failure. What they find is stored
// beside the memory as [Findings], and [Forget] makes a new version of it. All three are deterministic and
// work through a [memory.Lab], so they resume.
//
// # Audit
//
// Each lesson gets an effect in points of success, a 95% interval, and a verdict: "helps", "harms" or
// "unknown". "unknown" does not mean harmless: the interval says how much harm is still possible.
//
// The audit plays the practice tasks stored beside the memory if there are any, and otherwise the training
// suite. --train-suite and --train-limit choose others, and a task of the test suite is refused. Where an env
// is split in more than one way, as tau2 is, the split is that of the config's "suite", or else the first
// whose training suite holds the memory's sources.
//
// It first says what size of effect it can find. It plays enough episodes to find 10 points, or as many as
// the budget is expected to buy if that is fewer, and keeps that size when resumed. --episodes N sets the
// size. Choose it beforehand: enlarging an audit until a verdict appears makes false ones more likely. If the
// budget ends it early, it reports on what it has played, and exits with 3.
//
// # How the audit works
//
// Episodes come in pairs on one task. The first has a random half of the lessons, and the second the other
// half. So every pair tests every lesson, which is where the saving comes from, and a task's difficulty
// cancels out. A lesson's effect is the mean over all tasks, with a random half of the other lessons present.
//
// There are four equal rounds. After each, a lesson stops being tested if its effect is certain, or if it
// shows no sign of one. From then on both episodes of a pair have it, or neither, so it adds no noise to the
// suspects. Later rounds also favour the tasks whose outcome varies, with weights that keep the mean over all
// tasks. The audit ends early when no suspect is left.
//
// The test is McNemar's, with those weights and the normal approximation. If a lesson has no effect, a coin
// decides whether the episode that passed had it, whatever came before, so adapting does not bias the test. A
// lesson that stopped being tested for lack of an effect gets no verdict, and the looks between rounds are
// added to every p-value. Benjamini and Hochberg's procedure then holds the expected share of false verdicts
// to --fdr (0.05), among "harms" and among "helps" separately. Intervals are for one lesson at a time and are
// not adjusted, so one can exclude zero while the verdict is "unknown".
//
// # Methods that descend
//
// An episode that lacks a lesson gets its own copy of the memory, as [memory.Memory.Isolate] makes it: the lesson has no
// page, is in no index, and its words are taken out of the episodes. The episodes themselves stay, as they do when a
// lesson is forgotten. So an effect is what the lesson adds to its evidence, and is what forgetting it would undo.
//
// # Review
//
// The auxiliary model (role "reviewer") reads each lesson beside up to four of its episodes and the dozen
// lessons most like it. It labels the lesson "supported", "contradicted" or "unsupported", cites turns, and
// names lessons that conflict with it. A quotation that is not in the cited turn is refused, and after three
// such replies the lesson is "unreviewed". The labels are one model's opinion, and are marked model-labelled
// wherever they appear.
//
// # Explain a regression
//
// It plays the task --trials times (8) with no memory and with all of it. If the memory clearly does worse,
// it halves the lessons until it has a set that makes the task fail and from which no lesson can be removed.
// Each candidate is played until one answer is 20 times as likely as the other. The set must then fail in
// fresh episodes, or the search starts again, up to three times. It prints the lessons with their evidence,
// and how the task does without them, which shows whether there is a second cause.
//
// In 200 simulations of a task that passes 85% of the time, and 15% with one of 65 lessons, it named exactly
// that lesson 180 times, another set 5 times and nothing 15 times, in 77 episodes on average. For a task that
// passes on the toss of a coin it blamed a lesson 3 times in 200.
//
// # Findings
//
// "memory show", "memory search" and the viewer show each lesson's findings. They are JSON files in
// findings/DIGEST/ beside the memory's folder, where DIGEST is the first 16 digits of its digest. They are no
// part of the memory, so no agent sees them, and a copy of the memory has them only if you copy that folder
// too. A new audit or review replaces the last. A new version of a memory keeps only the explanations that
// name its lessons.
package audit
