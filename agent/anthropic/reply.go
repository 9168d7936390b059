package anthropic

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
)

// reply reads a whole message. withThinking says whether the request held the earlier thinking.
func (s *settings) reply(body gjson.Result, withThinking bool) (agent.Response, *agent.Fault) {
	reply := agent.Response{Message: agent.Message{Role: agent.RoleAssistant}}
	switch reason := body.Get("stop_reason").Str; reason {
	case "end_turn", "stop_sequence", "tool_use":
	case "max_tokens", "model_context_window_exceeded":
		reply.Truncated = true
	case "refusal":
		return reply, s.Fault(agent.FaultRejected, 0, "the reply was stopped: refusal "+body.Get("stop_details.explanation").Str)
	case "schema_enforcement_failed":
		reply.UnreadableCall = "it does not fit the tool's parameters"
		return reply, nil
	default: // pause_turn belongs to the server's own tools, which are never offered
		return reply, s.Fault(agent.FaultTransient, 0, "the reply broke off, with the stop reason '"+reason+"'")
	}

	m, blocks := &reply.Message, body.Get("content").Array()
	var text strings.Builder
	var thoughts []string
	var kept provider.Writer
	signed := false
	kept.Raw("", "{")
	if !withThinking {
		kept.Raw("fresh", "true")
	}
	kept.Raw("content", "[")
	for i, block := range blocks {
		switch block.Get("type").Str {
		case "text":
			if text.WriteString(block.Get("text").Str); !blank(block.Get("text").Str) {
				writeText(&kept, block.Get("text").Str)
			}
		case "thinking":
			if thought := block.Get("thinking").Str; thought != "" {
				thoughts = append(thoughts, strings.Clone(thought))
			}
			if signature := block.Get("signature").Str; signature != "" { // one that was cut off has none
				kept.Raw("", `{"type":"thinking"`)
				kept.Text("thinking", block.Get("thinking").Str)
				kept.Text("signature", signature)
				kept.End("}")
				signed = true
			}
		case "redacted_thinking":
			kept.Raw("", `{"type":"redacted_thinking"`)
			kept.Text("data", block.Get("data").Str)
			kept.End("}")
			signed = true
		case "tool_use":
			call := agent.Call{ID: provider.Text(block.Get("id")), Name: provider.Text(block.Get("name")), Arguments: provider.Text(block.Get("input|@ugly"))}
			if reply.Truncated && i == len(blocks)-1 {
				call.Arguments = "" // the API closes the JSON of a call that was cut off, and it must not run
			}
			m.Calls = append(m.Calls, call)
			kept.Raw("", `{"type":"tool_use"}`) // holds the call's place
		}
	}
	kept.End("]}")
	m.Text, m.Reasoning = text.String(), strings.Join(thoughts, "\n\n")
	if signed || !withThinking {
		m.Raw = s.Keep(kept.Buf)
	}
	return reply, nil
}

// charge returns a body's usage, and its cost if the price and the counts are known. Anthropic counts
// the tokens that it read from the cache, or wrote to it, apart from the other input.
func (s *settings) charge(body gjson.Result) (agent.Usage, *float64) {
	usage := body.Get("usage")
	count := func(path string) int {
		if v := usage.Get(path); v.Type == gjson.Number && v.Num >= 0 && v.Num <= math.MaxInt32 {
			return int(v.Num)
		}
		return 0
	}
	u := agent.Usage{Cached: count("cache_read_input_tokens"), CacheWrite: count("cache_creation_input_tokens"), Output: count("output_tokens")}
	u.Input, u.Reasoning = count("input_tokens")+u.Cached+u.CacheWrite, min(count("output_tokens_details.thinking_tokens"), u.Output)
	if s.Price == nil || u.Input == 0 || usage.Get("output_tokens").Type != gjson.Number {
		return u, nil
	}
	return u, new(s.Price.Cost(u))
}
