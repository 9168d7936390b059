package store

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This check is about words as they were written, signs included, so it does not use search's tokenizer.
var wordOrSign = regexp.MustCompile(`[\pL\pM\pN_]+|[<>=≤≥]+`)

var (
	negations = strings.Fields("no not never cannot avoid without skip t dont")
	fillers   = strings.Fields("a an the you your it its is are be do does don should must always please")
	// Advice turns around when one of these gives way to the other, or when the two sides of one change places.
	opposites = [][2]string{
		{"before", "after"}, {"first", "last"}, {"with", "without"}, {"above", "below"}, {"over", "under"}, {"more", "less"}, {"more", "fewer"},
		{"most", "least"}, {"enable", "disable"}, {"include", "exclude"}, {"increase", "decrease"}, {"allow", "deny"}, {"accept", "reject"},
		{"true", "false"}, {"on", "off"}, {"ascending", "descending"}, {"oldest", "newest"}, {"<", ">"}, {"<=", ">="}, {"≤", "≥"},
	}
	pivots = strings.Fields("before after then not never instead than over")
)

// opposed reports whether two lessons use much the same words and may yet say opposite things. It is a
// check on a model that calls them the same. A false alarm costs one call, which merges the two.
func opposed(a, b string) bool {
	x, y := wordOrSign.FindAllString(strings.ToLower(a), -1), wordOrSign.FindAllString(strings.ToLower(b), -1)
	content := func(words []string) []string {
		return slices.DeleteFunc(slices.Clone(words), func(w string) bool { return slices.Contains(negations, w) || slices.Contains(fillers, w) })
	}
	cx, cy := content(x), content(y)
	if common := count(cx, func(w string) bool { return slices.Contains(cy, w) }); 3*common < 2*min(len(cx), len(cy)) {
		return false
	}
	isNegation := func(w string) bool { return slices.Contains(negations, w) }
	if count(x, isNegation)%2 != count(y, isNegation)%2 {
		return true
	}
	only := func(w string, in, other []string) bool { return slices.Contains(in, w) && !slices.Contains(other, w) }
	for _, pair := range opposites {
		if only(pair[0], x, y) && only(pair[1], y, x) || only(pair[1], x, y) && only(pair[0], y, x) {
			return true
		}
	}
	ownNumber := func(in, other []string) bool {
		return slices.ContainsFunc(in, func(w string) bool { return strings.ContainsFunc(w, unicode.IsDigit) && !slices.Contains(other, w) })
	}
	return ownNumber(x, y) && ownNumber(y, x) || slices.ContainsFunc(pivots, func(pivot string) bool {
		i, k := slices.Index(x, pivot), slices.Index(y, pivot)
		crosses := func(from, to, stays []string) bool {
			return slices.ContainsFunc(content(from), func(w string) bool { return only(w, to, stays) })
		}
		return i >= 0 && k >= 0 && crosses(x[:i], y[k:], y[:k]) && crosses(x[i:], y[:k], y[k:])
	})
}

func count[T any](values []T, is func(T) bool) (n int) {
	for _, value := range values {
		if is(value) {
			n++
		}
	}
	return n
}
