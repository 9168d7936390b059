package harness

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness/internal/clients"
	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// This file keeps a run folder from mixing results that have different settings. The stored settings are
// compared with the new ones before anything is written.

func (comp *comparison) suiteDir() string {
	return runfolder.SuiteDir(comp.info.Name, comp.suite.Name, comp.online != nil)
}

func (comp *comparison) trialDir(a *arm, trial int) string {
	return runfolder.TrialDir(comp.suiteDir(), a.Label, trial)
}

func (p *plan) recipeFile(comp *comparison, a *arm) string {
	name := runfolder.FileName(a.Label)
	if suite := a.build.training.suite.Name; suite != "" {
		name += "." + runfolder.FileName(suite)
	}
	return filepath.Join(p.Out, "journal", runfolder.FileName(comp.info.Name), "recipes", name+".json")
}

// checkRecipes refuses a build whose settings differ from those that it was begun with. It returns the builds by the
// files of their recipes.
func (p *plan) checkRecipes() (map[string]*build, error) {
	recipes := map[string]*build{}
	for _, comp := range p.comparisons {
		for _, a := range comp.arms {
			if a.build == nil {
				continue
			}
			file := p.recipeFile(comp, a)
			data, err := os.ReadFile(file)
			recipes[file] = a.build
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, err
			}
			if kept, err := p.keepEarlierMemory(comp, a, data); err != nil {
				return nil, err
			} else if kept {
				continue
			}
			if changes := a.refusedChanges(p.significant(runfolder.Differences(json.RawMessage(data), a.build.recipe))); len(changes) > 0 {
				return nil, p.folder.Mismatch("the memory of "+a.Label, changes)
			}
		}
	}
	return recipes, nil
}

func (s *session) storeRecipes() error {
	recipes, err := s.checkRecipes()
	if err != nil {
		return err
	}
	for file, b := range recipes {
		if err := runfolder.WriteJSON(file, b.recipe, "  "); err != nil {
			return err
		}
	}
	return nil
}

// describeTrial returns what a trial's run.json should hold.
func (p *plan) describeTrial(comp *comparison, a *arm, trial int) results.Trial {
	return results.Trial{
		Format: results.Format, Version: p.rt.Version, Dir: p.folder.Path(comp.trialDir(a, trial)),
		Key:   results.Key{Env: comp.info.Name, Suite: comp.suite.Name, Model: a.models[memory.RoleAgent].Name, Method: a.Method, Arm: a.Label, Trial: trial},
		Tasks: taskIDs(comp.tasks), SuiteSize: comp.suite.Size, Conditions: p.conditions(comp, a.models), Treatment: comp.treatment(a),
		Sandbox: p.sandbox, Servers: servers(a.models), Floor: comp.suite.Floor, Published: a.Published, Licence: comp.kind.Licence, Sweep: a.Sweep,
	}
}

// describeAgain is describeTrial for comparing with a stored trial. An estimate that cannot tell which sandbox the
// run would have takes it to be the same.
func (p *plan) describeAgain(comp *comparison, a *arm, old results.Trial) results.Trial {
	now := p.describeTrial(comp, a, old.Trial)
	if p.purpose == toEstimate && p.rt.Backend != nil && p.sandbox.Backend == "" {
		now.Conditions.Sandbox, now.Conditions.Image = old.Conditions.Sandbox, old.Conditions.Image
	}
	return now
}

