package cli

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/prompts"
)

// A layer is settings and where they came from. Layers are applied from the weakest: a replayed run,
// the preset, the config, the flags.
type layer struct {
	settings
	preset bool
}

// A draft is a comparison while layers are applied to it.
type draft struct {
	harness.Comparison
	rt *harness.Runtime
	// fromPreset holds the roles whose model was chosen by a preset, and so is more readily replaced.
	fromPreset map[string]bool
	presetArms bool
	// presetEffort is the agent's effort before any stronger layer changed it, or nil with no preset.
	presetEffort *string
	tunings      []tuning
	baseURL      string
	prices       []string
	sweep        words
	later        []layer // the layers whose settings for arms are applied once the arms are known
}

// compose turns layers into comparisons. The strongest layer with a list of comparisons gives the
// list, and stronger ones narrow it.
func compose(rt *harness.Runtime, layers []layer, defaultModel func() (string, error)) ([]harness.Comparison, error) {
	stacks := [][]layer{layers}
	for i, l := range slices.Backward(layers) {
		if len(l.Comparisons) > 0 {
			stacks = nil
			for _, c := range l.Comparisons {
				if len(c.Comparisons) > 0 || c.Out != "" || c.Budget != "" || c.Concurrency != nil || c.Sandbox != "" || c.Image != "" || c.Preset != "" || c.Attempts != nil {
					return nil, input.Errorf("out, budget, concurrency, attempts, sandbox, image, preset and comparisons belong at the top of a config, not in a comparison")
				}
				stacks = append(stacks, slices.Insert(slices.Clone(layers), i+1, layer{c, l.preset}))
			}
			var err error
			if stacks, err = narrow(rt, stacks, i+2); err != nil {
				return nil, err
			}
			break
		}
	}
	var comparisons []harness.Comparison
	var unmatched error
	for _, stack := range stacks {
		d := &draft{rt: rt, fromPreset: map[string]bool{}, Comparison: harness.Comparison{Env: "ops", Models: map[string]harness.Model{}}}
		err := d.applyAll(stack, defaultModel)
		if _, ok := errors.AsType[noSuchArm](err); ok && len(stacks) > 1 {
			unmatched = err
			continue
		} else if err != nil {
			return nil, err
		}
		if d.presetArms && !d.dropRepeated(comparisons) {
			continue
		}
		if !slices.ContainsFunc(comparisons, func(c harness.Comparison) bool { return reflect.DeepEqual(c, d.Comparison) }) {
			comparisons = append(comparisons, d.Comparison)
		}
	}
	if len(comparisons) == 0 {
		return nil, unmatched
	}
	return comparisons, nil
}

// narrow keeps the comparisons on the env and suite that the layers from strong on name.
func narrow(rt *harness.Runtime, stacks [][]layer, strong int) ([][]layer, error) {
	last := func(layers []layer, get func(settings) string) (value string) {
		for _, l := range layers {
			value = cmp.Or(get(l.settings), value)
		}
		return value
	}
	env := func(s settings) string {
		if kind, _, err := rt.Env(s.Env); err == nil {
			return kind.Info.Name
		}
		return s.Env
	}
	keep := func(get func(settings) string) (kept [][]layer, known []string) {
		for _, stack := range stacks {
			own := last(stack[:strong], get)
			if wanted := last(stack[strong:], get); wanted == "" || wanted == own {
				kept = append(kept, stack)
			}
			known = append(known, own)
		}
		return kept, slices.Compact(known)
	}
	wanted := last(stacks[0][strong:], env)
	stacks, known := keep(env)
	if len(stacks) == 0 {
		return nil, input.Unknown("env among these comparisons", wanted, known)
	}
	if _, known = keep(env); len(known) > 1 && last(stacks[0][strong:], func(s settings) string {
		return cmp.Or(s.Data, s.Suite, s.TrainSuite, strings.Join(s.Task.split(), ""))
	}) != "" {
		return nil, input.Errorf("--data, --suite, --train-suite and --task belong to one env: add --env with one of %s", strings.Join(known, ", "))
	}
	if kept, _ := keep(func(s settings) string { return s.Suite }); len(kept) > 0 {
		return kept, nil
	}
	return stacks[:1], nil // the user named a suite of their own, so the env's first comparison is the template
}

