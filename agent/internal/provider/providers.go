package provider

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
)

// The providers.
const (
	OpenAI     = "openai"
	Azure      = "azure"
	OpenRouter = "openrouter"
	DeepSeek   = "deepseek"
	Gemini     = "gemini"
	Anthropic  = "anthropic"
	Ollama     = "ollama"
	AnyServer  = "base-url"
)

// A provider is where a family of models is served, and under which variables.
type provider struct {
	name        string
	keyVariable string
	urlVariable string
	url         string
	responses   bool // speaks the Responses API rather than Chat Completions
	billed      bool
	local       bool
}

func providers() []provider {
	return []provider{
		{name: OpenAI, keyVariable: "OPENAI_API_KEY", urlVariable: "OPENAI_BASE_URL", url: "https://api.openai.com/v1", responses: true},
		{name: Azure, keyVariable: "AZURE_OPENAI_API_KEY", urlVariable: "AZURE_OPENAI_ENDPOINT", responses: true},
		{name: OpenRouter, keyVariable: "OPENROUTER_API_KEY", urlVariable: "OPENROUTER_BASE_URL", url: "https://openrouter.ai/api/v1", billed: true},
		{name: DeepSeek, keyVariable: "DEEPSEEK_API_KEY", urlVariable: "DEEPSEEK_BASE_URL", url: "https://api.deepseek.com"},
		{name: Gemini, keyVariable: "GEMINI_API_KEY", urlVariable: "GEMINI_BASE_URL", url: "https://generativelanguage.googleapis.com/v1beta/openai"},
		{name: Anthropic, keyVariable: "ANTHROPIC_API_KEY", urlVariable: "ANTHROPIC_BASE_URL", url: "https://api.anthropic.com"},
		{name: Ollama, keyVariable: "OLLAMA_API_KEY", urlVariable: "OLLAMA_HOST", url: "http://127.0.0.1:11434", local: true},
	}
}

// findProvider returns the provider of a model, and the name that the provider knows it by.
func findProvider(name string, ownServer bool) (provider, string, error) {
	if name == "" {
		return provider{}, "", input.Errorf("no model is named; name one, such as openai/gpt-5.4-mini")
	}
	if ownServer {
		return provider{name: AnyServer, keyVariable: "AGENTRT_API_KEY", local: true}, name, nil
	}
	prefix, model, cut := strings.Cut(name, "/")
	var known []string
	for _, p := range providers() {
		if strings.EqualFold(p.name, prefix) {
			if model == "" {
				return provider{}, "", input.Errorf("%q names a provider but no model; write %s/NAME", name, p.name)
			}
			return p, model, nil
		}
		known = append(known, p.name)
	}
	if !cut {
		return provider{}, "", input.Errorf("model %.200q names no provider; write PROVIDER/NAME, where PROVIDER is one of %s, or give --base-url",
			name, strings.Join(known, ", "))
	}
	return provider{}, "", input.Errorf("model %.200q: %w. For a server of your own, give --base-url", name, input.Unknown("provider", prefix, known))
}

// moved returns the address in the provider's variable, if any.
func (p provider) moved(getenv func(string) string) string {
	if p.urlVariable == "" {
		return ""
	}
	return strings.TrimSpace(getenv(p.urlVariable))
}

// endpoint returns the base URL that an address stands for, read as the provider's own tools read
// it. An error does not quote the address, which may hold a secret.
func (p provider) endpoint(address string) (string, error) {
	if address = cmp.Or(address, p.url); address == "" {
		return "", nil
	}
	address = strings.TrimSpace(address)
	bare := p.name == Ollama && !strings.Contains(address, "://")
	if bare {
		address = "http://" + address
	}
	source := cmp.Or(p.urlVariable, "the base URL")
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return "", input.Errorf("%s must be an address that starts with http:// or https://, such as http://localhost:8080/v1", source)
	}
	if u.User != nil || u.RawQuery != "" && p.name != Azure {
		return "", input.Errorf("%s may hold no user, password or query, because it is stored and shown; put the key in %s", source, p.keyVariable)
	}
	if bare {
		u.Host = net.JoinHostPort(cmp.Or(u.Hostname(), "127.0.0.1"), cmp.Or(u.Port(), "11434"))
	}
	path := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions")
	switch p.name {
	case Azure: // the portal shows whole request URLs
		path, _, _ = strings.Cut(path+"/", "/openai/")
		path = strings.TrimSuffix(path, "/") + "/openai/v1"
	case Ollama, Anthropic:
		path = strings.TrimSuffix(path, "/v1") + "/v1"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: path}).String(), nil
}
