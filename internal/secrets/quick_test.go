package secrets

import (
	"math/rand/v2"
	"reflect"
	"regexp/syntax"
	"strings"
	"testing"
)

func TestTheShortcutsChangeNoResult(t *testing.T) {
	r, seeded, matched := load(t), rand.New(rand.NewPCG(1, 2)), 0
	for _, rule := range r.ordered {
		id, rest := rule.RuleID, r.rests[rule.RuleID]
		if rest == nil || rest.boundary {
			continue
		}
		for range map[bool]int{true: 1000, false: 20}[id == "generic-api-key"] {
			pieces := append([]string{" = ", `: "`, `"`, "\n", "_", "é", "İ", strings.Repeat("My.name-", 4), strings.Repeat("a1b2c3d4", 1+seeded.IntN(8)) + " "}, rule.Keywords...)
			text := ""
			for range 12 {
				if text += pieces[seeded.IntN(len(pieces))]; seeded.IntN(3) == 0 {
					name := rule.Keywords[seeded.IntN(len(rule.Keywords))]
					text += []string{name, strings.ToUpper(name)}[seeded.IntN(2)] + "=" + pieces[8]
				}
			}
			var seen trigrams
			seen.add(text)
			want := rule.Regex.FindAllStringSubmatch(text, -1)
			if got := findAll(rule.Regex, rest, text); !reflect.DeepEqual(got, want) || !seen.mayHold(text[len(text)/2:]) {
				t.Fatalf("%s found %q in %q, not %q", id, got, text, want)
			}
			matched += len(want)
		}
	}
	if matched < 200 || r.rests["generic-api-key"] == nil {
		t.Errorf("only %d matches were compared", matched)
	}
}

func TestRulesThatOpenAWordMatchAsTheyDoWhole(t *testing.T) {
	r, seeded, matched := load(t), rand.New(rand.NewPCG(3, 4)), 0
	for _, rule := range r.ordered {
		rest := r.rests[rule.RuleID]
		if rest == nil || !rest.boundary {
			continue
		}
		parsed, _ := syntax.Parse(rule.Regex.String(), syntax.Perl) // it has compiled
		for range 30 {
			text := ""
			for range 4 {
				text += []string{"", " ", "\n", "X", "_", "-", ".", "é", "7"}[seeded.IntN(9)] + sample(seeded, parsed)
			}
			want := rule.Regex.FindAllStringSubmatch(text, -1)
			if got := findAll(rule.Regex, rest, text); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s found %q in %q, not %q", rule.RuleID, got, text, want)
			}
			matched += len(want)
		}
	}
	if matched < 1000 || r.rests["jwt"] == nil || r.rests["vault-service-token"] == nil {
		t.Errorf("only %d matches were compared", matched)
	}
}
