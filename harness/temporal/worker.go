package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/semaphore"

	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	listInterval = 2 * time.Second
	// A worker checks a notice that it refused again after recheckTime, because its env may have been
	// installed since. It forgets a notice that has not been listed for that long.
	recheckTime = 30 * time.Second
)

// A Worker says how a machine plays episodes.
type Worker struct {
	// Runtime has the envs, methods, sandbox and keys. A run chooses the addresses that its Connect
	// is given, so take that from connect.Worker, which keeps each key to its own server.
	Runtime *harness.Runtime
	// Sandbox, if not nil, returns the back end for a run that has this one, in place of the Runtime's.
	Sandbox func(context.Context, sandbox.Info) (sandbox.Backend, error)
	// Concurrency is how many episodes are played at once, over all runs. Zero means 4.
	Concurrency int
	// Log, if not nil, is told which runs are served and why others are not.
	Log func(text string)
}

// A workLoop holds the state of one call of Work.
type workLoop struct {
	Worker
	cluster   *Cluster
	ctx       context.Context // it ends when the worker stops taking episodes
	slots     *semaphore.Weighted
	following sync.WaitGroup

	mu   sync.Mutex
	seen map[string]time.Time // when each notice that is being followed was last listed
}

// Work plays episodes for every run on the task queue whose needs w meets. When ctx ends it takes no more,
// and returns nil once those under way have finished. It keeps running through outages of the server.
func (c *Cluster) Work(ctx context.Context, w Worker) error {
	if w.Concurrency = cmp.Or(w.Concurrency, 4); w.Concurrency < 1 || w.Runtime == nil {
		return input.Errorf("a worker needs a runtime, and a concurrency of at least 1")
	}
	s := &workLoop{Worker: w, cluster: c, ctx: ctx, slots: semaphore.NewWeighted(int64(w.Concurrency)), seen: map[string]time.Time{}}
	s.log("the worker %s is ready on the task queue %q, for %d episodes at once", c.identity, c.queue, w.Concurrency)
	answering := true
	every(ctx, listInterval, func() {
		ids, err := c.notices(ctx)
		if err != nil && answering && ctx.Err() == nil {
			s.log("waiting for Temporal, which does not answer: %v", err)
		}
		answering = err == nil
		s.mu.Lock()
		defer s.mu.Unlock()
		for id := range s.seen {
			if err != nil { // the listing failed, so every known notice is kept
				ids = append(ids, id)
			}
		}
		for _, id := range ids {
			if _, following := s.seen[id]; !following {
				s.following.Go(func() { s.followNotice(id) })
			}
			s.seen[id] = time.Now()
		}
	})
	s.log("taking no more episodes, and finishing those under way")
	s.following.Wait()
	return nil
}

func (s *workLoop) log(format string, args ...any) {
	if s.Log != nil {
		s.Log(fmt.Sprintf(format, args...))
	}
}

// notices lists the ids of the notices that are posted on the task queue.
func (c *Cluster) notices(ctx context.Context) (ids []string, _ error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus = 'Running' AND TaskQueue = '%s'", noticeWorkflow, c.queue),
	}
	for {
		page, err := c.client.ListWorkflow(ctx, request)
		for _, e := range page.GetExecutions() {
			ids = append(ids, e.GetExecution().GetWorkflowId())
		}
		if request.NextPageToken = page.GetNextPageToken(); err != nil || len(request.NextPageToken) == 0 {
			return ids, err
		}
	}
}

// followNotice serves a notice for as long as it is posted, or tells the run why this worker cannot.
func (s *workLoop) followNotice(id string) {
	ctx, gone := context.WithCancel(s.ctx)
	defer gone()
	go every(ctx, listInterval, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if time.Since(s.seen[id]) > recheckTime {
			delete(s.seen, id)
			gone()
		}
	})
	said := ""
	every(ctx, recheckTime, func() {
		err := s.serve(ctx, id)
		if err == nil || ctx.Err() != nil || err.Error() == said {
			return
		}
		said = err.Error()
		s.log("not taking the episodes of a run: %s", said)
		_ = retryOutages(ctx, func() error { // the run may be over
			return s.cluster.client.SignalWorkflow(ctx, id, "", refusalSignal, refusal{s.cluster.identity, fmt.Sprintf("%.2000s", said)})
		})
	})
}

// serve plays a notice's episodes until ctx ends, and then finishes those under way.
func (s *workLoop) serve(ctx context.Context, id string) (err error) {
	p := &episodeActivity{workLoop: s}
	if err := s.cluster.argument(ctx, id, &p.notice); err != nil {
		return err
	}
	if p.remoteWorker, err = s.newWorker(ctx, p.notice); err != nil {
		return err
	}
	defer p.remoteWorker.Close()
	failed := make(chan error, 1)
	w := worker.New(s.cluster.client, id, worker.Options{
		DisableWorkflowWorker: true, MaxConcurrentActivityExecutionSize: s.Concurrency, MaxConcurrentActivityTaskPollers: min(s.Concurrency, 8),
		WorkerStopTimeout: episodeLife, OnFatalError: func(err error) { failed <- err },
	})
	w.RegisterActivityWithOptions(p.play, activity.RegisterOptions{Name: playActivity})
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	s.log("serving a run that needs %s", p.notice.Summary)
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

func (s *workLoop) newWorker(ctx context.Context, n notice) (_ remote.Worker, err error) {
	packer, rt := s.cluster.packer(n.Probe != "", n.RunQueue), *s.Runtime
	if n.Probe != "" {
		if s.cluster.store == nil {
			return nil, errors.New("the run has a store, and it has none: give it --store")
		}
		if _, err := packer.Get(ctx, n.Probe); err != nil {
			return nil, fmt.Errorf("its --store is not the run's: %w", err)
		}
	}
	if s.Sandbox != nil {
		if rt.Backend, err = s.Sandbox(ctx, n.Sandbox); err != nil {
			return nil, err
		}
	}
	return rt.Station(ctx, n.Needs, packer)
}
