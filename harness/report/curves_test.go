package report

import (
	"math"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/harness/stats"
)

func TestAnOnlineRunsCurveComesFirstAndItsIntervalsStandApart(t *testing.T) {
	row := func(arm string) stats.Row {
		return stats.Row{Key: stats.Key{Env: "e", Arm: arm}, Online: true, Diff: new(0.1), Curve: []stats.CurvePoint{
			{First: 0, Last: 9, MSR: 0.4, Lo: new(0.2), Hi: new(0.6)}, {First: 10, Last: 19, MSR: 0.7, Lo: new(0.5), Hi: new(0.9)},
		}}
	}
	p := Plots(stats.Analysis{Rows: []stats.Row{row("no-memory"), row("store")}})[0]
	if !strings.HasSuffix(p.Name, "_position") {
		t.Fatalf("the first plot is %s", p.Name)
	}
	for i, want := range [][]float64{{4.75, 14.75}, {6.25, 16.25}} { // around the middles of tasks 1 to 10 and 11 to 20
		for j, x := range want {
			if got := p.series[i].points[j].x.at; math.Abs(got-x) > 1e-9 {
				t.Errorf("point %d of %s is at %v, want %v", j, p.series[i].label, got, x)
			}
		}
	}
}
