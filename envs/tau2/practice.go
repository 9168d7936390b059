package tau2

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/envs/tau2/internal/py"
)

const (
	maxDraft   = 1 << 20 // bytes
	maxActions = defaultSteps / 2
)

// Practice lists one world, because every task starts from the same database.
func (*env) Practice(context.Context) ([]envs.Task, error) {
	return []envs.Task{{ID: "practice-" + domain, Context: domain}}, nil
}

// A practiceWorld is a shop with no customer and no goal, whose database can be read directly.
type practiceWorld struct{ *shop }

func (e *env) openPractice(s *shop, host envs.Host) (envs.World, error) {
	var err error
	if s.brief.Instructions, err = host.Prompts.Render("tau2/practice", map[string]string{"Policy": e.policy}); err != nil {
		return nil, err
	}
	type readArgs struct {
		Path   string `json:"path" desc:"A table (products, users or orders), or a dotted path into one, like orders.#W1234567.items.0"`
		Offset int    `json:"offset,omitempty" desc:"For a whole table, how many records to skip."`
	}
	s.brief.Opening = "The store's database is fresh, and no customer is waiting."
	s.brief.Tools = append(s.brief.Tools, agent.NewTool("read_db", "Read the raw database: a page of a table's ids, a record, or a part of one.",
		func(_ context.Context, args readArgs) (agent.Result, error) {
			text, err := s.db.Read(args.Path, args.Offset)
			if err != nil {
				return agent.Errorf("%v", err), nil
			}
			return agent.Result{Text: text}, nil
		}))
	return practiceWorld{s}, nil
}

func (w practiceWorld) Grade(context.Context, agent.Run) (envs.Outcome, error) {
	return envs.Outcome{Steps: w.steps, Info: w.Inspect()}, nil
}

// A draft is DAEDALUS's form of a tau2 task.
type draft struct {
	Purpose  string `json:"purpose" desc:"What the task tests, in one sentence."`
	Scenario struct {
		Reason   string `json:"reason_for_call" desc:"What you, the customer, want, with every condition and fallback."`
		Known    string `json:"known_info" desc:"What you know: your name and zip code, or your email."`
		Behavior string `json:"behavior" desc:"What you volunteer, what you hold back until asked, and at least one reaction to something the agent may say."`
		Unknown  string `json:"unknown_info,omitempty" desc:"What you do not know or remember."`
	} `json:"scenario"`
	Actions []struct {
		Name      string                     `json:"name"`
		Arguments map[string]json.RawMessage `json:"arguments"`
	} `json:"actions" desc:"A perfect agent's tool calls, in order, lookups included."`
	Conditions  []string `json:"success_conditions" desc:"What must all be true at the end."`
	Communicate []string `json:"communicate_info,omitempty" desc:"Exact values that the agent must tell the customer."`
	Assertions  []string `json:"nl_assertions,omitempty" desc:"What the agent must say or refuse, where the database cannot show it."`
}

func (*env) DraftForm(host envs.Host) (agent.ToolSpec, error) {
	rules, err := host.Prompts.Render("tau2/draft", nil)
	return agent.NewTool[draft]("submit_task", rules, nil).ToolSpec, err
}

func (e *env) Validate(_ context.Context, world envs.Task, text json.RawMessage) (envs.Task, string, error) {
	d, rejection := readDraft(text)
	if rejection != "" {
		return envs.Task{}, rejection, nil
	}
	var t task
	t.Scenario.Instructions = instructions{Domain: domain, Reason: d.Scenario.Reason, Known: &d.Scenario.Known, Behavior: d.Scenario.Behavior}
	if d.Scenario.Unknown != "" {
		t.Scenario.Instructions.Unknown = &d.Scenario.Unknown
	}
	t.Criteria.Communicate, t.Criteria.Assertions, t.Criteria.Basis = d.Communicate, d.Assertions, []string{basisDB}
	if len(d.Assertions) > 0 {
		t.Criteria.Basis = append(t.Criteria.Basis, basisAssertions)
	}
	content, err := json.Marshal(d)
	if err != nil {
		return envs.Task{}, "", err
	}
	t.ID = fmt.Sprintf("gen_%s_%.4x", domain, sha256.Sum256(content))
	for i, a := range d.Actions {
		arguments := []byte("{}")
		if len(a.Arguments) > 0 {
			arguments, _ = json.Marshal(a.Arguments) // the whole draft has been marshalled
		}
		t.Criteria.Actions = append(t.Criteria.Actions, action{ID: fmt.Sprintf("%s_%d", t.ID, i), Name: a.Name, Arguments: arguments})
	}
	if rejection := e.rehearse(&t); rejection != "" {
		return envs.Task{}, rejection, nil
	}
	data, err := json.Marshal(t)
	return envs.Task{
		ID: t.ID, Data: data, Context: cmp.Or(world.Context, domain),
		Instruction: d.Scenario.Reason, Conditions: slices.Concat(d.Conditions, d.Assertions),
	}, "", err
}

