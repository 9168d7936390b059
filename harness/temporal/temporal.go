package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc/codes"

	"github.com/agentrt-go/agentrt/harness/internal/remote"
	"github.com/agentrt-go/agentrt/internal/input"
)

// Config says where a Cluster is. What it leaves empty is read as Temporal's own tools read it, from
// the TEMPORAL_ variables and temporal.toml; so are TLS and the API key.
type Config struct {
	// Address is the server's HOST:PORT.
	Address   string
	Namespace string
	// TaskQueue joins runs with their workers. Empty means TEMPORAL_TASK_QUEUE, or else "agentrt".
	TaskQueue string
	// Store is a folder that every machine shares, or s3://BUCKET/PREFIX, for memories and large
	// transcripts. With none they pass through Temporal.
	Store string
	// Heartbeat is the longest that a worker goes without reporting on one of this run's episodes. Temporal
	// Cloud bills each report, and fewer make a dead worker or a cancellation slower to be noticed. Zero means
	// 2 seconds. A worker follows each run's setting, and not its own.
	Heartbeat time.Duration
	// Getenv looks up settings and credentials. Nil means os.Getenv.
	Getenv func(string) string
}

// A Cluster is a connection to the runs and workers of one task queue. It is safe for concurrent use.
type Cluster struct {
	client    client.Client
	namespace string
	queue     string
	identity  string
	heartbeat time.Duration
	store     remote.Store // nil if there is none
}

// Dial connects to a Temporal server. The caller closes the Cluster.
func Dial(ctx context.Context, config Config) (*Cluster, error) {
	getenv := config.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: lookup(getenv)})
	if err != nil {
		return nil, input.Errorf("Temporal's settings: %w", err)
	}
	host, _ := os.Hostname() // the identity is only for people
	c := &Cluster{queue: cmp.Or(config.TaskQueue, getenv("TEMPORAL_TASK_QUEUE"), "agentrt"), identity: fmt.Sprintf("%d@%s", os.Getpid(), host)}
	if len(c.queue) > 200 || strings.ContainsAny(c.queue, `'"\`) {
		return nil, input.Errorf("a task queue's name may have 200 characters, and no quote or backslash")
	}
	if c.heartbeat = cmp.Or(config.Heartbeat, defaultHeartbeat); c.heartbeat < time.Second || c.heartbeat > 10*time.Minute {
		return nil, input.Errorf("the heartbeat is %s, but must be from 1s to 10m", c.heartbeat)
	}
	if c.store, err = openStore(ctx, config.Store, getenv); err != nil {
		return nil, input.Errorf("the store: %w", err)
	}
	options.HostPort = cmp.Or(config.Address, options.HostPort, client.DefaultHostPort)
	options.Namespace = cmp.Or(config.Namespace, options.Namespace, client.DefaultNamespace)
	if strings.HasPrefix(options.HostPort, "http://") || strings.HasPrefix(options.HostPort, "https://") {
		return nil, input.Errorf("write Temporal's address as HOST:PORT, such as localhost:7233; TEMPORAL_TLS=true turns TLS on")
	}
	c.namespace = options.Namespace
	options.Identity, options.Logger = c.identity, log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	options.ConnectionOptions.GetSystemInfoTimeout = 20 * time.Second
	if c.client, err = client.DialContext(ctx, options); err != nil {
		return nil, input.Errorf("cannot reach Temporal at %s (`temporal server start-dev` starts one): %w", options.HostPort, err)
	}
	if _, err := c.notices(ctx); err != nil && !isTransient(err) {
		c.Close()
		return nil, input.Errorf("cannot use the namespace %q at %s: %w", options.Namespace, options.HostPort, err)
	}
	return c, nil
}

// Close ends the connection.
func (c *Cluster) Close() { c.client.Close() }

type lookup func(string) string

func (l lookup) LookupEnv(name string) (string, bool) { return l(name), l(name) != "" }

func (l lookup) Environ() (entries []string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); l(name) != "" {
			entries = append(entries, name+"="+l(name))
		}
	}
	return entries
}

// isTransient reports whether an error means that the server is unavailable or busy.
func isTransient(err error) bool {
	switch serviceerror.ToStatus(err).Code() {
	case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Canceled, codes.Aborted:
		return true
	}
	return errors.Is(err, context.DeadlineExceeded)
}

func is[T error](err error) bool {
	_, ok := errors.AsType[T](err)
	return ok
}

// retryOutages repeats a request for as long as the server is unavailable. The SDK alone gives up after
// seconds.
func retryOutages(ctx context.Context, request func() error) error {
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval, waits.MaxInterval = 100*time.Millisecond, 2*time.Second
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		if err = request(); err != nil && !isTransient(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(0))
	return err
}

// start starts a workflow, or returns the running one that has the same id.
func (c *Cluster) start(ctx context.Context, options client.StartWorkflowOptions, workflow string, argument any) (run client.WorkflowRun, err error) {
	options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	err = retryOutages(ctx, func() error {
		run, err = c.client.ExecuteWorkflow(ctx, options, workflow, argument)
		return err
	})
	return run, err
}

// argument reads what a workflow was started with.
func (c *Cluster) argument(ctx context.Context, id string, into any) error {
	return retryOutages(ctx, func() error {
		events := c.client.GetWorkflowHistory(ctx, id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		if !events.HasNext() {
			return serviceerror.NewNotFound("the workflow has no history")
		}
		first, err := events.Next()
		if err != nil {
			return err
		}
		return converter.GetDefaultDataConverter().FromPayloads(first.GetWorkflowExecutionStartedEventAttributes().GetInput(), into)
	})
}

// every calls step now and after each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, step func()) {
	for ctx.Err() == nil {
		step()
		select {
		case <-time.After(interval):
		case <-ctx.Done():
		}
	}
}
