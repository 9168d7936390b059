// Package appworld is the AppWorld benchmark (Trivedi et al., 2024): everyday errands, done by
// writing Python against the APIs of nine simulated apps.
//
// AppWorld's own engine runs the agent's code in one container, and its evaluator grades the saved
// state in another, which alone sees the ground truth.
//
// # Installing
//
// "agentrt envs install appworld" builds the image and downloads data-0.1.0.bundle; --from FILE takes a copy
// of that file. --data DIR uses a folder in which "appworld download data" has run.
//
// # Suites
//
//	Suite                     Tasks  Builds from
//	test_normal (default)     168    train
//	test_challenge            417    train
//	dev                       57     train
//	train                     90
//	wikitrace_test_normal     111    wikitrace_train
//	wikitrace_test_challenge  99     wikitrace_train
//	wikitrace_train           54
//
// The last three are the split of WikiTrace (Lee, Choi, Baek and Hwang; Apache-2.0). Only "train" and "dev"
// come with solutions.
//
// # Playing and scoring
//
// The agent has exec(code), once per reply and 50 times in all, and ends by calling
// apis.supervisor.complete_task. The episode is graded however it ends.
//
// Task goal completion is the success rate: a task succeeds, and scores 1, if it passes every one of its
// tests. Scenario goal completion is the share of scenarios in which all three tasks succeed in the same
// trial. A task's scenario is its id up to the underscore, and is its "cluster" label.
//
//   - "prompt" (default "worked"): "worked" has rules and a worked example, in the style of AppWorld's own
//     baseline. "short" has four hints, in the style of DAEDALUS, whose authors measured 44.3 with theirs
//     against 54.8 with AppWorld's.
//   - "score" (default "official"): "lenient" is WikiTrace's score. It also passes a task that wants no
//     answer, when the only failed test is the one on the answer.
//   - timeout_seconds (default 100): The time for one piece of code.
//
// Options are recorded with the results, and each outcome holds both verdicts.
//
// Code that runs too long gets AppWorld's time-out error, and the episode goes on. Code that swallows that
// error, or uses more than 2 GiB, ends the episode by resource_limit, and the world is graded as it stood
// before that call.
//
// # Isolation
//
// The agent's code runs in a container that holds the shared databases, the API documentation and one task's
// starting state. A second container grades the saved changes, and it alone has the ground truth. AppWorld
// refuses any path that contains "memory". It never sees your paths or task ids, so those may contain that
// word.
//
// # Practice worlds
//
// Each training task gives a practice world, with its instruction removed. As in DAEDALUS, an explorer sees
// neither "gmail" nor "amazon", and the solver of a generated task sees both. A judge can be shown the
// records that changed.
//
// # Departures
//
//   - Both prompts are our own words, and code is sent by a tool call. Scores compare methods with each
//     other, and do not reproduce a leaderboard.
//   - Both papers used later commits of AppWorld; WikiTrace's has data of version 0.2.0, which PyPI's engine
//     cannot read. Its task ids are used here with version 0.1.0, and a missing one stops the run before any
//     spending.
//   - DAEDALUS allows 30 turns, and AppWorld's baseline 100 steps. The 50 here are WikiTrace's.
//   - AppWorld counts any exception in a test as a failed test. Here, a missing package or a lack of memory
//     in the evaluator is an "error".
//   - Code that makes AppWorld itself raise is a failed step. "from math import *" does that to its syntax check.
//   - An output is cut to about a million characters before it leaves the container.
package appworld
