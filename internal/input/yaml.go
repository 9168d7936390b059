package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxMarks    = 300_000 // the parser makes up to two nodes for each line, comma and bracket
	maxValues   = 2 * maxMarks
	maxExpanded = 16 << 20
)

// YAMLSettings decodes one YAML or JSON document as [Settings] does. Where into has a string, or a field
// tagged `input:"text"`, a value such as 010, 1.10 or 6104387_1 stays as it was written.
func YAMLSettings(text string, into any) error {
	data, err := toJSON(text, reflect.TypeOf(into))
	if err == nil && string(data) == "null" {
		return Errorf("the file is empty") // continuing with the defaults would spend money on an experiment that the user did not ask for
	} else if err == nil {
		err = Settings(data, into)
	}
	if err != nil {
		return Errorf("%w%s", err, yamlHint(Newlines(text)))
	}
	return nil
}

// YAMLToJSON converts one YAML or JSON value whose type is not known. A number is decimal even if it starts
// with a zero, and a date stays text.
func YAMLToJSON(text string) ([]byte, error) {
	data, err := toJSON(text, anyType)
	if err != nil {
		return nil, Errorf("%w", err)
	}
	return data, nil
}

var (
	tabIndent = regexp.MustCompile(`(?m)^ *\t`)
	unspaced  = regexp.MustCompile(`(?m)^[ \t]*[A-Za-z_][\w-]*(?::[^\s/]| *=)`)
)

// yamlHint names a slip that YAML's own messages do not. It quotes nothing, because the text may hold secrets.
func yamlHint(text string) string {
	line := func(at []int) int { return 1 + strings.Count(text[:at[0]], "\n") }
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return "; delete the lines of the Markdown code fence"
	} else if at := unspaced.FindStringIndex(text); at != nil {
		return fmt.Sprintf("; line %d may need a colon and a plain space after its key, as in `key: value`", line(at))
	} else if at := tabIndent.FindStringIndex(text); at != nil && !json.Valid([]byte(text)) {
		return fmt.Sprintf("; YAML is indented with spaces, never tabs as on line %d", line(at))
	}
	return ""
}

func toJSON(text string, t reflect.Type) ([]byte, error) {
	marks := max(strings.Count(text, "\n"), strings.Count(text, "\r"))
	for _, mark := range []string{",", "[", "{", "- ", "? "} {
		marks += strings.Count(text, mark)
	}
	if marks > maxMarks {
		return nil, fmt.Errorf("it has more than the limit of %d lines, commas and brackets; check that it is the right file", maxMarks)
	}
	root, err := onlyDocument(text)
	if err != nil && json.Valid([]byte(text)) { // YAML lacks some of JSON's escapes
		return []byte(text), nil
	} else if err != nil {
		return nil, err
	} else if root == nil {
		return []byte("null"), nil
	}
	c := converter{expanding: map[*yaml.Node]bool{}}
	if strings.Contains(text, "! ") {
		for line := range strings.Lines(Newlines(text)) {
			c.lines = append(c.lines, []rune(line))
		}
	}
	tree, err := c.value(root, t)
	if err != nil {
		return nil, err
	}
	return json.Marshal(tree)
}

// onlyDocument returns the one document that is not empty, or nil.
func onlyDocument(text string) (root *yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, fmt.Errorf("%.600s", err.Error())
		}
		switch next := document.Content[0]; {
		case next.ShortTag() == "!!null" && next.Value == "":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document starts here, and only one is read: delete the ---, or split the file", document.Line)
		default:
			root = next
		}
	}
}

var (
	anyType         = reflect.TypeFor[any]()
	textType        = reflect.TypeFor[[]string]()        // for a field that takes one text or a list
	rawType         = reflect.TypeFor[json.RawMessage]() // a slice of bytes, but it holds any value
	unmarshalerType = reflect.TypeFor[json.Unmarshaler]()
)

// A converter turns YAML's nodes into what encoding/json can write. The YAML library's own decoder takes 010
// for 8, drops tags, and compares each key of a map with every other.
type converter struct {
	expanding     map[*yaml.Node]bool // the anchors whose aliases are being written out
	values, bytes int
	lines         [][]rune // the text, if it may hold a bare ! tag, of which nodes keep no trace
}

