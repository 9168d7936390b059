// Package clients connects to an experiment's models, once each, and wraps every call in retries and
// metering. It refuses a model that cannot be called or that cannot be held to the budget.
package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/retry"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
)

// The model names that run an episode without calling a model.
const (
	Oracle = "oracle"
	Nop    = "nop"
)

const defaultAttempts = 9

// ErrNoModel explains why work that needs a model cannot be done with Oracle or Nop.
var ErrNoModel = errors.New("oracle and nop are not models")

// Model has the fields of harness.Model, which documents them and converts to it.
type Model struct {
	results.Model
	BaseURL string       `json:"base_url,omitempty"`
	Price   *agent.Price `json:"price,omitempty"`
	Context int          `json:"context,omitempty"`
}

// Connection has the fields of harness.Connection, which documents them and converts to it.
type Connection struct {
	Model          agent.Model
	Embedder       agent.Embedder
	Unusable       error
	Price          *agent.Price
	Hosted, Billed bool
	Context        int
}

// IsModel reports whether name is a real model, as opposed to Oracle or Nop.
func IsModel(name string) bool { return name != Oracle && name != Nop }

// Config says how models are reached and what is required of them.
type Config struct {
	// Connect returns a model's client without calling it. If it is nil, no model can be reached.
	Connect func(Model) (Connection, error)
	Warn    func(format string, args ...any)
	Retry   retry.Config
	// Offline says that no call will be made, so keys and prices do not matter.
	Offline bool
	// HasWorkers says that episodes run on workers, which have their own keys. A missing key is then an
	// error only when a call is made on this machine.
	HasWorkers bool
	// Capped says that there is a budget, and BudgetChosen that the user set it.
	Capped, BudgetChosen bool
}

// A Set holds one Client for each model. It is safe for concurrent use.
type Set struct {
	Config
	retrier *retry.Retrier

	mu      sync.Mutex
	clients map[string]*Client
	warned  map[string]bool
}

// A Client is a connected model and the meter that its calls go through.
type Client struct {
	Connection
	Meter *ledger.Meter
}

// New returns a Set that has not yet connected to any model.
func New(config Config) *Set {
	config.Retry.Attempts = cmp.Or(config.Retry.Attempts, defaultAttempts)
	return &Set{Config: config, retrier: retry.New(config.Retry), clients: map[string]*Client{}, warned: map[string]bool{}}
}

// Client connects a model, and refuses one that cannot be called or held to the budget.
func (s *Set) Client(m Model) (*Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := runfolder.Digest(m)
	if client := s.clients[key]; client != nil {
		return client, nil
	}
	if s.Connect == nil {
		return nil, fmt.Errorf("the runtime has no Connect, so it cannot reach %s", m.Name)
	}
	c, err := s.Connect(m)
	if err != nil {
		return nil, err
	}
	c.Price, c.Context = cmp.Or(m.Price, c.Price), cmp.Or(m.Context, c.Context)
	if err := s.Refusal(m, c); err != nil && !s.Offline {
		return nil, err
	}
	if s.Capped && c.Price == nil && !c.Billed && !s.Offline && !s.warned[m.Name] {
		s.warned[m.Name] = true
		s.Warn("%s has no known price: unless its server reports one, its cost is recorded as unknown and the budget cannot limit it (--price sets one)", m.Name)
	}
	s.clients[key] = &Client{c, &ledger.Meter{
		Name: m.Name, Price: c.Price, MaxOutput: m.MaxOutput, Probe: s.Capped && c.Price == nil && (c.Billed || s.BudgetChosen),
	}}
	return s.clients[key], nil
}

// Refusal returns the reason why a model may not be called, or nil if it may be.
func (s *Set) Refusal(m Model, c Connection) error {
	if s.HasWorkers {
		c.Unusable = nil
	}
	if c.Unusable == nil && s.Capped && c.Hosted && c.Price == nil && !c.Billed {
		return fmt.Errorf("the price of %s is not known, so no budget can be kept: give --price %[1]s=INPUT,OUTPUT in dollars per million tokens, or lift the cap with --budget none", m.Name)
	}
	return c.Unusable
}

// Model returns m with retries. Each try is charged to account, under the name of the work (what) and the
// role.
func (s *Set) Model(m Model, account ledger.Account, what, role string) agent.Model {
	connect := sync.OnceValues(func() (*Client, error) { return s.Client(m) })
	return s.retrier.Model(agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		client, err := connect()
		if err != nil {
			return agent.Response{}, err
		}
		if client.Unusable != nil {
			return agent.Response{}, input.Errorf("%w", client.Unusable)
		}
		return client.Meter.Complete(ctx, account, what, role, client.Model, req)
	}))
}

// Embedder is [Set.Model] for an embedding model.
func (s *Set) Embedder(m Model, account ledger.Account, what string) agent.Embedder {
	return s.retrier.Embedder(meteredEmbedder{s, m, account, what})
}

type meteredEmbedder struct {
	set     *Set
	model   Model
	account ledger.Account
	what    string
}

func (e meteredEmbedder) Embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	client, err := e.set.Client(e.model)
	if err != nil {
		return agent.Embeddings{}, err
	}
	if client.Unusable != nil {
		return agent.Embeddings{}, input.Errorf("%w", client.Unusable)
	}
	if client.Embedder == nil {
		return agent.Embeddings{}, &agent.Fault{Kind: agent.FaultFatal, Message: e.model.Name + " is not an embedding model"}
	}
	return client.Meter.Embed(ctx, e.account, e.what, client.Embedder, texts)
}
