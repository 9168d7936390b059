package anthropic

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
	"github.com/agentrt-go/agentrt/internal/input"
)

const defaultOutput = 16384

// Config names a model and says how to call it. Only Model is required.
type Config struct {
	// Model is a name such as "claude-sonnet-5-5", with or without "anthropic/" before it.
	Model string
	// BaseURL replaces the address in ANTHROPIC_BASE_URL, or Anthropic's own.
	BaseURL string
	// Key replaces the key in ANTHROPIC_API_KEY.
	Key string

	// Effort is how much the model thinks: none, low, medium, high, xhigh or max. Empty leaves it to the
	// model. Older models take a number of tokens instead: 1,024 for low, and four times as many for
	// each step up, but at most three quarters of MaxOutput.
	Effort string
	// MaxOutput caps the tokens of a reply, thinking included. The API needs a cap, so zero means 16,384.
	MaxOutput int
	// Temperature, when set, is always sent. Newer models refuse any.
	Temperature *float64
	// Price replaces the table's.
	Price *agent.Price

	// Timeout bounds one request. Zero means ten minutes.
	Timeout time.Duration
	// StallTimeout is how long a stream that has begun may be silent. Zero means five minutes.
	StallTimeout time.Duration
	// HTTPClient sends the requests. Redirects are never followed, whatever its policy.
	HTTPClient *http.Client
	// Getenv looks up the key and the address. Nil means os.Getenv.
	Getenv func(string) string
}

func (c Config) shared() provider.Config {
	name := strings.TrimSpace(c.Model)
	if prefix, _, _ := strings.Cut(name, "/"); !strings.EqualFold(prefix, provider.Anthropic) {
		name = provider.Anthropic + "/" + name
	}
	return provider.Config{
		Model: name, BaseURL: c.BaseURL, Key: c.Key, Effort: c.Effort, MaxOutput: cmp.Or(c.MaxOutput, defaultOutput), Temperature: c.Temperature,
		Price: c.Price, Timeout: c.Timeout, StallTimeout: c.StallTimeout, HTTPClient: c.HTTPClient, Getenv: c.Getenv,
	}
}

// Check returns the error that [New] would, except that it needs no key.
func (c Config) Check() error {
	_, err := resolve(c)
	return err
}

// settings are a checked Config.
type settings struct{ provider.Settings }

func resolve(config Config) (settings, error) {
	shared, err := provider.Resolve(config.shared(), true)
	switch s := (settings{shared}); {
	case err != nil:
		return s, err
	case s.Effort == "minimal":
		return s, input.Errorf("model %s: Claude has no minimal effort; use low, or none", s.Name)
	case s.thinks() && s.Listed.ThinkingBudget && s.thinkingBudget(s.MaxOutput) == 0:
		return s, input.Errorf("model %s: an output cap of %d leaves no room to think; raise it to 2048 or more, or leave the effort out", s.Name, s.MaxOutput)
	default:
		return s, nil
	}
}

func (s *settings) thinks() bool { return s.Effort != "" && s.Effort != "none" }

// thinkingBudget returns the tokens that an older model may think for, or 0 if the API's least do not fit.
func (s *settings) thinkingBudget(maxOutput int) int {
	const least = 1024
	budget := map[string]int{"low": least, "medium": 4 * least, "high": 16 * least, "xhigh": 64 * least, "max": 256 * least}[s.Effort]
	if budget = min(budget, maxOutput*3/4); budget < least {
		return 0
	}
	return budget
}
