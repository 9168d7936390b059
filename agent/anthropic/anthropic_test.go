package anthropic_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
	"github.com/agentrt-go/agentrt/agent/anthropic"
	"github.com/agentrt-go/agentrt/agent/internal/deltatest"
)

var update = flag.Bool("update", false, "rewrite testdata/requests.jsonl, which scripts/check-anthropic.py then has to accept")

const (
	key  = "sk-ant-0123456789"
	fine = `{"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`
)

type answer struct {
	status int
	body   string
}

// A server gives its answers in order, a byte at a time, and then fine ones.
type server struct {
	*anthropic.Client
	answers []answer
	last    *http.Request
	sent    []string
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	a := append(s.answers[min(len(s.sent), len(s.answers)):], answer{body: fine})[0]
	s.last, s.sent = r, append(s.sent, string(body))
	return &http.Response{StatusCode: cmp.Or(a.status, 200), Header: http.Header{}, Body: io.NopCloser(iotest.OneByteReader(strings.NewReader(a.body)))}, nil
}

func serve(t testing.TB, config anthropic.Config, answers ...answer) *server {
	s := &server{answers: answers}
	config.Model, config.HTTPClient = cmp.Or(config.Model, "claude-haiku-4-5"), &http.Client{Transport: s}
	config.Getenv = func(name string) string {
		return map[string]string{"ANTHROPIC_API_KEY": key, "ANTHROPIC_BASE_URL": "http://127.0.0.1/proxy"}[name]
	}
	var err error
	if s.Client, err = anthropic.New(config); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *server) ask(t *testing.T, req agent.Request) agent.Response {
	t.Helper()
	reply, err := s.Complete(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func hello() agent.Request { return agent.Request{Messages: []agent.Message{agent.User("hello")}} }

func example(t testing.TB, extension string) answer {
	data, err := os.ReadFile("../../internal/stream/testdata/messages-anthropic." + extension)
	if err != nil {
		t.Fatal(err)
	}
	return answer{body: string(data)}
}

func failure(kind, message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message)
}

func TestAStreamedReplyEqualsTheUnstreamedOne(t *testing.T) {
	s, l, req := serve(t, anthropic.Config{Price: &agent.Price{Input: 1, Cached: 0.1, CacheWrite: 1.25, Output: 5}}, example(t, "json"), example(t, "sse")), &deltatest.Listener{}, hello()
	want := s.ask(t, req)
	req.OnDelta = l.Add
	got := s.ask(t, req)
	if got.Latency = want.Latency; !reflect.DeepEqual(got, want) || !l.Heard(got.Message) || l.Restarts > 0 || len(l.Deltas) < 8 {
		t.Errorf("\n got %+v\nwant %+v\n%v", got, want, l.Deltas)
	}
	if got.Usage != (agent.Usage{Input: 120, Cached: 64, CacheWrite: 50, Output: 30, Reasoning: 9}) || math.Abs(*got.Cost*1e6-(6+6.4+62.5+150)) > 1e-9 ||
		got.Message.Reasoning != "Look <it> up." || got.Message.Calls[1].Arguments != "{}" {
		t.Errorf("%+v", got)
	}
	if h := s.last.Header; s.last.URL.String() != "http://127.0.0.1/proxy/v1/messages" || h.Get("X-Api-Key") != key || h.Get("Anthropic-Version") == "" || h.Get("Authorization") != "" {
		t.Error(s.last.URL, h)
	}
}

// The requests are compared with a file, which scripts/check-anthropic.py checks against the types of Anthropic's SDK.
func TestRequests(t *testing.T) {
	gif := []agent.Image{{Data: []byte("GIF89a")}}
	tools := []agent.Tool{
		agent.NewTool("weather", "Looks.", func(context.Context, struct {
			City string `json:"city"`
		}) (agent.Result, error) {
			return agent.Result{Text: "rain", Images: &gif}, nil
		}),
		{ToolSpec: agent.ToolSpec{Name: "time", Parameters: json.RawMessage(`{"properties":{}}`)}, Run: func(context.Context, json.RawMessage) (agent.Result, error) {
			return agent.Result{IsError: true}, nil
		}},
	}
	s := serve(t, anthropic.Config{Effort: "medium"}, example(t, "sse"))
	note := func(context.Context, []agent.Message) (agent.Note, error) { return agent.Note{Text: "A note."}, nil }
	if _, err := (agent.Agent{Model: s, Tools: tools, BeforeTurn: note, OnDelta: func(agent.Delta) {}}).Run(t.Context(),
		agent.System("Be brief."), agenttest.Say("Hi!").Message, agent.Message{Role: agent.RoleUser, Text: "Where?", Images: gif}); err != nil {
		t.Fatal(err)
	}
	sent, second := s.sent, gjson.Parse(s.sent[1])
	for path, want := range map[string]string{
		"messages.#.role":                         `["user","assistant","user","assistant","user"]`,
		"messages.3.content.#.type":               `["thinking","redacted_thinking","text","tool_use","tool_use"]`,
		"messages.3.content.0":                    `{"type":"thinking","thinking":"Look \u003cit\u003e up.","signature":"c2ln"}`,
		"messages.4.content.#.type":               `["tool_result","tool_result","text"]`,
		"system.0.cache_control.type":             `"ephemeral"`,
		"messages.4.content.1.cache_control.type": `"ephemeral"`,
	} {
		if got := second.Get(path).Raw; got != want {
			t.Errorf("%s = %s, want %s", path, got, want)
		}
	}
	if n := strings.Count(second.Raw, "cache_control"); n != 4 {
		t.Errorf("%d marks for the cache, and the API takes 4", n)
	}
	foreign := agent.Request{Tools: []agent.ToolSpec{{Name: "f"}}, Messages: []agent.Message{
		agent.User(" "), {Role: agent.RoleAssistant, Raw: json.RawMessage(`{"model":"other","reply":{"content":[{"type":"thinking"}]}}`)}, agent.System("Later."),
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "functions.f:0", Name: "f.g", Arguments: "[1"}}}, {Role: agent.RoleTool, CallID: "functions.f:0", IsError: true, Images: gif},
	}}
	short := hello()
	short.MaxOutput = 100
	for _, c := range []struct {
		config anthropic.Config
		req    agent.Request
	}{{anthropic.Config{}, hello()}, {anthropic.Config{Model: "anthropic/claude-opus-5-5", Effort: "xhigh"}, foreign}, {anthropic.Config{Effort: "high"}, short}} {
		s := serve(t, c.config)
		s.ask(t, c.req)
		sent = append(sent, s.sent...)
	}
	got := strings.Join(sent, "\n") + "\n"
	if *update {
		_ = os.WriteFile("testdata/requests.jsonl", []byte(got), 0o644) // the next line fails if this did
	}
	if want, err := os.ReadFile("testdata/requests.jsonl"); string(want) != got {
		t.Errorf("the requests have changed (%v):\n%s", err, got)
	}
}

