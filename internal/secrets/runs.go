package secrets

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// Most rules want a long run of certain characters, such as 24 letters and digits, and some have a keyword as
// common as "s.". Looking for the run is many times faster than trying the rule.

// A run is at least length bytes in a row that are all allowed.
type run struct {
	allowed [256]bool
	length  int
}

func (r *run) in(text string) bool {
	// Each window is read from its end, so most bytes are skipped.
	for start, checked := 0, 0; start+r.length <= len(text); {
		end := start + r.length
		i := end
		for i > checked && r.allowed[text[i-1]] {
			i--
		}
		if i == checked {
			return true
		}
		start, checked = i, end
	}
	return false
}

// runs has one member that is in every match of a rule. If it is empty, nothing is known.
type runs []*run

func (rs runs) mayMatch(text string) bool {
	return len(rs) == 0 || slices.ContainsFunc(rs, func(r *run) bool { return r.in(text) })
}

func (rs runs) shortest() (length int) {
	for i, r := range rs {
		if i == 0 || r.length < length {
			length = r.length
		}
	}
	return length
}

func runsOf(rule *regexp.Regexp) runs {
	parsed, err := syntax.Parse(rule.String(), syntax.Perl)
	if err != nil {
		return nil
	}
	return runsIn(parsed)
}

func runsIn(re *syntax.Regexp) (found runs) {
	switch re.Op {
	case syntax.OpCapture, syntax.OpPlus:
		return runsIn(re.Sub[0])
	case syntax.OpRepeat:
		class := re.Sub[0]
		if re.Min == 0 {
			return nil
		} else if class.Op != syntax.OpCharClass {
			return runsIn(class)
		}
		r := &run{length: re.Min}
		for bounds := range slices.Chunk(class.Rune, 2) {
			for c := range rune(len(r.allowed)) {
				// Any byte beyond ASCII may be part of a character that the class has.
				r.allowed[c] = r.allowed[c] || c >= utf8.RuneSelf || c >= bounds[0] && c <= bounds[1]
			}
		}
		return runs{r}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if rs := runsIn(sub); rs.shortest() > found.shortest() {
				found = rs
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			rs := runsIn(sub)
			if len(rs) == 0 {
				return nil
			}
			found = append(found, rs...)
		}
	}
	return found
}