func readDraft(text json.RawMessage) (d draft, rejection string) {
	if len(text) > maxDraft {
		return d, "The draft is far too long."
	}
	err := json.Unmarshal(text, &d)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return d, fmt.Sprintf("%s may not be a JSON %s. Follow the form.", cmp.Or(wrong.Field, "The draft"), wrong.Value)
	} else if err != nil {
		return d, fmt.Sprintf("The draft is not valid JSON: %v.", err)
	}
	blank := func(s string) bool { return strings.TrimSpace(s) == "" }
	for _, list := range []*[]string{&d.Conditions, &d.Communicate, &d.Assertions} {
		*list = slices.DeleteFunc(*list, blank)
	}
	switch {
	case blank(d.Scenario.Reason) || blank(d.Scenario.Known) || blank(d.Scenario.Behavior):
		return d, "The scenario needs a reason_for_call, a known_info and a behavior."
	case len(d.Conditions) == 0:
		return d, "Give at least one of success_conditions."
	case len(d.Actions) == 0 || len(d.Actions) > maxActions:
		return d, fmt.Sprintf("Give from 1 to %d actions, starting with the lookup that identifies the customer.", maxActions)
	}
	return d, ""
}

var wordPattern = regexp.MustCompile(`\w+`)

// rehearse replays a drafted task on a fresh database. If the draft is unacceptable, it returns the reason.
func (e *env) rehearse(t *task) (rejection string) {
	in := t.Scenario.Instructions
	volunteered := strings.Join([]string{in.Reason, *in.Known, in.Behavior}, "\n")
	for _, word := range wordPattern.FindAllString(volunteered, -1) {
		if e.store.IsID(word) {
			return fmt.Sprintf("The scenario gives away the id %q. Describe the thing in words, so that the agent has to look it up.", word)
		}
	}
	db, outputs := e.store.Open(), ""
	volunteered = py.Lower(volunteered)
	for i, a := range t.Criteria.Actions {
		arguments := gjson.ParseBytes(a.Arguments)
		result := db.Call(a.Name, a.Arguments)
		switch {
		case result.IsError:
			return fmt.Sprintf("Action %d (%s) fails on a fresh database. %s", i+1, a.Name, result.Text)
		case len(itemPairs(a)) > 1:
			return fmt.Sprintf("Action %d changes several items of a pending order. Change only one.", i+1)
		case a.Name != "calculate" && a.Name != "transfer_to_human_agents":
			if literal := unfounded(arguments, volunteered+outputs); literal != "" {
				return fmt.Sprintf("Action %d (%s) uses %.200q, which is neither in the scenario nor in an earlier action's result. "+
					"Add the lookup that finds it, or let the customer know it.", i+1, a.Name, literal)
			}
		}
		outputs += "\n" + py.Lower(result.Text)
	}
	for _, fact := range t.Criteria.Communicate {
		if !strings.Contains(outputs, py.Lower(fact)) {
			return fmt.Sprintf("The communicate_info value %.200q is in no action's result. Add the call that gives it, and copy it exactly.", fact)
		}
	}
	if !db.Changed() && len(t.Criteria.Assertions) == 0 {
		return "The actions leave the database as it was and there are no nl_assertions, so doing nothing would pass. Add a change or an assertion."
	}
	return ""
}

// unfounded returns the first literal in value that is not in known, which is in lower case. Very
// short ones, such as a state's code, are taken on trust.
func unfounded(value gjson.Result, known string) (literal string) {
	if value.Type == gjson.JSON {
		value.ForEach(func(_, part gjson.Result) bool {
			literal = unfounded(part, known)
			return literal == ""
		})
		return literal
	}
	telling := len(value.Str) >= 3 || value.Type == gjson.Number && value.Num != 0 && value.Num != 1
	if telling && !strings.Contains(known, py.Lower(value.String())) {
		return value.String()
	}
	return ""
}
