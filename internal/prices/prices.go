// Package prices is the table of models' prices, limits and retirement dates. `make prices` regenerates
// it from the tables that LiteLLM and genai-prices maintain.
package prices

import (
	_ "embed"
	"encoding/json"
	"strings"
	"time"
)

// table has one model to a line, and each line begins with the model's name.
//
//go:embed prices.jsonl
var table string

// Rates are in US dollars per million tokens. They are the standard ones: DeepSeek's are its peak
// rates, so that a budget always holds.
type Rates struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	Cached     float64 `json:"cached,omitempty"`
	CacheWrite float64 `json:"cache_write,omitempty"`
}

// A Model is one row of the table.
type Model struct {
	Name string `json:"name"` // PROVIDER/NAME
	Rates
	// Long replaces the rates for a call with at least LongFrom input tokens.
	LongFrom int    `json:"long_from,omitempty"`
	Long     *Rates `json:"long,omitempty"`
	Context  int    `json:"context,omitempty"` // the most input tokens

	// Retires is the day, as YYYY-MM-DD, from which the model is no longer served. Successor is the
	// replacement that its provider names.
	Retires   string `json:"retires,omitempty"`
	Successor string `json:"successor,omitempty"`
	// LastListed is the date of the last table whose source had the model, if this one's does not.
	LastListed string `json:"last_listed,omitempty"`

	// ThinkingBudget marks a Claude model that takes a number of thinking tokens and not an effort.
	ThinkingBudget bool `json:"thinking_budget,omitempty"`
}

// RetiredBy reports whether the model is retired on the day of t.
func (m Model) RetiredBy(t time.Time) bool {
	return m.Retires != "" && m.Retires <= t.UTC().Format(time.DateOnly)
}

// All returns the table, in the order of the names.
func All() (models []Model) {
	for line := range strings.Lines(table) {
		models = append(models, decode(line))
	}
	return models
}

// Find returns the row of a model, named PROVIDER/NAME. A dated snapshot that has no row gets its
// model's. OpenAI's rows also serve openrouter/openai/NAME, and Azure deployments named after a model.
func Find(name string) (Model, bool) {
	for _, name := range []string{name, undated(name)} {
		if m, ok := row(name); ok {
			return m, true
		}
	}
	if resold, ok := strings.CutPrefix(name, "openrouter/openai/"); ok {
		m, found := Find("openai/" + resold)
		if m.Successor != "" {
			m.Successor = "openrouter/" + m.Successor
		}
		return m, found
	}
	if deployment, ok := strings.CutPrefix(name, "azure/"); ok {
		m, found := Find("openai/" + deployment)
		m.Retires, m.Successor = "", "" // Azure has its own schedule
		return m, found
	}
	return Model{}, false
}

func row(name string) (Model, bool) {
	at := strings.Index(table, `{"name":"`+name+`",`)
	if at < 0 {
		return Model{}, false
	}
	line, _, _ := strings.Cut(table[at:], "\n")
	m := decode(line)
	return m, m.Name == name
}

func decode(line string) (m Model) {
	_ = json.Unmarshal([]byte(line), &m) // a test reads every line
	return m
}

// undated returns the model of which name is a snapshot, such as gpt-4.1 for gpt-4.1-2025-04-14.
func undated(name string) string {
	for _, layout := range []string{"-2006-01-02", "-20060102"} {
		cut := max(len(name)-len(layout), 0)
		if _, err := time.Parse(layout, name[cut:]); err == nil {
			return name[:cut]
		}
	}
	return name
}
