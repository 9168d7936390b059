package runner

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
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/recording"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
)

// An EmbeddingCache makes sure that each batch of texts is embedded only once in a run folder. A replay
// reads its embeddings from the same stored batches. The zero value is ready to use.
type EmbeddingCache struct {
	flights singleflight.Group
	mu      sync.Mutex
	recent  map[string]agent.Embeddings // batches of several texts, which episodes ask for again and again
}

type attemptEmbedder struct {
	attempt *Attempt
	model   clients.Model
}

// Embed adds the cost of a single query to the episode's cost. A batch of a memory's texts serves every
// episode, so its cost appears only in the ledger.
func (e attemptEmbedder) Embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	cache, name := e.attempt.runner.Embeddings, "journal/embeddings/"+runfolder.Digest(e.model.Name, texts)[:32]+".json"
	if used := e.attempt.runner.UsedEmbeddings; used != nil {
		used.Store(name, true)
	}
	cache.mu.Lock()
	vectors, ok := cache.recent[name]
	cache.mu.Unlock()
	if ok {
		return vectors, nil
	}
	value, err, _ := cache.flights.Do(name, func() (any, error) { return e.load(ctx, name, texts) })
	if err != nil {
		return agent.Embeddings{}, err
	}
	vectors = value.(agent.Embeddings)
	if len(texts) == 1 {
		e.attempt.count(memory.RoleEmbed, results.Spend{Usage: vectors.Usage, Cost: vectors.Cost})
		return vectors, nil
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.recent == nil || len(cache.recent) >= 32 {
		cache.recent = map[string]agent.Embeddings{}
	}
	cache.recent[name] = vectors
	return vectors, nil
}

func (e attemptEmbedder) load(ctx context.Context, name string, texts []string) (vectors agent.Embeddings, err error) {
	r := e.attempt.runner
	data, err := os.ReadFile(r.Folder.Path(name))
	switch {
	case err == nil:
		err = json.Unmarshal(data, &vectors)
		return vectors, err
	case !errors.Is(err, fs.ErrNotExist):
		return vectors, err
	case r.Replay != nil:
		if data, err = fs.ReadFile(r.Replay, name); err != nil {
			return vectors, fmt.Errorf("%w: it holds no embeddings of these %d texts by %s", recording.ErrMiss, len(texts), e.model.Name)
		}
		err = json.Unmarshal(data, &vectors)
		vectors.Cost = new(0.0)
	default:
		vectors, err = r.Clients.Embedder(e.model, r.Account, e.attempt.name).Embed(ctx, texts)
	}
	if err != nil {
		return vectors, err
	}
	return vectors, runfolder.WriteJSON(r.Folder.Path(name), vectors, "")
}
