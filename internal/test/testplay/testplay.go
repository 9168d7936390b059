// Package testplay lets tests play an env by hand, failing the test on any fault.
package testplay

import (
	"bytes"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

// Installed loads an env that needs an image, with options, a JSON object or "". The first run on a
// machine builds the image, which takes minutes. Outside the full suite it skips the test.
func Installed(t testing.TB, kind envs.Kind, options string) envs.Env {
	t.Helper()
	testenv.Full(t)
	backend := testbox.Docker(t)
	var log bytes.Buffer
	if err := kind.Install(t.Context(), envs.Install{Backend: backend, BaseImage: testenv.Var(t, "AGENTRT_IMAGE"), Progress: &log}); err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	env, err := kind.Load(t.Context(), envs.Source{Options: []byte(options)}, backend)
	if err != nil {
		t.Fatal(err)
	}
	return env
}

// Sound checks that env keeps the rules of an env, that its reference solution wins the chosen
// tasks, and that doing nothing loses them.
func Sound(t testing.TB, env envs.Env, cfg envtest.Config) envtest.Report {
	t.Helper()
	report, err := envtest.Check(t.Context(), env, cfg)
	if err != nil || len(report.Tasks) == 0 {
		t.Fatalf("%v\n%s", err, report)
	}
	for _, task := range report.Tasks {
		if task.Oracle == nil || !task.Oracle.Success || task.Nop == nil || task.Nop.Success {
			t.Errorf("%s: the reference solution got %+v, and doing nothing %+v. %s", task.ID, task.Oracle, task.Nop, task.Unscorable)
		}
	}
	return report
}

// A Player holds an open world, which is closed when the test ends.
type Player struct {
	*envs.Driver
	t testing.TB
}

// Open opens a task's world.
func Open(t testing.TB, env envs.Env, task envs.Task, host envs.Host) Player {
	t.Helper()
	session, err := envs.Opener{Host: host}.Open(t.Context(), env, task)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return Player{&envs.Driver{Seat: session}, t}
}

// Call calls a tool.
func (p Player) Call(tool string, arguments any) agent.Result {
	p.t.Helper()
	result, err := p.Act(p.t.Context(), tool, arguments)
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

// Command gives commands to a text game's tool act, and returns the last result.
func (p Player) Command(commands ...string) (last agent.Result) {
	p.t.Helper()
	for _, command := range commands {
		last = p.Call("act", map[string]string{"command": command})
	}
	return last
}

// Grade grades the world as it stands.
func (p Player) Grade() envs.Outcome {
	p.t.Helper()
	outcome, err := p.Seat.World.Grade(p.t.Context(), p.Run)
	if err != nil {
		p.t.Fatal(err)
	}
	return outcome
}
