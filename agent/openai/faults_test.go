package openai_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
)

func TestFaults(t *testing.T) {
	says := func(words string) string { return `{"error":{"message":"` + words + `"}}` }
	quota := func(id string) string {
		return `[{"error":{"code":429,"message":"You exceeded your current quota","details":[{"violations":[{"quotaId":"` + id + `"}]},{"retryDelay":"2s"}]}}]`
	}
	for name, c := range map[string]struct {
		answer
		kind  agent.FaultKind
		words string
		wait  time.Duration
	}{
		"tools with effort":   {answer{400, says("Function tools with reasoning_effort are not supported. Please use /v1/responses instead."), ""}, agent.FaultFatal, "OPENAI_BASE_URL", 0},
		"error in an array":   {answer{400, "[" + says("missing a thought_signature") + "]", ""}, agent.FaultRejected, ": missing a thought_signature", 0},
		"limit inside 200":    {answer{200, `{"error":{"code":429,"message":"busy"}}`, ""}, agent.FaultRateLimit, "busy", 0},
		"error in a choice":   {answer{200, `{"choices":[{"message":{"content":"The"},"error":{"code":502,"message":"hung up"}}]}`, ""}, agent.FaultTransient, "hung up", 0},
		"whitespace and dot":  {answer{200, "\n  \n.", ""}, agent.FaultTransient, "not a whole JSON", 0},
		"whitespace":          {answer{200, "\n  \n", ""}, agent.FaultTransient, "not a whole JSON", 0},
		"cut off":             {answer{200, fine[:45], ""}, agent.FaultTransient, "not a whole JSON", 0},
		"null":                {answer{200, "null", ""}, agent.FaultTransient, "null", 0},
		"deep":                {answer{200, strings.Repeat("[", 1<<20), ""}, agent.FaultTransient, "not a whole JSON", 0},
		"huge":                {answer{200, strings.Repeat(" ", 33<<20), ""}, agent.FaultRejected, "32 MiB", 0},
		"null choices":        {answer{200, `{"choices":null,"error":null}`, ""}, agent.FaultTransient, "no choices", 0},
		"empty choices":       {answer{200, `{"choices":[]}`, ""}, agent.FaultTransient, "no choices", 0},
		"empty reply":         {answer{200, `{"choices":[{"message":{"content":"\n"}}]}`, ""}, agent.FaultTransient, "neither", 0},
		"filtered":            {answer{200, `{"choices":[{"finish_reason":"content_filter"}]}`, ""}, agent.FaultRejected, "content_filter", 0},
		"empty account":       {answer{429, `{"error":{"message":"used up","type":"insufficient_quota"}}`, ""}, agent.FaultFatal, "used up", 0},
		"minute's quota":      {answer{429, quota("RequestsPerMinute"), ""}, agent.FaultRateLimit, "quota", 2 * time.Second},
		"day's quota":         {answer{429, quota("RequestsPerDay"), ""}, agent.FaultFatal, "quota", 2 * time.Second},
		"credit held":         {answer{402, says("held"), "3"}, agent.FaultRateLimit, "held", 3 * time.Second},
		"credit too low":      {answer{402, says("can only afford 900"), ""}, agent.FaultFatal, "lower the output cap", 0},
		"refused key":         {answer{401, `{"error":"no"}`, ""}, agent.FaultFatal, "AGENTRT_API_KEY", 0},
		"refused key as 400":  {answer{400, says("API key not valid"), ""}, agent.FaultFatal, "not valid", 0},
		"moderation":          {answer{403, says("flagged by moderation"), ""}, agent.FaultRejected, "flagged", 0},
		"wrong path":          {answer{404, "", ""}, agent.FaultFatal, "/v1/chat/completions", 0},
		"redirect":            {answer{307, "", ""}, agent.FaultFatal, "address", 0},
		"gateway":             {answer{502, "<b>Bad\n\x1b[2Jgateway</b>", "NaN"}, agent.FaultTransient, "Bad [2Jgateway", 0},
		"overflow in vLLM":    {answer{400, `{"object":"error","message":"This model's maximum context length is 9"}`, ""}, agent.FaultOverflow, "is 9", 0},
		"overflow in Claude":  {answer{400, says("prompt is too long"), ""}, agent.FaultOverflow, "long", 0},
		"echoed key":          {answer{401, says(`bad sk/AGENTRT_API_KEY`), ""}, agent.FaultFatal, "bad [key]", 0},
		"echoed, escaped key": {answer{200, says(`bad sk\/AGENTRT\u005fAPI_KEY`), ""}, agent.FaultTransient, "bad [key]", 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := serve(t, openai.Config{Model: "m"}, c.answer)
			if got := p.fault(t); got.Kind != c.kind || !strings.Contains(got.Message, c.words) || got.RetryAfter != c.wait || len(p.bodies) != 1 {
				t.Errorf("got %+v after %d requests", got, len(p.bodies))
			}
		})
	}
}

func TestEmptyReplyIsCharged(t *testing.T) {
	got := serve(t, openai.Config{Model: "m"}, answer{body: `{"choices":[{"message":{}}],"usage":{"prompt_tokens":7,"cost":0.5}}`}).fault(t)
	if got.Usage.Input != 7 || *got.Cost != 0.5 {
		t.Errorf("got %+v", got)
	}
}

func TestSilenceCancellationAndAbsence(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	complete := func(ctx context.Context, timeout time.Duration) error {
		client, _ := openai.New(openai.Config{Model: "m", BaseURL: server.URL, Key: "none", Timeout: timeout})
		_, err := client.Complete(ctx, hello())
		return err
	}
	if err := complete(t.Context(), 20*time.Millisecond); agent.FaultOf(err) != agent.FaultTransient {
		t.Errorf("time-out: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	if err := complete(ctx, 0); !errors.Is(err, context.Canceled) || agent.FaultOf(err) != "" {
		t.Errorf("cancelled: %v", err)
	}
	server.Close()
	if f, ok := errors.AsType[*agent.Fault](complete(t.Context(), 0)); !ok || !f.Unreached || !strings.Contains(f.Message, server.URL) {
		t.Errorf("no server: %+v", f)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
