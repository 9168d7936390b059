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
