// Package runner plays one episode: it opens the world, asks the advisor, runs the agent loop and
// grades the result, writing the transcript and the recording as it goes. A builder's journaled calls
// are recorded and charged in the same way, through an [Attempt].
//
// It knows nothing of experiments or workers. A run and a worker both use it, so an episode is played
// in the same way on either.
package runner

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/recording"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/prompts"
	"github.com/agentrt-go/agentrt/sandbox"
)

// Instrument is given an episode's agent before it runs; see harness.Runtime.
type Instrument = func(ctx context.Context, transcript string, a agent.Agent) (context.Context, agent.Agent, func(agent.Run, error))

// A Runner runs episodes and saves their transcripts. It is safe for concurrent use.
type Runner struct {
	Folder  runfolder.Folder
	Backend sandbox.Backend // nil if the agent has no shell
	// Advisor returns the advisor of the named method, with these settings applied.
	Advisor func(method string, settings json.RawMessage) (memory.Advisor, error)
	Clients *clients.Set
	Account ledger.Account // every model call is charged to it
	Replay  fs.FS          // the run folder that replies are taken from, or nil to call the models
	// Watch, if not nil, sees each line of each transcript as it is written.
	Watch      func(transcript string, record results.Record)
	Instrument Instrument // may be nil

	Mounts     *MountCheck
	Embeddings *EmbeddingCache
	// UsedEmbeddings, if not nil, collects the file names of the batches of embeddings that are used.
	UsedEmbeddings *sync.Map
}

// A Job describes one episode to play. It is plain data, so that it can be sent to a worker.
type Job struct {
	Name    string                   `json:"name"` // the name of its files in the run folder
	Source  envs.Source              `json:"source"`
	Models  map[string]clients.Model `json:"models"`
	Limits  results.Limits           `json:"limits"`
	Prompts prompts.Set              `json:"prompts,omitempty"`
	Seed    int64                    `json:"seed"`
	memory.Attempt
	// Advisor, if not nil, replaces the method's. Such a job cannot be sent to a worker.
	Advisor OnlineAdvisor `json:"-"`
	// Journal is the advisor's. A worker has none.
	Journal memory.Journal `json:"-"`
}

// An OnlineAdvisor advises from a memory that is still learning.
type OnlineAdvisor interface {
	memory.Advisor
	// Embedder returns the embedder to use in place of the episode's own.
	Embedder(episode agent.Embedder) agent.Embedder
}

// Play plays a job and grades it. If an earlier attempt failed only while it was being graded, that attempt
// is replayed and only the grading is paid for again. After an error, the result has the status error, and
// the attempt's files are still under the job's name.
func (r *Runner) Play(ctx context.Context, env envs.Env, j Job) (results.Result, error) {
	if regrade := r.Folder.Ungraded(j.Name); regrade != nil && r.Replay == nil {
		result, err := r.playOnce(ctx, env, j, regrade)
		if !errors.Is(err, recording.ErrMiss) {
			return result, err
		}
		if _, err := r.Folder.SetAside(j.Name); err != nil { // the world did not behave as recorded, so the episode is played again
			return result, err
		}
	}
	return r.playOnce(ctx, env, j, nil)
}

func (r *Runner) playOnce(ctx context.Context, env envs.Env, j Job, regrade []recording.Entry) (results.Result, error) {
	a, err := r.Begin(j.Name, regrade)
	if err != nil {
		return results.Result{Status: results.StatusError, Error: err.Error()}, err
	}
	e := &episode{Job: j, attempt: a, models: a.Models(j.Models), result: results.Result{Status: results.StatusOK}}
	// A world that is being shut down may report a failure that is not the agent's, so a cancelled episode
	// with no score is an error.
	if err = e.run(ctx, env); err == nil && ctx.Err() != nil && e.result.Score == 0 {
		err = context.Cause(ctx)
	}
	if err != nil {
		e.result = results.Result{Status: results.StatusError, Error: err.Error(), Turns: e.result.Turns, Descended: e.result.Descended}
	}
	e.result.Spend, e.result.Roles = a.Spent()
	// The last line of the transcript marks the episode as finished, so the recording must be on disk before
	// it is written.
	failure := a.recorder.Sync()
	if failure == nil {
		failure = a.Write(results.Record{Event: agent.Event{Kind: results.KindEnd, Turn: e.result.Turns}, End: &e.result})
	}
	return e.result, errors.Join(err, failure, a.Close())
}

// CloseEnv closes an env, if it has anything to close.
func CloseEnv(env envs.Env) {
	if closer, ok := env.(io.Closer); ok {
		_ = closer.Close() // nothing is left to save
	}
}
