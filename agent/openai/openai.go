package openai

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
	"github.com/agentrt-go/agentrt/internal/stream"
)

// A Client is an [agent.Model] and an [agent.Embedder] for one model. It is safe for concurrent
// use and keeps its connections alive, so make one and share it.
type Client struct {
	settings settings
	server   *provider.Server
	quirks   atomic.Uint32 // a set of quirk
}

// New checks config and returns its client. It sends nothing.
func New(config Config) (*Client, error) {
	s, err := resolve(config)
	if err == nil {
		err = s.Ready()
	}
	if err != nil {
		return nil, err
	}
	c := &Client{settings: s, server: newServer(s, config)}
	c.quirks.Store(uint32(s.knownQuirks()))
	return c, nil
}

// Complete asks for the next assistant message. Its error is the context's, or an [*agent.Fault].
// What the model itself got wrong, such as an empty reply or a call that the server cannot parse, is
// no error. With req.OnDelta the reply is streamed, with the guarantees of [agent.Stream].
func (c *Client) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	req, err := c.settings.Prepare(req)
	if err != nil {
		return agent.Response{}, err
	}
	for quirks := quirk(c.quirks.Load()); ; {
		reply, err := agent.Stream(ctx, agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
			return c.attempt(ctx, req, quirks)
		}), req)
		if err == nil {
			c.quirks.Or(uint32(quirks)) // only a success shows that a guess was right
		}
		learned := c.settings.quirkBehind(err, req)
		if learned&^quirks == 0 {
			return reply, err
		}
		quirks |= learned
	}
}

func (c *Client) attempt(ctx context.Context, req agent.Request, quirks quirk) (agent.Response, error) {
	s := &c.settings
	x, write, read := provider.Exchange{Path: "chat/completions", API: stream.Chat}, s.chatRequest, s.chatReply
	if s.Responses {
		x, write, read = provider.Exchange{Path: "responses", API: stream.Responses}, s.responsesRequest, s.responsesReply
	}
	start := time.Now()
	if quirks&noStream != 0 {
		req.OnDelta = nil
	} else if quirks&opensThinking != 0 && req.OnDelta != nil {
		req.OnDelta = thinkingFirst(req.OnDelta)
	}
	req.Messages = strictHistory(s.placeImages(req.Messages, quirks), quirks)
	x.Body, x.OnDelta = write(req, quirks), req.OnDelta
	body, err := c.server.Post(ctx, x)
	if fault, ok := errors.AsType[*agent.Fault](err); ok && fault.Kind == provider.UnreadableCall {
		return s.Mistake(fault, time.Since(start)), nil
	} else if err != nil {
		return agent.Response{}, err
	}
	reply, fault := read(body)
	reply.Usage, reply.Cost = s.charge(body, false)
	reply.Model, reply.Latency = provider.Text(body.Get("model")), time.Since(start)
	if m := reply.Message; fault == nil && strings.TrimSpace(m.Text) == "" && len(m.Calls) == 0 && !reply.Truncated && reply.UnreadableCall == "" && !endedNormally(body) {
		fault = s.Fault(agent.FaultTransient, 0, "the reply has neither text nor tool calls")
	}
	if fault != nil {
		fault.Usage, fault.Cost = reply.Usage, reply.Cost
		return agent.Response{}, fault
	}
	if beginsInThinking(reply.Message.Text) {
		c.quirks.Or(uint32(opensThinking))
	}
	return reply, nil
}

// endedNormally reports whether the model itself ended a reply. An empty one is then its own choice.
func endedNormally(body gjson.Result) bool {
	return slices.Contains([]string{"stop", "end_turn", "eos", "eos_token"}, body.Get("choices.0.finish_reason").Str) || body.Get("status").Str == "completed"
}
