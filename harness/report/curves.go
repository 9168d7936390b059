package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/agentrt-go/agentrt/harness/stats"
)

const successWithInterval = "Success (%), with 95% interval"

// positionPoints puts each stretch of an online arm's curve at its middle, counting tasks from 1.
func positionPoints(r stats.Row) (points []point) {
	for _, p := range r.Curve {
		points = append(points, point{exact(float64(p.First+p.Last)/2 + 1), percentSpan(&p.MSR, p.Lo, p.Hi)})
	}
	return points
}

// separate moves each arm a little sideways, because intervals at the same position would hide each other.
func (p *Plot) separate() {
	gap := math.Inf(1)
	for _, s := range p.series {
		for i := 1; i < len(s.points); i++ {
			gap = min(gap, s.points[i].x.at-s.points[i-1].x.at)
		}
	}
	if math.IsInf(gap, 1) {
		gap = 1
	}
	n := float64(len(p.series))
	for i, s := range p.series {
		for j := range s.points {
			s.points[j].x = exact(s.points[j].x.at + (float64(i)-(n-1)/2)*gap*min(0.15, 0.6/n))
		}
	}
}

// sweepPlots returns a plot of success against each setting that the rows sweep, with a line for each arm
// that was swept. A baseline that was not is a level line. style gives an arm's style.
func sweepPlots(rows []stats.Row, style func(arm string) int) (plots []Plot) {
	var settings []string
	for _, r := range rows {
		if r.Sweep != nil && r.MSR != nil && !slices.Contains(settings, r.Sweep.Setting) {
			settings = append(settings, r.Sweep.Setting)
		}
	}
	for _, setting := range settings {
		swept := slices.DeleteFunc(slices.Clone(rows), func(r stats.Row) bool { return r.Sweep == nil || r.Sweep.Setting != setting || r.MSR == nil })
		p := Plot{Name: "sweep-" + unsafeInName.ReplaceAllString(setting, "-"), Title: "Success against " + setting, x: setting, y: successWithInterval, joined: true}
		if setting == "train_limit" {
			p.Title, p.x = "Success against training size", "Training tasks"
		}
		places := p.place(swept)
		slices.SortStableFunc(swept, func(a, b stats.Row) int { return cmp.Compare(places[a.Sweep.Value], places[b.Sweep.Value]) })
		if b := rows[0]; b.Arm == b.Baseline && b.Sweep == nil && b.MSR != nil {
			level := exact(100 * *b.MSR)
			p.series = []series{{b.Arm, style(b.Arm), []point{{exact(places[swept[0].Sweep.Value]), level}, {exact(places[swept[len(swept)-1].Sweep.Value]), level}}}}
		}
		for _, r := range swept {
			at := slices.IndexFunc(p.series, func(s series) bool { return s.label == r.Sweep.Of })
			if at < 0 {
				at, p.series = len(p.series), append(p.series, series{label: r.Sweep.Of, style: style(r.Sweep.Of)})
			}
			p.series[at].points = append(p.series[at].points, point{exact(places[r.Sweep.Value]), percentSpan(r.MSR, r.MSRLo, r.MSRHi)})
		}
		plots = append(plots, p)
	}
	return plots
}

// place gives each swept value a tick and a place on the x axis: the value itself if all are numbers from
// zero, and otherwise its turn.
func (p *Plot) place(swept []stats.Row) map[string]float64 {
	numeric := !slices.ContainsFunc(swept, func(r stats.Row) bool {
		x, err := strconv.ParseFloat(r.Sweep.Value, 64)
		return err != nil || !(x >= 0) || math.IsInf(x, 0)
	})
	places := map[string]float64{}
	for _, r := range swept {
		if _, placed := places[r.Sweep.Value]; placed {
			continue
		}
		x := float64(len(places) + 1)
		if numeric {
			x, _ = strconv.ParseFloat(r.Sweep.Value, 64) // it was parsed above
		}
		places[r.Sweep.Value], p.ticks = x, append(p.ticks, tick{x, r.Sweep.Value})
	}
	return places
}

type tick struct {
	at    float64
	label string
}
