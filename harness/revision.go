package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/agentrt-go/agentrt/harness/internal/runfolder"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// revision numbers the built-in prompts and the rules by which replies are read. Raise it in any release
// that changes either. Finished work of an earlier revision is still shown and used. Unfinished work is
// never continued, because its scores would not be comparable.
const revision = 1

// revised matches the settings that can change in an upgrade although the user's command is the same.
var revised = regexp.MustCompile(`^revision$|^prompts\.|^limits\.allow_repeats$|models\.(user|judge[^.]*)\.effort$`)

// unexplained returns the changes that an upgrade does not explain.
func unexplained(changes []runfolder.Change) []runfolder.Change {
	return slices.DeleteFunc(changes, func(c runfolder.Change) bool { return revised.MatchString(c.Name) })
}

func (p *plan) begunEarlier(what string) error {
	return input.Errorf("%s in %s was begun by an earlier version of agentrt, whose prompts and reading of replies differ, so this one cannot add to it.\n"+
		"Nothing is lost: `agentrt analyze` and `agentrt view` open it, and --memory takes its finished memories. "+
		"Finish it with the version that began it, or choose another --out", what, p.Out)
}

// keepEarlierMemory makes an arm use the memory that an earlier revision built with the same
// settings, and reports whether it did. A build that was left unfinished is refused.
func (p *plan) keepEarlierMemory(comp *comparison, a *arm, stored []byte) (bool, error) {
	var old recipe
	readable := json.Unmarshal(stored, &old) == nil // the caller reports a damaged recipe as one that differs
	if !readable || old.Revision >= a.build.recipe.Revision || len(unexplained(runfolder.Differences(old, a.build.recipe))) > 0 {
		return false, nil
	}
	a.build.recipe = old
	trials := a.trials
	if a.Untested {
		trials = []int{0}
	}
	for _, trial := range trials {
		if !runfolder.Exists(p.memoryDir(comp, comp.memoryBuild(a, trial))) {
			return false, p.begunEarlier("the memory of " + a.Label)
		}
	}
	p.rt.warn("the memory of %s was built by an earlier version of agentrt, with that version's prompts, and is used as it is", a.Label)
	return true, nil
}

// finishedEarlier reports whether an earlier revision has already played everything that the command asks
// for, so that the results only need to be shown. If that revision played only some of it, the command is
// refused.
func (p *plan) finishedEarlier() (bool, error) {
	var begun string
	var unfinished bool
	for _, comp := range p.comparisons {
		stored, err := p.folder.Trials(comp.suiteDir())
		if err != nil {
			return false, err
		}
		for _, old := range stored {
			if episodes, _ := os.ReadDir(filepath.Join(old.Dir, "episodes")); old.Conditions.Revision < revision && len(episodes) > 0 {
				begun = "the comparison on " + old.Env + " " + old.Suite
			}
		}
		for _, a := range comp.arms {
			for _, trial := range a.trials {
				i := slices.IndexFunc(stored, func(t results.Trial) bool { return t.Arm == a.Label && t.Trial == trial })
				if i < 0 || !coversTasks(stored[i], comp) {
					unfinished = true
					continue
				}
				changes := runfolder.TrialChanges(stored[i], p.describeAgain(comp, a, stored[i]))
				if stored[i].Conditions.Revision >= revision {
					unfinished = unfinished || len(changes) > 0
				} else if changes = unexplained(changes); len(changes) > 0 {
					return false, p.folder.Mismatch(a.Label, changes)
				}
			}
		}
	}
	switch {
	case begun == "":
		return false, nil
	case unfinished:
		return false, p.begunEarlier(begun)
	}
	p.rt.warn("%s was played by an earlier version of agentrt, with that version's prompts. To play it with today's, choose another --out", begun)
	return true, nil
}

func coversTasks(t results.Trial, comp *comparison) bool {
	done, err := runfolder.Graded(t)
	return err == nil && !slices.ContainsFunc(taskIDs(comp.tasks), func(id string) bool { return !done[id] })
}

// listMemories adds the memories that these finished trials used to the summary, except those that the user
// supplied.
func (s *session) listMemories(trials []results.Trial) error {
	for _, t := range trials {
		if t.Memory == nil || t.Treatment.GivenMemory != "" {
			continue
		}
		i := slices.IndexFunc(s.built, func(b Built) bool { return b.Digest == t.Memory.Digest })
		if i < 0 {
			m, err := memory.Open(t.MemoryDir())
			if err != nil {
				return err
			}
			i, s.built = len(s.built), append(s.built, Built{Memory: m})
		}
		if !slices.Contains(s.built[i].Arms, t.Arm) {
			s.built[i].Arms = append(s.built[i].Arms, t.Arm)
		}
	}
	return nil
}
