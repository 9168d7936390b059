package cli

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/harness/results"
	"github.com/agentrt-go/agentrt/internal/input"
)

const maxSweepValues = 100

// parseSweep reads KEY=A,B,C.
func parseSweep(text string) (key string, values []string, err error) {
	key, list, _ := strings.Cut(text, "=")
	key, values = strings.ReplaceAll(strings.TrimSpace(key), "-", "_"), words{word(list)}.split()
	switch {
	case key == "" || len(values) == 0:
		err = input.Errorf("--sweep %.80q should be KEY=A,B,C, such as train-limit=4,8,16", text)
	case len(values) > maxSweepValues:
		err = input.Errorf("--sweep has %d values, and the limit is %d", len(values), maxSweepValues)
	case len(slices.Compact(slices.Sorted(slices.Values(values)))) < len(values):
		err = input.Errorf("--sweep %.80q repeats a value", text)
	}
	return key, values, err
}

// applySweep replaces each arm that has the swept setting with one arm for each value. Other arms stay.
func (d *draft) applySweep() error {
	if len(d.sweep) == 0 {
		return nil
	} else if len(d.sweep) > 1 {
		return input.Errorf("a command sweeps one setting: give one KEY=A,B,C, and run the next sweep into the same --out")
	}
	key, values, err := parseSweep(string(d.sweep[0]))
	if err != nil {
		return err
	}
	var arms []harness.Arm
	for _, a := range d.Arms {
		for _, value := range values {
			varied, has, err := d.vary(a, key, value)
			if err != nil {
				return err
			}
			suffix := " " + key + "=" + value
			if at := slices.IndexFunc(d.Arms, func(owner harness.Arm) bool { return d.label(owner) == a.MemoryOf }); at >= 0 {
				if _, swept, _ := d.vary(d.Arms[at], key, value); swept { // its error is reported in its own turn
					varied.MemoryOf, has = a.MemoryOf+suffix, true
				}
			}
			if !has {
				arms = append(arms, a)
				break
			}
			varied.Label, varied.Published, varied.Sweep = d.label(a)+suffix, nil, &results.Sweep{Of: d.label(a), Setting: key, Value: value}
			arms = append(arms, varied)
		}
	}
	if !slices.ContainsFunc(arms, func(a harness.Arm) bool { return a.Sweep != nil }) {
		return input.Errorf("--sweep: none of these arms has the setting %q; `agentrt methods NAME` lists a method's settings, and train-limit needs a memory that is built from training tasks", key)
	}
	d.Arms = arms
	return nil
}

// vary returns an arm with a setting changed, and reports whether the arm has that setting.
func (d *draft) vary(a harness.Arm, key, value string) (varied harness.Arm, has bool, err error) {
	method, err := d.rt.Method(a.Method)
	if err != nil || method.Advisor == nil {
		return a, false, err
	}
	builds := method.Builder != nil && (d.Online || a.Memory == "" && a.MemoryOf == "")
	if key == "train_limit" || key == "memory_tokens" {
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 {
			return a, false, input.Errorf("--sweep: %s must be a whole number from 1, and is %q", key, value)
		}
		if key == "memory_tokens" {
			a.MemoryTokens = n
			return a, true, nil
		}
		if !builds || d.Online {
			return a, false, nil
		}
		if plan, err := method.Builder.Plan(n); err != nil || plan.Practice {
			return a, false, err
		}
		a.TrainLimit = n
		return a, true, nil
	}
	parsed, err := input.YAMLToJSON(value)
	if err != nil {
		return a, false, input.Errorf("--sweep: the value %q: %w", value, err)
	}
	setting, used := pairs{key: json.RawMessage(parsed)}, map[string]bool{}
	if builds {
		if a.Build, err = setting.known(method.Builder, used).onto(a.Build); err != nil {
			return a, false, err
		}
	}
	a.Advise, err = setting.known(method.Advisor, used).onto(a.Advise)
	return a, used[key], err
}
