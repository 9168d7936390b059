package memory

import (
	"context"
	"fmt"
	"io/fs"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
)

// A Learner is a Builder that can also learn online: from each test episode, once it is graded.
type Learner interface {
	// Start begins one pass over the test tasks, from a memory or, if from is nil, from nothing.
	// advisor is the method's own, with the arm's settings.
	Start(ctx context.Context, lab *Lab, from *Memory, advisor Advisor) (Online, error)
}

// An Online is a memory that is learning. A pass is resumed by starting it again and giving it the same
// episodes, so it must be deterministic as a Builder is, and giving advice must not change it. None of its
// methods is called while an episode that it advises is running.
type Online interface {
	// Current returns what advises the next episodes. A nil Memory means no advice.
	Current() (*Memory, Advisor, error)
	// Learn takes the next episodes, in order. The Lab's Tasks are then theirs.
	Learn(ctx context.Context, episodes []Episode) error
	// Draft returns all that has been learnt.
	Draft(ctx context.Context) (*Draft, error)
	Close() error
}

// Grow returns an Online whose whole state is a Draft, which learn changes. Its advisor gets no mounts, so
// an agent descends through [Memory.Tools].
func Grow(from *Memory, advisor Advisor, learn func(context.Context, *Draft, []Episode) error) (Online, error) {
	g := &growing{draft: &Draft{}, advisor: advisor, learn: learn}
	var err error
	if from != nil {
		g.draft, err = from.Draft()
	}
	return g, err
}

type growing struct {
	draft   *Draft
	advisor Advisor
	learn   func(context.Context, *Draft, []Episode) error

	lessons  int            // the next lesson's number
	episodes map[string]int // index in the draft's episodes, by id
}

func (g *growing) Learn(ctx context.Context, episodes []Episode) error {
	err := g.learn(ctx, g.draft, episodes)
	g.index()
	return err
}

// index gives ids to new lessons, which keep them even if later ones are put before them.
func (g *growing) index() {
	d := g.draft
	if g.episodes == nil {
		g.episodes = map[string]int{}
		for _, l := range d.Lessons {
			if l.ID != "" {
				g.lessons = max(g.lessons, number(l.ID)+1)
			}
		}
	}
	for i := range d.Lessons {
		if d.Lessons[i].ID == "" {
			d.Lessons[i].ID = fmt.Sprintf("insight-%04d", g.lessons)
			g.lessons++
		}
	}
	for i := len(g.episodes); i < len(d.Episodes); i++ {
		g.episodes[d.Episodes[i].ID] = i
	}
}

// Current copies nothing, and renders the memory's pages only if an agent reads one.
func (g *growing) Current() (*Memory, Advisor, error) {
	if g.index(); len(g.draft.Lessons) == 0 {
		return nil, nil, nil
	}
	return &Memory{
		Lessons: g.draft.Lessons, Episodes: g.draft.Episodes, episodes: g.episodes, derived: &sync.Map{},
		files: lazyFiles(sync.OnceValues(g.draft.Memory)), holdsTurns: true,
	}, g.advisor, nil
}

func (g *growing) Draft(context.Context) (*Draft, error) { return g.draft, nil }

func (g *growing) Close() error { return nil }

type lazyFiles func() (*Memory, error)

func (f lazyFiles) Open(name string) (fs.File, error) {
	m, err := f()
	if err != nil {
		return nil, err
	}
	return m.files.Open(name)
}

// Embedder returns the embedding model, with its requests journaled under key, or nil if there is none.
func (l *Lab) Embedder(key string) agent.Embedder {
	if !l.Embeddings {
		return nil
	}
	return labEmbedder{l, key}
}

type labEmbedder struct {
	lab *Lab
	key string
}

func (e labEmbedder) Embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	return Do(ctx, e.lab, e.key, RoleInput{Input: texts, Roles: []string{RoleEmbed}}, func(ctx context.Context, kit Kit) (agent.Embeddings, error) {
		return kit.Models.Embedder.Embed(ctx, texts)
	})
}
