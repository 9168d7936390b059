package sandbox

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"strings"
	"time"
)

//go:embed supervisor.sh
var supervisor string

const (
	supervisorName = "agentrt-supervisor"
	// grace is how long the supervisor may take to obey. Bash retries a failed fork for 15 seconds.
	grace = 30 * time.Second
	// Ticks start fast and slow down, so that a command's end is seen within a tenth of its time.
	firstTick, fastTick, slowTick = 30 * time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond
)

// supervisorCommand reads the supervisor from standard input, which keeps it out of ps. With -p,
// bash ignores the image's BASH_ENV and SHELLOPTS.
func supervisorCommand() []string {
	return []string{"bash", "-p", "-c", fmt.Sprintf(`read -r -N %d code && eval "$code"`, len(supervisor)), supervisorName}
}

// A connection is the host's end of one supervisor. It carries one request at a time.
type connection struct {
	process        Process
	stdout, stderr stream
	requests       chan string
	ended          chan struct{} // closed when the process's output ends
}

// dial starts a supervisor by way of start. Requests queue until it is ready.
func dial(start func(command []string, stderr io.Writer) (Process, error)) (*connection, error) {
	l := &connection{requests: make(chan string, 4), ended: make(chan struct{})}
	var err error
	if l.process, err = start(supervisorCommand(), &l.stderr); err != nil {
		return nil, err
	}
	l.requests <- supervisor
	go func() {
		defer close(l.ended)
		_, _ = io.Copy(&l.stdout, l.process) // Wait says why it ended
	}()
	// Writes have their own goroutine because a supervisor that hangs blocks them.
	go func() {
		for {
			select {
			case request := <-l.requests:
				_, _ = io.WriteString(l.process, request) // a failure shows as a missing reply
			case <-l.ended:
				return
			}
		}
	}()
	return l, nil
}

// send queues a request. It puts spaces before it, so that nothing is lost if the supervisor misses the first
// bytes. If the queue is full, the supervisor is stuck and will soon be declared dead.
func (l *connection) send(request string) {
	select {
	case l.requests <- "    " + request:
	case <-l.ended:
	case <-time.After(time.Second):
	}
}

// evaluate has a child of the supervisor evaluate code. When ctx ends or timeout passes, the child and its
// descendants are killed. An error means that the connection is broken, and its process closed.
func (l *connection) evaluate(ctx context.Context, code string, timeout time.Duration, stdout, stderr io.Writer) (trailer, error) {
	mark, tag := rand.Text(), 1e9+mathrand.IntN(1e9)
	return l.exchange(ctx, mark, fmt.Sprintf("run %s %d %d\n%s", mark, tag, len(code), code), timeout, stdout, stderr)
}

// clear kills every process but the supervisor.
func (l *connection) clear(ctx context.Context) error {
	mark := rand.Text()
	_, err := l.exchange(ctx, mark, "clear "+mark+"\n", grace, io.Discard, io.Discard)
	return err
}

func (l *connection) exchange(ctx context.Context, mark, request string, timeout time.Duration, stdout, stderr io.Writer) (end trailer, err error) {
	outDone, errDone := l.stdout.expect(mark, stdout), l.stderr.expect(mark, stderr)
	defer l.stdout.abandon()
	defer l.stderr.abandon()
	l.send(request)

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	begun, ticker := time.Now(), time.NewTimer(firstTick)
	defer ticker.Stop()
	// The grace period is counted in ticks, so that time for which the host was suspended does not count
	// against the sandbox.
	expired, overdue, nudge := ctx.Done(), time.Duration(0), "tick\n"
	for outDone != nil || errDone != nil {
		select {
		case end = <-outDone:
			outDone = nil
		case <-errDone:
			errDone = nil
		case <-expired:
			expired, nudge = nil, "kill\n"
			ticker.Reset(0)
		case <-ticker.C:
			pause := min(max(time.Since(begun)/10, fastTick), slowTick)
			if expired == nil {
				pause = slowTick / 2
				overdue += pause
			}
			if overdue > grace {
				return end, l.fail("it stopped answering")
			}
			if len(l.requests) == 0 {
				l.send(nudge)
			}
			ticker.Reset(pause)
		case <-l.ended:
			return end, l.fail("")
		}
	}
	if !end.valid {
		return end, l.fail("its reply was malformed")
	}
	l.send("next\n")
	return end, nil
}

// fail closes the process and says what became of it. An empty cause means that it ended by itself.
func (l *connection) fail(cause string) error {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	var closeErr error
	if cause != "" {
		closeErr = l.process.Close()
	}
	exit, err := l.process.Wait(ctx)
	closeErr = errors.Join(closeErr, l.process.Close())
	noise := strings.TrimSpace(l.stdout.stray() + l.stderr.stray())
	switch {
	case exit.OutOfMemory || strings.Contains(noise, ": fork: "):
		return errors.Join(ErrExhausted, closeErr)
	case err != nil:
		cause = strings.TrimPrefix(cause+": "+err.Error(), ": ")
	case cause == "":
		cause = fmt.Sprintf("exit status %d, not out of memory", exit.Status)
	}
	if noise != "" {
		cause += fmt.Sprintf("; its last words: %q", noise)
	}
	return errors.Join(fmt.Errorf("%w: %s", ErrDead, cause), closeErr)
}

// quote makes one bash word of s, which holds no NUL.
func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
