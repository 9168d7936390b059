package logs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/atif"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
	"github.com/agentrt-go/agentrt/memory/internal/wire"
	"github.com/agentrt-go/agentrt/memory/judge"
)

var atifRoles = map[string]agent.Role{"system": agent.RoleSystem, "user": agent.RoleUser, atif.SourceAgent: agent.RoleAssistant}

// atifMessages returns the conversation of a parsed Trajectory, without its subagents' own. If agentrt
// wrote it, whatever a method added is left out.
func atifMessages(t atif.Trajectory) (messages []agent.Message) {
	ours := t.Agent.Name == atif.AgentName
	for _, s := range t.Steps {
		if ours && s.Extra[atif.KeyInjected] == true {
			continue
		}
		m := agent.Message{Role: atifRoles[s.Source], Text: string(*s.Message), Reasoning: s.Reasoning}
		if plain, ok := s.Extra[atif.KeyPlain].(string); ok && ours {
			m.Text = plain
		}
		for _, c := range s.Calls {
			m.Calls = append(m.Calls, agent.Call{ID: c.ID, Name: c.Name, Arguments: string(c.Arguments)})
		}
		messages = append(messages, m)
		for _, r := range s.Results() {
			// A terminal's agent sends several commands and sees one screen, which follows the last.
			if r.CallID == "" && len(s.Calls) > 0 {
				r.CallID = s.Calls[len(s.Calls)-1].ID
			}
			messages = append(messages, agent.Message{Role: agent.RoleTool, CallID: r.CallID, Text: string(r.Content), IsError: r.Extra[atif.KeyError] == true})
		}
	}
	return messages
}

func (f *Found) atif(it item) error {
	t, err := atif.Parse([]byte(it.Raw))
	if err != nil {
		return err
	}
	if t.Steps, err = continued(it, t.Steps); err != nil {
		return err
	}
	r := Record{Place: it.place(), Names: []string{it.name(), t.ID, t.SessionID}}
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
	if outcome.Type == gjson.Null && filepath.Base(filepath.Dir(it.path)) == "agent" {
		if outcome, err = harborReward(filepath.Join(filepath.Dir(it.path), "..", "verifier")); err != nil {
			return err
		}
	}
	r.outcome.Result, r.outcome.byModel = outcome, it.Get("extra.graded_by").Str == judge.GradedBy
	return f.Add(r, env)
}

// harborReward reads the reward that a Harbor trial keeps beside its trajectory, if there is one.
func harborReward(dir string) (gjson.Result, error) {
	for _, name := range []string{"reward.json", "reward.txt"} {
		text, err := readTrialFile(dir, name, 1<<20)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		reward, invalid := parse([]byte(text))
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

// continued adds to a trajectory's steps those of the files that it goes on in, without the history that each
// of them repeats.
func continued(it item, steps []atif.Step) ([]atif.Step, error) {
	read := map[string]bool{filepath.Base(it.path): true}
	for name := it.Get("continued_trajectory_ref").Str; name != ""; {
		if !filepath.IsLocal(name) || read[name] {
			return nil, fmt.Errorf("it goes on in %.200q, which is not another file in its folder", name)
		}
		read[name] = true
		text, err := readTrialFile(filepath.Dir(it.path), name, maxItem)
		var next atif.Trajectory
		if err == nil {
			err = input.CheckJSON([]byte(text))
		}
		if err == nil {
			next, err = atif.Parse([]byte(text))
		}
		if err != nil {
			return nil, fmt.Errorf("it goes on in %s: %w", name, err)
		}
		for i, step := range gjson.Get(text, "steps").Array() {
			if !step.Get("is_copied_context").Bool() && i < len(next.Steps) {
				steps = append(steps, next.Steps[i])
			}
		}
		name = gjson.Get(text, "continued_trajectory_ref").Str
	}
	return steps, nil
}

var trajectoryPart = regexp.MustCompile(`\.(?:cont|summarization)-\d+[\w-]*\.json$`)

// isTrajectoryPart reports whether a file is a continuation or a summary of the trajectory beside it.
func isTrajectoryPart(path string) bool {
	return trajectoryPart.MatchString(path) && has(trajectoryPart.ReplaceAllString(path, ".json"), "")
}

// inTrial reports whether a file is one of those that a Harbor trial keeps with its trajectory, such as the
// agent's own log of the same work.
func inTrial(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == "agent" && has(dir, "trajectory.json") && (has(dir, "../verifier") || has(dir, "../result.json")) {
			return path != filepath.Join(dir, "trajectory.json")
		}
	}
	return false
}

// fromSandbox reports whether path lies in one of the folders that a Harbor trial copies out of its container.
func fromSandbox(path string) bool {
	path, _ = filepath.Abs(path) // it fails only with no working folder
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if slices.Contains([]string{"agent", "verifier", "artifacts"}, filepath.Base(dir)) && has(dir, "../agent") && (has(dir, "../verifier") || has(dir, "../result.json")) {
			return true
		}
	}
	return false
}

// readTrialFile reads a file that belongs to a trajectory, unless a sandbox's link leads to it.
func readTrialFile(dir, name string, limit int64) (string, error) {
	path := filepath.Join(dir, name)
	for part := path; fromSandbox(part); part = filepath.Dir(part) {
		if _, notLink := os.Readlink(part); notLink == nil {
			return "", errSandboxLink
		}
	}
	return readText(path, limit)
}
