package bridge

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox"
)

// hostBackend runs an adapter with the machine's Python and no isolation, so that the protocol is
// tested without Docker.
type hostBackend struct {
	t      *testing.T
	python string
}

func onHost(t *testing.T) hostBackend { return hostBackend{t, testenv.Program(t, "python3")} }

func (hostBackend) Check(context.Context, sandbox.Spec) (sandbox.Info, error) {
	return sandbox.Info{Backend: "host"}, nil
}

func (b hostBackend) Start(_ context.Context, spec sandbox.Spec) (sandbox.Process, error) {
	dir := filepath.Join(b.t.TempDir(), "script")
	if err := os.CopyFS(dir, spec.Mounts[0].FS); err != nil {
		return nil, err
	}
	stdout, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer sink.Close()
	p := &hostProcess{Reader: stdout, cmd: exec.Command(b.python, "-u", filepath.Join(dir, "adapter.py")), done: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(spec.Env, "PATH="+os.Getenv("PATH")), sink, &p.stderr
	if p.Writer, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // the status is read from ProcessState
		close(p.done)
	}()
	b.t.Cleanup(func() {
		select {
		case <-p.done:
		default:
			b.t.Error("a process was left running")
			p.Close()
		}
		stdout.Close()
	})
	return p, nil
}

type hostProcess struct {
	io.Reader
	io.Writer
	cmd    *exec.Cmd
	stderr bytes.Buffer
	done   chan struct{}
}

func (p *hostProcess) Close() error {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.done
	return nil
}

func (p *hostProcess) Wait(ctx context.Context) (sandbox.Exit, error) {
	select {
	case <-p.done:
		return sandbox.Exit{Status: p.cmd.ProcessState.ExitCode(), Stderr: p.stderr.String()}, nil
	case <-ctx.Done():
		return sandbox.Exit{}, ctx.Err()
	}
}
