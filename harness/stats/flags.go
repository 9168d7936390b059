package stats

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// flag notes what a reader must know about one arm.
func (a *arm) flag(r *Row) {
	add := func(format string, args ...any) { r.Flags = append(r.Flags, fmt.Sprintf(format, args...)) }
	if r.Replay {
		add("is a replay of recorded model replies, not a new measurement")
	}
	if r.SeenInBuild > 0 {
		add("was tested on tasks that its memory was built from (%d of %d), which flatters it", r.SeenInBuild, r.Tasks)
	}
	if r.Errored > 0 {
		add("has %d of %d episodes in error, which are left out; counted as failures, they make its success %.1f%%", r.Errored, r.Planned, 100**r.StrictMSR)
	}
	if left := r.Planned - r.Graded - r.Errored; left > 0 {
		add("is unfinished: no result for %d of %d planned episodes", left, r.Planned)
	}
	for _, t := range a.trials[min(1, len(a.trials)):] {
		first := a.trials[0]
		changed := append(differences(t.Conditions, first.Conditions), differences(t.Treatment, first.Treatment)...)
		if len(changed) > 0 {
			add("mixes trials with different settings; trial %d against trial %d: %s", t.Trial, first.Trial, strings.Join(changed, "; "))
			break
		}
	}
	if a.unscored && a.partial {
		add("has partial credit in some rows of its CSV and no value in others, where its Score takes the outcome")
	}
	r.Flags = append(r.Flags, a.notes...)
}

// unlike notes whatever, beside the method, sets an arm apart from its baseline.
func (a *arm) unlike(baseline *arm) (flags []string) {
	switch {
	case baseline == nil || baseline == a:
		return nil
	case (a.trials == nil) != (baseline.trials == nil):
		return []string{"may differ from " + baseline.Arm + " in more than the method: a CSV records no settings"}
	case a.trials != nil:
		if changed := differences(a.trials[0].Conditions, baseline.trials[0].Conditions); len(changed) > 0 {
			flags = append(flags, "differs from "+baseline.Arm+" in more than the method: "+strings.Join(changed, "; "))
		}
	}
	if !maps.Equal(a.planned(), baseline.planned()) {
		flags = append(flags, "has other tasks than "+baseline.Arm+"; the difference uses only those that both finished")
	}
	return flags
}

// planned returns the tasks that any trial was to run.
func (a *arm) planned() map[string]bool {
	ids := map[string]bool{}
	for id := range a.tasks {
		ids[id] = true
	}
	for _, t := range a.trials {
		for _, id := range t.Tasks {
			ids[id] = true
		}
	}
	return ids
}

// differences names each setting that two structs disagree on, with both values.
func differences(ours, theirs any) (changed []string) {
	values := map[string][2]string{}
	for side, settings := range []any{ours, theirs} {
		var tree any
		encoded, _ := json.Marshal(settings) // they were read from JSON
		_ = json.Unmarshal(encoded, &tree)
		flatten("", tree, func(name, value string) {
			both, seen := values[name]
			if !seen {
				both = [2]string{"unset", "unset"}
			}
			both[side] = value
			values[name] = both
		})
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if v := values[name]; v[0] != v[1] {
			changed = append(changed, fmt.Sprintf("%s is %.40s, not %.40s", name, v[0], v[1]))
		}
	}
	return changed
}

func flatten(name string, tree any, leaf func(name, value string)) {
	switch tree := tree.(type) {
	case nil:
	case map[string]any:
		for key, branch := range tree {
			flatten(strings.TrimPrefix(name+"."+key, "."), branch, leaf)
		}
	default:
		leaf(name, fmt.Sprint(tree))
	}
}
