package house

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
)

// A handler answers a call, given each of its arguments as text.
type handler func(arguments map[string]string) agent.Result

type schema = map[string]any

// tools returns list, each family's action and done. They are described alike under every seed.
func (w *world) tools() ([]agent.Tool, error) {
	list, err := w.tool("list", "Show every record of one kind, with its id and details.", "records",
		schema{"records": schema{"type": "string", "enum": w.lists()}}, w.list)
	tools := []agent.Tool{list}
	for i, f := range w.families {
		if err != nil {
			return nil, err
		}
		var action agent.Tool
		action, err = w.tool(f.tool, f.description, "id",
			schema{"id": schema{"type": "string", "description": "An id from the list " + f.list + "."}, f.option.name: f.option.schema()}, w.action(i))
		tools = append(tools, action)
	}
	return append(tools, agent.NewTool("done", "Close the request, which ends your work on it.", func(context.Context, struct{}) (agent.Result, error) {
		return agent.Result{Text: "The request is closed.", Stop: envs.EndedByDone}, nil
	})), err
}

// tool returns a tool that counts a step. It refuses an argument that it does not know, because
// acting without it could not be undone.
func (w *world) tool(name, description, required string, properties schema, handle handler) (agent.Tool, error) {
	parameters, err := json.Marshal(schema{"type": "object", "properties": properties, "required": []string{required}})
	run := func(_ context.Context, data json.RawMessage) (agent.Result, error) {
		if !w.raw && w.steps >= w.limit {
			result := agent.Errorf("the limit of %d calls is used up.", w.limit)
			result.Stop = envs.EndedBySteps
			return result, nil
		}
		w.steps++
		arguments, problem := readArguments(data, slices.Sorted(maps.Keys(properties)))
		if problem != "" {
			return agent.Errorf("%s was not run: %s", name, problem), nil
		}
		return handle(arguments), nil
	}
	return agent.Tool{ToolSpec: agent.ToolSpec{Name: name, Description: description, Parameters: parameters}, Run: run}, err
}

func readArguments(data json.RawMessage, known []string) (arguments map[string]string, problem string) {
	var given map[string]any
	if json.Unmarshal(data, &given) != nil {
		return nil, "its arguments must be a JSON object."
	}
	arguments = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, key) {
			return nil, fmt.Sprintf("it has no argument %.40q. Its arguments are: %s.", key, strings.Join(known, ", "))
		}
		switch value := given[key].(type) {
		case nil:
		case string, float64:
			arguments[key] = strings.TrimSpace(fmt.Sprint(value))
		default:
			return nil, key + " must be a single word or number."
		}
	}
	return arguments, ""
}

func (o option) schema() schema {
	s := schema{"type": "string", "description": fmt.Sprintf("%s Optional; the default is %s.", o.description, o.usual)}
	if o.integer {
		s["type"] = "integer"
	} else if o.pattern == "" {
		s["enum"] = append([]string{o.usual}, o.others...)
	}
	return s
}

// argument returns a value with the type that the schema gives it.
func (o option) argument(value string) any {
	if o.integer {
		return json.Number(value)
	}
	return value
}

func (w *world) lists() (names []string) {
	for _, f := range w.families {
		names = append(names, f.list)
	}
	return names
}

func (w *world) list(arguments map[string]string) agent.Result {
	i := slices.Index(w.lists(), arguments["records"])
	if i < 0 {
		return agent.Errorf("records must be one of: %s.", strings.Join(w.lists(), ", "))
	}
	lines := []string{"id | " + w.families[i].columns + " | handled"}
	for _, r := range w.records[i] {
		handled := " | no"
		if w.handled(r.id()) {
			handled = " | yes"
		}
		lines = append(lines, strings.Join(r, " | ")+handled)
	}
	return agent.Result{Text: strings.Join(lines, "\n")}
}

// action returns the handler of a family's action. A notice is not an error, as the action took effect.
func (w *world) action(family int) handler {
	f := w.families[family]
	return func(arguments map[string]string) agent.Result {
		records := w.records[family]
		i := slices.IndexFunc(records, func(r record) bool { return strings.EqualFold(r.id(), arguments["id"]) })
		value, accepted := f.option.parse(arguments[f.option.name])
		switch {
		case i < 0:
			return agent.Errorf("the list %s has no id %.40q.", f.list, arguments["id"])
		case w.handled(records[i].id()):
			return agent.Errorf("%s has already been handled, and that is final.", records[i].id())
		case !accepted && f.option.pattern == "":
			return agent.Errorf("%s must be one of: %s, %s. Nothing was done.", f.option.name, f.option.usual, strings.Join(f.option.others, ", "))
		case !accepted:
			return agent.Errorf("%s must have the same form as its default, %s. Nothing was done.", f.option.name, f.option.usual)
		}
		a := w.apply(f, records[i], value)
		if a.notice != "" {
			return agent.Result{Text: a.effect + "\n\nNOTICE. " + a.notice}
		}
		return agent.Result{Text: a.effect}
	}
}
