package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
	"github.com/agentrt-go/agentrt/internal/test/testupstream"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/store"
)

var ctx = context.Background()

type object = map[string]any

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func encode(value any) string { return string(must(json.Marshal(value))) }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func newFile(t *testing.T) string { return filepath.Join(t.TempDir(), "team.db") }

const lesson = `Check the "receipt" before <any> refund.`

// A rig is a gateway between a test and a scripted provider, whose replies count up.
type rig struct {
	*Gateway
	t        *testing.T
	source   string
	url      string
	provider *testupstream.Server
	log      *lockedText
}

type lockedText struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

type setup struct {
	source   string
	store    store.Options
	options  Options
	upstream http.Handler
	provider *testupstream.Server
	// empty leaves the default tenant without its lesson.
	empty bool
}

func start(t *testing.T, s setup) *rig {
	r := &rig{t: t, source: s.source, provider: s.provider, log: &lockedText{}}
	if r.source == "" {
		r.source = newFile(t)
	}
	if r.provider == nil {
		r.provider = &testupstream.Server{}
		r.provider.Script = func(testupstream.Request) testupstream.Reply {
			return testupstream.Reply{Text: fmt.Sprint("Reply ", len(r.provider.Requests()), ".")}
		}
	}
	if s.upstream == nil {
		s.upstream = r.provider
	}
	upstream := httptest.NewServer(s.upstream)
	t.Cleanup(upstream.Close)
	s.options.Upstream, s.options.Log = upstream.URL+"/api/v1", slog.New(slog.NewTextHandler(r.log, nil))
	if s.store.Log = s.options.Log; s.options.StoreTimeout == 0 {
		s.options.StoreTimeout = time.Minute // a busy machine is no slow store
	}
	opened := must(store.Open(ctx, r.source, s.store))
	t.Cleanup(func() { _ = opened.Close() }) // some tests close it first
	if !s.empty {
		must(opened.Seed(ctx, "", &memory.Memory{Lessons: []memory.Lesson{{Text: lesson}}}))
	}
	r.Gateway = must(New(opened, s.options))
	server := httptest.NewServer(r.Gateway)
	r.url = server.URL
	t.Cleanup(func() {
		server.Close()
		brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		_ = r.Close(brief)
	})
	return r
}

// another starts a second gateway on the same store and provider.
func (r *rig) another() *rig {
	return start(r.t, setup{source: r.source, provider: r.provider, empty: true})
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (a answer) id() string                   { return a.header.Get(headerConversation) }
func (a answer) get(path string) gjson.Result { return gjson.Get(a.body, path) }

var plain = &http.Client{Transport: &http.Transport{DisableCompression: true}}

func (r *rig) request(method, path, body string, headers ...string) *http.Request {
	req := must(http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body)))
	for pair := range slices.Chunk(headers, 2) {
		if req.Header.Add(pair[0], pair[1]); pair[0] == "Host" {
			req.Host = pair[1]
		}
	}
	return req
}

