package connect

import (
	"slices"

	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/harness"
)

// Worker is [OpenAI] for a machine that plays other people's runs, where the run chooses each model's
// address. A provider's key is sent only to that provider, as always. AGENTRT_API_KEY, the key for your own
// servers, is sent only to the servers at baseURLs. Any other server is called with no key.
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
