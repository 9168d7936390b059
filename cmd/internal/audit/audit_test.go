package audit_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/cmd/internal/audit/simulation"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/memory"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func measure(t *testing.T, w simulation.World, episodes int) audit.Report {
	return must(audit.Measure(t.Context(), w.Lab(), audit.Subject{Memory: w.Memory}, audit.Design{Episodes: episodes, FDR: audit.DefaultFDR}))(t)
}

func TestItFindsHarmWithATenthOfLeaveOneOut(t *testing.T) {
	t.Parallel()
	const episodes = 1800
	ours := must(simulation.Run(simulation.Audit, testenv.Soak(20, 60), 3, 0, episodes))(t)
	theirs := must(simulation.Run(simulation.LeaveOneOut, 60, 3, 0, 10*episodes))(t)
	if ours.Power() < 0.8 || ours.FalseShare() > 0.1 || theirs.Power() >= 0.8 {
		t.Errorf("the audit: %+v; leaving one out, with ten times the episodes: %+v", ours, theirs)
	}
	if plenty := must(simulation.Run(simulation.LeaveOneOut, 20, 3, 0, 30*episodes))(t); plenty.Power() < 0.9 {
		t.Errorf("leaving one out is broken, so the comparison means nothing: %+v", plenty)
	}
}

func TestHarmlessLessonsAreRarelyAccused(t *testing.T) {
	t.Parallel()
	for _, helpful := range []int{0, 10} {
		audits := testenv.Soak(200, 600)
		expected := audit.DefaultFDR * float64(audits)
		if s := must(simulation.Run(simulation.Audit, audits, 0, helpful, 120))(t); float64(s.False) > expected+2.75*math.Sqrt(expected) {
			t.Errorf("with %d helpful lessons: %+v", helpful, s)
		}
	}
}

// Most tasks never pass, so later rounds favour the rest, and only the weights keep the mean right.
func TestIntervalsCoverTheMeanOverAllTasks(t *testing.T) {
	t.Parallel()
	covered, total, sum := 0, 0, 0.0
	const worlds, lesson = 40, "insight-0007"
	for seed := range int64(worlds) {
		w := simulation.New(seed, 0, 0)
		w.Base, w.Shifts[lesson] = []float64{0.8, 0.8, 0, 0, 0, 0, 0, 0, 0, 0}, []float64{-0.3, -0.3, 0, 0, 0, 0, 0, 0, 0, 0}
		for _, e := range measure(t, w, 600).Effects {
			if total++; e.Low <= w.Mean(e.Lesson) && w.Mean(e.Lesson) <= e.High {
				covered++
			}
			if e.Lesson == lesson {
				sum += e.Effect / worlds
			}
		}
	}
	if float64(covered) < 0.94*float64(total) || math.Abs(sum+0.06) > 0.012 {
		t.Errorf("%d of %d intervals cover, and the mean estimate of -0.06 is %.3f", covered, total, sum)
	}
}

func TestLaterEpisodesGoToSuspects(t *testing.T) {
	t.Parallel()
	w := simulation.New(1, 0, 0)
	w.Shifts["insight-0001"], w.Shifts["insight-0002"] = slices.Repeat([]float64{-0.11}, 60), slices.Repeat([]float64{0.11}, 60)
	r := measure(t, w, 2400)
	dropped := len(slices.DeleteFunc(slices.Clone(r.Effects), func(e audit.Effect) bool { return e.Pairs == 1200 }))
	if r.Effects[1].Verdict != audit.Harms || r.Effects[2].Verdict != audit.Helps || dropped < 40 {
		t.Errorf("%v; %v; %d lessons left early", r.Effects[1], r.Effects[2], dropped)
	}
	if again := measure(t, w, 2400); !reflect.DeepEqual(r, again) {
		t.Error("the audit is not deterministic, so it cannot resume")
	}
	w.Memory = w.Memory.Only([]string{"insight-0001"})
	w.Shifts["insight-0001"] = slices.Repeat([]float64{-0.5}, 60)
	if r := measure(t, w, 2400); r.Episodes != 600 || r.Stopped || r.Effects[0].Verdict != audit.Harms {
		t.Errorf("with no suspect left it should end after one round: %+v", r)
	}
}

func TestTheStatedReachHolds(t *testing.T) {
	t.Parallel()
	d, found := audit.Design{Episodes: 400, FDR: audit.DefaultFDR}, 0
	for seed := range int64(100) {
		w, effect := simulation.New(seed, 0, 0), d.Detectable(65)
		w.Base, w.Shifts["insight-0000"] = []float64{0.5 + effect/2}, []float64{-effect}
		if measure(t, w, d.Episodes).Effects[0].Verdict == audit.Harms {
			found++
		}
	}
	if found < 70 || found > 90 {
		t.Errorf("found in %d of 100 audits, not about 80", found)
	}
}

