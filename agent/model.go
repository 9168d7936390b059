package agent

import (
	"context"
	"encoding/json"
	"time"
)

// A Model answers a conversation. It is safe for concurrent use and keeps no state between calls.
// A failure that the provider explained is a [*Fault].
type Model interface {
	Complete(ctx context.Context, req Request) (Response, error)
}

// ModelFunc makes a Model of a function.
type ModelFunc func(ctx context.Context, req Request) (Response, error)

// Complete calls f.
func (f ModelFunc) Complete(ctx context.Context, req Request) (Response, error) { return f(ctx, req) }

// An Embedder turns texts into vectors. It is safe for concurrent use.
type Embedder interface {
	Embed(ctx context.Context, texts []string) (Embeddings, error)
}

// Embeddings holds one vector for each text, in the order of the texts.
type Embeddings struct {
	Vectors [][]float32 `json:"vectors"`
	Usage   Usage       `json:"usage"`
	Cost    *float64    `json:"cost_usd"` // nil when unknown
}

// Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one entry of a conversation.
type Message struct {
	Role      Role   `json:"role"`
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"` // for people; the provider gets Raw back
	Calls     []Call `json:"calls,omitempty"`
	// Images follow the text of a user's message or of a tool's result.
	Images []Image `json:"images,omitempty"`

	// CallID and IsError belong to a tool's result.
	CallID  string `json:"call_id,omitempty"`
	IsError bool   `json:"is_error,omitempty"`

	// Raw is an assistant message in the provider's own form, so that reasoning fields and
	// signatures go back untouched. Only the Model that wrote it reads it. The ids and arguments in
	// Calls take precedence over those in Raw, because the loop may have repaired them.
	Raw json.RawMessage `json:"raw,omitempty"`
}

// System returns a system message.
func System(text string) Message { return Message{Role: RoleSystem, Text: text} }

// User returns a user message.
func User(text string) Message { return Message{Role: RoleUser, Text: text} }

// A Call is a model's request to run a tool.
type Call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"` // as the model wrote them, which may not be valid JSON
}

// A Request asks for the next assistant message. A Model does not change it.
type Request struct {
	Messages []Message  `json:"messages"`
	Tools    []ToolSpec `json:"tools,omitempty"`

	// MaxOutput, when positive, lowers the model's cap on output tokens for this request.
	MaxOutput int `json:"max_output,omitempty"`
	// Temperature is a preference. A temperature that the user gave the model wins, and it is left
	// out for a model that would refuse it.
	Temperature *float64 `json:"temperature,omitempty"`
	// Schema is a JSON Schema for the reply's text. It is a preference too: a Model may ignore it, and
	// a server that does not know the form may reject the request.
	Schema json.RawMessage `json:"schema,omitempty"`

	// OnDelta, when set, asks for the reply as it is written. A Model may ignore it, which [Stream]
	// makes up for. One that streams calls it for one delta at a time and not after Complete has
	// returned, and returns the same Response as it would have without.
	OnDelta func(Delta) `json:"-"`
}

// A Response is an assistant message and what it took to get it.
type Response struct {
	Message   Message  `json:"message"`
	Truncated bool     `json:"truncated,omitempty"` // the cap on output cut it off
	Model     string   `json:"model,omitempty"`     // as the provider names it
	Usage     Usage    `json:"usage"`
	Cost      *float64 `json:"cost_usd"` // nil when unknown
	// UnreadableCall, when not empty, says why a call that the model wrote could not be parsed. That
	// is the model's own mistake and not a fault, so the loop tells the model and goes on.
	UnreadableCall string `json:"unreadable_call,omitempty"`
	// Latency is how long the successful attempt took, without waits and retries.
	Latency time.Duration `json:"latency_ns,omitempty"`
}

// Usage counts tokens. Cached and CacheWrite are parts of Input; Reasoning is part of Output.
type Usage struct {
	Input      int `json:"input_tokens"`
	Cached     int `json:"cached_tokens"`
	CacheWrite int `json:"cache_write_tokens,omitempty"`
	Output     int `json:"output_tokens"`
	Reasoning  int `json:"reasoning_tokens"`
}

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		Cached:     u.Cached + v.Cached,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		Output:     u.Output + v.Output,
		Reasoning:  u.Reasoning + v.Reasoning,
	}
}
