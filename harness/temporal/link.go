package temporal

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/agentrt-go/agentrt/harness/internal/remote"
)

const (
	watchInterval = 3 * time.Second
	watchTimeout  = 15 * time.Second
	// A run tells the user what it is waiting for once no episode has ended for quietTime, and then once a
	// minute.
	quietTime = 6 * time.Second
	// hostPollers is how many polls a run keeps open on each of its two queues of workflow tasks.
	hostPollers = 8
)

// A link is a run's side of a Cluster.
type link struct {
	*Cluster
	run      remote.Run
	runQueue string
	salt     string // makes this process's notices new, so that workers look at them afresh
	probe    string
	packer   *remote.Packer
	host     worker.Worker

	watching context.Context
	stop     context.CancelFunc
	watchers sync.WaitGroup

	mu     sync.Mutex
	posted map[string]*postedNotice // by id
	sent   int
}

// A postedNotice is a notice that this run has posted.
type postedNotice struct {
	id     string
	notice notice
	// The link's mutex guards these.
	out       map[string]int // the order in which outstanding dispatches were sent
	lastEnded time.Time
}

// Open makes a Cluster a Runtime's Workers, and is for the harness to call.
//
// Deprecated: only agentrt needs it. Set harness.Runtime.Workers to the Cluster instead.
func (c *Cluster) Open(ctx context.Context, run remote.Run) (_ remote.Link, err error) {
	l := &link{Cluster: c, run: run, runQueue: c.queue + "/" + run.ID, salt: rand.Text(), posted: map[string]*postedNotice{}}
	if l.packer = c.packer(c.store != nil, l.runQueue); c.store != nil {
		if l.probe, err = l.packer.Put(ctx, []byte(l.salt)); err != nil {
			return nil, fmt.Errorf("writing to the store: %w", err)
		}
	}
	// Requests for allowances arrive on the run's queue, and the ends of episodes on the SDK's sticky queue.
	// Only the autoscaling behaviour gives each queue its own pollers. With MaxConcurrentWorkflowTaskPollers
	// they share a pool, and after many episodes end together, all of it can wait on the empty sticky queue
	// for up to a minute, while the next episodes wait for their allowances.
	pollers := worker.NewPollerBehaviorAutoscaling(worker.PollerBehaviorAutoscalingOptions{
		InitialNumberOfPollers: hostPollers, MinimumNumberOfPollers: hostPollers, MaximumNumberOfPollers: hostPollers,
	})
	l.host = worker.New(c.client, l.runQueue, worker.Options{LocalActivityWorkerOnly: true, WorkflowTaskPollerBehavior: pollers, DeadlockDetectionTimeout: time.Minute})
	l.host.RegisterWorkflowWithOptions(episode, workflow.RegisterOptions{Name: episodeWorkflow})
	l.host.RegisterWorkflowWithOptions(l.ask, workflow.RegisterOptions{Name: askWorkflow})
	l.host.RegisterWorkflowWithOptions(blob, workflow.RegisterOptions{Name: blobWorkflow})
	if err := l.host.Start(); err != nil {
		return nil, fmt.Errorf("joining Temporal: %w", err)
	}
	l.watching, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	return l, nil
}

func (l *link) Place() string {
	store := "a store"
	if l.store == nil {
		store = "no store"
	}
	return fmt.Sprintf("the namespace %s, the task queue %s and %s", l.namespace, l.queue, store)
}

func (l *link) Packer() *remote.Packer { return l.packer }

func (l *link) grant(ctx context.Context, ask remote.AllowanceRequest) (remote.Grant, error) {
	return l.run.Grant(ctx, ask)
}

func (l *link) workflowID(dispatch string) string { return l.runQueue + "/episode/" + dispatch }

func (l *link) Send(ctx context.Context, dispatch string, needs remote.Needs, job remote.Payload) error {
	key, _ := json.Marshal([]any{l.salt, needs}) // plain data
	id := l.runQueue + "/needs/" + remote.Digest(key)[:16]
	l.mu.Lock()
	p := l.posted[id]
	if p == nil {
		p = &postedNotice{id: id, notice: notice{needs, l.runQueue, l.probe}, out: map[string]int{}}
		l.posted[id] = p
		l.watchers.Go(func() { l.watch(p) })
	}
	if len(p.out) == 0 {
		p.lastEnded = time.Now()
	}
	l.sent++
	p.out[dispatch] = l.sent
	l.mu.Unlock()
	_, err := l.start(ctx, client.StartWorkflowOptions{
		ID: l.workflowID(dispatch), TaskQueue: l.runQueue, WorkflowExecutionTimeout: episodeLife, WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		EnableEagerStart: true, // this process hosts the workflow, so its first task need not be queued
	}, episodeWorkflow, episodeInput{dispatch, id, job, l.heartbeat})
	return err
}

