package stats

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/internal/headroom"
	"github.com/agentrt-go/agentrt/harness/results"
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
		cause, _, _ := strings.Cut(a.cause, "\n")
		add("has %d of %d episodes in error, which are left out; counted as failures, they make its success %.1f%%. "+
			"The first error is %.160q. Repeat the `agentrt run` command to try them again", r.Errored, r.Planned, 100**r.StrictMSR, cause)
	}
	if left := r.Planned - r.Graded - r.Errored; left == 0 {
		r.Stopped = ""
	} else if a.trials == nil {
		add("is unfinished: no result for %d of %d planned episodes", left, r.Planned)
	} else {
		add("is unfinished: no result for %d of %d planned episodes. %s", left, r.Planned, howToGoOn(r.Stopped))
	}
	if r.LeftOut > 0 {
		add("is shown on %d of the %d tasks that it finished, because the rest have no result to be compared with", r.Tasks, r.Tasks+r.LeftOut)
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

func howToGoOn(stopped string) string {
	switch stopped {
	case results.StoppedByBudget:
		return "The run reached its budget: repeat the `agentrt run` command with a larger --budget to go on"
	case results.StoppedByInterrupt:
		return "The run was interrupted: repeat the `agentrt run` command to go on"
	case results.StoppedByError:
		return "An error stopped the run: fix its cause, and repeat the `agentrt run` command to go on"
	}
	return "The run is still going, or stopped without recording why: if it has stopped, repeat the `agentrt run` command to go on"
}

// flagBound adds a flag to the baseline's row if the baseline is at the ceiling or the floor, where no
// difference can show in one direction.
func (r *Row) flagBound() {
	if r.MSR == nil {
		return
	}
	switch r.Bound = headroom.Bound(*r.MSR, r.Tasks, *cmp.Or(r.Floor, new(0.0))); r.Bound {
	case headroom.Ceiling:
		r.Flags = append(r.Flags, fmt.Sprintf("is at the ceiling (%.1f%%), so these tasks leave a memory almost no room to raise success: compare effort, or use harder tasks", 100**r.MSR))
	case headroom.Floor:
		r.Flags = append(r.Flags, fmt.Sprintf("is at the floor (%.1f%%), so these tasks can show almost no harm from a memory, and may be too hard to show a gain", 100**r.MSR))
	}
}

// unlike adds a flag for every difference between an arm and its baseline other than the method.
func (a *arm) unlike(baseline *arm) (flags []string) {
	switch {
	case baseline == a:
		return nil
	case (a.trials == nil) != (baseline.trials == nil):
		return []string{"may differ from " + baseline.Arm + " in more than the method: a CSV records no settings"}
	case a.trials != nil:
		if changed := differences(a.trials[0].Conditions, baseline.trials[0].Conditions); len(changed) > 0 {
			flags = append(flags, "differs from "+baseline.Arm+" in more than the method: "+strings.Join(changed, "; "))
		}
	}
	if !maps.Equal(a.planned(), baseline.planned()) && !a.splitFrom(baseline) {
		flags = append(flags, "has other tasks than "+baseline.Arm+"; the difference uses only those that both finished")
	}
	return flags
}

// graded returns the tasks that have a graded episode.
func (a *arm) graded() map[string]bool {
	ids := make(map[string]bool, len(a.tasks))
	for id := range a.tasks {
		ids[id] = true
	}
	return ids
}

// planned returns the tasks that any trial was to run.
func (a *arm) planned() map[string]bool {
	ids := a.graded()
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
