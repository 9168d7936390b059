package secrets

import (
	"reflect"
	"strings"
	"testing"
)

// No shortcut hides a match of a rule.
func FuzzShortcuts(f *testing.F) {
	r := load(f)
	f.Add(`My.api_KEY = "a1b2c3d4e5f6g7h8i9j0" token: x9y8z7w6v5u4t3s2`)
	f.Add("AKIA" + strings.Repeat("B2", 8) + " sk-" + strings.Repeat("aB3", 16))
	f.Fuzz(func(t *testing.T, text string) {
		lower := strings.ToLower(text)
		var seen trigrams
		seen.add(lower)
		for i, rule := range r.ordered {
			for _, keyword := range rule.Keywords {
				if !strings.Contains(lower, keyword) {
					continue
				}
				want := rule.Regex.FindAllStringSubmatch(text, -1)
				if got := findAll(rule.Regex, r.rests[rule.RuleID], text); !reflect.DeepEqual(got, want) || !seen.mayHold(keyword) || want != nil && !r.runs[i].mayMatch(text) {
					t.Fatalf("%s finds %q, and with the shortcuts %q", rule.RuleID, want, got)
				}
				break
			}
		}
	})
}
