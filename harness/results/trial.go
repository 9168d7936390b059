// Package results defines the format of a run folder, and reads one, finished or not.
//
//	ledger.jsonl                           every charge
//	trials/ENV/SUITE/ARM/trial-NN/
//	    run.json                           a Trial
//	    results.jsonl                      a Row for each test episode
//	    episodes/TASK.jsonl                a transcript of Records
//	trials/ENV/SUITE.online/...            the same for online trials
//	memories/ENV/NAME/                     the memories that were built
//	journal/ENV/                           builders' episodes and calls
//	superseded/                            trials whose memory was since extended
package results

import (
	"encoding/json"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/sandbox"
)

// Format is the version of the run folder's format.
const Format = 1

// Baseline is the method that others are compared with.
const Baseline = "no-memory"

// The values of [Trial.Stopped].
const (
	StoppedByBudget    = "budget"
	StoppedByInterrupt = "interrupt"
	StoppedByError     = "error"
)

// The values of [Online.Feedback].
const (
	FeedbackGrade = "grade" // the learner is told whether each episode succeeded
	FeedbackNone  = "none"
)

// Key names one trial of one arm.
type Key struct {
	Env    string `json:"env"`
	Suite  string `json:"suite"`
	Model  string `json:"model"`
	Method string `json:"method"`
	Arm    string `json:"arm"`
	Trial  int    `json:"trial"`
}

// A Trial is the content of run.json. It never holds an API key.
type Trial struct {
	Format  int    `json:"format"`
	Version string `json:"agentrt"` // of the program that started it
	Key
	// Tasks are the ids of the planned tasks.
	Tasks []string `json:"tasks"`
	// SuiteSize is the number of tasks in the whole suite, or zero if that is unknown.
	SuiteSize int `json:"suite_size,omitempty"`

	// Conditions are equal between the arms of a fair comparison, and Treatment is what differs.
	// Neither may change when a trial is resumed.
	Conditions Conditions `json:"conditions"`
	Treatment  Treatment  `json:"treatment"`

	Sweep *Sweep `json:"sweep,omitempty"`

	// Memory is nil for an arm with none, and until it is built. In an online trial it is what was learnt by
	// the end, and its cost is that of learning.
	Memory *Memory `json:"memory,omitempty"`
	// Twins maps each task of the env that has the same answer as one of the memory's source tasks to that
	// source task.
	Twins map[string]string `json:"twins,omitempty"`
	// Stopped says why the latest command left tasks of this trial unplayed. It is empty if none
	// are left, while a command runs, and if that command was killed.
	Stopped string       `json:"stopped,omitempty"`
	Sandbox sandbox.Info `json:"sandbox"`
	// Servers holds the address of each role's model, where one was given. It may change.
	Servers map[string]string `json:"servers,omitempty"`
	// Floor is the share of the whole suite that an agent passes by doing nothing.
	Floor float64 `json:"floor,omitempty"`
	// Published holds papers' figures for this env, suite, model and arm.
	Published []Published `json:"published,omitempty"`
	// Licence is a notice to show wherever text from this env is exported.
	Licence string `json:"licence,omitempty"`

	// Dir is the folder that it was read from.
	Dir string `json:"-"`
}

// Conditions are the settings that decide results and are not the method.
type Conditions struct {
	EnvVersion map[string]string `json:"env_version,omitempty"`
	EnvOptions json.RawMessage   `json:"env_options,omitempty"`
	// Models holds the agent's and, where the env has them, the simulated user's and the grader's.
	Models  map[string]Model  `json:"models"`
	Limits  Limits            `json:"limits"`
	Sandbox string            `json:"sandbox"`
	Image   string            `json:"image,omitempty"`
	Prompts map[string]string `json:"prompts"` // digests, by folder
	Seed    int64             `json:"seed"`
	// Revision numbers the built-in prompts and the rules for reading replies that it was played with.
	Revision int `json:"revision,omitempty"`
	// Replay says that the models' replies came from a recording.
	Replay bool `json:"replay,omitempty"`
	// Online is nil if the memories are frozen.
	Online *Online `json:"online,omitempty"`
}

