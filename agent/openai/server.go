package openai

import (
	"context"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
	"github.com/agentrt-go/agentrt/internal/stream"
)

func newServer(s settings, config Config) *provider.Server {
	server := provider.NewServer(s.Settings, provider.Config(config))
	options := []option.RequestOption{
		option.WithBaseURL(s.Endpoint + "/"), option.WithHTTPClient(server.HTTP), option.WithMaxRetries(0), option.WithMiddleware(limitErrors),
	}
	if s.Provider == provider.Azure {
		options = append(options, option.WithHeader("Api-Key", s.Key))
	} else if s.Key != "" {
		options = append(options, option.WithAPIKey(s.Key))
	}
	server.Send = sender(options).send
	server.Charge = func(body gjson.Result) (agent.Usage, *float64) { return s.charge(body, false) }
	return server
}

// limitErrors bounds the only bodies that the SDK reads itself.
func limitErrors(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	res, err := next(req)
	if err == nil && res.StatusCode >= 400 {
		res.Body = http.MaxBytesReader(nil, res.Body, stream.MaxBody)
	}
	return res, err
}

type sender []option.RequestOption

// send posts a request through the SDK. The response, if there is one, is returned whatever its
// status, because the SDK's errors lose most providers' words.
//
// The SDK's root package registers the types of every API when a program starts, which adds 13 MB that
// the linker cannot prune, and its NewClient would send OpenAI's key, organisation and custom headers to
// any address. So only the Responses service is linked, and each request is given its own path and body.
func (options sender) send(ctx context.Context, path string, request []byte) (res *http.Response, err error) {
	toPath := func(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		req.URL.Path, req.URL.RawPath = strings.TrimSuffix(req.URL.Path, "responses")+path, ""
		return next(req)
	}
	service := responses.ResponseService{Options: options}
	_, err = service.New(ctx, responses.ResponseNewParams{},
		option.WithRequestBody("application/json", request), option.WithResponseBodyInto(&res), option.WithMiddleware(toPath))
	return res, err
}
