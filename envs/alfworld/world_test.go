package alfworld

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/internal/test/testplay"
	"github.com/agentrt-go/agentrt/prompts"
)

const winLamp = "go to desk 1; take book 1 from desk 1; go to shelf 2; use desklamp 1"

// Running out of steps was once counted as success (mll-lab-nu/RAGEN pull 138).
func TestEndings(t *testing.T) {
	env := mustLoad(t, testgames.Small(t), "")
	game := envs.Task{ID: testgames.LampTest}
	generated := envs.Task{ID: "new", Context: testgames.LampTest, Instruction: "tidy up."}
	exploring := envs.Task{ID: testgames.LampTest, Context: testgames.LampTest}
	idle := strings.Repeat("dance; ", 49) + "look"
	for name, c := range map[string]struct {
		task    envs.Task
		host    envs.Host
		script  string
		stop    string
		steps   int
		success bool
	}{
		"win":                    {game, envs.Host{}, winLamp, "done", 4, true},
		"win on the last step":   {game, envs.Host{Steps: 4}, winLamp, "done", 4, true},
		"one step short":         {game, envs.Host{Steps: 3}, winLamp, "step_limit", 3, false},
		"fifty steps":            {game, envs.Host{}, idle, "step_limit", 50, false},
		"a win stays won":        {game, envs.Host{}, winLamp + "; go to bed 1", "done", 4, true},
		"giving up":              {game, envs.Host{}, "look;  Done ; " + winLamp, "gave_up", 1, false},
		"raw has no end":         {game, envs.Host{Raw: true}, idle + "; done; " + winLamp, "", 55, true},
		"raw can undo a win":     {game, envs.Host{Raw: true}, winLamp + "; go to bed 1", "", 5, false},
		"practice has no goal":   {generated, envs.Host{}, winLamp, "", 4, false},
		"practice ends by done":  {generated, envs.Host{}, winLamp + "; done", "done", 4, false},
		"practice has a limit":   {generated, envs.Host{}, idle, "step_limit", 50, false},
		"exploring has no limit": {exploring, envs.Host{Steps: 3}, winLamp + "; done", "", 5, false},
	} {
		p := testplay.Open(t, env, c.task, c.host)
		if stop, got := p.Command(script(c.script)...).Stop, p.Grade(); stop != c.stop || got.Steps != c.steps || got.Success != c.success || (got.Score == 1) != c.success {
			t.Errorf("%s: stopped by %q with %+v", name, stop, got)
		}
	}
}

func TestCommandsMustBeExact(t *testing.T) {
	p := testplay.Open(t, mustLoad(t, testgames.Small(t), ""), envs.Task{ID: testgames.LampTest}, envs.Host{})
	for _, c := range [][2]string{
		{"", "Nothing happens."},
		{"Go to desk 1", "Nothing happens."},
		{"go to  desk 1", "Nothing happens."},
		{"go to desk 1.", "Nothing happens."},
		{"\x1c\u00a0go to desk 1\r\n", "You arrive at desk 1. On the desk 1, you see a book 1, a cd 1, and a pen 1."},
		{"examine pen 1", "Nothing happens."},
		{"go to drawer 1", "You arrive at drawer 1. The drawer 1 is closed."},
		{"go to drawer 2", "Nothing happens."},
		{"look", "You are facing the drawer 2, and drawer 1. Next to it, you see nothing."},
	} {
		if got := p.Command(c[0]); got.Text != c[1] || got.IsError {
			t.Errorf("%q: got %+v, want %q", c[0], got, c[1])
		}
	}
	if got := p.Grade(); got.Steps != 9 || got.Info["invalid_commands"] != 6 {
		t.Errorf("got %+v", got)
	}
}

func TestOracleRecoversFromAnyPlay(t *testing.T) {
	env := mustLoad(t, testgames.Small(t), "")
	wander(t, env, mustTasks(t, env, "train"))
}

func TestPracticeWorlds(t *testing.T) {
	env := mustLoad(t, testgames.Small(t), "")
	worlds, err := env.(envs.Practicer).Practice(t.Context())
	if must(t, err); len(worlds) != 6 || slices.ContainsFunc(worlds, func(w envs.Task) bool { return !strings.HasPrefix(w.Context, "train/") || !w.Exploring() }) {
		t.Fatalf("got %v", worlds)
	}
	room := testplay.Open(t, env, envs.Task{Context: testgames.LampTrain}, envs.Host{}).Seat.Brief
	if !strings.HasSuffix(room.Opening, "and a shelf 1.") || strings.Contains(room.Instructions, "task") {
		t.Errorf("an explorer is told of a task:\n%s\n%s", room.Instructions, room.Opening)
	}
	const instruction = "put #intro# and {o} in the drawer."
	p := testplay.Open(t, env, envs.Task{Context: testgames.LampTrain, Instruction: instruction}, envs.Host{})
	if b := p.Seat.Brief; b.Opening != room.Opening+"\n\nYour task is to: "+instruction || b.Goal != instruction || !b.EndsOnText {
		t.Errorf("got %+v", b)
	}
	p.Command(script(winLamp + "; go to drawer 1; open drawer 1; move book 1 to drawer 1; take cd 2 from drawer 1")...)
	changes, err := p.Seat.World.(envs.Describer).Changes(t.Context())
	want := `- cd 2 is no longer in or on drawer 1
- book 1 is no longer in or on desk 1
- cd 2 is now held by the agent
- drawer 1 is now open
- book 1 is now in or on drawer 1
- desklamp 1 is now turned on
What the agent sees at the end: You are facing the drawer 2, and drawer 1. Next to it, you see nothing.`
	lines := func(s string) []string { return slices.Sorted(strings.SplitSeq(s, "\n")) }
	if must(t, err); !slices.Equal(lines(changes), lines(want)) || p.Grade().Steps != 8 {
		t.Errorf("got:\n%s", changes)
	}
	for command, want := range map[string][]string{"go to desk 1": {"go"}, "move a 1 to b 1": {"put"}, "put a 1 in/on b 1": {"put"}, "done": nil} {
		call := agent.Call{Name: "act", Arguments: fmt.Sprintf(`{"command": %q}`, command)}
		if got := p.Seat.World.(envs.Tracer).Operations(call); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", command, got)
		}
	}

	onlyTests := testgames.Write(t, testgames.Game{ID: testgames.LampTest, Room: []string{"Desk: Book DeskLamp"}})
	_, err = mustLoad(t, onlyTests, "").(envs.Practicer).Practice(t.Context())
	wantRefusal(t, err, "training games")
}

