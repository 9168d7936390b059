package envs_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testbox"
	"github.com/agentrt-go/agentrt/sandbox"
)

// opener is an env that opens worlds with a function.
type opener struct {
	shouting
	open func(envs.Host) (envs.World, error)
}

func (o opener) Open(_ context.Context, _ envs.Task, host envs.Host) (envs.World, error) {
	return o.open(host)
}

func sit(t *testing.T, stage envs.Opener, open func(envs.Host) (envs.World, error)) *envs.Driver {
	t.Helper()
	session, err := stage.Open(t.Context(), opener{open: open}, envs.Task{ID: "t"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return &envs.Driver{Seat: session}
}

func plain(envs.Host) (envs.World, error) { return &room{word: "hi"}, nil }

func ids(tasks []envs.Task) (list []string) {
	for _, task := range tasks {
		list = append(list, task.ID)
	}
	return list
}

func TestSample(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for seed := range int64(30) {
		var tasks []envs.Task
		have := map[string]int{}
		for i := range 2 + rng.IntN(30) {
			kind := fmt.Sprint(rng.IntN(4))
			tasks = append(tasks, envs.Task{ID: fmt.Sprintf("%02d", i), Labels: map[string]string{envs.LabelType: kind}})
			have[kind]++
		}
		reversed := slices.Clone(tasks)
		slices.Reverse(reversed)
		var smaller []string
		for n := 1; n <= len(tasks); n++ {
			sample, took := envs.Sample(tasks, n, seed), map[string]int{}
			got := ids(sample)
			if len(got) != n || !slices.IsSorted(got) || slices.ContainsFunc(smaller, func(id string) bool { return !slices.Contains(got, id) }) {
				t.Fatalf("a sample of %d is %v, after %v", n, got, smaller)
			}
			if other := slices.Sorted(slices.Values(ids(envs.Sample(reversed, n, seed)))); !slices.Equal(other, got) {
				t.Fatalf("the order of the tasks changed %v to %v", got, other)
			}
			for _, task := range sample {
				took[task.Labels[envs.LabelType]]++
			}
			for a := range have {
				for b := range have {
					if took[a] > took[b]+1 && took[b] < have[b] {
						t.Fatalf("took %v of %v", took, have)
					}
				}
			}
			smaller = got
		}
		if len(envs.Sample(tasks, 0, seed)) != len(tasks) || len(envs.Sample(tasks, 99, seed)) != len(tasks) {
			t.Fatal("no limit, or too large a one, must give every task")
		}
		if len(tasks) > 20 && slices.Equal(ids(envs.Sample(tasks, 10, seed)), ids(envs.Sample(tasks, 10, seed+1))) {
			t.Fatal("the seed made no difference")
		}
	}
}

func TestUnknownSuite(t *testing.T) {
	if _, err := (shouting{}).Info().Suite("tests"); !input.Is(err) || !strings.Contains(err.Error(), `did you mean "test"`) {
		t.Errorf("got %v", err)
	}
}

func TestKindOf(t *testing.T) {
	kind := envs.KindOf(shouting{})
	if env, err := kind.Load(t.Context(), envs.Source{}, nil); err != nil || env != (shouting{}) || kind.Info.Name != "shouting" {
		t.Errorf("got %v, %v", env, err)
	}
	for _, source := range []envs.Source{{Options: []byte(`{"speed":1}`)}, {Data: "data"}} {
		if _, err := kind.Load(t.Context(), source, nil); !input.Is(err) {
			t.Errorf("%+v would be ignored in silence: got %v", source, err)
		}
	}
}

func TestShellTools(t *testing.T) {
	stage := envs.Opener{
		Host:   envs.Host{Backend: testbox.Any(t)},
		Mounts: []sandbox.Mount{{Target: "/work/corpus", FS: fstest.MapFS{"it's $here": {Data: []byte("a lesson")}}}},
	}
	hand := sit(t, stage, func(host envs.Host) (envs.World, error) {
		host.Shell(sandbox.Spec{Env: []string{"CHOSEN=first"}})
		host.Shell(sandbox.Spec{Env: []string{"CHOSEN=second"}}).Seed("/work", fstest.MapFS{"-n": {Data: []byte("seeded")}})
		return plain(host)
	})
	for _, c := range []struct {
		tool, argument, want string
		failed               bool
	}{
		{"bash", "echo $CHOSEN", "first\n", false},
		{"bash", "true", "(no output)", false},
		{"bash", "printf out; echo err >&2; exit 3", "out\n[stderr]\nerr\n[exit status 3]", true},
		{"read", "-n", "seeded", false},
		{"read", "/work/corpus/it's $here", "a lesson", false},
		{"read", "absent", "[stderr]\ncat: absent: No such file or directory\n[exit status 1]", true},
	} {
		got, err := hand.Act(t.Context(), c.tool, map[string]string{"command": c.argument, "path": c.argument})
		if err != nil || got.Text != c.want || got.IsError != c.failed {
			t.Errorf("%s %q: got %+v, %v", c.tool, c.argument, got, err)
		}
	}
}

func TestCommandTimeout(t *testing.T) {
	hand := sit(t, envs.Opener{Host: envs.Host{Backend: testbox.Any(t)}, CommandTimeout: 50 * time.Millisecond}, plain)
	got, err := hand.Act(t.Context(), "bash", map[string]string{"command": "sleep 100"})
	if err != nil || !got.IsError || got.Stop != "" || !strings.Contains(got.Text, "timed out after 50ms") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFailedOpenClosesTheShell(t *testing.T) {
	var shell *sandbox.Shell
	locked := errors.New("locked")
	_, err := envs.Opener{Host: envs.Host{Backend: testbox.Any(t)}}.Open(t.Context(), opener{open: func(host envs.Host) (envs.World, error) {
		shell = host.Shell(sandbox.Spec{})
		_, err := shell.Run(t.Context(), sandbox.Command{Script: "true"})
		return nil, errors.Join(locked, err)
	}}, envs.Task{ID: "t"})
	if _, after := shell.Run(t.Context(), sandbox.Command{Script: "true"}); !errors.Is(err, locked) || !errors.Is(after, sandbox.ErrDead) {
		t.Errorf("got %v, then %v", err, after)
	}
}

func TestHandKeepsTheRun(t *testing.T) {
	hand := sit(t, envs.Opener{}, plain)
	if brief := hand.Seat.Brief; len(brief.Tools) != 1 || brief.Goal != "hi" {
		t.Errorf("with no back end, the brief is %+v", brief)
	}
	var events []agent.Event
	hand.OnEvent = func(e agent.Event) error { events = append(events, e); return nil }
	if got, err := hand.Act(t.Context(), "shout", struct{}{}); err != nil || !got.IsError || !strings.Contains(got.Text, "The tools are: say") {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := hand.Act(t.Context(), "say", map[string]string{"text": "HI"}); err != nil {
		t.Fatal(err)
	}
	run := hand.Run
	if run.Turns != 2 || run.EndedBy != envs.EndedByDone || len(events) != 4 || events[3].Tool != "say" || run.Messages[3].CallID != run.Messages[2].Calls[0].ID {
		t.Errorf("got %+v", run)
	}
	if err := hand.PlayOracle(t.Context()); err == nil {
		t.Error("a world with no reference solution was played")
	}
}

func TestHandGivesToolsOnlyObjects(t *testing.T) {
	var given []string
	world := &strict{tool: func(arguments []byte) { given = append(given, string(arguments)) }}
	hand := sit(t, envs.Opener{}, func(envs.Host) (envs.World, error) { return world, nil })
	for _, arguments := range []any{nil, map[string]int(nil), []int{1}, "text", map[string]string{"a": "b > c"}} {
		if _, err := hand.Act(t.Context(), "echo", arguments); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(given, []string{"{}", "{}", `{"a":"b > c"}`}) {
		t.Errorf("the tool was given %q", given)
	}
}

// strict is a world with a customer and a referee, who stops the run at an unknown tool.
type strict struct {
	room
	tool func(arguments []byte)
}

func (s *strict) Brief() envs.Brief {
	return envs.Brief{Tools: []agent.Tool{{
		ToolSpec: agent.ToolSpec{Name: "echo"},
		Run: func(_ context.Context, arguments json.RawMessage) (agent.Result, error) {
			s.tool(arguments)
			return agent.Result{}, nil
		},
	}}}
}

func (*strict) Reply(_ context.Context, text string) (agent.Result, error) {
	return agent.Result{Text: "You said " + text}, nil
}

func (*strict) Unknown(agent.Call) agent.Result { return agent.Result{Text: "foul", IsError: true} }

func (*strict) AfterCalls(calls []agent.Call) string {
	if calls[0].Name != "echo" {
		return "sent_off"
	}
	return ""
}

func TestModelsAndHandsMeetTheSameRules(t *testing.T) {
	hand := sit(t, envs.Opener{}, func(envs.Host) (envs.World, error) { return &strict{}, nil })
	if got, err := hand.Act(t.Context(), "kick", nil); err != nil || got.Text != "foul" || hand.Run.EndedBy != "sent_off" {
		t.Errorf("got %+v, %v", got, err)
	}
	run, err := hand.Seat.Agent(agenttest.Script(agenttest.Say("hi"), agenttest.Call("kick", nil))).Run(t.Context(), agent.User("Go."))
	if err != nil || run.EndedBy != "sent_off" || run.Messages[2].Text != "You said hi" || run.Messages[4].Text != "foul" {
		t.Errorf("got %+v, %v", run, err)
	}
}
