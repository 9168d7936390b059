package audit

import (
	"math"
	"slices"
)

type state int

const (
	suspect state = iota
	settled       // its effect was beyond doubt before the last round
	cleared       // it showed too little sign of an effect to go on
)

// A tally counts the pairs in which a lesson was a suspect. If the lesson has no effect, it is equally likely
// to be in the episode that passed as in the one that failed, whatever the tasks, the other lessons and the
// earlier rounds were. So sum is a martingale, and adapting to earlier rounds does not bias the test.
type tally struct {
	state        state
	pairs        int
	sum, squares float64
}

func (t *tally) add(weight float64, turned, inPassed bool) {
	if t.state != suspect {
		return
	}
	if t.pairs++; !turned {
		return
	}
	if !inPassed {
		weight = -weight
	}
	t.sum, t.squares = t.sum+weight, t.squares+weight*weight
}

// z is McNemar's statistic, with weights.
func (t tally) z() float64 {
	if t.squares == 0 {
		return 0
	}
	return t.sum / math.Sqrt(t.squares)
}

func tail(z float64) float64 { return math.Erfc(z/math.Sqrt2) / 2 }

func quantile(tail float64) float64 { return math.Sqrt2 * math.Erfcinv(2*tail) }

// earlyRisk is the chance that a lesson with no effect is settled early in a given direction. It is
// added to every p-value, which pays for looking at the data between rounds.
func earlyRisk(lessons int, fdr float64) float64 { return fdr / float64(lessons) / 10 }

// sift ends the testing of lessons after a round. A cleared lesson can get no verdict, so clearing
// can lose a discovery and cannot make a false one.
func sift(lessons []tally, round int, fdr float64) {
	const enough = 8 // the number of pairs with differing outcomes that is needed before a lesson can be cleared
	leastZ := [rounds - 1]float64{0, 0.5, 1.2}[round]
	for i, l := range lessons {
		switch z := math.Abs(l.z()); {
		case l.state != suspect:
		case tail(z) <= earlyRisk(len(lessons), fdr)/(rounds-1):
			lessons[i].state = settled
		case z < leastZ && l.squares >= enough:
			lessons[i].state = cleared
		}
	}
}

func effects(ids []string, lessons []tally, fdr float64) []Effect {
	all := make([]Effect, len(lessons))
	for i, l := range lessons {
		all[i] = Effect{Lesson: ids[i], Verdict: Unknown, Low: -1, High: 1, Pairs: l.pairs}
		if n := float64(l.pairs); n > 0 {
			// Adding one discordant pair in each direction keeps the interval from being too narrow when there
			// are few.
			mean, margin := l.sum/n, 1.96*math.Sqrt(l.squares+2-l.sum*l.sum/n)/n
			all[i].Effect, all[i].Low, all[i].High = clamp(mean), clamp(mean-margin), clamp(mean+margin)
		}
	}
	// Each direction is a family of its own, so that many true "helps" cannot excuse false "harms".
	for sign, verdict := range map[float64]string{-1: Harms, 1: Helps} {
		p := make([]float64, len(lessons))
		for i, l := range lessons {
			switch p[i] = earlyRisk(len(lessons), fdr); {
			case l.state == cleared || sign*l.sum <= 0:
				p[i] = 1
			case l.state == suspect:
				p[i] += tail(sign * l.z())
			}
		}
		for _, i := range Discoveries(p, fdr) {
			all[i].Verdict = verdict
		}
	}
	return all
}

func clamp(x float64) float64 { return max(min(x, 1), -1) }

// Discoveries returns the positions of the p-values that Benjamini and Hochberg's procedure rejects.
func Discoveries(p []float64, fdr float64) (found []int) {
	cut := -1.0
	for rank, value := range slices.Sorted(slices.Values(p)) {
		if value <= fdr*float64(rank+1)/float64(len(p)) {
			cut = value
		}
	}
	for i, value := range p {
		if value <= cut {
			found = append(found, i)
		}
	}
	return found
}

// Detectable returns the effect that the audit finds four times in five, assuming that only one lesson has an
// effect and that each task passes half of the time. With steadier tasks it finds smaller effects. A result
// above 1 means that it can find nothing.
func (d Design) Detectable(lessons int) float64 {
	return (quantile(0.9*d.FDR/float64(lessons)) + quantile(0.2)) / math.Sqrt(float64(d.Episodes))
}

// EpisodesFor is how many episodes make an effect [Design.Detectable].
func EpisodesFor(effect float64, lessons int, fdr float64) int {
	ratio := Design{1, fdr}.Detectable(lessons) / effect
	return int(math.Ceil(ratio*ratio/100)) * 100
}
