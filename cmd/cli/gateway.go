package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/cmd/internal/share"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory/gateway"
	"github.com/agentrt-go/agentrt/memory/store"
)

const (
	maxConnections = 8192
	// How long a gateway that was told to stop waits for open streams, and then for its store.
	drainStreams, drainQueue = 10 * time.Minute, 30 * time.Second
)

func (a *app) gatewayCommand() *cli.Command {
	return &cli.Command{
		Name: "gateway", Usage: "give any agent a memory, by standing between it and its provider",
		Description: "Point the agent's base URL at the gateway. It keeps its own key and model.\n\n" +
			"Example:\n  agentrt gateway --store team.db --upstream https://api.openai.com/v1",
		Flags: slices.Concat(category("Gateway",
			text("store", "the `STORE`: an SQLite file, which is made if need be, or a postgres:// address"),
			text("upstream", "the provider's base `URL`, which ends where a client's /v1 would"),
			&cli.StringFlag{Name: "listen", Value: "127.0.0.1:8400", Usage: "the `ADDRESS` to serve; any but loopback needs --tokens"},
			text("tokens", "a YAML `FILE` with lines of the form TENANT: [TOKEN, ...]; every request then needs a token"),
			&cli.Float64Flag{Name: "compare", Value: 0.1, Usage: "the `SHARE` of conversations that get no advice; 0 turns the comparison off"},
			&cli.DurationFlag{Name: "idle", Value: 10 * time.Minute, Usage: "finish and judge a conversation after this `DURATION` with no request or outcome"},
			number("memory-tokens", "add at most `N` tokens of advice", "3000"),
		), category("Learner",
			text("model", "the `MODEL` that draws lessons (default: a small one, if the upstream is OpenAI or OpenRouter and its key is set)"),
			text("embed-model", "an embedding `MODEL`, to choose lessons by meaning as well as by words"),
			text("base-url", "the `URL` of an OpenAI-compatible server, for --model and --embed-model"),
			text("budget", "stop learning once the store has spent this many `USD` in all, or none (default: 10)"),
			number("concurrency", "learn `N` conversations at once", "4"),
			list("price", "dollars per million tokens, as `INPUT,OUTPUT[,CACHED]`"),
			list("effort", "the learner's reasoning effort, as a `LEVEL`"),
			text("prompts", "a `DIR` of prompts that replace the built-in ones; see `agentrt prompts`"),
		)),
		Action: a.gateway,
	}
}

