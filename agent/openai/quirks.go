package openai

import (
	"errors"
	"regexp"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
)

// A quirk is a model's refusal of something that we send unasked. The name of an Azure deployment
// or of a proxied model does not tell, so a client also learns quirks from refusals, which are
// free. What the user set is never dropped.
type quirk uint32

const (
	noTemperature   quirk = 1 << iota // refuses a request's preferred temperature
	noMaxTokens                       // wants max_completion_tokens
	noReasoning                       // refuses to include encrypted reasoning
	alternating                       // wants the user and the assistant to take turns
	noSystem                          // has no system role
	shortIDs                          // wants ids of nine letters or digits
	noStream                          // refuses to stream, as OpenAI does for some models and organisations
	noStreamOptions                   // refuses the request for a stream's usage
	noImages                          // reads text alone
	opensThinking                     // is no refusal: its text begins inside thinking
)

func (s *settings) knownQuirks() quirk {
	switch {
	case s.Local && templateThinks.MatchString(s.Model):
		return opensThinking
	case !s.Responses:
		return 0
	case strings.HasPrefix(s.Model, "gpt-4"), strings.HasPrefix(s.Model, "gpt-3"):
		return noReasoning
	case s.Effort == "none", s.Effort == "" && strings.HasPrefix(s.Model, "gpt-5.4"):
		return 0
	case s.Effort != "", strings.HasPrefix(s.Model, "gpt-5"):
		return noTemperature
	}
	return 0
}

var (
	temperatureRefused = regexp.MustCompile(`(?i)\btemperature\b|can handle the requested parameters`)
	streamRefused      = regexp.MustCompile(`(?i)\bstream(ing)?\b`)
	imageRefused       = regexp.MustCompile(`(?i)image|multi-?modal|vision|content.{0,40}\bstring\b`)
	// textOnly tells a model that reads no images from one that refuses a particular image.
	textOnly = regexp.MustCompile(`(?i)(not|only|n't) (be )?support|not a multi-?modal|no endpoints found|unknown variant|be a string|missing data required`)
)

// quirkBehind returns the quirk that explains err, or 0.
func (s *settings) quirkBehind(err error, req agent.Request) quirk {
	fault, ok := errors.AsType[*agent.Fault](err)
	if !ok || fault.Status == 0 { // only a refusal is free, and a stream that fails under way is none
		return 0
	}
	switch kind := fault.Kind; {
	case kind == agent.FaultTransient && hasImages(req.Messages) && strings.Contains(err.Error(), "image input is not supported"):
		return noImages // llama-server says it with the status of an outage
	case kind != agent.FaultFatal && kind != agent.FaultRejected:
		return 0
	case req.Temperature != nil && temperatureRefused.MatchString(err.Error()):
		return noTemperature
	case s.Provider == provider.AnyServer && strings.Contains(err.Error(), "Unsupported parameter: 'max_tokens'"):
		return noMaxTokens
	case s.Responses && strings.Contains(err.Error(), "Encrypted content is not supported"):
		return noReasoning
	case provider.OrderRefused.MatchString(err.Error()):
		return alternating
	case provider.SystemRefused.MatchString(err.Error()):
		return noSystem
	case provider.IDRefused.MatchString(err.Error()):
		return shortIDs
	case req.OnDelta != nil && strings.Contains(err.Error(), "stream_options"):
		return noStreamOptions
	case req.OnDelta != nil && streamRefused.MatchString(err.Error()):
		return noStream
	case hasImages(req.Messages) && imageRefused.MatchString(err.Error()) && textOnly.MatchString(err.Error()):
		return noImages
	}
	return 0
}

// sampling returns the cap on output, or 0, and the temperature, or nil, to send with req.
func (s *settings) sampling(req agent.Request, quirks quirk) (int, *float64) {
	if quirks&noTemperature != 0 {
		req.Temperature = nil
	}
	return s.Sampling(req)
}

// templateThinks matches open models whose chat template may write the opening tag of their thinking.
var templateThinks = regexp.MustCompile(`(?i)deepseek-r1|qwq|thinking|minimax-m|qwen-?3\.\d`)

// beginsInThinking reports whether a reply's text begins with thinking that no tag opened.
func beginsInThinking(text string) bool {
	split := agent.Message{Text: text}.SplitThinking()
	first, _, _ := strings.Cut(split.Reasoning, "\n\n")
	return first != "" && strings.HasPrefix(strings.TrimSpace(text), first)
}

// thinkingFirst puts back the tag that a chat template wrote, so that the text up to the closing tag
// is not streamed as speech. It does not if the server separates the reasoning, or if the text may
// begin with a tag of its own. If no closing tag comes, [agent.Stream] corrects the listener.
func thinkingFirst(listener func(agent.Delta)) func(agent.Delta) {
	begun := false
	return func(d agent.Delta) {
		if text := strings.TrimSpace(d.Text); !begun && text != "" {
			if begun = true; d.Kind == agent.DeltaText && !strings.ContainsRune("<[◁", []rune(text)[0]) {
				listener(agent.Delta{Kind: agent.DeltaText, Text: "<think>"})
			}
		}
		listener(d)
	}
}