func TestFaults(t *testing.T) {
	events := example(t, "sse").body
	half := events[:strings.Index(events, "event: content_block_stop")]
	for _, c := range []struct {
		answer
		want agent.FaultKind
	}{
		{answer{400, failure("invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum")}, agent.FaultOverflow},
		{answer{400, failure("invalid_request_error", "input length and `max_tokens` exceed context limit: 190000 + 16384 > 200000")}, agent.FaultOverflow},
		{answer{400, failure("invalid_request_error", "Your credit balance is too low to access the Anthropic API.")}, agent.FaultFatal},
		{answer{400, failure("invalid_request_error", "Could not process image")}, agent.FaultRejected},
		{answer{401, failure("authentication_error", "invalid x-api-key "+key)}, agent.FaultFatal},
		{answer{404, failure("not_found_error", "model: claude-9")}, agent.FaultFatal},
		{answer{413, failure("request_too_large", "Request exceeds the maximum size")}, agent.FaultOverflow},
		{answer{429, failure("rate_limit_error", "Slow down")}, agent.FaultRateLimit},
		{answer{529, failure("overloaded_error", "Overloaded")}, agent.FaultTransient},
		{answer{200, half}, agent.FaultTransient},
		{answer{200, half + "data: " + failure("overloaded_error", "Overloaded") + "\n\n"}, agent.FaultTransient},
		{answer{200, half + "data: " + failure("rate_limit_error", "Slow down") + "\n\n"}, agent.FaultRateLimit},
		{answer{200, half + "data: " + failure("billing_error", "Pay") + "\n\n"}, agent.FaultFatal},
		{answer{200, half + "data: " + failure("invalid_request_error", "Output blocked") + "\n\n"}, agent.FaultRejected},
		{answer{200, strings.Replace(events, `"stop_reason":"tool_use"`, `"stop_reason":"refusal"`, 1)}, agent.FaultRejected},
		{answer{200, `{"content":[{"type":"text","text":"half"}]}`}, agent.FaultTransient},
	} {
		l, req := &deltatest.Listener{}, hello()
		req.OnDelta = l.Add
		_, err := serve(t, anthropic.Config{}, c.answer).Complete(t.Context(), req)
		fault, _ := errors.AsType[*agent.Fault](err)
		if fault == nil || fault.Kind != c.want || strings.Contains(err.Error(), key) || !l.Heard(agent.Message{}) || strings.Contains(err.Error(), "refusal") != (fault.Cost != nil) {
			t.Errorf("%d %s: %#v", c.status, c.body[max(len(c.body)-90, 0):], err)
		}
	}
}