func (r *rig) do(method, path, body string, headers ...string) answer {
	response := must(plain.Do(r.request(method, path, body, headers...)))
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (r *rig) want(status int, method, path, body string, headers ...string) answer {
	r.t.Helper()
	a := r.do(method, path, body, headers...)
	if a.status != status {
		r.t.Fatalf("%s %s gave %d, not %d: %s", method, path, a.status, status, a.body)
	}
	return a
}

func (r *rig) outcome(status int, name string, success bool, headers ...string) {
	r.t.Helper()
	r.want(status, "POST", "/agentrt/v1/outcomes", encode(object{"conversation": name, "success": success}), headers...)
}

// sent returns the last request that reached the provider.
func (r *rig) sent() testupstream.Request {
	all := r.provider.Requests()
	return all[len(all)-1]
}

func (r *rig) advised() bool { return strings.Contains(r.sent().Body, "agentrt_memory") }

func (r *rig) metric(name string) int64 {
	recorder := httptest.NewRecorder()
	r.serveMetrics(recorder, nil)
	return gjson.Parse(regexp.MustCompile(`(?m)^agentrt_gateway_` + name + ` (.*)`).FindStringSubmatch(recorder.Body.String())[1]).Int()
}

// transcripts returns what the default tenant's conversations hold, oldest first, less their system text.
func (r *rig) transcripts() (all []string) {
	check(r.queue.flush(ctx))
	for _, c := range slices.Backward(must(r.store.Conversations(ctx, "", store.Filter{}, store.Page{Limit: 1000}))) {
		_, e, err := r.store.Episode(ctx, "", c.ID)
		check(err)
		var turns []string
		for _, turn := range e.Turns {
			if turn.IsCall() {
				turns = append(turns, turn.Name+"="+turn.Result)
			} else if turn.Role != agent.RoleSystem {
				turns = append(turns, strings.Replace(turn.Content, nextRequest, "next:", 1))
			}
		}
		all = append(all, strings.Join(turns, "|"))
	}
	return all
}

func (r *rig) wantTranscripts(want ...string) {
	r.t.Helper()
	if got := r.transcripts(); !slices.Equal(got, want) {
		r.t.Fatalf("the store has\n%s\nwant\n%s\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), r.log)
	}
}

var routes = map[stream.API]string{stream.Chat: "/v1/chat/completions", stream.Responses: "/v1/responses", stream.Messages: "/v1/messages"}

// A chat is a client that keeps its history, as SDKs do.
type chat struct {
	api      stream.API
	streamed bool
	headers  []string
	extra    object
	history  []json.RawMessage
}

func (c *chat) add(value any) { c.history = append(c.history, json.RawMessage(encode(value))) }

func (c *chat) body() string {
	body := object{"model": "m", "stream": c.streamed}
	switch c.api {
	case stream.Chat:
		body["messages"] = append([]json.RawMessage{[]byte(`{"role":"system","content":"Be kind."}`)}, c.history...)
	case stream.Responses:
		body["instructions"], body["input"] = "Be kind.", c.history
	default:
		body["system"], body["messages"] = "Be kind.", c.history
	}
	for key, value := range c.extra {
		body[key] = value
	}
	return encode(body)
}

// say sends a user's message, and then the result of each call, until the model answers in words.
func (c *chat) say(r *rig, text string) answer {
	r.t.Helper()
	c.add(object{"role": "user", "content": text})
	return c.send(r)
}

func (c *chat) send(r *rig) answer {
	r.t.Helper()
	a := r.want(http.StatusOK, "POST", routes[c.api], c.body(), c.headers...)
	if c.streamed {
		events := stream.New(c.api, nil)
		must(io.WriteString(events, a.body))
		a.body = must(events.Body())
	}
	switch c.api {
	case stream.Chat:
		if c.add(a.get("choices.0.message").Value()); a.get("choices.0.message.tool_calls").Exists() {
			c.add(object{"role": "tool", "tool_call_id": a.get("choices.0.message.tool_calls.0.id").Str, "content": "found"})
			return c.send(r)
		}
	case stream.Responses:
		if c.add(a.get("output.0").Value()); a.get("output.0.call_id").Exists() {
			c.add(object{"type": "function_call_output", "call_id": a.get("output.0.call_id").Str, "output": "found"})
			return c.send(r)
		}
	default:
		if c.add(object{"role": "assistant", "content": a.get("content").Value()}); a.get("content.0.id").Exists() {
			c.add(object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": a.get("content.0.id").Str, "content": "found"}}})
			return c.send(r)
		}
	}
	return a
}

func (c *chat) undo(messages int) { c.history = c.history[:len(c.history)-messages] }

// echoing calls a tool when the last message asks for it, and otherwise answers with that message's last word.
func echoing() *testupstream.Server {
	return &testupstream.Server{Script: func(r testupstream.Request) testupstream.Reply {
		last := gjson.Parse(r.Get("messages.@reverse.0").Raw + r.Get("input.@reverse.0").Raw)
		words := strings.Fields("it " + last.Get(`content`).Str)
		if word := words[len(words)-1]; word != "search" && word != "found" {
			return testupstream.Reply{Text: "re " + word}
		} else if word == "found" {
			return testupstream.Reply{Text: "re it"}
		}
		return testupstream.Reply{Tool: "look", Arguments: `{"q": 1}`}
	}}
}

// learner draws one lesson from each conversation, which is its first word that starts with LESSON.
var learner = agent.ModelFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
	points := []object{{"decision": "Asked", "support": "turn 1"}}
	text := encode(object{
		"reason": "it holds", "success": true, "relations": []object{{"lesson": 1, "relation": "new"}},
		"title": "t", "description": "d", "key_decisions": points, "failure_causes": points,
		"candidate_insights": []object{{"title": "t", "guideline": "Mind " + regexp.MustCompile(`LESSON\w*`).FindString(req.Messages[1].Text), "applicability": ""}},
	})
	return agent.Response{Message: agent.Message{Role: agent.RoleAssistant, Text: text}, Cost: new(0.01)}, nil
})
