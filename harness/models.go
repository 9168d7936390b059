package harness

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/internal/clients"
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

// connect returns the runtime's Connect in the form that package clients takes, or nil if it has none.
func (rt *Runtime) connect() func(clients.Model) (clients.Connection, error) {
	if rt.Connect == nil {
		return nil
	}
	return func(m clients.Model) (clients.Connection, error) {
		c, err := rt.Connect(Model(m))
		return clients.Connection(c), err
	}
}

func isJudge(role string) bool {
	return role == memory.RoleJudge || strings.HasPrefix(role, memory.RoleJudge+"-")
}

// or returns m if it has a name. Otherwise it returns the model parent, with any settings of m in place of
// its own.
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

// resolveModels returns an arm's models, with a model for every standard role. The simulated user and the
// grader are those of the comparison, whatever model the arm's agent uses.
func (p *plan) resolveModels(shared, own map[string]Model) (map[string]clients.Model, error) {
	models := maps.Clone(shared)
	// The agent's temperature and output cap apply only to the agent. They must not reach a simulated user or
	// a grader.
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
	aux, resolved := models[memory.RoleAux], map[string]clients.Model{}
	for _, role := range sortedKeys(models) { // sorted, so that a role such as judge is resolved before judge-2
		family, _, _ := strings.Cut(role, "-")
		m := models[role].or(models[family].or(aux))
		if clients.IsModel(m.Name) {
			client, err := p.clients.Client(clients.Model(m))
			if err != nil {
				return nil, input.Errorf("the %s model: %w", role, err)
			}
			if (client.Hosted || client.Price != nil && client.Price.Output > 0) && role != memory.RoleEmbed {
				m.MaxOutput = cmp.Or(m.MaxOutput, ledger.DefaultOutput)
			}
		}
		models[role], resolved[role] = m, clients.Model(m)
	}
	return resolved, nil
}

// settingsOf returns the settings that affect each model's replies, for the roles that keep accepts. A nil
// keep accepts every role.
func settingsOf(models map[string]clients.Model, keep func(role string) bool) map[string]results.Model {
	settings := map[string]results.Model{}
	for role, m := range models {
		if keep == nil || keep(role) {
			settings[role] = m.Model
		}
	}
	return settings
}

// servers returns the models' addresses, without anything that could be a credential.
func servers(models map[string]clients.Model) map[string]string {
	addresses := map[string]string{}
	for role, m := range models {
		if u, err := url.Parse(m.BaseURL); err == nil && m.BaseURL != "" {
			addresses[role] = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
		}
	}
	return addresses
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
