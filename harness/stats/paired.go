package stats

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	alpha = 0.05
	power = 0.8
	draws = 10_000 // of each bootstrap and permutation test
	// fewClusters is the smallest number of differing clusters with which an exact test can reach alpha. With
	// fewer, their spread also says little about the clusters that were not sampled.
	fewClusters = 6
)

// A Pair is one task's result under two arms, each from 0 to 1 and averaged over its trials.
type Pair struct {
	Arm, Baseline float64
	// Cluster is shared by tasks that are not independent. Empty means that the task stands alone.
	Cluster string
}

// A Difference is the mean of Arm minus Baseline over some pairs.
type Difference struct {
	Mean float64
	// Lo and Hi bound a 95% interval, which never has zero width.
	Lo, Hi float64
	// P is the two-sided p-value of a sign-flip test over clusters.
	P float64
	// Clusters counts the independent units, and Differing those in which the arms differ.
	Clusters, Differing int

	grain float64 // the least that one differing cluster adds to Mean
}

// Paired compares two arms. The interval is Student's, with a cluster-robust error, and is widened
// where too few clusters vary to show their spread. The seed fixes the test's draws.
//
// With fewer than two clusters it returns an error that gives the reason, and only Mean is set.
func Paired(pairs []Pair, seed uint64) (Difference, error) {
	d, sums, err := interval(pairs)
	if err == nil {
		d.P = signFlip(sums, seed)
	}
	return d, err
}

// A sample is per-task differences, summed by cluster.
type sample struct {
	sums, sizes []float64
	n, mean     float64
}

// cluster groups differences by their clusters' names. One with no name stands alone.
func cluster(differences []float64, names []string) sample {
	s, at := sample{n: float64(len(differences))}, map[string]int{}
	for j, d := range differences {
		i, seen := at[names[j]]
		if !seen || names[j] == "" {
			i, s.sums, s.sizes = len(s.sums), append(s.sums, 0), append(s.sizes, 0)
			at[names[j]] = i
		}
		s.sums[i], s.sizes[i], s.mean = s.sums[i]+d, s.sizes[i]+1, s.mean+d
	}
	s.mean = tidy(s.mean / max(s.n, 1))
	return s
}

// standardError returns the cluster-robust error of the mean. It needs two clusters.
func (s sample) standardError() float64 {
	squares, g := 0.0, float64(len(s.sums))
	for i, sum := range s.sums {
		residual := sum - s.mean*s.sizes[i]
		squares += residual * residual
	}
	return math.Sqrt(squares*g/(g-1)) / s.n
}

// interval returns all of a Difference but P, and each cluster's sum of differences.
func interval(pairs []Pair) (d Difference, sums []float64, err error) {
	differences, names := make([]float64, len(pairs)), make([]string, len(pairs))
	for i, p := range pairs {
		if !(p.Arm >= 0 && p.Arm <= 1 && p.Baseline >= 0 && p.Baseline <= 1) {
			return Difference{}, nil, fmt.Errorf("a pair has %v and %v, and both must be from 0 to 1", p.Arm, p.Baseline)
		}
		differences[i], names[i] = p.Arm-p.Baseline, p.Cluster
	}
	s := cluster(differences, names)
	sums, sizes, n, g := s.sums, s.sizes, s.n, float64(len(s.sums))
	if d.Mean, d.Clusters = s.mean, len(sums); d.Clusters < 2 {
		return d, nil, fmt.Errorf("an interval needs at least 2 independent tasks, and there is %d", d.Clusters)
	}
	commonest, counts := 0, map[float64]int{}
	for i, sum := range sums {
		value := tidy(sum / sizes[i])
		if step := math.Abs(sum) / n; value != 0 && (d.grain == 0 || step < d.grain) {
			d.grain = step
		}
		counts[value]++
		commonest = max(commonest, counts[value])
	}
	half := student(1-alpha/2, d.Clusters) * s.standardError()
	d.Lo, d.Hi = max(d.Mean-half, -1), min(d.Mean+half, 1)
	if d.Clusters-commonest < fewClusters {
		// Up to this share of clusters could be at either extreme without one being drawn.
		unseen := 1 - math.Pow(alpha/2, 1/g)
		d.Lo, d.Hi = min(d.Lo, d.Mean-unseen*(1+d.Mean)), max(d.Hi, d.Mean+unseen*(1-d.Mean))
	}
	d.Differing = d.Clusters - counts[0]
	return d, sums, nil
}

// tidy removes rounding error, so that equal fractions compare as equal and zero has no sign.
func tidy(x float64) float64 { return math.Round(x*1e12)/1e12 + 0 }

func student(p float64, clusters int) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(clusters - 1)}.Quantile(p)
}

// signFlip returns the chance of a total at least as far from zero as the total of sums, if the sign of
// each sum were decided by a coin toss. When all sums have the same size this is McNemar's exact test, and
// needs no random draws.
func signFlip(sums []float64, seed uint64) float64 {
	total, bySize := 0.0, map[float64]int{}
	for _, sum := range sums {
		if size := tidy(math.Abs(sum)); size > 0 {
			total += sum
			bySize[size]++
		}
	}
	sizes := slices.Sorted(maps.Keys(bySize))
	switch len(sizes) {
	case 0:
		return 1
	case 1:
		n := float64(bySize[sizes[0]])
		return min(1, 2*distuv.Binomial{N: n, P: 0.5}.CDF(math.Round((n-math.Abs(total)/sizes[0])/2)))
	}
	rng, totals := rand.NewPCG(seed, 0), make([]float64, draws)
	for _, size := range sizes {
		n := bySize[size]
		for i := range totals {
			heads := 0
			for left := n; left > 0; left -= 64 {
				heads += bits.OnesCount64(rng.Uint64() >> max(64-left, 0))
			}
			totals[i] += size * float64(2*heads-n)
		}
	}
	extreme := 1.0 // the observed signs count as one draw
	for _, t := range totals {
		if math.Abs(t) >= math.Abs(total)-1e-7 {
			extreme++
		}
	}
	return extreme / (draws + 1)
}

// detectable returns the smallest true difference that a run like this one would find four times in five,
// given the number of comparisons that are made together. It is above 1 if there is no such difference.
func (d Difference) detectable(comparisons int) float64 {
	level := alpha / float64(comparisons)
	needed := math.Floor(2 - math.Log2(level)) // differing clusters, for the exact test to reach the level
	if float64(d.Clusters) < needed {
		return math.Inf(1)
	}
	grain := cmp.Or(d.grain, 1/float64(d.Clusters))
	se := max(d.Hi-d.Mean, d.Mean-d.Lo) / student(1-alpha/2, d.Clusters)
	bySpread := grain + se*(student(1-level/2, d.Clusters)+student(power, d.Clusters))
	return max(bySpread, grain*(needed+distuv.UnitNormal.Quantile(power)*math.Sqrt(needed)))
}

// Holm returns p-values corrected by Holm's method, so that the chance of any false finding among
// them is no more than the level that they are compared with.
func Holm(p []float64) []float64 {
	sorted := slices.Sorted(slices.Values(p))
	steps, most := make([]float64, len(p)), 0.0
	for i, x := range sorted {
		most = max(most, min(1, x*float64(len(p)-i)))
		steps[i] = most
	}
	adjusted := make([]float64, len(p))
	for i, x := range p {
		rank, _ := slices.BinarySearch(sorted, x)
		adjusted[i] = steps[rank]
	}
	return adjusted
}