func (d *draft) applyAll(stack []layer, defaultModel func() (string, error)) error {
	for _, l := range stack {
		if err := d.apply(l); err != nil {
			return err
		}
	}
	if err := cmp.Or(d.checkRoles(), d.finishModels(defaultModel)); err != nil {
		return err
	}
	if name := d.Models["agent"].Name; len(d.Arms) == 0 {
		d.Arms = []harness.Arm{{Method: results.Baseline}, {Method: "wikitrace"}}
		if name == harness.ModelOracle || name == harness.ModelNop {
			d.Arms = d.Arms[:1]
		}
	}
	for _, s := range d.later {
		if err := d.applyToArms(s); err != nil {
			return err
		}
	}
	return d.applySweep()
}

func set[T any](into *T, value *T) {
	if value != nil {
		*into = *value
	}
}

func (d *draft) apply(l layer) (err error) {
	s := l.settings
	if s.Suite != "" && d.Suite != "" && s.Suite != d.Suite {
		d.dropPublished()
	}
	d.Env, d.Data, d.Suite, d.TrainSuite = cmp.Or(s.Env, d.Env), cmp.Or(s.Data, d.Data), cmp.Or(s.Suite, d.Suite), cmp.Or(s.TrainSuite, d.TrainSuite)
	if d.Options, err = s.Option.onto(d.Options); err != nil {
		return err
	}
	if len(s.Task) > 0 {
		d.Tasks = s.Task.split()
	}
	if s.Trials != nil && *s.Trials < 1 {
		return input.Errorf("trials must be at least 1")
	}
	if s.Trials != nil {
		d.Trials, d.Trial = *s.Trials, nil
		for i := range d.Arms {
			d.Arms[i].Trials = 0
		}
	}
	d.Trial, d.Limits.Nudges = cmp.Or(s.Trial, d.Trial), cmp.Or(s.Nudges, d.Limits.Nudges)
	set(&d.Limit, s.Limit)
	set(&d.TrainLimit, s.TrainLimit)
	set(&d.Seed, s.Seed)
	set(&d.MemoryPerTrial, s.MemoryPerTrial)
	if s.OnlineBatch != nil && *s.OnlineBatch < 1 {
		return input.Errorf("online_batch must be at least 1")
	}
	if len(s.Sweep) > 0 {
		d.sweep = s.Sweep
	}
	d.Feedback = cmp.Or(s.Feedback, d.Feedback)
	set(&d.Online, s.Online)
	set(&d.OnlineBatch, s.OnlineBatch)
	set(&d.AllowSeen, s.AllowSeen)
	set(&d.Limits.Turns, s.MaxTurns)
	set(&d.Limits.Steps, s.MaxSteps)
	set(&d.Limits.Output, s.MaxToolOutput)
	set(&d.Limits.Judges, s.Judges)
	set(&d.Limits.AllowRepeats, s.AllowRepeats)
	if err := cmp.Or(s.CommandTimeout.seconds("command_timeout", &d.Limits.CommandSeconds), s.MaxTime.seconds("max_time", &d.Limits.Seconds)); err != nil {
		return err
	}
	if s.Prompts != "" {
		if d.Prompts, err = prompts.Load(s.Prompts); err != nil {
			return err
		}
	}
	if len(s.Arms) > 0 {
		d.Arms, d.presetArms = slices.Clone(s.Arms), l.preset
	}
	if err := d.applyModels(l); err != nil {
		return err
	}
	d.later = append(d.later, l)
	return d.selectArms(s.Method.split())
}
