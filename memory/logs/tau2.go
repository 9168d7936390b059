package logs

import (
	"errors"
	"fmt"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
)

// tau2 reads the conversations and their rewards. The tasks, which hold the customers' scenarios and
// the answers, and the grader's detail are never read.
func (f *Found) tau2(it item) error {
	domain, policy := it.Get("info.environment_info.domain_name").Str, it.Get("info.environment_info.policy").Str
	simulations := it.Get("simulations").Array()
	if len(simulations) == 0 {
		return errors.New("it has no simulations")
	}
	for i, s := range simulations {
		r := Record{Place: fmt.Sprintf("%s, simulation %d", it.place(), i+1), Names: []string{s.Get("id").String()}}
		r.Task, r.Rules, r.EndedBy = s.Get("task_id").String(), policy, s.Get("termination_reason").Str
		if domain != "retail" { // the one domain whose task ids are also the tau2 env's
			r.Task = domain + "/" + r.Task
		}
		messages, err := wire.Messages(s.Get("messages").Array())
		switch r.EndedBy {
		case "max_steps":
			r.EndedBy = envs.EndedBySteps
		case "infrastructure_error", "unexpected_error", "user_error":
			err = fmt.Errorf("it ended with %s, which says nothing of the agent", r.EndedBy)
		}
		r.SetMessages(messages)
		r.Goal, r.Tools = memory.GoalOf(r.Goal, r.Turns), wire.Tools(it.Get("info.environment_info.tool_defs"))
		if r.outcome.Result = s.Get("reward_info.reward"); err == nil {
			err = f.Add(r, "tau2")
		}
		f.problem(r.Place, err)
	}
	return nil
}
