package daedalus

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// The forms of consolidation.
const (
	mergeAll     = "merge"
	mergeDedup   = "dedup"
	mergeByPools = "hierarchical"
	mergeNone    = "raw"
)

// Learning holds the settings that [Builder] and [Curated] share.
type Learning struct {
	// The attempts at a task end after Successes successes in a row, or after Failures failures in total.
	Successes int `json:"successes"`
	Failures  int `json:"failures"`
	// Wave is how many tasks are practised side by side. They all see what earlier waves banked,
	// and nothing of each other, so the bank does not depend on the concurrency.
	Wave int `json:"wave"`
	// TraceBytes bounds the attempts that one request shows.
	TraceBytes int `json:"trace_bytes"`
	// Judges, when more than one, grade by vote and are shown what changed in the world.
	Judges int `json:"judges"`

	// Control banks a lesson only if, within ControlPairs further pairs of attempts with and
	// without it, those with it get ControlMargin successes ahead.
	Control       bool `json:"control"`
	ControlPairs  int  `json:"control_pairs"`
	ControlMargin int  `json:"control_margin"`

	// Consolidation is "merge", "dedup", "hierarchical" (which starts from Pools pools) or "raw".
	Consolidation string `json:"consolidation"`
	Pools         int    `json:"pools"`
	// ConsolidateFirst, when positive, stops after that many tasks and consolidates what they
	// banked. Their practice is the same as in the whole build.
	ConsolidateFirst int `json:"consolidate_first"`
	// Holdout attempts each accepted task HoldoutAttempts times with the consolidated bank, and
	// undoes the merges that lose one.
	Holdout         bool `json:"holdout"`
	HoldoutAttempts int  `json:"holdout_attempts"`
}

// A Builder makes a bank from self-set practice. It uses the models of the roles "surveyor", "explorer",
// "extractor", "guidelines", "consolidator" and "judge". Start from [NewBuilder], because a zero field means
// zero, and not the default.
type Builder struct {
	// PracticeTasks is how many tasks the Explorer is asked for. Raising it extends a build.
	PracticeTasks int `json:"practice_tasks"`
	// Ablation is a row of the paper's table, from "A" to "F", which is the whole method.
	Ablation string `json:"ablation"`
	// Refinements is how often a task that banks nothing is revised.
	Refinements int `json:"refinements"`
	// ExplorerTurns bounds the Explorer's replies. A rejection on the last grants GraceTurns more,
	// once. It is given up after Rejections rejected submissions.
	ExplorerTurns int `json:"explorer_turns"`
	GraceTurns    int `json:"grace_turns"`
	Rejections    int `json:"rejections"`

	// Coverage has SurveyWorlds worlds surveyed, in SurveyTurns replies each, and steers tasks
	// towards the survey's tags. Once the share EscalateAfter of the practice is done, a tag with
	// less than EscalateRatio of its target is demanded.
	Coverage      bool    `json:"coverage"`
	SurveyWorlds  int     `json:"survey_worlds"`
	SurveyTurns   int     `json:"survey_turns"`
	EscalateAfter float64 `json:"escalate_after"`
	EscalateRatio float64 `json:"escalate_ratio"`
	// Guidelines has a model write advice on difficulty for the Explorer, from the tasks that were too easy or
	// too hard.
	Guidelines bool `json:"guidelines"`
	// MinNovelty drops a task whose solution is nearer than this, from 0 to 1, to an accepted one's.
	MinNovelty float64 `json:"min_novelty"`
	// Exclude names parts of the env, such as apps, that no task may use and no lesson may name.
	Exclude []string `json:"exclude,omitempty"`

	Learning
}

// NewBuilder returns a Builder with the paper's settings.
func NewBuilder() Builder {
	return Builder{
		PracticeTasks: 90, Ablation: "F", Refinements: 5, ExplorerTurns: 40, GraceTurns: 10, Rejections: 3,
		Coverage: true, SurveyWorlds: 1, SurveyTurns: 100, EscalateAfter: 0.5, EscalateRatio: 0.5, Guidelines: true,
		Learning: Learning{
			Successes: 3, Failures: 8, Wave: 5, TraceBytes: 100_000, Judges: 1, ControlPairs: 6, ControlMargin: 3,
			Consolidation: mergeAll, Pools: 8, HoldoutAttempts: 3,
		},
	}
}

// ablated returns b with the parts that its Ablation lacks turned off.
func (b Builder) ablated() Builder {
	b.Ablation = strings.ToUpper(b.Ablation)
	b.Coverage = b.Coverage && b.Ablation >= "F"
	b.Guidelines = b.Guidelines && b.Ablation >= "E"
	if b.Ablation < "D" {
		b.Refinements = 0
	}
	if b.Ablation == "A" {
		b.PracticeTasks, b.ExplorerTurns, b.Consolidation = 1, b.SurveyTurns, mergeNone
	}
	return b
}

