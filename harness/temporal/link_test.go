package temporal

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"github.com/agentrt-go/agentrt/harness/internal/remote"
)

// staleBacklog is a server whose sticky queue has one task, which says that more are waiting. A real server
// says that of the last of several tasks that were queued together.
type staleBacklog struct {
	workflowservice.UnimplementedWorkflowServiceServer
	sent     atomic.Bool
	complete func()
	done     chan struct{} // closed once that task is completed
	polls    chan struct{} // receives each later poll of the ordinary queue
}

func (*staleBacklog) DescribeNamespace(context.Context, *workflowservice.DescribeNamespaceRequest) (*workflowservice.DescribeNamespaceResponse, error) {
	return &workflowservice.DescribeNamespaceResponse{}, nil
}

func (s *staleBacklog) PollWorkflowTaskQueue(ctx context.Context, poll *workflowservice.PollWorkflowTaskQueueRequest) (*workflowservice.PollWorkflowTaskQueueResponse, error) {
	if poll.GetTaskQueue().GetKind() != enums.TASK_QUEUE_KIND_STICKY {
		select {
		case <-s.done:
		case <-ctx.Done():
		}
		select {
		case s.polls <- struct{}{}:
		case <-ctx.Done():
		}
		return &workflowservice.PollWorkflowTaskQueueResponse{}, nil
	}
	if s.sent.Swap(true) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	kind := &common.WorkflowType{Name: blobWorkflow}
	started := &history.HistoryEvent_WorkflowExecutionStartedEventAttributes{
		WorkflowExecutionStartedEventAttributes: &history.WorkflowExecutionStartedEventAttributes{WorkflowType: kind, TaskQueue: poll.GetTaskQueue()},
	}
	return &workflowservice.PollWorkflowTaskQueueResponse{
		BacklogCountHint: 5, TaskToken: []byte("task"), WorkflowType: kind, WorkflowExecution: &common.WorkflowExecution{WorkflowId: "w", RunId: "r"}, StartedEventId: 3,
		History: &history.History{Events: []*history.HistoryEvent{
			{EventId: 1, EventType: enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED, Attributes: started},
			{EventId: 2, EventType: enums.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED},
			{EventId: 3, EventType: enums.EVENT_TYPE_WORKFLOW_TASK_STARTED},
		}},
	}, nil
}

func (s *staleBacklog) RespondWorkflowTaskCompleted(context.Context, *workflowservice.RespondWorkflowTaskCompletedRequest) (*workflowservice.RespondWorkflowTaskCompletedResponse, error) {
	s.complete()
	return &workflowservice.RespondWorkflowTaskCompletedResponse{}, nil
}

// Requests for allowances arrive on the ordinary queue, so episodes stand still while it is not polled.
func TestARunKeepsPollingItsQueueAfterABacklogOnTheStickyOne(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	fake := &staleBacklog{done: make(chan struct{}), polls: make(chan struct{})}
	fake.complete = sync.OnceFunc(func() { close(fake.done) })
	server := grpc.NewServer()
	workflowservice.RegisterWorkflowServiceServer(server, fake)
	go func() { _ = server.Serve(listener) }() // Stop ends it
	defer server.Stop()

	connection, err := client.DialContext(t.Context(), client.Options{HostPort: listener.Addr().String()})
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	l, err := (&Cluster{client: connection, queue: "q"}).Open(t.Context(), remote.Run{ID: "run"})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	for polls := range 4 * hostPollers {
		select {
		case <-fake.polls:
		case <-time.After(20 * time.Second):
			t.Fatalf("the run stopped polling its queue after %d polls", polls)
		}
	}
}
