package prices

import (
	"strings"
	"testing"
)

// A name never gets the price of another model.
func FuzzFind(f *testing.F) {
	f.Add("openrouter/openai/gpt-4.1-2025-04-14")
	f.Add(`openai/gpt-4.1","input`)
	f.Fuzz(func(t *testing.T, name string) {
		m, found := Find(name)
		if _, model, _ := strings.Cut(m.Name, "/"); found && (model == "" || !strings.Contains(name, "/"+model)) {
			t.Errorf("it has the price of %q", m.Name)
		}
	})
}
