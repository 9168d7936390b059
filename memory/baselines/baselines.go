package baselines

import (
	"context"
	"maps"
	"slices"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// The roles whose models the methods call. Those that start with "agent" default to the agent's
// model, and the others to the auxiliary one.
const (
	roleContext   = "agent-context"
	roleReviewer  = "agent-reviewer"
	roleExtractor = "extractor"
	roleRanker    = "ranker"
	roleReflector = "reflector"
	roleCurator   = "curator"
	roleProposer  = "proposer"
	roleValidator = "validator"
)

// Methods returns the seven baselines, with the settings that their sources give.
func Methods() []memory.Method {
	roles := []string{roleContext, roleCurator, roleExtractor, roleProposer, roleRanker, roleReflector, roleReviewer, roleValidator}
	method := func(name, summary string, builder memory.Builder, advisor memory.Advisor) memory.Method {
		return memory.Method{Name: name, Summary: summary, Builder: builder, Advisor: advisor, Prompts: []string{name, "baselines", "memory"}, Roles: roles}
	}
	read := reading{TraceBytes: 100_000}
	retries := retrying{Tries: 4, Pairs: 3, reading: read}
	return []memory.Method{
		method("awm", "workflows induced from successful training episodes, all in the prompt",
			awm{Batch: 25, Passes: 1, reading: read}, whole{"awm/advice"}),
		method("expel", "rules voted on over retried training tasks, and the most similar successes",
			expel{Batch: 3, Rules: 20, Passes: 1, retrying: retries}, expelAdvisor{Examples: 2, ExampleBytes: 30_000}),
		method("autoguide", "guidelines from where a success and a failure part, looked up each turn",
			autoguide{retries}, autoguideAdvisor{Guidelines: 3, reading: read}),
		method("erl", "one guideline from each training episode, ranked for each task by a model",
			erl{read}, erlAdvisor{Selected: 20}),
		method("reasoningbank", "items from self-judged training episodes; those of the nearest task",
			reasoningBank{Wave: 5, Items: 3, Passes: 1, reading: read}, reasoningBankAdvisor{}),
		method("ace", "a playbook that a reflector and a curator grow, task by task",
			ace{reading{TraceBytes: 2_000_000}}, whole{"ace/advice"}),
		method("preping", "a playbook from proposed and validated practice tasks",
			preping{Cycles: 10, CycleTasks: 10, ProposerTurns: 30, Summaries: 10, Feasibility: 5, Completion: 4, LearnFromFailures: true, reading: read},
			whole{"preping/advice"}),
	}
}

// reading holds the setting that all builders share.
type reading struct {
	// TraceBytes bounds the episodes that one request shows.
	TraceBytes int `json:"trace_bytes"`
}

// check refuses a TraceBytes that shows nothing, and any of the other settings that is not positive.
func (r reading) check(others map[string]int) error {
	if r.TraceBytes < leastBytes {
		return input.Errorf("trace_bytes is %d, but must be at least %d", r.TraceBytes, leastBytes)
	}
	return positive(others)
}

func positive(settings map[string]int) error {
	const most = 10_000
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if n := settings[name]; n < 1 || n > most {
			return input.Errorf("%s is %d, but must be from 1 to %d", name, n, most)
		}
	}
	return nil
}

// whole is an advisor that ends the system prompt with every lesson.
type whole struct{ prompt string }

func (w whole) Advise(_ context.Context, s memory.Situation) (memory.Advice, error) {
	return show(s, w.prompt, s.Memory.Lessons)
}

// show returns advice that ends the system prompt with these lessons.
func show(s memory.Situation, prompt string, lessons []memory.Lesson) (advice memory.Advice, err error) {
	for _, l := range lessons {
		advice.Shown = append(advice.Shown, l.ID)
	}
	advice.System, err = showing(s.Prompts, prompt, lessons)
	return advice, err
}
