// Package alfworld is ALFWorld's text mode (Shridhar and others, 2021), played natively.
//
// It interprets the PDDL and the grammar in upstream's own game files, so it needs no Python and no
// container, and what an agent sees is upstream's text byte for byte. A world has one tool,
// act(command).
//
// # Installing
//
// "agentrt envs install alfworld" downloads json_2.1.1_json.zip and json_2.1.3_tw-pddl.zip from upstream's
// releases; --from FILE, once for each, uses copies that you have downloaded. Both are checked against their
// SHA-256 digests. If you already have the data, or want another version of it, give --data the folder that
// holds json_2.1.1/, such as ~/.cache/alfworld.
//
// # Suites
//
//	Suite                   Games                          Builds from
//	valid-unseen (default)  134                            train
//	valid-seen              140                            train
//	valid-train             200                            train
//	train                   3,553
//	wikitrace-unseen        134, the same as valid-unseen  wikitrace-train
//	wikitrace-seen          101                            wikitrace-train
//	wikitrace-train         50
//
// A game's id is "<split>/<task folder>/<trial folder>", and its "type" label is one of the six task types.
// As upstream, a folder is a game if it has game.tw-pddl and traj_data.json, is marked solvable, and is
// neither a "movable" nor a Sliced variant.
//
// wikitrace-train is the training list of WikiTrace (Lee, Choi, Baek and Hwang; Apache-2.0), with 9, 9, 8, 8,
// 8 and 8 games of the six types. Where your data lacks one of them, another of its type takes its place:
// from the same scene if possible, then with a task not yet taken. wikitrace-seen is the games of valid-seen
// in that list's 49 scenes.
//
// # Playing and scoring
//
// The agent has act(command), once per reply and 50 times in all. A command must equal an admissible one
// exactly, apart from space around it. Anything else answers "Nothing happens." and still counts. "done"
// gives up, and does not count.
//
// A game succeeds, and scores 1, when its goal holds, which ends the episode. Running out of steps ends it by
// step_limit, and is never success. --model oracle plans over the game's own PDDL, so it knows where
// everything is.
//
//	--option    Default  Meaning
//	trim        false    Drop the opening banner and You arrive at loc N., as WikiTrace does.
//	admissible  false    Show the admissible commands after each observation. This makes the games easier.
//
// Results record the options, the wording and a digest of the games' ids and sizes. Each outcome holds its
// game file's SHA-256, because copies of one game can word its task differently.
//
// # What may surprise you
//
//   - There are two wordings. Version 2.1.1 of the data has "put mug 1 in/on desk 2" and "You arrive at loc
//     31"; later ones have "move mug 1 to desk 2" and "You arrive at desk 2". The prompts follow the file. A
//     prompt of your own in the other wording draws a warning. Build a memory on the wording that you test
//     on.
//   - "go to" a listed receptacle can answer "Nothing happens." Several receptacles often share one location,
//     and the agent is already there; "examine" shows the contents. This is upstream's behaviour, and is kept
//     so that scores compare.
//   - An object can be listed in two receptacles at once, and only the object in hand can be examined.
//
// # Practice worlds
//
// Each game of "train" gives a practice world (each of valid-train, where the data has no "train"), with its
// task sentence removed and its goal switched off. An explorer has no step limit. A generated task takes the
// sentence's place, and ends by "done" or a reply in text. A judge can be shown what has moved or changed.
//
// # Limits
//
// A chosen game is refused by file name, before any model call, if it is damaged, is larger than 4 MiB, nests
// more than 64 deep, or uses something that upstream's games do not. The PDDL may use "and", "or", "not",
// "exists", = and "when", with up to four arguments to a predicate. Python expressions in a grammar are never
// run: the few forms that games use are interpreted.
//
// # Departures
//
//   - The prompt and its five worked examples are our own, the same for every game, and commands are sent by
//     a tool call. ReAct and WikiTrace show two examples of the game's own type. WikiTrace allows 49 steps.
//   - Games are listed in the order of their ids. Upstream shuffles the order of the file system.
//   - Upstream's experts and its domain_randomization are not offered.
package alfworld
