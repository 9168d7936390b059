package openai_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/internal/input"
)

func TestDialectsAndKeys(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "leak")
	t.Setenv("OPENAI_ORG_ID", "leak")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Own: leak")
	for _, c := range []struct {
		config    openai.Config
		path, key string
		body      []string
	}{
		{openai.Config{Model: "openai/gpt-5.4", Effort: "High"}, "/responses", "OPENAI",
			[]string{"reasoning.effort", `"high"`, "max_output_tokens", "50", "store", "false", "tools.0.strict", "false", "temperature", "", "include.#", "1"}},
		{openai.Config{Model: "azure/gpt-4.1"}, "/openai/v1/responses", "AZURE_OPENAI", []string{"temperature", "0", "include", ""}},
		{openai.Config{Model: "openrouter/a/b", Effort: "low", Hosts: []string{"x", "y"}}, "/chat/completions", "OPENROUTER",
			[]string{"model", `"a/b"`, "reasoning.effort", `"low"`, "provider.order", `["x","y"]`, "provider.allow_fallbacks", "false"}},
		{openai.Config{Model: "deepseek/m", Effort: "none", MaxOutput: 5}, "/chat/completions", "DEEPSEEK",
			[]string{"max_tokens", "5", "thinking.type", `"disabled"`, "reasoning_effort", ""}},
		{openai.Config{Model: "gemini/m", Effort: "low", MaxOutput: 99}, "/chat/completions", "GEMINI", []string{"reasoning_effort", `"low"`, "max_tokens", "50", "store", ""}},
		{openai.Config{Model: "anthropic/m", Temperature: new(0.5)}, "/v1/chat/completions", "ANTHROPIC", []string{"temperature", "0.5"}},
		{openai.Config{Model: "ollama/m:7b"}, "/v1/chat/completions", "OLLAMA", []string{"model", `"m:7b"`}},
		{openai.Config{Model: "openai/gpt-oss", BaseURL: "loopback"}, "/v1/chat/completions", "AGENTRT", []string{"model", `"openai/gpt-oss"`}},
	} {
		p := serve(t, c.config)
		p.ask(t, agent.Request{Messages: hello().Messages, Tools: []agent.ToolSpec{{Name: "t"}}, MaxOutput: 50, Temperature: new(0.0)})
		expect(t, p.sent(0), c.body...)
		r := p.requests[0]
		key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + r.Header.Get("Api-Key")
		if r.URL.Path != c.path || key != "sk/"+c.key+"_API_KEY" || strings.Contains(fmt.Sprint(r.Header), "leak") {
			t.Errorf("%s: %s with %v", c.config.Model, r.URL, r.Header)
		}
	}
}

func TestHistoryIsReplayedAndRepaired(t *testing.T) {
	const stock = `"function":{"name":"stock","arguments":"{}"}`
	const call = `{"type":"function_call","id":"fc_1","call_id":"c","name":"stock","arguments":"{\"a"}`
	chat := func(message string) string {
		return `{"choices":[{"finish_reason":"stop","message":{` + message + `}}]}`
	}
	for name, c := range map[string]struct {
		model, reply string
		next         []string
	}{
		"DeepSeek's reasoning":    {"deepseek/m", chat(`"reasoning_content":"hm","tool_calls":[{"id":"a",` + stock + `}]`), []string{"messages.1.reasoning_content", `"hm"`, "messages.1.content", `""`}},
		"DeepSeek's no reasoning": {"deepseek/m", chat(`"tool_calls":[{"id":"a",` + stock + `}]`), []string{"messages.1.reasoning_content", `""`}},
		"signature, empty ids": {"gemini/m", chat(`"tool_calls":[{"id":"","extra_content":{"s":"x"},` + stock + `},{"id":"",` + stock + `}]`),
			[]string{"messages.1.tool_calls.#.extra_content", `[{"s":"x"}]`, "messages.1.tool_calls.#.id", `["call00000","call00001"]`, "messages.#.tool_call_id", `["call00000","call00001"]`}},
		"broken call":         {"m", chat(`"tool_calls":[{"id":"a","function":{"name":"a b","arguments":"{\"s"}}]`), []string{"messages.1.tool_calls.0.function", `{"name":"a_b","arguments":"{}"}`}},
		"arguments as object": {"m", chat(`"tool_calls":[{"id":"a","function":{"name":"s","arguments":{"a":1}}}]`), []string{"messages.1.tool_calls.0.function.arguments", `"{\"a\":1}"`}},
		"echoed key":          {"m", chat(`"content":[{"text":"sk/AGENTRT_API_KEY"}],"tool_calls":[{"id":"a",` + stock + `}]`), []string{"messages.1.content", `"[key]"`}},
		"unstored reasoning": {"openai/m", `{"output":[{"type":"reasoning","id":"rs_1","encrypted_content":null},` + call + `]}`,
			[]string{"input.#.type", `["function_call","function_call_output"]`, "input.1.id", "", "input.1.arguments", `"{}"`}},
		"stranded reasoning": {"openai/m", `{"output":[{"type":"reasoning","encrypted_content":"x"},` + call + `,{"type":"reasoning","encrypted_content":"y"}]}`,
			[]string{"input.#.encrypted_content", `["x"]`, "input.2.id", `"fc_1"`}},
	} {
		t.Run(name, func(t *testing.T) {
			p := serve(t, openai.Config{Model: c.model}, answer{body: "\n \n" + c.reply})
			stored, _ := json.Marshal(p.converse(t).Messages)
			expect(t, p.sent(1), c.next...)

			var restored []agent.Message
			if err := json.Unmarshal(stored, &restored); err != nil {
				t.Fatal(err)
			}
			p.ask(t, agent.Request{Messages: restored[:len(restored)-1]})
			expect(t, p.sent(2), c.next...)

			other := serve(t, openai.Config{Model: "other"})
			other.ask(t, agent.Request{Messages: restored})
			expect(t, other.sent(0), "messages.#.reasoning_content", "[]", "messages.1.tool_calls.#.extra_content", "[]")
		})
	}
}

