package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

func (d *draft) applyModels(l layer) error {
	if l.Model != "" && d.presetArms && !l.preset {
		d.narrowToModel(l.Model)
	}
	if l.BaseURL != "" {
		// Whoever points a preset at their own server does not expect to pay for its hosted models.
		d.baseURL = l.BaseURL
		d.dropPresetModels(func(role string) bool { return role != memory.RoleAgent || l.Model != "" })
	}
	if l.AuxModel != "" {
		d.dropPresetModels(func(role string) bool {
			return !slices.Contains([]string{memory.RoleAgent, memory.RoleUser, memory.RoleEmbed, memory.RoleAux}, role)
		})
	}
	maps.Copy(d.Models, l.Models)
	for role := range l.Models {
		d.fromPreset[role] = l.preset
	}
	names := map[string]string{memory.RoleAgent: l.Model, memory.RoleAux: l.AuxModel, memory.RoleUser: l.UserModel, memory.RoleEmbed: l.EmbedModel}
	for i, name := range l.JudgeModel.split() {
		names[strings.TrimSuffix(fmt.Sprint(memory.RoleJudge, "-", i+1), "-1")] = name
	}
	for role, name := range names {
		if m := d.Models[role]; name != "" && name != m.Name {
			m.Name, m.Hosts, m.Price, m.Context, m.BaseURL = name, nil, nil, 0, ""
			d.Models[role], d.fromPreset[role] = m, l.preset
		}
	}
	for _, price := range l.Price {
		d.prices = append(d.prices, string(price))
	}
	if len(l.Arms) > 0 {
		for i := range d.tunings {
			d.tunings[i].overrides = false
		}
	}
	if l.preset {
		d.presetEffort = new(d.Models[memory.RoleAgent].Effort)
	}
	return cmp.Or(
		d.perRole(l, "effort", l.Effort, func(m harness.Model) bool { return m.Effort != "" },
			func(m *harness.Model, value string) error { m.Effort = value; return nil }),
		d.perRole(l, "hosts", l.Hosts, func(m harness.Model) bool { return m.Hosts != nil },
			func(m *harness.Model, value string) error { m.Hosts = words{word(value)}.split(); return nil }),
		d.perRole(l, "max_output", l.MaxOutput, func(m harness.Model) bool { return m.MaxOutput != 0 },
			func(m *harness.Model, value string) (err error) {
				m.MaxOutput, err = strconv.Atoi(value)
				return err
			}),
		d.perRole(l, "temperature", l.Temperature, func(m harness.Model) bool { return m.Temperature != nil },
			func(m *harness.Model, value string) error {
				t, err := strconv.ParseFloat(value, 64)
				m.Temperature = &t
				return err
			}))
}

func (d *draft) dropPresetModels(drop func(role string) bool) {
	dropped := func(role string, _ harness.Model) bool { return d.fromPreset[role] && drop(role) }
	if dropped(memory.RoleAgent, harness.Model{}) {
		d.dropPublished()
		d.presetEffort = new("")
	}
	maps.DeleteFunc(d.Models, dropped)
	for i := 0; i < len(d.Arms) && d.presetArms; i++ {
		d.Arms[i].Models = maps.Clone(d.Arms[i].Models)
		maps.DeleteFunc(d.Arms[i].Models, func(role string, _ harness.Model) bool { return drop(role) })
	}
}

// narrowToModel keeps a preset's arms that use this model. If it is new to the preset, it replaces
// the comparison's: arms that stand for other models go, and the paper's figures no longer apply.
func (d *draft) narrowToModel(name string) {
	shared := d.Models[memory.RoleAgent]
	using := func(name string) []harness.Arm {
		return slices.DeleteFunc(slices.Clone(d.Arms), func(a harness.Arm) bool { return cmp.Or(a.Models[memory.RoleAgent].Name, shared.Name) != name })
	}
	if len(using(name)) == 0 {
		d.dropPublished()
		d.keepArms(using(shared.Name))
		return
	}
	d.keepArms(using(name))
	for i, a := range d.Arms { // a memory that other arms only borrow is still built by the model that the preset chose
		if a.Untested && a.Models[memory.RoleAgent].Name == "" {
			d.Arms[i].Models = map[string]harness.Model{memory.RoleAgent: shared}
			maps.Copy(d.Arms[i].Models, a.Models)
		}
	}
}

// A tuning is one [ROLE=]VALUE, kept for the arms that have a model of their own in that role.
type tuning struct {
	setting, role string
	isSet         func(harness.Model) bool
	apply         func(*harness.Model)
	// overrides says that it comes from a stronger layer than the arms. Otherwise it is their default.
	overrides bool
}

// perRole applies values of the form [ROLE=]VALUE.
func (d *draft) perRole(l layer, setting string, values words, isSet func(harness.Model) bool, apply func(m *harness.Model, value string) error) error {
	for _, item := range values {
		role, value, ok := strings.Cut(string(item), "=")
		if !ok {
			role, value = memory.RoleAgent, role
		}
		m := d.Models[role]
		if apply(&m, value) != nil {
			return input.Errorf("%s must be a number, or ROLE=number, and is %q", setting, item)
		}
		d.Models[role] = m
		d.tunings = append(d.tunings, tuning{setting, role, isSet, func(m *harness.Model) { _ = apply(m, value) }, len(l.Arms) == 0}) // it passed above
	}
	return nil
}

