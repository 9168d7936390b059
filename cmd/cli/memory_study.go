package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentrt-go/agentrt/cmd/internal/audit"
	"github.com/agentrt-go/agentrt/harness"
	"github.com/agentrt-go/agentrt/internal/input"
	"github.com/agentrt-go/agentrt/memory"
)

// A study is the setup of a command that plays episodes under parts of one memory.
type study struct {
	*setup
	audit.Subject
}

func studyFlags(own []cli.Flag) []cli.Flag {
	return slices.Concat(own, category("Methods",
		list("method", "the `METHOD` that shows the lessons (default: the memory's own, without descent, so insights-only for wikitrace)"),
		list("advise", "an advisor's setting, as `KEY=VALUE`"),
		memoryTokensFlag(),
		number("seed", "the `SEED` of the random choices", "0"),
		number("judges", "have `N` judges vote on a generated task", "1"),
	), envFlags(), modelFlags(), sandboxFlags(), limitFlags(), spendFlags(), category("Run",
		toggle("dry-run", "print the plan and its cost, and spend nothing"),
	))
}

func (a *app) setUpStudy(c *cli.Context) (*study, error) {
	args, err := arguments(c, 1, 1)
	if err != nil {
		return nil, err
	}
	m, err := openMemory(args[0])
	if err != nil {
		return nil, err
	}
	layers, err := readLayers(c)
	if err != nil {
		return nil, err
	}
	// A config may be that of the run which made the memory, whose arms are no part of a study.
	var defaults settings
	for i := range layers[:len(layers)-1] {
		layers[i].Arms, layers[i].Method, layers[i].Memory, layers[i].Build, layers[i].Trials = nil, nil, nil, nil, nil
		layers[i].PracticeTasks, layers[i].Control, layers[i].Holdout = nil, nil, nil
	}
	if !slices.ContainsFunc(layers, func(l layer) bool { return l.Env != "" }) {
		if defaults.Env = m.Env; m.Env == "" {
			return nil, input.Errorf("the memory %s does not say which env it is for: give --env", args[0])
		}
	}
	if flags := &layers[len(layers)-1]; len(flags.Method) == 0 {
		plain := plainMethod(a.runtime(), m)
		if own, err := a.runtime().Method(m.Builder); err == nil && own.Name != plain && own.Advisor != nil {
			a.log.say("using the method %s; --method %s also lets the agent read the evidence", plain, own.Name)
		}
		flags.Method = words{word(plain)}
	}
	s, err := a.setUpLayers(c.Context, append([]layer{{settings: defaults}}, layers...), nil, c.Bool("dry-run"), true)
	if err != nil {
		return nil, err
	}
	subject, err := subjectOf(s, m)
	if err != nil {
		s.close()
		return nil, err
	}
	return &study{s, subject}, nil
}

// plainMethod names the method that shows m's lessons as its builder intended, but does not let the agent read
// their evidence.
func plainMethod(rt *harness.Runtime, m *memory.Memory) string {
	if method, err := rt.Method(m.Builder); err == nil && method.Advisor != nil && !mounts(method.Advisor, m) {
		return method.Name
	}
	if len(m.Episodes) == 0 {
		return "daedalus"
	}
	return "insights-only"
}

func mounts(advisor memory.Advisor, m *memory.Memory) bool {
	mounter, ok := advisor.(memory.Mounter)
	return ok && len(mounter.Mounts(m)) > 0
}

func subjectOf(s *setup, m *memory.Memory) (audit.Subject, error) {
	if len(s.experiment.Comparisons) != 1 || len(s.experiment.Comparisons[0].Arms) != 1 {
		return audit.Subject{}, input.Errorf("this command takes one env and one method")
	}
	arm := &s.experiment.Comparisons[0].Arms[0]
	method, err := s.rt.Method(arm.Method)
	if err != nil {
		return audit.Subject{}, err
	}
	if m.State() != nil && (strings.Contains(method.Name, ":") || method.Name == m.Builder) {
		return audit.Subject{}, input.Errorf("%s advises from files of its own, which cannot be given to an episode without some of the lessons: "+
			"use a method that shows the lessons themselves, such as insights-only", method.Name)
	}
	arm.Memory = m.Dir
	return audit.Subject{Memory: m, Method: method.Name, Advise: arm.Advise, Tokens: arm.MemoryTokens}, nil
}

// estimateOne prices one episode with the whole memory. It also makes every check that a run would
// make of the method and the memory, which Study leaves out.
func (s *study) estimateOne(ctx context.Context) (harness.Estimate, error) {
	e := s.experiment
	c := e.Comparisons[0]
	if len(c.Tasks) == 0 && c.Suite == "" {
		kind, _, err := s.rt.Env(c.Env)
		if err != nil {
			return harness.Estimate{}, err
		}
		c.Suite = cmp.Or(c.TrainSuite, kind.Info.Train)
	}
	c.Arms, c.Limit, c.Trials, c.Trial, c.AllowSeen = slices.Clone(c.Arms), 1, 1, nil, true
	c.Arms[0].Label = c.Arms[0].Method + " (studied)" // so that the estimate does not subtract episodes that a run has already finished
	e.Comparisons = []harness.Comparison{c}
	estimate, err := s.estimate(ctx, e, false)
	if err == nil && len(estimate.Lines) == 0 {
		err = input.Errorf("%s has no training tasks: give a file of generated tasks with --train-suite", c.Env)
	}
	return estimate, err
}

// scaled turns the estimate of one episode into that of some work.
func scaled(one harness.Estimate, work string, n memory.Range) harness.Estimate {
	line := one.Lines[0]
	line.Arms, line.Episodes, line.Calls = []string{work}, n, memory.Range{Low: line.Calls.Low * n.Low, High: line.Calls.High * n.High}
	if one.Cost = (harness.CostRange{Low: one.Cost.Low * float64(n.Low), High: one.Cost.High * float64(n.High)}); line.Cost != nil {
		line.Cost = new(one.Cost)
	}
	one.Lines = []harness.EstimateLine{line}
	one.Assumptions = append(slices.DeleteFunc(slices.Clone(one.Assumptions), func(text string) bool { return strings.HasPrefix(text, "finished") }),
		"episodes that are already in the run folder are counted, though they cost nothing again")
	return one
}

// model names the model that serves the first of these roles that has one.
func (s *setup) model(roles ...string) string {
	for _, role := range roles {
		if name := s.experiment.Comparisons[0].Models[role].Name; name != "" {
			return name
		}
	}
	return ""
}

// setUpCalls is the setup of a command that calls models and opens no world.
func (a *app) setUpCalls(c *cli.Context, defaults settings) (*setup, error) {
	layers, err := readLayers(c)
	if err != nil {
		return nil, err
	}
	s, err := a.setUpLayers(c.Context, append([]layer{{settings: defaults}}, layers...), nil, c.Bool("dry-run"), false)
	if err == nil {
		first := s.experiment.Comparisons[0]
		s.experiment.Comparisons = []harness.Comparison{{Models: first.Models, Prompts: first.Prompts}}
	}
	return s, err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
