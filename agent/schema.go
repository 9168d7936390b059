package agent

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// schema is the part of JSON Schema that every provider accepts.
type schema struct {
	Type        string             `json:"type,omitempty"`
	Description string             `json:"description,omitempty"`
	Properties  map[string]*schema `json:"properties,omitzero"`
	Required    []string           `json:"required,omitempty"`
	Items       *schema            `json:"items,omitempty"`
}

// SchemaOf returns the JSON Schema of T, by the rules of [NewTool]. An object's "required" lists its
// keys in the order of the struct's fields.
func SchemaOf[T any]() json.RawMessage {
	text, _ := json.Marshal(schemaOf(reflect.TypeFor[T](), nil)) // a schema holds only strings, lists and maps
	return text
}

// schemaOf describes t. A type that contains itself is left open where it recurs.
func schemaOf(t reflect.Type, parents []reflect.Type) *schema {
	if slices.Contains(parents, t) || t == reflect.TypeFor[json.RawMessage]() {
		return &schema{}
	}
	parents = append(parents, t)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return schemaOf(t.Elem(), parents)
	case kind == reflect.String, t.Implements(reflect.TypeFor[interface{ MarshalText() ([]byte, error) }]()):
		return &schema{Type: "string"}
	case kind == reflect.Bool:
		return &schema{Type: "boolean"}
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return &schema{Type: "integer"}
	case kind == reflect.Float32, kind == reflect.Float64:
		return &schema{Type: "number"}
	case kind == reflect.Slice, kind == reflect.Array:
		return &schema{Type: "array", Items: schemaOf(t.Elem(), parents)}
	case kind == reflect.Map:
		return &schema{Type: "object"}
	case kind == reflect.Struct:
		return structSchema(t, parents)
	}
	return &schema{}
}

func structSchema(t reflect.Type, parents []reflect.Type) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || field.Anonymous || name == "-" {
			continue
		}
		if name == "" {
			name = field.Name
		}
		s.Properties[name] = schemaOf(field.Type, parents)
		s.Properties[name].Description = field.Tag.Get("desc")
		if !strings.Contains(options, "omit") {
			s.Required = append(s.Required, name)
		}
	}
	return s
}
