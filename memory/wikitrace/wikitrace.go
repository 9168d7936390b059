// Package wikitrace implements WikiTrace (arXiv 2611.14320): each lesson links to the episode that
// it came from, and the agent checks it there.
//
// [Builder] attempts each training task once and compiles each episode into at most three lessons.
// [Learn] does the same for an episode of your own. [Advisor] shows the lessons and, if asked to,
// lets the agent descend to their evidence.
package wikitrace

import "github.com/agentrt-go/agentrt/memory"

// Methods returns insights-only, insights-labelled and wikitrace, which share one memory.
func Methods() []memory.Method {
	method := func(name, summary string, advisor Advisor, aliases ...string) memory.Method {
		advisor.Similar = defaultSimilar
		return memory.Method{
			Name: name, Aliases: aliases, Summary: summary, Prompts: []string{"wikitrace", "memory"}, Roles: []string{"compiler"},
			Builder: Builder{Lessons: defaultLessons, Attempts: defaultAttempts, InputBytes: defaultInput}, Advisor: advisor,
		}
	}
	return []memory.Method{
		method("insights-only", "every lesson compiled from training episodes, in the prompt", Advisor{}, "kinj"),
		method("insights-labelled", "the same lessons, each marked as from a success or a failure", Advisor{Labels: true}),
		method("wikitrace", "the same lessons, each linked to an episode that the agent can read", Advisor{Descend: true}, "wikitrace-descend"),
	}
}
