package openai

import (
	"net/http"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/internal/prices"
)

// PricesDate is the day on which the price table was made. `agentrt prices` prints the table.
const PricesDate = prices.Date

// Config names a model and says how to call it. Only Model is required.
type Config struct {
	// Model is "provider/name", such as "openai/gpt-5.4-mini" or "openrouter/z-ai/glm-5.3-flash".
	// With BaseURL it is sent whole, whatever it begins with.
	Model string
	// BaseURL is any OpenAI-compatible server, such as "http://localhost:8080/v1".
	BaseURL string
	// Key replaces the key in the provider's variable. With BaseURL that variable is
	// AGENTRT_API_KEY, and no key is needed.
	Key string

	// Effort is how much the model reasons: none, minimal, low, medium, high, xhigh or max. Empty
	// leaves it to the provider.
	Effort string
	// ReasoningSummary asks OpenAI or Azure for a summary of the model's reasoning, which they otherwise
	// do not show. OpenAI gives it only to verified organisations.
	ReasoningSummary bool
	// MaxOutput caps the tokens of a reply, reasoning included. Zero leaves it to the provider.
	MaxOutput int
	// Temperature, when set, is always sent.
	Temperature *float64
	// Hosts pins an OpenRouter model to these hosts, in order of preference, with no fallback.
	Hosts []string
	// Price replaces the table's. It prices the calls for which the provider reports no cost.
	Price *agent.Price

	// Timeout bounds one request. Zero means ten minutes.
	Timeout time.Duration
	// StallTimeout is how long a stream that has begun may be silent. Zero means five minutes, because
	// some models reason for minutes without a word.
	StallTimeout time.Duration
	// HTTPClient sends the requests. Redirects are never followed, whatever its policy.
	HTTPClient *http.Client
	// Getenv looks up keys and endpoints. Nil means os.Getenv.
	Getenv func(string) string
}

// A Description is what can be told about a model without calling it. It holds no key.
type Description struct {
	Provider string // such as "openai"; "base-url" for Config.BaseURL
	Model    string // the name that is sent
	Endpoint string // the base URL; empty for Azure until its variable is set

	KeyVariable string // where the key is looked for
	KeySet      bool   // whether there is one, there or in Config.Key
	// Local is true for Ollama and for Config.BaseURL, which need neither a key nor a price.
	Local bool
	// Billed is true if the provider reports what each call cost.
	Billed bool

	Price         *agent.Price // Config.Price, else the table's; nil when unknown
	ContextWindow int          // the most input tokens; 0 when unknown
}

// Describe checks config and tells what it resolves to. It needs no key and no network.
func Describe(config Config) (Description, error) {
	s, err := resolve(config)
	return Description(s.Description), err
}

// settings are a checked Config.
type settings struct {
	provider.Settings
	summary bool
}

func resolve(config Config) (settings, error) {
	s, err := provider.Resolve(provider.Config(config), false)
	switch {
	case err != nil:
		return settings{}, err
	case s.Provider == provider.Anthropic && s.Effort != "" && s.Effort != "none":
		return settings{}, input.Errorf("model %s: Anthropic's compatible endpoint ignores the effort; leave it out, or use package agent/anthropic", s.Name)
	case config.ReasoningSummary && !s.Responses:
		return settings{}, input.Errorf("model %s: only openai/ and azure/ models summarise their reasoning on request; leave that out", s.Name)
	}
	return settings{s, config.ReasoningSummary}, nil
}
