// Package display formats numbers and text for people to read, and holds the style sheet and the
// template that the report and the viewer share.
package display

import (
	"fmt"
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

// Legend explains the columns.
const Legend = "Rates are in percent, ± a standard error over trials (* over tasks). Brackets hold 95% intervals. " +
	"Difference is paired by task, if the arms share tasks. Gain is success where the baseline fails, and Regression failure where it passes."

// Title names the comparison of the methods that ran on one env, suite and model.
func Title(env, suite, model string) string {
	return strings.TrimSuffix(env+" / "+suite+" / "+model, " / ")
}
