package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// This file keeps a run folder from mixing settings: what is stored is compared before anything is written.

func (part *part) suiteDir() string {
	return path.Join("trials", fileName(part.info.Name), fileName(part.suite.Name))
}

func (part *part) trialDir(a *arm, trial int) string {
	return path.Join(part.suiteDir(), fileName(a.Label), fmt.Sprintf("trial-%02d", trial))
}

func (s *session) recipeFile(part *part, a *arm) string {
	name := fileName(a.Label)
	if suite := a.build.training.suite.Name; suite != "" {
		name += "." + fileName(suite)
	}
	return filepath.Join(s.Out, "journal", fileName(part.info.Name), "recipes", name+".json")
}

// storeRecipes refuses a build whose settings differ from those that it was begun with.
func (s *session) storeRecipes() error {
	recipes := map[string]*build{}
	for _, part := range s.parts {
		for _, a := range part.arms {
			if a.build == nil {
				continue
			}
			file := s.recipeFile(part, a)
			data, err := os.ReadFile(file)
			recipes[file] = a.build
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
			if kept, err := s.keepEarlierMemory(part, a, data); err != nil {
				return err
			} else if kept {
				continue
			}
			if changes := a.refused(s.binding(differences(json.RawMessage(data), a.build.recipe))); len(changes) > 0 {
				return s.mismatch("the memory of "+a.Label, changes)
			}
		}
	}
	for file, b := range recipes {
		if err := writeJSON(file, b.recipe, "  "); err != nil {
			return err
		}
	}
	return nil
}

// describeTrial returns what a trial's run.json should hold.
func (s *session) describeTrial(part *part, a *arm, trial int) results.Trial {
	return results.Trial{
		Format: results.Format, Version: s.rt.Version, Dir: s.desk.path(part.trialDir(a, trial)),
		Key:   results.Key{Env: part.info.Name, Suite: part.suite.Name, Model: a.models[memory.RoleAgent].Name, Method: a.Method, Arm: a.Label, Trial: trial},
		Tasks: taskIDs(part.tasks), SuiteSize: part.suite.Size, Conditions: s.conditions(part, a.models), Treatment: part.treatment(a),
		Sandbox: s.sandbox, Servers: servers(a.models), Floor: part.suite.Floor, Published: a.Published, Licence: part.kind.Licence,
	}
}

// checkStored compares a part with every trial that its suite already has in the folder, and returns
// those whose memory is about to be extended.
func (s *session) checkStored(part *part) (superseded []results.Trial, err error) {
	stored, err := s.storedTrials(part)
	if err != nil {
		return nil, err
	}
	for _, old := range stored {
		if old.Conditions.Revision < revision { // it has no episodes, or finishedEarlier would have refused
			superseded = append(superseded, old)
			continue
		}
		binding := func(changes []change) []change {
			if len(changes) > 0 && !hasScores(old) {
				return s.binding(changes)
			}
			return changes
		}
		for _, a := range part.arms {
			now := s.describeTrial(part, a, old.Trial)
			if old.Arm != a.Label {
				if changes := binding(differences(fixedRoles(old, now), fixedRoles(now, old))); len(changes) > 0 {
					return nil, s.mismatch("the comparison that "+a.Label+" would join", changes)
				}
				continue
			}
			changes := trialChanges(old, now)
			if refused := a.refused(binding(changes)); len(refused) > 0 {
				return nil, s.mismatch(a.Label, refused)
			} else if len(changes) > 0 {
				superseded = append(superseded, old)
			}
		}
	}
	return superseded, nil
}

func (s *session) storedTrials(part *part) ([]results.Trial, error) {
	if dir := s.desk.path(part.suiteDir()); exists(dir) {
		return results.Find(dir)
	}
	return nil, nil
}

func trialChanges(old, now results.Trial) []change {
	return slices.Concat(differences(map[string]string{"method": old.Method}, map[string]string{"method": now.Method}),
		differences(old.Conditions, now.Conditions), differences(old.Treatment, now.Treatment))
}

func hasScores(t results.Trial) bool {
	rows, err := t.Rows()
	return err != nil || slices.ContainsFunc(rows, func(r results.Row) bool { return r.Status == results.StatusOK })
}

// fixedRoles returns the simulated user's and the grader's models, where other has them too.
func fixedRoles(t, other results.Trial) map[string]any {
	models := maps.Clone(t.Conditions.Models)
	maps.DeleteFunc(models, func(role string, m results.Model) bool {
		theirs, shared := other.Conditions.Models[role]
		return role == memory.RoleAgent || !shared || !isModel(m.Name) || !isModel(theirs.Name)
	})
	return map[string]any{"models": models}
}

