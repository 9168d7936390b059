// Package storetext words a store's report, so that the terminal and the viewer say the same.
package storetext

import (
	"fmt"

	"github.com/agentrt-go/agentrt/memory/store"
)

// NoVerdict is said while an effect has no interval.
const NoVerdict = "There is no verdict until each arm has a reported outcome, which needs a comparison share above 0."

// Verdict says how the arms compare.
func Verdict(e store.Effect) string {
	if e.Verdict == "better" || e.Verdict == "worse" {
		return "memory is " + e.Verdict + " than no-memory"
	}
	return "memory is not distinguishable from no-memory so far"
}

// Interval gives the difference and its bounds, which e must have.
func Interval(e store.Effect) string {
	return fmt.Sprintf("%+.1f points (95%% interval %+.1f to %+.1f)", 100**e.Diff, 100**e.Lo, 100**e.Hi)
}

// Effect is Interval with the outcomes that it rests on.
func Effect(e store.Effect) string {
	return fmt.Sprintf("%s, from %d of %d with it and %d of %d without", Interval(e), e.With.Successes, e.With.Outcomes, e.Without.Successes, e.Without.Outcomes)
}
