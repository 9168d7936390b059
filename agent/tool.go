package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// A ToolSpec is what a model is told about a tool.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"` // a JSON Schema for an object
}

// A Tool is something that a model can do.
type Tool struct {
	ToolSpec
	// Run gets a JSON object. What the model did wrong is a Result with IsError set; an error means
	// that the runtime failed, and ends the run.
	Run func(ctx context.Context, arguments json.RawMessage) (Result, error) `json:"-"`
	// OncePerTurn refuses further calls in the same reply, so that the model sees each result
	// before it acts again.
	OncePerTurn bool `json:"-"`
	// Uninterruptible lets a call finish when the run's time is up. It is for a tool that bounds its own
	// time, and whose world could not be graded after a cancelled call.
	Uninterruptible bool `json:"-"`
}

// A Result is what a tool, or the other party of a conversation, answers.
type Result struct {
	Text    string
	IsError bool
	// Stop, when not empty, ends the run after this result and names the reason.
	Stop string
	// Images, if not nil, follow the text. It is a pointer so that Results can be compared with ==.
	Images *[]Image `json:",omitempty"`
}

// Errorf returns a Result that tells the model what it did wrong.
func Errorf(format string, args ...any) Result {
	return Result{Text: "Error: " + fmt.Sprintf(format, args...), IsError: true}
}

// NewTool makes a tool of a typed function. Args is a struct, from which the schema is derived:
// the json tag names a parameter, omitempty or omitzero makes it optional, and the desc tag
// describes it. Arguments that do not fit come back to the model as an error, and run is not called.
func NewTool[Args any](name, description string, run func(context.Context, Args) (Result, error)) Tool {
	s := schemaOf(reflect.TypeFor[Args](), nil)
	parameters, _ := json.Marshal(s) // a schema holds only strings, lists and maps
	return Tool{
		ToolSpec: ToolSpec{Name: name, Description: description, Parameters: parameters},
		Run: func(ctx context.Context, arguments json.RawMessage) (Result, error) {
			var args Args
			if err := decodeArguments(arguments, s.Required, &args); err != nil {
				return Errorf("%s was not run: %v. Its parameters are %s", name, err, parameters), nil
			}
			return run(ctx, args)
		},
	}
}

func decodeArguments(arguments json.RawMessage, required []string, into any) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(arguments, &given); err != nil {
		return fmt.Errorf("the arguments are not a JSON object: %w", err)
	}
	for _, name := range required {
		if value, ok := given[name]; !ok || string(value) == "null" {
			return fmt.Errorf("%q is missing", name)
		}
	}
	if err := json.NewDecoder(bytes.NewReader(arguments)).Decode(into); err != nil {
		return fmt.Errorf("an argument has the wrong type (%s)", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
