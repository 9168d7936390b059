package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"time"
)

// ErrDead means that a sandbox ended or stopped answering.
var ErrDead = errors.New("the sandbox died")

// ErrExhausted means that a sandbox died because its own commands used up its memory or processes.
var ErrExhausted = errors.New("the sandbox ran out of memory or processes")

var errClosed = fmt.Errorf("%w: its shell was closed", ErrDead)

// A Shell runs commands in one sandbox, which starts on first use and is never restarted: once it
// has failed, every call returns the same error. It is safe for concurrent use; calls take turns.
type Shell struct {
	spec  Spec
	start func(ctx context.Context) (*connection, error)
	turn  chan struct{} // held for the length of a call
	life  context.Context
	end   context.CancelFunc

	mu         sync.Mutex
	connection *connection
	broken     error
	seeds      []seed
	joined     []*Shell
}

type seed struct {
	dir   string
	files fs.FS
}

// NewShell returns a Shell that has not started. The caller closes it.
func NewShell(backend Backend, spec Spec) *Shell {
	return newShell(spec, func(ctx context.Context) (*connection, error) {
		if backend == nil {
			return nil, errors.New("there is no back end")
		}
		return dial(func(command []string, stderr io.Writer) (Process, error) {
			spec.Command, spec.Stderr, spec.Init = command, stderr, true
			return backend.Start(ctx, spec)
		})
	})
}

