package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/retry"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/harness/internal/tape"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/prompts"
)

// This file holds what passes between a run (dispatch.go) and its workers (station.go).

// A spec is what a worker must have to play a job as the run itself would.
type spec struct {
	Version string `json:"version"`
	Prompts string `json:"prompts"` // the digest of the built-in ones, which tells unreleased builds apart
	// Sources are the places to look for the env, and EnvVersion is what must be found there.
	Sources    []envs.Source     `json:"sources"`
	EnvVersion map[string]string `json:"env_version"`
	Methods    []string          `json:"methods"`
	Models     map[string]Model  `json:"models"`

	Chosen   bool `json:"chosen"` // the user set the budget
	Attempts int  `json:"attempts"`
}

// A shipment is a job with what it refers to.
type shipment struct {
	Job    job            `json:"job"`
	Memory *shippedMemory `json:"memory,omitempty"`
	// Ungraded is the tape of an earlier attempt that lacks only its grade.
	Ungraded []tape.Entry `json:"ungraded,omitempty"`
}

type shippedMemory struct {
	Digest string        `json:"digest"`
	Files  remote.Parcel `json:"files"`
	// View says that only these Lessons of it are meant.
	View    bool     `json:"view,omitempty"`
	Lessons []string `json:"lessons,omitempty"`
}

// A receipt is a worker's report of one attempt.
type receipt struct {
	Result  results.Result `json:"result"`
	Failure *failure       `json:"failure,omitempty"`
	// Files are by extension, and Embeddings by their name in the run folder.
	Files      map[string]remote.Parcel `json:"files,omitempty"`
	Embeddings map[string]remote.Parcel `json:"embeddings,omitempty"`
}

// A failure is an error from another process, with what [session.persist] decides by.
type failure struct {
	Message string          `json:"message"`
	Kind    agent.FaultKind `json:"kind,omitempty"`
	Budget  bool            `json:"budget,omitempty"`
	Input   bool            `json:"input,omitempty"`
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	return &failure{Message: err.Error(), Kind: agent.FaultOf(err), Budget: errors.Is(err, memory.ErrBudget), Input: input.Is(err)}
}

func (f *failure) on(worker string) error {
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

func builtinPrompts() string {
	var texts []string
	for _, name := range prompts.Names() {
		text, _ := prompts.Set{}.Source(name) // it is built in
		texts = append(texts, text)
	}
	return digestOf(texts)[:12]
}

// needs returns what a worker must have for a part's jobs with these models.
func (p *plan) needs(part *part, models map[string]Model) (remote.Needs, error) {
	s := spec{
		Version: p.rt.Version, Prompts: builtinPrompts(), Sources: places(part.source), EnvVersion: part.info.Version, Models: models,
		Chosen: p.models.chosen, Attempts: p.Retry.Attempts,
	}
	for _, a := range part.arms {
		s.Methods = append(s.Methods, a.Method)
	}
	s.Methods = slices.Compact(slices.Sorted(slices.Values(s.Methods)))
	names := map[string]bool{}
	for role, m := range models {
		if u, err := url.Parse(m.BaseURL); err != nil || u.User != nil || u.RawQuery != "" {
			return remote.Needs{}, input.Errorf("the address of the %s model goes to workers, so it may hold no user, password or query", role)
		}
		names[m.Name] = true
	}
	data, err := json.Marshal(s)
	summary := fmt.Sprintf("agentrt %s, the env %s, the sandbox %s and access to %s", s.Version, part.info.Name,
		cmp.Or(strings.TrimSpace(p.sandbox.Backend+" "+p.sandbox.Image), "none"), strings.Join(slices.Sorted(maps.Keys(names)), ", "))
	return remote.Needs{Summary: summary, Spec: data, Sandbox: p.sandbox, Capped: p.models.capped}, err
}

// places lists where a worker may find an env: at the run's paths, at the same paths from its own
// working folder, and in its own cache.
func places(source envs.Source) []envs.Source {
	absolute := func(path string) string {
		if full, err := filepath.Abs(path); err == nil && exists(path) {
			return full
		}
		return path
	}
	full, cached := source, source
	full.Argument, full.Data, cached.Data = absolute(source.Argument), absolute(source.Data), ""
	return slices.CompactFunc([]envs.Source{full, source, cached}, func(a, b envs.Source) bool { return a.Argument == b.Argument && a.Data == b.Data })
}

// switchboard returns one that treats the models as the run's does.
func (s spec) switchboard(rt *Runtime, capped bool) *switchboard {
	board := newSwitchboard(rt, Experiment{Retry: retry.Config{Attempts: s.Attempts}}, false)
	board.capped, board.chosen = capped, s.Chosen
	return board
}
