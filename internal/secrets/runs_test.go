package secrets

import (
	"math/rand/v2"
	"regexp/syntax"
	"strings"
	"testing"
)

// sample writes a random text that re is likely to match.
func sample(random *rand.Rand, re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		i := 2 * random.IntN(len(re.Rune)/2)
		return string(re.Rune[i] + random.Int32N(re.Rune[i+1]-re.Rune[i]+1))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpAlternate:
		return sample(random, re.Sub[random.IntN(len(re.Sub))])
	case syntax.OpStar, syntax.OpQuest:
		return ""
	}
	times := 1
	if re.Op == syntax.OpRepeat {
		times = re.Min
	}
	var text strings.Builder
	for range times {
		for _, sub := range re.Sub {
			text.WriteString(sample(random, sub))
		}
	}
	return text.String()
}

func TestEveryShortestMatchHasItsRun(t *testing.T) {
	rules, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	random, matched, spared := rand.New(rand.NewPCG(1, 2)), 0, 0
	for i, rule := range rules.ordered {
		parsed, _ := syntax.Parse(rule.Regex.String(), syntax.Perl) // it has compiled
		for range 20 {
			text := strings.Repeat("a ", random.IntN(20)) + sample(random, parsed)
			if !rule.Regex.MatchString(text) {
				continue
			}
			if matched++; !rules.runs[i].mayMatch(text) {
				t.Fatalf("%s would miss %q", rule.RuleID, text)
			}
		}
		if !rules.runs[i].mayMatch("It has no keys. So it is let be.") {
			spared++
		}
	}
	if n := len(rules.ordered); matched < 10*n || spared < n/2 {
		t.Errorf("of %d rules, %d samples matched and %d rules were spared", n, matched, spared)
	}
}
