package prices_test

import (
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/internal/prices"
)

func TestEveryRowIsUsable(t *testing.T) {
	all := prices.All()
	for i, m := range all {
		found, _ := prices.Find(m.Name)
		_, badDate := time.Parse(time.DateOnly, m.Retires)
		if found.Rates != m.Rates || m.Input <= 0 || m.Input > 1000 || m.Cached > m.Input || (m.Long == nil) != (m.LongFrom == 0) ||
			m.Retires != "" && badDate != nil || i > 0 && all[i-1].Name >= m.Name {
			t.Errorf("row %d: %+v", i, m)
		}
	}
	if len(all) < 100 {
		t.Errorf("only %d rows", len(all))
	}
}

func TestFind(t *testing.T) {
	for name, want := range map[string]string{
		"openai/gpt-5.4-mini-2031-01-01": "openai/gpt-5.4-mini", "anthropic/claude-haiku-4-5-20310101": "anthropic/claude-haiku-4-5",
		"openrouter/openai/gpt-4.1": "openai/gpt-4.1", "openrouter/z-ai/glm-5.3-flash": "openrouter/z-ai/glm-5.3-flash",
		"openai/gpt-6-sol": "openai/gpt-6-sol", "gemini/gemini-3.5-flash": "gemini/gemini-3.5-flash",
		"openai/gpt-5.4-mi": "", "base-url/openai/gpt-5.4": "", "azure/my-deployment": "", "": "",
	} {
		if m, found := prices.Find(name); m.Name != want || found != (want != "") {
			t.Errorf("%s: %+v", name, m)
		}
	}
	m, day := prices.Model{Retires: "2027-01-14"}, time.Date(2027, 1, 14, 0, 0, 0, 0, time.UTC)
	if !m.RetiredBy(day) || m.RetiredBy(day.Add(-time.Second)) || (prices.Model{}).RetiredBy(day) {
		t.Error("a model is retired from the start of its day, and not before")
	}
}
