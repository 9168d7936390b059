package summary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// None stands for a figure that is undefined.
const None = "-"

// Plain returns text on one line, with every character that could steer a terminal or reorder the
// text around it written as an escape.
func Plain(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func number(format string, x *float64, scale float64) string {
	if x == nil {
		return None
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

// Dollars writes a cost so that neither an unknown one nor a small one reads as zero.
func Dollars(x *float64) string {
	switch {
	case x == nil:
		return "unknown"
	case *x == 0:
		return "$0"
	case *x < 0.0001:
		return "<$0.0001"
	case *x < 1:
		return fmt.Sprintf("$%.4f", *x)
	}
	return fmt.Sprintf("$%.2f", *x)
}

// Tokens writes a count of tokens in a few characters.
func Tokens(n float64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.2fM", n/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk", n/1e3)
	}
	return fmt.Sprintf("%.0f", n)
}

// Count writes a number with its noun, as in "1 task" and "2 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// counts writes the range of several counts, as in "3 to 6 trials".
func counts(all []int, noun string) string {
	least, most := slices.Min(all), slices.Max(all)
	if least == most {
		return Count(most, noun)
	}
	return fmt.Sprintf("%d to %d %ss", least, most, noun)
}

func pValue(p *float64) string {
	if p != nil && *p < 0.001 {
		return "<0.001"
	}
	return number("%.3f", p, 1)
}
