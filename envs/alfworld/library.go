package alfworld

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/agentrt-go/agentrt/envs/alfworld/internal/game"
	"github.com/agentrt-go/agentrt/internal/input"
)

const (
	dataFolder     = "json_2.1.1" // whatever the version of the games
	gameFile       = "game.tw-pddl"
	trajectoryFile = "traj_data.json"
	layout         = dataFolder + "/<split>/<task folder>/<trial folder>/ with " + gameFile + " and " + trajectoryFile
	maxGameBytes   = 4 << 20 // real games have under 200 KB
)

// The two wordings of the placing command.
const (
	wordingMove = "move" // move X to Y, since 2.1.2
	wordingPut  = "put"  // put X in/on Y
)

var (
	splits = []string{"train", "valid_train", "valid_seen", "valid_unseen"}
	kinds  = []string{
		"pick_and_place_simple", "look_at_obj_in_light", "pick_clean_then_place_in_recep",
		"pick_heat_then_place_in_recep", "pick_cool_then_place_in_recep", "pick_two_obj_and_place",
	}
)

// A library is the games of one data folder, each split in the order of its ids.
type library struct {
	root   string
	splits map[string][]entry
}

// An entry is a game as its path describes it: <split>/<kind>-<object>-None-<target>-<scene>/<trial>.
type entry struct {
	id, kind, scene string
	goal            string // the task folder without its scene
	size            int64
}

func entryOf(id string) entry {
	_, folder, _ := strings.Cut(id, "/")
	folder, _, _ = strings.Cut(folder, "/")
	kind, _, _ := strings.Cut(folder, "-")
	cut := strings.LastIndex(folder, "-") + 1
	return entry{id: id, kind: kind, goal: folder[:cut], scene: folder[cut:]}
}

// scan lists the games that upstream would. It reads only the end of each file.
func scan(ctx context.Context, root string) (*library, error) {
	l := &library{root: root, splits: map[string][]entry{}}
	for _, split := range splits {
		folders, err := l.children(split)
		for i := 0; i < len(folders) && err == nil; i++ {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			err = l.addTrials(split, folders[i])
		}
		if err != nil {
			return nil, input.Errorf("listing ALFWorld's games: %w", err)
		}
	}
	if len(l.splits) > 0 {
		return l, nil
	}
	hint := "; `agentrt envs install alfworld` fetches them"
	if absolute, _ := filepath.Abs(root); filepath.Base(absolute) == dataFolder {
		hint = "; give the folder above it"
	}
	return nil, input.Errorf("%s holds no ALFWorld games: expected %s%s", root, layout, hint)
}

func (l *library) path(id string) string {
	return filepath.Join(l.root, dataFolder, filepath.FromSlash(id))
}

// absent reports whether err says only that a file does not exist. Any other error must be reported, or a
// suite would silently lose games.
func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

func (l *library) children(id string) (ids []string, err error) {
	entries, err := os.ReadDir(l.path(id))
	if absent(err) {
		return nil, nil
	}
	for _, e := range entries {
		ids = append(ids, id+"/"+e.Name())
	}
	return ids, err
}

func (l *library) addTrials(split, folder string) error {
	if !slices.Contains(kinds, entryOf(folder).kind) || strings.Contains(folder, "movable") || strings.Contains(folder, "Sliced") {
		return nil
	}
	trials, err := l.children(folder)
	if err != nil {
		return err
	}
	for _, id := range trials {
		e, playable := entryOf(id), false
		_, err := os.Stat(l.path(id + "/" + trajectoryFile))
		if err == nil {
			e.size, playable, err = solvable(l.path(id + "/" + gameFile))
		}
		if err != nil && !absent(err) {
			return err
		}
		if playable {
			l.splits[split] = append(l.splits[split], e)
		}
	}
	return nil
}

// solvableKey cannot match inside a JSON string, where the quotes would be escaped.
var solvableKey = regexp.MustCompile(`"solvable"\s*:\s*(true|false)`)

