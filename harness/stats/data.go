package stats

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
)

// maxArms bounds the rows of one analysis. Both papers' tables together have under a hundred.
const maxArms = 2000

// Data is the episodes of any number of arms. [Load] and [FromTrials] make it.
type Data struct {
	arms    []*arm
	skipped []error
}

// Skipped names the links that [Load] could not follow, each with the reason.
func (d Data) Skipped() []error { return d.skipped }

// An arm holds one row's episodes.
type arm struct {
	Key
	origin  string               // the run folder or CSV file
	numbers map[int]bool         // of the trials that have a graded episode
	tasks   map[string][]episode // graded ones, by task
	errored map[string][]int     // the trials in which each task is in error
	cause   string               // of the first error
	cluster map[string]string    // by task, where it has one
	seen    map[string]bool      // the tasks that its memory was built from
	trials  []results.Trial      // none for a CSV
	notes   []string             // what reading it had to assume

	// In a CSV, unscored says that some row has no value, and partial that some row has partial credit.
	unscored, partial bool
}

type episode struct {
	trial    int
	success  bool
	score    float64
	position *int // in an online trial's order
	line     int  // in its CSV
	file     *string
	taken    *taken // nil in a CSV
}

func newArm(key Key, origin string) *arm {
	return &arm{
		Key: key, origin: origin, numbers: map[int]bool{}, tasks: map[string][]episode{},
		errored: map[string][]int{}, cluster: map[string]string{}, seen: map[string]bool{},
	}
}

// Load reads run folders, finished or not, and CSV files in WikiTrace's per-sample layout.
//
// A CSV with no model column joins the run folders' comparison on the same env and suite, if there
// is exactly one and it has no arm of the same name.
func Load(paths ...string) (Data, error) {
	var trials []results.Trial
	var skipped []error
	sheets := newSheets()
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return Data{}, input.Errorf("%w; name a folder that `agentrt run` wrote, or a CSV file", err)
		}
		if !info.IsDir() {
			if err := sheets.read(path); err != nil {
				return Data{}, err
			}
			continue
		}
		found, links, err := results.Search(path)
		if err != nil {
			return Data{}, err
		} else if len(found) == 0 {
			none := input.Errorf("%s holds no trials (no run.json at any depth); name the --out folder of `agentrt run`, or a CSV file", path)
			return Data{}, errors.Join(none, errors.Join(links...))
		}
		trials, skipped = append(trials, found...), append(skipped, links...)
	}
	data, err := FromTrials(trials)
	if err != nil {
		return Data{}, err
	}
	data.join(sheets.arms)
	data.skipped = skipped
	return data, nil
}

// FromTrials reads the rows of trials, finished or not. Trials with the same env, suite, model and
// arm are one arm, even across run folders. Where two folders both hold the same trial, the later
// folder's arm is kept apart, with the folder in its label. A trial that is given twice, as through a link, counts once.
func FromTrials(trials []results.Trial) (Data, error) {
	type source struct {
		Key
		run string
	}
	var order []source
	bySource, seen := map[source][]results.Trial{}, map[string]bool{}
	for _, t := range trials {
		dir, err := filepath.Abs(t.Dir)
		if err != nil {
			return Data{}, err
		}
		place, _ := input.RealPath(dir) // a folder that is gone has no other name
		if place = cmp.Or(place, dir); seen[place] {
			continue
		}
		seen[place] = true
		s := source{Key{t.Env, t.Suite, t.Model, t.Method, cmp.Or(t.Arm, t.Method)}, runFolder(dir)}
		if t.Conditions.Online != nil {
			s.Suite += onlineSuffix
		}
		if bySource[s] == nil {
			order = append(order, s)
		}
		bySource[s] = append(bySource[s], t)
	}
	var data Data
	for _, s := range order {
		a := data.find(s.Key)
		if a == nil || a.Method != s.Method || slices.ContainsFunc(bySource[s], a.hasTrial) {
			a = newArm(s.Key, s.run)
			data.add(a)
		}
		for _, t := range bySource[s] {
			if err := a.read(t); err != nil {
				return Data{}, err
			}
		}
	}
	return data, nil
}

