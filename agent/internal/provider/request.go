package provider

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
)

// Prepare refuses a request that no provider would take. In the copy that it returns, images have
// their true media types, and the temperature is one that may be sent.
func (s *Settings) Prepare(req agent.Request) (agent.Request, error) {
	reject := func(format string, args ...any) (agent.Request, error) {
		return req, &agent.Fault{Kind: agent.FaultRejected, Message: fmt.Sprintf(format, args...)}
	}
	for _, t := range req.Tools {
		if len(t.Parameters) > 0 && !gjson.ValidBytes(t.Parameters) {
			return reject("the parameters of tool %s are not valid JSON", t.Name)
		}
	}
	if t := req.Temperature; s.Temperature != nil || t != nil && (math.IsNaN(*t) || math.IsInf(*t, 0)) {
		req.Temperature = nil
	}
	copied := false
	for i, m := range req.Messages {
		if len(m.Images) == 0 {
			continue
		}
		if m.Role != agent.RoleUser && m.Role != agent.RoleTool {
			return reject("message %d has an image and the role %s; only a user's message or a tool's result may have one", i, m.Role)
		}
		if !copied {
			req.Messages, copied = slices.Clone(req.Messages), true
		}
		req.Messages[i].Images = nil
		for _, given := range m.Images {
			image, err := agent.NewImage(given.Data)
			if err != nil {
				return reject("message %d: %v", i, err)
			}
			req.Messages[i].Images = append(req.Messages[i].Images, image)
		}
	}
	return req, nil
}

// Sampling returns the cap on output, or 0, and the temperature, or nil, to send with req.
func (s *Settings) Sampling(req agent.Request) (int, *float64) {
	limit := s.MaxOutput
	if req.MaxOutput > 0 && (limit == 0 || req.MaxOutput < limit) {
		limit = req.MaxOutput
	}
	return limit, cmp.Or(s.Temperature, req.Temperature)
}

// Mistake returns the reply that stands for a server's failure to parse its own model's call.
func (s *Settings) Mistake(fault *agent.Fault, latency time.Duration) agent.Response {
	reply := agent.Response{Message: agent.Message{Role: agent.RoleAssistant}, UnreadableCall: fault.Message, Usage: fault.Usage, Cost: fault.Cost, Latency: latency}
	if reply.Cost == nil && reply.Usage == (agent.Usage{}) && (s.Price != nil || s.Billed) {
		reply.Cost = new(0.0) // as for any refusal that reports no charge
	}
	return reply
}
