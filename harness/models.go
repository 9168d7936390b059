package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/retry"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// UnmarshalJSON also accepts a bare name.
func (m *Model) UnmarshalJSON(data []byte) error {
	type plain Model
	if json.Unmarshal(data, &m.Name) == nil {
		return nil
	}
	return json.Unmarshal(data, (*plain)(m))
}

func isModel(name string) bool { return name != ModelOracle && name != ModelNop }

func isJudge(role string) bool {
	return role == memory.RoleJudge || strings.HasPrefix(role, memory.RoleJudge+"-")
}

// A switchboard connects each model of an experiment once. It is safe for concurrent use.
type switchboard struct {
	rt      *Runtime
	retrier *retry.Retrier
	offline bool // no call will be made, so keys and prices do not matter
	capped  bool
	chosen  bool // the user set the budget

	mu     sync.Mutex
	lines  map[string]*line
	warned map[string]bool
}

// A line is one connected model.
type line struct {
	Connection
	meter *ledger.Meter
}

func newSwitchboard(rt *Runtime, e Experiment, estimating bool) *switchboard {
	e.Retry.Attempts = cmp.Or(e.Retry.Attempts, defaultAttempts)
	return &switchboard{
		rt: rt, retrier: retry.New(e.Retry), offline: estimating || e.Replay != nil, lines: map[string]*line{}, warned: map[string]bool{},
		capped: e.Budget == nil || !math.IsInf(*e.Budget, 1), chosen: e.Budget != nil,
	}
}

// or returns m if it has a name. Otherwise its settings apply to parent.
func (m Model) or(parent Model) Model {
	if m.Name != "" {
		return m
	}
	m.Name, m.BaseURL, m.Price, m.Context = parent.Name, cmp.Or(m.BaseURL, parent.BaseURL), cmp.Or(m.Price, parent.Price), cmp.Or(m.Context, parent.Context)
	m.Effort, m.MaxOutput, m.Temperature = cmp.Or(m.Effort, parent.Effort), cmp.Or(m.MaxOutput, parent.MaxOutput), cmp.Or(m.Temperature, parent.Temperature)
	if m.Hosts == nil {
		m.Hosts = parent.Hosts
	}
	return m
}

// resolve returns an arm's models, with a model for every standard role. The simulated user and the
// grader are the comparison's, whatever the arm's agent is.
func (s *switchboard) resolve(shared, own map[string]Model) (map[string]Model, error) {
	models := maps.Clone(shared)
	// The agent's temperature and cap are its own: they must not reach a simulated user or a grader.
	lent := models[memory.RoleAgent]
	lent.Temperature, lent.MaxOutput = nil, 0
	models[memory.RoleAux], models[memory.RoleUser] = models[memory.RoleAux].or(lent), models[memory.RoleUser].or(lent)
	models[memory.RoleJudge] = models[memory.RoleJudge].or(models[memory.RoleAux])
	for role, m := range own {
		if role == memory.RoleUser || isJudge(role) {
			return nil, input.Errorf("an arm cannot have its own %s model: one comparison holds the user and the grader fixed", role)
		}
		models[role] = m.or(models[role])
	}
	if models[memory.RoleEmbed].Name == "" {
		delete(models, memory.RoleEmbed)
	}
	aux := models[memory.RoleAux]
	for _, role := range sortedKeys(models) { // so a family comes before its members
		family, _, _ := strings.Cut(role, "-")
		m := models[role].or(models[family].or(aux))
		if isModel(m.Name) {
			l, err := s.line(m)
			if err != nil {
				return nil, input.Errorf("the %s model: %w", role, err)
			}
			if (l.Hosted || l.Price != nil && l.Price.Output > 0) && role != memory.RoleEmbed {
				m.MaxOutput = cmp.Or(m.MaxOutput, ledger.DefaultOutput)
			}
		}
		models[role] = m
	}
	return models, nil
}

// line connects a model, and refuses one that cannot be called or held to the budget.
func (s *switchboard) line(m Model) (*line, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := digestOf(m)
	if l := s.lines[key]; l != nil {
		return l, nil
	}
	if s.rt.Connect == nil {
		return nil, fmt.Errorf("the runtime has no Connect, so it cannot reach %s", m.Name)
	}
	c, err := s.rt.Connect(m)
	if err != nil {
		return nil, err
	}
	c.Price, c.Context = cmp.Or(m.Price, c.Price), cmp.Or(m.Context, c.Context)
	needed := c
	if s.rt.Workers != nil {
		needed.Unusable = nil // workers have keys of their own, so it matters only to a call made here
	}
	if err := s.refusal(m, needed); err != nil && !s.offline {
		return nil, err
	}
	if s.capped && c.Price == nil && !c.Billed && !s.offline && !s.warned[m.Name] {
		s.warned[m.Name] = true
		s.rt.warn("%s has no known price: unless its server reports one, its cost is recorded as unknown and the budget cannot limit it (--price sets one)", m.Name)
	}
	s.lines[key] = &line{c, &ledger.Meter{
		Name: m.Name, Price: c.Price, MaxOutput: m.MaxOutput, Probe: s.capped && c.Price == nil && (c.Billed || s.chosen),
	}}
	return s.lines[key], nil
}

// refusal says why a model may not be called, if it may not.
func (s *switchboard) refusal(m Model, c Connection) error {
	if c.Unusable == nil && s.capped && c.Hosted && c.Price == nil && !c.Billed {
		return fmt.Errorf("the price of %s is not known, so no budget can be kept: give --price %[1]s=INPUT,OUTPUT in dollars per million tokens, or lift the cap with --budget none", m.Name)
	}
	return c.Unusable
}

// model returns a role's model, with retries, and with each attempt charged to account.
func (s *switchboard) model(m Model, account ledger.Account, what, role string) agent.Model {
	connect := sync.OnceValues(func() (*line, error) { return s.line(m) })
	return s.retrier.Model(agent.ModelFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
		l, err := connect()
		if err != nil {
			return agent.Response{}, err
		}
		if l.Unusable != nil {
			return agent.Response{}, input.Errorf("%w", l.Unusable)
		}
		return l.meter.Complete(ctx, account, what, role, l.Model, req)
	}))
}

// settingsOf returns what shapes the replies of the roles that keep (nil for all) accepts.
func settingsOf(models map[string]Model, keep func(role string) bool) map[string]results.Model {
	settings := map[string]results.Model{}
	for role, m := range models {
		if keep == nil || keep(role) {
			settings[role] = m.Model
		}
	}
	return settings
}

// servers returns the models' addresses, without anything that could be a credential.
func servers(models map[string]Model) map[string]string {
	addresses := map[string]string{}
	for role, m := range models {
		if u, err := url.Parse(m.BaseURL); err == nil && m.BaseURL != "" {
			addresses[role] = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
		}
	}
	return addresses
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
