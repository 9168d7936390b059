// Package testupstream is a scripted provider that speaks Chat Completions, Responses and Anthropic's
// Messages, streamed or not, well enough for real clients.
package testupstream

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
)

// A Request is one that the server got.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        string
}

// Get returns a value of the body, by gjson's path.
func (r Request) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// A Reply is a text or, if Tool is set, a call. Custom makes Arguments the free text of a custom tool.
type Reply struct {
	Text, Tool, Arguments string
	Custom                bool
	// Tokens is the input that the reply says it used. A large one makes a client compact its history.
	Tokens int
}

// A Server answers each request with what Script returns.
type Server struct {
	Script func(Request) Reply

	mu       sync.Mutex
	requests []Request
}

// Requests returns every request so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

type object = map[string]any

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req := Request{r.Method, r.URL.RequestURI(), r.Header, string(body)}
	s.mu.Lock()
	s.requests = append(s.requests, req)
	number := len(s.requests)
	s.mu.Unlock()
	write := map[string]func(Reply, int) (object, []object){"completions": chat, "responses": responses, "messages": messages}[path.Base(r.URL.Path)]
	if write == nil || r.Method != http.MethodPost {
		http.Error(w, `{"error": {"message": "not served"}}`, http.StatusNotFound)
		return
	}
	whole, events := write(s.Script(req), number)
	if !req.Get("stream").Bool() {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(whole) // the client may have gone
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name := event["type"]; name != nil {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		data, _ := json.Marshal(event) // it holds only text and numbers
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
	if whole["choices"] != nil {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

func with(base object, pairs ...any) object {
	out := object{}
	for key, value := range base {
		out[key] = value
	}
	for pair := range slices.Chunk(pairs, 2) {
		out[pair[0].(string)] = pair[1]
	}
	return out
}

func chat(r Reply, n int) (object, []object) {
	message, finish := object{"role": "assistant", "content": r.Text}, "stop"
	if r.Tool != "" {
		call := object{"index": 0, "id": fmt.Sprint("call_", n), "type": "function", "function": object{"name": r.Tool, "arguments": r.Arguments}}
		message["tool_calls"], finish = []object{call}, "tool_calls"
	}
	top := object{"id": fmt.Sprint("chatcmpl-", n), "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
	usage := object{"prompt_tokens": r.Tokens + 10, "completion_tokens": 5, "total_tokens": r.Tokens + 15}
	return with(top, "object", "chat.completion", "usage", usage, "choices", []object{{"index": 0, "message": message, "finish_reason": finish}}), []object{
		with(top, "choices", []object{{"index": 0, "delta": message}}),
		with(top, "usage", usage, "choices", []object{{"index": 0, "delta": object{}, "finish_reason": finish}}),
	}
}

func responses(r Reply, n int) (object, []object) {
	id := fmt.Sprint("item_", n)
	at := object{"item_id": id, "output_index": 0, "content_index": 0}
	item := object{"id": id, "status": "completed", "call_id": fmt.Sprint("call_", n), "name": r.Tool}
	var empty object
	var deltas []object
	switch part := (object{"type": "output_text", "text": r.Text, "annotations": []any{}}); {
	case r.Tool == "":
		item = object{"id": id, "status": "completed", "type": "message", "role": "assistant", "content": []object{part}}
		empty = with(item, "content", []any{})
		deltas = []object{with(at, "type", "response.content_part.added", "part", with(part, "text", "")), with(at, "type", "response.output_text.delta", "delta", r.Text)}
	case r.Custom:
		item = with(item, "type", "custom_tool_call", "input", r.Arguments)
		empty, deltas = with(item, "input", ""), []object{with(at, "type", "response.custom_tool_call_input.delta", "delta", r.Arguments)}
	default:
		item = with(item, "type", "function_call", "arguments", r.Arguments)
		empty, deltas = with(item, "arguments", ""), []object{with(at, "type", "response.function_call_arguments.delta", "delta", r.Arguments)}
	}
	begun := object{"id": fmt.Sprint("resp_", n), "object": "response", "created_at": 1, "model": "scripted", "status": "in_progress", "output": []any{}}
	whole := with(begun, "status", "completed", "output", []object{item}, "usage", object{
		"input_tokens": r.Tokens + 10, "output_tokens": 5, "total_tokens": r.Tokens + 15,
		"input_tokens_details": object{"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 0},
	})
	events := slices.Concat([]object{{"type": "response.created", "response": begun}, {"type": "response.output_item.added", "output_index": 0, "item": empty}},
		deltas, []object{{"type": "response.output_item.done", "output_index": 0, "item": item}, {"type": "response.completed", "response": whole}})
	for i, event := range events {
		event["sequence_number"] = i
	}
	return whole, events
}

func messages(r Reply, n int) (object, []object) {
	block, stop := object{"type": "text", "text": r.Text}, "end_turn"
	empty, delta := with(block, "text", ""), object{"type": "text_delta", "text": r.Text}
	if r.Tool != "" {
		block, stop = object{"type": "tool_use", "id": fmt.Sprint("toolu_", n), "name": r.Tool, "input": json.RawMessage(r.Arguments)}, "tool_use"
		empty, delta = with(block, "input", object{}), object{"type": "input_json_delta", "partial_json": r.Arguments}
	}
	usage := object{"input_tokens": r.Tokens + 10, "output_tokens": 5}
	begun := object{"id": fmt.Sprint("msg_", n), "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}
	return with(begun, "content", []object{block}, "stop_reason", stop), []object{
		{"type": "message_start", "message": begun}, {"type": "content_block_start", "index": 0, "content_block": empty},
		{"type": "content_block_delta", "index": 0, "delta": delta}, {"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage}, {"type": "message_stop"},
	}
}
