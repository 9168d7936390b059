package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentrt-go/agentrt/sandbox"
)

const (
	// maxReply bounds all that a server sends from one request to the next, notifications included.
	maxReply = 4 << 20
	// startTimeout is the least time that a server gets to start, however short its limit on calls.
	startTimeout = time.Minute
	// grace is how long a server that has stopped reading or answering gets before it is killed.
	grace = 5 * time.Second
)

var errFlood = fmt.Errorf("the server sent more than %d MiB for one request", maxReply>>20)

// A server is one running MCP server. Nothing that it sends is trusted.
type server struct {
	stream  *stream
	session *sdk.ClientSession
	timeout time.Duration
	tools   []serverTool
}

// A stream is a server's process, with a limit on how many bytes it may send.
type stream struct {
	sandbox.Process
	allowance atomic.Int64
	flooded   atomic.Bool
	broken    atomic.Bool
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.Process.Read(p)
	if s.allowance.Add(-int64(n)) < 0 {
		s.flooded.Store(true)
		n, err = 0, errFlood
	}
	if err != nil {
		s.broken.Store(true)
	}
	return n, err
}

func (s *stream) Write(p []byte) (int, error) {
	n, err := s.Process.Write(p)
	if err != nil {
		s.broken.Store(true)
	}
	return n, err
}

// unclosed keeps the SDK from killing the process before its final error output has been read.
type unclosed struct{ io.ReadWriter }

func (unclosed) Close() error { return nil }

// lastWithInitialize is the newest version of MCP that begins with initialize, and not with server/discover.
const lastWithInitialize = "2025-11-25"

// connect starts a server and greets it in a version of MCP, by default the newest. exited says that the
// server ended by itself meanwhile.
func connect(ctx context.Context, backend sandbox.Backend, spec sandbox.Spec, timeout time.Duration, version string) (_ *server, exited bool, _ error) {
	process, err := backend.Start(ctx, spec)
	if err != nil {
		return nil, false, err
	}
	s := &server{stream: &stream{Process: process}, timeout: timeout}
	// With no capabilities, the server can ask for neither a model's reply nor the user's.
	client := sdk.NewClient(&sdk.Implementation{Name: "agentrt", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	transport := &sdk.IOTransport{Reader: unclosed{s.stream}, Writer: unclosed{s.stream}}
	err = s.request(ctx, max(timeout, startTimeout), func(ctx context.Context) (err error) {
		s.session, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
		return err
	})
	if err != nil {
		exited = s.stream.broken.Load() && !s.stream.flooded.Load() && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded)
		_, err = s.explain(ctx, err)
		return nil, exited, errors.Join(err, s.Close())
	}
	return s, false, nil
}

// request runs one exchange with the server under the limits on size and time. If the server does not read its
// input, a write to it ends only when the server is killed.
func (s *server) request(ctx context.Context, timeout time.Duration, exchange func(context.Context) error) error {
	s.stream.allowance.Store(maxReply)
	kill := func() { _ = s.stream.Close() } // Close reports any error again
	defer context.AfterFunc(ctx, kill)()
	defer time.AfterFunc(timeout+grace, kill).Stop()
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := exchange(bounded); err != nil {
		return cmp.Or(context.Cause(ctx), bounded.Err(), err)
	}
	return nil
}

// explain stops a server that has failed, and uses its exit status and error output to say why.
func (s *server) explain(ctx context.Context, cause error) (outOfMemory bool, _ error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	died := s.stream.broken.Load() && !s.stream.flooded.Load()
	if !died {
		_ = s.stream.Close() // Close reports any error again
	}
	waiting, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	exit, err := s.stream.Wait(waiting)
	switch {
	case s.stream.flooded.Load():
		cause = errFlood
	case errors.Is(cause, context.DeadlineExceeded):
		cause = errors.New("the server did not answer in time; it has no network, must speak MCP on standard input and output, and may need a higher timeout_sec")
	case died && err == nil:
		cause = fmt.Errorf("the server ended with status %d", exit.Status)
	case !died:
		cause = fmt.Errorf("the server's answer is not MCP, or is a refusal (its logs must go to standard error): %.500q", cause.Error())
	}
	if exit.Stderr != "" {
		cause = fmt.Errorf("%w; its standard error ends %q", cause, exit.Stderr[max(0, len(exit.Stderr)-1500):])
	}
	return exit.OutOfMemory, cause
}

// Close kills the server first, so that the session has nothing to wait for.
func (s *server) Close() error {
	err := s.stream.Close()
	if s.session != nil {
		_ = s.session.Close() // it can only report the killing
	}
	return err
}
