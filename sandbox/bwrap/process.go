package bwrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/internal/setup"
)

const firstExtraFile = 3

type process struct {
	stdin, stdout *os.File
	errPipe       *os.File
	stderr        setup.Tail
	kill          context.CancelFunc
	done          chan struct{}
	status        int
}

func start(program string, options, command []string, stderr io.Writer) (_ sandbox.Process, err error) {
	life, kill := context.WithCancel(context.Background())
	p := &process{stderr: setup.Tail{Also: stderr}, kill: kill, done: make(chan struct{})}
	// Options go by pipe: they hold variables and host paths, and anyone can read a command line.
	cmd := exec.CommandContext(life, program, append([]string{"--args", strconv.Itoa(firstExtraFile), "--"}, command...)...)
	cmd.Env, cmd.Dir = []string{}, "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if os.Geteuid() == 0 {
		// Root would own the host's devices inside, and be exempt from the limit on processes.
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: setup.Nobody, Gid: setup.Nobody}
	}
	// The group includes a child that has not yet arranged to die with its parent.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	var theirs []*os.File
	defer func() {
		for _, f := range theirs {
			f.Close()
		}
		if err != nil {
			p.release()
			p.errPipe.Close()
			err = fmt.Errorf("starting %s: %w", program, err)
		}
	}()
	for _, f := range append([]file{{text: strings.Join(options, "\x00") + "\x00"}}, etcFiles()...) {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		theirs, cmd.ExtraFiles = append(theirs, r), append(cmd.ExtraFiles, r)
		// The options must arrive whole even if this process is killed, because with only some of them the
		// sandbox would not isolate.
		if err := fill(w, f.text); err != nil {
			return nil, err
		}
	}
	var in, out, errs *os.File
	if in, p.stdin, err = os.Pipe(); err != nil {
		return nil, err
	}
	theirs = append(theirs, in)
	if p.stdout, out, err = os.Pipe(); err != nil {
		return nil, err
	}
	theirs = append(theirs, out)
	if p.errPipe, errs, err = os.Pipe(); err != nil {
		return nil, err
	}
	theirs = append(theirs, errs)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, errs
	if cmd.SysProcAttr.Credential != nil {
		// A process can open /dev/stdout and the like only if it owns the pipes.
		if err := errors.Join(in.Chown(setup.Nobody, -1), out.Chown(setup.Nobody, -1), errs.Chown(setup.Nobody, -1)); err != nil {
			return nil, err
		}
	}

	started := make(chan error)
	go func() {
		// The sandbox dies with the thread that started it, so that thread is held to the end.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err != nil {
			return
		}
		_, _ = io.Copy(&p.stderr, p.errPipe) // until the last process inside has ended
		_ = cmd.Wait()                       // the exit status is read below, so the error adds nothing
		p.errPipe.Close()
		p.status = cmd.ProcessState.ExitCode()
		if p.status < 0 {
			p.status = 128 + int(cmd.ProcessState.Sys().(syscall.WaitStatus).Signal())
		}
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// fill writes text to a pipe that has no reader yet, and closes it.
func fill(w *os.File, text string) error {
	defer w.Close()
	if err := w.SetWriteDeadline(time.Now().Add(5 * time.Second)); err != nil {
		return err
	}
	if _, err := w.WriteString(text); err != nil {
		return fmt.Errorf("the sandbox's variables and mounts take more than 64 KiB: %w", err)
	}
	return nil
}

func (p *process) Read(b []byte) (int, error)  { return p.stdout.Read(b) }
func (p *process) Write(b []byte) (int, error) { return p.stdin.Write(b) }

func (p *process) Wait(ctx context.Context) (sandbox.Exit, error) {
	select {
	case <-p.done:
		return sandbox.Exit{Status: p.status, Stderr: p.stderr.String()}, nil
	case <-ctx.Done():
		return sandbox.Exit{}, ctx.Err()
	}
}

func (p *process) Close() error {
	p.release()
	<-p.done
	return nil
}

func (p *process) release() {
	p.kill()
	p.stdin.Close()
	p.stdout.Close()
}
