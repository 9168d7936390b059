package scienceworld

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/envtest"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/internal/test/testplay"
)

var findThing = envs.Task{ID: "find-non-living-thing/0"}

func TestSuites(t *testing.T) {
	for _, suite := range Kind().Info.Suites {
		if tasks, err := (env{}).Tasks(t.Context(), suite.Name); err != nil || len(tasks) != suite.Size {
			t.Errorf("%s has %d tasks, want %d (%v)", suite.Name, len(tasks), suite.Size, err)
		}
	}
	for _, kind := range types {
		for suite, official := range map[string]string{wikiTrain: "train", wikiTest: "test"} {
			for _, variation := range kind.in(suite) {
				if !slices.Contains(kind.in(official), variation) {
					t.Errorf("%s/%d of %s is not in %s", kind.name, variation, suite, official)
				}
			}
		}
	}
	if _, err := (env{}).Tasks(t.Context(), "valid"); !input.Is(err) {
		t.Errorf("an unknown suite: %v", err)
	}
}

func TestWrongSettings(t *testing.T) {
	for want, source := range map[string]envs.Source{
		`did you mean "openDoors"`:       {Options: []byte(`{"simplifications": "teleportAction, opendoors"}`)},
		`did you mean "simplifications"`: {Options: []byte(`{"simplification": "easy"}`)},
		"leave out --data":               {Data: t.TempDir()},
		"--sandbox docker":               {},
	} {
		if _, err := Kind().Load(t.Context(), source, nil); !input.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSplitsAreTheSimulators(t *testing.T) {
	simulator := testplay.Installed(t, Kind(), "").(env).Env
	if tasks, err := simulator.Tasks(t.Context(), "test"); err != nil || !reflect.DeepEqual(tasks, list("test")) {
		t.Errorf("the simulator lists %d tasks that differ from our %d (%v)", len(tasks), len(list("test")), err)
	}
}

// Heating and unknown substances vary from run to run in this version, so this task has neither.
func TestGoldPathsWinAndDoingNothingLoses(t *testing.T) {
	testplay.Sound(t, testplay.Installed(t, Kind(), ""), envtest.Config{Tasks: []string{"use-thermometer/406"}})
}

func TestTheExampleIsTrue(t *testing.T) {
	for _, options := range []string{"", `{"simplifications": ""}`} {
		p := testplay.Open(t, testplay.Installed(t, Kind(), options), findThing, envs.Host{})
		brief := p.Seat.Brief
		steps := strings.Split(brief.Hints, "\n> ")
		if !strings.HasSuffix(steps[0], brief.Goal) || !strings.HasPrefix(brief.Opening, brief.Goal+"\n\nThis room is called the hallway.") {
			t.Errorf("the task is %q, and the opening %q", brief.Goal, brief.Opening)
		}
		for _, step := range steps[1:] {
			command, want, _ := strings.Cut(step, "\n")
			if got := p.Command(command).Text; got != want {
				t.Errorf("%s: the simulator says %q, the example %q", command, got, want)
			}
		}
		if got := p.Grade(); !got.Success || got.Score != 1 || p.Run.EndedBy != envs.EndedByDone || strings.Contains(brief.Instructions, "teleport") != (options == "") {
			t.Errorf("with options %q: ended by %q with %+v", options, p.Run.EndedBy, got)
		}
	}
}

// Wrappers have taken "done with a positive score" for success.
func TestRunningOutOfMovesIsNoSuccess(t *testing.T) {
	p := testplay.Open(t, testplay.Installed(t, Kind(), ""), findThing, envs.Host{Steps: 12})
	// Both names of this door must reach the parser, though only one is listed as valid.
	for _, command := range []string{"open bedroom door", "open door to bedroom"} {
		if got := p.Command(command).Text; got != "The door is already open." {
			t.Errorf("%s: %q", command, got)
		}
	}
	if menu := p.Command("open door").Text; !strings.HasPrefix(menu, "Ambiguous request") || p.Command("0").Text != "The door is already open." {
		t.Errorf("an ambiguous command gave %q", menu)
	}
	stop := p.Command("fly", "teleport to kitchen", "wait").Stop
	if got := p.Grade(); stop != envs.EndedBySteps || got.Success || got.Score != 0.25 || got.Steps != 7 || got.Info["moves"] != 15.0 || got.Info["invalid_commands"] != 1.0 {
		t.Errorf("stopped by %q with %+v", stop, got)
	}
}

// A wrong focus is final, as upstream intends.
func TestAWrongFocusFailsTheTask(t *testing.T) {
	env := testplay.Installed(t, Kind(), "")
	p := testplay.Open(t, env, envs.Task{ID: "use-thermometer/406"}, envs.Host{})
	p.Command("teleport to kitchen", "focus on thermometer")
	progress := p.Seat.World.(envs.Inspector).Inspect()["raw_score"].(float64)
	failed, after := p.Command("focus on chair"), p.Command("reset task")
	if got := p.Grade(); failed.Stop != "task_failed" || !after.IsError || got.Success || progress <= 0 || got.Score != progress/100 || got.Info["raw_score"] != -100.0 {
		t.Errorf("got %+v, then %+v, and %+v after a progress of %v", failed, after, got, progress)
	}
	if _, err := env.Open(t.Context(), envs.Task{ID: "boil/30"}, envs.Host{}); err == nil || !strings.Contains(err.Error(), "there is no task boil/30") {
		t.Errorf("a variation out of range: %v", err)
	}
}

func TestASimulatorFaultIsNoScore(t *testing.T) {
	testplay.Installed(t, Kind(), "")
	a := adapter()
	const step = "        text, stop = self.step(command)"
	a.Script = strings.Replace(script, step, "        self.env.server.agentInterface().get().setErrorState('java.lang.Mishap')\n"+step, 1)
	a.Options = options{"easy"}
	env, err := a.Load(t.Context(), testbox.Docker(t))
	if err != nil {
		t.Fatal(err)
	}
	p := testplay.Open(t, env, findThing, envs.Host{})
	_, acting := p.Act(t.Context(), "act", map[string]string{"command": "wait"})
	if _, grading := p.Seat.World.Grade(t.Context(), p.Run); acting == nil || !strings.Contains(acting.Error(), "java.lang.Mishap") || grading == nil {
		t.Errorf("acting gave %v, and grading %v", acting, grading)
	}
}
