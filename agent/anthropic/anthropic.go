// Package anthropic calls Claude through Anthropic's Messages API. It links no SDK.
//
// A [Client] has prompts cached, sends signed thinking back untouched, streams, and reads images. The
// key goes to its own address only, and is removed from whatever comes back. It makes one attempt, and
// says by the kind of its [agent.Fault] whether another could pass. Package agent/retry makes the others.
package anthropic

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
	"github.com/agentrt-go/agentrt/internal/stream"
)

// A Client is an [agent.Model] for one model. It is safe for concurrent use and keeps its connections
// alive, so make one and share it.
type Client struct {
	settings      settings
	server        *provider.Server
	noTemperature atomic.Bool // the model has refused a request's preferred temperature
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
	c := &Client{settings: s, server: provider.NewServer(s.Settings, config.shared())}
	c.server.Send, c.server.Charge = c.send, s.charge
	return c, nil
}

func (c *Client) send(ctx context.Context, path string, request []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.settings.Endpoint+"/"+path, bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Anthropic-Version", "2023-06-01")
	req.Header.Set("X-Api-Key", c.settings.Key)
	return c.server.HTTP.Do(req)
}

var (
	temperatureRefused = regexp.MustCompile(`\btemperature\b`)
	thinkingRefused    = regexp.MustCompile("(?i)invalid .?(signature|data).? in .?(redacted_)?thinking|thinking.? blocks .{0,60}cannot be modified")
)

// Complete asks for the next assistant message. Its error is the context's, or an [*agent.Fault].
// With req.OnDelta the reply is streamed, with the guarantees of [agent.Stream].
//
// Newer models bind their thinking to all that came before it, and refuse it after a change there,
// such as a cleared result or a note for one turn. The request is then repeated without the earlier
// thinking. A refusal is free.
func (c *Client) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	req, err := c.settings.Prepare(req)
	if err != nil {
		return agent.Response{}, err
	}
	if c.noTemperature.Load() {
		req.Temperature = nil
	}
	for withThinking, droppedTemperature := true, false; ; {
		reply, err := agent.Stream(ctx, agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
			return c.attempt(ctx, req, withThinking)
		}), req)
		fault, _ := errors.AsType[*agent.Fault](err)
		switch refused := fault != nil && fault.Status == http.StatusBadRequest; {
		case refused && req.Temperature != nil && temperatureRefused.MatchString(fault.Message):
			req.Temperature, droppedTemperature = nil, true
		case refused && withThinking && thinkingRefused.MatchString(fault.Message):
			withThinking = false
		default:
			if err == nil && droppedTemperature {
				c.noTemperature.Store(true)
			}
			return reply, err
		}
	}
}

func (c *Client) attempt(ctx context.Context, req agent.Request, withThinking bool) (agent.Response, error) {
	s, start := &c.settings, time.Now()
	body, err := c.server.Post(ctx, provider.Exchange{Path: "messages", Body: s.request(req, withThinking), OnDelta: req.OnDelta, API: stream.Messages})
	if fault, ok := errors.AsType[*agent.Fault](err); ok && fault.Kind == provider.UnreadableCall {
		return s.Mistake(fault, time.Since(start)), nil
	} else if err != nil {
		return agent.Response{}, err
	}
	reply, fault := s.reply(body, withThinking)
	reply.Usage, reply.Cost = s.charge(body)
	if fault != nil {
		fault.Usage, fault.Cost = reply.Usage, reply.Cost
		return agent.Response{}, fault
	}
	reply.Model, reply.Latency = provider.Text(body.Get("model")), time.Since(start)
	return reply, nil
}
