package tau2

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/tau2/internal/retail"
)

// notRun follows a tool's name in the answer to a call that never reached the shop.
const notRun = " was not run"

// Results are the episodes of one agent, over any number of trials.
type Results struct {
	// Agent, User and Judge name the models.
	Agent, User, Judge string
	// Steps is the limit on steps, if it was not the default.
	Steps    int
	Episodes []Episode
}

// An Episode is one attempt at one task.
type Episode struct {
	Task  string // its id
	Trial int    // from 0
	// Messages is the transcript, from the greeting on. System messages are ignored.
	Messages []agent.Message
	// Outcome is the world's own, or a copy that has been through JSON. Its Info says how the episode ended.
	Outcome envs.Outcome
	// Error, when not empty, is the fault that left the episode without an outcome.
	Error string

	Start               time.Time
	Duration            time.Duration
	AgentCost, UserCost *float64 // in US dollars; nil when unknown
}

type object = map[string]any

// Export writes results as one of upstream's results files, for its viewer, its metrics and its
// grader. The tasks, the policy and the guidelines are read from source. Calls that did not reach
// the store, such as bash, are left out. An episode in error becomes an infrastructure_error.
func Export(w io.Writer, source envs.Source, results Results) error {
	e, err := load(source)
	if err != nil {
		return err
	}
	type attempt struct {
		task  string
		trial int
	}
	tasks, simulations := []json.RawMessage{}, []object{}
	listed, seen, trials, latest := map[string]bool{}, map[attempt]bool{}, map[int]bool{}, time.Time{}
	for _, episode := range results.Episodes {
		t, err := e.resolve(envs.Task{ID: episode.Task})
		if err != nil {
			return err
		} else if seen[attempt{t.ID, episode.Trial}] {
			return fmt.Errorf("task %s appears twice in trial %d; export one arm at a time", t.ID, episode.Trial)
		}
		if !listed[t.ID] {
			tasks = append(tasks, t.raw)
		}
		listed[t.ID], seen[attempt{t.ID, episode.Trial}], trials[episode.Trial] = true, true, true
		if end := episode.Start.Add(episode.Duration); end.After(latest) {
			latest = end
		}
		simulation, err := episode.simulation(t, results.Judge)
		if err != nil {
			return fmt.Errorf("task %s, trial %d: %w", t.ID, episode.Trial, err)
		}
		simulations = append(simulations, simulation)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(object{
		"timestamp": timestamp(latest), "tasks": tasks, "simulations": simulations,
		"info": object{
			"git_commit": commit, "num_trials": len(trials), "max_steps": cmp.Or(results.Steps, defaultSteps), "max_errors": e.MaxErrors,
			"agent_info":       object{"implementation": "agentrt", "llm": results.Agent},
			"user_info":        object{"implementation": "user_simulator", "llm": results.User, "global_simulation_guidelines": e.guidelines},
			"environment_info": object{"domain_name": domain, "policy": e.policy},
		},
	})
}

func timestamp(t time.Time) string { return t.Local().Format("2006-01-02T15:04:05.000000") }

func (e Episode) simulation(t *task, judge string) (object, error) {
	end := timestamp(e.Start.Add(e.Duration))
	s := object{
		"id": fmt.Sprintf("task-%s-trial-%d", t.ID, e.Trial), "task_id": t.ID, "trial": e.Trial, "mode": "half_duplex",
		"timestamp": end, "start_time": timestamp(e.Start), "end_time": end, "duration": e.Duration.Seconds(),
		"agent_cost": e.AgentCost, "user_cost": e.UserCost,
	}
	if e.Error != "" {
		s["termination_reason"], s["messages"], s["info"] = "infrastructure_error", []object{}, object{"error": e.Error}
		return s, nil
	}
	var g grading
	stored, err := json.Marshal(e.Outcome.Info)
	if err = errors.Join(err, json.Unmarshal(stored, &g)); err != nil {
		return nil, err
	} else if g.Termination == "" || len(g.Actions) != len(t.Criteria.Actions) || len(g.Told) != len(t.Criteria.Communicate) {
		return nil, errors.New("its outcome was not graded against this task; export with the data that the run used")
	}
	s["termination_reason"], s["messages"], s["info"] = g.Termination, exportMessages(e.Messages), object{"judge": judge}
	s["reward_info"] = g.rewardInfo(t, e.Outcome.Score)
	return s, nil
}

// grading reads back the Info that Grade wrote.
type grading struct {
	Termination string             `json:"termination_reason"`
	DBMatch     bool               `json:"db_match"`
	Actions     []bool             `json:"action_matches"`
	Told        []bool             `json:"communicate_met"`
	Verdicts    []verdict          `json:"nl_assertions"`
	Unchecked   []string           `json:"unchecked"`
	Breakdown   map[string]float64 `json:"reward_breakdown"`
}

func (g grading) rewardInfo(t *task, score float64) object {
	if g.Breakdown == nil {
		return object{"reward": score, "info": object{"note": "not graded, because it ended with " + g.Termination}}
	}
	actions, facts := []object{}, []object{}
	for i, a := range t.Criteria.Actions {
		actions = append(actions, object{"action": a, "action_match": g.Actions[i], "action_reward": reward(g.Actions[i])})
	}
	for i, fact := range t.Criteria.Communicate {
		facts = append(facts, object{"info": fact, "met": g.Told[i], "justification": "searched for in the agent's messages"})
	}
	return object{
		"reward": score, "reward_basis": t.Criteria.Basis, "reward_breakdown": g.Breakdown,
		"db_check":      object{"db_match": g.DBMatch, "db_reward": reward(g.DBMatch)},
		"action_checks": actions, "communicate_checks": facts, "nl_assertions": append([]verdict{}, g.Verdicts...),
		"info": object{"unchecked_assertions": g.Unchecked},
	}
}

// exportMessages keeps what upstream can replay: each call that reached the shop, followed by its result.
func exportMessages(messages []agent.Message) []object {
	results := map[string]agent.Message{}
	for _, m := range messages {
		if m.Role == agent.RoleTool {
			results[m.CallID] = m
		}
	}
	exported := []object{}
	add := func(o object) {
		o["turn_idx"] = len(exported)
		exported = append(exported, o)
	}
	customersTurn := true // any other user message is a nudge or a method's note
	for _, m := range messages {
		switch {
		case m.Role == agent.RoleUser && customersTurn, m.Role == agent.RoleAssistant && len(m.Calls) == 0 && m.Text != "":
			add(object{"role": m.Role, "content": m.Text, "tool_calls": nil})
			customersTurn = m.Role == agent.RoleAssistant
		case m.Role == agent.RoleAssistant:
			var calls, answers []object
			for _, call := range m.Calls {
				if result, ok := results[call.ID]; ok && reachedShop(call, result) {
					calls = append(calls, object{"id": call.ID, "name": call.Name, "arguments": argumentsOf(call), "requestor": "assistant"})
					answers = append(answers, object{"id": call.ID, "role": result.Role, "content": result.Text, "requestor": "assistant", "error": result.IsError})
				}
			}
			if customersTurn = false; len(calls) == 0 {
				continue
			}
			message := object{"role": m.Role, "content": nil, "tool_calls": calls}
			if m.Text != "" {
				message["content"] = m.Text
			}
			add(message)
			for _, answer := range answers {
				add(answer)
			}
		}
	}
	return exported
}

func reachedShop(call agent.Call, result agent.Message) bool {
	if retail.IsTool(call.Name) {
		return !strings.HasPrefix(result.Text, "Error: "+call.Name+notRun)
	}
	return result.Text == retail.NoSuchTool(call.Name).Text
}

func argumentsOf(call agent.Call) json.RawMessage {
	if !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") || !json.Valid([]byte(call.Arguments)) {
		return json.RawMessage("{}")
	}
	return json.RawMessage(call.Arguments)
}
