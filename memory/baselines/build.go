package baselines

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
)

// A buildState holds the Lab of one build, and the Draft that is being made.
type buildState struct {
	*memory.Lab
	reading
	draft memory.Draft

	mu     sync.Mutex
	missed []string
}

// work checks a builder's settings, has it fill a draft, and says why the draft is empty if it is.
func work(b memory.Builder, lab *memory.Lab, r reading, whyEmpty string, fill func(*buildState) error) (*memory.Draft, error) {
	if _, err := b.Plan(len(lab.Tasks)); err != nil {
		return nil, err
	}
	w := &buildState{Lab: lab, reading: r}
	if err := fill(w); err != nil {
		return nil, err
	}
	slices.Sort(w.missed) // they come in any order, and notes are part of the memory's digest
	if w.draft.Notes = w.missed; len(w.draft.Lessons) == 0 {
		w.draft.Notes = append(w.draft.Notes, whyEmpty)
	}
	return &w.draft, nil
}

// question returns a question about episodes to a role's model, journaled under key.
func (w *buildState) question(key, role, prompt string, data values, episodes ...memory.Episode) question {
	return question{model: w.Model(key, role), prompts: w.Prompts, prompt: prompt, data: data, episodes: episodes, bytes: w.TraceBytes}
}

// tolerate records a permanent error of one request in the notes, and lets the build continue. It returns any
// other error, because a memory that lacks lessons due to an outage would understate its method. It is safe
// for concurrent use.
func (w *buildState) tolerate(what string, err error) error {
	if !giveup.Permanent(err) {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.missed = append(w.missed, fmt.Sprintf("%s was left out: %v", what, err))
	return nil
}

// keep adds an episode to the draft, and returns it with its id.
func (w *buildState) keep(e memory.Episode) memory.Episode {
	e.ID = w.draft.Add(e)
	return e
}

// attempt has the agent try a training task with these lessons in its prompt. With none, that is the
// first attempt, which every builder shares.
func (w *buildState) attempt(ctx context.Context, key string, task envs.Task, prompt string, lessons []memory.Lesson) (memory.Episode, error) {
	advice, err := showing(w.Prompts, prompt, lessons)
	switch {
	case err != nil:
		return memory.Episode{}, err
	case advice == "" && task.Context == "":
		return w.Train(ctx, task)
	}
	return w.Solve(ctx, key, memory.Attempt{Task: task, Advice: advice})
}

// batches deals episodes into batches, in an order that depends only on the seed and the pass.
func (w *buildState) batches(episodes []memory.Episode, size, pass int) [][]memory.Episode {
	episodes = slices.Clone(episodes)
	rand.New(rand.NewPCG(uint64(w.Seed), uint64(pass))).Shuffle(len(episodes), func(i, j int) { episodes[i], episodes[j] = episodes[j], episodes[i] })
	return slices.Collect(slices.Chunk(episodes, size))
}

func (w *buildState) progress(method string, done, total int, what string) {
	if w.Report != nil {
		w.Report(fmt.Sprintf("%s: %d of %d %s, %d lessons", method, done, total, what, len(w.draft.Lessons)))
	}
}

// citing returns evidence with the ids of these episodes added.
func citing(evidence []string, episodes ...memory.Episode) []string {
	evidence = slices.Clone(evidence)
	for _, e := range episodes {
		evidence = append(evidence, e.ID)
	}
	slices.Sort(evidence)
	return slices.Compact(evidence)
}

func successes(episodes []memory.Episode) []memory.Episode {
	return slices.DeleteFunc(slices.Clone(episodes), func(e memory.Episode) bool { return !e.Success })
}

func goals(episodes []memory.Episode) []string {
	texts := make([]string, len(episodes))
	for i, e := range episodes {
		texts[i] = e.Goal
	}
	return texts
}

func exactly(n int) memory.Range { return memory.Range{Low: n, High: n} }
