package agenttest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
)

// Handler serves model as an OpenAI-compatible endpoint, under any path prefix.
//
// Chat Completions carry the reply's usage, or an estimate of four bytes a token if it has none,
// and its cost as the billed figure if it has one. Embeddings come from model if it is an
// [agent.Embedder], and otherwise from [Embedder]. An [*agent.Fault] becomes the HTTP error that a
// provider would send; any other error is a 400, so that a broken script is not retried. A request
// for a stream gets one, in which any text that model gives to the request's OnDelta is sent at once.
func Handler(model agent.Model) http.Handler {
	embedder, ok := model.(agent.Embedder)
	if !ok {
		embedder = Embedder{}
	}
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in wireRequest
		body := buffers.Get().(*bytes.Buffer)
		body.Reset()
		size, err := body.ReadFrom(r.Body)
		if err == nil {
			err = json.Unmarshal(body.Bytes(), &in)
		}
		buffers.Put(body)

		ctx := context.WithValue(r.Context(), modelNameKey{}, in.Model)
		var out object
		switch {
		case strings.HasSuffix(r.URL.Path, "/chat/completions") && err == nil && in.Stream:
			if err = (&chunkWriter{w: w}).serve(ctx, model, in, int(size)); err == nil {
				return
			}
		case strings.HasSuffix(r.URL.Path, "/chat/completions") && err == nil:
			out, err = complete(ctx, model, in, int(size))
		case strings.HasSuffix(r.URL.Path, "/embeddings") && err == nil:
			out, err = embed(ctx, embedder, in)
		case err == nil:
			err = &agent.Fault{Kind: agent.FaultFatal, Status: http.StatusNotFound, Message: "agenttest does not serve " + r.URL.Path}
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			out = fail(w, err)
		}
		_ = json.NewEncoder(w).Encode(out) // the client may have gone
	})
}

type modelNameKey struct{}

// ModelName returns the model that a request to a [Handler] asked for, so that one script can play
// several roles. Outside a Handler it is empty.
func ModelName(ctx context.Context) string {
	name, _ := ctx.Value(modelNameKey{}).(string)
	return name
}

type object = map[string]any

type wireRequest struct {
	Model    string        `json:"model"`
	Messages []wireMessage `json:"messages"`
	Tools    []struct {
		Function agent.ToolSpec `json:"function"`
	} `json:"tools"`
	MaxTokens           int      `json:"max_tokens"`
	MaxCompletionTokens int      `json:"max_completion_tokens"`
	Temperature         *float64 `json:"temperature"`
	Input               []string `json:"input"`
	Stream              bool     `json:"stream"`
}

type wireMessage struct {
	Role      agent.Role  `json:"role"`
	Content   wireContent `json:"content"`
	Reasoning string      `json:"reasoning_content,omitempty"`
	Calls     []wireCall  `json:"tool_calls,omitempty"`
	CallID    string      `json:"tool_call_id,omitempty"`
}

// wireContent is a string or, in a request with images, a list of parts.
type wireContent struct {
	text   string
	images []agent.Image
}

func (c wireContent) MarshalJSON() ([]byte, error) { return json.Marshal(c.text) }

func (c *wireContent) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Text  string
		Image struct{ URL string } `json:"image_url"`
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		c.text += part.Text
		if mediaType, encoded, ok := strings.Cut(strings.TrimPrefix(part.Image.URL, "data:"), ";base64,"); ok {
			image, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil {
				return err
			}
			c.images = append(c.images, agent.Image{MediaType: mediaType, Data: image})
		}
	}
	return nil
}

type wireCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func (in wireRequest) request() agent.Request {
	req := agent.Request{
		Messages:    make([]agent.Message, len(in.Messages)),
		MaxOutput:   cmp.Or(in.MaxCompletionTokens, in.MaxTokens),
		Temperature: in.Temperature,
	}
	for i, m := range in.Messages {
		req.Messages[i] = agent.Message{Role: m.Role, Text: m.Content.text, Images: m.Content.images, Reasoning: m.Reasoning, CallID: m.CallID}
		for _, c := range m.Calls {
			req.Messages[i].Calls = append(req.Messages[i].Calls, agent.Call{ID: c.ID, Name: c.Function.Name, Arguments: c.Function.Arguments})
		}
	}
	for _, t := range in.Tools {
		req.Tools = append(req.Tools, t.Function)
	}
	return req
}

func complete(ctx context.Context, model agent.Model, in wireRequest, size int) (object, error) {
	reply, err := model.Complete(ctx, in.request())
	if err != nil {
		return nil, err
	}
	message := wireMessage{Role: agent.RoleAssistant, Content: wireContent{text: reply.Message.Text}, Reasoning: reply.Message.Reasoning}
	finish, written := "stop", len(reply.Message.Text)
	for _, c := range reply.Message.Calls {
		call := wireCall{ID: c.ID, Type: "function"}
		call.Function.Name, call.Function.Arguments = c.Name, c.Arguments
		message.Calls = append(message.Calls, call)
		finish, written = "tool_calls", written+len(c.Name)+len(c.Arguments)
	}
	if reply.Truncated {
		finish = "length"
	}
	return object{
		"object":  "chat.completion",
		"model":   cmp.Or(reply.Model, in.Model),
		"choices": []object{{"index": 0, "finish_reason": finish, "message": message}},
		"usage":   usage(cmp.Or(reply.Usage, agent.Usage{Input: size/4 + 1, Output: written/4 + 1}), reply.Cost),
	}, nil
}

func embed(ctx context.Context, embedder agent.Embedder, in wireRequest) (object, error) {
	out, err := embedder.Embed(ctx, in.Input)
	if err != nil {
		return nil, err
	}
	data := make([]object, len(out.Vectors))
	for i, vector := range out.Vectors {
		data[i] = object{"object": "embedding", "index": i, "embedding": vector}
	}
	return object{"object": "list", "model": in.Model, "data": data, "usage": usage(out.Usage, out.Cost)}, nil
}

func usage(u agent.Usage, cost *float64) object {
	out := object{
		"prompt_tokens":             u.Input,
		"completion_tokens":         u.Output,
		"total_tokens":              u.Input + u.Output,
		"prompt_tokens_details":     object{"cached_tokens": u.Cached, "cache_write_tokens": u.CacheWrite},
		"completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
	if cost != nil {
		out["cost"] = *cost
	}
	return out
}

// fail writes the status and headers for err, and returns the body.
func fail(w http.ResponseWriter, err error) object {
	fault, ok := errors.AsType[*agent.Fault](err)
	if !ok {
		fault = &agent.Fault{Kind: agent.FaultRejected, Message: err.Error()}
	}
	status, code := http.StatusBadRequest, "invalid_request_error"
	switch fault.Kind {
	case agent.FaultTransient:
		status, code = http.StatusServiceUnavailable, "server_error"
	case agent.FaultRateLimit:
		status, code = http.StatusTooManyRequests, "rate_limit_exceeded"
	case agent.FaultOverflow:
		code = "context_length_exceeded"
	case agent.FaultFatal:
		status, code = http.StatusUnauthorized, "invalid_api_key"
		if fault.Status == http.StatusTooManyRequests || fault.Status == http.StatusPaymentRequired {
			code = "insufficient_quota"
		}
	}
	if fault.RetryAfter > 0 {
		w.Header().Set("Retry-After-Ms", strconv.FormatInt(fault.RetryAfter.Milliseconds(), 10))
	}
	w.WriteHeader(cmp.Or(fault.Status, status))
	out := object{"error": object{"message": fault.Message, "type": code, "code": code}}
	if fault.Cost != nil || fault.Usage != (agent.Usage{}) {
		out["usage"] = usage(fault.Usage, fault.Cost)
	}
	return out
}