func (l *link) Await(ctx context.Context, dispatch string) (outcome remote.Outcome, err error) {
	err = retryOutages(ctx, func() error { return l.client.GetWorkflow(ctx, l.workflowID(dispatch), "").Get(ctx, &outcome) })
	switch {
	case is[*serviceerror.NotFound](err):
		outcome.Lost = "this Temporal server and task queue have no record of it"
	case is[*temporal.WorkflowExecutionError](err):
		outcome.Lost = err.Error()
	case err != nil:
		return outcome, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.posted {
		if _, ok := p.out[dispatch]; ok {
			delete(p.out, dispatch)
			p.lastEnded = time.Now()
		}
	}
	return outcome, nil
}

func (l *link) Peek(ctx context.Context, dispatch string) (status remote.Status, err error) {
	err = retryOutages(ctx, func() error {
		d, err := l.client.DescribeWorkflow(ctx, l.workflowID(dispatch), "")
		if err != nil || len(d.RawResponse.GetPendingActivities()) == 0 {
			return err
		}
		a := d.RawResponse.GetPendingActivities()[0]
		status.Queued, status.Attempt = a.GetState() == enums.PENDING_ACTIVITY_STATE_SCHEDULED, int(a.GetAttempt())
		return converter.GetDefaultDataConverter().FromPayloads(a.GetHeartbeatDetails(), &status.Charges)
	})
	return status, unlessGone(err)
}

func (l *link) Cancel(ctx context.Context, dispatch string) error {
	return unlessGone(retryOutages(ctx, func() error { return l.client.CancelWorkflow(ctx, l.workflowID(dispatch), "") }))
}

// unlessGone ignores the error for a workflow that has ended or never began, because Await reports that
// case.
func unlessGone(err error) error {
	if is[*serviceerror.NotFound](err) {
		return nil
	}
	return err
}

func (l *link) Close() {
	l.stop()
	l.watchers.Wait()
	l.host.Stop()
}

// watch keeps a notice posted. It tells the user when workers refuse it and when episodes are waiting for a
// worker.
func (l *link) watch(p *postedNotice) {
	var nextWarning time.Time
	say := func(format string, args ...any) {
		if time.Now().After(nextWarning) && l.watching.Err() == nil {
			nextWarning = time.Now().Add(time.Minute)
			l.run.Warn(fmt.Sprintf(format, args...))
		}
	}
	heard := map[string]bool{}
	every(l.watching, watchInterval, func() {
		ctx, cancel := context.WithTimeout(l.watching, watchTimeout)
		defer cancel()
		if _, err := l.start(ctx, client.StartWorkflowOptions{ID: p.id, TaskQueue: l.queue, WorkflowExecutionTimeout: noticeLife}, noticeWorkflow, p.notice); err != nil {
			say("waiting for Temporal, which does not answer: %v", err)
			return
		}
		for _, r := range l.refusals(ctx, p.id) {
			if !heard[r.Reason] { // many workers may give the same reason, which is reported once
				heard[r.Reason] = true
				l.run.Warn(fmt.Sprintf("the worker %s does not take this run's episodes: %.600s", r.Worker, r.Reason))
			}
		}
		if oldest, count := l.stalled(p); count > 0 {
			if status, err := l.Peek(ctx, oldest); err == nil && status.Queued {
				say("waiting for a free worker on the task queue %q with %s; `agentrt worker` starts one", l.queue, p.notice.Summary)
			}
		}
	})
	ctx, cancel := context.WithTimeout(context.Background(), watchInterval)
	defer cancel()
	_ = l.client.TerminateWorkflow(ctx, p.id, "", "the run has ended") // otherwise it expires
}

// stalled returns the oldest outstanding dispatch and the number of outstanding dispatches, if none has
// ended lately.
func (l *link) stalled(p *postedNotice) (oldest string, count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(p.out) == 0 || time.Since(p.lastEnded) < quietTime {
		return "", 0
	}
	return slices.MinFunc(slices.Collect(maps.Keys(p.out)), func(a, b string) int { return p.out[a] - p.out[b] }), len(p.out)
}

// refusals returns as many of a notice's refusals as can be read just now.
func (l *link) refusals(ctx context.Context, id string) (all []refusal) {
	for events := l.client.GetWorkflowHistory(ctx, id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			break
		}
		var r refusal
		if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal != nil && converter.GetDefaultDataConverter().FromPayloads(signal.GetInput(), &r) == nil {
			all = append(all, r)
		}
	}
	return all
}
