// Package simulation runs the real audit on made-up outcomes whose causes are known. What it shows
// is how the procedure behaves, and nothing about any model.
package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// A World gives each task a chance of success, which each lesson that is shown may shift.
type World struct {
	Seed   int64
	Memory *memory.Memory
	Base   []float64            // by task
	Shifts map[string][]float64 // by lesson, then task
}

// New returns 65 lessons and 60 tasks that pass from 50% to 90% of the time. So many of the lessons
// each cost 30 points on a random third of the tasks, and so many each gain 10 points on a third.
func New(seed int64, harmful, helpful int) World {
	const lessons, tasks = 65, 60
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	w := World{Seed: seed, Memory: &memory.Memory{}, Shifts: map[string][]float64{}}
	for i := range lessons {
		w.Memory.Lessons = append(w.Memory.Lessons, memory.Lesson{ID: fmt.Sprintf("insight-%04d", i)})
	}
	for range tasks {
		w.Base = append(w.Base, 0.5+0.4*random.Float64())
	}
	for i, lesson := range random.Perm(lessons)[:harmful+helpful] {
		shifts := make([]float64, tasks)
		for _, task := range random.Perm(tasks)[:tasks/3] {
			if shifts[task] = 0.1; i < harmful {
				shifts[task] = -0.3
			}
		}
		w.Shifts[w.Memory.Lessons[lesson].ID] = shifts
	}
	return w
}

// Mean is a lesson's shift, averaged over the tasks.
func (w World) Mean(lesson string) (mean float64) {
	for _, shift := range w.Shifts[lesson] {
		mean += shift / float64(len(w.Base))
	}
	return mean
}

func (w World) chance(task int, lessons []memory.Lesson) float64 {
	p := w.Base[task]
	for _, l := range lessons {
		if shifts := w.Shifts[l.ID]; shifts != nil {
			p += shifts[task]
		}
	}
	return p
}

// Lab returns a Lab whose episodes are draws from w.
func (w World) Lab() *memory.Lab {
	lab := &memory.Lab{Seed: w.Seed, Journal: Journal(func(key string, a memory.Attempt) (bool, error) {
		task, err := strconv.Atoi(a.Task.ID)
		return Draw(w.Seed, key) < w.chance(task, a.Memory.Lessons), err
	})}
	for i := range w.Base {
		lab.Tasks = append(lab.Tasks, envs.Task{ID: strconv.Itoa(i)})
	}
	return lab
}

// Draw is a number from 0 to 1 that depends only on its arguments.
func Draw(seed int64, key string) float64 {
	h := fnv.New64a()
	h.Write([]byte(key))
	return rand.New(rand.NewPCG(h.Sum64(), uint64(seed)*0x9e3779b97f4a7c15)).Float64()
}

// A Journal says whether each attempt passes, and stores nothing.
type Journal func(key string, attempt memory.Attempt) (passed bool, err error)

// Solve implements [memory.Journal].
func (j Journal) Solve(_ context.Context, key string, attempt memory.Attempt) (memory.Episode, error) {
	passed, err := j(key, attempt)
	return memory.Episode{Success: passed}, err
}

// Do implements [memory.Journal].
func (Journal) Do(ctx context.Context, _ string, _ any, work func(context.Context, memory.Kit) (json.RawMessage, error)) (json.RawMessage, error) {
	return work(ctx, memory.Kit{})
}

// A Score sums up the accusations made in some worlds.
type Score struct{ Worlds, Episodes, Harmful, Found, False int }

// Power is the share of the harmful lessons that were found.
func (s Score) Power() float64 { return float64(s.Found) / float64(s.Harmful) }

// FalseShare is the share of all accusations that were false.
func (s Score) FalseShare() float64 { return float64(s.False) / float64(max(s.Found+s.False, 1)) }

// A Procedure accuses lessons, and says how many episodes it took of those allowed.
type Procedure func(w World, episodes int) (accused []string, took int, err error)

// Run scores a procedure on the worlds with seeds from 1.
func Run(p Procedure, worlds, harmful, helpful, episodes int) (Score, error) {
	s := Score{Worlds: worlds, Harmful: worlds * harmful}
	for seed := range worlds {
		w := New(int64(seed+1), harmful, helpful)
		accused, took, err := p(w, episodes)
		if err != nil {
			return s, err
		}
		s.Episodes += took
		for _, id := range accused {
			if w.Mean(id) < 0 {
				s.Found++
			} else {
				s.False++
			}
		}
	}
	return s, nil
}

// Audit is the real audit, with its default settings.
func Audit(w World, episodes int) ([]string, int, error) {
	report, err := audit.Measure(context.Background(), w.Lab(), audit.Subject{Memory: w.Memory}, audit.Design{Episodes: episodes, FDR: audit.DefaultFDR})
	return audit.Findings{Audit: &report}.Harmful(), report.Episodes, err
}

// LeaveOneOut compares the whole memory with the memory less each lesson. It is given every
// advantage of a fixed design: one shared control of the best size (the root of the number of
// lessons times an arm's), the same tasks in every arm, the true variance, and the audit's own rule
// for discoveries.
func LeaveOneOut(w World, episodes int) (accused []string, took int, _ error) {
	random, all := rand.New(rand.NewPCG(uint64(w.Seed), 2)), w.Memory.Lessons
	repeats := int(math.Sqrt(float64(len(all))))
	n := episodes / (len(all) + repeats)
	whole := make([]float64, len(w.Base))
	for task := range whole {
		whole[task] = w.chance(task, all)
	}
	arm := func(shifts []float64, repeats int) (mean, variance float64) {
		for i := range n * repeats {
			task := i % n % len(whole)
			p := whole[task]
			if shifts != nil {
				p -= shifts[task]
			}
			p = min(max(p, 0), 1)
			if variance += p * (1 - p); random.Float64() < p {
				mean++
			}
		}
		count := float64(n * repeats)
		return mean / count, variance / count / count
	}
	control, variance := arm(nil, repeats)
	p := make([]float64, len(all))
	for i, l := range all {
		without, _ := arm(w.Shifts[l.ID], 1)
		p[i] = math.Erfc((without-control)/math.Sqrt(2*variance*float64(1+repeats))) / 2
	}
	for _, i := range audit.Discoveries(p, audit.DefaultFDR) {
		accused = append(accused, all[i].ID)
	}
	return accused, n * (len(all) + repeats), nil
}
