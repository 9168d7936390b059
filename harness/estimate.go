package harness

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/internal/ledger"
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
	// Missing says what must be installed or set before the experiment can run.
	Missing     []string `json:"missing"`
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

// A habit is how freely models are assumed to spend tokens.
type habit struct {
	turns           float64 // as a multiple of the env's typical number
	growth          int     // tokens that each turn adds to the conversation
	output          int     // tokens of an agent's reply
	cached          float64 // share of a conversation's input
	advice          int     // tokens of a memory that is not built yet
	callIn, callOut int     // tokens of a single request and its reply
}

func habits() (low, high habit) {
	return habit{turns: 0.7, growth: 150, output: 60, cached: 0.85, advice: 1500, callIn: 3000, callOut: 400},
		habit{turns: 1.5, growth: 500, output: 500, cached: 0.4, advice: 8000, callIn: 10000, callOut: 3000}
}

// Estimate plans an experiment and prices it. It needs no key, no sandbox and no installed env, and
// writes nothing. With buildOnly it leaves the tests out.
func (rt *Runtime) Estimate(ctx context.Context, e Experiment, buildOnly bool) (Estimate, error) {
	p, err := rt.plan(ctx, e, toEstimate)
	defer p.close()
	if err != nil {
		return Estimate{}, err
	}
	totals, _, err := ledger.Read(filepath.Join(p.Out, "ledger.jsonl"))
	if err != nil {
		return Estimate{}, err
	}
	estimate := Estimate{Spent: totals.Spent, Missing: p.missing(), Assumptions: []string{
		"low: 0.7 times the env's typical turns, each adding 150 tokens with a reply of 60; 85% of input cached; 1,500 tokens of lessons; 3,000 in and 400 out for a single call",
		"high: 1.5 times the turns, each adding 500 tokens with a reply of 500; 40% cached; 8,000 tokens of lessons; 10,000 in and 3,000 out for a single call",
		"a builder's own calls are priced as the auxiliary model's, and an embedder with no price as free",
		"finished episodes and memories are left out; builders that share training episodes or practice are counted apart, and cost less",
	}}
	if !math.IsInf(p.budget(), 1) {
		estimate.Budget = new(p.budget())
	}
	counted := map[string]bool{}
	for _, part := range p.parts {
		for _, o := range part.orders() {
			if dir := p.memoryDir(part, o); !counted[dir] && !exists(dir) {
				counted[dir] = true
				estimate.add(p.estimateBuild(part, o))
			}
		}
		for _, a := range part.arms {
			if !buildOnly && part.suite.Name != "" {
				estimate.add(p.estimateArm(part, a))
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

func (p *plan) missing() []string {
	missing, said := []string{}, map[string]bool{}
	add := func(err error) {
		if err != nil && !said[err.Error()] {
			said[err.Error()], missing = true, append(missing, err.Error())
		}
	}
	for _, part := range p.parts {
		add(part.absent)
		for _, a := range part.arms {
			for _, role := range sortedKeys(a.models) {
				if m := a.models[role]; isModel(m.Name) && p.Replay == nil {
					l, _ := p.models.line(m) // planning connected it
					add(p.models.refusal(m, l.Connection))
				}
			}
		}
	}
	return missing
}

// A tally adds up calls under one habit.
type tally struct {
	habit
	plan     *plan
	part     *part
	models   map[string]Model
	used     map[string]string
	calls    int
	cost     float64
	unpriced bool
}

// ask counts n calls of a role.
func (t *tally) ask(role string, n int, usage agent.Usage) {
	m := t.models[role]
	if n == 0 || m.Name == "" || !isModel(m.Name) {
		return
	}
	t.calls, t.used[role] = t.calls+n, m.Name
	if l, err := t.plan.models.line(m); err != nil || l.Price == nil {
		t.unpriced = t.unpriced || role != memory.RoleEmbed // whose share is too small to void the estimate
	} else if t.plan.Replay == nil {
		t.cost += float64(n) * l.Price.Cost(usage)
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
	if !isModel(t.models[memory.RoleAgent].Name) {
		return
	}
	turns := max(min(int(float64(t.part.typicalTurns())*t.turns), t.part.limits().Turns), 1)
	t.converse(memory.RoleAgent, n, turns, cmp.Or(t.part.info.TypicalPrompt, 1500)+advice)
	if t.part.info.User {
		t.converse(memory.RoleUser, n, turns/2+1, 800)
	}
	if judged || t.part.info.Judge {
		t.single(memory.RoleJudge, n)
	}
}

// line prices work under both habits; pick chooses the matching end of a range.
func (p *plan) line(part *part, models map[string]Model, work func(t *tally, pick func(memory.Range) int)) EstimateLine {
	used := map[string]string{}
	low, high := &tally{plan: p, part: part, models: models, used: used}, &tally{plan: p, part: part, models: models, used: used}
	low.habit, high.habit = habits()
	work(low, func(r memory.Range) int { return r.Low })
	work(high, func(r memory.Range) int { return r.High })
	line := EstimateLine{Env: part.info.Name, Suite: part.suite.Name, Models: used, Calls: memory.Range{Low: low.calls, High: high.calls}}
	if !high.unpriced {
		line.Cost = &CostRange{low.cost, high.cost}
	}
	return line
}

func (p *plan) estimateBuild(part *part, o order) EstimateLine {
	line := p.line(part, o.models, func(t *tally, pick func(memory.Range) int) {
		t.episodes(pick(o.plan.Episodes), 0, false)
		t.converse(memory.RoleAux, pick(o.plan.Sessions), int(20*t.turns), cmp.Or(part.info.TypicalPrompt, 1500)+2000)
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

func (p *plan) estimateArm(part *part, a *arm) EstimateLine {
	n := 0
	for _, trial := range a.trials {
		done := map[string]bool{}
		rows, _ := results.Trial{Dir: filepath.Join(p.Out, part.trialDir(a, trial))}.Rows() // what cannot be read counts as unplayed
		for _, row := range rows {
			done[row.Task] = row.Status == results.StatusOK
		}
		for _, task := range part.tasks {
			if !done[task.ID] {
				n++
			}
		}
	}
	line := p.line(part, a.models, func(t *tally, _ func(memory.Range) int) {
		advice := 0
		if a.method.Advisor != nil {
			advice = min(t.advice, cmp.Or(a.MemoryTokens, t.advice))
			t.ask(memory.RoleEmbed, n, agent.Usage{Input: t.growth})
		}
		t.episodes(n, advice, len(part.tasks) > 0 && len(part.tasks[0].Conditions) > 0)
		t.single(servedBy(a.models, a.needs.Role), n*a.needs.Calls)
	})
	line.Arms, line.Episodes = []string{a.Label}, memory.Range{Low: n, High: n}
	return line
}

// servedBy returns the role whose model [memory.Models.For] gives for role.
func servedBy(models map[string]Model, role string) string {
	family, _, _ := strings.Cut(role, "-")
	for _, name := range []string{role, family} {
		if _, ok := models[name]; ok {
			return name
		}
	}
	return memory.RoleAux
}

// forecast guesses what an episode costs, until some have finished.
func (p *plan) forecast(part *part, models map[string]Model) *forecast {
	line := p.line(part, models, func(t *tally, _ func(memory.Range) int) { t.episodes(1, 0, false) })
	if line.Cost != nil {
		return &forecast{guess: math.Sqrt(line.Cost.Low * line.Cost.High)}
	}
	if l, err := p.models.line(models[memory.RoleAgent]); err == nil && l.meter.Probe {
		return &forecast{guess: 0.10} // a price that shows only on the bill
	}
	return &forecast{}
}
