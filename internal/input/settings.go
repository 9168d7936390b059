package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Settings decodes a JSON object onto the struct that into points to, leaving the fields that it
// does not name as they are. An unknown key is an error that suggests the nearest one.
func Settings(data []byte, into any) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	var tree any
	if err := CheckJSON(data); err != nil {
		return err
	} else if err := json.Unmarshal(data, &tree); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return Errorf("settings are not valid JSON: line %d: %w", LineAt(bytes.NewReader(data), syntax.Offset-1), err)
		}
		return Errorf("settings are not valid JSON: %w", err)
	}
	if err := checkKeys(tree, reflect.TypeOf(into), ""); err != nil {
		return err
	}
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field == "" {
		return Errorf("it must be %s, but is a %s", describe(wrong.Type), wrong.Value)
	} else if ok {
		return Errorf("setting %q must be %s, but is a %s", wrong.Field, describe(wrong.Type), wrong.Value)
	} else if err != nil {
		return Errorf("%w", err)
	}
	return nil
}

// ReadSettings reads a YAML or JSON file of at most 4 MiB as [YAMLSettings] does.
func ReadSettings(path string, into any) error {
	text, err := ReadText(path, 4<<20)
	if err != nil {
		return err
	}
	if err := YAMLSettings(text, into); err != nil {
		return Errorf("%s: %w", path, err)
	}
	return nil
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
		given := map[string]string{} // the key of each field, whose letter case the decoder ignores
		for _, key := range slices.Sorted(maps.Keys(v)) {
			field, known := fieldAt(t, key)
			if !known {
				return unknownSetting(t, key, path)
			} else if other, twice := given[field.Name]; twice && t.Kind() == reflect.Struct {
				return Errorf("%q and %q are the same setting: keep one", path+other, path+key)
			}
			given[field.Name] = key
			if err := checkKeys(v[key], field.Type, path+key+"."); err != nil {
				return err
			}
		}
	}
	return nil
}

// fieldAt returns the field that a key of a struct names. For a map it has only the type of the values.
func fieldAt(t reflect.Type, key string) (reflect.StructField, bool) {
	if t.Kind() == reflect.Map {
		return reflect.StructField{Type: t.Elem()}, true
	}
	fields := fieldsOf(t)
	if i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return strings.EqualFold(f.Name, key) }); i >= 0 {
		return fields[i], true
	}
	return reflect.StructField{}, false
}

var fieldCache sync.Map

// fieldsOf returns a struct's fields, each under its name in JSON.
func fieldsOf(t reflect.Type) (fields []reflect.StructField) {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]reflect.StructField)
	}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && name != "-" && (!field.Anonymous || name != "") {
			field.Name = cmp.Or(name, field.Name)
			fields = append(fields, field)
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func unknownSetting(t reflect.Type, key, path string) error {
	var known []string
	for _, field := range fieldsOf(t) {
		known = append(known, path+field.Name)
	}
	return Unknown("setting", path+key, known)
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
