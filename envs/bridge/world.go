package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/prompts"
	"github.com/agentrt-go/agentrt/sandbox"
)

// episode is the argument of the requests open and restore.
type episode struct {
	Task  envs.Task       `json:"task"`
	Steps int             `json:"steps"`
	Raw   bool            `json:"raw"`
	State json.RawMessage `json:"state,omitempty"`
}

// opened is the reply to open.
type opened struct {
	Instructions, Hints, Opening, Goal string
	EndsOnText                         bool `json:"ends_on_text"`
	Values, Info                       map[string]any
	Tools                              []tool
	Apart, Solves, Describes           bool
	State                              json.RawMessage
}

type tool struct {
	agent.ToolSpec
	OncePerTurn bool `json:"once_per_turn"`
	RunsCode    bool `json:"runs_code"`
}

// called is the reply to call.
type called struct {
	Text    string
	IsError bool `json:"is_error"`
	Stop    string
	Info    map[string]any
	State   json.RawMessage
}

// reason is the form of a stop's name, which ends up in results.
var reason = regexp.MustCompile(`^[a-z_]{0,40}$`)

type world struct {
	env     *env
	backend sandbox.Backend
	conn    *conn
	episode episode // with the state after the latest call that was answered
	apart   bool    // a separate Grader judges the state
	brief   envs.Brief
	info    map[string]any
	steps   int
	stop    string
}

func (e *env) Open(ctx context.Context, task envs.Task, host envs.Host) (envs.World, error) {
	w := &world{env: e, backend: cmp.Or(host.Backend, e.backend), episode: episode{Task: task, Raw: host.Raw}}
	switch {
	case host.Raw:
	case host.Steps > 0:
		w.episode.Steps = host.Steps
	case !task.Exploring():
		w.episode.Steps = e.adapter.Steps
	}
	var err error
	if w.conn, err = e.start(ctx, w.backend, task, false); err != nil {
		return nil, err
	}
	var reply opened
	if err = w.conn.call(ctx, requestTimeout, "open", w.episode, &reply); err == nil {
		err = w.take(reply, host.Prompts)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	// Abilities are found by type assertion, so the type must have only those that the script has.
	switch solves := reply.Solves && task.Context == ""; {
	case solves && reply.Describes:
		return struct {
			*world
			oracle
			describer
		}{w, oracle{w}, describer{w}}, nil
	case solves:
		return struct {
			*world
			oracle
		}{w, oracle{w}}, nil
	case reply.Describes:
		return struct {
			*world
			describer
		}{w, describer{w}}, nil
	}
	return w, nil
}

func (w *world) take(reply opened, set prompts.Set) error {
	w.apart, w.episode.State, w.info = reply.Apart, reply.State, reply.Info
	w.brief = envs.Brief{Instructions: reply.Instructions, Hints: reply.Hints, Opening: reply.Opening, Goal: reply.Goal, EndsOnText: reply.EndsOnText}
	for name, text := range map[string]*string{"instructions": &w.brief.Instructions, "hints": &w.brief.Hints, "opening": &w.brief.Opening} {
		if name = w.env.adapter.Prompts + "/" + name; slices.Contains(prompts.Names(), name) {
			var err error
			if *text, err = set.Render(name, reply.Values); err != nil {
				return err
			}
		}
	}
	for _, t := range reply.Tools {
		if t.RunsCode && !w.apart {
			return fmt.Errorf("tool %.60q runs the agent's code, so its world cannot grade itself: give serve a grader", t.Name)
		}
		w.brief.Tools = append(w.brief.Tools, agent.Tool{ToolSpec: t.ToolSpec, OncePerTurn: t.OncePerTurn, Uninterruptible: true,
			Run: func(ctx context.Context, arguments json.RawMessage) (agent.Result, error) {
				return w.call(ctx, t, arguments)
			}})
	}
	return nil
}

func (w *world) Brief() envs.Brief       { return w.brief }
func (w *world) Inspect() map[string]any { return w.info }
func (w *world) Close() error            { return w.conn.process.Close() }

func (w *world) Operations(call agent.Call) []string {
	if name := w.env.adapter.Operations; name != nil {
		if names := name(call); names != nil {
			return names
		}
	}
	return []string{call.Name}
}

func (w *world) call(ctx context.Context, t tool, arguments json.RawMessage) (agent.Result, error) {
	if w.stop != "" {
		result := agent.Errorf("%s was not run: the episode is over.", t.Name)
		result.Stop = w.stop
		return result, nil
	}
	var object map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &object) // anything but an object leaves it nil
	if object == nil {
		return agent.Errorf("%s was not run: its arguments are not a JSON object.", t.Name), nil
	}
	w.steps++
	var reply called
	err := w.conn.call(ctx, w.env.adapter.Timeout, "call", map[string]any{"name": t.Name, "arguments": object}, &reply)
	switch {
	case t.RunsCode && errors.Is(err, errTimeout):
		return w.exhausted(fmt.Sprintf("was still running after %s", w.env.adapter.Timeout)), nil
	case t.RunsCode && errors.Is(err, errMemory):
		return w.exhausted("used up the sandbox's memory"), nil
	case t.RunsCode && errors.Is(err, errFlood):
		return w.exhausted("produced too much data"), nil
	case err != nil:
		return agent.Result{}, err
	case !reason.MatchString(reply.Stop):
		return agent.Result{}, fmt.Errorf("the Python adapter stopped with %.60q: name the reason in lower-case letters and underscores", reply.Stop)
	}
	w.episode.State, w.info = reply.State, reply.Info
	if !w.episode.Raw {
		w.stop = reply.Stop
	}
	if w.stop == "" && w.steps == w.episode.Steps {
		w.stop = envs.EndedBySteps
	}
	return agent.Result{Text: reply.Text, IsError: reply.IsError, Stop: w.stop}, nil
}

