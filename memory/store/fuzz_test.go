package store

import (
	"testing"

	"github.com/agentrt-go/agentrt/memory"
)

// A text that gave an identifier is known to hold one, and no lesson opposes itself.
func FuzzIdentifiers(f *testing.F) {
	f.Add("Write to Ana.B@example.org or call (555) 010-2233 about AC-7K29Q4 at 12 Elm Street.")
	f.Add("Never refund before you check, then refund.")
	f.Fuzz(func(t *testing.T, text string) {
		ids := identifiersOf("", memory.Episode{Goal: text})
		if len(ids.words)+len(ids.numbers) > 0 && !ids.in(text) {
			t.Errorf("%v are not found in their own text", ids)
		}
		if hidden := withoutIdentifiers(text); emailAddress.MatchString(hidden) {
			t.Errorf("an address is left in %q", hidden)
		}
		if opposed(text, text) {
			t.Error("it opposes itself")
		}
	})
}
