package tau2

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/envs/tau2/internal/py"
	"github.com/agentrt-go/agentrt/envs/tau2/internal/retail"
)

// The components that a reward can be the product of.
const (
	basisDB          = "DB"
	basisAssertions  = "NL_ASSERTION"
	basisCommunicate = "COMMUNICATE"
	basisActions     = "ACTION"
)

// A task is an entry of upstream's tasks.json.
type task struct {
	ID       string `json:"id"`
	Scenario struct {
		Persona      *string      `json:"persona"`
		Instructions instructions `json:"instructions"`
	} `json:"user_scenario"`
	InitialState any `json:"initial_state"`
	Criteria     struct {
		Actions     []action `json:"actions"`
		Communicate []string `json:"communicate_info"`
		Assertions  []string `json:"nl_assertions"`
		Basis       []string `json:"reward_basis"`
	} `json:"evaluation_criteria"`

	raw json.RawMessage
}

type instructions struct {
	Domain   string  `json:"domain"`
	Reason   string  `json:"reason_for_call"`
	Known    *string `json:"known_info"`
	Unknown  *string `json:"unknown_info"`
	Behavior string  `json:"task_instructions"`
}

type action struct {
	ID        string          `json:"action_id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Compare   []string        `json:"compare_args"` // nil means every argument of the agent's call
}

func parseTask(raw json.RawMessage) (*task, error) {
	t := &task{raw: raw}
	err := json.Unmarshal(raw, t)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%q may not be a %s", wrong.Field, wrong.Value)
	} else if err != nil {
		return nil, err
	} else if t.ID == "" || t.Scenario.Instructions.Reason == "" || !gjson.GetBytes(raw, "evaluation_criteria").IsObject() {
		return nil, errors.New("a task needs an id, a user_scenario.instructions.reason_for_call and evaluation_criteria")
	}
	if t.Criteria.Basis == nil {
		t.Criteria.Basis = []string{basisDB, basisCommunicate}
	}
	return t, nil
}

// unplayable names what the task asks for and this port lacks, which would otherwise be misgraded.
func (t *task) unplayable() string {
	for _, basis := range t.Criteria.Basis {
		if !slices.Contains([]string{basisDB, basisAssertions, basisCommunicate, basisActions}, basis) {
			return fmt.Sprintf("its reward_basis has %q, and only DB, NL_ASSERTION, COMMUNICATE and ACTION are graded", basis)
		}
	}
	for _, a := range t.Criteria.Actions {
		if !retail.IsTool(a.Name) || !gjson.ParseBytes(a.Arguments).IsObject() {
			return fmt.Sprintf("its gold action %.80q needs the name of a retail tool and an object of arguments", a.Name)
		}
	}
	if t.counts(basisDB) && t.Criteria.Actions == nil { // upstream would pass any database
		return "it has no list of gold actions; write [] if nothing should change"
	}
	if t.InitialState != nil {
		return "it has an initial_state, and retail tasks must start from db.json"
	}
	return ""
}

func (t *task) counts(basis string) bool { return slices.Contains(t.Criteria.Basis, basis) }

// scenario is the text from which the customer is played, laid out as upstream does.
func (t *task) scenario() string {
	section := func(title string, text *string) []string {
		if text == nil {
			return nil
		}
		return []string{title + ":\n" + py.Indent(*text)}
	}
	in := t.Scenario.Instructions
	body := strings.Join(slices.Concat([]string{"Domain: " + in.Domain}, section("Reason for call", &in.Reason),
		section("Known info", in.Known), section("Unknown info", in.Unknown), section("Task instructions", &in.Behavior)), "\n")
	return strings.Join(slices.Concat(section("Persona", t.Scenario.Persona), section("Instructions", &body)), "\n")
}

// replay runs actions on a fresh database and, as upstream does, carries on past any that fail.
func (d *data) replay(actions []action) *retail.DB {
	db := d.store.Open()
	for _, a := range actions {
		if retail.Writes(a.Name) {
			db.Call(a.Name, a.Arguments)
		}
	}
	return db
}

// wonByIdling reports whether an agent that does nothing would get the task's full reward.
func (d *data) wonByIdling(t *task) bool {
	c := t.Criteria
	for basis, asks := range map[string]bool{
		basisDB:          d.replay(c.Actions).Changed(),
		basisAssertions:  len(c.Assertions) > 0,
		basisCommunicate: len(c.Communicate) > 0,
		basisActions:     len(c.Actions) > 0,
	} {
		if asks && t.counts(basis) {
			return false
		}
	}
	return true
}
