// Command alfworld measures the native ALFWorld beside PyPI's, on the same games and commands, and
// checks that both say the same. Run it from the repository's root with AGENTRT_TESTDATA set.
// The first run installs the peer, which compiles Fast Downward: that takes minutes and a C++ toolchain.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/alfworld"
	"github.com/agentrt-go/agentrt/internal/test/testgames"
)

const (
	targetRatio = 500
	targetBytes = 2e6
	rounds      = 20 // how often our side is repeated, because one run is too quick to time
)

var (
	games = flag.Int("games", 6, "games to play")
	steps = flag.Int("steps", 15, "random admissible commands in each game")
	seed  = flag.Int64("seed", 1, "chooses the games and the commands")
)

type script struct {
	File     string
	Commands []string
}

// A measurement holds seconds, every observation with its admissible commands, and a world's memory.
type measurement struct {
	Opens, Steps []float64
	Seen         []string
	Bytes        float64
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	root, err := testgames.Unzip(ctx, filepath.Join(os.Getenv("AGENTRT_TESTDATA"), "alfworld", "games.zip"))
	if err != nil {
		return fmt.Errorf("set AGENTRT_TESTDATA to the ground-truth folder: %w", err)
	}
	env, err := alfworld.Kind().Load(ctx, envs.Source{Data: root}, nil)
	if err != nil {
		return err
	}
	tasks, err := env.Tasks(ctx, "valid-train")
	if err != nil {
		return err
	}
	tasks = envs.Sample(tasks, *games, *seed)
	var ours measurement
	var scripts []script
	for range rounds {
		ours.Seen, scripts = nil, nil
		for _, task := range tasks {
			commands, err := ours.play(ctx, env, task)
			if err != nil {
				return err
			}
			scripts = append(scripts, script{filepath.Join(root, "json_2.1.1", task.ID, "game.tw-pddl"), commands})
		}
	}
	if ours.Bytes, err = bytesPerWorld(ctx, env, tasks); err != nil {
		return err
	}
	theirs, err := peer(ctx, scripts)
	if err != nil {
		return err
	}
	if !slices.Equal(ours.Seen, theirs.Seen) {
		return errors.New("the two engines disagree, so their times cannot be compared")
	}
	return report(ours, theirs)
}

// play times what the peer does too: opening reads the file, and a step lists the admissible commands.
func (m *measurement) play(ctx context.Context, env envs.Env, task envs.Task) (commands []string, err error) {
	start := time.Now()
	session, err := envs.Opener{Host: envs.Host{Raw: true}}.Open(ctx, env, task)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	see := func(times *[]float64, text string) []string {
		admissible := session.World.(envs.Inspector).Inspect()["admissible"].([]string)
		*times = append(*times, time.Since(start).Seconds())
		m.Seen = append(m.Seen, text+"|"+strings.Join(admissible, "|"))
		return admissible
	}
	admissible := see(&m.Opens, session.Brief.Opening)
	hand, random := envs.Driver{Seat: session}, rand.New(rand.NewPCG(uint64(*seed), 0))
	for range *steps {
		// Most commands are moves. Choosing the verb first reaches the rarer ones.
		verbs := slices.CompactFunc(slices.Clone(admissible), func(a, b string) bool { return a[:3] == b[:3] })
		verb := verbs[random.IntN(len(verbs))][:3]
		admissible = slices.DeleteFunc(admissible, func(c string) bool { return c[:3] != verb })
		command := admissible[random.IntN(len(admissible))]
		commands, start = append(commands, command), time.Now()
		result, err := hand.Act(ctx, "act", map[string]string{"command": command})
		if err != nil {
			return nil, err
		}
		admissible = see(&m.Steps, result.Text)
	}
	return commands, nil
}

func bytesPerWorld(ctx context.Context, env envs.Env, tasks []envs.Task) (float64, error) {
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapInuse)
	}
	worlds, before := make([]envs.World, 200), live()
	for i := range worlds {
		var err error
		if worlds[i], err = env.Open(ctx, tasks[i%len(tasks)], envs.Host{}); err != nil {
			return 0, err
		}
	}
	defer runtime.KeepAlive(worlds)
	return (live() - before) / float64(len(worlds)), nil
}

func peer(ctx context.Context, scripts []script) (m measurement, err error) {
	install := exec.CommandContext(ctx, "scripts/venv.sh", "alfworld", "alfworld==0.4.2")
	install.Stderr = os.Stderr
	venv, err := install.Output()
	if err != nil {
		return m, fmt.Errorf("installing the peer: %w", err)
	}
	request, _ := json.Marshal(scripts) // only text
	python := exec.CommandContext(ctx, filepath.Join(strings.TrimSpace(string(venv)), "bin", "python"), "bench/alfworld/peer.py")
	python.Stdin, python.Stderr = bytes.NewReader(request), os.Stderr
	python.Env = append(os.Environ(), "ALFWORLD_DATA="+os.TempDir()) // otherwise, importing the peer makes a folder in the user's cache
	reply, err := python.Output()
	if err != nil {
		return m, fmt.Errorf("running the peer: %w", err)
	}
	return m, json.Unmarshal(reply, &m)
}

func report(ours, theirs measurement) error {
	verdict := map[bool]string{true: "met", false: "MISSED"}
	median := func(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)/2] }
	fmt.Printf("ALFWorld: medians over %d games and %d steps, on which both engines agree\n", len(theirs.Opens), len(theirs.Steps))
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tagentrt\talfworld 0.4.2\tratio\ttarget")
	row := func(name string, us, them float64) {
		fmt.Fprintf(table, "%s\t%.3f ms\t%.0f ms\t%.0fx\t%dx: %s\n", name, us*1e3, them*1e3, them/us, targetRatio, verdict[them/us >= targetRatio])
	}
	row("open a game", median(ours.Opens), median(theirs.Opens))
	row("take a step", median(ours.Steps), median(theirs.Steps))
	fmt.Fprintf(table, "an open world\t%.2f MB\t%.0f MB (its process)\t\tunder 2 MB: %s\n", ours.Bytes/1e6, theirs.Bytes/1e6, verdict[ours.Bytes < targetBytes])
	return table.Flush()
}
