package stats

import (
	"cmp"
	"slices"

	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
)

// Options change an analysis. The zero value is what `agentrt run` uses.
type Options struct {
	// Baseline labels the arm that the others are compared with. By default it is the no-memory arm
	// of the same env, suite and model and, among several, the one labelled no-memory.
	Baseline string
	// Seed fixes every random draw.
	Seed uint64
	// Rank names two suites, as SUITE or ENV/SUITE, whose rankings of models are compared. By default
	// any two suites of one env are, if three or more models ran both without memory.
	Rank []string
}

// An Analysis marshals to what `agentrt analyze --json` prints.
type Analysis struct {
	// Rows of one env, suite and model are adjacent, with their baseline first.
	Rows []Row `json:"rows"`
	// Benchmarks pool the tasks of an env's suites, and Averages weigh all of a model's suites equally.
	Benchmarks []Aggregate `json:"benchmarks"`
	Averages   []Aggregate `json:"averages"`
	Published  []Published `json:"published,omitempty"`
	Rankings   []Ranking   `json:"rankings,omitempty"`
	// Licences are warnings that must go with any text exported from these envs.
	Licences []string `json:"licences,omitempty"`
	Seed     uint64   `json:"seed"`
}

// Key names a row.
type Key struct {
	Env    string `json:"env"`
	Suite  string `json:"suite"` // ends in " (online)" if the arm learnt during the test
	Model  string `json:"model"` // empty for a CSV that names none
	Method string `json:"method"`
	Arm    string `json:"arm"`
}

// comparison is equal for arms that are compared with one another.
func (k Key) comparison() Key { return Key{Env: k.Env, Suite: k.Suite, Model: k.Model} }

// A Verdict says how an arm stands against its baseline. It is empty where there is no comparison.
type Verdict string

// The verdicts.
const (
	Better            Verdict = "better"
	Worse             Verdict = "worse"
	Indistinguishable Verdict = "not distinguishable"
)

// A Row is one arm on one suite with one model.
type Row struct {
	Key
	// Tasks and Trials count the tasks and trials that the figures cover. LeftOut counts further tasks that
	// this arm has finished but the other side of its comparison has not.
	Tasks         int `json:"tasks"`
	Trials        int `json:"trials"`
	LeftOut       int `json:"tasks_left_out"`
	PlannedTrials int `json:"planned_trials"`
	// Planned, Graded and Errored count episodes. The rest have not been run.
	Planned int `json:"planned"`
	Graded  int `json:"graded"`
	Errored int `json:"errored"`

	// Stopped is why episodes were left unplayed, as in [results.Trial], if that is known.
	Stopped string `json:"stopped,omitempty"`

	// MSR is the mean success rate, in which every task weighs the same. MSRSE is its standard error over
	// trials. TaskSE is its standard error over tasks, which needs only one trial.
	MSR    *float64 `json:"msr"`
	MSRSE  *float64 `json:"msr_se"`
	TaskSE *float64 `json:"task_se"`
	// MSRLo and MSRHi bound a 95% interval on MSR. They are set for the arms of a sweep.
	MSRLo *float64       `json:"msr_lo,omitempty"`
	MSRHi *float64       `json:"msr_hi,omitempty"`
	Sweep *results.Sweep `json:"sweep,omitempty"`
	// Online says that the arm's trials were orders in which a memory could learn. Curve is then its success
	// against position, and BuildCost the cost of learning in one order.
	Online bool         `json:"online,omitempty"`
	Curve  []CurvePoint `json:"curve,omitempty"`
	// UnmatchedMSR is the mean of the trials' rates over all graded episodes. It equals MSR unless
	// episodes are missing.
	UnmatchedMSR *float64 `json:"msr_unmatched"`
	// PassK is the chance that k trials of a task all pass, and PassAtK that any does. They are over
	// the tasks graded in every trial, which PassKTasks counts.
	PassKTasks int              `json:"pass_k_tasks"`
	PassK      map[int]*float64 `json:"pass_k"`
	PassKSE    map[int]*float64 `json:"pass_k_se"`
	PassAtK    map[int]*float64 `json:"pass_at_k"`
	// StrictMSR and StrictPassK count an episode in error as a failure.
	StrictMSR   *float64         `json:"msr_errors_as_failures"`
	StrictPassK map[int]*float64 `json:"pass_k_errors_as_failures"`
	// Scenarios is the share of clusters whose tasks all pass: AppWorld's scenario goal completion.
	Scenarios *float64 `json:"scenario_goal_completion"`
	Flips

	// Baseline labels the arm that this one is compared with. In the baseline's own row it equals
	// Arm, and with no baseline it is empty.
	Baseline string `json:"baseline"`
	// Pairs counts the tasks that both arms finished, over which Diff is taken.
	Pairs  int      `json:"pairs"`
	Diff   *float64 `json:"diff"`
	DiffLo *float64 `json:"diff_lo"`
	DiffHi *float64 `json:"diff_hi"`
	// Unpaired says that the two arms of a CSV share no task, so that Diff compares their rates instead.
	Unpaired bool `json:"unpaired,omitempty"`
	// PairedMSR and BaselineMSR are the two arms' success rates on those tasks.
	PairedMSR   *float64 `json:"paired_msr"`
	BaselineMSR *float64 `json:"paired_baseline_msr"`
	// PHolm is P corrected for the number of arms that share the baseline.
	P     *float64 `json:"p"`
	PHolm *float64 `json:"p_holm"`
	// Detectable is the smallest true difference that such a run finds four times in five.
	Detectable *float64 `json:"detectable"`
	Verdict    Verdict  `json:"verdict"`
	// Sentence gives the verdict in words.
	Sentence string `json:"sentence"`
	// Bound, in the baseline's row, is "ceiling" or "floor" if it passes nearly all tasks or nearly none.
	Bound string `json:"bound,omitempty"`

	Effort
	// EffortChanges has one entry for each measure that both arms have. EffortSentence summarises them in
	// words.
	EffortChanges  []EffortChange `json:"effort_changes,omitempty"`
	EffortSentence string         `json:"effort_sentence,omitempty"`

	// Twins counts the tasks that have the answer of a task that the memory was built from.
	// WithoutTwins is then the difference in success over the other tasks, which has no verdict.
	Twins        int     `json:"twins"`
	WithoutTwins *Change `json:"without_twins,omitempty"`

	// Floor is the share of the whole suite that an agent passes by doing nothing.
	Floor *float64 `json:"do_nothing_floor"`
	// SeenInBuild counts the tasks that the memory was built from.
	SeenInBuild int  `json:"seen_in_build"`
	Replay      bool `json:"replay"`
	// Flags are reasons for caution, each a phrase that follows the arm's label.
	Flags []string `json:"flags,omitempty"`
	// Undefined gives the reason for a nil figure, by its name in JSON. A reason also covers the
	// figures that derive from that one.
	Undefined map[string]string `json:"undefined,omitempty"`
	// Dirs are the folders of its trials.
	Dirs []string `json:"-"`
}

