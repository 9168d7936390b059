package sandbox_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/sandbox"
)

// hooked calls before ahead of each start.
type hooked struct {
	sandbox.Backend
	before func(context.Context, *sandbox.Spec) error
}

func (h hooked) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Process, error) {
	if err := h.before(ctx, &spec); err != nil {
		return nil, err
	}
	return h.Backend.Start(ctx, spec)
}

func TestUnusedShellStartsNothing(t *testing.T) {
	shell := sandbox.NewShell(hooked{before: func(context.Context, *sandbox.Spec) error {
		t.Error("the sandbox was started")
		return errors.ErrUnsupported
	}}, sandbox.Spec{})
	shell.Seed("/work", fstest.MapFS{"a": {}})
	guest := shell.As("root")
	if err := errors.Join(shell.KillAll(t.Context()), shell.Close(), shell.Close()); err != nil {
		t.Error(err)
	}
	for _, s := range []*sandbox.Shell{shell, guest} {
		if _, err := s.Run(t.Context(), sandbox.Command{}); !errors.Is(err, sandbox.ErrDead) {
			t.Errorf("after Close: %v", err)
		}
	}
}

func TestCloseInterruptsStart(t *testing.T) {
	starting := make(chan struct{})
	shell := sandbox.NewShell(hooked{before: func(ctx context.Context, _ *sandbox.Spec) error {
		close(starting)
		<-ctx.Done()
		return ctx.Err()
	}}, sandbox.Spec{})
	go func() {
		<-starting
		shell.Close()
	}()
	if _, err := shell.Run(t.Context(), sandbox.Command{}); !errors.Is(err, sandbox.ErrDead) {
		t.Error(err)
	}
}

// Some commands kill the supervisor's helpers, with several sandboxes competing for the machine,
// which is where races in bash show.
func TestConcurrentCallsGetTheirOwnReplies(t *testing.T) {
	var starts atomic.Int32
	backend := hooked{testbox.Any(t), func(context.Context, *sandbox.Spec) error { starts.Add(1); return nil }}
	var wg sync.WaitGroup
	for range 3 {
		shell := sandbox.NewShell(backend, sandbox.Spec{})
		defer shell.Close()
		for i := range 60 {
			wg.Go(func() {
				before := []string{"", "kill -9 -1;", "", "(sleep 0.3; echo late) & kill $!;"}[i%4]
				r, err := shell.Run(t.Context(), sandbox.Command{Script: fmt.Sprintf("%s echo %d; echo %[2]d >&2; exit %[2]d", before, i)})
				want, status := fmt.Sprintln(i), i
				if i%4 == 1 { // a relay may take with it what is written as it dies, and the waiter takes the status
					r.Stdout, r.Stderr, status = cmp.Or(r.Stdout, want), cmp.Or(r.Stderr, want), 137
				}
				if err != nil || r != (sandbox.Result{Stdout: want, Stderr: want, Status: status}) {
					t.Errorf("command %d: %+v, %v", i, r, err)
				}
			})
		}
	}
	wg.Wait()
	if starts.Load() != 3 {
		t.Errorf("%d starts for 3 shells", starts.Load())
	}
}

func TestImpostorIsDead(t *testing.T) {
	for script, want := range map[string]string{
		"echo no bash here >&2; exit 127": `exit status 127, not out of memory; its last words: "no bash here"`,
		`mark=$(grep -aom1 'run [A-Z2-7]\{26\}'); m=${mark#run }; printf "$m<$m>oops!" | tee /dev/stderr; sleep 60`: "malformed",
	} {
		shell := sandbox.NewShell(hooked{testbox.Any(t), func(_ context.Context, spec *sandbox.Spec) error {
			spec.Command = []string{"bash", "-c", script}
			return nil
		}}, sandbox.Spec{})
		if _, err := shell.Run(t.Context(), sandbox.Command{}); !errors.Is(err, sandbox.ErrDead) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		shell.Close()
	}
}

func TestNoCommandRunsWithoutItsSeed(t *testing.T) {
	shell := sandbox.NewShell(testbox.Any(t), sandbox.Spec{})
	defer shell.Close()
	shell.Seed("/work", fstest.MapFS{"pipe": {Mode: fs.ModeNamedPipe}})
	for range 2 {
		if _, err := shell.Run(t.Context(), sandbox.Command{}); err == nil || !strings.Contains(err.Error(), "pipe is not a file") {
			t.Errorf("got %v", err)
		}
	}
}

func TestPutManyFiles(t *testing.T) {
	shell := sandbox.NewShell(testbox.Any(t), sandbox.Spec{})
	defer shell.Close()
	files := fstest.MapFS{}
	for i := range 1200 {
		files[fmt.Sprintf("d%d/%s%d", i%7, strings.Repeat("n", 200), i)] = &fstest.MapFile{Data: []byte("x\n")}
	}
	shell.Seed("/work/deep/er", files)
	if r, err := shell.Run(t.Context(), sandbox.Command{Script: "cat deep/er/*/* | wc -l"}); err != nil || r.Stdout != "1200\n" {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestCommandVariablesAreChecked(t *testing.T) {
	for _, bad := range []string{"X", "=1", "-i=1", "A B=1", "X=\x00"} {
		_, err := sandbox.NewShell(nil, sandbox.Spec{}).Run(t.Context(), sandbox.Command{Env: []string{bad}})
		if err == nil || !strings.Contains(err.Error(), "NAME=value") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

// Process ids count forks: no new waiter, and no new relays.
func TestCommandCostsOneFork(t *testing.T) {
	shell := sandbox.NewShell(testbox.Any(t), sandbox.Spec{})
	defer shell.Close()
	var pids []int
	for range 10 {
		r, err := shell.Run(t.Context(), sandbox.Command{Script: "exit $$"})
		if err != nil {
			t.Fatal(err)
		}
		pids = append(pids, r.Status)
	}
	if pids[9]-pids[0] != 9 {
		t.Errorf("process ids: %v", pids)
	}
}
