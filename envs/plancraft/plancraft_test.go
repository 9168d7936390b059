package plancraft

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/test/testplay"
)

const (
	pressurePlate = "TRAIN1102"
	impossible    = "TEST0000"
)

// numbered has examples 0 to n-1 in every split.
type numbered struct {
	envs.Env
	n int
}

func (e numbered) Tasks(_ context.Context, split string) (tasks []envs.Task, _ error) {
	for i := range e.n {
		tasks = append(tasks, envs.Task{ID: fmt.Sprintf("%s%04d", strings.ToUpper(split), i)})
	}
	return tasks, nil
}

func TestWikiTraceSuitesAreWholeOrRefused(t *testing.T) {
	for name := range wikiSuites {
		suite, _ := Kind().Info.Suite(name)
		if tasks, err := (env{numbered{n: 1200}}).Tasks(t.Context(), name); err != nil || len(tasks) != suite.Size {
			t.Errorf("%s has %d tasks, want %d (%v)", name, len(tasks), suite.Size, err)
		}
		if _, err := (env{numbered{n: 500}}).Tasks(t.Context(), name); err == nil {
			t.Errorf("%s was listed from data that lacks some of it", name)
		}
	}
}

func TestSuitesKeepWikiTracesRules(t *testing.T) {
	env := testplay.Installed(t, Kind(), "")
	targets := map[string]map[string]bool{}
	for _, suite := range env.Info().Suites {
		tasks, err := env.Tasks(t.Context(), suite.Name)
		if err != nil || len(tasks) != suite.Size {
			t.Fatalf("%s has %d tasks, want %d (%v)", suite.Name, len(tasks), suite.Size, err)
		}
		targets[suite.Name] = map[string]bool{}
		for _, task := range tasks {
			targets[suite.Name][task.Labels[envs.LabelType]] = true
		}
	}
	for suite, seen := range map[string]bool{wikiSeen: true, wikiUnseen: false} {
		for target := range targets[suite] {
			if targets[wikiTrain][target] != seen || len(targets[wikiTrain]) != 50 {
				t.Errorf("%s has the target %s, and training has %d targets", suite, target, len(targets[wikiTrain]))
			}
		}
	}
	testplay.Sound(t, env, envtest.Config{Tasks: []string{"TEST0260", impossible}})
}

func take(p testplay.Player, command string) agent.Result {
	action, argument, _ := strings.Cut(command, ": ")
	return p.Call("take_action", map[string]string{"action": action, "argument": argument})
}

func TestTheExampleIsTrueAndItsWinIsKept(t *testing.T) {
	env := testplay.Installed(t, Kind(), "")
	p := testplay.Open(t, env, envs.Task{ID: pressurePlate}, envs.Host{Steps: 9})
	first := take(p, "search: spruce_pressure_plate")
	take(p, "search: crafting_table")
	_, example, _ := strings.Cut(p.Seat.Brief.Hints, "\n\n")
	reply := p.Seat.Brief.Opening
	for line := range strings.SplitSeq(example, "\n") {
		if command, ok := strings.CutPrefix(line, "> "); ok {
			reply = take(p, command).Text
		} else if !strings.Contains(reply, line) || !strings.Contains(first.Text, "[C2]") {
			t.Errorf("the example has %q, and the game says %q", line, reply)
		}
	}
	take(p, "move: from [I2] to [A1] with quantity 1")
	if got := p.Grade(); !got.Success || got.Steps != 9 || p.Run.EndedBy != envs.EndedByDone {
		t.Errorf("a win on the last step ended by %q with %+v", p.Run.EndedBy, got)
	}
}

func TestLosing(t *testing.T) {
	env := testplay.Installed(t, Kind(), "")
	p := testplay.Open(t, env, envs.Task{ID: pressurePlate}, envs.Host{})
	stop := take(p, "impossible: I cannot move: from [I17] to [A1] with quantity 1").Stop
	if got := p.Grade(); stop != envs.EndedByGaveUp || got.Success || got.Info["reason"] != "incorrect_stop" {
		t.Errorf("wrongly giving up ended by %q with %+v", stop, got)
	}

	p = testplay.Open(t, env, envs.Task{ID: impossible}, envs.Host{})
	for command, want := range map[string]string{"move: ": "Format Error", "think: hard": "must be one of", "search: unobtainium": "Could not find"} {
		if got := take(p, command); !strings.Contains(got.Text, want) || got.Stop != "" {
			t.Errorf("%s: %+v", command, got)
		}
	}
	for range 27 {
		stop = take(p, "search: stick").Stop
	}
	take(p, "impossible: too late")
	if got := p.Grade(); stop != envs.EndedBySteps || got.Success || got.Steps != 30 {
		t.Errorf("running out of steps ended by %q with %+v", stop, got)
	}
}
