package connect

import (
	"slices"

	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/harness"
)

// Worker is [OpenAI] for a machine that plays other people's runs, and so is told its models'
// addresses. A provider's key goes only to that provider, as ever. The key for servers of one's own,
// AGENTRT_API_KEY, goes only to those at baseURLs: any other is called with no key.
func Worker(getenv func(string) string, baseURLs ...string) func(harness.Model) (harness.Connection, error) {
	noKeys := func(string) string { return "" }
	endpoint := func(baseURL string) string {
		d, _ := openai.Describe(openai.Config{Model: "any", BaseURL: baseURL, Getenv: noKeys}) // a bad address matches no good one
		return d.Endpoint
	}
	return func(m harness.Model) (harness.Connection, error) {
		if m.BaseURL != "" && !slices.ContainsFunc(baseURLs, func(own string) bool { return endpoint(own) == endpoint(m.BaseURL) }) {
			return OpenAI(noKeys)(m)
		}
		return OpenAI(getenv)(m)
	}
}
