package harness

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"syscall"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/memory"
)

// An Estimate is what an experiment would still take, given what its folder holds.
type Estimate struct {
	Lines []EstimateLine `json:"lines"`
	// Cost sums the lines whose cost can be estimated.
	Cost   CostRange `json:"cost_usd"`
	Spent  float64   `json:"spent_usd"`
	Budget *float64  `json:"budget_usd"` // nil for no cap
	// Missing says what must be installed, set or fixed before the experiment can start.
	Missing []string `json:"missing"`
	// Conflict, if not nil, says why the run folder would refuse these arms, such as that they were begun with
	// other settings. It does not stop a [Runtime.Study].
	Conflict    error    `json:"-"`
	Assumptions []string `json:"assumptions"`
}

// An EstimateLine is one arm's tests, or the building of one memory.
type EstimateLine struct {
	Env   string `json:"env"`
	Suite string `json:"suite"`
	// Build names the builder, for a memory, and Arms then lists those that share it.
	Build string   `json:"build,omitempty"`
	Arms  []string `json:"arms"`
	// Models holds, by role, those that may be called.
	Models   map[string]string `json:"models"`
	Episodes memory.Range      `json:"episodes"`
	Calls    memory.Range      `json:"calls"`
	Cost     *CostRange        `json:"cost_usd"` // nil if a price is unknown
}

// A CostRange is in US dollars.
type CostRange struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// A usageProfile is a set of assumptions about how many tokens models use.
type usageProfile struct {
	turns           float64 // as a multiple of the env's typical number
	growth          int     // tokens that each turn adds to the conversation
	output          int     // tokens of an agent's reply
	cached          float64 // share of a conversation's input
	advice          int     // tokens of a memory that is not built yet
	callIn, callOut int     // tokens of a single request and its reply
}

func usageProfiles() (low, high usageProfile) {
	return usageProfile{turns: 0.7, growth: 150, output: 60, cached: 0.85, advice: 1500, callIn: 3000, callOut: 400},
		usageProfile{turns: 1.5, growth: 500, output: 500, cached: 0.4, advice: 8000, callIn: 10000, callOut: 3000}
}

// Estimate plans an experiment and prices it. It needs no key, no sandbox and no installed env, and says which of
// them the run would lack. It writes nothing, and fetches or builds no image for the agent's shell. With buildOnly it
// leaves the tests out.
func (rt *Runtime) Estimate(ctx context.Context, e Experiment, buildOnly bool) (Estimate, error) {
	p, err := rt.withoutFetching().plan(ctx, e, toEstimate)
	defer p.close()
	if err != nil {
		return Estimate{}, err
	}
	totals, _, err := ledger.Read(p.folder.Ledger())
	if err != nil && !errors.Is(err, syscall.ENOTDIR) { // a folder that cannot be made is listed below
		return Estimate{}, err
	}
	estimate := Estimate{Spent: totals.Spent, Assumptions: []string{
		"low: 0.7 times the env's typical turns, each adding 150 tokens with a reply of 60; 85% of input cached; 1,500 tokens of lessons; 3,000 in and 400 out for a single call",
		"high: 1.5 times the turns, each adding 500 tokens with a reply of 500; 40% cached; 8,000 tokens of lessons; 10,000 in and 3,000 out for a single call",
		"a builder's own calls are priced as the auxiliary model's, and an embedder with no price as free",
		"finished episodes and memories are left out; builders that share training episodes or practice are counted apart, and cost less",
	}}
	p.answered = totals.Answered
	if err := p.checkStart(ctx, &estimate, buildOnly); err != nil {
		return Estimate{}, err
	}
	if !math.IsInf(p.budget(), 1) {
		estimate.Budget = new(p.budget())
	}
	counted := map[string]bool{}
	for _, comp := range p.comparisons {
		for _, o := range comp.builds() {
			if dir := p.memoryDir(comp, o); !counted[dir] && !runfolder.Exists(dir) {
				counted[dir] = true
				estimate.add(p.estimateBuild(comp, o))
			}
		}
		for _, a := range comp.arms {
			if !buildOnly && comp.suite.Name != "" {
				estimate.add(p.estimateArm(comp, a))
			}
		}
	}
	return estimate, nil
}

func (e *Estimate) add(line EstimateLine) {
	if e.Lines = append(e.Lines, line); line.Cost != nil {
		e.Cost = CostRange{e.Cost.Low + line.Cost.Low, e.Cost.High + line.Cost.High}
	}
}

// A tally adds up the calls and cost of some work under one usageProfile.
type tally struct {
	usageProfile
	plan     *plan
	comp     *comparison
	models   map[string]clients.Model
	used     map[string]string
	calls    int
	cost     float64
	unpriced bool
}

// ask counts n calls of a role.
func (t *tally) ask(role string, n int, usage agent.Usage) {
	m := t.models[role]
	if n == 0 || m.Name == "" || !clients.IsModel(m.Name) {
		return
	}
	t.calls, t.used[role] = t.calls+n, m.Name
	if client, err := t.plan.clients.Client(m); err != nil || client.Price == nil {
		t.unpriced = t.unpriced || role != memory.RoleEmbed // embeddings cost too little to make the whole estimate unknown
	} else if t.plan.Replay == nil {
		t.cost += float64(n) * client.Price.Cost(usage)
	}
}

