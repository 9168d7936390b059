package openai

import (
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
)

// PricesDate is the day on which the price table was compiled. docs/reference/models.md gives its sources.
const PricesDate = "2026-12-25"

// lookUp returns a model's standard rates and its limit on input tokens, or nil and 0.
func lookUp(provider, model string) (*agent.Price, int) {
	switch name, byOpenAI := strings.CutPrefix(model, "openai/"); {
	case provider == openAI, provider == azure:
		return openAIPrice(undated(model))
	case provider == openRouter && byOpenAI:
		return openAIPrice(undated(name))
	}
	switch provider + "/" + model {
	// DeepSeek halves its rates off peak. These are the peak rates, so a budget always holds.
	case "deepseek/deepseek-flash", "deepseek/deepseek-v4-flash":
		return &agent.Price{Input: 0.30, Cached: 0.006, Output: 1.20}, 1_000_000
	case "deepseek/deepseek-v4-pro":
		return &agent.Price{Input: 1.32, Cached: 0.044, Output: 3.96}, 1_000_000
	// OpenRouter's rates depend on the host. They serve estimates; the billed figure is what counts.
	case "openrouter/deepseek/deepseek-v4-flash":
		return &agent.Price{Input: 0.09, Cached: 0.018, Output: 0.18}, 1_048_576
	case "openrouter/z-ai/glm-5.3-flash":
		return &agent.Price{Input: 0.15, Cached: 0.03, Output: 0.50}, 1_048_576
	case "anthropic/claude-haiku-4-5":
		return &agent.Price{Input: 1, Cached: 0.10, CacheWrite: 1.25, Output: 5}, 200_000
	case "gemini/gemini-2.5-flash":
		return &agent.Price{Input: 0.30, Cached: 0.03, Output: 2.50}, 1_048_576
	}
	return nil, 0
}

func openAIPrice(model string) (*agent.Price, int) {
	const long = 272_000
	switch model {
	case "gpt-5.6-terra":
		return &agent.Price{Input: 2, Cached: 0.20, CacheWrite: 2.50, Output: 12,
			LongFrom: long, Long: &agent.Price{Input: 4, Cached: 0.40, CacheWrite: 5, Output: 18}}, 922_000
	case "gpt-5.6-luna":
		return &agent.Price{Input: 0.20, Cached: 0.02, CacheWrite: 0.25, Output: 1.20,
			LongFrom: long, Long: &agent.Price{Input: 0.40, Cached: 0.04, CacheWrite: 0.50, Output: 1.80}}, 922_000
	case "gpt-5.5":
		return &agent.Price{Input: 5, Cached: 0.50, Output: 30,
			LongFrom: long, Long: &agent.Price{Input: 10, Cached: 1, Output: 45}}, 1_050_000
	case "gpt-5.4":
		return &agent.Price{Input: 2.50, Cached: 0.25, Output: 15,
			LongFrom: long, Long: &agent.Price{Input: 5, Cached: 0.50, Output: 22.50}}, 1_050_000
	case "gpt-5.4-mini":
		return &agent.Price{Input: 0.75, Cached: 0.075, Output: 4.50}, 272_000
	case "gpt-5.4-nano":
		return &agent.Price{Input: 0.20, Cached: 0.02, Output: 1.25}, 272_000
	case "gpt-5-mini":
		return &agent.Price{Input: 0.25, Cached: 0.025, Output: 2}, 272_000
	case "gpt-4.1":
		return &agent.Price{Input: 2, Cached: 0.50, Output: 8}, 1_047_576
	case "gpt-4.1-mini":
		return &agent.Price{Input: 0.40, Cached: 0.10, Output: 1.60}, 1_047_576
	case "text-embedding-3-large":
		return &agent.Price{Input: 0.13}, 8191
	case "text-embedding-3-small":
		return &agent.Price{Input: 0.02}, 8191
	}
	return nil, 0
}

// undated returns the model of which name is a snapshot, such as gpt-4.1 for gpt-4.1-2025-04-14.
func undated(name string) string {
	const layout = "-2006-01-02"
	cut := max(len(name)-len(layout), 0)
	if _, err := time.Parse(layout, name[cut:]); err != nil {
		return name
	}
	return name[:cut]
}
