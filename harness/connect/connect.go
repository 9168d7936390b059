// Package connect connects a [harness.Runtime] to model providers. It is a separate package so that the
// harness links no vendor's SDK.
package connect

import (
	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/harness"
)

// OpenAI returns a Connect for every provider of package agent/openai. Keys are looked up with
// getenv, such as os.Getenv.
func OpenAI(getenv func(string) string) func(harness.Model) (harness.Connection, error) {
	return func(m harness.Model) (harness.Connection, error) {
		config := openai.Config{
			Model: m.Name, BaseURL: m.BaseURL, Effort: m.Effort, MaxOutput: m.MaxOutput, Temperature: m.Temperature, Hosts: m.Hosts, Price: m.Price, Getenv: getenv,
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