// Analyze computes every statistic. The same data and options always give the same analysis.
func Analyze(data Data, options Options) (Analysis, error) {
	if len(data.arms) > maxArms {
		return Analysis{}, input.Errorf("there are %d arms, and the limit is %d: analyze fewer runs at a time", len(data.arms), maxArms)
	}
	groups, err := data.comparisons(options.Baseline)
	if err != nil {
		return Analysis{}, err
	}
	a := Analysis{Rows: []Row{}, Seed: options.Seed}
	pools := newPools()
	var arms []*arm // of each row
	for _, c := range groups {
		rows := make([]Row, len(c.arms))
		whole := c.arms
		c.keepSharedTasks()
		for i, arm := range c.arms {
			rows[i] = arm.describe(whole[i])
			if c.baseline != nil {
				rows[i].Flags = append(rows[i].Flags, whole[i].unlike(whole[0])...)
			}
			for _, t := range arm.trials {
				if t.Licence != "" && !slices.Contains(a.Licences, t.Licence) {
					a.Licences = append(a.Licences, t.Licence)
				}
			}
		}
		c.compare(rows, options.Seed)
		for i, sample := range c.bootstrap(options.Seed) {
			if rows[i].setFlips(sample); rows[i].Online {
				rows[i].withoutTaskIntervals()
			}
			pools.add(rows[i], sample)
		}
		a.Rows, arms = append(a.Rows, rows...), append(arms, whole...)
	}
	a.Benchmarks, a.Averages = pools.aggregates()
	a.Published = published(a.Rows, arms)
	a.Rankings, err = rankings(a.Rows, options.Rank)
	return a, err
}

// A comparison is the arms of one env, suite and model. Its baseline, if any, is the first.
type comparison struct {
	arms       []*arm
	baseline   *arm
	noBaseline string // the reason
}

func (d Data) comparisons(label string) ([]*comparison, error) {
	var groups []*comparison
	var labels []string
	byKey := map[Key]*comparison{}
	for _, a := range d.arms {
		c := byKey[a.comparison()]
		if c == nil {
			c = &comparison{}
			byKey[a.comparison()], groups = c, append(groups, c)
		}
		c.arms, labels = append(c.arms, a), append(labels, a.Arm)
	}
	if label != "" && !slices.Contains(labels, label) {
		if !slices.Contains(labels, canonicalMethod(label)) {
			slices.Sort(labels)
			return nil, input.Unknown("baseline arm", label, slices.Compact(labels))
		}
		label = canonicalMethod(label)
	}
	for _, c := range groups {
		c.chooseBaseline(label)
	}
	return groups, nil
}

func (c *comparison) chooseBaseline(label string) {
	var candidates []*arm
	for _, a := range c.arms {
		if label == "" && a.Method == results.Baseline || label != "" && a.Arm == label {
			candidates = append(candidates, a)
		}
	}
	named := slices.IndexFunc(candidates, func(a *arm) bool { return a.Arm == results.Baseline })
	switch {
	case len(candidates) == 0:
		c.noBaseline = "there is no " + cmp.Or(label, results.Baseline) + " arm on this suite with this model"
	case len(candidates) > 1 && named < 0:
		c.noBaseline = "several arms have no memory and none is labelled no-memory; choose one with `agentrt analyze --baseline`"
	default:
		c.baseline = candidates[max(named, 0)]
		c.arms = append([]*arm{c.baseline}, slices.DeleteFunc(c.arms, func(a *arm) bool { return a == c.baseline })...)
	}
}
