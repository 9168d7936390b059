package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
	"github.com/agentrt-go/agentrt/internal/test/testruns"
)

// In each simulated order, a learner finds a lesson that adds 40 points to every later task. With "late" it
// may do so after any task. With "first" the first task decides whether it ever does.
func TestTheOnlineIntervalCovers(t *testing.T) {
	const tasks, lift, chance = 60, 0.4, 0.03
	runs := testenv.Soak(600, 10_000)
	for _, c := range []struct {
		learner string
		orders  int
		least   float64
	}{{"late", 3, 0.94}, {"late", 5, 0.94}, {"first", 3, 0.83}, {"first", 5, 0.91}, {"never", 3, 0.95}} {
		rng, truth, covered, coveredByTasks := rand.New(rand.NewPCG(1, uint64(c.orders))), 0.0, 0.0, 0.0
		for position := range tasks {
			truth += lift / tasks * map[string]float64{"late": 1 - math.Pow(1-chance, float64(position)), "first": 0.5 * float64(min(position, 1))}[c.learner]
		}
		for run := range runs {
			ease, pairs, byOrder := make([]float64, tasks), make([]Pair, tasks), make([]float64, c.orders)
			for i := range ease {
				ease[i] = 0.6 * rng.Float64()
			}
			passes := func(p float64) float64 { return math.Ceil(p - rng.Float64()) }
			for order := range byOrder {
				gain := 0.0
				for position, i := range rng.Perm(tasks) {
					ours, theirs := passes(ease[i]+gain), passes(ease[i])
					pairs[i].Arm, pairs[i].Baseline = tidy(pairs[i].Arm+ours), tidy(pairs[i].Baseline+theirs)
					byOrder[order] += (ours - theirs) / tasks
					if draw := rng.Float64(); c.learner == "late" && draw < chance || c.learner == "first" && position == 0 && draw < 0.5 {
						gain = lift
					}
				}
			}
			for i, p := range pairs {
				pairs[i] = Pair{Arm: p.Arm / float64(c.orders), Baseline: p.Baseline / float64(c.orders)}
			}
			plain, _, _ := interval(pairs)
			lo, hi := plain.overOrders(byOrder, alpha)
			if run < 3 {
				if d, err := pairedOnline(pairs, byOrder, 0); err != nil || d.Lo != lo || d.Hi != hi || d.P < alpha && lo < 0 && hi > 0 {
					t.Fatalf("the test and the interval disagree: %+v, %v", d, err)
				}
			}
			if lo <= truth && truth <= hi {
				covered += 1 / float64(runs)
			}
			if plain.Lo <= truth && truth <= plain.Hi {
				coveredByTasks += 1 / float64(runs)
			}
		}
		t.Logf("%s, %d orders: covers %.3f, and over tasks alone %.3f", c.learner, c.orders, covered, coveredByTasks)
		if covered < c.least || c.learner != "never" && coveredByTasks > covered-0.05 {
			t.Errorf("%s, %d orders: want at least %v, and more than over tasks alone", c.learner, c.orders, c.least)
		}
	}
}

func TestOnlineAndFrozenRowsAreNeverPooled(t *testing.T) {
	arm := func(method string, online bool, trials ...string) testruns.Arm {
		a := testruns.Arm{Key: results.Key{Method: method}, Trials: trials}
		if online {
			a.Trial = func(t *results.Trial) { t.Conditions.Online = &results.Online{Batch: 1} }
			a.Row = func(r *results.Row) { r.Position = new(int(r.Task[len(r.Task)-1] - '0')) }
		}
		return a
	}
	frozen := testruns.Write(t, t.TempDir(), arm("no-memory", false, "1111"), arm("ace", false, "1111"))
	online := testruns.Write(t, t.TempDir(), arm("no-memory", true, "0000", "0000"), arm("ace", true, "0011", "0111"), arm("awm", true, "0011"))
	data, err := Load(frozen, online)
	if err != nil {
		t.Fatal(err)
	}
	a, err := Analyze(data, Options{})
	if err != nil || len(a.Rows) != 5 || len(a.Averages) != 5 || len(a.Benchmarks) != 5 {
		t.Fatalf("%v: %+v", err, a)
	}
	find := func(label string) Row {
		return a.Rows[slices.IndexFunc(a.Rows, func(r Row) bool { return r.Online && r.Arm == label })]
	}
	if r := find("ace"); *r.Diff != 0.625 || r.DiffLo == nil || r.TaskSE != nil || r.GainLo != nil ||
		len(r.Curve) != 4 || r.Curve[0].MSR != 0 || r.Curve[1].MSR != 0.5 || *r.Curve[3].Lo > 0.5 {
		t.Errorf("%+v", r)
	}
	if r := find("awm"); r.DiffLo != nil || r.Verdict != "" || r.Curve[0].Lo != nil || !strings.Contains(r.Sentence, "2 orders") {
		t.Errorf("one order has no interval: %+v", r)
	}
}