// exhausted ends an episode whose own code killed the world. It is graded as it stood before.
func (w *world) exhausted(how string) agent.Result {
	w.stop = envs.EndedByResources
	result := agent.Errorf("the code %s, and the episode is over.", how)
	result.Stop = w.stop
	return result
}

// askGrader puts a request to the world, or to its separate Grader in a fresh sandbox.
func (w *world) askGrader(ctx context.Context, op string, args, result any) error {
	if !w.apart {
		return w.conn.call(ctx, requestTimeout, op, args, result)
	}
	c, err := w.env.start(ctx, w.backend, w.episode.Task, true)
	if err != nil {
		return err
	}
	if err = c.call(ctx, requestTimeout, "restore", w.episode, nil); err == nil {
		err = c.call(ctx, requestTimeout, op, args, result)
	}
	return errors.Join(err, c.process.Close())
}

func (w *world) Grade(ctx context.Context, run agent.Run) (envs.Outcome, error) {
	if w.conn.failed != nil && w.stop != envs.EndedByResources {
		return envs.Outcome{}, w.conn.failed
	}
	var outcome envs.Outcome
	// A practice world has no goal of its own, and a task with conditions is a judge's to grade.
	if task := w.episode.Task; task.Context == "" && len(task.Conditions) == 0 {
		if err := w.askGrader(ctx, "grade", map[string]string{"ended_by": run.EndedBy, "answer": run.Answer()}, &outcome); err != nil {
			return envs.Outcome{}, err
		}
	}
	if outcome.Score < 0 || outcome.Score > 1 {
		return envs.Outcome{}, fmt.Errorf("the Python adapter gave the score %g: scores are from 0 to 1", outcome.Score)
	}
	outcome.Steps = w.steps
	return outcome, nil
}

type oracle struct{ w *world }

func (o oracle) Solve(ctx context.Context, act func(string, any) (agent.Result, error)) error {
	var calls []struct {
		Name      string
		Arguments json.RawMessage
	}
	if err := o.w.askGrader(ctx, "solution", nil, &calls); err != nil {
		return err
	}
	for _, call := range calls {
		if result, err := act(call.Name, call.Arguments); err != nil || result.Stop != "" {
			return err
		}
	}
	return nil
}

type describer struct{ w *world }

func (d describer) Changes(ctx context.Context) (text string, err error) {
	err = d.w.askGrader(ctx, "changes", nil, &text)
	return text, err
}