// Plan implements [memory.Builder]. The upper figures are what a costly build takes, about twice
// the paper's, and not the most that the settings allow.
func (b Builder) Plan(int) (memory.Plan, error) {
	if err := b.check(); err != nil {
		return memory.Plan{}, err
	}
	b = b.ablated()
	n, versions := b.taken(b.PracticeTasks), min(b.Refinements+1, 3)
	plan := memory.Plan{
		Name: "daedalus", Practice: true, Extends: []string{"practice_tasks", "consolidate_first", "consolidation"},
		Sessions: memory.Range{Low: n, High: n * versions}, Calls: memory.Range{High: 1},
	}
	switch {
	case b.Ablation == "C":
		plan.Episodes, plan.Calls = memory.Range{Low: n, High: n}, memory.Range{Low: n, High: n + 1}
	case b.Ablation > "C":
		plan.Episodes, plan.Calls = b.effort(n, versions)
	}
	if b.Ablation >= "C" { // the judge reads each proof
		plan.Calls.High += n * versions
	}
	if b.Coverage {
		plan.Sessions.Low += b.SurveyWorlds
		plan.Sessions.High += b.SurveyWorlds
	}
	if b.Guidelines {
		plan.Calls.High += n
	}
	return plan, nil
}

// taken returns how many of n tasks the build takes in.
func (l Learning) taken(n int) int { return min(n, cmp.Or(l.ConsolidateFirst, n)) }

// effort estimates the attempts and single requests for n tasks with that many versions each.
func (l Learning) effort(n, versions int) (episodes, calls memory.Range) {
	failures := (l.Failures + 1) / 2
	episodes = memory.Range{Low: n * min(l.Successes, l.Failures), High: n * versions * (failures + 2*l.Successes - 1)}
	if l.Control {
		episodes.High += n * versions * l.ControlPairs
	}
	if l.Holdout {
		episodes.High += n * l.HoldoutAttempts * 3 / 2
	}
	return episodes, memory.Range{Low: 1, High: n*versions*failures + l.Pools}
}

func (b Builder) check() error {
	row := strings.ToUpper(b.Ablation)
	err := cmp.Or(
		b.Learning.check(), oneOf("ablation", row, "A", "B", "C", "D", "E", "F"),
		within("practice_tasks", b.PracticeTasks, 1, 100_000), within("refinements", b.Refinements, 0, 100),
		within("explorer_turns", b.ExplorerTurns, 2, 1000), within("grace_turns", b.GraceTurns, 0, 1000),
		within("rejections", b.Rejections, 1, 100), within("survey_worlds", b.SurveyWorlds, 1, 100),
		within("survey_turns", b.SurveyTurns, 2, 1000), within("escalate_after", b.EscalateAfter, 0, 1),
		within("escalate_ratio", b.EscalateRatio, 0, 1), within("min_novelty", b.MinNovelty, 0, 1),
	)
	switch {
	case err != nil:
		return err
	case b.ConsolidateFirst > b.PracticeTasks:
		return input.Errorf("consolidate_first is %d, but practice_tasks is only %d: raise practice_tasks", b.ConsolidateFirst, b.PracticeTasks)
	case b.Control && row < "D":
		return input.Errorf("control needs the Solver loop, which ablation %s leaves out: turn control off, or choose D, E or F", row)
	case b.Holdout && row < "C":
		return input.Errorf("holdout needs practice tasks, and ablation %s writes none: turn holdout off, or choose C to F", row)
	case slices.ContainsFunc(b.Exclude, blank):
		return input.Errorf("exclude has an empty name: remove it")
	}
	return nil
}

func (l Learning) check() error {
	if l.Holdout && l.Consolidation == mergeNone {
		return input.Errorf("holdout checks merges, and a raw bank has none: turn holdout off, or choose another consolidation")
	}
	return cmp.Or(
		within("successes", l.Successes, 1, 100), within("failures", l.Failures, 1, 100), within("wave", l.Wave, 1, 1000),
		within("trace_bytes", l.TraceBytes, 1000, 10_000_000), within("judges", l.Judges, 1, 99),
		within("control_pairs", l.ControlPairs, 1, 100), within("control_margin", l.ControlMargin, 1, l.ControlPairs),
		oneOf("consolidation", l.Consolidation, mergeAll, mergeDedup, mergeByPools, mergeNone), within("pools", l.Pools, 2, 1000),
		within("consolidate_first", l.ConsolidateFirst, 0, 100_000), within("holdout_attempts", l.HoldoutAttempts, 1, 100),
	)
}

func within[T int | float64](setting string, value, low, high T) error {
	if value >= low && value <= high {
		return nil
	}
	return input.Errorf("%s is %v, but must be from %v to %v", setting, value, low, high)
}

func oneOf(setting, value string, known ...string) error {
	if slices.Contains(known, value) {
		return nil
	}
	return input.Unknown(setting, value, known)
}
