// Package scienceworld is ScienceWorld (Wang, Jansen, Côté and Ammanabrolu, 2022): school science
// experiments in a text simulator.
//
// Each world runs upstream's own package in a container, through package bridge, and has one tool,
// act(command).
//
// # Suites
//
//	Suite                     Tasks  Builds from
//	wikitrace-test (default)  100    wikitrace-train
//	wikitrace-train           50
//	test                      1,819  train
//	dev                       1,796  train
//	train                     3,592
//
// A task's id is its type and variation, as in boil/0, and its "type" label is one of the 30 types. The first
// two suites are the lists of WikiTrace (Lee, Choi, Baek and Hwang; Apache-2.0): ten types, drawn from the
// official splits, with gold paths of at most 100 commands and no description in common. There are no
// practice worlds.
//
// # Playing and scoring
//
// The agent has act(command), once per reply; "done" gives up. Every other command goes to the simulator's
// parser, whether or not it is listed as valid. The limit is the simulator's clock: as upstream, the episode
// ends by step_limit once it has passed 100 moves. Most commands take one move, wait1 two and "wait" eleven.
// Looking around and commands that are not understood take none, so the limit of 400 replies bounds those. A
// step limit of your own bounds both the moves and the commands. A result's "steps" counts commands, and its
// outcome holds the moves.
//
// A task succeeds only at the simulator's score of 100. Its score is the progress out of 100, as a fraction.
// Focusing on the wrong thing, or too late, makes the simulator score -100 and ends the episode by
// task_failed. As in WikiTrace, the score is then the progress made before; the outcome keeps the -100 as
// raw_score. Other harnesses count that as 0 or as -100, so say which you report. A few tasks give some
// progress for the starting position.
//
// An exception inside the simulator is an "error", never a score.
//
//   - "simplifications" (default "easy"): A comma-separated list of "easy", teleportAction, openDoors,
//     openContainers and selfWateringFlowerPots, or empty for none. "easy" is all of them but openContainers,
//     and also removes electrical commands from tasks that need none.
//
// # Runs are not repeatable
//
// In version 1.2.3 the same commands can have different outcomes, above all when something is heated.
// Transcripts keep what was observed, and an episode cannot be rebuilt by replaying it.
//
// --model oracle plays upstream's gold path, which is made in another instance of the world and takes no heed
// of the limit on moves. In one pass over WikiTrace's 150 tasks it won 147. freeze/5 and freeze/27 ran out of
// moves, and use-thermometer/531 chose the wrong box; the last two won on other tries. So a task that "envs
// check" reports may still be solvable. Many official tasks have gold paths beyond 100 moves, and need a
// higher step limit.
//
// # Departures
//
//   - WikiTrace ran version 1.3.0, which PyPI does not have. It makes runs repeatable and changes some
//     trajectories.
//   - The prompt and its one worked example are our own. WikiTrace shows an example of the task's own type,
//     and flattens each observation to one line; here observations are upstream's text.
package scienceworld
