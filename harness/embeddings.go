package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/internal/tape"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// An embeddingStore has each batch of texts embedded once in a run folder. The stored batches are
// also the recording that a replay reads.
type embeddingStore struct {
	flights singleflight.Group
	mu      sync.Mutex
	recent  map[string]agent.Embeddings // batches of several texts, which episodes ask for again and again
}

type scopeEmbedder struct {
	scope *scope
	model Model
}

// Embed counts a query in the episode's cost. A memory's texts serve every episode, so they are in
// the ledger only.
func (e scopeEmbedder) Embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	store, name := e.scope.desk.embeddings, "journal/embeddings/"+digestOf(e.model.Name, texts)[:32]+".json"
	if used := e.scope.desk.embedded; used != nil {
		used.Store(name, true)
	}
	store.mu.Lock()
	vectors, ok := store.recent[name]
	store.mu.Unlock()
	if ok {
		return vectors, nil
	}
	value, err, _ := store.flights.Do(name, func() (any, error) { return e.load(ctx, name, texts) })
	if err != nil {
		return agent.Embeddings{}, err
	}
	vectors = value.(agent.Embeddings)
	if len(texts) == 1 {
		e.scope.count(memory.RoleEmbed, results.Spend{Usage: vectors.Usage, Cost: vectors.Cost})
		return vectors, nil
	}
	store.mu.Lock()
	defer store.mu.Unlock()
	if store.recent == nil || len(store.recent) >= 32 {
		store.recent = map[string]agent.Embeddings{}
	}
	store.recent[name] = vectors
	return vectors, nil
}

func (e scopeEmbedder) load(ctx context.Context, name string, texts []string) (vectors agent.Embeddings, err error) {
	d := e.scope.desk
	data, err := os.ReadFile(d.path(name))
	switch {
	case err == nil:
		err = json.Unmarshal(data, &vectors)
		return vectors, err
	case !errors.Is(err, fs.ErrNotExist):
		return vectors, err
	case d.replay != nil:
		if data, err = fs.ReadFile(d.replay, name); err != nil {
			return vectors, fmt.Errorf("%w: it holds no embeddings of these %d texts by %s", tape.ErrMiss, len(texts), e.model.Name)
		}
		err = json.Unmarshal(data, &vectors)
		vectors.Cost = new(0.0)
	default:
		vectors, err = d.models.retrier.Embedder(meteredEmbedder{e}).Embed(ctx, texts)
	}
	if err != nil {
		return vectors, err
	}
	return vectors, writeJSON(d.path(name), vectors, "")
}

type meteredEmbedder struct{ scopeEmbedder }

func (e meteredEmbedder) Embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	l, err := e.scope.desk.models.line(e.model)
	if err != nil {
		return agent.Embeddings{}, err
	}
	if l.Unusable != nil {
		return agent.Embeddings{}, input.Errorf("%w", l.Unusable)
	}
	if l.Embedder == nil {
		return agent.Embeddings{}, &agent.Fault{Kind: agent.FaultFatal, Message: e.model.Name + " is not an embedding model"}
	}
	return l.meter.Embed(ctx, e.scope.desk.account, e.scope.name, l.Embedder, texts)
}
