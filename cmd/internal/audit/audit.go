package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/giveup"
)

// A Subject is a memory and the method that gives it to the agent.
type Subject struct {
	Memory *memory.Memory
	Method string
	Advise json.RawMessage
	Tokens int
}

// attempt is an episode that has only these lessons, in its prompt and in all that the agent can read.
func (s Subject) attempt(task envs.Task, lessons []string) memory.Attempt {
	return memory.Attempt{Task: task, Memory: s.Memory.Only(lessons), Isolated: true, Method: s.Method, Settings: s.Advise, MemoryTokens: s.Tokens}
}

// The verdicts on a lesson.
const (
	Helps   = "helps"
	Harms   = "harms"
	Unknown = "unknown"
)

// An Effect is what having a lesson does to the rate of success, averaged over the tasks and over
// random halves of the other lessons.
type Effect struct {
	Lesson  string  `json:"lesson"`
	Verdict string  `json:"verdict"`
	Effect  float64 `json:"effect"`
	// Low and High are a 95% interval for this lesson alone. The verdict also allows for how many were tested.
	Low  float64 `json:"effect_lo"`
	High float64 `json:"effect_hi"`
	// Pairs counts the pairs of episodes of which one had the lesson and the other did not.
	Pairs int `json:"pairs"`
}

func (e Effect) String() string {
	return fmt.Sprintf("%s: %+.1f points (95%% interval %+.1f to %+.1f)", e.Verdict, 100*e.Effect, 100*e.Low, 100*e.High)
}

// A Report is the outcome of [Measure].
type Report struct {
	Method string `json:"method"`
	Model  string `json:"model,omitempty"`
	// Episodes is how many of the Planned episodes were used. It is fewer if no suspect was left, or if Stopped
	// is set.
	Episodes int  `json:"episodes"`
	Planned  int  `json:"planned_episodes"`
	Stopped  bool `json:"stopped_early,omitempty"`
	// Refused counts the pairs left out because the provider refused one of their requests.
	Refused int      `json:"refused_pairs,omitempty"`
	FDR     float64  `json:"fdr"`
	Tasks   []string `json:"tasks"`
	Effects []Effect `json:"effects"`
}

// A Design is how large an audit is, and how sure its verdicts are.
type Design struct {
	Episodes int
	// FDR bounds the expected share of false ones among the verdicts "harms", and likewise among "helps".
	FDR float64
}

const (
	// DefaultFDR is the usual rate of false discoveries.
	DefaultFDR = 0.05
	// MinEpisodes gives each round two pairs.
	MinEpisodes = 4 * rounds
	maxEpisodes = 1_000_000

	rounds = 4
	// wave is how many pairs are started together. If the audit is stopped, at most this many are missing from
	// its report.
	wave = 32
)

// Check refuses a design that cannot be run.
func (d Design) Check() error {
	switch {
	case d.Episodes < MinEpisodes || d.Episodes > maxEpisodes:
		return input.Errorf("an audit takes from %d to %d episodes, not %d", MinEpisodes, maxEpisodes, d.Episodes)
	case !(d.FDR > 0 && d.FDR <= 0.5):
		return input.Errorf("the rate of false discoveries must be above 0 and at most 0.5, such as 0.05, and is %v", d.FDR)
	}
	return nil
}

// Measure estimates each lesson's effect on the Lab's tasks.
//
// It plays pairs of episodes on one task. The first has a random half of the lessons, and the second
// has the other half of those that are still suspects, so every pair tests every suspect. After each
// round, lessons that are settled or show no sign of an effect cease to be suspects, and tasks whose
// outcome never turns are played less.
//
// Beside an error, the Report has what was finished, and is valid for that many episodes.
func Measure(ctx context.Context, lab *memory.Lab, s Subject, d Design) (Report, error) {
	report := Report{Method: s.Method, Planned: d.Episodes, FDR: d.FDR}
	if err := d.Check(); err != nil {
		return report, err
	}
	if len(lab.Tasks) == 0 || len(s.Memory.Lessons) == 0 {
		return report, input.Errorf("an audit needs lessons, and training or practice tasks to try them on: give a suite or a file of generated tasks with --train-suite")
	}
	t := &trial{Subject: s, lab: lab, report: &report, lessons: make([]tally, len(s.Memory.Lessons)), tasks: make([]discordance, len(lab.Tasks))}
	var err error
	for round := 0; round < rounds && err == nil && t.suspects() > 0; round++ {
		pairs := t.draw(round, d.Episodes/2*(round+1)/rounds-d.Episodes/2*round/rounds)
		for some := range slices.Chunk(pairs, wave) {
			if lab.Report != nil {
				lab.Report(fmt.Sprintf("round %d of %d: %d suspects; %d of at most %d episodes", round+1, rounds, t.suspects(), report.Episodes, d.Episodes))
			}
			if err = t.play(ctx, some); err != nil {
				break
			}
		}
		if err == nil && round < rounds-1 {
			sift(t.lessons, round, d.FDR)
		}
	}
	report.Stopped, report.Effects = err != nil, effects(s.Memory.LessonIDs(), t.lessons, d.FDR)
	for i, task := range t.tasks {
		if task.pairs > 0 {
			report.Tasks = append(report.Tasks, lab.Tasks[i].ID)
		}
	}
	return report, err
}

