// Command store measures a store on SQLite beside PyPI's mem0ai on its embedded Qdrant. Run it from the
// repository's root.
//
// Both get the same made-up lessons, the same embedder (a bag of words in 256 dimensions) and a model that
// answers at once with one new lesson, all in their own process. Begin is timed against mem0's search.
// Learning is all that a conversation takes, from Begin through Finish and Outcome to its committed lesson,
// against mem0's add with inference on. It gives median times on the clock, which include waiting for the
// disk, and mean processor times, which a busy machine distorts less. The two sizes take turns, so that a
// change in the machine's speed affects both.
//
// It then times the viewer's pages of a store that has 100,000 conversations, which is all that -pages does.
// The processor's time there leaves out a PostgreSQL server's.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/internal/test/testtext"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

const rounds, peerRounds = 300, 5

type size struct {
	texts        []string
	store        *store.Store
	load         timings
	begin, learn timings
	peer         struct{ Search, Add timings }
}

// timings hold seconds on the clock and on the processor.
type timings [][2]float64

func clocks() [2]float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // its arguments are valid
	return [2]float64{float64(time.Now().UnixMicro()) / 1e6, float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9}
}

func (t *timings) add(start [2]float64) {
	end := clocks()
	*t = append(*t, [2]float64{end[0] - start[0], end[1] - start[1]})
}

// typical returns the median on the clock and the mean on the processor.
func (t timings) typical() (seconds [2]float64) {
	seconds[0] = slices.SortedFunc(slices.Values(t), func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })[len(t)/2][0]
	for _, one := range t {
		seconds[1] += one[1] / float64(len(t))
	}
	return seconds
}

func main() {
	log.SetFlags(0)
	onlyPages := flag.Bool("pages", false, "time only the viewer's pages")
	flag.Parse()
	if err := run(context.Background(), *onlyPages); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, onlyPages bool) error {
	dir, err := os.MkdirTemp("", "agentrt-store-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if !onlyPages {
		if err := compareWithPeer(ctx, dir); err != nil {
			return err
		}
	}
	return timePages(ctx, dir)
}

func compareWithPeer(ctx context.Context, dir string) error {
	goals, lessons := testtext.Sentences(2, rounds, 12), testtext.Sentences(3, rounds, 40)
	sizes := []*size{{texts: testtext.Sentences(1, 10_000, 40)}, {texts: testtext.Sentences(1, 100_000, 40)}}
	for i, s := range sizes {
		if err := s.fill(ctx, filepath.Join(dir, fmt.Sprint(i, ".db"))); err != nil {
			return err
		}
		defer s.store.Close()
	}
	for i := range rounds {
		for _, s := range sizes {
			if err := s.converse(ctx, goals[i], lessons[i]); err != nil {
				return err
			}
		}
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "LESSONS\tTIME\tFIRST BEGIN\tBEGIN\tPEER SEARCH\tRATIO (TARGET 20)\tLEARN\tPEER ADD\tRATIO (TARGET 10)")
	for _, s := range sizes {
		if r, err := s.store.Report(ctx, ""); err != nil || r.Lessons != len(s.texts)+rounds || r.Calls < 2*rounds {
			return errors.Join(err, fmt.Errorf("not every lesson was compared and added: %+v", r))
		}
		if err := s.runPeer(ctx, dir, goals[:peerRounds], lessons[:peerRounds]); err != nil {
			return fmt.Errorf("the peer: %w", err)
		}
		for i, name := range []string{"clock", "processor"} {
			begin, search, learn, add := s.begin.typical()[i], s.peer.Search.typical()[i], s.learn.typical()[i], s.peer.Add.typical()[i]
			fmt.Fprintf(w, "%d\t%s\t%.1f s\t%.2f ms\t%.0f ms\t%.0fx\t%.2f ms\t%.0f ms\t%.0fx\n",
				len(s.texts), name, s.load[0][i], begin*1e3, search*1e3, search/begin, learn*1e3, add*1e3, add/learn)
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	small, large := sizes[0].learn.typical(), sizes[1].learn.typical()
	fmt.Printf("At ten times the size, learning takes %.2f times as long on the clock and %.2f on the processor (target: at most 1.5).\n", large[0]/small[0], large[1]/small[1])
	return nil
}

// fill seeds a store and opens it anew, so that load is what a process pays when it starts.
func (s *size) fill(ctx context.Context, path string) (err error) {
	options, seed := store.Options{Compare: 0.1, Embedder: agenttest.Embedder{}, EmbedderName: "words"}, &memory.Memory{}
	for _, text := range s.texts {
		seed.Lessons = append(seed.Lessons, memory.Lesson{Text: text})
	}
	first, err := store.Open(ctx, path, options)
	if err != nil {
		return err
	}
	_, err = first.Seed(ctx, "", seed)
	if err := errors.Join(err, first.Learn(ctx, model("")), first.Close()); err != nil {
		return err
	}
	if s.store, err = store.Open(ctx, path, options); err != nil {
		return err
	}
	start := clocks()
	for c := (store.Conversation{}); c.Arm != store.ArmMemory && err == nil; {
		c, err = s.store.Begin(ctx, store.Start{Goal: s.texts[0]})
	}
	s.load.add(start)
	return err
}

func model(lesson string) agent.Model {
	return agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
		if strings.Contains(req.Messages[0].Text, `"relations"`) {
			return agenttest.Say(`{"relations": [{"lesson": 1, "relation": "new"}]}`), nil
		}
		return agenttest.Say(`{"title": "t", "description": "d", "key_decisions": [{"decision": "d", "support": "turn 1"}],
			"candidate_insights": [{"title": "t", "guideline": "` + lesson + `", "applicability": ""}]}`), nil
	})
}

func (s *size) converse(ctx context.Context, goal, lesson string) error {
	start := clocks()
	c, err := s.store.Begin(ctx, store.Start{Subject: fmt.Sprint("customer-", len(s.learn)), Goal: goal})
	if err != nil {
		return err
	}
	if c.Arm == store.ArmMemory { // the others search nothing
		s.begin.add(start)
	}
	messages := []agent.Message{agent.User(goal), {Role: agent.RoleAssistant, Text: lesson}}
	err = errors.Join(s.store.Finish(ctx, c.ID, messages), s.store.Outcome(ctx, c.ID, true), s.store.Learn(ctx, model(lesson)))
	s.learn.add(start)
	return err
}

func (s *size) runPeer(ctx context.Context, dir string, goals, lessons []string) error {
	job, _ := json.Marshal(map[string][]string{"Texts": s.texts, "Goals": goals, "Lessons": lessons}) // strings
	cmd := exec.CommandContext(ctx, "bash", "-c", `venv=$(scripts/venv.sh mem0 mem0ai==2.2.1) && "$venv/bin/python" bench/store/peer.py`)
	cmd.Env = append(os.Environ(), "MEM0_TELEMETRY=False", "MEM0_DIR="+filepath.Join(dir, fmt.Sprint("mem0-", len(s.texts))))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(job), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return err
	}
	return json.Unmarshal(out, &s.peer)
}