func (a *app) gateway(c *cli.Context) error {
	if _, err := arguments(c, 0, 0); err != nil {
		return err
	}
	switch {
	case c.String("store") == "" || c.String("upstream") == "":
		return input.Errorf("give --store and --upstream, as in: agentrt gateway --store team.db --upstream https://api.openai.com/v1")
	case c.Duration("idle") <= 0:
		return input.Errorf("--idle must be a positive duration, such as 10m")
	case c.IsSet("memory-tokens") && c.Int("memory-tokens") <= 0:
		return input.Errorf("--memory-tokens must be positive")
	}
	upstream, err := url.Parse(c.String("upstream"))
	if err != nil || upstream.Scheme != "http" && upstream.Scheme != "https" || upstream.Host == "" || upstream.User != nil {
		return input.Errorf("--upstream must be an http or https URL with no user or password, such as https://api.openai.com/v1")
	}
	tokens, err := readTokens(c.String("tokens"))
	if err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", c.String("listen"))
	if err != nil {
		return input.Errorf("--listen must be an address and a port, such as 127.0.0.1:8400: %w", err)
	} else if !address.IP.IsLoopback() && len(tokens) == 0 {
		return input.Errorf("other machines can reach %s, so it needs --tokens: a YAML file with lines of the form TENANT: [TOKEN]", c.String("listen"))
	} else if isAt(c.String("upstream"), address) || isAt(c.String("base-url"), address) {
		return input.Errorf("--upstream and --base-url must name a provider, and not the gateway itself")
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return input.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	options, err := a.gatewayLearner(c, upstream, address)
	if err != nil {
		return err
	}
	options.Compare, options.Idle, options.Tokens = c.Float64("compare"), c.Duration("idle"), c.Int("memory-tokens")
	options.Log = slog.New(slog.NewTextHandler(a.Stderr, nil))
	s, err := store.Open(c.Context, c.String("store"), options)
	if err != nil {
		return err
	}
	g, err := gateway.New(s, gateway.Options{Upstream: c.String("upstream"), Tokens: tokens, MCP: mcpHandler, LowPriority: true, Log: options.Log})
	if err != nil {
		return errors.Join(err, s.Close())
	}
	if a.getenv("GOGC") == "" {
		defer paceCollector()()
	}
	loadLessons(c.Context, s)
	if upstream.Path == "" || upstream.Path == "/" {
		a.log.say("warning: --upstream has no path, and most providers' end in /v1")
	}
	a.log.say("serving the store %s, in front of %s; Ctrl-C stops it", s, withoutSecrets(c.String("upstream")))
	if err = a.printf("http://%s/v1\n", listener.Addr()); err == nil {
		err = a.serveUntilStopped(c.Context, listener, g, options.Log)
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(c.Context), drainQueue)
	defer cancel()
	if err = errors.Join(err, g.Close(closing), s.Close()); err != nil && c.Err() != nil {
		a.log.say("agentrt: %v", err) // an interrupted command's error is not shown otherwise
	}
	return err
}

// gatewayLearner returns the store's options for learning. It picks a model unasked only at the upstream's
// own provider, so that conversations go to no company that the user has not named.
func (a *app) gatewayLearner(c *cli.Context, upstream *url.URL, self *net.TCPAddr) (o store.Options, err error) {
	if _, err := a.dotenv(); err != nil {
		return o, err
	}
	// In the agent's own shell, these lead to the gateway, which would then learn from its learner.
	getenv := a.Getenv
	redirected := map[string]string{}
	for name, base := range map[string]string{"OPENAI_BASE_URL": upstream.String(), "ANTHROPIC_BASE_URL": strings.TrimSuffix(upstream.String(), "/v1")} {
		if isAt(a.getenv(name), self) {
			redirected[name] = base
		}
	}
	a.Getenv = func(name string) string { return cmp.Or(redirected[name], getenv(name)) }
	provider := map[string]string{"api.openai.com": "openai/", "openrouter.ai": "openrouter/"}[upstream.Host]
	if !c.IsSet("model") && (provider == "" || !strings.HasPrefix(a.defaultModel(), provider) || c.IsSet("base-url")) {
		for _, flag := range []string{"base-url", "embed-model", "price", "effort", "prompts", "concurrency"} {
			if c.IsSet(flag) {
				return o, input.Errorf("--%s is for the learner, so name that with --model", flag)
			}
		}
		if budget, err := strconv.ParseFloat(c.String("budget"), 64); c.IsSet("budget") && c.String("budget") != "none" && (err != nil || !(budget >= 0)) {
			return o, input.Errorf("--budget must be a number of dollars, or none")
		}
		a.log.say("warning: no learner is configured, so conversations are queued and no lesson is drawn yet; --model names one")
		return o, nil
	}
	if o, err = a.learnerOptions(c); err == nil && o.Budget > 0 {
		a.log.say("learning stops once the store has spent $%g in all; --budget changes that", o.Budget)
	}
	return o, err
}

// isAt reports whether a URL leads to an address on this machine.
func isAt(base string, self *net.TCPAddr) bool {
	u, err := url.Parse(base)
	if err != nil || u.Port() != fmt.Sprint(self.Port) {
		return false
	}
	ip := net.ParseIP(strings.Replace(u.Hostname(), "localhost", "127.0.0.1", 1))
	return ip != nil && (ip.Equal(self.IP) || ip.IsLoopback() && (self.IP == nil || self.IP.IsUnspecified()))
}

// placeOrLimit matches what may be shown of an error about a file of secrets.
var placeOrLimit = regexp.MustCompile(`\bline \d{1,7}\b|more than the limit of \d+ lines, commas and brackets`)

// readTokens returns the tenant of each token. Its errors quote nothing of the file but a tenant's name.
func readTokens(path string) (map[string]string, error) {
	if path == "" {
		return nil, nil
	}
	text, err := input.ReadText(path, 16<<20)
	if err != nil {
		return nil, input.Errorf("--tokens: %w", err)
	}
	var byTenant map[string][]string
	if err := input.YAMLSettings(text, &byTenant); err != nil {
		if place := placeOrLimit.FindString(err.Error()); place != "" {
			path += " (" + place + ")"
		}
		return nil, input.Errorf("%s must have one line for each tenant, of the form TENANT: [TOKEN, ...], and no second ---", path)
	}
	tokens := map[string]string{}
	for tenant, list := range byTenant {
		for _, token := range list {
			if other, taken := tokens[token]; taken && other != tenant {
				return nil, input.Errorf("in %s, the tenants %.40q and %.40q share a token: give each its own", path, tenant, other)
			}
			tokens[token] = tenant
		}
	}
	if len(tokens) == 0 {
		return nil, input.Errorf("%s has no token: write a line of the form TENANT: [TOKEN]", path)
	}
	return tokens, nil
}

// loadLessons indexes the tenants' lessons for a few seconds, so that the first requests do not wait for
// that. Whatever is left, or fails, is loaded when it is needed.
func loadLessons(ctx context.Context, s *store.Store) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	tenants, _ := s.Tenants(ctx)
	for _, tenant := range tenants {
		if _, err := s.Search(ctx, tenant, "", 1); err != nil {
			return
		}
	}
}

func mcpHandler(tools []agent.Tool) http.Handler {
	server := share.ToolServer("A memory of lessons from earlier conversations, which keeps learning.", tools, programVersion(), nil)
	// The gateway has already checked the caller, who may have come through a proxy on this machine.
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true})
}

// serveUntilStopped serves until ctx ends, and then lets open requests finish.
func (a *app) serveUntilStopped(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	var connections atomic.Int64
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		// A reply has no time limit. Idle connections outlast those of clients and load balancers, which close first.
		ReadHeaderTimeout: 30 * time.Second, ReadTimeout: 10 * time.Minute, IdleTimeout: 11 * time.Minute,
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateNew && connections.Add(1) > maxConnections {
				_ = conn.Close() // the server then reports it closed
			} else if state == http.StateClosed || state == http.StateHijacked {
				connections.Add(-1)
			}
		},
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	a.log.say("stopping once open requests are answered and recorded; another Ctrl-C stops at once")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainStreams)
	defer cancel()
	if err := server.Shutdown(draining); err != nil {
		return errors.Join(fmt.Errorf("some requests were still open after %v: %w", drainStreams, err), server.Close())
	}
	return nil
}
