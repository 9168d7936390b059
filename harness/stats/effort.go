package stats

import (
	"math"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/harness/results"
)

// Effort is the steps, turns, tokens and money that an arm used. Unless it says otherwise, each figure is a
// mean over tasks, where each task is first averaged over its trials.
type Effort struct {
	Steps *float64 `json:"steps"`
	Turns *float64 `json:"turns"`
	// Tokens, Cached, Cost, TrialCost and CostRatio cover every role.
	Tokens *float64 `json:"tokens"`
	// Cached is the share of input tokens that the provider had cached.
	Cached *float64 `json:"cached"`
	// Descent is the share of episodes in which the agent read the memory's files.
	Descent *float64 `json:"descent"`
	// Cost leaves out building the memory, and TrialCost is that of one pass over the tasks.
	Cost      *float64 `json:"cost_per_task_usd"`
	TrialCost *float64 `json:"cost_per_trial_usd"`
	// CostRatio is this arm's cost over the baseline's, on the tasks that both finished.
	CostRatio *float64 `json:"cost_ratio"`

	// These are the same figures, counting only the agent and its advisor.
	AgentTokens    *float64 `json:"agent_tokens"`
	AgentCached    *float64 `json:"agent_cached"`
	AgentCost      *float64 `json:"agent_cost_per_task_usd"`
	AgentCostRatio *float64 `json:"agent_cost_ratio"`
	// EnvCost is the rest of Cost: the simulated customer's and the grader's.
	EnvCost *float64 `json:"env_cost_per_task_usd"`

	// Memories counts the different memories that the trials used, and BuildCost is the mean cost of one.
	Memories  int      `json:"memories"`
	BuildCost *float64 `json:"build_cost_usd"`
	// Payback is the number of tasks after which savings have repaid the cost of building the memory.
	// PaybackPerSuccess is the number of tasks after which a success costs no more than one of the baseline's,
	// with the build included. Each is nil unless its saving is statistically established.
	Payback           *float64 `json:"payback_tasks"`
	PaybackPerSuccess *float64 `json:"payback_tasks_per_success"`
}

// A measure is one number about an episode.
type measure int

const (
	steps measure = iota
	turns
	agentTokens
	agentCost
	agentInput
	agentCached
	envCost
	totalTokens
	totalCost
	totalInput
	totalCached
	descents
	measures
)

// taken holds an episode's measures. An unknown cost is NaN, and so is whatever is computed from it.
type taken [measures]float64

func takenBy(r results.Result) *taken {
	t := taken{steps: float64(r.Steps), turns: float64(r.Turns)}
	if r.Descended {
		t[descents] = 1
	}
	dollars := func(s results.Spend) float64 {
		if s.Cost == nil {
			return math.NaN()
		}
		return *s.Cost
	}
	var own agent.Usage
	if len(r.Roles) == 0 {
		own, t[agentCost] = r.Usage, dollars(r.Spend)
	}
	for _, role := range sortedKeys(r.Roles) {
		spend := r.Roles[role]
		if family, _, _ := strings.Cut(role, "-"); role == "user" || family == "judge" {
			t[envCost] += dollars(spend)
		} else {
			own, t[agentCost] = own.Plus(spend.Usage), t[agentCost]+dollars(spend)
		}
	}
	t[agentTokens], t[agentInput], t[agentCached] = float64(own.Input+own.Output), float64(own.Input), float64(own.Cached)
	t[totalTokens], t[totalInput], t[totalCached] = float64(r.Usage.Input+r.Usage.Output), float64(r.Usage.Input), float64(r.Usage.Cached)
	t[totalCost] = dollars(r.Spend)
	return &t
}

// of returns the measure's mean over some episodes, which is NaN for none and for those of a CSV.
func (m measure) of(episodes []episode) float64 {
	sum := 0.0
	for _, e := range episodes {
		if e.taken == nil {
			return math.NaN()
		}
		sum += e.taken[m]
	}
	return sum / float64(len(episodes))
}

// total returns the sum over tasks of each one's mean.
func (a *arm) total(m measure, ids []string) (sum float64) {
	for _, id := range ids {
		sum += m.of(a.tasks[id])
	}
	return sum
}

func (a *arm) effort(r *Row, ids []string) {
	if a.trials == nil {
		r.Undefined["steps"], r.Undefined["cost_per_task_usd"] = whyCSV, whyCSV
		return
	}
	mean := func(m measure) *float64 { return ratio(a.total(m, ids), float64(len(ids))) }
	share := func(part, whole measure) *float64 { return ratio(a.total(part, ids), a.total(whole, ids)) }
	r.Steps, r.Turns, r.Descent = mean(steps), mean(turns), mean(descents)
	if a.total(totalTokens, ids) > 0 {
		r.Tokens, r.Cached = mean(totalTokens), share(totalCached, totalInput)
	} else {
		r.Undefined["tokens"] = whyNoUsage
	}
	if a.total(agentTokens, ids) > 0 {
		r.AgentTokens, r.AgentCached = mean(agentTokens), share(agentCached, agentInput)
	} else {
		r.Undefined["agent_tokens"] = whyNoUsage
	}
	if r.Cost, r.AgentCost, r.EnvCost = mean(totalCost), mean(agentCost), mean(envCost); r.Cost != nil {
		r.TrialCost = new(a.total(totalCost, ids))
	}
	for name, cost := range map[string]*float64{"cost_per_task_usd": r.Cost, "agent_cost_per_task_usd": r.AgentCost, "env_cost_per_task_usd": r.EnvCost} {
		if cost == nil && len(ids) > 0 {
			r.Undefined[name] = "the price of some model calls is unknown"
		}
	}
	total, digests := 0.0, map[string]bool{}
	for _, t := range a.trials {
		if t.Memory == nil || digests[t.Memory.Digest] {
			continue
		}
		if digests[t.Memory.Digest] = true; t.Memory.Cost == nil {
			total, r.Undefined["build_cost_usd"] = math.NaN(), "the memory's build cost is unknown"
		} else {
			total += *t.Memory.Cost
		}
	}
	r.Memories, r.BuildCost = len(digests), ratio(total, float64(len(digests)))
}
