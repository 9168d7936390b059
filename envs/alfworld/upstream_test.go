package alfworld

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
	"github.com/agentrt-go/agentrt/internal/test/testplay"
)

// realEnvs loads upstream's games in the new wording and in the old.
func realEnvs(t *testing.T) (patched, original envs.Env) {
	root := testgames.Real(t)
	return mustLoad(t, root, ""), mustLoad(t, filepath.Join(root, "..", "original"), "")
}

func TestEveryRecordedStepMatchesUpstream(t *testing.T) {
	patched, original := realEnvs(t)
	file, err := os.Open(testenv.Data(t, "alfworld", "oracle.jsonl.gz"))
	must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	type step struct {
		Command, Observation string
		Admissible           []string
		Won                  bool
	}
	steps := 0
	for rows := json.NewDecoder(unzipped); rows.More(); {
		var row struct {
			Game, Variant, SHA256 string
			Initial               step
			Episodes              []struct{ Steps []step }
		}
		must(t, rows.Decode(&row))
		env := map[string]envs.Env{"patched": patched, "original": original}[row.Variant]
		for _, episode := range row.Episodes {
			p := testplay.Open(t, env, envs.Task{ID: row.Game}, envs.Host{Raw: true})
			compare := func(observation string, want step) {
				state := p.Seat.World.(envs.Inspector).Inspect()
				if observation != want.Observation || state["won"] != want.Won || !slices.Equal(state["admissible"].([]string), want.Admissible) {
					t.Fatalf("%s (%s):\n got %q %v\nwant %+v", row.Game, row.Variant, observation, state, want)
				}
			}
			compare(p.Seat.Brief.Opening, row.Initial)
			for _, want := range episode.Steps {
				compare(p.Command(want.Command).Text, want)
				steps++
			}
			if hash := p.Grade().Info["game_sha256"]; hash != row.SHA256 {
				t.Fatalf("%s: hash %v, want %s", row.Game, hash, row.SHA256)
			}
		}
	}
	if steps != 16756 {
		t.Errorf("compared %d steps, want 16756", steps)
	}
}

func TestOracleWinsRealGamesOfEveryType(t *testing.T) {
	env, _ := realEnvs(t)
	for suite, size := range map[string]int{"valid-train": 200, "valid-seen": 140, "valid-unseen": 134} {
		tasks := mustTasks(t, env, suite)
		if len(tasks) != size {
			t.Errorf("%s has %d games, want %d", suite, len(tasks), size)
		}
		for _, task := range envs.Sample(tasks, testenv.Soak(18, size), 0) {
			p := testplay.Open(t, env, task, envs.Host{})
			must(t, p.PlayOracle(t.Context()))
			if got := p.Grade(); !got.Success || got.Steps > 12 || got.Info["invalid_commands"] != 0 {
				t.Errorf("%s: %+v", task.ID, got)
			}
		}
	}
}

func TestRealSuites(t *testing.T) {
	patched, original := realEnvs(t)
	if n := len(mustTasks(t, patched, "wikitrace-seen")); n != 101 {
		t.Errorf("wikitrace-seen has %d games, want 101", n)
	}
	// Beside its 26, the old data holds an unsolvable game and two with movable receptacles.
	if n := len(mustTasks(t, original, "wikitrace-unseen")); n != 26 {
		t.Errorf("the old data has %d unseen games, want 26", n)
	}
	_, err := patched.Tasks(t.Context(), "train")
	wantRefusal(t, err, "json_2.1.1/train", "--train-suite", "(valid-train, valid-seen, valid-unseen, wikitrace-seen, wikitrace-unseen)")
	practice, err := patched.(envs.Practicer).Practice(t.Context())
	if must(t, err); len(practice) != 200 || !strings.HasPrefix(practice[0].Context, "valid_train/") {
		t.Errorf("%d practice worlds, the first %+v", len(practice), practice[0])
	}
}

// The cases come from bug reports against upstream.
func TestReportedSurprises(t *testing.T) {
	env, _ := realEnvs(t)
	const (
		drawers = "valid_unseen/look_at_obj_in_light-Bowl-None-DeskLamp-308/trial_T20190907_133919_856963"
		mug     = "valid_unseen/pick_and_place_simple-Mug-None-Desk-308/trial_T20190909_210238_431966"
		fetch   = "go to shelf 2; take mug 1 from shelf 2; go to desk 2; "
	)
	for _, c := range []struct {
		id, script, reply string
		won               bool
	}{
		{drawers, "go to drawer 1; go to drawer 2; go to drawer 3", "Nothing happens.", false},
		{drawers, "go to drawer 2; examine drawer 3", "On the drawer 3, you see a cellphone 2.", false},
		{drawers, "go to drawer 2; go to drawer 1; go to drawer 3", "You arrive at drawer 3.", false},
		{mug, fetch + "move mug 1 to desk 2", "You move the mug 1 to the desk 2.", true},
		{mug, fetch + "put mug 1 in/on desk 2", "Nothing happens.", false},
	} {
		p := testplay.Open(t, env, envs.Task{ID: c.id}, envs.Host{})
		if got := p.Command(script(c.script)...); !strings.HasPrefix(got.Text, c.reply) || p.Grade().Success != c.won {
			t.Errorf("%s: got %+v and %+v", c.script, got, p.Grade())
		}
	}
}

// Upstream's expert crashes ordinary play in this game.
func TestNoPlayUpsetsTheRealOracle(t *testing.T) {
	env, _ := realEnvs(t)
	tasks := envs.Sample(mustTasks(t, env, "valid-train"), 18, 1)
	wander(t, env, append(tasks, envs.Task{ID: "valid_seen/look_at_obj_in_light-KeyChain-None-DeskLamp-327/trial_T20190906_202601_548273"}))
}
