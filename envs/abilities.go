package envs

import (
	"context"
	"encoding/json"

	"github.com/agentrt-go/agentrt/agent"
)

// A Checker is an Env in which single tasks can be faulty, and which can check them before a run.
type Checker interface {
	// Check is called with the chosen tasks before any money is spent. It prepares what they need
	// and names the first one that cannot be played.
	Check(ctx context.Context, tasks []Task) error
}

// A Practicer is an Env with practice worlds, in which an agent can set itself tasks.
type Practicer interface {
	// Practice lists the practice worlds in a stable order, as tasks with a Context and no
	// Instruction. None comes from a test task; one made from a training task has that task's ID.
	// A generated task is such a Task with a new ID, an Instruction and Conditions.
	Practice(ctx context.Context) ([]Task, error)
}

// A Drafter is a Practicer whose generated tasks need more than an instruction and conditions.
type Drafter interface {
	// DraftForm returns the JSON Schema of a drafted task, with the env's rules for writing one as
	// its Description.
	DraftForm(host Host) (agent.ToolSpec, error)
	// Validate turns a draft for a practice world into a Task with an Instruction and Conditions. For an
	// unacceptable draft it returns a rejection, worded for the draft's author. An error means that the env
	// itself failed. Nothing else checks that the draft can be solved. Keys that the form does not name are
	// ignored.
	Validate(ctx context.Context, world Task, draft json.RawMessage) (task Task, rejection string, err error)
}

// A TwinFinder is an Env in which different tasks can have the same answer. A memory built from one
// of them holds the answer to the others, so results are also reported without those.
type TwinFinder interface {
	// Twins returns the groups of two or more task ids that share an answer, over all suites.
	Twins(ctx context.Context) ([][]string, error)
}

// A Customer is a World with a simulated user, who answers whatever the agent says in plain text.
type Customer interface {
	Reply(ctx context.Context, text string) (agent.Result, error)
}

// A Referee is a World with rules that apply to a whole reply, or to calls of unknown tools.
type Referee interface {
	// AfterCalls runs when all calls of one reply are done, including calls to tools that are not
	// the world's, and may name a reason to stop.
	AfterCalls(calls []agent.Call) (stop string)
	// Unknown answers a call to a tool that does not exist.
	Unknown(call agent.Call) agent.Result
}

// An Oracle is a World that can play a reference solution.
type Oracle interface {
	// Solve plays it through act, which calls any of the agent's tools with arguments that marshal
	// to a JSON object.
	Solve(ctx context.Context, act func(tool string, arguments any) (agent.Result, error)) error
}

// A Describer is a World that can say what has changed in it, as evidence for a judge.
type Describer interface {
	Changes(ctx context.Context) (string, error)
}

// A Tracer is a World in which one tool serves many operations.
type Tracer interface {
	// Operations names what a call does, without its values: "take", or "spotify.login". Generated
	// tasks are compared by these names. Other worlds' calls go by the tool's name.
	Operations(call agent.Call) []string
}

// An Inspector is a World that shows its state to people and tests, never to an agent.
type Inspector interface {
	Inspect() map[string]any
}
