package runfolder

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
)

// A Change is a setting that differs from the stored one.
type Change struct {
	Name, Was, Now string
	Model          string // the model that the setting belonged to, if any
}

// Mismatch returns the error for work that cannot be resumed because of these changes.
func (f Folder) Mismatch(what string, changes []Change) error {
	var lines strings.Builder
	for _, c := range changes[:min(len(changes), 6)] {
		fmt.Fprintf(&lines, "\n  %s was %.100s, and is now %.100s", c.Name, c.Was, c.Now)
	}
	return input.Errorf("%s in %s was begun with other settings:%s\nRestore them to resume, or choose another --out", what, f, &lines)
}

// Differences compares two values as JSON, and names each differing leaf by its dotted path.
func Differences(old, now any) (changes []Change) {
	was, is := leaves(old), leaves(now)
	names := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
	slices.Sort(names)
	describe := func(values map[string]string, name string) string {
		if value, ok := values[name]; ok {
			return value
		}
		return "not set"
	}
	for _, name := range slices.Compact(names) {
		if was[name] != is[name] {
			c := Change{Name: name, Was: describe(was, name), Now: describe(is, name)}
			if strings.Contains(name, "models.") {
				_ = json.Unmarshal([]byte(was[name[:strings.LastIndex(name, ".")]+".name"]), &c.Model) // a role that is new had no model before
			}
			changes = append(changes, c)
		}
	}
	return changes
}

// leaves returns each leaf of a value's JSON by its dotted path. It omits zero values, so that a setting
// that a later version adds, and that is left at zero, does not count as a change.
func leaves(value any) map[string]string {
	var tree any
	data, _ := json.Marshal(value) // plain data; damaged JSON has no leaves, and so differs
	_ = json.Unmarshal(data, &tree)
	found := map[string]string{}
	var walk func(name string, node any)
	walk = func(name string, node any) {
		if object, ok := node.(map[string]any); ok {
			for key, child := range object {
				walk(strings.TrimPrefix(name+"."+key, "."), child)
			}
			return
		}
		text, _ := json.Marshal(node)
		if !slices.Contains([]string{"null", "0", "false", `""`, "[]"}, string(text)) || strings.HasSuffix(name, "temperature") && node != nil {
			found[name] = string(text)
		}
	}
	walk("", tree)
	return found
}

// TrialChanges returns the settings in which two descriptions of a trial differ.
func TrialChanges(old, now results.Trial) []Change {
	return slices.Concat(Differences(map[string]string{"method": old.Method}, map[string]string{"method": now.Method}),
		Differences(old.Conditions, now.Conditions), Differences(old.Treatment, now.Treatment))
}
