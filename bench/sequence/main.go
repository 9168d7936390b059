// Command sequence has a model work an env's tasks one after another, through a store that starts empty,
// and reports success early and late and the lessons that remain. It needs a real model, so it runs only
// by hand:
//
//	go run ./bench/sequence -model NAME -base-url URL
//
// Advice quotes its evidence and has no tools, as for an agent that has only a prompt. Repeating the
// command makes the store again from the journal in -out, and pays for nothing twice.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/ops"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/connect"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
	"github.com/agentrt-go/agentrt/sandbox"
	"github.com/agentrt-go/agentrt/sandbox/bwrap"
	"github.com/agentrt-go/agentrt/sandbox/docker"
)

var (
	model   = flag.String("model", "", "the model that works the tasks and learns from them")
	baseURL = flag.String("base-url", "", "its OpenAI-compatible server")
	suite   = flag.String("suite", "house-test", "a suite of the env ops, which is worked after its training suite")
	house   = flag.Int("house", 1, "the seed of a house suite's rules")
	limit   = flag.Int("limit", 30, "how many tasks to work")
	seed    = flag.Uint64("seed", 1, "of the tasks' order")
	budget  = flag.Float64("budget", 10, "the most to spend, in US dollars")
	out     = flag.String("out", "runs/sequence", "the folder for the journal, the transcripts and the store")
	inBwrap = flag.Bool("bwrap", false, "use bubblewrap in place of Docker")
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); *model == "" || *limit < 3 {
		log.Fatal("give a -model, and a -limit of at least 3")
	}
	var backend sandbox.Backend = docker.New(docker.Config{Image: os.Getenv("AGENTRT_IMAGE")})
	if *inBwrap {
		backend = bwrap.New()
	}
	var options []byte
	if strings.HasPrefix(*suite, "house") {
		options = fmt.Appendf(nil, `{"house": %d}`, *house)
	}
	rt := harness.Runtime{Envs: []envs.Kind{ops.Kind()}, Backend: backend, Connect: connect.OpenAI(os.Getenv)}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	_, err := rt.Study(ctx, harness.Experiment{Out: *out, Budget: budget, Comparisons: []harness.Comparison{{
		Env: "ops", Suite: *suite, Options: options, Models: map[string]harness.Model{memory.RoleAgent: harness.NewModel(*model, *baseURL)},
	}}}, work)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func work(ctx context.Context, lab *memory.Lab, test []envs.Task) error {
	var tasks []envs.Task
	random := rand.New(rand.NewPCG(*seed, 0))
	for _, part := range [][]envs.Task{lab.Tasks, test} {
		for _, i := range random.Perm(len(part)) {
			tasks = append(tasks, part[i])
		}
	}
	if len(tasks) < *limit {
		return fmt.Errorf("%s and its training suite have only %d tasks", *suite, len(tasks))
	}
	path := filepath.Join(*out, "store.db")
	for _, ending := range []string{"", "-wal", "-shm"} {
		if err := os.RemoveAll(path + ending); err != nil {
			return err
		}
	}
	s, err := store.Open(ctx, path, store.Options{Seed: 1})
	if err != nil {
		return err
	}
	defer s.Close()
	passed := make([]bool, *limit)
	for i, task := range tasks[:*limit] {
		var shown int
		if passed[i], shown, err = play(ctx, lab, s, task); err != nil {
			return err
		}
		fmt.Printf("%2d  %-32s passed: %-5v lessons shown: %d\n", i+1, task.ID, passed[i], shown)
	}
	n := len(passed)
	for i, name := range []string{"early", "middle", "late"} {
		third := passed[i*n/3 : (i+1)*n/3]
		fmt.Printf("%s: %d of %d\n", name, len(slices.DeleteFunc(slices.Clone(third), func(ok bool) bool { return !ok })), len(third))
	}
	all, err := s.Lessons(ctx, "", "", store.Page{Limit: 100 * n})
	active := slices.DeleteFunc(slices.Clone(all), func(l store.Lesson) bool { return l.State != store.StateActive })
	fmt.Printf("%d lessons remain, and %d were superseded; the store is %s\n", len(active), len(all)-len(active), path)
	for _, l := range slices.Backward(active) {
		fmt.Printf("%s, from %d episodes: %s\n", l.ID, l.Support, l.Text)
	}
	return err
}

func play(ctx context.Context, lab *memory.Lab, s *store.Store, task envs.Task) (passed bool, shown int, err error) {
	goal, err := memory.Do(ctx, lab, "goal/"+task.ID, task, func(ctx context.Context, kit memory.Kit) (string, error) {
		session, err := kit.Stage.Open(ctx, lab.Env, task)
		if err != nil {
			return "", err
		}
		return session.Brief.Goal, session.Close()
	})
	if err != nil {
		return false, 0, err
	}
	c, err := s.Begin(ctx, store.Start{Key: task.ID, Goal: goal, Quote: true})
	if err != nil {
		return false, 0, err
	}
	episode, err := lab.Solve(ctx, "sequence/"+task.ID, memory.Attempt{Task: task, Advice: c.Advice.System})
	if err != nil {
		return false, 0, err
	}
	if _, _, err := s.Add(ctx, store.Record{Episode: episode, Graded: true}); err != nil {
		return false, 0, err
	}
	return episode.Success, len(c.Advice.Shown), s.Learn(ctx, lab.Model("learn/"+task.ID, memory.RoleAux))
}
