package runfolder

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/results"
)

// A Change is a setting that differs from the stored one.
type Change struct {
	Name     string // its dotted path in run.json or in a recipe
	Was, Now string // as JSON, or notSet
	Model    string // the model that the setting belonged to, if any
	// inherited says that the setting is a role's, and only follows from the model that the role defaults to.
	inherited bool
}

const notSet = "not set"

// Differences compares two values as JSON, and names each differing leaf by its dotted path.
func Differences(old, now any) []Change { return differences(leavesOf(old), leavesOf(now)) }

func differences(was, is leaves) (changes []Change) {
	names := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if was.unlessZero(name) == is.unlessZero(name) {
			continue
		}
		c := Change{Name: name, Was: cmp.Or(was[name], notSet), Now: cmp.Or(is[name], notSet)}
		if m := modelSetting.FindStringSubmatch(name); m != nil {
			models, role, field := m[1], m[2], m[3]
			_ = json.Unmarshal([]byte(was[models+role+".name"]), &c.Model) // a role that is new had no model before
			c.inherited = role != "agent" && role != "embed" && (inherits(was, is, role, "agent", field) || role != "aux" && inherits(was, is, role, "aux", field))
		}
		changes = append(changes, c)
	}
	return changes
}

// leaves holds each leaf of a value's JSON by its dotted path.
type leaves map[string]string

func leavesOf(values ...any) leaves {
	found := leaves{}
	var walk func(name string, node any)
	walk = func(name string, node any) {
		if object, ok := node.(map[string]any); ok {
			for key, child := range object {
				walk(strings.TrimPrefix(name+"."+key, "."), child)
			}
		} else if node != nil && node != "" {
			text, _ := json.Marshal(node)
			found[name] = string(text)
		}
	}
	for _, value := range values {
		var tree any
		data, _ := json.Marshal(value) // plain data; damaged JSON has no leaves, and so differs
		_ = json.Unmarshal(data, &tree)
		walk("", tree)
	}
	return found
}

// unlessZero leaves out a zero value, so that a setting that a later version adds, and that is left at zero, does not
// count as a change.
func (l leaves) unlessZero(name string) string {
	if slices.Contains([]string{"0", "false", "[]"}, l[name]) && !strings.HasSuffix(name, "temperature") {
		return ""
	}
	return l[name]
}

// ofRole returns a setting of a role's model, from whichever list of models has the role.
func (l leaves) ofRole(role, field string) string {
	return cmp.Or(l["models."+role+"."+field], l["build_models."+role+"."+field], l["advise_models."+role+"."+field])
}

// inherits reports whether a role's setting is the same as its parent role's, both before and after. A role that has
// no model of its own counts as the same.
func inherits(was, is leaves, role, parent, field string) bool {
	same := func(l leaves) bool {
		return l.ofRole(parent, "name") != "" && (l.ofRole(role, "name") == "" || l.ofRole(role, field) == l.ofRole(parent, field))
	}
	return same(was) && same(is)
}

// TrialChanges returns the settings in which two descriptions of a trial differ.
func TrialChanges(old, now results.Trial) []Change {
	return differences(leavesOf(map[string]string{"method": old.Method}, old.Conditions, old.Treatment),
		leavesOf(map[string]string{"method": now.Method}, now.Conditions, now.Treatment))
}
