package logs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/atif"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
	"github.com/agentrt-go/agentrt/memory/judge"
)

// field returns the first of keys that value has, at its top or in its metadata.
func field(value gjson.Result, keys ...string) gjson.Result {
	for _, prefix := range []string{"", "metadata.", "extra."} {
		for _, key := range keys {
			if found := value.Get(prefix + key); found.Type != gjson.Null {
				return found
			}
		}
	}
	return gjson.Result{}
}

// grade takes the outcome that a log states, if it states one.
func (r *Record) grade(outcome gjson.Result) (err error) {
	if outcome.Type != gjson.Null {
		r.Success, err = succeeded(outcome.String())
		r.Graded, r.GradedBy = true, "log"
	}
	return err
}

func (f *Found) atif(path string, it item) error {
	t, err := atif.Parse([]byte(it.Raw))
	if err != nil {
		return err
	}
	r := Record{Place: it.place, Names: []string{it.name, t.ID, t.SessionID}}
	r.Task = cmp.Or(field(it.Result, "task", "task_id").String(), t.ID, t.SessionID)
	env := ""
	if t.Agent.Name == "agentrt" {
		env, r.Goal, r.EndedBy = it.Get("extra.env").Str, it.Get("extra.goal").Str, it.Get("extra.ended_by").Str
		_ = json.Unmarshal([]byte(it.Get("extra.labels").Raw), &r.Labels) // a task may have none
	}
	r.SetMessages(atifMessages(t))
	r.Tools = wire.Tools(it.Get("agent.tool_definitions"))
	if t.Agent.Name == "agentrt" {
		r.Goal = memory.GoalOf(r.Goal, r.Turns)
		// Our export lists the tools that came with the advice too.
		r.Tools = slices.DeleteFunc(r.Tools, func(t agent.ToolSpec) bool { return strings.HasPrefix(t.Name, "memory_") })
	}
	outcome := field(it.Result, "success", "reward")
	if outcome.Type == gjson.Null && filepath.Base(filepath.Dir(path)) == "agent" {
		if outcome, err = harborReward(filepath.Join(filepath.Dir(path), "..", "verifier")); err != nil {
			return err
		}
	}
	if err := r.grade(outcome); err != nil {
		return err
	}
	if it.Get("extra.graded_by").Str == judge.GradedBy {
		r.GradedBy = judge.GradedBy
	}
	return f.Add(r, env)
}

// harborReward reads the reward that a Harbor trial keeps beside its trajectory, if there is one.
func harborReward(dir string) (gjson.Result, error) {
	for _, name := range []string{"reward.json", "reward.txt"} {
		text, err := input.ReadText(filepath.Join(dir, name), 1<<20)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		reward, invalid := parse(text)
		if err := cmp.Or(err, invalid); err != nil {
			return reward, fmt.Errorf("its %s: %w", name, err)
		}
		if values := reward.Get("@values").Array(); reward.IsObject() && len(values) == 1 {
			return values[0], nil
		} else if reward.IsObject() {
			return reward.Get("reward"), nil
		}
		return reward, nil
	}
	return gjson.Result{}, nil
}

// tau2 reads the conversations and their rewards. The tasks, which hold the customers' scenarios and
// the answers, and the grader's detail are never read.
func (f *Found) tau2(_ string, it item) error {
	domain, policy := it.Get("info.environment_info.domain_name").Str, it.Get("info.environment_info.policy").Str
	simulations := it.Get("simulations").Array()
	if len(simulations) == 0 {
		return errors.New("it has no simulations")
	}
	for i, s := range simulations {
		r := Record{Place: fmt.Sprintf("%s, simulation %d", it.place, i+1), Names: []string{s.Get("id").String()}}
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
		if err = cmp.Or(err, r.grade(s.Get("reward_info.reward"))); err == nil {
			err = f.Add(r, "tau2")
		}
		f.problem(r.Place, err)
	}
	return nil
}

// chat reads an object with OpenAI-style messages, or a bare list of them.
func (f *Found) chat(_ string, it item) error {
	list := it.Result
	if it.IsObject() {
		list = it.Get("messages")
	}
	if !list.IsArray() {
		return errors.New(`its "messages" is not a list`)
	}
	messages, err := wire.Messages(list.Array())
	if err != nil {
		return err
	}
	r := Record{Place: it.place, Names: []string{it.name, field(it.Result, "id").String()}}
	r.Task = field(it.Result, "task_id", "id").String()
	r.SetMessages(messages)
	r.Tools = wire.Tools(it.Get("tools"))
	if err := r.grade(field(it.Result, "success", "outcome", "reward", "score")); err != nil {
		return err
	}
	return f.Add(r, "")
}

// messageFile reads a file that is one conversation, a message to an item.
func (f *Found) messageFile(path string, all []item) error {
	values := make([]gjson.Result, len(all))
	for i, it := range all {
		if values[i] = it.Result; it.err != nil {
			return fmt.Errorf("%s: %w", strings.TrimPrefix(it.place, path+", "), it.err)
		}
	}
	messages, err := wire.Messages(values)
	if err != nil {
		return err
	}
	r := Record{Place: path, Names: []string{path}}
	r.SetMessages(messages)
	return f.Add(r, "")
}
