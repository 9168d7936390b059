package harness

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/memory"
)

// loadForSuite loads the env again with the options that a suite implies, if the user gave none.
func (p *plan) loadForSuite(ctx context.Context, comp *comparison, name string) error {
	suite, _ := findSuite(comp.info, name) // an unknown suite is reported when it is listed
	if suite.Options == "" || comp.source.Options != nil {
		return nil
	}
	comp.Options = json.RawMessage(suite.Options)
	return p.loadEnv(ctx, comp)
}

// warnOfOtherOptions warns when a given memory seems to have been built with other env options. That is so
// if the suite's tasks depend on the options, and none of the memory's sources is among the tasks or
// practice worlds that the present options give.
func (p *plan) warnOfOtherOptions(ctx context.Context, comp *comparison, path string, m *memory.Memory) error {
	suite, _ := findSuite(comp.kind.Info, comp.suite.Name)
	if suite.Options == "" || comp.env == nil || m.Env != comp.info.Name || len(m.Sources) == 0 {
		return nil
	}
	training, err := comp.training(ctx, comp.TrainLimit)
	known := slices.Concat(training.tasks, comp.tasks)
	if practicer, ok := comp.env.(envs.Practicer); ok && err == nil {
		var worlds []envs.Task
		worlds, err = practicer.Practice(ctx)
		known = append(known, worlds...)
	}
	if err == nil && !slices.ContainsFunc(known, func(t envs.Task) bool { return slices.Contains(m.Sources, t.ID) }) {
		p.rt.warn("the memory %s was built from other tasks, such as %s, than %s has with the options %s",
			path, m.Sources[len(m.Sources)-1], comp.info.Name, comp.source.Options)
	}
	return err
}
