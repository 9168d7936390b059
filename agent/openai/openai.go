package openai

import (
	"cmp"
	"context"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
)

// A Client is an [agent.Model] and an [agent.Embedder] for one model. It is safe for concurrent
// use and keeps its connections alive, so make one and share it.
type Client struct {
	settings settings
	server   *server
	quirks   atomic.Uint32 // a set of quirk
}

// New checks config and returns its client. It sends nothing.
func New(config Config) (*Client, error) {
	s, err := resolve(config)
	if err == nil {
		err = s.ready()
	}
	if err != nil {
		return nil, err
	}
	c := &Client{settings: s, server: newServer(s, config.HTTPClient, cmp.Or(config.Timeout, 10*time.Minute))}
	c.quirks.Store(uint32(s.knownQuirks()))
	return c, nil
}

// Complete asks for the next assistant message. Its error is the context's, or an [*agent.Fault].
// What the model itself got wrong, such as an empty reply or a call that the server cannot parse, is
// no error.
func (c *Client) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	for _, t := range req.Tools {
		if len(t.Parameters) > 0 && !gjson.ValidBytes(t.Parameters) {
			return agent.Response{}, &agent.Fault{Kind: agent.FaultRejected, Message: "the parameters of tool " + t.Name + " are not valid JSON"}
		}
	}
	if t := req.Temperature; c.settings.temperature != nil || t != nil && (math.IsNaN(*t) || math.IsInf(*t, 0)) {
		req.Temperature = nil
	}
	for quirks := quirk(c.quirks.Load()); ; {
		reply, err := c.attempt(ctx, req, quirks)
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
	path, write, read := "chat/completions", s.chatRequest, s.chatReply
	if s.provider.responses {
		path, write, read = "responses", s.responsesRequest, s.responsesReply
	}
	start := time.Now()
	req.Messages = strictHistory(req.Messages, quirks)
	body, err := c.server.post(ctx, path, write(req, quirks))
	if fault, ok := errors.AsType[*agent.Fault](err); ok && fault.Kind == unreadableCall {
		return s.mistake(fault, time.Since(start)), nil
	} else if err != nil {
		return agent.Response{}, err
	}
	reply, fault := read(body)
	reply.Usage, reply.Cost = s.charge(body, false)
	reply.Model, reply.Latency = text(body.Get("model")), time.Since(start)
	if m := reply.Message; fault == nil && strings.TrimSpace(m.Text) == "" && len(m.Calls) == 0 && !reply.Truncated && reply.UnreadableCall == "" && !endedNormally(body) {
		fault = s.fault(agent.FaultTransient, 0, "the reply has neither text nor tool calls")
	}
	if fault != nil {
		fault.Usage, fault.Cost = reply.Usage, reply.Cost
		return agent.Response{}, fault
	}
	reply.Message = reply.Message.SplitThinking()
	return reply, nil
}

// endedNormally reports whether the model itself ended a reply. An empty one is then its own choice.
func endedNormally(body gjson.Result) bool {
	return slices.Contains([]string{"stop", "end_turn", "eos", "eos_token"}, body.Get("choices.0.finish_reason").Str) || body.Get("status").Str == "completed"
}

// mistake returns the reply that stands for a server's failure to parse its own model's call.
func (s *settings) mistake(fault *agent.Fault, latency time.Duration) agent.Response {
	reply := agent.Response{Message: agent.Message{Role: agent.RoleAssistant}, UnreadableCall: fault.Message, Usage: fault.Usage, Cost: fault.Cost, Latency: latency}
	if reply.Cost == nil && reply.Usage == (agent.Usage{}) && (s.Price != nil || s.Billed) {
		reply.Cost = new(0.0) // as for any refusal that reports no charge
	}
	return reply
}

// A quirk is a model's refusal of something that we send unasked. The name of an Azure deployment
// or of a proxied model does not tell, so a client also learns quirks from refusals, which are
// free. What the user set is never dropped.
type quirk uint32

const (
	noTemperature quirk = 1 << iota // refuses a request's preferred temperature
	noMaxTokens                     // wants max_completion_tokens
	noReasoning                     // refuses to include encrypted reasoning
	alternating                     // wants the user and the assistant to take turns
	noSystem                        // has no system role
	shortIDs                        // wants ids of nine letters or digits
)

func (s *settings) knownQuirks() quirk {
	switch {
	case !s.provider.responses:
		return 0
	case strings.HasPrefix(s.Model, "gpt-4"), strings.HasPrefix(s.Model, "gpt-3"):
		return noReasoning
	case s.effort == "none", s.effort == "" && strings.HasPrefix(s.Model, "gpt-5.4"):
		return 0
	case s.effort != "", strings.HasPrefix(s.Model, "gpt-5"):
		return noTemperature
	}
	return 0
}

var temperatureRefused = regexp.MustCompile(`(?i)\btemperature\b|can handle the requested parameters`)

// quirkBehind returns the quirk that explains err, or 0.
func (s *settings) quirkBehind(err error, req agent.Request) quirk {
	switch kind := agent.FaultOf(err); {
	case kind != agent.FaultFatal && kind != agent.FaultRejected:
		return 0
	case req.Temperature != nil && temperatureRefused.MatchString(err.Error()):
		return noTemperature
	case s.Provider == anyServer && strings.Contains(err.Error(), "Unsupported parameter: 'max_tokens'"):
		return noMaxTokens
	case s.provider.responses && strings.Contains(err.Error(), "Encrypted content is not supported"):
		return noReasoning
	case orderRefused.MatchString(err.Error()):
		return alternating
	case systemRefused.MatchString(err.Error()):
		return noSystem
	case idRefused.MatchString(err.Error()):
		return shortIDs
	}
	return 0
}

// sampling returns the cap on output, or 0, and the temperature, or nil, to send with req.
func (s *settings) sampling(req agent.Request, quirks quirk) (int, *float64) {
	limit := s.maxOutput
	if req.MaxOutput > 0 && (limit == 0 || req.MaxOutput < limit) {
		limit = req.MaxOutput
	}
	if quirks&noTemperature != 0 {
		return limit, s.temperature
	}
	return limit, cmp.Or(s.temperature, req.Temperature)
}