// checkStored checks a comparison against every trial that its suite already has in the folder. It returns
// the trials that must be superseded, such as those whose memory is about to be extended.
func (p *plan) checkStored(comp *comparison) (superseded []results.Trial, err error) {
	stored, err := p.folder.Trials(comp.suiteDir())
	if err != nil {
		return nil, err
	}
	for _, old := range stored {
		if old.Conditions.Revision < revision { // it has no episodes, or finishedEarlier would have refused
			superseded = append(superseded, old)
			continue
		}
		significant := func(changes []runfolder.Change) []runfolder.Change {
			if len(changes) > 0 && !hasScores(old) {
				return p.significant(changes)
			}
			return changes
		}
		for _, a := range comp.arms {
			now := p.describeAgain(comp, a, old)
			if old.Arm != a.Label {
				if changes := runfolder.Differences(results.Conditions{Online: old.Conditions.Online}, results.Conditions{Online: comp.online}); len(changes) > 0 {
					return nil, p.folder.Mismatch("the comparison that "+a.Label+" would join", changes)
				}
				if changes := significant(runfolder.Differences(fixedRoles(old, now), fixedRoles(now, old))); len(changes) > 0 {
					return nil, p.folder.Mismatch("the comparison that "+a.Label+" would join", changes)
				}
				continue
			}
			changes := runfolder.TrialChanges(old, now)
			if refused := a.refusedChanges(significant(changes)); len(refused) > 0 {
				return nil, p.folder.Mismatch(a.Label, refused)
			} else if len(changes) > 0 {
				superseded = append(superseded, old)
			}
		}
	}
	return superseded, nil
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
		return role == memory.RoleAgent || !shared || !clients.IsModel(m.Name) || !clients.IsModel(theirs.Name)
	})
	return map[string]any{"models": models}
}

// checkTrials checks that every trial agrees with what the folder holds, and returns those that must be superseded.
func (p *plan) checkTrials() (superseded []results.Trial, err error) {
	claimed := map[string]bool{}
	for _, comp := range p.comparisons {
		old, err := p.checkStored(comp)
		if err != nil {
			return nil, err
		}
		superseded = append(superseded, old...)
		for _, a := range comp.arms {
			if dir := comp.trialDir(a, 0); claimed[dir] {
				return nil, input.Errorf("two comparisons on %s %s have an arm labelled %q: give each a label of its own", comp.info.Name, comp.suite.Name, a.Label)
			}
			claimed[comp.trialDir(a, 0)] = true
		}
	}
	return superseded, nil
}

// storeTrials writes each trial's run.json, once every check has passed.
func (s *session) storeTrials() error {
	superseded, err := s.checkTrials()
	if err != nil {
		return err
	}
	if err := s.storeRecipes(); err != nil {
		return err
	}
	for _, old := range superseded {
		if err := s.folder.Supersede(old, s.rt.warn); err != nil {
			return err
		}
	}
	for _, comp := range s.comparisons {
		for _, a := range comp.arms {
			for _, trial := range a.trials {
				if _, err := s.folder.StoreTrial(s.describeTrial(comp, a, trial)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// forget removes the stored settings of an arm that never ran.
func (s *session) forget(comp *comparison, a *arm) error {
	return errors.Join(os.RemoveAll(s.recipeFile(comp, a)), s.forgetTrials(comp, a))
}

// forgetTrials removes the stored trials of an arm that uses a memory, if the memory has not yet been
// assigned to them.
func (s *session) forgetTrials(comp *comparison, a *arm) error {
	var errs []error
	for _, trial := range a.trials {
		if t, err := results.ReadTrial(s.folder.Path(comp.trialDir(a, trial))); err == nil && t.Memory == nil && a.method.Advisor != nil {
			errs = append(errs, os.RemoveAll(t.Dir))
		}
	}
	return errors.Join(errs...)
}

// significant leaves out the changes to a model that has never answered, so that the user can correct a
// mistyped name and keep the folder. It leaves out an edit of a method's file too, so that a crash can be
// mended. It is not used for a trial that has scores.
func (p *plan) significant(changes []runfolder.Change) []runfolder.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c runfolder.Change) bool {
		return strings.HasSuffix(c.Name, ".file_sha256") || c.Model != "" && clients.IsModel(c.Model) && p.Replay == nil && !p.answered(c.Model)
	})
}

// refusedChanges returns the changes that prevent a resume. A change that only extends the arm's build is
// allowed.
func (a *arm) refusedChanges(changes []runfolder.Change) []runfolder.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c runfolder.Change) bool {
		setting, ok := strings.CutPrefix(c.Name, "build.")
		return ok && a.build != nil && slices.Contains(a.build.plan.Extends, setting)
	})
}
