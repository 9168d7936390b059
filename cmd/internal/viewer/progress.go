package viewer

import (
	"path/filepath"
	"slices"

	"github.com/agentrt-go/agentrt/internal/rundir"
)

// A progress says how far an unfinished run has come, and whether it is still going. Every page shows it.
type progress struct {
	Dir, Name string
	// State is statusRunning, a value of [results.Trial.Stopped], or "" if the run ended without recording why.
	State             string
	Finished, Planned int
}

// progressOf returns a progress for each run folder with unfinished trials. A folder has several if its
// trials were left by different commands, for different reasons.
func progressOf(comparisons []*comparison) (all []progress) {
	finished, planned := map[string]int{}, map[string]int{}
	for _, c := range comparisons {
		for _, a := range c.arms {
			for _, t := range a.trials {
				dir := rundir.Of(t.Dir)
				finished[dir] += t.finished
				planned[dir] += max(len(t.Tasks), t.finished)
				p := progress{Dir: dir, Name: filepath.Base(dir), State: t.Stopped}
				if t.live {
					p.State = statusRunning
				}
				if t.finished < len(t.Tasks) && !slices.Contains(all, p) {
					all = append(all, p)
				}
			}
		}
	}
	for i, p := range all {
		all[i].Finished, all[i].Planned = finished[p.Dir], planned[p.Dir]
	}
	return all
}
