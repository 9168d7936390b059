package summary

import (
	"fmt"
	"slices"

	"github.com/agentrt-go/agentrt/internal/display"
)

func number(format string, x *float64, scale float64) string {
	if x == nil {
		return display.None
	}
	return fmt.Sprintf(format, *x*scale)
}

func percent(x *float64) string { return number("%.1f", x, 100) }

func withInterval(format string, x, lo, hi *float64) string {
	if lo == nil {
		return number(format, x, 100)
	}
	return fmt.Sprintf("%s [%s, %s]", number(format, x, 100), number(format, lo, 100), number(format, hi, 100))
}

// counts writes the range of several counts, as in "3 to 6 trials".
func counts(all []int, noun string) string {
	least, most := slices.Min(all), slices.Max(all)
	if least == most {
		return display.Count(most, noun)
	}
	return fmt.Sprintf("%d to %d %ss", least, most, noun)
}

func pValue(p *float64) string {
	if p != nil && *p < 0.001 {
		return "<0.001"
	}
	return number("%.3f", p, 1)
}