func TestFaultsAreNeverOutcomes(t *testing.T) {
	t.Parallel()
	w := simulation.New(1, 0, 0)
	run := func(fail func(key string) error) (audit.Report, error) {
		lab := w.Lab()
		lab.Journal = simulation.Journal(func(key string, _ memory.Attempt) (bool, error) { return fail(key) == nil, fail(key) })
		return audit.Measure(t.Context(), lab, audit.Subject{Memory: w.Memory}, audit.Design{Episodes: 80, FDR: 0.05})
	}
	for prefix, fault := range map[string]error{"audit/2-0003-a": memory.ErrBudget, "audit/1-0003-b": &agent.Fault{Kind: agent.FaultRejected}} {
		r, err := run(func(key string) error { return map[string]error{prefix: fault}[key] })
		stopped := strings.HasPrefix(prefix, "audit/2")
		if want := map[bool]int{true: 20, false: 78}[stopped]; (err != nil) != stopped || r.Stopped != stopped || r.Episodes != want || r.Effects[0].Effect != 0 {
			t.Errorf("%v gave %v, after %d episodes: %v", fault, err, r.Episodes, r.Effects[0])
		}
	}
	for _, d := range []audit.Design{{Episodes: 2, FDR: 0.05}, {Episodes: 100}, {Episodes: 100, FDR: math.NaN()}} {
		if !input.Is(d.Check()) {
			t.Errorf("%+v was accepted", d)
		}
	}
}

// explain plays a task that passes with one chance when broken says so, and with another otherwise.
func explain(t *testing.T, seed int64, good, bad float64, broken func(has func(n int) bool) bool) audit.Explanation {
	var asked sync.Map
	var repeats atomic.Int64
	lab := &memory.Lab{Seed: seed, Journal: simulation.Journal(func(key string, a memory.Attempt) (bool, error) {
		chance := good
		if a.Memory != nil {
			ids := a.Memory.LessonIDs()
			if key += fmt.Sprint(ids); broken(func(n int) bool { return slices.Contains(ids, fmt.Sprintf("insight-%04d", n)) }) {
				chance = bad
			}
		}
		if _, again := asked.LoadOrStore(key, true); again {
			repeats.Add(1)
		}
		return simulation.Draw(seed, key) < chance, nil
	})}
	e := must(audit.Explain(t.Context(), lab, audit.Subject{Memory: simulation.New(0, 0, 0).Memory}, envs.Task{ID: "lamp"}, audit.DefaultTrials))(t)
	if repeats.Load() > 0 {
		t.Errorf("%d episodes were counted twice", repeats.Load())
	}
	return e
}

func TestExplain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		broken func(has func(int) bool) bool
		want   string
		mended bool
	}{
		"one":        {func(has func(int) bool) bool { return has(41) }, "[insight-0041]", true},
		"together":   {func(has func(int) bool) bool { return has(3) && has(64) }, "[insight-0003 insight-0064]", true},
		"either":     {func(has func(int) bool) bool { return has(9) || has(50) }, "[insight-0009]", false},
		"no harm":    {func(func(int) bool) bool { return false }, "[]", false},
		"the method": {func(func(int) bool) bool { return true }, "[]", false},
	} {
		e := explain(t, 1, 1, 0, c.broken)
		if fmt.Sprint(e.Lessons) != c.want || (e.Why == "") == (c.want == "[]") || len(e.Lessons) > 0 && e.Mended() != c.mended {
			t.Errorf("%s: %+v", name, e)
		}
	}
}

func TestExplainUnderNoise(t *testing.T) {
	t.Parallel()
	var right, wrong, invented, episodes int
	for seed := range int64(200) {
		e := explain(t, seed, 0.85, 0.15, func(has func(int) bool) bool { return has(int(seed % 65)) })
		if episodes += e.Episodes; fmt.Sprint(e.Lessons) == fmt.Sprintf("[insight-%04d]", seed%65) {
			right++
		} else if len(e.Lessons) > 0 {
			wrong++
		}
		invented += min(len(explain(t, seed, 0.5, 0.5, func(func(int) bool) bool { return false }).Lessons), 1)
	}
	t.Logf("of 200: %d right and %d wrong, in %d episodes each; %d causes invented for a coin", right, wrong, episodes/200, invented)
	if right < 170 || wrong > 6 || invented > 12 {
		t.Fail()
	}
}