func (t *tally) single(role string, n int) {
	t.ask(role, n, agent.Usage{Input: t.callIn, Output: t.callOut})
}

func (t *tally) converse(role string, n, turns, prompt int) {
	mean := prompt + t.growth*(turns-1)/2
	t.ask(role, n*turns, agent.Usage{Input: mean, Cached: int(float64(mean) * t.cached), Output: t.output})
}

func (t *tally) episodes(n, advice int, judged bool) {
	if !clients.IsModel(t.models[memory.RoleAgent].Name) {
		return
	}
	turns := max(min(int(float64(t.comp.typicalTurns())*t.turns), t.comp.limits().Turns), 1)
	t.converse(memory.RoleAgent, n, turns, cmp.Or(t.comp.info.TypicalPrompt, 1500)+advice)
	if t.comp.info.User {
		t.converse(memory.RoleUser, n, turns/2+1, 800)
	}
	if judged || t.comp.info.Judge {
		t.single(memory.RoleJudge, n)
	}
}

// price estimates the cost of work under the low and the high usage profile. pick returns the matching end
// of a range.
func (p *plan) price(comp *comparison, models map[string]clients.Model, work func(t *tally, pick func(memory.Range) int)) EstimateLine {
	used := map[string]string{}
	low, high := &tally{plan: p, comp: comp, models: models, used: used}, &tally{plan: p, comp: comp, models: models, used: used}
	low.usageProfile, high.usageProfile = usageProfiles()
	work(low, func(r memory.Range) int { return r.Low })
	work(high, func(r memory.Range) int { return r.High })
	line := EstimateLine{Env: comp.info.Name, Suite: comp.suite.Name, Models: used, Calls: memory.Range{Low: low.calls, High: high.calls}}
	if !high.unpriced {
		line.Cost = &CostRange{low.cost, high.cost}
	}
	return line
}

func (p *plan) estimateBuild(comp *comparison, o memoryBuild) EstimateLine {
	line := p.price(comp, o.models, func(t *tally, pick func(memory.Range) int) {
		t.episodes(pick(o.plan.Episodes), 0, false)
		t.converse(memory.RoleAux, pick(o.plan.Sessions), int(20*t.turns), cmp.Or(comp.info.TypicalPrompt, 1500)+2000)
		t.single(memory.RoleAux, pick(o.plan.Calls))
	})
	for role, m := range o.models {
		if !slices.Contains([]string{memory.RoleAgent, memory.RoleAux, memory.RoleUser, memory.RoleJudge, memory.RoleEmbed}, role) {
			line.Models[role] = m.Name
		}
	}
	line.Suite, line.Build, line.Arms, line.Episodes = cmp.Or(o.training.suite.Name, "practice"), o.plan.Name, o.arms, o.plan.Episodes
	return line
}

func (p *plan) estimateArm(comp *comparison, a *arm) EstimateLine {
	n := 0
	for _, trial := range a.trials {
		done, _ := runfolder.Graded(results.Trial{Dir: p.folder.Path(comp.trialDir(a, trial))}) // what cannot be read counts as unplayed
		for _, task := range comp.tasks {
			if !done[task.ID] {
				n++
			}
		}
	}
	line := p.price(comp, a.models, func(t *tally, pick func(memory.Range) int) {
		t.single(memory.RoleAux, comp.learningCalls(a, n, pick))
		advice := 0
		if a.method.Advisor != nil {
			advice = min(t.advice, cmp.Or(a.MemoryTokens, t.advice))
			t.ask(memory.RoleEmbed, n, agent.Usage{Input: t.growth})
		}
		t.episodes(n, advice, len(comp.tasks) > 0 && len(comp.tasks[0].Conditions) > 0)
		t.single(servedBy(a.models, a.needs.Role), n*a.needs.Calls)
	})
	line.Arms, line.Episodes = []string{a.Label}, memory.Range{Low: n, High: n}
	return line
}

// servedBy returns the role whose model [memory.Models.For] gives for role.
func servedBy(models map[string]clients.Model, role string) string {
	family, _, _ := strings.Cut(role, "-")
	for _, name := range []string{role, family} {
		if _, ok := models[name]; ok {
			return name
		}
	}
	return memory.RoleAux
}

// forecast returns a first guess of what an episode costs, for use until some have finished.
func (p *plan) forecast(comp *comparison, models map[string]clients.Model) *forecast {
	line := p.price(comp, models, func(t *tally, _ func(memory.Range) int) { t.episodes(1, 0, false) })
	if line.Cost != nil {
		return &forecast{guess: math.Sqrt(line.Cost.Low * line.Cost.High)}
	}
	if client, err := p.clients.Client(models[memory.RoleAgent]); err == nil && client.Meter.Probe {
		return &forecast{guess: 0.10} // the price is unknown until the first reply reports a cost
	}
	return &forecast{}
}
