package memory

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/prompts"
	"github.com/agentrt-go/agentrt/sandbox"
)

// A Method is a way to make a memory and a way to give it to an agent.
//
// Builder and Advisor are usually plain structs whose exported fields are their settings. The
// harness copies them, decodes an arm's settings onto the copies by their json tags, and stores the
// outcome with the results. Methods whose builders have equal names and settings share one memory.
type Method struct {
	Name    string
	Aliases []string
	Summary string // one line
	Builder Builder
	Advisor Advisor
	// Prompts names the folders of prompts that it uses, so that a run is not resumed with others.
	Prompts []string
	// Roles names the roles of its own that it asks [Models.For] about, which users may give a model.
	Roles []string
}

// A Builder makes a memory. Resuming a build is running it again, so Build must be deterministic:
// given the same answers from the Lab, it makes the same calls and the same Draft.
type Builder interface {
	// Plan checks the settings, and says what a build from this many training tasks would take.
	Plan(trainingTasks int) (Plan, error)
	// Build returns the lessons and their evidence. The harness fills in the Draft's Origin and Cost,
	// and keeps its Sources and Notes.
	Build(ctx context.Context, lab *Lab) (*Draft, error)
}

// A Configurable is a Builder or an Advisor whose settings are not the fields of a struct. Marshalled to
// JSON, it gives all of them.
type Configurable interface {
	// Configure returns a copy with a JSON object of settings applied, and refuses a setting that it lacks.
	Configure(settings json.RawMessage) (any, error)
}

// A Plan is what is known of a build before it starts.
type Plan struct {
	// Name names the builder in folders and manifests.
	Name string
	// Practice says that it needs practice worlds, and no training tasks.
	Practice bool
	// OnlineOnly says that it is a [Learner] that builds no frozen memory.
	OnlineOnly bool
	// Episodes counts attempts by the agent, Sessions other conversations with tools, and Calls
	// single requests.
	Episodes, Sessions, Calls Range
	// Extends names the settings that may change when a build is resumed.
	Extends []string
}

// A Range is the least and the most that is expected.
type Range struct {
	Low  int `json:"low"`
	High int `json:"high"`
}

// An Advisor gives a memory to an agent. It is safe for concurrent use.
type Advisor interface {
	Advise(ctx context.Context, s Situation) (Advice, error)
}

// A Mounter is an Advisor that shows the agent files. It is asked before the world opens.
type Mounter interface {
	Mounts(m *Memory) []sandbox.Mount
}

// A Planner is an Advisor with settings that can be wrong, or with needs of its own.
type Planner interface {
	// Needs checks the settings, and says what advising an episode of this many turns takes.
	Needs(turns int) (Needs, error)
}

// Needs is what an Advisor takes for one episode.
type Needs struct {
	Calls      int    // requests to a model
	Role       string // whose model gets them; empty means RoleAux
	Embeddings bool   // it cannot work without an embedding model
	Selective  bool   // it shows a few lessons, however many there are
}

// A Situation is all that an Advisor may know about an episode. Only Memory and Goal are required.
type Situation struct {
	Memory *Memory
	Goal   string            // the task as the agent is told it
	Labels map[string]string // the task's public labels
	// Dialogue is set if a customer answers what the agent says, so that Goal is only their first
	// message. It returns the messages so far, without the loop's notes. See [Situation.GoalSoFar].
	Dialogue func() []agent.Message
	// Mounted says that the agent has a sandbox with the Advisor's mounts. Without one, an Advisor
	// that lets the agent descend gives it tools.
	Mounted bool
	Models  Models
	Prompts prompts.Set
	// Seed is the same for one task in every arm and trial.
	Seed uint64
	// Journal, if not nil, is for paid work that serves every episode, such as preparing the memory. Such work is
	// done once in a run folder, and its cost is in no episode's. It cannot Solve.
	Journal Journal
}

// Models are the models that a method may call.
type Models struct {
	Agent agent.Model // the one that solves tasks
	Aux   agent.Model // for everything else; nil means Agent
	// Roles holds models that the user chose for single roles, such as "extractor" or "judge-2".
	Roles    map[string]agent.Model
	Embedder agent.Embedder // nil if there is none
}

// The roles that every experiment has. A method may name others, which default to RoleAux.
const (
	RoleAgent = "agent"
	RoleAux   = "aux"
	RoleUser  = "user"
	RoleJudge = "judge"
	RoleEmbed = "embed"
)

// For returns a role's model: its own, else that of the name before a hyphen ("judge" for
// "judge-2"), else the auxiliary one.
func (m Models) For(role string) agent.Model {
	family, _, _ := strings.Cut(role, "-")
	switch {
	case m.Roles[role] != nil:
		return m.Roles[role]
	case m.Roles[family] != nil:
		return m.Roles[family]
	case family == RoleAgent, m.Aux == nil:
		return m.Agent
	}
	return m.Aux
}

// Advice is the only way in which one method's episodes differ from another's.
type Advice struct {
	// System is appended to the system prompt.
	System string `json:"system,omitempty"`
	// Before and After surround the task in the first user message. What is the same for every task
	// belongs in System or Before, where providers can cache it.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Tools are added to the agent's.
	Tools []agent.Tool `json:"tools,omitempty"`
	// BeforeTurn is the loop's hook of that name.
	BeforeTurn func(ctx context.Context, history []agent.Message) (agent.Note, error) `json:"-"`
	// Closing, if any, is asked when the episode is over. The answer is recorded and not graded.
	Closing string `json:"closing,omitempty"`
	// Shown holds the ids of the lessons in System, Before and After.
	Shown []string `json:"shown,omitempty"`
}

// SystemPrompt returns an agent's instructions with the advice added.
func (a Advice) SystemPrompt(instructions string) string { return paragraphs(instructions, a.System) }

// FirstMessage returns a task with the advice around it.
func (a Advice) FirstMessage(task string) string { return paragraphs(a.Before, task, a.After) }

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), "\n\n")
}