type trial struct {
	Subject
	lab     *memory.Lab
	report  *Report
	lessons []tally
	tasks   []discordance
}

// A discordance counts a task's pairs, and those whose two episodes ended differently.
type discordance struct{ pairs, turned float64 }

// A pair is two episodes of one task.
type pair struct {
	round, number, task int
	// weight makes up for how often the task is drawn, so that every task counts the same.
	weight float64
}

func (t *trial) suspects() (n int) {
	for _, l := range t.lessons {
		if l.state == suspect {
			n++
		}
	}
	return n
}

func (t *trial) random(round, number int) *rand.Rand {
	seed := [32]byte{}
	copy(seed[:], fmt.Sprintf("%x %x %x", uint64(t.lab.Seed), round, number))
	return rand.New(rand.NewChaCha8(seed))
}

// draw deals a round's n pairs out to the tasks. The first round takes them in turn, so a larger
// audit reuses it. Later ones use Neyman's allocation: by the spread of each task's outcomes so far.
func (t *trial) draw(round, n int) []pair {
	random := t.random(round, -1)
	order, pairs := random.Perm(len(t.tasks)), make([]pair, n)
	if round == 0 {
		for i := range pairs {
			pairs[i] = pair{round, i, order[i%len(order)], 1}
		}
		return pairs
	}
	all := discordance{2, 1}
	for _, task := range t.tasks {
		all = discordance{all.pairs + task.pairs, all.turned + task.turned}
	}
	// A task is taken to be like the rest until it has had several pairs, and is never dropped.
	const prior, floor = 6, 0.15
	spreads, total, mean := make([]float64, len(order)), 0.0, all.turned/all.pairs
	for i, task := range t.tasks {
		spreads[i] = math.Sqrt(max((task.turned+prior*mean)/(task.pairs+prior), floor*mean))
		total += spreads[i]
	}
	offset, passed := random.Float64(), 0.0
	for i := range pairs {
		for len(order) > 1 && passed+spreads[order[0]] < (offset+float64(i))*total/float64(n) {
			passed, order = passed+spreads[order[0]], order[1:]
		}
		pairs[i] = pair{round, i, order[0], total / spreads[order[0]] / float64(len(spreads))}
	}
	random.Shuffle(n, func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] }) // so that any wave is a fair sample
	return pairs
}

// play counts a wave only if all of it finishes, because the episodes that end first are not typical.
func (t *trial) play(ctx context.Context, pairs []pair) error {
	inFirst := make([][]bool, len(pairs))
	for i, p := range pairs {
		random := t.random(p.round, p.number)
		inFirst[i] = make([]bool, len(t.lessons))
		for j := range t.lessons {
			inFirst[i][j] = random.IntN(2) == 0
		}
	}
	marks, refused := make([]giveup.Mark, 2*len(pairs)), make([]error, 2*len(pairs))
	passed, err := memory.Wave(2*len(pairs), func(i int) (bool, error) {
		p, second := pairs[i/2], i%2 == 1
		var shown []string // it stays nil if it is empty, as it is in stored marks
		for j := range t.Memory.Lessons {
			if inFirst[i/2][j] != (second && t.lessons[j].state == suspect) {
				if shown == nil {
					shown = make([]string, 0, len(t.lessons)-j)
				}
				shown = append(shown, t.Memory.Lessons[j].ID)
			}
		}
		key, attempt := fmt.Sprintf("audit/%d-%04d-%c", p.round+1, p.number, "ab"[i%2]), t.attempt(t.lab.Tasks[p.task], shown)
		marked := attempt
		marked.Isolated = false // as in the marks that the first release wrote
		marks[i] = giveup.Mark{Journal: t.lab, Key: key, Input: []any{marked, t.Memory.Digest, shown}}
		e, err := memory.Episode{}, marks[i].GivenUp(ctx)
		if err == nil {
			e, err = t.lab.Solve(ctx, key, attempt)
		}
		if agent.FaultOf(err) == agent.FaultRejected && ctx.Err() == nil {
			refused[i], err = err, nil
		}
		return e.Success, err
	})
	served := slices.Contains(refused, nil) // otherwise the settings are probably at fault, and the user can correct them
	for i, fault := range refused {
		if err == nil && fault != nil && served {
			err = marks[i].GiveUp(ctx, fault)
		}
	}
	if err != nil {
		return err
	}
	for i, p := range pairs {
		if refused[2*i] != nil || refused[2*i+1] != nil {
			t.report.Refused++
			continue
		}
		t.report.Episodes += 2
		turned := passed[2*i] != passed[2*i+1]
		if t.tasks[p.task].pairs++; turned {
			t.tasks[p.task].turned++
		}
		for j := range t.lessons {
			t.lessons[j].add(p.weight, turned, inFirst[i][j] == passed[2*i])
		}
	}
	return nil
}
