// Package gateway gives any agent a [store.Store], by standing between it and its model's provider.
//
// It adds advice to the end of the system text of Chat Completions, Responses and Anthropic Messages, and
// records the conversation in the background. All other bytes pass as they came. A request never
// waits for the store's writer, and goes on without advice if the store cannot be read.
//
// A [Gateway] is an [http.Handler] for agents in any language, and an [http.RoundTripper] for a Go
// program on any SDK. Both read the request headers X-Agentrt-Tenant, X-Agentrt-Subject and
// X-Agentrt-Conversation, and set the response headers X-Agentrt-Conversation and X-Agentrt-Arm. The file
// openapi.yaml describes the Handler's routes.
package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory/store"
)

// The limits. Providers accept bodies of 32 to 50 MB.
const (
	maxBody     = 64 << 20
	maxBuffered = 1 << 30 // of all the bodies that wait for the upstream's answer
	maxRequests = 4096
	// What is still to be recorded.
	maxQueued      = 4096
	maxQueuedBytes = 256 << 20
)

const (
	headerPrefix       = "X-Agentrt-"
	headerTenant       = headerPrefix + "Tenant"
	headerSubject      = headerPrefix + "Subject"
	headerConversation = headerPrefix + "Conversation"
	headerToken        = headerPrefix + "Token"
	headerArm          = headerPrefix + "Arm"
)

// Options are a Gateway's settings. The zero value suits a RoundTripper.
type Options struct {
	// Upstream is the provider's base URL, which ends where a client's /v1 would. The Handler needs it.
	// The RoundTripper sends each request to its own URL.
	Upstream string
	// Transport reaches the provider. Nil means one like [http.DefaultTransport], with more connections.
	Transport http.RoundTripper
	// Tokens maps each secret token to its tenant. If there are any, the Handler wants one in the header
	// X-Agentrt-Token. If there are none, it serves only programs on this machine.
	Tokens map[string]string
	// MCP, if not nil, makes a stateless handler for /agentrt/mcp of the tools that one request may use.
	MCP func(tools []agent.Tool) http.Handler
	// StoreTimeout is how long a request waits for its advice. Zero means one second.
	StoreTimeout time.Duration
	// LowPriority makes recording give way to requests when the processors are busy, on Linux. It records on
	// threads of its own, which end at Close. Leave it unset if the program starts processes with Pdeathsig from
	// threads that it has not locked, because those could end too.
	LowPriority bool
	// Log gets what goes wrong, and never a header or a body. Nil means [slog.Default].
	Log *slog.Logger
}

// A Gateway is safe for concurrent use. Any number of them may share a store.
type Gateway struct {
	store    *store.Store
	opts     Options
	upstream *url.URL
	tokens   map[[sha256.Size]byte]string
	routes   *http.ServeMux
	// shared says that other machines may have answered a conversation's last request.
	shared bool

	systemTexts sharedTexts

	threads  threads
	breaker  breaker
	queue    queue
	metrics  metrics
	buffered atomic.Int64
	erasures atomic.Int64 // the store's count, as it was last read
	warned   atomic.Int64 // when the last warning was logged
}

// New returns a Gateway on s, which must stay open until [Gateway.Close] has returned.
func New(s *store.Store, o Options) (*Gateway, error) {
	o.StoreTimeout, o.Log = cmp.Or(o.StoreTimeout, time.Second), cmp.Or(o.Log, slog.Default())
	if o.Transport == nil {
		o.Transport = newTransport()
	}
	g := &Gateway{store: s, opts: o, tokens: map[[sha256.Size]byte]string{}, shared: strings.HasPrefix(s.String(), "postgres://")}
	if o.Upstream != "" {
		u, err := url.Parse(o.Upstream) // the error would quote any key in it
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.Fragment != "" {
			return nil, input.Errorf("the upstream must be an http or https URL with no user or password, such as https://api.openai.com/v1")
		}
		g.upstream = u
	}
	for token, tenant := range o.Tokens {
		if len(token) < shortestToken || tenant == "" || !validName(tenant) {
			return nil, input.Errorf("each token needs at least %d characters and a tenant, and the one for %.40q has not", shortestToken, tenant)
		}
		g.tokens[sha256.Sum256([]byte(token))] = tenant
	}
	g.routes = g.newRoutes()
	g.queue.start(g.recordPatiently, o.LowPriority)
	return g, nil
}

// Close waits until all that was answered is recorded, or ctx ends. Its error says how much was not.
// Stop sending requests first: later ones still pass, and are not recorded.
func (g *Gateway) Close(ctx context.Context) error {
	if transport, ok := g.opts.Transport.(*ownTransport); ok {
		transport.CloseIdleConnections()
	}
	return g.queue.close(ctx)
}

// ServeHTTP serves the provider's API under /v1/, and the gateway's own routes.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/healthz" {
		g.routes.ServeHTTP(w, r)
		return
	}
	r, refused := g.admit(r)
	open := g.metrics.open.Add(1)
	defer g.metrics.open.Add(-1)
	if refused == nil && open > maxRequests {
		refused = refuse(http.StatusServiceUnavailable, "%d requests are open, which is the limit: try again, or run more gateways", maxRequests)
	}
	if refused != nil {
		g.fail(w, refused)
		return
	}
	g.routes.ServeHTTP(w, r)
}

// warn logs at most one line in ten seconds, as a store that is down fails for every request.
func (g *Gateway) warn(message string, err error) {
	if last, now := g.warned.Load(), time.Now().Unix(); now-last >= 10 && g.warned.CompareAndSwap(last, now) {
		g.opts.Log.Warn(message, "error", err)
	}
}
