package secrets

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestTheShortcutsChangeNoResult(t *testing.T) {
	r, seeded, matched := load(t), rand.New(rand.NewPCG(1, 2)), 0
	for _, rule := range r.ordered {
		id, rest := rule.RuleID, r.rests[rule.RuleID]
		if rest == nil {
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