func TestACallThatWasCutOffIsNotRun(t *testing.T) {
	for _, reason := range []string{"max_tokens", "model_context_window_exceeded"} {
		cut := `{"content":[{"type":"tool_use","id":"a","name":"wipe","input":{"path":"/tm"}}],"stop_reason":"` + reason + `"}`
		wipe := agent.NewTool("wipe", "", func(context.Context, struct{}) (agent.Result, error) { return agent.Result{}, errors.New("it ran") })
		run, err := agent.Agent{Model: serve(t, anthropic.Config{}, answer{body: cut}), Tools: []agent.Tool{wipe}}.Run(t.Context(), agent.User("go"))
		if err != nil || !strings.Contains(run.Messages[2].Text, "cut off") {
			t.Errorf("%v: %+v", err, run)
		}
	}
}

func TestRefusedThinkingAndTemperatureAreLeftOut(t *testing.T) {
	bound := answer{400, failure("invalid_request_error", "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.")}
	s := serve(t, anthropic.Config{}, example(t, "json"), bound, example(t, "json"))
	if _, err := (agent.Agent{Model: s}).Run(t.Context(), agent.User("go")); err != nil {
		t.Fatal(err)
	}
	// The last request has the thinking that was signed after the refusal, and not that from before.
	const without, with = `["text","tool_use","tool_use"]`, `["thinking","redacted_thinking","text","tool_use","tool_use"]`
	for i, want := range []string{"[]", "[" + with + "]", "[" + without + "]", "[" + without + "," + with + "]"} {
		if got := gjson.Get(s.sent[i], `messages.#(role=="assistant")#.content.#.type`).Raw; got != want {
			t.Errorf("request %d has %s", i, got)
		}
	}

	refusal, req := answer{400, failure("invalid_request_error", "`temperature` is deprecated for this model.")}, hello()
	req.Temperature = new(0.0)
	s = serve(t, anthropic.Config{}, refusal)
	s.ask(t, req)
	if s.ask(t, req); len(s.sent) != 3 || strings.Count(strings.Join(s.sent, ""), "temperature") != 1 {
		t.Error(s.sent)
	}
	if _, err := serve(t, anthropic.Config{Temperature: new(0.5)}, refusal).Complete(t.Context(), req); agent.FaultOf(err) != agent.FaultFatal {
		t.Errorf("the user's own temperature gave %v", err)
	}
}

func TestBadSettings(t *testing.T) {
	for want, config := range map[string]anthropic.Config{
		"no minimal": {Model: "m", Effort: "minimal"}, "no room to think": {Model: "claude-haiku-4-5", Effort: "low", MaxOutput: 1000},
		"no model": {}, "ANTHROPIC_API_KEY": {Model: "m"}, "base URL must be": {Model: "m", BaseURL: "nowhere"},
	} {
		config.Getenv = func(string) string { return "" }
		if _, err := anthropic.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzAnyReplyCanBeSentBack(f *testing.F) {
	f.Add(example(f, "json").body)
	f.Add(fine)
	f.Fuzz(func(t *testing.T, body string) {
		s := serve(t, anthropic.Config{}, answer{body: body})
		_, _ = agent.Agent{Model: s, Nudges: 1}.Run(t.Context(), agent.User("go"))
		if last := s.sent[len(s.sent)-1]; !json.Valid([]byte(last)) || strings.Contains(last, `"role":"assistant","content":[]`) {
			t.Fatal(last)
		}
	})
}
