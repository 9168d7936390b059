package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/dispatch"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/sandbox"
)

// This file makes the checks of a run's start for an estimate, which lists every failure where a run stops at the first.

// checkStart fills in an estimate's Missing and Conflict. Its error is only that of the context.
func (p *plan) checkStart(ctx context.Context, estimate *Estimate, buildOnly bool) error {
	estimate.Missing = []string{}
	add := func(err error) {
		if err != nil && !slices.Contains(estimate.Missing, err.Error()) {
			estimate.Missing = append(estimate.Missing, err.Error())
		}
	}
	noSandbox := p.describeSandbox(ctx)
	if p.rt.Workers == nil {
		add(noSandbox)
		add(dispatch.Uncollected(p.folder))
	} else {
		add(p.checkBuilders())
	}
	if noSandbox == nil && p.sandbox.Image != "" && p.sandbox.ImageDigest == "" {
		estimate.Assumptions = append(estimate.Assumptions, fmt.Sprintf("the image %s can be fetched; it is not on this machine yet", p.sandbox.Image))
	}
	for _, comp := range p.comparisons {
		if add(comp.absent); comp.absent == nil && noSandbox == nil {
			add(p.checkTasks(ctx, comp, buildOnly))
		}
		for _, a := range comp.arms {
			for _, role := range sortedKeys(a.models) {
				if m := a.models[role]; clients.IsModel(m.Name) && p.Replay == nil {
					client, _ := p.clients.Client(m) // planning connected it
					add(p.clients.Refusal(m, client.Connection))
				}
			}
		}
	}
	if b, ok := p.rt.Backend.(*unfetchingBackend); ok && b.refused.Load() > 0 {
		estimate.Assumptions = append(estimate.Assumptions, "the env's own images can be built or fetched, and start; only a run tries them")
	}
	add(p.folder.CheckLock())
	estimate.Conflict = p.conflict(buildOnly)
	return context.Cause(ctx)
}

// describeSandbox sets what the plan knows of its sandbox, and says why it cannot be used.
func (p *plan) describeSandbox(ctx context.Context) (err error) {
	switch b := p.rt.Backend.(type) {
	case nil:
	case *unfetchingBackend:
		if describer, ok := b.Backend.(interface {
			Describe(context.Context) (sandbox.Info, error)
		}); ok {
			p.sandbox, err = describer.Describe(ctx)
		}
	default:
		p.sandbox, err = b.Check(ctx, sandbox.Spec{})
	}
	return err
}

// checkTasks has the env check its tasks, as far as it can without an image.
func (p *plan) checkTasks(ctx context.Context, comp *comparison, buildOnly bool) error {
	checker, ok := comp.env.(envs.Checker)
	if !ok {
		return nil
	}
	chosen := *comp
	if buildOnly && comp.Suite == "" && len(comp.Tasks) == 0 {
		chosen.tasks = nil
	}
	b, ok := p.rt.Backend.(*unfetchingBackend)
	if !ok {
		return checker.Check(ctx, chosen.allTasks())
	}
	b.refusing.Store(true)
	before := b.refused.Load()
	if err := checker.Check(ctx, chosen.allTasks()); b.refused.Load() == before {
		return err
	}
	return nil
}

// conflict returns the error with which Run or Build would refuse the arms, given what the folder holds. An env that
// is not installed has no version or tasks to compare, so it is left out.
func (p *plan) conflict(buildOnly bool) error {
	if err := p.checkSomethingToBuild(); err != nil && buildOnly {
		return err
	}
	known := *p
	known.comparisons = slices.DeleteFunc(slices.Clone(p.comparisons), func(comp *comparison) bool { return comp.absent != nil })
	if !buildOnly {
		for _, comp := range known.comparisons {
			if comp.suite.Name == "" {
				return errNoTasks(comp.info)
			}
		}
		if finished, err := known.finishedEarlier(); finished || err != nil {
			return err
		}
		if _, err := known.checkTrials(); err != nil {
			return err
		}
	}
	if _, err := known.checkRecipes(); err != nil {
		return err
	}
	for _, comp := range known.comparisons {
		for _, o := range comp.builds() {
			if dir := p.memoryDir(comp, o); runfolder.Exists(dir) {
				if _, err := memory.Open(dir); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// withoutFetching returns a runtime for an estimate.
func (rt *Runtime) withoutFetching() *Runtime {
	own := *rt
	if _, hasImages := rt.Backend.(sandbox.ImageBuilder); hasImages {
		own.Backend = &unfetchingBackend{Backend: rt.Backend}
	}
	return &own
}

// An unfetchingBackend wraps a back end that has images. While envs are loaded, they use it to reach the
// images that were installed for them. Once refusing is set it starts nothing, because that may take a build of
// many minutes or a download of gigabytes.
type unfetchingBackend struct {
	sandbox.Backend
	refusing atomic.Bool
	refused  atomic.Int64
}

func (b *unfetchingBackend) refusal() error {
	if !b.refusing.Load() {
		return nil
	}
	b.refused.Add(1)
	return errors.New("a dry run tries no image")
}

func (b *unfetchingBackend) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Process, error) {
	if err := b.refusal(); err != nil {
		return nil, err
	}
	return b.Backend.Start(ctx, spec)
}

func (b *unfetchingBackend) Check(ctx context.Context, spec sandbox.Spec) (sandbox.Info, error) {
	if err := b.refusal(); err != nil {
		return sandbox.Info{}, err
	}
	return b.Backend.Check(ctx, spec)
}

func (b *unfetchingBackend) Build(ctx context.Context, build sandbox.Build) (string, error) {
	if err := b.refusal(); err != nil {
		return "", err
	}
	return b.Backend.(sandbox.ImageBuilder).Build(ctx, build)
}