func TestCutOffReplyIsNotAFault(t *testing.T) {
	body := `{"choices":[{"finish_reason":"length","message":{}}],"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}}`
	for _, model := range []string{"m", "openai/m"} {
		if got := serve(t, openai.Config{Model: model}, answer{body: body}).ask(t, hello()); !got.Truncated {
			t.Errorf("%s: %+v", model, got)
		}
	}
}

func TestOnlyAPreferredTemperatureIsDropped(t *testing.T) {
	refusal := answer{status: 400, body: `{"error":{"message":"Unsupported value: 'temperature'"}}`}
	req := agent.Request{Temperature: new(0.0)}
	p := serve(t, openai.Config{Model: "m"}, refusal)
	p.ask(t, req)
	p.ask(t, req)
	expect(t, p.sent(1), "temperature", "")
	expect(t, p.sent(2), "temperature", "")
	p = serve(t, openai.Config{Model: "m"}, refusal, refusal)
	if _, err := p.Complete(t.Context(), req); err == nil {
		t.Error("two refusals passed")
	}
	p.ask(t, req)
	expect(t, p.sent(2), "temperature", "0") // leaving it out did not help, so it was not the cause
	if _, err := serve(t, openai.Config{Model: "m", Temperature: new(1.0)}, refusal).Complete(t.Context(), req); agent.FaultOf(err) != agent.FaultFatal {
		t.Errorf("the user's temperature: %v", err)
	}
}

