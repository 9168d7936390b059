package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A world has tasks of uneven difficulty, on which the arm's effect also varies.
type world struct{ tasks, trials, cluster int }

// chances draws the success rates of one cluster's tasks under the arm and the baseline.
func chances(rng *rand.Rand, effect float64) (arm, baseline float64) {
	ease := 0.3 + 2*rng.NormFloat64()
	logistic := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	return logistic(ease + effect*(1+2*rng.NormFloat64())), logistic(ease)
}

func trueDifference(effect float64) (sum float64) {
	const n = 400_000
	rng := rand.New(rand.NewPCG(1, 1))
	for range n {
		arm, baseline := chances(rng, effect)
		sum += (arm - baseline) / n
	}
	return sum
}

func (w world) run(rng *rand.Rand, effect float64) (pairs []Pair) {
	observe := func(chance float64) (rate float64) {
		for range w.trials {
			if rng.Float64() < chance {
				rate++
			}
		}
		return rate / float64(w.trials)
	}
	for c := range w.tasks / w.cluster {
		arm, baseline := chances(rng, effect)
		for range w.cluster {
			pairs = append(pairs, Pair{observe(arm), observe(baseline), fmt.Sprint(c)})
		}
	}
	return pairs
}

func TestIntervalCoversTheTruth(t *testing.T) {
	const runs = 2000
	for _, effect := range []float64{0, 0.8} {
		truth := trueDifference(effect)
		for _, w := range []world{{40, 1, 1}, {40, 3, 1}, {40, 5, 1}, {168, 1, 1}, {168, 5, 1}, {168, 5, 3}} {
			rng, covered := rand.New(rand.NewPCG(2, 2)), 0.0
			for range runs {
				if d, _, err := interval(w.run(rng, effect)); err != nil {
					t.Fatal(err)
				} else if d.Lo <= truth && truth <= d.Hi {
					covered += 100. / runs
				}
			}
			if t.Logf("%+v, true difference %.3f: %.1f%%", w, truth, covered); covered < 93 || covered > 97 {
				t.Error("that is outside 93 to 97%")
			}
		}
	}
}

func TestFalseVerdictsAreRareAndDetectableIsDetected(t *testing.T) {
	const runs = 1000
	found := func(w world, effect float64) (share, detectable float64) {
		rng := rand.New(rand.NewPCG(3, 3))
		for range runs {
			var r Row
			d, _ := Paired(w.run(rng, effect), 0)
			if r.judge(d, d.P, 1); r.Verdict != Indistinguishable {
				share += 1. / runs
			}
			detectable += *r.Detectable / runs
		}
		return share, detectable
	}
	if share, _ := found(world{40, 1, 1}, 0); share > alpha {
		t.Errorf("with no effect, %.3f of runs have a verdict", share)
	}
	share, detectable := found(world{168, 1, 1}, 1.6)
	if truth := trueDifference(1.6); math.Abs(detectable-truth) > 0.01 || share < 0.75 || share > 0.85 {
		t.Errorf("a difference of %.3f, where %.3f is called detectable, is found in %.2f of runs", truth, detectable, share)
	}
}

func TestPairedRefusesWhatIsNoRate(t *testing.T) {
	for _, bad := range []float64{math.NaN(), -0.1, 2} {
		if _, err := Paired([]Pair{{Arm: bad}, {}, {}}, 0); err == nil {
			t.Errorf("%v is accepted", bad)
		}
	}
}

func TestHolm(t *testing.T) {
	if got, want := Holm([]float64{0.25, 0.0625, 0.75, 0.0625, 0.3125}), []float64{0.75, 0.3125, 0.75, 0.3125, 0.75}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