func TestExamplesAreTrueInEachWording(t *testing.T) {
	room := []string{"CounterTop: Ladle Tomato", "Drawer", "Fridge", "Microwave", "SinkBasin", "Sofa: Newspaper Newspaper", "TVStand: FloorLamp"}
	folders := []string{
		"pick_clean_then_place_in_recep-Ladle-None-Drawer", "pick_heat_then_place_in_recep-Tomato-None-CounterTop",
		"pick_cool_then_place_in_recep-Tomato-None-SinkBasin", "pick_two_obj_and_place-Newspaper-None-CounterTop",
		"look_at_obj_in_light-Newspaper-None-FloorLamp",
	}
	for variant := range 4 {
		old, options := variant&1 != 0, fmt.Sprintf(`{"trim": %v}`, variant&2 != 0)
		for i, folder := range folders {
			game := testgames.Game{ID: "train/" + folder + "-1/trial", Room: room, Old: old}
			p := testplay.Open(t, mustLoad(t, testgames.Write(t, game), options), envs.Task{ID: game.ID}, envs.Host{})
			brief := p.Seat.Brief
			examples := strings.Split(brief.Hints[:strings.LastIndex(brief.Hints, "\n\n")], "\n\nTask: ")[1:] // without the closing paragraph
			if len(examples) != len(folders) {
				t.Fatalf("there are %d examples", len(examples))
			}
			for _, step := range strings.Split(examples[i], "\n> ")[1:] {
				command, want, _ := strings.Cut(step, "\n")
				if got := p.Command(command).Text; got != want {
					t.Errorf("old=%v %s: %s: the game says %q, the example %q", old, options, command, got, want)
				}
			}
			wording := map[bool]string{true: "put", false: "move"}[old]
			if got := p.Grade(); !got.Success || got.Info["wording"] != wording || otherWording(brief.Instructions+brief.Hints, wording) != "" {
				t.Errorf("old=%v: %s: %+v", old, folder, got)
			}
		}
	}
}

// Trimming is asked for and recorded.
func TestOptions(t *testing.T) {
	game := testgames.Game{ID: testgames.LampTest, Room: []string{"Desk: Book DeskLamp"}, Old: true}
	root := testgames.Write(t, game)
	const desk = "On the desk 1, you see a book 1, and a desklamp 1."
	for _, c := range []struct {
		option, opening, reply string
		raw                    bool
	}{
		{"trim", "You are in the middle", desk, false},
		{"trim", "-= Welcome", "You arrive at loc 2. " + desk, true},
		{"admissible", "-= Welcome", "You arrive at loc 2. " + desk + "\n\nAdmissible commands: examine desk 1, inventory, look, take book 1 from desk 1, use desklamp 1", false},
	} {
		env := mustLoad(t, root, fmt.Sprintf(`{%q: true}`, c.option))
		p := testplay.Open(t, env, envs.Task{ID: game.ID}, envs.Host{Raw: c.raw})
		if got := p.Command("go to desk 1").Text; got != c.reply || !strings.HasPrefix(p.Seat.Brief.Opening, c.opening) || env.Info().Version[c.option] != "true" {
			t.Errorf("%+v: got %q after %q", c, got, p.Seat.Brief.Opening)
		}
	}
}

// Prompts from before the wording changed fail every placing task.
func TestAPromptInTheOtherWordingIsWarnedOf(t *testing.T) {
	for _, c := range []struct {
		old     bool
		example string
		warned  bool
	}{
		{false, "> put mug 1 in/on desk 1", true},
		{false, "put (object) in/on (receptacle)", true},
		{true, "> move mug 1 to desk 1", true},
		{true, "move OBJECT to PLACE", true},
		{true, "> put mug 1 in/on desk 1, then move on to the next", false},
		{false, "Task: put a mug in desk.", false},
	} {
		game := testgames.Game{ID: testgames.LampTest, Room: []string{"Desk: Book DeskLamp"}, Old: c.old}
		p := testplay.Open(t, mustLoad(t, testgames.Write(t, game), ""), envs.Task{ID: game.ID}, envs.Host{Prompts: prompts.Set{"alfworld/examples": c.example}})
		if warning := p.Grade().Info["warning"]; (warning != nil) != c.warned {
			t.Errorf("%+v: got %v", c, warning)
		}
	}
}
