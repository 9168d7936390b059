// Package headroom says when a baseline passes so many or so few tasks that a comparison cannot show a
// difference. The warning during a build and the analysis both use this rule.
package headroom

// The bounds that a baseline can be at.
const (
	Ceiling = "ceiling"
	Floor   = "floor"
)

const (
	// FewestTasks is the number of tasks below which a rate says nothing about a bound.
	FewestTasks = 3
	margin      = 0.05
	rounding    = 1e-9
)

// Bound returns the bound that a success rate over some tasks is at, or "". idle is the share of
// tasks that an agent passes by doing nothing.
func Bound(rate float64, tasks int, idle float64) string {
	switch {
	case tasks < FewestTasks:
		return ""
	case rate >= 1-margin-rounding:
		return Ceiling
	case rate <= max(margin, idle)+rounding:
		return Floor
	}
	return ""
}
