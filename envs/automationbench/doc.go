// Package automationbench is Zapier's AutomationBench: business workflows, carried out through the
// REST APIs of simulated apps and graded by assertions on their final state.
//
// The adapter has been tested against a stand-in only.
//
// # Installing
//
// The download names the commit 4a8e106 by its whole hash. GitHub makes such an archive on request, so its
// bytes are not pinned, and every result records the digest of the files in it. --from FILE installs a .tar.gz
// of the repository in place of the download, and --data DIR uses a checkout. The env has no options.
//
// # Suites
//
//   - operations_test (default). Tasks: 70. Holds: DAEDALUS's test split of "operations".
//   - operations_train (builds by default). Tasks: 30. Holds: Its training split.
//   - "sales", "marketing", "operations", "support", "finance", "hr". Tasks: 100 each. Holds: The scored
//     domains.
//   - "public". Tasks: 600. Holds: All six; builds from "simple".
//   - "simple". Tasks: 200. Holds: Tasks that upstream leaves out of its score.
//
// Upstream has no training split; this one is by the DAEDALUS authors (MIT). "operations" contains the
// training tasks, so test on it only with a memory built from another suite.
//
// # Playing and scoring
//
// The agent has upstream's api_search, api_fetch and base64_encode. An episode ends at a reply with no call
// or after 50 replies, and is graded either way.
//
// A task succeeds if it passes every scored assertion, which is upstream's headline figure. Its "score" is
// upstream's partial credit: the share of those assertions passed. One that held at the start counts only if
// the agent broke it. Each outcome holds the verdicts and upstream's digest of the task. There are no
// reference solutions.
//
// # Practice worlds
//
// Each task of operations_train gives a practice world: its starting state, with only the apps that it seeds,
// and without its request or assertions. A judge can be shown what changed.
//
// # Departures
//
//   - The loop is agentrt's, and only the "api" toolset is offered. The task's own system message is followed
//     by a few lines of ours on the tools.
//   - Replies that consult a memory count towards the 50.
//   - The simulated ChatGPT app has no network, and gives its stub answer. That can change 15 of the 600
//     tasks.
//   - A tool's exception goes back to the agent, unless it is about an import, the operating system or
//     memory. That is an "error".
//   - Upstream's leaderboard uses a private set of tasks, so no score here compares with it.
package automationbench
