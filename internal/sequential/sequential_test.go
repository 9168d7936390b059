package sequential

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

// step draws an arm and an outcome.
func step(c *Comparison, random *rand.Rand, share, rate, effect float64) {
	treated := random.Float64() >= share
	if treated {
		rate += effect
	}
	c.Add(treated, share, random.Float64() < rate)
}

func TestWithNoEffectAVerdictIsRarelyEverGiven(t *testing.T) {
	runs, outcomes := testenv.Soak(200, 2000), testenv.Soak(500, 5000)
	for name, play := range map[string]func(c *Comparison, random *rand.Rand, i int){
		"an even split": func(c *Comparison, r *rand.Rand, _ int) { step(c, r, 0.5, 0.5, 0) },
		"a tenth":       func(c *Comparison, r *rand.Rand, _ int) { step(c, r, 0.1, 0.6, 0) },
		"rare failures": func(c *Comparison, r *rand.Rand, _ int) { step(c, r, 0.1, 0.97, 0) },
		"rate and share move": func(c *Comparison, r *rand.Rand, i int) {
			step(c, r, []float64{0.5, 0.05}[i/200%2], []float64{0.2, 0.9}[i/200%2], 0)
		},
	} {
		random, wrong := rand.New(rand.NewPCG(1, 1)), 0
		for range runs {
			var c Comparison
			for i := range outcomes {
				if play(&c, random, i); c.Sign() != 0 {
					wrong++
					break
				}
			}
		}
		if t.Logf("%s: a verdict in %d of %d runs of %d looks", name, wrong, runs, outcomes); float64(wrong) > Alpha*float64(runs) {
			t.Error("that is too many")
		}
	}
}

func TestTheIntervalCoversAnEffectThatGrows(t *testing.T) {
	runs, random, missed := testenv.Soak(60, 1000), rand.New(rand.NewPCG(2, 1)), 0
	for range runs {
		var c Comparison
		sum := 0.0
		for i := 1; i <= 1500; i++ {
			effect := 0.5 * min(float64(i)/1000, 1)
			sum += effect
			if step(&c, random, 0.2, 0.3, effect); i%25 != 0 {
				continue
			}
			if _, lo, hi, _ := c.Interval(); sum/float64(i) < lo || sum/float64(i) > hi {
				missed++
				break
			} else if i == 1500 && hi-lo > 0.3 {
				t.Fatalf("%v to %v is too wide to be of use", lo, hi)
			}
		}
	}
	if t.Logf("it ever missed in %d of %d runs", missed, runs); float64(missed) > Alpha*float64(runs) {
		t.Error("that is too many")
	}
}

// The manual's table is what the full form logs.
func TestHowManyOutcomesFindAnEffect(t *testing.T) {
	runs := testenv.Soak(15, 1000)
	better := func(c *Comparison) bool { return c.Sign() > 0 }
	for _, c := range []struct {
		name                string
		share, rate, effect float64
		found               func(*Comparison) bool
		most                int
	}{
		{"a gain of 5", 0.1, 0.5, 0.05, better, 25_000}, {"a gain of 10", 0.1, 0.5, 0.1, better, 6000}, {"a gain of 20", 0.1, 0.5, 0.2, better, 1500},
		{"a gain of 5", 0.5, 0.5, 0.05, better, 9000}, {"a gain of 10", 0.5, 0.5, 0.1, better, 2200}, {"a gain of 20", 0.5, 0.5, 0.2, better, 550},
		{"lesson 10, which costs 30", 0.1, 0.7, -0.3, func(c *Comparison) bool { return c.Harmful(10, 0) }, 900},
		{"lesson 1000, which costs 30", 0.1, 0.7, -0.3, func(c *Comparison) bool { return c.Harmful(1000, 0) }, 1400},
	} {
		random, needed := rand.New(rand.NewPCG(3, 1)), make([]int, runs)
		for i := range needed {
			for comparison := new(Comparison); !c.found(comparison) && needed[i] < 10*c.most; needed[i]++ {
				step(comparison, random, c.share, c.rate, c.effect)
			}
		}
		slices.Sort(needed)
		if t.Logf("%s, with a share of %v: half of the runs by %d, and four in five by %d", c.name, c.share, needed[runs/2], needed[runs*4/5]); needed[runs/2] > c.most {
			t.Error("that is too many")
		}
	}
}

func TestFewOfTheLessonsFoundHarmfulAreHarmless(t *testing.T) {
	const lessons, harmful, share = 20, 2, 0.1
	runs, random, falseShare, missed := testenv.Soak(10, 500), rand.New(rand.NewPCG(4, 1)), 0.0, 0
	for range runs {
		var comparisons [lessons]Comparison
		var retired, shown [lessons]bool
		found, wrong := 0, 0
		for range 2000 {
			rate := 0.9 // every lesson is tested on the same outcomes
			for k := range lessons {
				if shown[k] = !retired[k] && random.Float64() >= share; shown[k] && k < harmful {
					rate -= 0.3
				}
			}
			success := random.Float64() < rate
			for k := range lessons {
				if retired[k] {
					continue
				}
				if comparisons[k].Add(shown[k], share, success); comparisons[k].Harmful(k+1, found) {
					if retired[k], found = true, found+1; k >= harmful {
						wrong++
					}
				}
			}
		}
		falseShare, missed = falseShare+float64(wrong)/float64(max(found, 1)*runs), missed+harmful-(found-wrong)
	}
	if t.Logf("the false discovery rate is %.4f, and %d harmful lessons were missed", falseShare, missed); falseShare > Alpha || missed > runs/10 {
		t.Error("that is too many")
	}
}