// runFolder returns the folder that holds trials/ENV/SUITE/ARM/trial-NN, or dir if it lies elsewhere.
func runFolder(dir string) string {
	if trials := filepath.Join(dir, "../../../.."); filepath.Base(trials) == "trials" {
		return filepath.Dir(trials)
	}
	return dir
}

func (a *arm) hasTrial(t results.Trial) bool {
	return slices.ContainsFunc(a.trials, func(u results.Trial) bool { return u.Trial == t.Trial })
}

func (a *arm) read(t results.Trial) error {
	if a.hasTrial(t) {
		return input.Errorf("%s is a second copy of trial %d of arm %q: move one copy out of the run folder", t.Dir, t.Trial, a.Arm)
	}
	rows, err := t.Rows()
	if err != nil {
		return err
	}
	a.trials = append(a.trials, t)
	for _, r := range rows {
		if c := r.Labels[envs.LabelCluster]; c != "" {
			a.cluster[r.Task] = c
		}
		if r.Status != results.StatusOK {
			a.errored[r.Task], a.cause = append(a.errored[r.Task], t.Trial), cmp.Or(a.cause, r.Error)
			continue
		}
		a.numbers[t.Trial] = true
		a.tasks[r.Task] = append(a.tasks[r.Task], episode{trial: t.Trial, success: r.Success, score: r.Score, position: r.Position, taken: takenBy(r.Result)})
		a.seen[r.Task] = a.seen[r.Task] || r.SeenInBuild
	}
	return nil
}

func (d Data) find(k Key) *arm {
	for _, a := range d.arms {
		if a.Arm == k.Arm && a.comparison() == k.comparison() {
			return a
		}
	}
	return nil
}

// add appends an arm, and renames it if its label is taken.
func (d *Data) add(a *arm) {
	label := a.Arm
	for n := 1; d.find(a.Key) != nil; n++ {
		a.Arm = fmt.Sprintf("%s (%s)", label, filepath.Base(a.origin))
		if n > 1 {
			a.Arm = fmt.Sprintf("%s (%s, %d)", label, filepath.Base(a.origin), n)
		}
	}
	if a.Arm != label {
		a.notes = append(a.notes, fmt.Sprintf("is kept apart from an earlier arm named %s; it comes from %s", label, a.origin))
	}
	d.arms = append(d.arms, a)
}

// join adds the arms of CSV files.
func (d *Data) join(arms []*arm) {
	models := map[Key]map[string]bool{} // of the run folders, by env and suite
	for _, a := range d.arms {
		suite := Key{Env: a.Env, Suite: a.Suite}
		if models[suite] == nil {
			models[suite] = map[string]bool{}
		}
		models[suite][a.Model] = true
	}
	for _, a := range arms {
		for model := range models[a.comparison()] {
			if d.find(Key{Env: a.Env, Suite: a.Suite, Model: model, Arm: a.Arm}) != nil {
				delete(models, a.comparison())
			}
		}
	}
	for _, a := range arms {
		if candidates := slices.Collect(maps.Keys(models[a.comparison()])); len(candidates) == 1 {
			a.Model = candidates[0]
			a.notes = append(a.notes, "names no model in its CSV, and is taken to have used this one")
		}
		d.add(a)
	}
}

// A Sample is one graded episode.
type Sample struct {
	Key
	Trial   int
	Task    string
	Success bool
	Score   float64
}

// Samples yields every graded episode, by arm, then by task.
func (d Data) Samples() iter.Seq[Sample] {
	return func(yield func(Sample) bool) {
		for _, a := range d.arms {
			for _, task := range a.ids() {
				for _, e := range a.tasks[task] {
					if !yield(Sample{a.Key, e.trial, task, e.success, e.score}) {
						return
					}
				}
			}
		}
	}
}

// ids returns the graded tasks in order, so that sums and draws do not depend on the input's order.
func (a *arm) ids() []string { return sortedKeys(a.tasks) }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func successes(episodes []episode) (n int) {
	for _, e := range episodes {
		if e.success {
			n++
		}
	}
	return n
}

func rate(episodes []episode) float64 { return float64(successes(episodes)) / float64(len(episodes)) }
