package openai

import (
	"cmp"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
)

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
	return s.Description, err
}

// settings are a checked Config.
type settings struct {
	Description
	provider    provider
	name        string // Config.Model
	key         string
	effort      string
	maxOutput   int
	temperature *float64
	hosts       []string
}

func resolve(config Config) (settings, error) {
	getenv := config.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	name := strings.TrimSpace(config.Model)
	p, model, err := findProvider(name, config.BaseURL != "")
	if err != nil {
		return settings{}, err
	}
	endpoint, err := p.endpoint(cmp.Or(config.BaseURL, p.moved(getenv)))
	if err != nil {
		return settings{}, err
	}
	key := strings.TrimSpace(cmp.Or(config.Key, getenv(p.keyVariable)))
	price, window := lookUp(p.name, model)
	s := settings{
		Description: Description{
			Provider: p.name, Model: model, Endpoint: endpoint,
			KeyVariable: p.keyVariable, KeySet: key != "", Local: p.local, Billed: p.billed,
			Price: cmp.Or(config.Price, price), ContextWindow: window,
		},
		provider: p, name: name, key: key,
		effort:    strings.ToLower(strings.TrimSpace(config.Effort)),
		maxOutput: config.MaxOutput, temperature: config.Temperature, hosts: slices.Clone(config.Hosts),
	}
	if err := s.check(config.Timeout); err != nil {
		return settings{}, input.Errorf("model %s: %w", name, err)
	}
	return s, nil
}

// check refuses settings that the provider would refuse or, worse, ignore.
func (s settings) check(timeout time.Duration) error {
	efforts := []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	switch {
	case s.effort != "" && !slices.Contains(efforts, s.effort):
		return input.Unknown("effort", s.effort, efforts)
	case s.Provider == anthropic && s.effort != "" && s.effort != "none":
		return input.Errorf("Anthropic's compatible endpoint ignores the effort; leave it out, or use openrouter/anthropic/…")
	case len(s.hosts) > 0 && s.Provider != openRouter:
		return input.Errorf("only openrouter/ models can be pinned to hosts; leave the hosts out")
	case s.maxOutput < 0 || timeout < 0:
		return input.Errorf("the output cap and the time-out cannot be negative; leave them out for the default")
	case s.temperature != nil && !(*s.temperature >= 0 && *s.temperature <= 2):
		return input.Errorf("the temperature is %v, and must be from 0 to 2", *s.temperature)
	}
	for p := s.Price; p != nil; p = p.Long {
		for _, rate := range []float64{p.Input, p.Output, p.Cached, p.CacheWrite} {
			if rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0) {
				return input.Errorf("a price is %v, and must be US dollars per million tokens, 0 or more", rate)
			}
		}
	}
	return nil
}

// ready refuses what Describe lets pass and a call cannot do without.
func (s settings) ready() error {
	switch {
	case s.Endpoint == "":
		return input.Errorf("model %s: set %s to your resource's address, such as https://NAME.openai.azure.com", s.name, s.provider.urlVariable)
	case !s.KeySet && !s.Local:
		return input.Errorf("model %s needs a key: set %s in the environment or in .env", s.name, s.KeyVariable)
	case strings.ContainsFunc(s.key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return input.Errorf("the key in %s has a space, a line break or a non-ASCII character in it; copy it again", s.KeyVariable)
	}
	return nil
}
