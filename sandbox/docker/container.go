package docker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/internal/setup"
)

// cleanupTimeout bounds the calls that must finish even when the caller has given up.
const cleanupTimeout = 2 * time.Minute

// An attachment is a process's three standard streams, on one connection.
type attachment struct {
	conn    types.HijackedResponse
	stdout  *io.PipeReader
	stderr  setup.Tail
	drained chan struct{}
}

func attach(conn types.HijackedResponse, stderr io.Writer) *attachment {
	r, w := io.Pipe()
	a := &attachment{conn: conn, stdout: r, stderr: setup.Tail{Also: stderr}, drained: make(chan struct{})}
	go func() {
		defer close(a.drained)
		_, err := stdcopy.StdCopy(w, &a.stderr, conn.Reader)
		w.CloseWithError(err)
		_, _ = io.Copy(io.Discard, conn.Reader) // the engine cannot remove a container whose output is stuck
	}()
	return a
}

func (a *attachment) Read(p []byte) (int, error)  { return a.stdout.Read(p) }
func (a *attachment) Write(p []byte) (int, error) { return a.conn.Conn.Write(p) }

func (a *attachment) Close() error {
	a.conn.Close()
	return a.stdout.Close()
}

// finalStderr waits briefly for the rest of standard error, which queues behind unread output.
func (a *attachment) finalStderr() string {
	select {
	case <-a.drained:
	case <-time.After(time.Second):
	}
	return a.stderr.String()
}

// A box is a running container.
type box struct {
	*attachment
	engine  *engine
	name    string
	network string
	release func() error // frees its mounts, once it is gone

	closing atomic.Bool
	close   func() error
	done    chan struct{} // closed when the container is gone, or the engine is
	exit    sandbox.Exit
	err     error
}

func newName() string { return "agentrt-" + strings.ToLower(rand.Text()[:16]) }

func (c *box) start(caller context.Context, config *container.Config, host *container.HostConfig, stderr io.Writer) (err error) {
	c.name, c.done = newName(), make(chan struct{})
	defer c.engine.guard(c.name)()
	// The engine may still carry out a cancelled request, so these requests are completed and then undone.
	life, end := context.WithCancel(context.WithoutCancel(caller))
	defer time.AfterFunc(cleanupTimeout, end).Stop()
	defer func() {
		if err != nil {
			end()
			if c.attachment != nil {
				c.attachment.Close()
			}
			err = errors.Join(err, c.engine.remove(c.name), c.release())
		}
	}()
	if _, err := c.engine.ContainerCreate(life, config, host, nil, nil, c.name); err != nil {
		return err
	}
	conn, err := c.engine.ContainerAttach(life, c.name, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return err
	}
	c.attachment = attach(conn, stderr)
	exhausted := c.watchMemory(life)
	exited, failed := c.engine.ContainerWait(life, c.name, container.WaitConditionRemoved)
	if err := caller.Err(); err != nil {
		return err
	}
	if err := c.engine.ContainerStart(life, c.name, container.StartOptions{}); err != nil {
		return err
	}
	go func() {
		defer close(c.done)
		defer end()
		select {
		case exit := <-exited:
			c.exit.Status = int(exit.StatusCode)
		case err := <-failed:
			c.err = fmt.Errorf("lost the Docker engine at %s: %w", c.engine.endpoint, err)
			return
		}
		defer time.AfterFunc(2*time.Second, end).Stop()
		c.exit.OutOfMemory = <-exhausted && c.exit.Status != 0
	}()
	c.close = sync.OnceValue(c.destroy)
	return nil
}

func (c *box) Wait(ctx context.Context) (sandbox.Exit, error) {
	select {
	case <-c.done:
		exit := c.exit
		exit.Stderr = c.finalStderr()
		exit.OutOfMemory = exit.OutOfMemory || exit.Status == 137 && strings.Contains(exit.Stderr, outOfMemory)
		return exit, c.err
	case <-ctx.Done():
		return sandbox.Exit{}, ctx.Err()
	}
}

func (c *box) Close() error { return c.close() }

func (c *box) destroy() error {
	c.closing.Store(true)
	c.stdout.Close()
	defer c.conn.Close()
	if err := c.engine.remove(c.name); err != nil {
		return err
	}
	select {
	case <-c.done:
		return c.release()
	case <-time.After(cleanupTimeout):
		return fmt.Errorf("the Docker engine at %s has not removed the container %s", c.engine.endpoint, c.name)
	}
}

// remove succeeds if the container is gone or going.
func (e *engine) remove(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	err := e.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if err == nil || cerrdefs.IsNotFound(err) || cerrdefs.IsConflict(err) {
		return nil
	}
	return fmt.Errorf("removing the container %s: %w", name, err)
}

// OpenNetwork implements [sandbox.NetworkOpener].
func (c *box) OpenNetwork(ctx context.Context) error {
	err := c.engine.NetworkDisconnect(ctx, "none", c.name, false)
	if err == nil {
		err = c.engine.NetworkConnect(ctx, c.network, c.name, nil)
	}
	if err != nil {
		return fmt.Errorf("connecting a sandbox to the network %q of the Docker engine at %s: %w", c.network, c.engine.endpoint, err)
	}
	return nil
}

// Join implements [sandbox.Joiner].
func (c *box) Join(ctx context.Context, user string, command []string, stderr io.Writer) (sandbox.Process, error) {
	running, err := c.engine.ContainerInspect(ctx, c.name)
	if err != nil {
		return nil, err
	}
	// The entry point's last argument is the working folder.
	dir := running.Config.Entrypoint[len(running.Config.Entrypoint)-1]
	created, err := c.engine.ContainerExecCreate(ctx, c.name, container.ExecOptions{
		User: cmp.Or(user, running.Config.User), AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Cmd: append([]string{"/bin/sh", "-c", setup.Entry(true), "sandbox", dir}, command...),
	})
	if err != nil {
		return nil, fmt.Errorf("running as %q: %w", user, err)
	}
	conn, err := c.engine.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	if err != nil {
		return nil, fmt.Errorf("running as %q: %w", user, err)
	}
	return &joinedProcess{attachment: attach(conn, stderr), box: c, id: created.ID}, nil
}

// A joinedProcess is a second process in a box.
type joinedProcess struct {
	*attachment
	box *box
	id  string
}

func (g *joinedProcess) Wait(ctx context.Context) (sandbox.Exit, error) {
	select {
	case <-g.drained:
	case <-ctx.Done():
		return sandbox.Exit{}, ctx.Err()
	}
	state, err := g.box.engine.ContainerExecInspect(ctx, g.id)
	return sandbox.Exit{Status: state.ExitCode, Stderr: g.finalStderr()}, err
}
