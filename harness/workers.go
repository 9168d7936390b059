package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/dispatch"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/internal/runner"
	"github.com/agentrt-go/agentrt/harness/internal/worker"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// This file connects a session to package dispatch, and a Runtime to package worker.

// With workers, the concurrency limits their episodes. Builders' own calls still run on this machine, and
// have a lower limit.
const (
	defaultDispatches = 256
	maxLocalCalls     = 16
)

// Station is how package harness/temporal turns a Runtime into a worker for one run. Its error says why
// this machine would not play the run's episodes in the same way as the run itself.
//
// Deprecated: only agentrt needs it. To run a worker, use temporal.Cluster.Work.
func (rt *Runtime) Station(ctx context.Context, needs remote.Needs, packer *remote.Packer) (remote.Worker, error) {
	own := *rt
	own.LoadMethod, rt = nil, &own // a run must not be able to name a file for a worker to execute
	return worker.New(ctx, worker.Config{
		Version: rt.Version, Backend: rt.Backend, Method: rt.Method, Advisor: rt.advisor, Connect: rt.connect(), Warn: rt.warn, Watch: rt.Watch, Instrument: rt.Instrument,
		Env: func(name string) (envs.Kind, error) {
			return find("env", name, rt.Envs, func(k envs.Kind) (string, []string) { return k.Info.Name, nil })
		},
	}, needs, packer)
}

// withWorkers runs work, and sends the session's episodes to workers if it has any. Episodes that an
// earlier process left with workers are collected first, because they may be finished and they hold
// part of the budget.
func (s *session) withWorkers(ctx context.Context, work func(context.Context, *session) error) (err error) {
	d, err := dispatch.New(dispatch.Config{Folder: s.folder, Ledger: s.ledger, Concurrency: s.Concurrency, Stop: s.stop, Warn: s.rt.warn})
	switch {
	case err != nil:
		return err
	case s.distributed():
	case d.Outstanding() > 0:
		return dispatch.Uncollected(s.folder)
	default:
		if err := s.checkMounts(ctx); err != nil {
			return err
		}
		return work(ctx, s)
	}
	if err := s.checkBuilders(); err != nil {
		return err
	}
	return d.Connected(ctx, s.rt.Workers, func() error {
		s.dispatcher, s.local = d, newPool(min(s.Concurrency, maxLocalCalls), s.ledger.Left)
		return work(ctx, s)
	})
}

// playRemotely has a worker play a job.
func (s *session) playRemotely(ctx context.Context, comp *comparison, j runner.Job) (results.Result, error) {
	once, _ := s.workerNeeds.LoadOrStore(fmt.Sprintf("%p %s", comp, runfolder.Digest(j.Models)), sync.OnceValues(func() (remote.Needs, error) { return s.needs(comp, j.Models) }))
	needs, err := once.(func() (remote.Needs, error))()
	if err != nil {
		s.stop(err)
		return results.Result{}, err
	}
	return s.dispatcher.Play(ctx, needs, j)
}

// distributed reports whether episodes go to workers. In a replay they never do, because the recordings are
// on this machine.
func (p *plan) distributed() bool { return p.rt.Workers != nil && p.Replay == nil }

// checkBuilders refuses a build whose own model calls could not be made on this machine. It runs before any
// episode is paid for.
func (p *plan) checkBuilders() error {
	for _, comp := range p.comparisons {
		for _, o := range comp.builds() {
			if client, err := p.clients.Client(o.models[memory.RoleAux]); err == nil && client.Unusable != nil && !runfolder.Exists(p.memoryDir(comp, o)) {
				return input.Errorf("%s makes its own calls on this machine, not on workers: %w", o.plan.Name, client.Unusable)
			}
		}
	}
	return nil
}

// needs returns what a worker must have to play a comparison's jobs with these models.
func (p *plan) needs(comp *comparison, models map[string]clients.Model) (remote.Needs, error) {
	s := remote.Spec{
		Version: p.rt.Version, Prompts: remote.PromptsDigest(), Sources: remote.EnvSources(comp.source), EnvVersion: comp.info.Version, Models: models,
		Chosen: p.clients.BudgetChosen, Attempts: p.Retry.Attempts,
	}
	for _, a := range comp.arms {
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
	summary := fmt.Sprintf("agentrt %s, the env %s, the sandbox %s and access to %s", s.Version, comp.info.Name,
		cmp.Or(strings.TrimSpace(p.sandbox.Backend+" "+p.sandbox.Image), "none"), strings.Join(slices.Sorted(maps.Keys(names)), ", "))
	return remote.Needs{Summary: summary, Spec: data, Sandbox: p.sandbox, Capped: p.clients.Capped}, err
}
