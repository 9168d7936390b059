package remote

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/recording"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/internal/runner"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/prompts"
)

// A Spec is what a worker must have to play a job in the same way as the run itself.
type Spec struct {
	Version string `json:"version"`
	Prompts string `json:"prompts"` // the digest of the built-in prompts, which tells unreleased builds apart
	// Sources are the places to look for the env, and EnvVersion is what must be found there.
	Sources    []envs.Source            `json:"sources"`
	EnvVersion map[string]string        `json:"env_version"`
	Methods    []string                 `json:"methods"`
	Models     map[string]clients.Model `json:"models"`

	Chosen   bool `json:"chosen"` // the user set the budget
	Attempts int  `json:"attempts"`
}

// A Request is a job and everything that it refers to.
type Request struct {
	Job    runner.Job    `json:"job"`
	Memory *PackedMemory `json:"memory,omitempty"`
	// Ungraded is the recording of an earlier attempt that only needs grading.
	Ungraded []recording.Entry `json:"ungraded,omitempty"`
}

// A PackedMemory is a memory on its way to a worker.
type PackedMemory struct {
	Digest string  `json:"digest"`
	Files  Payload `json:"files"`
	// View says that the job uses only the listed Lessons of the memory.
	View    bool     `json:"view,omitempty"`
	Lessons []string `json:"lessons,omitempty"`
}

// A Report is a worker's answer to one Request.
type Report struct {
	Result  results.Result `json:"result"`
	Failure *Failure       `json:"failure,omitempty"`
	// Files holds the transcript and the recording by their extensions. Embeddings holds batches by their
	// names in the run folder.
	Files      map[string]Payload `json:"files,omitempty"`
	Embeddings map[string]Payload `json:"embeddings,omitempty"`
}

// A Failure is an error from another process. It keeps the properties that the run uses to decide whether
// to retry or stop.
type Failure struct {
	Message string          `json:"message"`
	Kind    agent.FaultKind `json:"kind,omitempty"`
	Budget  bool            `json:"budget,omitempty"`
	Input   bool            `json:"input,omitempty"`
}

// FailureOf returns err in a form that can be sent to another process, or nil if err is nil.
func FailureOf(err error) *Failure {
	if err == nil {
		return nil
	}
	return &Failure{Message: err.Error(), Kind: agent.FaultOf(err), Budget: errors.Is(err, memory.ErrBudget), Input: input.Is(err)}
}

// Err turns the Failure back into an error of the same kind, which names the worker.
func (f *Failure) Err(worker string) error {
	message := fmt.Sprintf("%s (on the worker %s)", f.Message, worker)
	switch {
	case f.Budget:
		return memory.ErrBudget
	case f.Kind != "":
		return &agent.Fault{Kind: f.Kind, Message: message}
	case f.Input:
		return input.Errorf("%s", message)
	}
	return errors.New(message)
}

// PromptsDigest identifies the built-in prompts of this binary.
func PromptsDigest() string {
	var texts []string
	for _, name := range prompts.Names() {
		text, _ := prompts.Set{}.Source(name) // it is built in
		texts = append(texts, text)
	}
	return runfolder.Digest(texts)[:12]
}

// EnvSources lists where a worker may find an env: at the run's paths, at the same paths from its own
// working folder, and in its own cache.
func EnvSources(source envs.Source) []envs.Source {
	absolute := func(path string) string {
		if full, err := filepath.Abs(path); err == nil && runfolder.Exists(path) {
			return full
		}
		return path
	}
	full, cached := source, source
	full.Argument, full.Data, cached.Data = absolute(source.Argument), absolute(source.Data), ""
	return slices.CompactFunc([]envs.Source{full, source, cached}, func(a, b envs.Source) bool { return a.Argument == b.Argument && a.Data == b.Data })
}
