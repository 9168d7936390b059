package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Settings decodes a JSON object onto the struct that into points to, leaving the fields that it
// does not name as they are. An unknown key is an error that suggests the nearest one.
func Settings(data []byte, into any) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	var tree any
	if err := json.Unmarshal(data, &tree); err != nil {
		return Errorf("settings are not valid JSON: %w", err)
	}
	if err := checkKeys(tree, reflect.TypeOf(into), ""); err != nil {
		return err
	}
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Errorf("setting %q must be %s, but is a %s", wrong.Field, describe(wrong.Type), wrong.Value)
	} else if err != nil {
		return Errorf("%w", err)
	}
	return nil
}

// ReadSettings reads a YAML or JSON file of at most 4 MiB as [Settings] does.
func ReadSettings(path string, into any) error {
	text, err := ReadText(path, 4<<20)
	if err != nil {
		return err
	}
	data, err := YAMLToJSON(text)
	if err == nil && string(data) == "null" {
		err = errors.New("the file is empty") // continuing with the defaults would spend money on an experiment that the user did not ask for
	} else if err == nil {
		err = Settings(data, into)
	}
	if err != nil {
		return Errorf("%s: %w", path, err)
	}
	return nil
}

// YAMLToJSON converts one YAML or JSON document.
func YAMLToJSON(text string) ([]byte, error) {
	var document yaml.Node
	switch err := yaml.Unmarshal([]byte(text), &document); {
	case err == nil:
	case json.Valid([]byte(text)): // YAML lacks some of JSON's escapes
		return []byte(text), nil
	case strings.Contains(text, "\n\t"):
		return nil, Errorf("%w; YAML is indented with spaces, never tabs", err)
	default:
		return nil, Errorf("%w", err)
	}
	var tree any
	if _, err := measure(&document, map[*yaml.Node]int{}); err != nil {
		return nil, Errorf("%w; check that it is the right file", err)
	} else if err := document.Decode(&tree); err != nil {
		return nil, Errorf("%.600s", err)
	}
	data, err := json.Marshal(tree)
	if err != nil {
		return nil, Errorf("keys must be text and numbers finite; put such a value in quotes: %w", err)
	}
	return data, nil
}

const (
	maxKeys     = 5000 // of one map: the decoder compares each with every other
	maxExpanded = 16 << 20
)

// measure returns about how many bytes a node holds once its aliases are written out, and refuses
// what would be too costly to decode.
func measure(node *yaml.Node, anchors map[*yaml.Node]int) (int, error) {
	if node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys {
		return 0, fmt.Errorf("line %d: a map has more than the limit of %d keys", node.Line, maxKeys)
	}
	size := 1 + len(node.Value) + anchors[node.Alias]
	for _, child := range node.Content {
		n, err := measure(child, anchors)
		if size += n; err != nil {
			return 0, err
		} else if size > maxExpanded {
			return 0, fmt.Errorf("line %d: with its aliases written out, it passes the limit of %d MiB", child.Line, maxExpanded>>20)
		}
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size, nil
}

func checkKeys(value any, t reflect.Type, path string) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch v := value.(type) {
	case []any:
		for i := 0; i < len(v) && t.Kind() == reflect.Slice; i++ {
			if err := checkKeys(v[i], t.Elem(), path); err != nil {
				return err
			}
		}
	case map[string]any:
		if t.Kind() != reflect.Struct && t.Kind() != reflect.Map {
			return nil
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			inner, err := typeAt(t, key, path)
			if err == nil {
				err = checkKeys(v[key], inner, path+key+".")
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func typeAt(t reflect.Type, key, path string) (reflect.Type, error) {
	if t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	var known []string
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || name == "-" || field.Anonymous && name == "" {
			continue
		}
		if name == "" {
			name = field.Name
		}
		if strings.EqualFold(name, key) {
			return field.Type, nil
		}
		known = append(known, path+name)
	}
	return nil, Unknown("setting", path+key, known)
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return "text (put it in quotes)"
	case kind == reflect.Bool:
		return "true or false"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return "a whole number"
	case kind == reflect.Float64:
		return "a number"
	case kind == reflect.Slice:
		return "a list"
	}
	return "a map of settings"
}
