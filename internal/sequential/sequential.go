// Package sequential compares two randomised arms, with an interval that stays valid however often it is checked.
//
// Each outcome gives an unbiased estimate x of the effect, by inverse probability weighting around a
// baseline taken from earlier outcomes (Howard, Ramdas, McAuliffe and Sekhon, 2021, arXiv 1810.08240).
// For a stake f, the product of 1 + f·x is the capital of a bet on the effect (Waudby-Smith and
// Ramdas, 2024, arXiv 2010.09686). Divided by exp(f·Σ E[x]) it is a supermartingale even when the
// effect changes over time (Mineiro, 2022, arXiv 2210.11133), as it does while a memory learns. The
// mean over a fixed set of stakes is one too, and Ville's inequality bounds it at all times at once.
//
// The guarantee needs no large sample. It needs arms that are drawn at random with a known share, and
// that do not decide whether or when an outcome arrives.
package sequential

import (
	"math"
	"slices"
)

// Alpha is the chance that an interval ever misses, and the bound on the false discovery rate.
const Alpha = 0.05

// stakes suit effects from tens of points down to a fraction of one. Stored Comparisons depend on them.
var stakes = [...]float64{0.9, 0.65, 0.45, 0.3, 0.18, 0.1, 0.05, 0.025, 0.01, 0.003}

// A Comparison holds all that is needed of the outcomes so far. The zero value has none, and it
// survives JSON.
type Comparison struct {
	Treated Arm `json:"treated"`
	Control Arm `json:"control"`
	// Weight is the sum of the outcomes' weights, which differ only if the share has changed.
	Weight float64 `json:"weight"`
	// Up and Down are the logarithms of each stake's capital, bet on a gain and on a loss.
	Up   [len(stakes)]float64 `json:"up"`
	Down [len(stakes)]float64 `json:"down"`
}

// An Arm counts outcomes, plainly and weighted by the inverse of the arm's share.
type Arm struct {
	Outcomes          int     `json:"n"`
	Successes         int     `json:"s"`
	WeightedOutcomes  float64 `json:"wn"`
	WeightedSuccesses float64 `json:"ws"`
}

// Add takes the next outcome. share, strictly between 0 and 1, was its chance of being a control.
func (c *Comparison) Add(treated bool, share float64, success bool) {
	// This baseline gives the least variance. An arm with few outcomes borrows the rate of both.
	pooled := (float64(c.Treated.Successes+c.Control.Successes) + 1) / (float64(c.Treated.Outcomes+c.Control.Outcomes) + 2)
	rate := func(a Arm) float64 { return (float64(a.Successes) + 10*pooled) / (float64(a.Outcomes) + 10) }
	baseline := share*rate(c.Treated) + (1-share)*rate(c.Control)

	weight := min(share, 1-share) // keeps x within ±1, so that no stake can lose everything
	arm, inverse, sign := &c.Control, weight/share, -1.0
	if treated {
		arm, inverse, sign = &c.Treated, weight/(1-share), 1
	}
	y := 0.0
	if success {
		y = 1
		arm.Successes++
	}
	arm.Outcomes++
	arm.WeightedOutcomes += inverse
	arm.WeightedSuccesses += inverse * y
	c.Weight += weight
	x := sign * inverse * (y - baseline)
	for i, f := range stakes {
		c.Up[i] += math.Log(1 + f*x)
		c.Down[i] += math.Log(1 - f*x)
	}
}

// Interval returns the treated arm's success rate less the control's, and bounds on the mean effect
// over the outcomes so far. ok is false until both arms have an outcome.
func (c *Comparison) Interval() (diff, lo, hi float64, ok bool) {
	if c.Treated.Outcomes == 0 || c.Control.Outcomes == 0 {
		return 0, -1, 1, false
	}
	diff = c.Treated.WeightedSuccesses/c.Treated.WeightedOutcomes - c.Control.WeightedSuccesses/c.Control.WeightedOutcomes
	return diff, min(c.lowerBound(c.Up), diff), max(-c.lowerBound(c.Down), diff), true
}

// Sign is 1 if the interval lies above zero, -1 if it lies below, and otherwise 0.
func (c *Comparison) Sign() int {
	if !c.rulesOut(c.Up, 0) && !c.rulesOut(c.Down, 0) {
		return 0 // the usual case needs no search for the bounds
	}
	switch _, lo, hi, _ := c.Interval(); {
	case lo > 0:
		return 1
	case hi < 0:
		return -1
	}
	return 0
}

// Harmful tests the kth of an endless series of treatments, counted from 1, given how many have been
// found harmful so far. It may be asked after every outcome. The expected share of harmless
// treatments among those found stays under Alpha, however they depend on each other, because each
// finding meets the threshold of online e-BH (Fischer, Xu and Ramdas, 2024, arXiv 2407.20683).
func (c *Comparison) Harmful(k, found int) bool {
	weight := 100 / (float64(k+99) * float64(k+100)) // these sum to 1
	return c.logCapital(c.Down, 0) >= -math.Log(Alpha*weight*float64(found+1))
}

func (c *Comparison) lowerBound(capital [len(stakes)]float64) float64 {
	lo, hi := -1.0, 1.0
	for range 30 {
		if middle := (lo + hi) / 2; c.rulesOut(capital, middle) {
			lo = middle
		} else {
			hi = middle
		}
	}
	return lo
}

func (c *Comparison) rulesOut(capital [len(stakes)]float64, effect float64) bool {
	return c.logCapital(capital, effect) >= math.Log(2/Alpha)
}

// logCapital is the logarithm of the evidence that the mean effect lies beyond the given one.
func (c *Comparison) logCapital(capital [len(stakes)]float64, effect float64) float64 {
	for i, f := range stakes {
		capital[i] -= f * c.Weight * effect
	}
	most, sum := slices.Max(capital[:]), 0.0
	for _, v := range capital {
		sum += math.Exp(v - most)
	}
	return most + math.Log(sum/float64(len(stakes)))
}
