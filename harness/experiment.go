// Package harness runs experiments: it builds the memories that are missing, runs methods side by
// side on the same tasks, and keeps everything in a folder that survives any interruption.
//
// A [Runtime] holds what can be run: envs, methods, a sandbox and a way to reach models. An
// [Experiment] is plain data that says what to run. Running it again resumes it, and no finished
// episode or journaled call is paid for twice. Package harness/results reads the folder, and
// harness/stats compares its arms.
package harness

import (
	"context"
	"encoding/json"
	"io/fs"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/retry"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/prompts"
	"github.com/agentrt-go/agentrt/sandbox"
)

// ModelOracle and ModelNop run an episode without calling a model. The first plays the env's reference
// solution, and the second does nothing.
const (
	ModelOracle = clients.Oracle
	ModelNop    = clients.Nop
)

const (
	defaultBudget      = 10
	defaultConcurrency = 4
)

// A Runtime holds the envs, methods, sandbox and models that experiments can use. Its methods do not change
// it.
type Runtime struct {
	Envs []envs.Kind
	// Methods are the available methods, in addition to no-memory, which is always available.
	Methods []memory.Method
	// LoadMethod, if not nil, returns the method for a name that has a colon, such as python:FILE. It may be
	// asked for the same one many times.
	LoadMethod func(name string) (memory.Method, error)
	// Backend runs the agent's shell. With none, the agent has only the env's tools.
	Backend sandbox.Backend
	// Connect returns a model's client, without calling it.
	Connect func(Model) (Connection, error)
	// Version is stored with results.
	Version string
	// Workers, if not nil, play the episodes on other machines: see package harness/temporal. Watch
	// does not see those.
	Workers remote.Workers

	// Progress, Warn and Watch may be nil, and may be called from several goroutines at once.
	Progress func(Progress)
	Warn     func(text string)
	// Watch sees each line of each transcript as it is written.
	Watch func(transcript string, record results.Record)
	// Instrument, if not nil, is given each episode's agent before it runs, to stream or trace it. It
	// returns the context and the agent to use, and a function that is told the outcome. It must keep
	// the agent's hooks, and change nothing that the model sees.
	Instrument func(ctx context.Context, transcript string, a agent.Agent) (context.Context, agent.Agent, func(agent.Run, error))
}

// A Connection reaches one model.
type Connection struct {
	Model    agent.Model
	Embedder agent.Embedder
	// Unusable says why the model cannot be called, for example because its key is missing. It stops a run
	// before the run starts, but it does not stop a dry run or a replay.
	Unusable error

	Price *agent.Price // nil if unknown
	// Hosted says that calls cost money, and Billed that each reply reports its cost. If a hosted model has no
	// price and does not report its cost, no budget can be kept, so it is refused when there is one.
	Hosted, Billed bool
	// Context is the model's window in tokens, or zero if unknown.
	Context int
}

// An Experiment is one or more comparisons that share a folder, a budget and a limit on concurrency.
type Experiment struct {
	// Out is the run folder. Empty means "runs".
	Out string
	// Budget is the most that may be spent in the run folder over all resumes, in US dollars. Nil means 10,
	// and math.Inf(1) means no cap.
	Budget *float64
	// Concurrency is how many episodes and builders' calls run at once. Zero means 4, or 256 with Workers.
	Concurrency int
	// Retry says how a failed model call is repeated. Here zero Attempts means 9, which takes about a minute.
	// If they all fail, the whole episode is tried once more.
	Retry retry.Config
	// Replay, if not nil, is a run folder from which every model reply is taken.
	Replay fs.FS
	// NoSandbox leaves the runtime's Backend unused, so that agents have only the env's and the advisor's tools.
	// Results and journaled work are marked with it.
	NoSandbox bool

	Comparisons []Comparison
}