func TestCost(t *testing.T) {
	for usage, want := range map[string]string{
		`null`:                                 "null",
		`{"input_tokens":0,"output_tokens":0}`: "null",
		`{"input_tokens":10}`:                  "null",
		`{"cost":0}`:                           "0",
		`{"cost":1,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}`:                      "3",
		`{"input_tokens":200000,"output_tokens":100000,"input_tokens_details":{"cached_tokens":1e5}}`: "1.775",
		`{"input_tokens":300000,"output_tokens":100000}`:                                              "3.75",
	} {
		reply := serve(t, openai.Config{Model: "openai/gpt-5.4-2026-03-05"}, answer{body: `{"usage":` + usage + "," + fine[1:]}).ask(t, hello())
		if got, _ := json.Marshal(reply.Cost); string(got) != want {
			t.Errorf("%s costs %s, want %s", usage, got, want)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for want, config := range map[string]openai.Config{
		"names no provider":   {Model: "gpt-5.4"},
		`mean "openrouter"`:   {Model: "openruter/m"},
		"OPENAI_API_KEY":      {Model: "openai/m"},
		"AZURE_OPENAI_ENDPOI": {Model: "azure/m"},
		"http://":             {Model: "m", BaseURL: "localhost:8080"},
		"password":            {Model: "m", BaseURL: "http://me:secret@localhost"},
		"line break":          {Model: "openai/m", Key: "secret\nsecret"},
		"unknown effort":      {Model: "openai/m", Effort: "hi"},
		"ignores the effort":  {Model: "anthropic/m", Effort: "high"},
		"pinned":              {Model: "openai/m", Hosts: []string{"h"}},
		"a price is -1":       {Model: "openai/m", Price: &agent.Price{Input: -1}},
	} {
		config.Getenv = func(string) string { return "" }
		if _, err := openai.New(config); !input.Is(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEndpoints(t *testing.T) {
	for _, c := range [][3]string{
		{"ollama/m", "box", "http://box:11434/v1"},
		{"ollama/m", "https://box/v1/", "https://box/v1"},
		{"azure/m", "https://box/openai/responses?api-version=1", "https://box/openai/v1"},
		{"openrouter/m", "http://box/api/v1/chat/completions", "http://box/api/v1"},
	} {
		if got, err := openai.Describe(openai.Config{Model: c[0], Getenv: func(string) string { return c[1] }}); err != nil || got.Endpoint != c[2] {
			t.Errorf("%v: got %q, %v", c, got.Endpoint, err)
		}
	}
}

func TestEmbed(t *testing.T) {
	server := httptest.NewServer(agenttest.Handler(agenttest.Script()))
	defer server.Close()
	client, _ := openai.New(openai.Config{Model: "m", BaseURL: server.URL, Key: "none"})
	texts := make([]string, 200)
	for i := range texts {
		texts[i] = fmt.Sprint("text ", i)
	}
	want, _ := agenttest.Embedder{}.Embed(t.Context(), texts)
	if got, err := client.Embed(t.Context(), texts); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %d vectors, %+v, %v", len(got.Vectors), got.Usage, err)
	}
	for data, want := range map[string]string{
		`{"index":1,"embedding":[2]},{"index":0,"embedding":[1]}`: "[[1] [2]] ",
		`{"index":0,"embedding":[2]},{"index":0,"embedding":[1]}`: "[] transient",
		`{"embedding":[2]},{"embedding":[1,2]}`:                   "[] transient",
		`{"embedding":[2]}`:                                       "[] transient",
	} {
		got, err := serve(t, openai.Config{Model: "m"}, answer{body: `{"data":[` + data + `]}`}).Embed(t.Context(), texts[:2])
		if fmt.Sprint(got.Vectors, " ", agent.FaultOf(err)) != want {
			t.Errorf("%s: got %v, %v", data, got.Vectors, err)
		}
	}
}

// FuzzReply holds that any body is a fault, or a message that can be stored and sent back as JSON.
func FuzzReply(f *testing.F) {
	f.Add(fine)
	f.Add(`{"choices":[{"message":{"reasoning":"x","tool_calls":[{"extra_content":{}}]}}],"output":[{"type":"reasoning"},{"type":"function_call"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		transport := roundTripper(func(r *http.Request) (*http.Response, error) {
			if sent, _ := io.ReadAll(r.Body); !gjson.ValidBytes(sent) {
				t.Errorf("sent %s", sent)
			}
			return &http.Response{StatusCode: 200, Body: io.NopCloser(strings.NewReader(body))}, nil
		})
		for _, model := range []string{"openai/m", "deepseek/m"} {
			client, _ := openai.New(openai.Config{Model: model, HTTPClient: &http.Client{Transport: transport}, Getenv: func(string) string { return "http://test.invalid" }})
			reply, err := client.Complete(t.Context(), hello())
			if _, bad := json.Marshal(reply); bad != nil || err != nil && agent.FaultOf(err) == "" {
				t.Fatal(err, bad)
			}
			_, _ = client.Complete(t.Context(), agent.Request{Messages: []agent.Message{reply.Message}})
		}
	})
}

func BenchmarkFortyTurnsOverLoopback(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, fine)
	}))
	defer server.Close()
	client, _ := openai.New(openai.Config{Model: "m", BaseURL: server.URL, Key: "none"})
	req := hello()
	for range 40 {
		req.Messages = append(req.Messages, agenttest.Call("act", `{"command":"go"}`).Message, agent.Message{Role: agent.RoleTool, Text: strings.Repeat("a mug 1, ", 40)})
	}
	for b.Loop() {
		if _, err := client.Complete(b.Context(), req); err != nil {
			b.Fatal(err)
		}
	}
}

func Example() {
	server := httptest.NewServer(agenttest.Handler(agenttest.Script(agenttest.Say("Hello."))))
	defer server.Close()

	// For a hosted model, give only its name, such as "openai/gpt-5.4-mini".
	model, err := openai.New(openai.Config{Model: "my-model", BaseURL: server.URL})
	if err != nil {
		panic(err)
	}
	run, err := agent.Agent{Model: model}.Run(context.Background(), agent.User("Greet me."))
	fmt.Println(run.Answer(), err)
	// Output: Hello. <nil>
}
