package cli

import (
	"slices"
	"strings"
	"testing"
)

func FuzzSweep(f *testing.F) {
	f.Add("train-limit=1, 2,,3")
	f.Fuzz(func(t *testing.T, text string) {
		key, values, err := parseSweep(text)
		if err != nil {
			return
		}
		again, same, err := parseSweep(key + "=" + strings.Join(values, ","))
		if err != nil || again != key || !slices.Equal(same, values) {
			t.Errorf("%q gave %q and %q, which read back as %q and %q: %v", text, key, values, again, same, err)
		}
	})
}
