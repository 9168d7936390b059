package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// dropPublished removes a paper's figures from arms that are no longer the paper's.
func (d *draft) dropPublished() {
	for i := range d.Arms {
		d.Arms[i].Published = nil
	}
}

type noSuchArm struct{ error }

func (e noSuchArm) Unwrap() error { return e.error }

func (d *draft) label(a harness.Arm) string {
	method, _ := d.rt.Method(a.Method) // the harness reports an unknown one
	return cmp.Or(a.Label, method.Name, a.Method)
}

// selectArms narrows the arms to those named: by label, else by method, else as a new arm.
func (d *draft) selectArms(names []string) error {
	if len(names) == 0 {
		return nil
	}
	var chosen []harness.Arm
	var labels []string
	for _, a := range d.Arms {
		labels = append(labels, d.label(a))
	}
	for _, name := range names {
		method, unknown := d.rt.Method(name)
		found := slices.DeleteFunc(slices.Clone(d.Arms), func(a harness.Arm) bool { return d.label(a) != name && d.label(a) != method.Name })
		if len(found) == 0 {
			found = slices.DeleteFunc(slices.Clone(d.Arms), func(a harness.Arm) bool { return d.label(harness.Arm{Method: a.Method}) != method.Name })
		}
		switch {
		case len(found) == 0 && unknown != nil && len(labels) > 0:
			return noSuchArm{fmt.Errorf("%w; the arms are: %s", unknown, strings.Join(labels, ", "))}
		case len(found) == 0 && unknown != nil:
			return unknown
		case len(found) == 0:
			found = []harness.Arm{{Method: method.Name}}
		}
		chosen = append(chosen, found...)
	}
	d.keepArms(chosen)
	return nil
}

// dropRepeated removes arms that an earlier comparison has on the same suite, as --method adds its
// arms to every comparison that lacks them. It reports whether any arm is left.
func (d *draft) dropRepeated(earlier []harness.Comparison) bool {
	for _, c := range earlier {
		d.Arms = slices.DeleteFunc(d.Arms, func(a harness.Arm) bool {
			return c.Env == d.Env && c.Suite == d.Suite && slices.ContainsFunc(c.Arms, func(b harness.Arm) bool { return d.label(a) == d.label(b) })
		})
	}
	return len(d.Arms) > 0
}

// keepArms narrows the arms, and keeps as untested those whose memory a kept one uses.
func (d *draft) keepArms(chosen []harness.Arm) {
	var kept []harness.Arm
	has := func(label string) bool {
		return slices.ContainsFunc(kept, func(a harness.Arm) bool { return d.label(a) == label })
	}
	for _, a := range chosen {
		if !has(d.label(a)) {
			kept = append(kept, a)
		}
	}
	for _, owner := range d.Arms {
		if !has(d.label(owner)) && slices.ContainsFunc(kept, func(a harness.Arm) bool { return a.MemoryOf == d.label(owner) }) {
			owner.Untested = true
			kept = append(kept, owner)
		}
	}
	d.Arms = kept
}

// applyToArms gives each setting of builders and advisors to every arm that has it.
func (d *draft) applyToArms(s layer) error {
	build := maps.Clone(s.Build)
	if build == nil {
		build = pairs{}
	}
	for key, value := range map[string]any{"practice_tasks": s.PracticeTasks, "control": s.Control, "holdout": s.Holdout, "judges": s.Judges} {
		if data, _ := json.Marshal(value); string(data) != "null" {
			build[key] = data
		}
	}
	used := map[string]bool{"judges": true} // it is also a limit
	for i := range d.Arms {
		a := &d.Arms[i]
		method, err := d.rt.Method(a.Method)
		if err != nil {
			return err
		}
		// A config's own figure is a default for its arms; a later layer's replaces theirs.
		if method.Advisor != nil && (a.MemoryTokens == 0 || len(s.Arms) == 0) {
			set(&a.MemoryTokens, s.MemoryTokens)
		}
		if a.Build, err = build.known(method.Builder, used).onto(a.Build); err != nil {
			return err
		}
		if a.Advise, err = s.Advise.known(method.Advisor, used).onto(a.Advise); err != nil {
			return err
		}
	}
	maps.Copy(build, s.Advise)
	for _, key := range slices.Sorted(maps.Keys(build)) {
		if !used[key] && !s.preset { // a preset's setting may be for arms that were narrowed away
			return input.Errorf("none of these methods has the setting %q; `agentrt methods NAME` lists a method's settings", key)
		}
	}
	return d.giveMemories(s.Memory)
}

// known returns the pairs that are settings of a builder or advisor, and marks them used.
func (p pairs) known(holder any, used map[string]bool) pairs {
	known := pairs{}
	for key, value := range p {
		probe, _ := json.Marshal(map[string]any{key: nil})
		if own, ok := holder.(memory.Configurable); ok {
			if _, err := own.Configure(probe); err == nil {
				known[key], used[key] = value, true
			}
		} else if v := reflect.Indirect(reflect.ValueOf(holder)); v.Kind() == reflect.Struct && input.Settings(probe, reflect.New(v.Type()).Interface()) == nil {
			known[key], used[key] = value, true
		}
	}
	return known
}

// giveMemories applies [METHOD=]PATH. One that names its arm beats one that does not.
func (d *draft) giveMemories(memories words) error {
	named := map[int]bool{}
	for _, item := range memories {
		name, path, _ := strings.Cut(string(item), "=")
		wanted, unknown := d.rt.Method(name)
		if path == "" || unknown != nil && !slices.ContainsFunc(d.Arms, func(a harness.Arm) bool { return a.Label == name }) {
			name, path = "", string(item)
		}
		taken := false
		for i, a := range d.Arms {
			method, _ := d.rt.Method(a.Method) // applyToArms checked it
			if name == "" && method.Advisor != nil || name != "" && (a.Label == name || method.Name == wanted.Name) {
				if taken = true; name != "" || !named[i] {
					d.Arms[i].Memory, d.Arms[i].MemoryOf, named[i] = path, "", name != ""
				}
			}
		}
		if !taken {
			return input.Errorf("--memory %s is used by none of these methods: name one that has a memory with --method", item)
		}
	}
	return nil
}
