package viewer

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/memory/store"
)

// A chart is an effect and its interval against the number of outcomes. Its places are percentages from the
// top left corner, so that the page can stretch it to any width without stretching its text.
type chart struct {
	Line, Band string // the points of SVG shapes
	X, Y       []tick
	Zero       string
	Now        struct{ X, Y string }
}

type tick struct{ At, Label, Time string }

// chartOf returns nil for fewer than two looks. Each look must have an interval.
func chartOf(looks []store.Look) *chart {
	if len(looks) < 2 {
		return nil
	}
	last := looks[len(looks)-1]
	most := float64(outcomesOf(last.Effect))
	// The first intervals span nearly everything, and would flatten the rest, so they may leave the chart.
	lo, hi := 0.0, 0.0
	for _, l := range looks {
		if float64(outcomesOf(l.Effect)) >= most/5 {
			lo, hi = min(lo, 100**l.Lo), max(hi, 100**l.Hi)
		}
	}
	step := roundStep(max(hi-lo, 1) / 5)
	lo, hi = step*math.Floor(lo/step), step*math.Ceil(max(hi, lo+1)/step)
	percent := func(share float64) string { return strconv.FormatFloat(100*share, 'f', 2, 64) }
	x := func(outcomes float64) string { return percent(outcomes / most) }
	y := func(points float64) string { return percent((hi - points) / (hi - lo)) }

	var line, upper, lower []string
	for _, l := range looks {
		at := x(float64(outcomesOf(l.Effect))) + ","
		line, upper, lower = append(line, at+y(100**l.Diff)), append(upper, at+y(100**l.Hi)), append(lower, at+y(100**l.Lo))
	}
	slices.Reverse(lower)
	c := &chart{Line: strings.Join(line, " "), Band: strings.Join(append(upper, lower...), " "), Zero: y(0)}
	c.Now.X, c.Now.Y = x(most), y(100**last.Diff)
	for i := math.Round(lo / step); i <= math.Round(hi/step); i++ {
		t := tick{At: y(i * step), Label: fmt.Sprintf("%+.4g", i*step)}
		if i == 0 {
			t.Label = "0"
		}
		c.Y = append(c.Y, t)
	}
	step = max(1, roundStep(most/4))
	for n := step; n <= most; n += step {
		t := tick{At: x(n), Label: strconv.Itoa(int(n))}
		if i := slices.IndexFunc(looks, func(l store.Look) bool { return float64(outcomesOf(l.Effect)) >= n }); !looks[i].Time.IsZero() {
			t.Time = looks[i].Time.UTC().Format(timeLayout(looks))
		}
		c.X = append(c.X, t)
	}
	return c
}

// timeLayout names the hour if the looks lie within a day, and otherwise the day.
func timeLayout(looks []store.Look) string {
	if looks[len(looks)-2].Time.Sub(looks[0].Time).Hours() < 24 {
		return "15:04"
	}
	return "2 Jan"
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that is at least x.
func roundStep(x float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(x)))
	multiples := []float64{1, 2, 5, 10, 20}
	return unit * multiples[slices.IndexFunc(multiples, func(m float64) bool { return m*unit >= x })]
}
