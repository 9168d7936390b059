package openai

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
)

// The limits on a provider's answer. The longest real replies are under 2 MiB and 10 levels deep.
const (
	maxBody  = 32 << 20
	maxDepth = 200
)

// A server is one provider's endpoint.
type server struct {
	settings settings
	options  []option.RequestOption
	timeout  time.Duration
	secret   secret
	reached  atomic.Bool // it has answered at least once
}

func newServer(s settings, given *http.Client, timeout time.Duration) *server {
	client := http.Client{Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 20 * time.Second,
		MaxIdleConnsPerHost: 4096, // one for each conversation, where the default keeps two
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute}, // finds connections that died in a laptop's sleep
	}}
	if given != nil {
		client = *given
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	options := []option.RequestOption{
		option.WithBaseURL(s.Endpoint + "/"), option.WithHTTPClient(&client), option.WithMaxRetries(0), option.WithMiddleware(limitBody),
	}
	if s.Provider == azure {
		options = append(options, option.WithHeader("Api-Key", s.key))
	} else if s.key != "" {
		options = append(options, option.WithAPIKey(s.key))
	}
	return &server{settings: s, options: options, timeout: timeout, secret: newSecret(s.key)}
}

func limitBody(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	res, err := next(req)
	if err == nil {
		res.Body = http.MaxBytesReader(nil, res.Body, maxBody)
	}
	return res, err
}

// send posts a request through the SDK. The response, if there is one, is returned whatever its status.
//
// The SDK's root package registers the types of every API when a program starts, which adds 13 MB that
// the linker cannot prune, and its NewClient would send OpenAI's key, organisation and custom headers to
// any address. So only the Responses service is linked, and each request is given its own path and body.
func (s *server) send(ctx context.Context, path string, request []byte) (res *http.Response, err error) {
	toPath := func(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		req.URL.Path, req.URL.RawPath = strings.TrimSuffix(req.URL.Path, "responses")+path, ""
		return next(req)
	}
	service := responses.ResponseService{Options: s.options}
	_, err = service.New(ctx, responses.ResponseNewParams{},
		option.WithRequestBody("application/json", request), option.WithResponseBodyInto(&res), option.WithMiddleware(toPath))
	return res, err
}

// post returns a JSON object that reports no error and holds no key.
func (s *server) post(ctx context.Context, path string, request []byte) (gjson.Result, error) {
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()

	// The SDK's errors lose most providers' words, so the response is read here whatever its status.
	var data []byte
	res, err := s.send(limited, path, request)
	if res != nil {
		s.reached.Store(true)
		data, err = io.ReadAll(res.Body)
		res.Body.Close()
	}
	switch {
	case err == nil && res != nil:
		return s.read(res, string(data), path)
	case ctx.Err() != nil:
		return gjson.Result{}, ctx.Err()
	case res != nil && res.StatusCode >= 300:
		return s.read(res, "", path)
	case limited.Err() != nil:
		return gjson.Result{}, s.settings.fault(agent.FaultTransient, 0, fmt.Sprintf("no reply within %v", s.timeout))
	}
	return gjson.Result{}, s.broken(err)
}

func (s *server) read(res *http.Response, data, path string) (gjson.Result, error) {
	data = strings.TrimPrefix(strings.ToValidUTF8(data, "\uFFFD"), "\uFEFF")
	body := parse(s.secret.hideInReply(data))
	failure := failureIn(body)
	if res.StatusCode < 300 && body.IsObject() && !failure.Exists() {
		return body, nil
	}

	data = s.secret.hide(data)
	if res.StatusCode < 300 && !failure.Exists() {
		return gjson.Result{}, s.settings.fault(agent.FaultTransient, res.StatusCode, fmt.Sprintf("the reply is not a whole JSON object: %.200q", strings.TrimSpace(data)))
	}
	fault := s.settings.classify(res.StatusCode, res.Header, data)
	if status := res.StatusCode; status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status/100 == 3 {
		fault.Message += fmt.Sprintf(" [check the model's name and the address, %s/%s]", s.settings.Endpoint, path)
	}
	fault.Usage, fault.Cost = s.settings.charge(body, false)
	return gjson.Result{}, fault
}

// broken explains a request that got no whole response.
func (s *server) broken(err error) *agent.Fault {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return s.settings.fault(agent.FaultRejected, 0, fmt.Sprintf("the reply is larger than the limit of %d MiB", maxBody>>20))
	}
	op, isOp := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	cause := s.secret.hide(fmt.Sprint(err))
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) || isOp && (op.Op == "dial" || op.Op == "proxyconnect") {
		message := oneLine(fmt.Sprintf("cannot reach %s: %s", s.settings.Endpoint, cause))
		return &agent.Fault{Kind: agent.FaultTransient, Message: message, Unreached: !s.reached.Load()}
	}
	return s.settings.fault(agent.FaultTransient, 0, "the connection broke: "+cause)
}

// parse returns the JSON value in data, or none if it is not valid or is nested beyond maxDepth.
func parse(data string) gjson.Result {
	for i, depth, quoted := 0, 0, false; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return gjson.Result{}
			}
		}
	}
	if !gjson.Valid(data) {
		return gjson.Result{}
	}
	return gjson.Parse(data)
}

// text returns a value as a string of its own, which does not keep the whole body in memory.
func text(value gjson.Result) string { return strings.Clone(value.String()) }
