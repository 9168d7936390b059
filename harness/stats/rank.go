package stats

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
)

// A Ranking says how alike two suites rank the models that ran both with one arm.
type Ranking struct {
	Suites [2]string `json:"suites"` // as ENV/SUITE
	Arm    string    `json:"arm"`
	Metric string    `json:"metric"` // "msr" or "pass^K"
	Models []string  `json:"models"`
	// Values holds, for each suite, each model's figure.
	Values [2][]float64 `json:"values"`
	// Tau is Kendall's tau-b, and P its two-sided p-value. Both are nil if a suite ties every model.
	Tau        *float64 `json:"tau"`
	P          *float64 `json:"p"`
	Concordant int      `json:"concordant"`
	Pairs      int      `json:"pairs"`
}

func rankings(rows []Row, chosen []string) (found []Ranking, err error) {
	var suites, arms []string
	bySuite := map[string][]Row{}
	for _, r := range rows {
		if bySuite[r.suiteName()] == nil {
			suites = append(suites, r.suiteName())
		}
		if !slices.Contains(arms, r.Arm) {
			arms = append(arms, r.Arm)
		}
		bySuite[r.suiteName()] = append(bySuite[r.suiteName()], r)
	}
	if chosen == nil {
		for i, a := range suites {
			for _, b := range suites[i+1:] {
				if bySuite[a][0].Env == bySuite[b][0].Env {
					found = append(found, rank(bySuite[a], bySuite[b], results.Baseline, 3)...)
				}
			}
		}
		return found, nil
	}
	if len(chosen) != 2 {
		return nil, input.Errorf("a ranking compares two suites, such as dev,test_normal; got %q", chosen)
	}
	var sides [2][]Row
	for i, name := range chosen {
		matches := slices.DeleteFunc(slices.Clone(suites), func(s string) bool { return s != name && bySuite[s][0].Suite != name })
		if len(matches) == 0 {
			return nil, input.Unknown("suite", name, suites)
		} else if len(matches) > 1 {
			return nil, input.Errorf("several envs have a suite %q: name one of %q", name, matches)
		}
		sides[i] = bySuite[matches[0]]
	}
	for _, arm := range arms {
		found = append(found, rank(sides[0], sides[1], arm, 2)...)
	}
	if found == nil {
		return nil, input.Errorf("fewer than 2 models have results on both %q and %q with the same arm: run both suites with each model", chosen[0], chosen[1])
	}
	return found, nil
}

// rank compares two suites by MSR and, with enough trials, by pass^k for the largest k up to 3.
func rank(first, second []Row, arm string, leastModels int) (found []Ranking) {
	// When several models share a run folder, each model's no-memory arm has a different label.
	is := func(r Row) bool { return r.Arm == arm || arm == results.Baseline && r.Method == arm }
	var both [][2]Row
	k := 3
	for _, a := range first {
		for _, b := range second {
			if is(a) && a.Arm == b.Arm && a.Model == b.Model && !slices.ContainsFunc(both, func(r [2]Row) bool { return r[0].Model == a.Model }) && a.MSR != nil && b.MSR != nil {
				both, k = append(both, [2]Row{a, b}), min(k, a.Trials, b.Trials)
			}
		}
	}
	for _, metric := range []string{"msr", fmt.Sprintf("pass^%d", k)}[:min(k, 2)] {
		r := Ranking{Suites: [2]string{first[0].suiteName(), second[0].suiteName()}, Arm: arm, Metric: metric}
		for _, rows := range both {
			if x, y := rows[0].metric(metric), rows[1].metric(metric); x != nil && y != nil {
				r.Models = append(r.Models, rows[0].Model)
				r.Values = [2][]float64{append(r.Values[0], tidy(*x)), append(r.Values[1], tidy(*y))}
			}
		}
		if len(r.Models) >= leastModels {
			r.kendall()
			found = append(found, r)
		}
	}
	return found
}

// kendall fills in tau-b, which gonum lacks. As in SciPy, the p-value is exact for up to 33 values
// with no ties, and otherwise from the normal approximation.
func (r *Ranking) kendall() {
	x, y := r.Values[0], r.Values[1]
	discordant := 0
	for i := range x {
		for j := range i {
			r.Pairs++
			switch cmp.Compare(x[i], x[j]) * cmp.Compare(y[i], y[j]) {
			case 1:
				r.Concordant++
			case -1:
				discordant++
			}
		}
	}
	n, pairs, lead := float64(len(x)), float64(r.Pairs), float64(r.Concordant-discordant)
	tx, x0, x1 := ties(x)
	ty, y0, y1 := ties(y)
	switch r.Tau = ratio(lead, math.Sqrt((pairs-tx)*(pairs-ty))); {
	case r.Tau == nil:
	case tx+ty == 0 && len(x) <= 33:
		r.P = new(min(1, 2*inversionsAtMost(len(x), min(r.Concordant, discordant))))
	default:
		m := n * (n - 1)
		variance := (m*(2*n+5)-x1-y1)/18 + 2*tx*ty/m + x0*y0/(9*m*(n-2))
		r.P = new(2 * distuv.UnitNormal.Survival(math.Abs(lead)/math.Sqrt(variance)))
	}
}

// ties returns the number of tied pairs, and the two sums over groups that correct the variance.
func ties(x []float64) (pairs, cubic, weighted float64) {
	sizes := map[float64]float64{}
	for _, v := range x {
		sizes[v]++
	}
	for _, t := range sizes {
		pairs, cubic, weighted = pairs+t*(t-1)/2, cubic+t*(t-1)*(t-2), weighted+t*(t-1)*(2*t+5)
	}
	return pairs, cubic, weighted
}

// inversionsAtMost returns the chance that a random order of n things has at most k inversions.
func inversionsAtMost(n, k int) float64 {
	chance := make([]float64, k+1)
	chance[0] = 1
	for size := 2; size <= n; size++ {
		for i := k; i >= 0; i-- {
			chance[i] = floats.Sum(chance[max(0, i-size+1):i+1]) / float64(size)
		}
	}
	return floats.Sum(chance)
}