// solvable reports whether a game is marked so. Upstream writes the mark near the end. A damaged
// file counts as solvable, so that it is refused by name when chosen rather than left out.
func solvable(file string) (size int64, ok bool, err error) {
	f, size, err := openRegular(file)
	if err != nil {
		return 0, false, err
	}
	defer f.Close()
	tail := make([]byte, min(size, 2048))
	if _, err := f.ReadAt(tail, size-int64(len(tail))); err != nil {
		return 0, false, err
	}
	if match := solvableKey.FindSubmatch(tail); match != nil {
		return size, string(match[1]) == "true", nil
	}
	var keys struct {
		Problem  string `json:"pddl_problem"`
		Solvable bool   `json:"solvable"`
	}
	damaged := json.NewDecoder(input.Text(io.LimitReader(f, maxGameBytes))).Decode(&keys) != nil || keys.Problem == ""
	return size, damaged || keys.Solvable, nil
}

func openRegular(file string) (*os.File, int64, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", file)
	}
	f, err := os.Open(file)
	return f, info.Size(), err
}

// digest identifies the games by their ids and sizes, which is quick. Outcomes hold each one's hash.
func (l *library) digest() string {
	h := sha256.New()
	for _, split := range splits {
		for _, e := range l.splits[split] {
			fmt.Fprintln(h, e.id, e.size)
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// wordings names the wording of the first sound game in each split.
func (l *library) wordings() string {
	var found []string
	for _, games := range l.splits {
		for _, e := range games[:min(len(games), 10)] {
			if g, err := l.open(e.id); err == nil {
				found = append(found, g.wording)
				break
			}
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), ",")
}

// A loaded game is at its start.
type loaded struct {
	*game.Game
	hash, wording string
}

func (l *library) open(id string) (loaded, error) {
	split, _, _ := strings.Cut(id, "/")
	if !slices.ContainsFunc(l.splits[split], func(e entry) bool { return e.id == id }) {
		return loaded{}, input.Errorf("%s has no playable game %.200q; ids are <split>/<task folder>/<trial folder>", l.root, id)
	}
	file := l.path(id + "/" + gameFile)
	g, err := readGame(file)
	if err != nil {
		return loaded{}, input.Errorf("%s cannot be played: %w. Restore it from ALFWorld's archive, or remove its folder", file, err)
	}
	return g, nil
}

func readGame(file string) (g loaded, err error) {
	f, size, err := openRegular(file)
	if err != nil {
		return g, err
	}
	defer f.Close()
	if size > maxGameBytes {
		return g, fmt.Errorf("it is larger than the limit of %d MiB", maxGameBytes>>20)
	}
	var text strings.Builder
	text.Grow(int(size))
	hash := sha256.New()
	if _, err := io.Copy(&text, input.Text(io.TeeReader(io.LimitReader(f, size), hash))); err != nil {
		return g, err
	}
	if g.Game, err = game.Parse(text.String()); err != nil {
		return g, err
	}
	switch g.hash = hex.EncodeToString(hash.Sum(nil)); {
	case g.HasTemplate("move {o} to {r}"):
		g.wording = wordingMove
	case g.HasTemplate("put {o} in/on {r}"):
		g.wording = wordingPut
	default:
		return g, errors.New(`its placing command is neither "move {o} to {r}" nor "put {o} in/on {r}", so no prompt fits it`)
	}
	return g, nil
}

// shuffled returns games in an order that looks random and depends only on their ids.
func shuffled(games []entry) []entry {
	keys := make(map[string]string, len(games))
	for _, g := range games {
		sum := sha256.Sum256([]byte(g.id))
		keys[g.id] = string(sum[:])
	}
	return slices.SortedFunc(slices.Values(games), func(a, b entry) int { return strings.Compare(keys[a.id], keys[b.id]) })
}
