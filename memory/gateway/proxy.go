package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/internal/stream"
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// proxy returns the handler of all that is under /v1/.
func (g *Gateway) proxy() http.HandlerFunc {
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Path, r.Out.URL.RawPath = strings.TrimPrefix(r.In.URL.Path, "/v1"), strings.TrimPrefix(r.In.URL.RawPath, "/v1")
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			r.SetURL(g.upstream)
			for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				if values := r.In.Header[name]; values != nil { // ReverseProxy has removed them
					r.Out.Header[name] = values
				}
			}
		},
		Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
			return g.forward(r, callerOf(r), strings.TrimPrefix(r.URL.Path, strings.TrimSuffix(g.upstream.Path, "/")))
		}),
		BufferPool: buffers{},
		ErrorLog:   log.New(io.Discard, "", 0), // it only tells of streams that a side has closed
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if _, ours := errors.AsType[*refusal](err); !ours && r.Context().Err() == nil {
				err = refuse(http.StatusBadGateway, "the upstream could not be reached: %s", withoutKeys(err.Error(), keysOf(r)))
				g.warn("a request failed", err)
			} else if !ours {
				panic(http.ErrAbortHandler) // the client has gone
			}
			g.fail(w, err)
		},
	}
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.upstream == nil:
			g.fail(w, refuse(http.StatusNotImplemented, "this gateway has no upstream: set Options.Upstream"))
		case slices.Contains(strings.FieldsFunc(r.URL.Path, func(c rune) bool { return c == '/' || c == '\\' || c == ';' }), ".."):
			g.fail(w, refuse(http.StatusBadRequest, "the path may not leave /v1/"))
		case r.URL.Path == "/v1/responses" && r.Header.Get("Upgrade") != "" && r.Method == http.MethodGet:
			// At this status, and no other, Codex turns to HTTP at once.
			g.fail(w, refuse(http.StatusUpgradeRequired, "a WebSocket would get no memory: send the request by POST"))
		default:
			w.Header()["Content-Type"] = nil // or one would be guessed where the upstream gives none
			proxy.ServeHTTP(w, r)
		}
	}
}

// RoundTrip sends a request to its own URL. If that ends in /chat/completions, /responses or /v1/messages,
// the request is advised and recorded. The caller is trusted to name the tenant.
func (g *Gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	route := ""
	if at := max(strings.LastIndex(r.URL.Path, "/chat/completions"), strings.LastIndex(r.URL.Path, "/responses")); at >= 0 {
		route = r.URL.Path[at:]
	} else if strings.HasSuffix(r.URL.Path, "/v1/messages") {
		route = "/messages"
	}
	out := r.Clone(r.Context())
	out.Header = http.Header{}
	for name, values := range r.Header { // a program may have spelt a name in any case
		for _, value := range values {
			out.Header.Add(name, value)
		}
	}
	who, err := readCaller(out.Header, "")
	var response *http.Response
	if err == nil {
		response, err = g.forward(out, who, route)
	} else if r.Body != nil {
		_ = r.Body.Close() // nothing more is wanted of it
	}
	if _, ours := errors.AsType[*refusal](err); !ours {
		return response, err
	}
	// An SDK would retry an error, and shows a status.
	response = &http.Response{Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}, Request: r}
	status, body := g.describe(err, response.Header)
	response.StatusCode, response.Status = status, strconv.Itoa(status)+" "+http.StatusText(status)
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return response, nil
}

var advisedRoutes = map[string]stream.API{"/chat/completions": stream.Chat, "/responses": stream.Responses, "/messages": stream.Messages}

// forward sends r, which it may change. route is its path below the provider's base URL.
func (g *Gateway) forward(r *http.Request, who caller, route string) (response *http.Response, err error) {
	var x *exchange
	var echoed string
	if api, ok := advisedRoutes[route]; ok && r.Method == http.MethodPost && r.Body != nil && r.Body != http.NoBody {
		room := reservation{total: &g.buffered}
		defer room.release()
		out := newOutgoing()
		defer out.release()
		if x, err = g.advise(r, who, api, out, &room); err != nil {
			return nil, err
		}
		if out.attach(r); x != nil && x.echoed {
			echoed = "instructions"
		}
	} else if strings.HasPrefix(route, "/responses/") && (r.Method == http.MethodGet || strings.HasSuffix(route, "/cancel")) {
		if echoed = "instructions"; strings.HasSuffix(route, "/input_items") {
			echoed = "text"
		}
	}
	if x == nil {
		g.metrics.passed.Add(1)
	}
	maps.DeleteFunc(r.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, headerPrefix) })
	if echoed != "" && r.Header.Get("Accept-Encoding") != "" {
		r.Header.Set("Accept-Encoding", "identity")
	}
	response, err = g.opts.Transport.RoundTrip(r)
	if err != nil && r.Context().Err() == nil {
		g.metrics.unreachable.Add(1)
	}
	if x != nil {
		g.watch(x, response)
	}
	if err == nil && echoed != "" && response.StatusCode == http.StatusOK && cmp.Or(response.Header.Get("Content-Encoding"), "identity") == "identity" {
		response.Body = &echoFilter{ReadCloser: response.Body, key: `"` + echoed + `"`, empty: map[string]string{"instructions": "null", "text": `""`}[echoed]}
		response.ContentLength = -1
		response.Header.Del("Content-Length")
	}
	return response, err
}

// advise reads r's body into out, and adds the advice. The exchange is nil if there is nothing to record.
func (g *Gateway) advise(r *http.Request, who caller, api stream.API, out *outgoing, room *reservation) (x *exchange, err error) {
	out.data, err = room.read(out.data, r.Body, r.ContentLength)
	if err != nil && r.RequestURI != "" { // closing a server's body would wait for the rest of it
		return nil, err
	}
	if _ = r.Body.Close(); err != nil {
		return nil, err
	}
	began := time.Now()
	body, err := room.decode(out.data, r.Header.Get("Content-Encoding"))
	if errors.Is(err, errTooLarge) {
		return nil, err
	}
	req := readRequest(api, body, who, r)
	if req == nil {
		return nil, nil
	}
	defer func() { g.metrics.nanoseconds.Add(int64(time.Since(began))) }()
	if g.metrics.requests.Add(1); req.side {
		g.metrics.side.Add(1)
	}
	x, advice := g.resolve(r.Context(), req)
	if x != nil {
		acceptReadable(r.Header)
	}
	if advice == "" {
		return x, nil
	}
	g.metrics.advised.Add(1)
	if x.advised = true; x.carried {
		return x, nil
	}
	x.carried, x.echoed = req.advisesInInput(), api == stream.Responses && !req.advisesInInput()
	s := req.spliceOf(advice)
	r.Header.Del("Content-Encoding")
	out.data = slices.Replace(body, s.start, s.end, s.text...)
	return x, nil
}
