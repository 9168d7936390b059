package agreement

import (
	"math"
	"testing"
)

func TestAgree(t *testing.T) {
	var verifier []bool
	var readings [][]bool
	for cell, n := range map[[2]bool]int{{true, true}: 20, {true, false}: 5, {false, true}: 10, {false, false}: 15} {
		for range n {
			readings, verifier = append(readings, []bool{cell[0], cell[0]}), append(verifier, cell[1])
		}
	}
	a := Agree(verifier, readings)
	// Observed agreement is 0.7, and chance agreement 0.5 × 0.6 + 0.5 × 0.4.
	for name, pair := range map[string][2]float64{
		"precision": {*a.Precision, 0.8}, "recall": {*a.Recall, 2.0 / 3}, "kappa": {*a.Kappa, 0.4}, "repeats": {*a.KappaRepeats, 1},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-12 {
			t.Errorf("%s is %v, want %v", name, pair[0], pair[1])
		}
	}
	if a := Agree([]bool{false}, [][]bool{{false}}); a != (Agreement{Table: Table{BothFail: 1}}) {
		t.Errorf("with no pass at all, nothing is defined: %+v", a)
	}
}
