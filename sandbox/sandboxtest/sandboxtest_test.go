package sandboxtest_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/bwrap"
	"github.com/agentrt-go/agentrt/sandbox/sandboxtest"
)

func conforms(t *testing.T, backend sandbox.Backend) {
	for _, c := range sandboxtest.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			if c.Slow {
				testenv.Full(t)
			}
			t.Parallel()
			if err := c.Check(t.Context(), backend); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestBwrap(t *testing.T) {
	t.Parallel()
	conforms(t, testbox.Bwrap(t))
}

func TestDocker(t *testing.T) {
	t.Parallel()
	conforms(t, testbox.Docker(t))
}

// A faulty back end is a real one that gets one thing wrong.
type faulty struct {
	sandbox.Backend
	spec    func(*sandbox.Spec)
	process func(sandbox.Process) sandbox.Process
}

func (f faulty) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Process, error) {
	if f.spec != nil {
		f.spec(&spec)
	}
	process, err := f.Backend.Start(ctx, spec)
	if err == nil && f.process != nil {
		process = f.process(process)
	}
	return process, err
}

type hidesStatus struct{ sandbox.Process }

func (p hidesStatus) Wait(ctx context.Context) (sandbox.Exit, error) {
	_, err := p.Process.Wait(ctx)
	return sandbox.Exit{}, err
}

// untagged runs the supervisor with a ulimit that does nothing, so that a time-out misses the
// children that have left the command's process group.
func untagged(spec *sandbox.Spec) {
	spec.Command = slices.Clone(spec.Command)
	script := slices.Index(spec.Command, "-c") + 1
	spec.Command[script] = "ulimit() { :; }; " + spec.Command[script]
}

func TestSuiteCatchesBrokenBackends(t *testing.T) {
	t.Parallel()
	sound := testbox.Any(t)
	hide := func(p sandbox.Process) sandbox.Process { return hidesStatus{p} }
	for name, broken := range map[string]faulty{
		"fixed environment": {spec: func(s *sandbox.Spec) { s.Env = append(s.Env, "HOST_PATH="+os.Getenv("PATH")) }},
		"read-only mounts":  {spec: func(s *sandbox.Spec) { s.Mounts = nil }},
		"full scratch":      {spec: func(s *sandbox.Spec) { s.Scratch = 0 }},
		"signals":           {spec: func(s *sandbox.Spec) { s.Init = false }},
		"time-out":          {spec: untagged},
		"plain process":     {process: hide},
		"close kills":       {process: hide},
		"death":             {process: hide},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broken.Backend = sound
			info, err := sound.Check(t.Context(), sandbox.Spec{})
			if err != nil {
				t.Fatal(err)
			} else if name == "full scratch" && slices.Contains(info.Unenforced, "scratch") {
				testenv.Missing(t, "this bubblewrap cannot limit scratch space")
			}
			cases := sandboxtest.Cases()
			c := cases[slices.IndexFunc(cases, func(c sandboxtest.Case) bool { return c.Name == name })]
			if c.Check(t.Context(), broken) == nil {
				t.Error("the broken back end passed")
			}
		})
	}
}

func Example() {
	backend := bwrap.New()
	for _, c := range sandboxtest.Cases() {
		if err := c.Check(context.Background(), backend); err != nil {
			fmt.Println(c.Name, err)
		}
	}
}
