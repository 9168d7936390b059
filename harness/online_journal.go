package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/memory"
)

// holdsSlot marks the context of work that already has a slot in the pool, and would wait for ever for a
// second one.
type holdsSlot struct{}

// An onlineJournal is the journal of one online trial.
type onlineJournal struct {
	*journal
	hideGrades bool
	vectors    sync.Map // by text
}

// shown returns what a learner may know of an episode. With no feedback that is not how it ended either,
// unless at a limit, since some envs end an episode only when it succeeds.
func (j *onlineJournal) shown(e memory.Episode) memory.Episode {
	if j.hideGrades {
		e.Success, e.GradedBy, e.Ungraded = false, "", true
		if !strings.HasSuffix(e.EndedBy, "_limit") {
			e.EndedBy = ""
		}
	}
	return e
}

func (j *onlineJournal) Solve(ctx context.Context, key string, attempt memory.Attempt) (memory.Episode, error) {
	e, err := j.journal.Solve(ctx, key, attempt)
	return j.shown(e), err
}

// Do also stores a provider's refusal, so that a resumed learner takes the path that it took before.
func (j *onlineJournal) Do(ctx context.Context, key string, input any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	type answer struct {
		Result  json.RawMessage `json:"result,omitempty"`
		Refusal *agent.Fault    `json:"refusal,omitempty"`
	}
	var online any = []any{"online", input}
	if scoped, ok := input.(memory.RoleInput); ok {
		scoped.Input = online
		online = scoped
	}
	a, err := memory.Do(ctx, j.journal, key, online, func(ctx context.Context, kit memory.Kit) (answer, error) {
		result, err := work(ctx, kit)
		if fault, ok := errors.AsType[*agent.Fault](err); ok && ask.Refused(err) {
			return answer{Refusal: fault}, nil
		}
		return answer{Result: result}, err
	})
	if a.Refusal != nil {
		return nil, fmt.Errorf("%s: %w", key, a.Refusal)
	}
	return a.Result, err
}

// advisor returns an advisor with no mounts, which embeds each of the memory's texts once. An advisor asks
// for all of them in one request, which would otherwise be paid for again whenever the memory had grown.
func (j *onlineJournal) advisor(lab *memory.Lab, inner memory.Advisor) onlineAdvisor {
	return onlineAdvisor{inner, j, lab.Embedder("embed/memory")}
}

type onlineAdvisor struct {
	memory.Advisor
	journal   *onlineJournal
	journaled agent.Embedder
}

func (a onlineAdvisor) Needs(turns int) (memory.Needs, error) {
	if planner, ok := a.Advisor.(memory.Planner); ok {
		return planner.Needs(turns)
	}
	return memory.Needs{}, nil
}

// Embedder wraps an episode's embedder, which still gets single queries.
func (a onlineAdvisor) Embedder(episode agent.Embedder) agent.Embedder {
	return textEmbedder{a, episode}
}

type textEmbedder struct {
	onlineAdvisor
	episode agent.Embedder
}

func (e textEmbedder) Embed(ctx context.Context, texts []string) (all agent.Embeddings, err error) {
	if len(texts) == 1 {
		return e.episode.Embed(ctx, texts)
	}
	for _, text := range texts {
		vectors, ok := e.journal.vectors.Load(text)
		if !ok {
			one, err := e.journaled.Embed(ctx, []string{text})
			if err != nil {
				return all, err
			}
			vectors, _ = e.journal.vectors.LoadOrStore(text, one.Vectors)
		}
		all.Vectors = append(all.Vectors, vectors.([][]float32)...)
	}
	return all, nil
}
