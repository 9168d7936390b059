package openai

import (
	"cmp"
	"math"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
)

// charge returns the usage in a body of either API, and its cost: the billed figure, else by price,
// else nil. Counts that are missing, or all zero, give no cost.
func (s *settings) charge(body gjson.Result, inputOnly bool) (agent.Usage, *float64) {
	usage := body.Get("usage")
	count := func(paths ...string) (int, bool) {
		for _, path := range paths {
			if v := usage.Get(path); v.Type == gjson.Number && v.Num >= 0 && v.Num <= math.MaxInt32 {
				return int(v.Num), true
			}
		}
		return 0, false
	}
	input, _ := count("prompt_tokens", "input_tokens")
	output, hasOutput := count("completion_tokens", "output_tokens")
	total, hasTotal := count("total_tokens")
	cached, _ := count("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "prompt_cache_hit_tokens")
	written, _ := count("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens")
	reasoning, _ := count("completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens")

	if inputOnly {
		input = cmp.Or(input, total)
	} else if unlisted := total - input - output; input > 0 && unlisted > 0 {
		// Gemini counts thinking in the total alone, and bills it as output.
		output += unlisted
		if hasOutput {
			reasoning = max(reasoning, unlisted)
		}
	}
	cached = min(cmp.Or(cached, max(int(body.Get("timings.cache_n").Int()), 0)), input)
	u := agent.Usage{Input: input, Cached: cached, CacheWrite: min(written, input-cached), Output: output, Reasoning: min(reasoning, output)}

	if cost, ok := dollars(usage.Get("cost")); ok {
		// With the user's own key behind OpenRouter, cost is only its fee; otherwise the two repeat each other.
		if upstream, ok := dollars(usage.Get("cost_details.upstream_inference_cost")); ok && usage.Get("is_byok").Bool() {
			cost += upstream
		}
		return u, &cost
	}
	if s.Price == nil || input == 0 || !inputOnly && !hasOutput && !hasTotal {
		return u, nil
	}
	return u, new(s.Price.Cost(u))
}

func dollars(v gjson.Result) (float64, bool) {
	return v.Num, v.Type == gjson.Number && v.Num >= 0 && v.Num < 1e9
}