// tuneArms applies each tuning to the arms that have their own model in its role. A list of hosts applies only
// to the model that it was given for. An arm that only builds a memory for other arms keeps its own settings.
func (d *draft) tuneArms() {
	for i, a := range d.Arms {
		if a.Untested {
			continue
		}
		d.Arms[i].Models = maps.Clone(a.Models)
		for _, t := range d.tunings {
			own, has := a.Models[t.role]
			if !has || t.isSet(own) && !t.overrides || t.setting == "hosts" && own.Name != "" && own.Name != d.Models[t.role].Name {
				continue
			}
			m := d.Arms[i].Models[t.role]
			t.apply(&m)
			d.Arms[i].Models[t.role] = m
		}
	}
}

// holdCustomerAndGrader keeps a change to the agent's effort from reaching a preset's customer and
// grader, where they would inherit it. Each then names the model, with the effort it would have had.
func (d *draft) holdCustomerAndGrader() {
	main, aux := d.Models[memory.RoleAgent], d.Models[memory.RoleAux]
	kind, _, err := d.rt.Env(d.Env) // the harness reports an unknown one
	if err != nil || d.presetEffort == nil || *d.presetEffort == main.Effort {
		return
	}
	hold := func(role string, through harness.Model) {
		m := d.Models[role]
		if m.Name != "" || m.Effort != "" || through.Name != "" || through.Effort != "" {
			return
		}
		m.Name, m.Effort = main.Name, *d.presetEffort
		m.BaseURL, m.Price, m.Context = cmp.Or(m.BaseURL, through.BaseURL, main.BaseURL), cmp.Or(m.Price, through.Price, main.Price), cmp.Or(m.Context, through.Context, main.Context)
		m.MaxOutput, m.Temperature = cmp.Or(m.MaxOutput, through.MaxOutput), cmp.Or(m.Temperature, through.Temperature)
		for _, hosts := range [][]string{through.Hosts, main.Hosts} {
			if m.Hosts == nil {
				m.Hosts = hosts
			}
		}
		d.Models[role] = m
	}
	if kind.Info.User {
		hold(memory.RoleUser, harness.Model{})
	}
	if kind.Info.Judge || strings.HasSuffix(strings.ToLower(d.Suite), ".json") {
		hold(memory.RoleJudge, aux)
	}
}

// checkRoles refuses a role that nothing asks for, whose settings would otherwise change nothing.
func (d *draft) checkRoles() error {
	known := []string{memory.RoleAgent, memory.RoleAux, memory.RoleUser, memory.RoleJudge, memory.RoleEmbed, "reviewer"} // the last is memory audit's
	for _, m := range d.rt.Methods {
		known = append(known, m.Roles...)
	}
	roles := slices.Collect(maps.Keys(d.Models))
	for _, a := range d.Arms {
		roles = slices.AppendSeq(roles, maps.Keys(a.Models))
	}
	for _, role := range slices.Sorted(slices.Values(roles)) {
		if !slices.Contains(known, role) && !strings.HasPrefix(role, memory.RoleJudge+"-") {
			return input.Unknown("role", role, slices.Compact(slices.Sorted(slices.Values(known))))
		}
	}
	return nil
}

// finishModels fills in the default model, the server and the prices.
func (d *draft) finishModels(defaultModel func() (string, error)) (err error) {
	main := d.Models[memory.RoleAgent]
	if main.Name == "" && d.baseURL != "" {
		return input.Errorf("--base-url needs --model, with the name that the server knows the model by")
	} else if main.Name == "" {
		if main.Name, err = defaultModel(); err != nil {
			return err
		}
	}
	d.Models[memory.RoleAgent] = main
	d.tuneArms()
	d.holdCustomerAndGrader()
	prices := map[string]*agent.Price{}
	for _, item := range d.prices {
		name, rates := main.Name, item
		if i := strings.LastIndex(item, "="); i >= 0 {
			name, rates = item[:i], item[i+1:]
		}
		if prices[name], err = parsePrice(rates); err != nil {
			return err
		}
	}
	var names []string
	finish := func(models map[string]harness.Model) map[string]harness.Model {
		models = maps.Clone(models)
		for role, m := range models {
			if _, noProvider := openai.Describe(openai.Config{Model: m.Name}); m.Name != "" && (m.Name == main.Name || noProvider != nil) {
				m.BaseURL = cmp.Or(m.BaseURL, d.baseURL)
			}
			m.Price, names = cmp.Or(prices[m.Name], m.Price), append(names, m.Name)
			models[role] = m
		}
		return models
	}
	d.Models = finish(d.Models)
	for i := range d.Arms {
		d.Arms[i].Models = finish(d.Arms[i].Models)
	}
	for name := range prices {
		if slices.Sort(names); !slices.Contains(names, name) && !d.presetArms {
			return input.Unknown("model in --price", name, slices.Compact(names))
		}
	}
	return nil
}

func parsePrice(text string) (*agent.Price, error) {
	rates := words{word(text)}.split()
	bad := input.Errorf("a price is INPUT,OUTPUT or INPUT,OUTPUT,CACHED in dollars per million tokens, such as 0.75,4.50, and not %q", text)
	if len(rates) < 2 || len(rates) > 3 {
		return nil, bad
	}
	var price agent.Price
	for i, rate := range rates {
		value, err := strconv.ParseFloat(strings.TrimPrefix(rate, "$"), 64)
		if err != nil || !(value >= 0 && value < 1e9) {
			return nil, bad
		}
		*[]*float64{&price.Input, &price.Output, &price.Cached}[i] = value
	}
	return &price, nil
}
