// Package provider is what the clients of all model providers share: their addresses and keys, the
// transport, the reading of errors and streams, and prices. A client adds its API's requests and replies.
package provider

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
	"github.com/agentrt-go/agentrt/internal/prices"
)

// Config has the fields of openai.Config, which describes them.
type Config struct {
	Model, BaseURL, Key string

	Effort           string
	ReasoningSummary bool
	MaxOutput        int
	Temperature      *float64
	Hosts            []string
	Price            *agent.Price

	Timeout, StallTimeout time.Duration
	HTTPClient            *http.Client
	Getenv                func(string) string
}

// Description has the fields of openai.Description, which describes them.
type Description struct {
	Provider, Model, Endpoint, KeyVariable string
	KeySet, Local, Billed                  bool
	Price                                  *agent.Price
	ContextWindow                          int
}

// Settings are a checked Config.
type Settings struct {
	Description
	Name        string // Config.Model
	Key         string
	Responses   bool // the provider speaks the Responses API
	Effort      string
	MaxOutput   int
	Temperature *float64
	Hosts       []string
	Listed      prices.Model // zero if the table does not have the model

	urlVariable string
}

// Resolve checks config. It needs no key. A base URL makes the model one of any OpenAI-compatible
// server, unless moved says that it only moves the provider that the name begins with.
func Resolve(config Config, moved bool) (Settings, error) {
	getenv := config.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	name := strings.TrimSpace(config.Model)
	p, model, err := findProvider(name, config.BaseURL != "" && !moved)
	if err != nil {
		return Settings{}, err
	}
	if config.BaseURL != "" {
		p.urlVariable = ""
	}
	endpoint, err := p.endpoint(cmp.Or(config.BaseURL, p.moved(getenv)))
	if err != nil {
		return Settings{}, err
	}
	key := strings.TrimSpace(cmp.Or(config.Key, getenv(p.keyVariable)))
	listed, found := prices.Find(p.name + "/" + model)
	if found && config.Price == nil {
		config.Price = priceOf(listed.Rates)
		if listed.Long != nil {
			config.Price.LongFrom, config.Price.Long = listed.LongFrom, priceOf(*listed.Long)
		}
	}
	s := Settings{
		Description: Description{
			Provider: p.name, Model: model, Endpoint: endpoint,
			KeyVariable: p.keyVariable, KeySet: key != "", Local: p.local, Billed: p.billed,
			Price: config.Price, ContextWindow: listed.Context,
		},
		Name: name, Key: key, Responses: p.responses, Listed: listed, urlVariable: p.urlVariable,
		Effort:    strings.ToLower(strings.TrimSpace(config.Effort)),
		MaxOutput: config.MaxOutput, Temperature: config.Temperature, Hosts: slices.Clone(config.Hosts),
	}
	if err := s.check(min(config.Timeout, config.StallTimeout)); err != nil {
		return Settings{}, input.Errorf("model %s: %w", name, err)
	}
	return s, nil
}

func priceOf(r prices.Rates) *agent.Price {
	return &agent.Price{Input: r.Input, Output: r.Output, Cached: r.Cached, CacheWrite: r.CacheWrite}
}

// check refuses settings that the provider would refuse or, worse, ignore.
func (s Settings) check(timeout time.Duration) error {
	efforts := []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	switch {
	case s.Effort != "" && !slices.Contains(efforts, s.Effort):
		return input.Unknown("effort", s.Effort, efforts)
	case len(s.Hosts) > 0 && s.Provider != OpenRouter:
		return input.Errorf("only openrouter/ models can be pinned to hosts; leave the hosts out")
	case s.MaxOutput < 0 || timeout < 0:
		return input.Errorf("the output cap and the time-out cannot be negative; leave them out for the default")
	case s.Temperature != nil && !(*s.Temperature >= 0 && *s.Temperature <= 2):
		return input.Errorf("the temperature is %v, and must be from 0 to 2", *s.Temperature)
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

// Ready refuses what Describe lets pass and a call cannot do without.
func (s Settings) Ready() error {
	switch {
	case s.Endpoint == "":
		return input.Errorf("model %s: set %s to your resource's address, such as https://NAME.openai.azure.com", s.Name, s.urlVariable)
	case !s.KeySet && !s.Local:
		return input.Errorf("model %s needs a key: set %s in the environment or in .env", s.Name, s.KeyVariable)
	case strings.ContainsFunc(s.Key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return input.Errorf("the key in %s has a space, a line break or a non-ASCII character in it; copy it again", s.KeyVariable)
	}
	return nil
}
