// Package testgames gives tests ALFWorld data folders: upstream's games, or small ones of our own.
package testgames

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/unpack"
)

// Real returns a data folder with upstream's valid_seen, valid_unseen and valid_train games in the
// new wording. It has no train split. Tests share it and must not change it. The folder beside it,
// "original", has games in the old wording.
func Real(t testing.TB) string {
	t.Helper()
	root, err := Unzip(t.Context(), testenv.Data(t, "alfworld", "games.zip"))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// Unzip does the work of [Real], once for each archive however many processes ask.
func Unzip(ctx context.Context, archive string) (string, error) {
	data, err := os.ReadFile(archive)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("agentrt-testgames-%d-%.8x", os.Getuid(), sha256.Sum256(data)))
	root := filepath.Join(dir, "games", "patched")
	if _, err := os.Stat(root); err == nil {
		return root, nil
	}
	scratch, err := os.MkdirTemp("", "agentrt-testgames-unfinished-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := unpack.File(ctx, archive, scratch, unpack.Options{}); err != nil {
		return "", err
	}
	_ = os.Rename(scratch, dir) // this fails if another process has finished first, and then its result is used
	_, err = os.Stat(root)
	return root, err
}

// The lamp tasks of [Small]. Both are set in a bedroom whose only lamp is on shelf 2. LampTest is
// won by: go to desk 1, take book 1 from desk 1, go to shelf 2, use desklamp 1.
const (
	LampTrain = "train/look_at_obj_in_light-Pen-None-DeskLamp-301/trial_1"
	LampTest  = "valid_unseen/look_at_obj_in_light-Book-None-DeskLamp-301/trial_1"
)

// Small returns a new data folder with six train games, one of each type, six valid_unseen games
// likewise, and two valid_seen games. It needs nothing from the machine.
func Small(t testing.TB) string {
	t.Helper()
	bedroom := []string{"Bed: Pillow", "Desk: Book Pen CD", "Drawer: CD", "+Drawer: Pen", "Shelf", "Shelf: DeskLamp"}
	kitchen := []string{"Cabinet: Mug", "CounterTop: Apple Plate", "DiningTable", "Fridge: Egg", "Microwave", "SinkBasin"}
	game := func(id, task string, room []string) Game { return Game{ID: id + "/trial_1", Task: task, Room: room} }
	return Write(t,
		Game{ID: LampTrain, Task: "look at pen under the desklamp.", Room: bedroom},
		game("train/pick_and_place_simple-Book-None-Bed-301", "put a book in bed.", bedroom),
		game("train/pick_two_obj_and_place-CD-None-Shelf-301", "put two cd in shelf.", bedroom),
		game("train/pick_clean_then_place_in_recep-Plate-None-DiningTable-1", "put a clean plate in diningtable.", kitchen),
		game("train/pick_heat_then_place_in_recep-Egg-None-CounterTop-1", "put a hot egg in countertop.", kitchen),
		game("train/pick_cool_then_place_in_recep-Apple-None-DiningTable-1", "put a cool apple in diningtable.", kitchen),
		Game{ID: LampTest, Task: "look at book under the desklamp.", Room: bedroom},
		game("valid_unseen/pick_and_place_simple-Pillow-None-Desk-301", "put a pillow in desk.", bedroom),
		game("valid_unseen/pick_two_obj_and_place-Pen-None-Bed-301", "put two pen in bed.", bedroom),
		game("valid_unseen/pick_clean_then_place_in_recep-Mug-None-CounterTop-1", "put a clean mug in countertop.", kitchen),
		game("valid_unseen/pick_heat_then_place_in_recep-Apple-None-Fridge-1", "put a hot apple in fridge.", kitchen),
		game("valid_unseen/pick_cool_then_place_in_recep-Plate-None-Cabinet-1", "put a cool plate in cabinet.", kitchen),
		game("valid_seen/pick_and_place_simple-CD-None-Bed-301", "put a cd in bed.", bedroom),
		game("valid_seen/pick_heat_then_place_in_recep-Mug-None-DiningTable-1", "put a hot mug in diningtable.", kitchen),
	)
}

// Write returns a new data folder that holds the games.
func Write(t testing.TB, games ...Game) string {
	t.Helper()
	root := t.TempDir()
	for _, g := range games {
		dir := filepath.Join(root, "json_2.1.1", filepath.FromSlash(g.ID))
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		for name, content := range map[string]string{"game.tw-pddl": g.File(), "traj_data.json": "{}"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	return root
}
