package harness

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// Method returns the method with that name or alias, in any letter case.
func (rt *Runtime) Method(name string) (memory.Method, error) {
	if strings.Contains(name, ":") && rt.LoadMethod != nil && !slices.ContainsFunc(rt.Methods, func(m memory.Method) bool { return m.Name == name }) {
		return rt.LoadMethod(strings.TrimSpace(name))
	}
	methods := append([]memory.Method{{Name: results.Baseline, Summary: "the agent alone"}}, rt.Methods...)
	return find("method", name, methods, func(m memory.Method) (string, []string) { return m.Name, m.Aliases })
}

// Env returns the env that a name or alias selects, in any letter case, with its argument if it takes one.
func (rt *Runtime) Env(name string) (envs.Kind, envs.Source, error) {
	name, argument, _ := strings.Cut(name, ":")
	kind, err := find("env", name, rt.Envs, func(k envs.Kind) (string, []string) { return k.Info.Name, k.Aliases })
	switch {
	case err != nil:
	case kind.Argument != "" && argument == "":
		err = input.Errorf("the env %s needs an argument: write %[1]s:%s", kind.Info.Name, kind.Argument)
	case kind.Argument == "" && argument != "":
		err = input.Errorf("the env %s takes no argument; its data folder is given with --data", kind.Info.Name)
	}
	return kind, envs.Source{Name: kind.Info.Name, Argument: argument}, err
}

// advisor returns the advisor of the named method, with these settings applied.
func (rt *Runtime) advisor(name string, settings json.RawMessage) (memory.Advisor, error) {
	method, err := rt.Method(name)
	if err != nil {
		return nil, err
	}
	advisor, _, err := configure(method.Advisor, settings)
	return advisor, err
}

func find[T any](what, name string, among []T, names func(T) (string, []string)) (found T, err error) {
	var known []string
	for _, item := range among {
		canonical, aliases := names(item)
		if slices.ContainsFunc(append([]string{canonical}, aliases...), func(n string) bool { return strings.EqualFold(n, strings.TrimSpace(name)) }) {
			return item, nil
		}
		known = append(known, canonical)
	}
	return found, input.Unknown(what, name, known)
}

// configure returns a copy of a builder or advisor with settings applied, and all of its settings.
func configure[T any](defaults T, settings json.RawMessage) (configured T, resolved json.RawMessage, err error) {
	if own, ok := any(defaults).(memory.Configurable); ok {
		changed, err := own.Configure(settings)
		if err != nil {
			return defaults, nil, err
		}
		resolved, err = json.Marshal(changed)
		return changed.(T), resolved, err
	}
	value := reflect.Indirect(reflect.ValueOf(defaults))
	if value.Kind() != reflect.Struct {
		return defaults, nil, input.Settings(settings, &struct{}{})
	}
	clone := reflect.New(value.Type())
	clone.Elem().Set(value)
	for field, v := range clone.Elem().Fields() {
		// Decoding writes through maps, slices and pointers, which the copy shares with the defaults.
		if kind := v.Kind(); field.IsExported() && field.Tag.Get("json") != "-" && (kind == reflect.Map || kind == reflect.Slice || kind == reflect.Pointer) {
			data, err := json.Marshal(v.Interface())
			if v.SetZero(); err == nil {
				err = json.Unmarshal(data, v.Addr().Interface())
			}
			if err != nil {
				return defaults, nil, err
			}
		}
	}
	if err := input.Settings(settings, clone.Interface()); err != nil {
		return defaults, nil, err
	}
	if reflect.TypeOf(defaults).Kind() != reflect.Pointer {
		clone = clone.Elem()
	}
	resolved, err = json.Marshal(clone.Interface())
	return clone.Interface().(T), resolved, err
}
