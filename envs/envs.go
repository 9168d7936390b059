// Package envs says what a benchmark, or a user's own environment, must offer.
//
// An [Env] has named suites of tasks and opens a fresh [World] for each episode. The World briefs
// the agent, gives it tools and grades the result. Further abilities are small interfaces, found by
// type assertion: [Checker], [Practicer], [Drafter] and [TwinFinder] on an Env; [Customer], [Referee],
// [Oracle], [Describer], [Tracer] and [Inspector] on a World. Package envs/envtest checks an implementation.
package envs

import (
	"context"
	"encoding/json"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/prompts"
	"github.com/agentrt-go/agentrt/sandbox"
)

// An Env is a source of tasks and worlds. It is safe for concurrent use.
type Env interface {
	Info() Info
	// Tasks lists a suite in a stable order. A task keeps its id in every suite that holds it, and
	// no two tasks share one. An unknown suite is an error that lists the known ones.
	Tasks(ctx context.Context, suite string) ([]Task, error)
	// Open returns a freshly reset world, which the caller closes.
	Open(ctx context.Context, task Task, host Host) (World, error)
}

// Info describes an Env.
type Info struct {
	Name   string  `json:"name"`
	Suites []Suite `json:"-"`
	// Test and Train name the default suites. Either may be empty.
	Test  string `json:"-"`
	Train string `json:"-"`

	// Version identifies whatever decides a score: upstream's version, the digests of the data and
	// the image, and the resolved options. It holds no path. Results carry it, and a run is never
	// resumed under another.
	Version map[string]string `json:"version,omitempty"`

	// Prompts names a folder of prompts that worlds use, beside the one with the env's name.
	Prompts string `json:"-"`

	// Turns is the default limit on the model's replies; zero means the loop's own.
	Turns int `json:"-"`
	// Steps is the default limit on steps, or zero if there is none or it is unknown. Step says in a
	// clause how they are counted, unless each action is one. Both are told to models that write tasks.
	Steps int    `json:"-"`
	Step  string `json:"-"`
	// TypicalTurns and TypicalPrompt (in tokens, at the first turn) inform cost estimates.
	TypicalTurns  int `json:"-"`
	TypicalPrompt int `json:"-"`

	// User and Judge say that worlds use Host.User and Host.Judge.
	User  bool `json:"-"`
	Judge bool `json:"-"`
}

// A Suite is a named list of tasks.
type Suite struct {
	Name string `json:"name"`
	// Size is the number of tasks in upstream's data, for planning with nothing installed; zero if unknown.
	Size int `json:"size,omitempty"`
	// Train names the suite to build from when testing on this one, if not the env's default.
	Train string `json:"train,omitempty"`
	// Floor is the share of tasks that an agent passes by doing nothing.
	Floor float64 `json:"floor,omitempty"`
	// Options, if any, is the JSON object that the env is loaded with when a run uses this suite
	// and gives no options of its own.
	Options string `json:"-"`
}

// The labels that the harness understands.
const (
	LabelType    = "type"    // samples are spread over its values
	LabelCluster = "cluster" // tasks with the same value are not independent in statistics
)

// A Task is plain data, so that it can be stored and sent to a worker.
type Task struct {
	ID string `json:"id"`
	// Labels are public: advisors see them and memories keep them.
	Labels map[string]string `json:"labels,omitempty"`
	// Data is the env's own and is hidden from everyone else.
	Data json.RawMessage `json:"data,omitempty"`

	// Context names a practice world (see [Practicer]). With no Instruction, the Task opens that
	// world with no goal, for exploring.
	Context string `json:"context,omitempty"`
	// Instruction is what the agent is asked to do in the Context.
	Instruction string `json:"instruction,omitempty"`
	// Conditions must all hold for success. When a task has any, the harness has a judge grade the
	// transcript against them, and takes only Steps and Info from the world's own grade.
	Conditions []string `json:"conditions,omitempty"`
}

// Exploring reports whether t opens a practice world with no goal.
func (t Task) Exploring() bool { return t.Context != "" && t.Instruction == "" }

// Host holds what the harness provides to a world.
type Host struct {
	// Backend starts sandboxes of the world's own, apart from the agent's shell.
	Backend sandbox.Backend
	// Shell returns the agent's shell, which has not started yet and which the host closes. The
	// first call chooses its image, user and folder; the host adds the memory's mounts. Later calls
	// return the same shell.
	Shell func(sandbox.Spec) *sandbox.Shell

	// User and Judge are metered models for a simulated user and a grader. They are nil when no
	// model is playing (a person, or the reference solution); a world then does without, and says
	// in its outcome's Info what it could not check.
	User, Judge agent.Model

	Prompts prompts.Set
	// Steps overrides the env's limit on steps, when positive.
	Steps int
	// Raw asks for upstream's untrimmed text, with no limit on steps or errors and no stop on winning.
	Raw bool
}

// A World is one live instance of an env, used by one goroutine at a time.
type World interface {
	Brief() Brief
	// Grade judges the world as it stands. It is called once, after the agent has stopped. An error
	// means that no grade could be given, and is never a score of zero.
	Grade(ctx context.Context, run agent.Run) (Outcome, error)
	Close() error
}

// A Brief is what the agent is given.
type Brief struct {
	// Instructions start the system prompt: the role, the rules and how an episode ends. They are
	// the same for every task, so that providers can cache them.
	Instructions string
	// Hints follow the instructions: worked examples and tips. Roles that should find things out
	// for themselves are not shown them.
	Hints string
	// Greeting, if any, is an assistant message that comes before the opening.
	Greeting string
	// Opening is the first user message.
	Opening string
	// Goal is the part of Opening that states the task, for comparing tasks. Empty means all of it.
	Goal string
	// Tools act on the world. They count its steps and set Stop when it ends or a limit is reached.
	// The harness adds bash and read.
	Tools []agent.Tool
	// EndsOnText says that a reply with no call is the normal way to finish, so it is not nudged.
	EndsOnText bool
	// Time, when positive, is the task's own limit on the agent's time, as in [agent.Limits].
	Time time.Duration
}

// The reasons for stopping that envs share.
const (
	EndedByDone   = "done"       // the world ended, or the agent declared the task finished
	EndedByGaveUp = "gave_up"    // the agent declared that it cannot finish
	EndedBySteps  = "step_limit" // the env's limit on actions
	// EndedByResources means that the agent's own commands or code used up the sandbox's memory,
	// processes or time.
	EndedByResources = "resource_limit"
)

// An Outcome is a world's grade.
type Outcome struct {
	Success bool    `json:"success"`
	Score   float64 `json:"score"` // from 0 to 1
	Steps   int     `json:"steps"`
	// Info is the grader's detail, for people and tests. It never reaches an agent or a memory.
	Info map[string]any `json:"info,omitempty"`
}