// Online holds the settings of a trial in which the memory learns from the test tasks.
type Online struct {
	Batch    int    `json:"batch"`
	Feedback string `json:"feedback"`
	// Tasks identifies the set of tasks. With another set, the order and every memory would differ.
	Tasks string `json:"tasks"`
}

// A Sweep says that an arm is one of several that differ in the value of one setting.
type Sweep struct {
	Of      string `json:"of"` // the label that they were made from
	Setting string `json:"setting"`
	Value   string `json:"value"`
}

// Treatment is a method's resolved settings.
type Treatment struct {
	Build  json.RawMessage `json:"build,omitempty"`
	Advise json.RawMessage `json:"advise,omitempty"`
	// BuildModels and AdviseModels hold, by role, the models that the builder and the advisor may call.
	BuildModels  map[string]Model `json:"build_models,omitempty"`
	AdviseModels map[string]Model `json:"advise_models,omitempty"`
	// Similarity is "bm25" or the name of the embedding model.
	Similarity   string            `json:"similarity,omitempty"`
	MemoryTokens int               `json:"memory_tokens,omitempty"`
	Prompts      map[string]string `json:"prompts,omitempty"`
	// GivenMemory is the digest of a memory that the user supplied.
	GivenMemory    string   `json:"given_memory,omitempty"`
	TrainSuite     string   `json:"train_suite,omitempty"`
	TrainLimit     int      `json:"train_limit,omitempty"`
	TrainTasks     []string `json:"train_tasks,omitempty"`
	MemoryPerTrial bool     `json:"memory_per_trial,omitempty"`
}

// A Model is a model with the settings that shape its replies.
type Model struct {
	Name        string   `json:"name"`
	Effort      string   `json:"effort,omitempty"`
	MaxOutput   int      `json:"max_output,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
	Hosts       []string `json:"hosts,omitempty"` // the only hosts that OpenRouter may use
}

// Limits bound an episode.
type Limits struct {
	Turns          int     `json:"turns"`            // the model's replies; zero means the env's default
	Steps          int     `json:"steps"`            // actions in the world; zero means the env's default
	Seconds        float64 `json:"seconds"`          // the model's and the tools' time; zero means no limit
	CommandSeconds float64 `json:"command_seconds"`  // one shell command; zero means 90
	Output         int     `json:"output"`           // bytes of one tool result; zero means 20,000
	Nudges         *int    `json:"nudges"`           // reminders sent after a reply with no tool call; nil means 1
	Judges         int     `json:"judges,omitempty"` // how many judges vote on a task with conditions; zero means 1
	// AllowRepeats lets an agent repeat a failing call until another limit ends the episode.
	AllowRepeats bool `json:"allow_repeats,omitempty"`
}

// Memory says which memory a trial used.
type Memory struct {
	Digest  string   `json:"digest"`
	Path    string   `json:"path"` // relative to the trial's folder, unless it lies outside the run
	Lessons int      `json:"lessons"`
	Cost    *float64 `json:"build_cost_usd"` // nil when unknown
}

// Published is one figure that a paper reports. It is never a result of agentrt.
type Published struct {
	Source string `json:"source"`
	// Metric is "msr", "pass^K", "score" or "regression", as a fraction, or "cost" of one trial in dollars.
	Metric string  `json:"metric"`
	Value  float64 `json:"value"`
	// Over lists "env/suite" for a figure that is an average over several suites.
	Over []string `json:"over,omitempty"`
	// Departures says how this run differs from the paper's.
	Departures []string `json:"departures,omitempty"`
}

// Spend is the tokens and cost of some model calls.
type Spend struct {
	Usage agent.Usage `json:"usage"`
	Cost  *float64    `json:"cost_usd"` // nil when any call's cost is unknown
}
