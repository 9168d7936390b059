// Package agreement measures how well a model judge agrees with an env's own grader.
package agreement

// A Table counts how two graders' verdicts on the same episodes fall.
type Table struct {
	BothPass int `json:"both_pass"`
	// OnlyJudge counts the episodes that only the judge passed, and OnlyVerifier those that only the verifier
	// passed.
	OnlyJudge    int `json:"only_judge_passes"`
	OnlyVerifier int `json:"only_verifier_passes"`
	BothFail     int `json:"both_fail"`
}

func (t *Table) add(judge, verifier bool) {
	switch {
	case judge && verifier:
		t.BothPass++
	case judge:
		t.OnlyJudge++
	case verifier:
		t.OnlyVerifier++
	default:
		t.BothFail++
	}
}

// kappa is Cohen's. It is undefined when both graders always give one and the same verdict.
func (t Table) kappa() *float64 {
	n := t.BothPass + t.OnlyJudge + t.OnlyVerifier + t.BothFail
	a, b := t.BothPass+t.OnlyJudge, t.BothPass+t.OnlyVerifier
	chance := a*b + (n-a)*(n-b)
	return ratio(n*(t.BothPass+t.BothFail)-chance, n*n-chance)
}

func ratio(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}

// An Agreement compares a judge with an env's verifier. What is undefined is nil.
type Agreement struct {
	// Table pools every reading of every episode.
	Table
	// Precision is the share of the judge's passes that the verifier shares, and Recall the reverse.
	Precision *float64 `json:"precision"`
	Recall    *float64 `json:"recall"`
	Kappa     *float64 `json:"kappa"`
	// KappaRepeats compares the judge with itself, over every pair of readings of an episode.
	KappaRepeats *float64 `json:"kappa_repeats"`
}

// Agree compares each episode's verdict by the verifier with the judge's readings of that episode.
func Agree(verifier []bool, readings [][]bool) Agreement {
	var with, itself Table
	for i, verdicts := range readings {
		for j, verdict := range verdicts {
			with.add(verdict, verifier[i])
			for _, earlier := range verdicts[:j] {
				itself.add(verdict, earlier)
			}
		}
	}
	return Agreement{
		Table: with, Kappa: with.kappa(), KappaRepeats: itself.kappa(),
		Precision: ratio(with.BothPass, with.BothPass+with.OnlyJudge), Recall: ratio(with.BothPass, with.BothPass+with.OnlyVerifier),
	}
}
