package envtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
)

// toolName is what every provider accepts.
var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (c *checker) checkTools(tools []agent.Tool) {
	seen := map[string]bool{}
	for _, tool := range tools {
		c.verify(ruleTools, toolName.MatchString(tool.Name), "%q is not 1 to 64 letters, digits, hyphens and underscores", tool.Name)
		c.verify(ruleTools, !seen[tool.Name], "two tools are named %s", tool.Name)
		c.verify(ruleTools, tool.Run != nil, "%s has no Run", tool.Name)
		seen[tool.Name] = true
		err := c.compile(tool.Parameters)
		c.verify(ruleTools, err == nil, "the parameters of %s: %v", tool.Name, err)
	}
}

func (c *checker) compile(schema json.RawMessage) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err, known := c.schemas[string(schema)]
	if !known {
		err = compile(schema)
		c.schemas[string(schema)] = err
	}
	return err
}

func compile(schema json.RawMessage) error {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return err
	}
	if fields, _ := doc.(map[string]any); fields["type"] != "object" {
		return errors.New(`the schema's type must be "object"`)
	}
	const name = "urn:tool:parameters"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a schema refers to no file or host
	if err := compiler.AddResource(name, doc); err != nil {
		return err
	}
	_, err = compiler.Compile(name)
	return err
}

type badCall struct {
	tool      string
	arguments map[string]any
}

// badCalls returns the mistakes that models make: an unknown tool, and arguments that are missing,
// null, of the wrong type or misnamed.
func badCalls(tools []agent.Tool) []badCall {
	calls := []badCall{{"no_such_tool", map[string]any{}}}
	for _, tool := range tools {
		var schema struct{ Properties map[string]json.RawMessage }
		_ = json.Unmarshal(tool.Parameters, &schema) // checkTools reports a bad schema
		calls = append(calls, badCall{tool.Name, map[string]any{"no_such_parameter": 1}})
		for _, value := range []any{nil, []any{map[string]any{}}, -1.5} {
			arguments := map[string]any{}
			for name := range schema.Properties {
				arguments[name] = value
			}
			if len(arguments) > 0 {
				calls = append(calls, badCall{tool.Name, arguments})
			}
		}
	}
	return calls
}

// checkArguments makes every bad call, in a new world whenever one has stopped or failed.
func (c *checker) checkArguments(ctx context.Context, task envs.Task) {
	var calls []badCall
	for next := 0; next == 0 || next < len(calls); {
		from := next
		err := c.withSession(ctx, task, func(session *envs.Session) error {
			if calls == nil {
				calls = badCalls(session.Brief.Tools)
			}
			for driver := (&envs.Driver{Seat: session}); next < len(calls) && driver.Run.EndedBy == ""; {
				next++
				if _, err := driver.Act(ctx, calls[next-1].tool, calls[next-1].arguments); err != nil {
					return err
				}
			}
			return nil
		})
		if next == from {
			c.verify(ruleWorlds, false, "%s: %v", task.ID, err)
			return
		}
		arguments, _ := json.Marshal(calls[next-1].arguments) // plain values
		c.verify(ruleArguments, err == nil, "%s(%s): %v", calls[next-1].tool, arguments, err)
	}
}
