// Package connect connects a [harness.Runtime] to model providers. It is a separate package so that the
// harness links no vendor's SDK.
package connect

import (
	"cmp"
	"strings"

	"github.com/agentrt-go/agentrt/agent/anthropic"
	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/harness"
)

// OpenAI returns a Connect for every provider of package agent/openai. Models named anthropic/ go
// through package agent/anthropic. Keys are looked up with getenv, such as os.Getenv.
func OpenAI(getenv func(string) string) func(harness.Model) (harness.Connection, error) {
	return func(m harness.Model) (harness.Connection, error) {
		config := openai.Config{
			Model: m.Name, BaseURL: m.BaseURL, Effort: m.Effort, MaxOutput: m.MaxOutput, Temperature: m.Temperature, Hosts: m.Hosts, Price: m.Price, Getenv: getenv,
		}
		if provider, _, _ := strings.Cut(strings.TrimSpace(m.Name), "/"); strings.EqualFold(provider, "anthropic") && m.BaseURL == "" {
			return claude(config)
		}
		d, err := openai.Describe(config)
		if err != nil {
			return harness.Connection{}, err
		}
		c := harness.Connection{Price: d.Price, Hosted: !d.Local, Billed: d.Billed, Context: d.ContextWindow}
		if client, err := openai.New(config); err != nil {
			c.Unusable = err
		} else {
			c.Model, c.Embedder = client, client
		}
		return c, nil
	}
}

func claude(config openai.Config) (harness.Connection, error) {
	own := anthropic.Config{Model: config.Model, Effort: config.Effort, MaxOutput: config.MaxOutput, Temperature: config.Temperature, Price: config.Price, Getenv: config.Getenv}
	config.Effort = "" // the compatible endpoint has none, and is described only for the price and the context
	d, err := openai.Describe(config)
	if err = cmp.Or(err, own.Check()); err != nil {
		return harness.Connection{}, err
	}
	c := harness.Connection{Price: d.Price, Hosted: true, Context: d.ContextWindow}
	if client, err := anthropic.New(own); err != nil {
		c.Unusable = err
	} else {
		c.Model = client
	}
	return c, nil
}