// A Comparison runs arms on the same tasks of one env.
type Comparison struct {
	// Env is a name, or a name and an argument such as harbor:DIR. Data and Options are as in [envs.Source].
	Env     string          `json:"env,omitempty"`
	Data    string          `json:"data,omitempty"`
	Options json.RawMessage `json:"options,omitempty"`

	// Suite is a suite's name, or the path of a .json file of generated tasks. Empty means the env's default.
	Suite string `json:"suite,omitempty"`
	// Tasks, if any, are the only ones to test on. Without a Suite they are looked for in every suite.
	Tasks []string `json:"tasks,omitempty"`
	// Limit and TrainLimit sample the suites, as [envs.Sample] does.
	Limit      int    `json:"limit,omitempty"`
	TrainSuite string `json:"train_suite,omitempty"`
	TrainLimit int    `json:"train_limit,omitempty"`
	Seed       int64  `json:"seed,omitempty"`
	// AllowSeen permits testing on tasks that a memory was built from. Their rows say so.
	AllowSeen bool `json:"allow_seen,omitempty"`

	// Trials runs trials 0 to Trials-1; zero means one. Trial, if not nil, runs only that one.
	Trials         int  `json:"trials,omitempty"`
	Trial          *int `json:"trial,omitempty"`
	MemoryPerTrial bool `json:"memory_per_trial,omitempty"`

	// Online has each arm start from no memory or a given one, and learn from each test task once it is graded.
	// Each trial is one seeded order of the tasks. An arm learns after every OnlineBatch tasks; zero means 1.
	// Feedback is [results.FeedbackGrade], which is the default, or [results.FeedbackNone].
	Online      bool   `json:"online,omitempty"`
	OnlineBatch int    `json:"online_batch,omitempty"`
	Feedback    string `json:"feedback,omitempty"`

	// Models are by role. "agent" is required; "aux" and "user" default to it, and all others to "aux".
	Models  map[string]Model `json:"models,omitempty"`
	Limits  results.Limits   `json:"limits,omitzero"`
	Prompts prompts.Set      `json:"-"`

	Arms []Arm `json:"arms,omitempty"`
}

// An Arm is a method with its settings and its memory, under a label.
type Arm struct {
	Method string `json:"method"`
	// Label defaults to the method's name.
	Label string `json:"label,omitempty"`
	// Build and Advise are JSON objects of settings for the method's builder and advisor.
	Build  json.RawMessage `json:"build,omitempty"`
	Advise json.RawMessage `json:"advise,omitempty"`

	// Memory is the folder of a memory to use instead of building one. MemoryOf is the label of another arm
	// whose memory this arm uses.
	Memory   string `json:"memory,omitempty"`
	MemoryOf string `json:"memory_of,omitempty"`
	// MemoryTokens, when positive, bounds what the method puts in the prompt, as package memory/search does.
	MemoryTokens int `json:"memory_tokens,omitempty"`
	// TrainLimit, if not zero, replaces the comparison's.
	TrainLimit int `json:"train_limit,omitempty"`
	// Sweep marks the arm as one point of a curve, for reports. It sets nothing.
	Sweep *results.Sweep `json:"sweep,omitempty"`

	// Models replace the comparison's, by role. The simulated user and the grader cannot be replaced.
	Models map[string]Model `json:"models,omitempty"`
	// Untested says that the arm plays no test episodes. It exists only so that another arm can name it in
	// MemoryOf.
	Untested bool `json:"untested,omitempty"`
	// Trials, if not zero, replaces the comparison's number of trials.
	Trials    int                 `json:"trials,omitempty"`
	Published []results.Published `json:"published,omitempty"`
}

// A Model is a model's settings and where it is served.
type Model struct {
	results.Model
	BaseURL string `json:"base_url,omitempty"`
	// Price and Context, if set, replace the built-in price and context window of the model.
	Price   *agent.Price `json:"price,omitempty"`
	Context int          `json:"context,omitempty"`
}

// NewModel returns the Model of that name with no other settings. Leave baseURL empty for a model of a
// known provider.
func NewModel(name, baseURL string) Model {
	return Model{Model: results.Model{Name: name}, BaseURL: baseURL}
}

// Progress is how far a run has come.
type Progress struct {
	// Stage is what is being done, such as "building wikitrace on ops".
	Stage string
	// Done counts the episodes and calls that the stage has finished. Total is how many it has in all, or zero
	// if that is unknown.
	Done, Total int
	Errors      int
	// Status is the builder's own description of its progress, if it gives one.
	Status string
	// Finished names the episode or call that has just ended, if any, and says how it ended.
	Finished string
	Spent    float64
}

// A Summary is what a run left in its folder, whether or not it finished.
type Summary struct {
	Trials   []results.Trial
	Memories []Built
	Bill     Bill
}

// Built is a memory that a run built, or found already built in its folder.
type Built struct {
	*memory.Memory
	Arms []string
	// Generated is the path of the tasks that its builder wrote, or "".
	Generated string
}

// A Bill sums up a run folder's ledger, over all resumes.
type Bill struct {
	// Spent includes episodes that were interrupted or failed.
	Spent  float64            `json:"spent_usd"`
	ByRole map[string]float64 `json:"by_role"`
	Calls  int                `json:"calls"`
	// Unpriced counts the calls whose cost is unknown, and so is not in Spent.
	Unpriced int `json:"unpriced_calls"`
	// CutOff counts calls whose answer never came. They may have been billed, and CutOffMost is the most that
	// they can have cost.
	CutOff     int     `json:"cut_off_calls"`
	CutOffMost float64 `json:"cut_off_most_usd"`
}