// storeTrials writes each trial's run.json, once all of them are known to fit the folder.
func (s *session) storeTrials() error {
	var superseded []results.Trial
	claimed := map[string]bool{}
	for _, part := range s.parts {
		old, err := s.checkStored(part)
		if err != nil {
			return err
		}
		superseded = append(superseded, old...)
		for _, a := range part.arms {
			if dir := part.trialDir(a, 0); claimed[dir] {
				return input.Errorf("two comparisons on %s %s have an arm labelled %q: give each a label of its own", part.info.Name, part.suite.Name, a.Label)
			}
			claimed[part.trialDir(a, 0)] = true
		}
	}
	if err := s.storeRecipes(); err != nil {
		return err
	}
	for _, old := range superseded {
		if err := s.supersede(old); err != nil {
			return err
		}
	}
	for _, part := range s.parts {
		for _, a := range part.arms {
			for _, trial := range a.trials {
				if _, err := s.storeTrial(s.describeTrial(part, a, trial)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// storeTrial writes run.json, keeping the tasks and the memory that it already names.
func (s *session) storeTrial(t results.Trial) (results.Trial, error) {
	old, err := results.ReadTrial(t.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return t, err
	}
	if t.Memory == nil {
		t.Memory, t.Twins = old.Memory, old.Twins
	} else if old.Memory != nil && old.Memory.Digest != t.Memory.Digest {
		return t, s.mismatch(t.Arm, differences(map[string]string{"memory": old.Memory.Digest}, map[string]string{"memory": t.Memory.Digest}))
	}
	planned := slices.Sorted(slices.Values(t.Tasks))
	for _, id := range old.Tasks {
		if _, found := slices.BinarySearch(planned, id); !found {
			t.Tasks = append(t.Tasks, id)
		}
	}
	if old.Version != "" {
		t.Version = old.Version
	}
	return t, writeJSON(filepath.Join(t.Dir, "run.json"), t, "  ")
}

// supersede moves a trial out of the comparison, with nothing lost.
func (s *session) supersede(old results.Trial) error {
	if !exists(filepath.Join(old.Dir, "episodes")) {
		return os.RemoveAll(old.Dir) // it holds only its settings
	}
	// At the same depth, so that the path to its memory still holds.
	to := filepath.Join(s.Out, "superseded", fileName(old.Env), fileName(old.Suite), fileName(old.Arm)+"-"+digestOf(old.Treatment)[:8], filepath.Base(old.Dir))
	for n := 2; exists(to); n++ {
		to = filepath.Join(filepath.Dir(to), fmt.Sprintf("%s.%d", filepath.Base(old.Dir), n))
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	s.rt.warn("%s has another memory or model now, so its earlier episodes move to %s", old.Arm, to)
	return os.Rename(old.Dir, to)
}

// forget removes the stored settings of an arm that never ran.
func (s *session) forget(part *part, a *arm) error {
	return errors.Join(os.RemoveAll(s.recipeFile(part, a)), s.forgetTrials(part, a))
}

// forgetTrials removes the trials of an arm with a memory that have not yet been given it.
func (s *session) forgetTrials(part *part, a *arm) error {
	var errs []error
	for _, trial := range a.trials {
		if t, err := results.ReadTrial(s.desk.path(part.trialDir(a, trial))); err == nil && t.Memory == nil && a.method.Advisor != nil {
			errs = append(errs, os.RemoveAll(t.Dir))
		}
	}
	return errors.Join(errs...)
}

// A change is a setting that differs from the stored one.
type change struct {
	name, was, now string
	model          string // the model that the setting belonged to, if any
}

// binding leaves out the changes to a model that has never answered, so that a mistyped name can be
// corrected with nothing lost.
func (s *session) binding(changes []change) []change {
	return slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		return c.model != "" && isModel(c.model) && s.Replay == nil && !s.ledger.Answered(c.model)
	})
}

// refused returns the changes other than those that extend the arm's build.
func (a *arm) refused(changes []change) []change {
	return slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		setting, ok := strings.CutPrefix(c.name, "build.")
		return ok && a.build != nil && slices.Contains(a.build.plan.Extends, setting)
	})
}

func (s *session) mismatch(what string, changes []change) error {
	var lines strings.Builder
	for _, c := range changes[:min(len(changes), 6)] {
		fmt.Fprintf(&lines, "\n  %s was %.100s, and is now %.100s", c.name, c.was, c.now)
	}
	return input.Errorf("%s in %s was begun with other settings:%s\nRestore them to resume, or choose another --out", what, s.Out, &lines)
}

// differences compares two values as JSON, and names each differing leaf by its dotted path.
func differences(old, now any) (changes []change) {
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
			c := change{name: name, was: describe(was, name), now: describe(is, name)}
			if strings.Contains(name, "models.") {
				_ = json.Unmarshal([]byte(was[name[:strings.LastIndex(name, ".")]+".name"]), &c.model) // a new role had none
			}
			changes = append(changes, c)
		}
	}
	return changes
}

// leaves leaves zero values out, so that a setting added by a later version, and left at zero, is no change.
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
