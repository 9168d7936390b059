// Package daedalus implements DAEDALUS (arXiv 2610.08048): a memory from self-set practice, which
// needs no training tasks and no verifier.
//
// [Builder] surveys an env's practice worlds, has an Explorer write tasks, and lets the agent
// attempt each one while an Extractor rewrites a lesson after every failure. A lesson is banked when
// it brings a run of successes, and the banked lessons are then consolidated. [Curated] learns in
// the same way from training tasks. [Advisor] gives the bank to an agent, whole or by retrieval.
// [ReadBank] and [WriteBank] exchange banks with the authors' code.
package daedalus

import "github.com/agentrt-go/agentrt/memory"

// Methods returns daedalus, daedalus-curated and daedalus-trace, with the paper's settings. The
// first and the last share one memory.
func Methods() []memory.Method {
	folders := []string{"daedalus", "judge", "memory"}
	roles := []string{"surveyor", "explorer", "extractor", "guidelines", "consolidator"}
	whole := Advisor{Retriever: atStart, TopK: defaultTopK, Policy: keepNew, Query: fromHistory}
	traced := whole
	traced.Descend = true
	return []memory.Method{{
		Name: "daedalus", Aliases: []string{"daedalus-bank"}, Summary: "lessons from tasks that the agent sets itself, all in the prompt",
		Builder: NewBuilder(), Advisor: whole, Prompts: folders, Roles: roles,
	}, {
		Name: "daedalus-curated", Summary: "the same way of learning, on training tasks",
		Builder: NewCurated(), Advisor: whole, Prompts: folders, Roles: roles,
	}, {
		Name: "daedalus-trace", Summary: "the daedalus lessons, each linked to attempts that the agent can read",
		Builder: NewBuilder(), Advisor: traced, Prompts: folders, Roles: roles,
	}}
}
