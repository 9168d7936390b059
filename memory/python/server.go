package python

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/ask"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

const maxRequest = 32 << 20

// services are what a method may use during one step. Any may be nil.
type services struct {
	model    func(role string) agent.Model
	embedder agent.Embedder
	attempt  func(ctx context.Context, task, advice string) (any, error)
}

// A server is the OpenAI-compatible loopback address of one process.
type server struct {
	address, token string
	http           *http.Server

	mu   sync.Mutex
	step *step // nil between steps
}

type step struct {
	*services
	server  *server
	ctx     context.Context
	fail    context.CancelCauseFunc
	serving sync.WaitGroup
}

func serve() (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &server{address: "http://" + listener.Addr().String() + "/v1", token: rand.Text()}
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // until close
	return s, nil
}

func (s *server) close() { _ = s.http.Close() } // nothing is left to send

func (s *server) begin(ctx context.Context, with *services) *step {
	st := &step{services: cmp.Or(with, &services{}), server: s}
	st.ctx, st.fail = context.WithCancelCause(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.step = st
	return st
}

// end waits for the step's calls, which are being paid for, and returns the fault that ended it, if any.
func (st *step) end() error {
	st.server.mu.Lock()
	st.server.step = nil
	st.server.mu.Unlock()
	st.serving.Wait()
	defer st.fail(nil)
	return context.Cause(st.ctx)
}

type object = map[string]any

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, code string, err error) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(object{"error": object{"message": err.Error(), "type": "invalid_request_error", "code": code}}) // the client may have gone
	}
	w.Header().Set("Content-Type", "application/json")
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
		refuse(http.StatusUnauthorized, "invalid_api_key", errors.New("use the key in OPENAI_API_KEY"))
		return
	}
	s.mu.Lock()
	st := s.step
	if st != nil {
		st.serving.Add(1)
		defer st.serving.Done()
	}
	s.mu.Unlock()
	if st == nil {
		refuse(http.StatusBadRequest, "", errors.New("a method must finish its calls before learn or advise returns"))
		return
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	var reply any
	if err == nil {
		reply, err = st.answer(r.URL.Path, data)
	}
	switch {
	case agent.FaultOf(err) == agent.FaultOverflow:
		refuse(http.StatusBadRequest, "context_length_exceeded", err)
	case ask.Refused(err): // the method may try a shorter or a different request
		refuse(http.StatusBadRequest, "", err)
	case err != nil:
		st.fail(err)
		refuse(http.StatusBadRequest, "", err)
	case gjson.GetBytes(data, "stream").Bool():
		w.Header().Set("Content-Type", "text/event-stream")
		chunk, _ := json.Marshal(reply) // plain data
		fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
	default:
		_ = json.NewEncoder(w).Encode(reply) // the client may have gone
	}
}

func (st *step) answer(path string, data []byte) (any, error) {
	if !json.Valid(data) {
		return nil, fmt.Errorf("the method's request to %.100s is not JSON", path)
	}
	body := gjson.ParseBytes(data)
	switch {
	case path == "/v1/chat/completions" && st.model != nil:
		return st.complete(body)
	case path == "/v1/embeddings" && st.embedder != nil:
		return st.embed(body)
	case path == "/v1/attempts" && st.attempt != nil:
		return st.attempt(st.ctx, body.Get("task").Str, body.Get("advice").Str)
	case path == "/v1/embeddings" && st.model != nil:
		return nil, errors.New("the method asked for embeddings: give --embed-model")
	}
	return nil, fmt.Errorf("the method asked for %.100s; it may use chat completions and embeddings in start, load, learn and advise, and attempts in learn", path)
}

func readRequest(body gjson.Result) (req agent.Request, err error) {
	if body.Get("n").Int() > 1 {
		return req, errors.New("the method asked for several choices at once: make a request for each")
	}
	if req.Messages, err = wire.Request(body); err != nil {
		return req, fmt.Errorf("the method's request: %w", err)
	} else if len(req.Messages) == 0 {
		return req, errors.New("the method's request has no messages")
	}
	req.Tools, req.MaxOutput = wire.Tools(body.Get("tools")), int(max(body.Get("max_tokens").Int(), body.Get("max_completion_tokens").Int(), 0))
	if t := body.Get("temperature"); t.Type == gjson.Number {
		req.Temperature = &t.Num
	}
	if schema := body.Get("response_format.json_schema.schema"); schema.IsObject() {
		req.Schema = json.RawMessage(schema.Raw)
	}
	return req, nil
}

func (st *step) complete(body gjson.Result) (any, error) {
	req, err := readRequest(body)
	if err != nil {
		return nil, err
	}
	role := memory.RoleAux
	if body.Get("model").Str == memory.RoleAgent {
		role = memory.RoleAgent
	}
	reply, err := st.model(role).Complete(st.ctx, req)
	if err != nil {
		return nil, err
	}
	message, finish := object{"role": "assistant", "content": reply.Message.Text}, "stop"
	var calls []object
	for i, c := range reply.Message.Calls {
		calls = append(calls, object{"index": i, "id": cmp.Or(c.ID, fmt.Sprint("call-", i)), "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}})
		message["tool_calls"], finish = calls, "tool_calls"
	}
	if reply.Truncated {
		finish = "length"
	}
	kind, part := "chat.completion", "message"
	if body.Get("stream").Bool() {
		kind, part = "chat.completion.chunk", "delta"
	}
	return object{
		"id": "agentrt", "object": kind, "created": 1, "model": role, "usage": usage(reply.Usage),
		"choices": []object{{"index": 0, "finish_reason": finish, part: message}},
	}, nil
}

func (st *step) embed(body gjson.Result) (any, error) {
	var texts []string
	for _, text := range body.Get("input").Array() {
		if text.Type != gjson.String {
			return nil, errors.New("the method asked to embed tokens: send text")
		}
		texts = append(texts, text.Str)
	}
	found, err := st.embedder.Embed(st.ctx, texts)
	data := make([]object, len(found.Vectors))
	for i, vector := range found.Vectors {
		if n := body.Get("dimensions").Int(); n > 0 && n != int64(len(vector)) {
			return nil, fmt.Errorf("the method asked for %d dimensions, and the embedding model gives %d", n, len(vector))
		}
		data[i] = object{"object": "embedding", "index": i, "embedding": vector}
	}
	return object{"object": "list", "model": memory.RoleEmbed, "data": data, "usage": usage(found.Usage)}, err
}

func usage(u agent.Usage) object {
	return object{"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Input + u.Output}
}
