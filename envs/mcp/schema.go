package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

type schema = map[string]any

// parameters rewrites a tool's schema in the forms that strict providers accept. It allows every call that
// the original does, and the server still checks the arguments.
func parameters(given any) (json.RawMessage, error) {
	root, ok := given.(schema)
	if given == nil {
		root, ok = schema{}, true
	}
	if kind, given := root["type"].(string); !ok || given && kind != "object" {
		return nil, errors.New("does not describe an object")
	}
	flatten(root)
	repair(root)
	data, err := json.Marshal(root)
	if err == nil && len(data) > maxSchema {
		err = fmt.Errorf("is larger than %d KiB", maxSchema>>10)
	}
	return data, err
}

// flatten makes the top of a schema a plain object, since OpenAI and Anthropic refuse anything else there.
// The properties of its alternatives become optional properties of its own.
func flatten(root schema) {
	properties, _ := root["properties"].(schema)
	if properties == nil {
		properties = schema{}
	}
	for _, key := range []string{"$ref", "allOf", "anyOf", "oneOf"} {
		branches, _ := root[key].([]any)
		if key == "$ref" && root[key] != nil {
			branches = []any{schema{key: root[key]}}
		}
		for _, branch := range branches {
			b := resolve(root, branch)
			own, _ := b["properties"].(schema)
			for name, property := range own {
				if known, ok := properties[name]; ok && (key == "anyOf" || key == "oneOf") {
					property = schema{"anyOf": []any{known, property}}
				}
				properties[name] = property
			}
			if required, ok := b["required"].([]any); ok && (key == "$ref" || key == "allOf") {
				known, _ := root["required"].([]any)
				root["required"] = append(known, required...)
			}
		}
		delete(root, key)
	}
	maps.DeleteFunc(root, func(key string, _ any) bool { return key == "enum" || key == "const" || key == "not" })
	root["type"], root["properties"] = "object", properties
}

// resolve follows a reference to one of the root's definitions.
func resolve(root schema, node any) schema {
	s, _ := node.(schema)
	if ref, ok := s["$ref"].(string); ok {
		section, name, _ := strings.Cut(strings.TrimPrefix(ref, "#/"), "/")
		definitions, _ := root[section].(schema)
		s, _ = definitions[name].(schema)
	}
	return s
}

// repair mends a schema and all below it. It leaves defaults and examples alone, as they are data.
func repair(node any) any {
	s, ok := node.(schema)
	if !ok {
		return schema{} // true, or something that is no schema
	}
	if tuple, ok := s["items"].([]any); ok {
		if s["items"] = (schema{}); len(tuple) > 0 {
			s["prefixItems"] = tuple
		}
		delete(s, "additionalItems")
	}
	if kinds, _ := s["type"].([]any); s["items"] != nil || s["type"] == "array" || slices.Contains(kinds, "array") {
		s["items"] = repair(s["items"])
	}
	for _, key := range []string{"properties", "patternProperties", "$defs", "definitions"} {
		named, _ := s[key].(schema)
		for name, child := range named {
			named[name] = repair(child)
		}
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf", "prefixItems"} {
		list, _ := s[key].([]any)
		for i, child := range list {
			list[i] = repair(child)
		}
	}
	for _, key := range []string{"additionalProperties", "not", "if", "then", "else", "contains"} {
		if child, ok := s[key].(schema); ok {
			repair(child)
		}
	}
	// Old drafts wrote these as true or false.
	for key, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if exclusive, ok := s[key].(bool); ok {
			if delete(s, key); exclusive && s[bound] != nil {
				s[key] = s[bound]
				delete(s, bound)
			}
		}
	}
	repairRequired(s)
	return s
}

// repairRequired leaves a list of distinct names, each of which is a property.
func repairRequired(s schema) {
	required, ok := s["required"].([]any)
	if !ok {
		delete(s, "required")
		return
	}
	properties, _ := s["properties"].(schema)
	names := []any{}
	for _, value := range required {
		if name, ok := value.(string); ok && !slices.Contains(names, value) {
			if names = append(names, name); properties != nil && properties[name] == nil {
				properties[name] = schema{}
			}
		}
	}
	s["required"] = names
}
