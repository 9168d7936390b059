package store

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/scratch"
	"github.com/agentrt-go/agentrt/memory"
)

// Method returns a store's own learning and advice as a method for online experiments. Each pass has a
// store of its own, with one tenant, no subjects and no comparison arm.
func Method() memory.Method {
	return memory.Method{
		Name: "store", Summary: "a store's own learning and advice; online only", Builder: onlineBuilder{}, Advisor: adviceSettings{Tokens: 3000},
		Prompts: []string{"store", "wikitrace", "memory"},
	}
}

var errOnlineOnly = input.Errorf("the method store learns only online: add --online")

type adviceSettings struct {
	// Tokens is as in [Options].
	Tokens int `json:"tokens"`
}

func (a adviceSettings) Needs(int) (memory.Needs, error) {
	if a.Tokens < leastTokens {
		return memory.Needs{}, input.Errorf("%d tokens have no room for a lesson: allow at least %d", a.Tokens, leastTokens)
	}
	return memory.Needs{Selective: true}, nil
}

func (adviceSettings) Advise(context.Context, memory.Situation) (memory.Advice, error) {
	return memory.Advice{}, errOnlineOnly
}

type onlineBuilder struct{}

func (onlineBuilder) Plan(tasks int) (memory.Plan, error) {
	return memory.Plan{Name: "store", OnlineOnly: true, Calls: memory.Range{Low: tasks, High: 4 * tasks}}, nil
}

func (onlineBuilder) Build(context.Context, *memory.Lab) (*memory.Draft, error) {
	return nil, errOnlineOnly
}

func (onlineBuilder) Start(ctx context.Context, lab *memory.Lab, from *memory.Memory, advisor memory.Advisor) (memory.Online, error) {
	settings, _ := advisor.(adviceSettings) // with another advisor, the store's default holds
	dir, err := scratch.New(lab.Scratch, "store")
	if err != nil {
		return nil, err
	}
	o := Options{Tokens: settings.Tokens, Idle: -1, Seed: uint64(lab.Seed)<<1 | 1, Prompts: lab.Prompts, Log: slog.New(slog.DiscardHandler)}
	if lab.Embeddings {
		o.Embedder, o.EmbedderName = callersEmbedder{}, memory.RoleEmbed
	}
	p := &pass{lab: lab, dir: dir}
	if p.store, err = Open(ctx, filepath.Join(dir.Path, "store.db"), o); err != nil {
		dir.Remove()
		return nil, err
	}
	if p.empty, err = new(memory.Draft).Memory(); err == nil && from != nil {
		if p.notes, err = p.store.Seed(ctx, "", from); err == nil {
			err = p.Learn(ctx, nil)
		}
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// A pass is a store that learns from one order of the test tasks.
type pass struct {
	store *Store
	lab   *memory.Lab
	dir   *scratch.Dir
	empty *memory.Memory // stands for the store, which an advisor reads directly
	notes []string
}

func (p *pass) Current() (*memory.Memory, memory.Advisor, error) { return p.empty, p, nil }

// Advise chooses as [Store.Begin] does, and writes nothing, so that the order in which episodes begin
// cannot change what is learnt.
func (p *pass) Advise(ctx context.Context, s memory.Situation) (advice memory.Advice, err error) {
	err = withEmbedder(ctx, s.Models.Embedder, func(ctx context.Context) error {
		start := Start{Goal: s.Goal}
		r, err := p.store.draft(&start, true)
		if err != nil {
			return err
		}
		chosen, err := p.store.plan(ctx, start, r)
		advice = chosen.advice
		return err
	})
	for i, tool := range advice.Tools {
		advice.Tools[i].Run = func(ctx context.Context, arguments json.RawMessage) (result agent.Result, err error) {
			err = withEmbedder(ctx, s.Models.Embedder, func(ctx context.Context) (err error) {
				result, err = tool.Run(ctx, arguments)
				return err
			})
			return result, err
		}
	}
	return advice, err
}

func (p *pass) Learn(ctx context.Context, episodes []memory.Episode) error {
	return withEmbedder(ctx, p.lab.Embedder("store/embed"), func(ctx context.Context) error {
		key := "store/seed"
		for _, e := range episodes {
			key = "store/" + e.Task
			graded := !e.Ungraded
			e.Ungraded = false // the store keeps that itself
			if _, _, err := p.store.Add(ctx, Record{Key: key, Episode: e, Graded: graded}); err != nil {
				return err
			}
		}
		return p.store.Learn(ctx, p.lab.Model(key, memory.RoleAux))
	})
}

func (p *pass) Draft(ctx context.Context) (*memory.Draft, error) {
	m, err := p.store.Snapshot(ctx, "", "")
	if err != nil {
		return nil, err
	}
	draft, err := m.Draft()
	if err == nil {
		draft.Notes = append(draft.Notes, p.notes...)
	}
	return draft, err
}

func (p *pass) Close() error {
	defer p.dir.Remove()
	return p.store.Close()
}

// callersEmbedder embeds with the embedder that [withEmbedder] put in the context, so that each call is
// charged to the episode or the learning that made it.
type callersEmbedder struct{}

type lentEmbedder struct {
	agent.Embedder
	failure error
}

func (callersEmbedder) Embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	lent, ok := ctx.Value(callersEmbedder{}).(*lentEmbedder)
	if !ok || lent.Embedder == nil {
		return agent.Embeddings{}, errors.New("no embedder was given")
	}
	vectors, err := lent.Embed(ctx, texts)
	lent.failure = errors.Join(lent.failure, err)
	return vectors, err
}

// withEmbedder fails if the embedder does. A store would go on by words alone, and an experiment's result
// would then depend on the fault.
func withEmbedder(ctx context.Context, embedder agent.Embedder, work func(context.Context) error) error {
	lent := &lentEmbedder{Embedder: embedder}
	if err := work(context.WithValue(ctx, callersEmbedder{}, lent)); err != nil {
		return err
	}
	return lent.failure
}
