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
	r.Tools = toolsOf(it.Get("agent.tool_definitions"))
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

// toolsOf reads tool definitions in OpenAI's, Anthropic's or tau2's form, from a list or from an
// object that holds them by name.
func toolsOf(definitions gjson.Result) (tools []agent.ToolSpec) {
	for _, d := range definitions.Get("@values").Array() {
		if function := d.Get("function"); function.IsObject() {
			d = function
		}
		tool := agent.ToolSpec{Name: d.Get("name").Str, Description: cmp.Or(d.Get("description").Str, d.Get("doc").Str)}
		if schema := cmp.Or(d.Get("parameters").Raw, d.Get("input_schema").Raw, d.Get("params").Raw); schema != "" {
			tool.Parameters = json.RawMessage(schema)
		}
		if tool.Name != "" {
			tools = append(tools, tool)
		}
	}
	return tools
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
		messages, err := messagesOf(s.Get("messages").Array())
		switch r.EndedBy {
		case "max_steps":
			r.EndedBy = envs.EndedBySteps
		case "infrastructure_error", "unexpected_error", "user_error":
			err = fmt.Errorf("it ended with %s, which says nothing of the agent", r.EndedBy)
		}
		r.SetMessages(messages)
		r.Goal, r.Tools = memory.GoalOf(r.Goal, r.Turns), toolsOf(it.Get("info.environment_info.tool_defs"))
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
	messages, err := messagesOf(list.Array())
	if err != nil {
		return err
	}
	r := Record{Place: it.place, Names: []string{it.name, field(it.Result, "id").String()}}
	r.Task = field(it.Result, "task_id", "id").String()
	r.SetMessages(messages)
	r.Tools = toolsOf(it.Get("tools"))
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
	messages, err := messagesOf(values)
	if err != nil {
		return err
	}
	r := Record{Place: path, Names: []string{path}}
	r.SetMessages(messages)
	return f.Add(r, "")
}

var chatRoles = map[string]agent.Role{
	"system": agent.RoleSystem, "developer": agent.RoleSystem, "user": agent.RoleUser, "assistant": agent.RoleAssistant, "tool": agent.RoleTool, "function": agent.RoleTool,
}

// messagesOf reads Chat Completions' messages, tau2's, and the items of the Responses API.
func messagesOf(values []gjson.Result) (messages []agent.Message, err error) {
	for i, v := range values {
		m := agent.Message{
			Role: chatRoles[strings.ToLower(v.Get("role").Str)], Text: textOf(v.Get("content")),
			Reasoning: cmp.Or(v.Get("reasoning_content").Str, v.Get("reasoning").Str), IsError: v.Get("error").Bool() || v.Get("is_error").Bool(),
		}
		switch kind, last := v.Get("type").Str, len(messages)-1; {
		case kind == "reasoning":
			continue
		case kind == "function_call" && last >= 0 && messages[last].Role == agent.RoleAssistant:
			messages[last].Calls = append(messages[last].Calls, callOf(v))
			continue
		case kind == "function_call":
			m.Role, m.Calls = agent.RoleAssistant, []agent.Call{callOf(v)}
		case kind == "function_call_output":
			m.Role, m.CallID, m.Text = agent.RoleTool, v.Get("call_id").String(), textOf(v.Get("output"))
		case m.Role == "":
			return nil, fmt.Errorf("message %d has the role %.40q, which is none of system, developer, user, assistant and tool", i+1, v.Get("role").String())
		case v.Get(`content.#(type=="tool_use")`).Exists():
			return nil, fmt.Errorf("message %d has Anthropic-style tool_use blocks: convert the log to tool_calls, or to ATIF", i+1)
		case m.Role == agent.RoleTool:
			m.CallID = field(v, "tool_call_id", "id").String()
		}
		for _, call := range append(v.Get("tool_calls").Array(), v.Get("function_call").Array()...) {
			m.Calls = append(m.Calls, callOf(call))
		}
		messages = append(messages, m)
	}
	return messages, nil
}

func callOf(v gjson.Result) agent.Call {
	arguments := cmp.Or(field(v, "function.arguments", "arguments", "args").String(), "{}")
	if !json.Valid([]byte(arguments)) { // what the model wrote is the evidence of its mistake
		data, _ := json.Marshal(map[string]string{"raw_arguments": arguments})
		arguments = string(data)
	}
	return agent.Call{ID: field(v, "call_id", "id").String(), Name: field(v, "function.name", "name").String(), Arguments: arguments}
}

// textOf returns content's text, with each part that is not text named by its type.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var texts []string
	for _, part := range content.Array() {
		switch text, kind := part.Get("text"), part.Get("type"); {
		case text.Exists():
			texts = append(texts, text.String())
		case kind.Exists():
			texts = append(texts, "["+kind.String()+"]")
		default:
			texts = append(texts, part.String())
		}
	}
	return strings.Join(texts, "\n")
}