func newShell(spec Spec, start func(context.Context) (*connection, error)) *Shell {
	s := &Shell{spec: spec, start: start, turn: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// A Command is a bash script. Each runs in a new bash, with empty input. Processes that it leaves running
// continue, but their output is discarded.
type Command struct {
	Script  string        // at most 16 MiB
	Timeout time.Duration // zero means 90 seconds
	Output  int           // bytes kept of each stream, head and tail; zero means 64 KiB
	Env     []string      // NAME=value, added to the sandbox's for this command
	Dir     string        // "" means the sandbox's working folder
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string // valid UTF-8, with a notice where bytes were dropped
	Status         int
	TimedOut       bool  // it was killed, with its descendants, and the output so far was kept
	OutOfMemory    bool  // a process was killed for the sandbox's memory since the last command
	Dropped        int64 // bytes, of both streams
}

const (
	maxScript   = 16 << 20
	maxArgument = 64 << 10 // half of what Linux allows
)

var assignment = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*=[^\x00]*$`)

// code returns what the supervisor's child evaluates.
func (c Command) code() (string, error) {
	var code strings.Builder
	if strings.Contains(c.Dir, "\x00") {
		return "", fmt.Errorf("the folder name %q holds a NUL byte", c.Dir)
	} else if c.Dir != "" {
		fmt.Fprintf(&code, "cd -- %s || exit; ", quote(c.Dir))
	}
	// Variables go through env, so that neither the supervisor's own nor a new PATH get in the way.
	code.WriteString("[[ $own_locale ]] && LC_ALL=$own_locale; exec ")
	if len(c.Env) > 0 {
		code.WriteString("env ")
	}
	for _, v := range c.Env {
		if !assignment.MatchString(v) {
			name, _, _ := strings.Cut(v, "=")
			return "", fmt.Errorf("the variable %q is not of the form NAME=value", name)
		}
		code.WriteString(quote(v) + " ")
	}
	if len(c.Env) == 0 {
		code.WriteString("-a bash ")
	}
	if len(c.Script) <= maxArgument {
		fmt.Fprintf(&code, `"$BASH" -c -- %s bash`, quote(c.Script))
		return code.String(), nil
	}
	return fmt.Sprintf(`exec 3< <(printf %%s %s); %s"$BASH" -c 'eval "$(</dev/fd/3)" 3<&-' bash`, quote(c.Script), &code), nil
}

// Run runs a command. A failed command is a Result; an error means that the sandbox failed, or that
// ctx ended, which kills the command and leaves the sandbox usable.
func (s *Shell) Run(ctx context.Context, cmd Command) (Result, error) {
	// A model can write either of these, so they are reported as a failed command and not as an error.
	if strings.Contains(cmd.Script, "\x00") {
		return Result{Status: 126, Stderr: "bash: a script cannot hold a NUL byte\n"}, nil
	} else if len(cmd.Script) > maxScript {
		return Result{Status: 126, Stderr: "bash: the script is larger than 16 MiB\n"}, nil
	}
	code, err := cmd.code()
	if err != nil {
		return Result{}, err
	}
	limit := cmp.Or(max(cmd.Output, 0), 64<<10)
	stdout, stderr := &clip{limit: limit}, &clip{limit: limit}
	var end trailer
	err = s.use(ctx, func(l *connection) (err error) {
		end, err = l.evaluate(ctx, code, cmp.Or(cmd.Timeout, 90*time.Second), stdout, stderr)
		return err
	})
	if err == nil && end.killed {
		err = ctx.Err()
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{Status: end.status, TimedOut: end.killed, OutOfMemory: end.outOfMemory}
	var dropped int64
	result.Stdout, result.Dropped = stdout.text()
	result.Stderr, dropped = stderr.text()
	result.Dropped += dropped
	return result, nil
}

// KillAll kills every process that commands have left running, so that none can act during grading.
// Call it before [Shell.As], whose shells it may kill too.
func (s *Shell) KillAll(ctx context.Context) error {
	if !s.Started() {
		return nil
	}
	return s.use(ctx, func(l *connection) error { return l.clear(ctx) })
}

// As returns a second Shell in the same sandbox, whose commands and files are another user's, such
// as a verifier that runs as root. It starts on first use and is closed with s. A back end with one
// user, such as bubblewrap, fails then with [errors.ErrUnsupported].
func (s *Shell) As(user string) *Shell {
	guest := newShell(s.spec, func(ctx context.Context) (joined *connection, err error) {
		err = s.use(ctx, func(l *connection) error {
			joiner, ok := l.process.(Joiner)
			if !ok {
				return fmt.Errorf("running as %q needs Docker: %w", user, errors.ErrUnsupported)
			}
			joined, err = dial(func(command []string, stderr io.Writer) (Process, error) {
				return joiner.Join(ctx, user, command, stderr)
			})
			return err
		})
		return joined, err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.joined = append(s.joined, guest)
	return guest
}

// OpenNetwork ends the sandbox's isolation from the network, for good. It is for a verifier that
// cannot do without, once the agent has stopped. Whatever is still running gets the network too, so
// call [Shell.KillAll] first. Where the back end cannot, the error is [errors.ErrUnsupported].
func (s *Shell) OpenNetwork(ctx context.Context) error {
	return s.use(ctx, func(l *connection) error {
		opener, ok := l.process.(NetworkOpener)
		if !ok {
			return fmt.Errorf("giving a sandbox the network needs Docker: %w", errors.ErrUnsupported)
		}
		return opener.OpenNetwork(ctx)
	})
}

// Started reports whether the sandbox has been started.
func (s *Shell) Started() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connection != nil
}

// Close ends the sandbox, and any call in progress. It may be called more than once.
func (s *Shell) Close() error {
	s.end()
	s.mu.Lock()
	l, joined := s.connection, s.joined
	s.mu.Unlock()
	var errs []error
	for _, guest := range joined {
		errs = append(errs, guest.Close())
	}
	if l != nil {
		errs = append(errs, l.process.Close())
	} else {
		// A start in progress has been cancelled, and cleans up before it releases the lock.
		s.turn <- struct{}{}
		<-s.turn
	}
	return errors.Join(errs...)
}

// use waits for its turn, starts and seeds the sandbox if need be, and calls f.
func (s *Shell) use(ctx context.Context, f func(*connection) error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := s.ready(ctx)
	if err == nil {
		err = f(s.connection)
	}
	if err != nil && s.life.Err() != nil {
		return errClosed
	}
	if errors.Is(err, ErrDead) || errors.Is(err, ErrExhausted) {
		s.broken = err
	}
	return err
}

func (s *Shell) ready(ctx context.Context) error {
	if err := cmp.Or(s.life.Err(), s.broken); err != nil {
		return err
	}
	if s.connection == nil {
		if err := s.boot(ctx); err != nil {
			return fmt.Errorf("starting the sandbox: %w", err)
		}
	}
	// Seeded files stay listed until all are copied, so that no command ever sees only some of them.
	for {
		s.mu.Lock()
		seeds := s.seeds
		s.mu.Unlock()
		if len(seeds) == 0 {
			return nil
		}
		if err := put(ctx, s.connection, seeds[0].dir, seeds[0].files); err != nil {
			return err
		}
		s.mu.Lock()
		s.seeds = s.seeds[1:]
		s.mu.Unlock()
	}
}

func (s *Shell) boot(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	l, err := s.start(ctx)
	if err != nil {
		return err
	}
	// The first command's time starts only when the supervisor is up.
	if err := l.do(ctx, ":", io.Discard); err != nil {
		return errors.Join(err, l.process.Close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.life.Err(); err != nil {
		return errors.Join(err, l.process.Close())
	}
	s.connection = l
	return nil
}
