package python

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

// post makes one request during a step, and returns the answer and the fault that ended the step.
func post(ctx context.Context, key, path, body string) (*httptest.ResponseRecorder, error) {
	s, w := &server{token: "key"}, httptest.NewRecorder()
	step := s.begin(ctx, &services{embedder: agenttest.Embedder{}, model: func(role string) agent.Model {
		return agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
			if req.Messages[0].Text == "long" {
				return agent.Response{}, &agent.Fault{Kind: agent.FaultOverflow, Message: "too long"}
			}
			return agenttest.Say(role + " heard " + req.Messages[0].Text), nil
		})
	}})
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+key)
	s.ServeHTTP(w, r)
	return w, step.end()
}

const chat, hello = "/v1/chat/completions", `"messages": [{"role": "user", "content": "hi"}]}`

func TestTheLoopbackAddress(t *testing.T) {
	for _, c := range []struct {
		key, path, body, want string
		endsStep              bool
	}{
		{"key", chat, `{"model": "gpt-4o", ` + hello, `"content":"aux heard hi"`, false},
		{"key", chat, `{"model": "agent", "stream": true, ` + hello, `"delta":{"content":"agent heard hi"`, false},
		{"key", chat, `{"messages": [{"role": "user", "content": "long"}]}`, "context_length_exceeded", false},
		{"key", "/v1/embeddings", `{"input": "one text"}`, `"index":0`, false},
		{"other", chat, `{` + hello, "invalid_api_key", false},
		{"key", chat, `{"n": 2, ` + hello, "several choices", true},
		{"key", "/v1/embeddings", `{"input": [[1, 2]]}`, "send text", true},
		{"key", "/v1/attempts", `{}`, "attempts in learn", true},
		{"key", "/v1/responses", `{}`, "chat completions", true},
	} {
		if w, fault := post(t.Context(), c.key, c.path, c.body); !strings.Contains(w.Body.String(), c.want) || (fault != nil) != c.endsStep {
			t.Errorf("%s %s: %s, %v", c.path, c.body, w.Body, fault)
		}
	}
}

func TestAMethodInheritsNoProvidersKey(t *testing.T) {
	t.Setenv("OPENROUTER_API_KEY", "secret-1")
	t.Setenv("OPENAI_API_KEY", "secret-1")
	if env := strings.Join((&server{token: "key"}).environment(), "\n"); strings.Contains(env, "secret-1") || !strings.Contains(env, "\nOPENAI_API_KEY=key\n") {
		t.Error("the environment must hold the loopback key, and no other")
	}
}

func FuzzRequests(f *testing.F) {
	f.Add(`{"tools": [{"function": {"name": "a"}}], "response_format": {"json_schema": {"schema": {}}}, "input": ["a"], ` + hello)
	f.Fuzz(func(t *testing.T, body string) {
		for _, path := range []string{chat, "/v1/embeddings"} {
			w, fault := post(t.Context(), "key", path, body)
			answer, _, _ := strings.Cut(strings.TrimPrefix(w.Body.String(), "data: "), "\n")
			if !json.Valid([]byte(answer)) || fault != nil && w.Code == http.StatusOK {
				t.Errorf("%d %s, %v", w.Code, w.Body, fault)
			}
		}
	})
}
