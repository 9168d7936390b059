package openai_test

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
)

// fine is a reply that both APIs read as "ok".
const fine = `{"choices":[{"message":{"content":"ok"}}],"output":[{"type":"message","content":[{"text":"ok"}]}]}`

type answer struct {
	status     int
	body       string
	retryAfter string
}

// A provider gives its answers in order and then fine ones, and keeps the requests.
type provider struct {
	*openai.Client
	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

// serve returns a client whose every endpoint is on loopback, and whose keys name their variables.
// A model with no provider is given a BaseURL.
func serve(t *testing.T, config openai.Config, answers ...answer) *provider {
	t.Helper()
	p := &provider{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !gjson.ValidBytes(body) {
			t.Errorf("the request is not JSON: %s", body)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		a := answer{body: fine}
		if n := len(p.bodies); n < len(answers) {
			a = answers[n]
		}
		p.requests, p.bodies = append(p.requests, r), append(p.bodies, string(body))
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", a.retryAfter)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(cmp.Or(a.status, 200))
		_, _ = io.WriteString(w, a.body)
	}))
	t.Cleanup(server.Close)
	if !strings.Contains(config.Model, "/") || config.BaseURL != "" {
		config.BaseURL = server.URL + "/v1"
	}
	config.Getenv = func(name string) string {
		if strings.HasSuffix(name, "_KEY") {
			return "sk/" + name
		}
		return server.URL
	}
	var err error
	if p.Client, err = openai.New(config); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *provider) sent(i int) gjson.Result {
	p.mu.Lock()
	defer p.mu.Unlock()
	return gjson.Parse(p.bodies[i])
}

func hello() agent.Request { return agent.Request{Messages: []agent.Message{agent.User("hello")}} }

func (p *provider) ask(t *testing.T, req agent.Request) agent.Response {
	t.Helper()
	reply, err := p.Complete(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func (p *provider) fault(t *testing.T) *agent.Fault {
	t.Helper()
	_, err := p.Complete(t.Context(), hello())
	fault, ok := errors.AsType[*agent.Fault](err)
	if !ok {
		t.Fatalf("got %v, want a fault", err)
	}
	return fault
}

// converse runs the loop, with every tool answering "done".
func (p *provider) converse(t *testing.T) agent.Run {
	t.Helper()
	done := func(agent.Call) agent.Result { return agent.Result{Text: "done"} }
	run, err := agent.Agent{Model: p, OnUnknown: done}.Run(t.Context(), agent.User("hello"))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// expect takes pairs of a path and its JSON, which is empty for a member that must be absent.
func expect(t *testing.T, body gjson.Result, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := body.Get(pairs[i]).Raw; got != pairs[i+1] {
			t.Errorf("%s = %s, want %s in %s", pairs[i], got, pairs[i+1], body.Raw)
		}
	}
}