// value converts a node for a Go value of type t.
func (c *converter) value(node *yaml.Node, t reflect.Type) (any, error) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if c.values, c.bytes = c.values+1, c.bytes+len(node.Value); c.values > maxValues || c.bytes > maxExpanded {
		return nil, fmt.Errorf("line %d: with its aliases written out, it passes the limit of %d values or %d MiB; check that it is the right file",
			node.Line, maxValues, maxExpanded>>20)
	} else if c.hasOwnTag(node) {
		return nil, fmt.Errorf("line %d: YAML takes the ! for a tag, and tags are not supported: put the value in quotes", node.Line)
	}
	switch node.Kind {
	case yaml.AliasNode:
		if c.expanding[node.Alias] {
			return nil, fmt.Errorf("line %d: the anchor %.60q contains itself", node.Line, node.Value)
		}
		c.expanding[node.Alias] = true
		defer delete(c.expanding, node.Alias)
		return c.value(node.Alias, t)
	case yaml.MappingNode:
		return c.mapping(node, t)
	case yaml.SequenceNode:
		list, item := make([]any, len(node.Content)), anyType
		if t.Kind() == reflect.Slice && t != rawType {
			item = t.Elem()
		}
		for i, child := range node.Content {
			var err error
			if list[i], err = c.value(child, item); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	return scalar(node, t)
}

func (c *converter) hasOwnTag(node *yaml.Node) bool {
	if node.Style&yaml.TaggedStyle != 0 {
		return !strings.HasPrefix(node.ShortTag(), "!!")
	}
	if node.Kind != yaml.ScalarNode || node.Line < 1 || node.Line > len(c.lines) {
		return false
	}
	line := c.lines[node.Line-1]
	return node.Column <= len(line) && line[node.Column-1] == '!'
}

func (c *converter) mapping(node *yaml.Node, t reflect.Type) (map[string]any, error) {
	values, lines := map[string]any{}, map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, child := cmp.Or(node.Content[i].Alias, node.Content[i]), node.Content[i+1]
		c.bytes += len(key.Value)
		switch earlier := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("line %d: a key must be text; if this is a value that starts with a bracket, put it in quotes", key.Line)
		case earlier > 0:
			return nil, fmt.Errorf("line %d: the key %.60q is already defined on line %d: keep one", node.Content[i].Line, key.Value, earlier)
		case node.Style == yaml.FlowStyle && key.Style == 0 && child.Kind == yaml.ScalarNode && child.Style == 0 && child.Value == "" && unspaced.MatchString(key.Value):
			return nil, errUnspaced(key)
		}
		lines[key.Value] = node.Content[i].Line
		var err error
		if key.ShortTag() == "!!merge" {
			err = c.merge(values, child, t)
		} else {
			values[key.Value], err = c.value(child, valueType(t, key.Value))
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// merge adds what the maps under a << key have and values lacks.
func (c *converter) merge(values map[string]any, node *yaml.Node, t reflect.Type) error {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	for _, source := range sources {
		merged, err := c.value(source, t)
		more, ok := merged.(map[string]any)
		if !ok || err != nil {
			return cmp.Or(err, fmt.Errorf("line %d: << must be given a map, or a list of maps", source.Line))
		}
		c.values += len(more) // merges of merges copy them again
		for key, value := range more {
			if _, set := values[key]; !set {
				values[key] = value
			}
		}
	}
	return nil
}

// valueType returns the type that a key of t has, if that is known. Settings reports an unknown key.
func valueType(t reflect.Type, key string) reflect.Type {
	if t.Kind() != reflect.Struct && t.Kind() != reflect.Map {
		return anyType
	}
	field, known := fieldAt(t, key)
	if !known {
		return anyType
	} else if field.Tag.Get("input") == "text" {
		return textType
	}
	return field.Type
}

func errUnspaced(node *yaml.Node) error {
	return fmt.Errorf("line %d: a key needs a colon and a space after it, as in `key: value`", node.Line)
}

var (
	plainNumber  = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	leadingZeros = regexp.MustCompile(`^([-+]?)0[0_]*(\d[\d_]*)$`)
	switches     = map[string]bool{"yes": true, "on": true, "true": true, "no": false, "off": false, "false": false}
)

func scalar(node *yaml.Node, t reflect.Type) (value any, _ error) {
	kind := t.Kind()
	if reflect.PointerTo(t).Implements(unmarshalerType) {
		kind = reflect.Interface // it decides for itself what it takes
	}
	on, isSwitch := switches[strings.ToLower(node.Value)]
	if (kind == reflect.Float64 || kind >= reflect.Int && kind <= reflect.Uint64) && plainNumber.MatchString(node.Value) {
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: node.Value, Line: node.Line} // it may be in quotes
	}
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return nil, nil
	case kind == reflect.Bool && isSwitch:
		return on, nil
	case (kind == reflect.Struct || kind == reflect.Map) && node.Style == 0 && unspaced.MatchString(node.Value):
		return nil, errUnspaced(node)
	case tag != "!!binary" && (kind == reflect.String || t == textType || tag == "!!str" || tag == "!!timestamp"):
		return node.Value, nil
	}
	decimal := *node
	if leadingZeros.MatchString(node.Value) {
		decimal.Tag, decimal.Value = "", leadingZeros.ReplaceAllString(node.Value, "$1$2")
	}
	if decimal.Decode(&value) == nil {
		if _, err := json.Marshal(value); err == nil {
			return value, nil
		}
	}
	return nil, fmt.Errorf("line %d: %.60q is not a finite number; if it is text, put it in quotes", node.Line, node.Value)
}
