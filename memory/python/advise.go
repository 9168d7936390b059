package python

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// An advisor advises from a frozen memory.
type advisor struct {
	settings
	loader     *Loader
	embeddings bool
}

func (a advisor) Configure(changes json.RawMessage) (_ any, err error) {
	a.settings, err = a.with(changes)
	return a, err
}

func (a advisor) Needs(int) (memory.Needs, error) {
	return memory.Needs{Selective: true, Embeddings: a.embeddings}, nil
}

// frozen is the process that has loaded one memory.
type frozen struct {
	mu      sync.Mutex
	process *process // nil until it is needed, and after a failure
}

func (f *frozen) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.process != nil {
		f.process.close()
		f.process = nil
	}
}

func (a advisor) Advise(ctx context.Context, s memory.Situation) (advice memory.Advice, err error) {
	own, _ := a.MarshalJSON() // the settings came from JSON
	key := s.Memory.Digest + string(own)
	a.loader.mu.Lock()
	if a.loader.advising[key] == nil {
		a.loader.advising[key] = &frozen{}
	}
	f := a.loader.advising[key]
	a.loader.mu.Unlock()

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.process == nil {
		var built storedSettings
		_ = json.Unmarshal(s.Memory.Settings, &built) // another method's memory is refused for having no state
		// Journaling these calls gives a resumed or restarted process the state that the first one had, at no cost.
		loading := func(step string) *services {
			if s.Journal == nil {
				return episodeServices(s)
			}
			return journaled(&memory.Lab{Journal: s.Journal, Embeddings: s.Models.Embedder != nil}, "advisor-"+step, s.Memory.Digest)
		}
		if f.process, err = a.open(ctx, "", "advise", s.Memory, loading, built.Settings, a.values); err != nil {
			return advice, err
		}
	}
	if advice, err = f.process.advise(ctx, s); err != nil {
		f.process.close()
		f.process = nil
	}
	return advice, err
}

func episodeServices(s memory.Situation) *services {
	return &services{model: s.Models.For, embedder: s.Models.Embedder}
}

func (p *process) advise(ctx context.Context, s memory.Situation) (advice memory.Advice, err error) {
	err = p.do(ctx, "advise", fmt.Sprint(s.Seed), object{"goal": s.Goal, "labels": s.Labels}, &advice.System, episodeServices(s))
	return advice, err
}

// open starts an instance of the method and, if from is not nil, has it load a copy of that memory's state.
func (f *file) open(ctx context.Context, scratch, seed string, from *memory.Memory, with func(step string) *services, settings ...map[string]any) (*process, error) {
	if from != nil && from.State() == nil {
		return nil, input.Errorf("%s loads what its own save wrote, and this memory has no such state: give one that it built", f.name)
	}
	p, err := f.start(scratch)
	if err != nil {
		return nil, err
	}
	all := map[string]any{}
	for _, some := range settings {
		maps.Copy(all, some)
	}
	err = p.do(ctx, "start", seed, object{"settings": all, "folder": filepath.Join(p.dir, "work")}, nil, with("start"))
	if dir := filepath.Join(p.dir, "loaded"); err == nil && from != nil {
		if err = os.CopyFS(dir, from.State()); err == nil {
			err = p.do(ctx, "load", seed, dir, nil, with("load"))
		}
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}
