package openai_test

import (
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/internal/test/testenv"
)

func recording(t *testing.T, name string) string {
	data, err := os.ReadFile(testenv.Data(t, "providers", name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// carries reports whether got has everything that want has, apart from empty members.
func carries(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for key, value := range want {
			if value != nil && value != "" && !carries(got[key], value) {
				return false
			}
		}
		return true
	case []any:
		got, _ := got.([]any)
		return slices.EqualFunc(got, want, carries)
	}
	return reflect.DeepEqual(got, want)
}

func TestNextRequestCarriesWhatTheProviderAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		model string
		turn  int // where the recorded reply is in the follow-up
	}{
		"azure-chat-gpt-5-mini": {"m", 2}, "openai-chat-gpt-5.4-mini": {"m", 1}, "llamacpp-gpt-oss": {"m", 2},
		"deepseek-parallel": {"deepseek/m", 7}, "deepseek-reasoning-content": {"deepseek/m", 3},
		"gemini-compat-empty-id": {"gemini/gemini-2.5-pro", 1}, "ollama-qwen3-parallel": {"ollama/m", 1},
		"openrouter-claude-signed": {"openrouter/m", 2}, "openrouter-gemini-encrypted": {"openrouter/m", 2}, "openrouter-glm-parallel": {"openrouter/m", 2},
		"openai-responses-phase": {"openai/m", 1}, "openai-responses-stateless-parallel": {"openai/m", 1}, "openai-responses-summaries": {"azure/m", 1},
	} {
		t.Run(name, func(t *testing.T) {
			p := serve(t, openai.Config{Model: c.model}, answer{body: recording(t, name+".response")})
			p.converse(t)
			followUp := strings.ReplaceAll(recording(t, name+".followup-request"), "pyd_ai_cee885c699414386a7e14b7ec43cadbc", "call00000")
			list := "messages"
			if strings.Contains(name, "responses") {
				list = "input"
			}
			accepted := gjson.Get(followUp, list).Array()[c.turn:]
			sent := p.sent(1).Get(list).Array()[1:]
			if len(sent) != len(accepted) && name != "deepseek-reasoning-content" { // its client added a turn
				t.Fatalf("sent %d entries, want %d", len(sent), len(accepted))
			}
			for i, got := range sent {
				want := accepted[i].Value().(map[string]any)
				delete(want, "output")
				if want["role"] == "tool" {
					delete(want, "content")
				}
				if c.model == "ollama/m" {
					delete(want, "reasoning_content") // its client's copy of reasoning, which Ollama does not read
				}
				if !carries(got.Value(), want) {
					t.Errorf("sent %s\nwant %v", got.Raw, want)
				}
			}
		})
	}
}

func TestRecordedCharges(t *testing.T) {
	for name, want := range map[string]struct {
		usage agent.Usage
		cost  float64
	}{
		"deepseek-reasoning-content":   {agent.Usage{Input: 563, Cached: 512, Output: 116, Reasoning: 60}, (51 + 256 + 232) / 1e6},
		"gemini-compat-empty-id":       {agent.Usage{Input: 35, Output: 74, Reasoning: 62}, (35 + 148) / 1e6},
		"llamacpp-gpt-oss":             {agent.Usage{Input: 139, Cached: 59, Output: 58}, (80 + 29.5 + 116) / 1e6},
		"openrouter-claude-signed":     {agent.Usage{Input: 607, Output: 105, Reasoning: 52}, 0.001132},
		"openrouter-missing-arguments": {agent.Usage{Input: 568, Output: 48}, (568 + 96) / 1e6},
	} {
		config := openai.Config{Model: "m", Price: &agent.Price{Input: 1, Cached: 0.5, Output: 2}}
		got := serve(t, config, answer{body: recording(t, name+".response")}).ask(t, hello())
		if got.Usage != want.usage || math.Abs(*got.Cost-want.cost) > 1e-12 {
			t.Errorf("%s: got %+v, $%v; want %+v", name, got.Usage, *got.Cost, want)
		}
	}
}

func TestRecordedCallWithNoArguments(t *testing.T) {
	p := serve(t, openai.Config{Model: "openrouter/m"}, answer{body: recording(t, "openrouter-missing-arguments.response")})
	p.converse(t)
	expect(t, p.sent(1), "messages.1.tool_calls.0.function.arguments", `"{}"`)
}

func TestRecordedErrors(t *testing.T) {
	for name, want := range map[string]agent.Fault{
		"deepseek-context":         {Kind: agent.FaultOverflow, Status: 400, Message: "1048565 tokens"},
		"openai-responses-context": {Kind: agent.FaultOverflow, Status: 400, Message: "exceeds the context window"},
		"openrouter-context":       {Kind: agent.FaultOverflow, Status: 400, Message: "200000 tokens"},
		"openrouter-upstream-429":  {Kind: agent.FaultRateLimit, Status: 429, Message: "rate-limited upstream"},
	} {
		provider, _, _ := strings.Cut(name, "-")
		got := serve(t, openai.Config{Model: provider + "/m"}, answer{status: want.Status, body: recording(t, "error-"+name+".response")}).fault(t)
		if got.Kind != want.Kind || !strings.Contains(got.Message, want.Message) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
