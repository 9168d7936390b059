package openai_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/deltatest"
	"github.com/agentrt-go/agentrt/agent/openai"
)

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// listen asks a server that sends body one byte at a time.
func listen(t testing.TB, config openai.Config, body string) (agent.Response, *deltatest.Listener, error) {
	config.Key = cmp.Or(config.Key, "sk/0123456789")
	config.HTTPClient = &http.Client{Transport: transport(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: 200, Body: io.NopCloser(iotest.OneByteReader(strings.NewReader(body)))}, nil
	})}
	config.Getenv = func(string) string { return "http://127.0.0.1" }
	client, err := openai.New(config)
	if err != nil {
		t.Fatal(err)
	}
	l, req := &deltatest.Listener{}, hello()
	req.OnDelta = l.Add
	reply, err := client.Complete(t.Context(), req)
	if !l.Heard(reply.Message) {
		t.Fatalf("the deltas %v do not add up to %+v (%v)", l.Deltas, reply.Message, err)
	}
	return reply, l, err
}

// chunks returns a stream of these deltas.
func chunks(deltas ...any) string {
	var events strings.Builder
	for _, delta := range deltas {
		if text, ok := delta.(string); ok {
			delta = map[string]string{"content": text}
		}
		data, _ := json.Marshal(delta)
		fmt.Fprintf(&events, "data: {\"choices\":[{\"delta\":%s}]}\n\n", data)
	}
	return events.String()
}

const stopped = "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n"

func sameReply(t *testing.T, name, model, events, whole string) {
	t.Helper()
	config := openai.Config{Model: model, Price: &agent.Price{Input: 1, Cached: 0.5, Output: 2}}
	got, l, err := listen(t, config, events)
	want := serve(t, config, answer{body: whole}).ask(t, hello())
	var raw [2]any
	for i, reply := range []*agent.Response{&got, &want} {
		_ = json.Unmarshal(reply.Message.Raw, &raw[i])
		reply.Latency, reply.Message.Raw = 0, nil
	}
	if err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(raw[0], raw[1]) || got.Cost == nil || l.Restarts > 0 {
		t.Errorf("%s: %v, %d restarts\n got %+v %v\nwant %+v %v", name, err, l.Restarts, got, raw[0], want, raw[1])
	}
}

func TestAStreamedReplyEqualsTheUnstreamedOne(t *testing.T) {
	for name, model := range map[string]string{
		"chat-openai": "ollama/m", "chat-deepseek": "deepseek/m", "chat-openrouter": "openrouter/m", "chat-gemini": "gemini/m", "chat-mistral": "ollama/m", "responses-openai": "openai/m",
	} {
		events, _ := os.ReadFile("../../internal/stream/testdata/" + name + ".sse")
		whole, _ := os.ReadFile("../../internal/stream/testdata/" + name + ".json")
		sameReply(t, name, model, string(events), string(whole))
		sameReply(t, name+" from a server that does not stream", model, "\n "+string(whole), string(whole))
		if _, _, err := listen(t, openai.Config{Model: model}, string(events[:len(events)*2/3])); agent.FaultOf(err) != agent.FaultTransient {
			t.Errorf("%s, cut short: %v", name, err)
		}
	}
}

func TestRecordedRepliesSurviveBeingStreamed(t *testing.T) {
	for _, name := range []string{"azure-chat-gpt-5-mini", "llamacpp-gpt-oss", "deepseek-parallel", "deepseek-reasoning-content", "gemini-compat-empty-id",
		"ollama-qwen3-parallel", "openrouter-claude-signed", "openrouter-gemini-encrypted", "openrouter-glm-parallel"} {
		whole := gjson.Parse(recording(t, name+".response"))
		var deltas []any
		whole.Get("choices.0.message").ForEach(func(key, value gjson.Result) bool {
			if value.Type != gjson.String || key.Str == "role" || value.Str == "" {
				deltas = append(deltas, map[string]any{key.Str: value.Value()})
				return true
			}
			for _, word := range strings.SplitAfter(value.Str, " ") {
				deltas = append(deltas, map[string]any{key.Str: word})
			}
			return true
		})
		end := whole.Get(`{model,usage,timings,"choices":[{"finish_reason":choices.0.finish_reason}]}|@ugly`).Raw
		sameReply(t, name, "ollama/m", chunks(deltas...)+"data: "+end+"\n\ndata: [DONE]\n\n", whole.Raw)
	}
}

