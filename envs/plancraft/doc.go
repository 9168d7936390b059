// Package plancraft is the text mode of PlanCraft (Dagan, Keller and Lascarides, 2024): crafting
// Minecraft items from an inventory, or seeing that it cannot be done.
//
// Each world runs upstream's own package in a container, through package bridge, and has one tool,
// take_action(action, argument).
//
// # Suites
//
//	Suite                     Tasks  Impossible  Builds from
//	wikitrace-seen (default)  100    0           wikitrace-train
//	wikitrace-unseen          100    0           wikitrace-train
//	wikitrace-train           50     0
//	test                      580    100         train
//	test-small                117    20          train
//	val                       570    100         train
//	val-small                 110    20          train
//	train                     1,145  200
//
// Ids are upstream's, as in TEST0018. A task's "type" label is its target item; its difficulty would give
// away that it is impossible, so it is only in the outcome. There are no practice worlds.
//
// The first three suites are the lists of WikiTrace (Lee, Choi, Baek and Hwang; Apache-2.0). Training has one
// example for each of the 50 targets with the most medium and hard test examples, so it was chosen with the
// test split in view. wikitrace-seen has those targets, and wikitrace-unseen has targets that no solvable
// training example has. Both take medium and hard examples first.
//
// # Playing and scoring
//
// The agent has "take_action(action, argument)", once per reply and 30 times in all. Searches and malformed
// actions count.
//
//	Action       Argument
//	move, smelt  from [I1] to [A1] with quantity 1
//	search       an item's name; the reply is its recipes
//	impossible   a reason; it ends the episode
//
// A task succeeds, and scores 1, once the target is in any slot but the output, or when an impossible task is
// declared impossible. An agent that always declares so passes a sixth of an official suite. Declaring it
// wrongly ends the episode by gave_up. There are no options.
//
// --model oracle plays upstream's planner, which gives up after 30 seconds, and declares the impossible tasks
// so without planning.
//
// # Departures
//
//   - The prompt and its worked example are our own, and actions are sent by a tool call. There is no "think"
//     action and no picture.
//   - The action is the one that the call names. Upstream looks for each action's name anywhere in the text,
//     so that a reason holding move: is taken for a move.
//   - Upstream's search draws a layout at random. As in WikiTrace, it is seeded afresh each time, so a recipe
//     always reads the same.
//   - The episode ends with the 30th action. Upstream ends it on refusing a 31st, with the same score.
package plancraft