func TestAKeyThatIsSplitOverDeltasIsHidden(t *testing.T) {
	for size := 1; size < 20; size++ {
		var deltas []any
		for rest := `as sk/0123456789 sk/01 \u0073k\/01234\u00356789.`; rest != ""; {
			n := min(size, len(rest))
			deltas = append(deltas, rest[:n], map[string]any{"reasoning": rest[:n]},
				map[string]any{"tool_calls": []any{map[string]any{"function": map[string]string{"arguments": rest[:n]}}}})
			rest = rest[n:]
		}
		reply, l, _ := listen(t, openai.Config{Model: "ollama/m"}, chunks(deltas...)+stopped)
		if l.Restarts > 0 || reply.Message.Text != "as [key] sk/01 [key]." || strings.Contains(fmt.Sprint(reply, string(reply.Message.Raw)), "6789") {
			t.Errorf("%v\n%+v", l.Deltas, reply)
		}
	}
}

func TestAStreamThatStallsOrFailsIsAFault(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, chunks("Hello"))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	client, _ := openai.New(openai.Config{Model: "m", BaseURL: server.URL, StallTimeout: 50 * time.Millisecond})
	l, req := &deltatest.Listener{}, hello()
	req.OnDelta = l.Add
	if _, err := client.Complete(t.Context(), req); agent.FaultOf(err) != agent.FaultTransient || !strings.Contains(err.Error(), "stalled") ||
		fmt.Sprint(l.Deltas) != "[{text Hello 0 } {restart  0 }]" {
		t.Errorf("%v, %v", err, l.Deltas)
	}
	// With no status, a budget does not take the failure for a refusal that cost nothing.
	_, _, err := listen(t, openai.Config{Model: "openrouter/m"}, chunks("Hello")+`data: {"error":{"code":502,"message":"gone, sk/0123456789"}}`+"\n\n")
	if agent.FaultOf(err) != agent.FaultTransient || err.Error() != "openrouter: gone, [key]" {
		t.Error(err)
	}
}

func TestWhatAServerRefusesOfStreamingIsLeftOut(t *testing.T) {
	p := serve(t, openai.Config{Model: "m"}, answer{status: 422, body: `{"detail":"stream_options: Extra inputs are not permitted"}`},
		answer{status: 400, body: `{"error":{"message":"Your organization must be verified to stream this model."}}`})
	l, req := &deltatest.Listener{}, hello()
	req.OnDelta = l.Add
	p.ask(t, req)
	expect(t, p.sent(0), "stream", "true", "stream_options", `{"include_usage":true}`)
	expect(t, p.sent(1), "stream", "true", "stream_options", "")
	if expect(t, p.sent(2), "stream", ""); l.Reply.Text != "ok" {
		t.Error(l.Deltas)
	}
	p = serve(t, openai.Config{Model: "openai/m", ReasoningSummary: true})
	p.ask(t, req)
	expect(t, p.sent(0), "stream", "true", "reasoning", `{"summary":"auto"}`)
}

func TestThinkingThatTheTemplateOpenedIsNotStreamedAsSpeech(t *testing.T) {
	opened := answer{body: chunks("I wonder.", "\n</think>\n\n", "Hi", ".") + stopped}
	for model, replies := range map[string]int{"Qwen3-4B-Thinking": 1, "unheard-of": 2} {
		p, l, req := serve(t, openai.Config{Model: model}, opened, opened), &deltatest.Listener{}, hello()
		for req.OnDelta = l.Add; replies > 0; replies-- {
			l.Deltas = nil
			p.ask(t, req)
		}
		if got := fmt.Sprint(l.Deltas); got != "[{reasoning I wonder. 0 } {text Hi 0 } {text . 0 }]" {
			t.Errorf("%s: %s", model, got)
		}
	}
}
